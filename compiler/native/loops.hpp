#pragma once

#include <credence/compiler/loops/plan.hpp>
#include <credence/compiler/native/ir.hpp>
#include <map>
#include <vector>

namespace credence::detail::ir {

/// A plan, with the addresses of its buffers in the function that is being written.
struct EmitContext {
  Builder& builder;
  const Plan& plan;
  std::map<int, Pointer> addresses;  ///< of the buffers that are in memory
  int vector_bytes;
  /// Has the kernel of an elementwise node run on one element of each operand, at these addresses
  /// and followed by the result's, so that it words their failure. It may go to the label "failed".
  std::function<void(Builder&, const Node&, DType operands, const std::vector<Pointer>&)>
      report_overflow;
};

/// `length` consecutive positions along the axis that a loop's blocks divide.
struct Span {
  Value first;
  std::int64_t length;
};

/// Gives the output of `op` the value from which it accumulates.
void emit_initializer(const EmitContext& context, const Op& op);

/// That for each op of `loop` that needs it.
void emit_initializers(const EmitContext& context, const Loop& loop);

/// Writes `loop` or a part of it, without the initialisers.
void emit_loop(const EmitContext& context, const Loop& loop,
               const std::optional<Span>& span = std::nullopt);

}  // namespace credence::detail::ir
