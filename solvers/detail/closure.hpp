// The user's function, as a solver needs it.
#pragma once

#include <credence/tensor/program/trace.hpp>

namespace credence::detail {

/// A traced function, whose first inputs are the tensors that it captured.
struct Closure {
  Body program;
  Tensors captures;
};

/// Traces `f`. A graph's variables that it reads are read here, and so are captured too.
Closure close_over(const std::string& name, const std::vector<Type>& types, const FlatFunction& f);

/// Whether any value of `program` has a size that is left open.
bool has_open_size(const Program& program);

/// The Jacobian of a function from vectors to vectors of the same size, for Newton's method. It
/// comes from finite differences if the function has no derivative in forward mode.
Tensor newton_jacobian(const std::function<Tensor(const Tensor&)>& f, const Tensor& x);

}  // namespace credence::detail
