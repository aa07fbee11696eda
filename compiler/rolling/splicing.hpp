// Changes to a long program that do not record it again, which would take as long as tracing did.
// The results number their values afresh, in the order of the nodes that make them.
#pragma once

#include <credence/tensor/program/interpreter.hpp>

namespace credence::detail {

/// A program that gives the outputs of `first` to `second`.
Program chained(Program first, Program second);

/// `program` with what `step` records in place of each node that `is_wanted`. The two are called in
/// the order of the nodes, and `step` may use the tensors of its earlier calls.
Program rewrite_nodes(Program program, const std::function<bool(const Node&)>& is_wanted,
                      const Interpreter::Step& step);

}  // namespace credence::detail
