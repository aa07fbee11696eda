// Where the elements of each value come from, through slices, reshapes and updates of single rows.
#pragma once

#include <credence/compiler/rolling/hashing.hpp>
#include <credence/tensor/program/program.hpp>
#include <optional>
#include <unordered_map>
#include <vector>

namespace credence::detail::rolling {

/// How a value's elements lie in a flat array. The strides are 0 along axes of size 1.
struct Pattern {
  Shape shape;
  Dims strides;
  DType dtype = DType::float64;
  int type = -1;  ///< the row-major pattern of this shape and dtype
};

/// Some elements of `base`, which is an input, a constant or the result of a statement.
struct View {
  ValueId base = -1;
  int pattern = -1;
  std::int64_t offset = 0;
  bool operator==(const View&) const = default;
};

class Views {
 public:
  explicit Views(const Program& program);

  const View& operator[](ValueId id) const { return views_[id]; }
  const Pattern& pattern(int number) const { return patterns_[number]; }

  View windowed(const View& view, const Window& window, const Shape& shape);
  /// None if the elements would have to be copied.
  std::optional<View> reshaped(const View& view, const Shape& shape);

  /// The inputs of `node`. For the last of a run of updates they are all the rows that the run has
  /// written, and the stretches between those, which get ids after the program's own.
  std::vector<ValueId> inputs_of(const Node& node);

  /// The values that are a few rows of an array that a long run of updates fills in, each with the
  /// axis of those rows. Read one by one, the rows would not need the array.
  const std::unordered_map<ValueId, int>& windows() const { return windows_; }

 private:
  // A concatenation that copies `previous` but for one row, as `set_at` records it.
  struct Update {
    ValueId previous;
    std::int64_t row;
    ValueId value;
    int chain;
    bool is_read_whole = false;
  };

  // Updates that each follow the one before.
  struct Chain {
    ValueId original;
    std::int64_t row_size;
    ValueId latest = -1;
    std::unordered_map<std::int64_t, std::vector<ValueId>> writes{};  // by row
  };

  int intern(const Shape& shape, Dims strides, DType dtype);
  int row_major_pattern(const Shape& shape, DType dtype);
  bool is_row_major(const View& view) const { return patterns_[view.pattern].type == view.pattern; }
  std::optional<View> view_made_by(const Node& node);
  void find_update(const Node& node);
  void forward_store(View& view);
  void read_whole(ValueId id);
  void find_window(ValueId id);

  const Program& program_;
  std::vector<View> views_;
  std::vector<Pattern> patterns_;
  Words words_;
  std::unordered_map<Words, int, WordsHash> pattern_numbers_;
  std::unordered_map<ValueId, Update> updates_;
  std::vector<Chain> chains_;
  std::unordered_map<ValueId, int> windows_;
};

}  // namespace credence::detail::rolling
