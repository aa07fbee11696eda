// Arrays of positions, and the operations that read the elements at them.
#pragma once

#include <credence/compiler/rolling/dataflow.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <map>
#include <optional>
#include <vector>

namespace credence::detail::rolling {

/// Marks a lane whose result nothing reads, so that any value will do.
inline constexpr std::int64_t hole = -1;

/// A number for each lane, in row-major order.
struct Grid {
  Shape lanes;
  std::vector<std::int64_t> cells;
};

/// `grid` with size 1 along `axis`, if it does not vary along that.
std::optional<Grid> collapsed(const Grid& grid, int axis);
/// `grid` with size 1 along each axis along which it does not vary.
Grid collapsed(Grid grid);

/// A tensor for each lane. The lanes are its leading axes, with size 1 where it does not vary. One
/// that varies along none has no such axes.
struct Batch {
  Tensor value;
  Shape lanes{};

  Shape element() const { return drop_first(value.shape(), lanes.ndim()); }
  /// With an element for each of `all` lanes.
  Tensor filled(const Shape& all) const;
};

/// `reshape`, which undoes an earlier one.
Tensor reshaped(const Tensor& x, const Shape& shape);

/// Records reads as the simplest operations that do them: a reshape, a slice and a transpose, or a
/// gather. Equal tables of indices are one tensor, so that later passes see a shared grouping.
class Reader {
 public:
  /// For each lane, the elements that `pattern` picks from its offset in `source`.
  Batch read(const Tensor& source, const Pattern& pattern, const Grid& offsets);

  /// `numbers` as an int64 tensor, with 0 for holes.
  Tensor table(std::vector<std::int64_t> numbers);
  /// The position of each element that `pattern` picks from each of `offsets`.
  Tensor positions(const Pattern& pattern, const std::vector<std::int64_t>& offsets);

 private:
  Tensor gathered(const Tensor& source, const Pattern& pattern, std::vector<std::int64_t> offsets);

  std::map<std::vector<std::int64_t>, Tensor> tables_;
};

/// The rows of `table` at `indices`, which is a vector of valid int64 indices.
Tensor gather_rows(const Tensor& table, const Tensor& indices);

}  // namespace credence::detail::rolling
