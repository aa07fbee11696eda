#pragma once

#include <credence/tensor/program/program.hpp>
#include <optional>

namespace credence::detail {

/// Records some values of a program for a few of their `total` rows alone. An axis that is a
/// multiple of `total` holds that many entries for each row in turn. The results are always right:
/// a value whose node mixes rows is computed whole, and its rows are then taken.
class RowSelection {
 public:
  struct Rows {
    ValueId id;
    int axis;
  };

  /// `program` must outlive it.
  RowSelection(const Program& program, std::int64_t total, const std::vector<Rows>& wanted);

  /// Whether the rows of this value are needed for those that are wanted.
  bool is_wanted(ValueId id) const;
  /// Whether the node at `index` is done for the rows alone.
  bool keeps_rows_apart(std::size_t index) const { return axes_[index].has_value(); }

  /// Does that, if it can, given its whole `inputs`. Call it for each node in turn.
  void record(std::size_t index, const Tensors& inputs, const Tensor& rows);
  Tensor rows_of(const Rows& which, const Tensor& whole, const Tensor& rows) const;

 private:
  const Program& program_;
  std::int64_t total_;
  std::vector<int> wanted_;                            // the axis, for each value
  std::vector<std::optional<std::vector<int>>> axes_;  // of the operands, for each node
  std::vector<std::optional<Tensor>> taken_;
};

}  // namespace credence::detail
