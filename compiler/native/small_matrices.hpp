// Factorisations, solves and products of small matrices in line: as straight-line code with a
// vector for each row, or else as loops.
#pragma once

#include <credence/compiler/native/ir.hpp>
#include <credence/tensor/program/program.hpp>

namespace credence::detail::ir {

bool is_small_matrix_node(const Program& program, const Node& node);

/// A factorisation, or a product or solve of a cotangent, gives a truth value. If that is false
/// its result is void, and the kernel must run.
std::optional<Value> emit_small_matrix_node(Builder& builder, const Program& program,
                                            const Node& node, const std::vector<Pointer>& inputs,
                                            const Pointer& output, int vector_bytes);

}  // namespace credence::detail::ir
