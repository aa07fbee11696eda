// Where each value of the original program lies in the rolled one.
#pragma once

#include <credence/compiler/rolling/operands.hpp>
#include <vector>

namespace credence::detail::rolling {

class Values {
 public:
  explicit Values(const Dataflow& flow) : flow_(flow), locations_(flow.program.types.size()) {}

  /// For an input or a constant.
  void define(ValueId id, const Tensor& value);
  void define(const Pack& pack, const std::vector<Batch>& results);

  /// The values whose ids are in `ids`, which have one type. At least one must be no hole.
  Batch fetch(Grid ids);
  /// An operand of `pack`, with its blocks merged and its terms scattered.
  Batch fetch(const Pack& pack, const Operand& operand);
  /// The values that the positions in `uses` read.
  Batch fetch_uses(Grid uses);

  Reader& reader() { return reader_; }

 private:
  struct Location {
    int tensor = -1;
    std::int64_t offset = 0;
  };

  Batch scatter(const Pack& pack, const Operand& operand, const Tensor& terms);

  const Dataflow& flow_;
  Tensors tensors_;
  std::vector<Location> locations_;
  Reader reader_;
};

}  // namespace credence::detail::rolling
