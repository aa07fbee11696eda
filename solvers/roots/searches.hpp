// The loops that look for a root. Their results have no useful derivative.
#pragma once

#include <credence/solvers/roots.hpp>
#include <tuple>

namespace credence::detail {

using Residual = std::function<Tensor(const Tensor&)>;

struct RootSearch {
  Tensor x;
  Tensor is_found;
  auto fields() { return std::tie(x, is_found); }
};

/// Damped Newton's method for a function from vectors to vectors.
RootSearch newton_search(const Residual& f, const Tensor& guess, const RootOptions& options);

/// Newton's method and bisection for a scalar function. Nothing is found unless its sign changes.
RootSearch bracket_search(const Residual& f, const Bracket& bracket, const RootOptions& options);

/// A bracket that is near `guess`, if there is one to be had.
Bracket bracket_around(const Residual& f, const Tensor& guess);

}  // namespace credence::detail
