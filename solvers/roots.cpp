#include <algorithm>
#include <cmath>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/custom.hpp>
#include <credence/autodiff/transforms/linearize.hpp>
#include <credence/solvers/detail/closure.hpp>
#include <credence/solvers/roots.hpp>
#include <credence/solvers/roots/searches.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::detail {
namespace {

// Finds a root from where to start, or throws.
using RootFinder = std::function<Tensor(const Residual&, const Tensors&, const RootOptions&)>;

void validate_root_options(const RootOptions& options) {
  for (const auto& [name, value] : {std::pair("rtol", options.rtol), {"atol", options.atol}}) {
    if (value < 0 || !std::isfinite(value)) {
      fail<ValueError>("find_root: {} is {}, but must be finite and at least 0.", name, value);
    }
  }
  if (options.max_iterations < 1) {
    fail<ValueError>("find_root: max_iterations is {}, but must be at least 1.",
                     options.max_iterations);
  }
}

Closure record_residual(const Residual& f, const Type& type) {
  return close_over("find_root", {type}, [&](const Tensors& x) {
    const Tensor residual = f(x[0]);
    if (residual.shape() != type.shape) {
      fail<ShapeError>(
          "find_root: x has shape {}, but f(x) has shape {}. There must be one equation for each "
          "unknown.",
          type.shape, residual.shape());
    }
    return Tensors{astype(residual, type.dtype)};
  });
}

Residual residual_at(const Body& program, const Tensors& captures) {
  return [=](const Tensor& x) { return interpret(*program, joined(captures, Tensors{x}))[0]; };
}

Residual on_vectors(const Residual& f, const Shape& shape) {
  return [=](const Tensor& x) { return flatten(f(reshape(x, shape))); };
}

// The root moves so as to undo the change that the captures' tangents make in the residual.
Tensor root_tangent(const Body& program, const Tensors& captures, const Tensor& root,
                    const Tangents& tangents) {
  const Tangent change =
      push_through(*program, joined(captures, Tensors{root}), joined(tangents, Tangents(1)))[0];
  if (!change) return zeros_like(root);
  const Tensor jacobian =
      newton_jacobian(on_vectors(residual_at(program, captures), root.shape()), flatten(root));
  if (root.size() == 1) return tangent_times(*change, -1 / reshape(jacobian, {}));
  return reshape(-solve(jacobian, flatten(*change)), root.shape());
}

Tensor differentiable_root(const Residual& f, Tensors starts, RootOptions options,
                           const RootFinder& find) {
  validate_root_options(options);
  const DType dtype = common_dtype(starts, AtLeast::floating);
  for (Tensor& start : starts) start = stop_gradient(astype(start, dtype));
  const Closure traced = record_residual(f, type_of(starts[0]));
  if (std::ranges::count(traced.program->types, DType::float32, &Type::dtype) > 0) {
    options.rtol = std::max(options.rtol, 1e-4);
  }
  const std::size_t count = traced.captures.size();
  const auto search = [&](const Tensors& in) {
    return Tensors{find(residual_at(traced.program, part(in, 0, count)), part(in, count), options)};
  };
  const std::vector<int> moving = positions_where(
      traced.captures, [](const Tensor& x) { return !is_concrete(x) && is_floating(x.dtype()); });
  const auto rule = [program = traced.program, count, moving](
                        const Tensors& in, const Tensors& results, const Tensors& seeds) {
    Tangents tangents(count);
    for (const int i : moving) tangents[i] = seeds[i];
    return Tensors{root_tangent(program, part(in, 0, count), results[0], tangents)};
  };
  return flat_custom("find_root", search, false, rule, joined(traced.captures, starts))[0];
}

Tensor root_from_guess(const Residual& f, const Tensors& starts, const RootOptions& options) {
  const Tensor& guess = starts[0];
  check(isfinite(guess), guess, "find_root: the guess", "must be finite.");
  if (guess.size() == 0) return guess;
  const Residual system = on_vectors(f, guess.shape());
  RootSearch search = newton_search(system, flatten(guess), options);
  if (guess.size() == 1) {  // Newton's method may be caught where |f| has a local minimum
    const Residual scalar = [&](const Tensor& x) { return reshape(system(x), {}); };
    const auto bisect = [&] {
      const RootSearch other =
          bracket_search(scalar, bracket_around(scalar, reshape(guess, {})), options);
      return RootSearch{where(other.is_found, flatten(other.x), search.x), other.is_found};
    };
    search = cond(search.is_found, [&] { return search; }, bisect);
  }
  check(search.is_found, max(abs(system(search.x))), "find_root: the residual",
        fmt::format("must be 0. No root was found within max_iterations, which is {}. There may be "
                    "none, or the guess may be too far from one.",
                    options.max_iterations));
  return reshape(search.x, guess.shape());
}

Tensor root_in_bracket(const Residual& f, const Tensors& ends, const RootOptions& options) {
  check(isfinite(ends[0]), ends[0], "find_root: bracket.low", "must be finite.");
  check(isfinite(ends[1]), ends[1], "find_root: bracket.high", "must be finite.");
  const Tensor at_low = f(ends[0]);
  const Tensor at_high = f(ends[1]);
  check(!isnan(at_low), at_low, "find_root: f(bracket.low)", "must be a number.");
  check(sign(at_low) * sign(at_high) <= 0, at_high, "find_root: f(bracket.high)",
        "must have the opposite sign to f(bracket.low).");
  const RootSearch search = bracket_search(f, {ends[0], ends[1]}, options);
  check(search.is_found, search.x, "find_root: the point reached",
        fmt::format("it is no root. The function may jump or be NaN there, or max_iterations, "
                    "which is {}, may be too few.",
                    options.max_iterations));
  return search.x;
}

}  // namespace
}  // namespace credence::detail

namespace credence {

Tensor find_root(const std::function<Tensor(const Tensor&)>& f, const Tensor& guess,
                 const RootOptions& options) {
  for (int axis = 0; axis < guess.ndim(); ++axis) {
    detail::known_size(guess.shape(), axis, "find_root");
  }
  return detail::differentiable_root(f, {guess}, options, detail::root_from_guess);
}

Tensor find_root(const std::function<Tensor(const Tensor&)>& f, const Bracket& bracket,
                 const RootOptions& options) {
  if (bracket.low.ndim() != 0 || bracket.high.ndim() != 0) {
    detail::fail<ShapeError>(
        "find_root: the ends of the bracket have shapes {} and {}, but must be scalars. For many "
        "roots, use vmap.",
        bracket.low.shape(), bracket.high.shape());
  }
  return detail::differentiable_root(f, {bracket.low, bracket.high}, options,
                                     detail::root_in_bracket);
}

}  // namespace credence
