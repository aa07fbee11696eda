// L-BFGS on plain vectors.
#pragma once

#include <Eigen/Core>
#include <credence/optim/lbfgs.hpp>
#include <functional>

namespace credence::detail {

using Vector = Eigen::VectorXd;

/// A position, with a function's value and gradient there.
struct Evaluated {
  Vector position;
  double value = 0;
  Vector gradient;

  bool is_finite() const { return std::isfinite(value) && gradient.allFinite(); }
};

using VectorFunction = std::function<Evaluated(const Vector&)>;
using StepObserver = std::function<void(const Evaluated& from, const Evaluated& to)>;

/// Moves `point`, which must be finite, towards a minimum.
LbfgsSummary descend(const VectorFunction& f, Evaluated& point, const LbfgsOptions& options,
                     const StepObserver& on_step = {});

}  // namespace credence::detail
