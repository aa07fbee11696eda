#include <Eigen/Cholesky>
#include <credence/inference/detail/mode.hpp>
#include <credence/inference/detail/proposals.hpp>
#include <credence/inference/detail/traced_model.hpp>
#include <credence/inference/laplace.hpp>
#include <credence/optim/detail/settings.hpp>

namespace credence {

using detail::Evaluated;
using detail::Vector;
using detail::VectorFunction;
using Eigen::MatrixXd;

namespace {

// By central differences of the gradient, which serve models that have no second derivative
// defined. Each step is a small share of the width that the curvature itself shows.
MatrixXd hessian_at(const VectorFunction& f, const Vector& position) {
  constexpr double share = 1e-3;
  MatrixXd hessian(position.size(), position.size());
  for (Eigen::Index i = 0; i < position.size(); ++i) {
    double step = 1e-5 * (1 + std::abs(position[i]));
    for (int attempt = 0; attempt < 8; ++attempt) {
      Vector above = position;
      Vector below = position;
      above[i] += step;
      below[i] -= step;
      hessian.col(i) = (f(above).gradient - f(below).gradient) / (above[i] - below[i]);
      const double wanted =
          hessian.col(i).allFinite() ? share / std::sqrt(hessian(i, i)) : step / 100;
      if (!std::isfinite(wanted) || (wanted < 4 * step && wanted > step / 4)) break;
      step = wanted;
    }
  }
  return (hessian + hessian.transpose()) / 2;
}

// The first coordinate in which the curvature, given those before it, is not clearly positive.
std::optional<Eigen::Index> flat_coordinate(const MatrixXd& hessian) {
  MatrixXd factor = MatrixXd::Zero(hessian.rows(), hessian.cols());
  for (Eigen::Index i = 0; i < hessian.rows(); ++i) {
    const Vector rest = hessian.col(i) - (factor.leftCols(i) * factor.row(i).head(i).transpose());
    if (!(rest[i] > 1e-11 * std::abs(hessian(i, i))) || !rest.allFinite()) return i;
    factor.col(i) = rest / std::sqrt(rest[i]);
  }
  return std::nullopt;
}

Eigen::LLT<MatrixXd> curvature_at(const CompiledModel& model, const VectorFunction& f,
                                  const Vector& position) {
  const MatrixXd hessian = hessian_at(f, position);
  if (const std::optional<Eigen::Index> flat = flat_coordinate(hessian)) {
    detail::fail<ValueError>(
        "laplace: at the highest point found, the log density does not curve down in some "
        "direction "
        "that involves '{}'. The site may be unidentified, or the posterior may have no mode, as "
        "in "
        "a centred hierarchical model. Give it a firmer prior, or use nuts.",
        model.impl().traced->site_at(*flat).name);
  }
  return Eigen::LLT<MatrixXd>(hessian);
}

}  // namespace

Fit laplace(const CompiledModel& model, const LaplaceOptions& options) {
  detail::Settings{"laplace"}.positive("draws", options.draws);
  auto [point, summary] =
      detail::highest_mode(model,
                           {options.seed, options.starts, options.max_iterations, true,
                            options.init, options.init_radius},
                           "laplace");
  const VectorFunction f = detail::negated(model.log_density());
  Eigen::LLT<MatrixXd> curvature = curvature_at(model, f, point.position);
  // Newton's steps finish what L-BFGS leaves on a badly scaled posterior. The decrement is the
  // square of the distance to the mode, in standard deviations.
  const auto decrement = [&] { return point.gradient.dot(curvature.solve(point.gradient)); };
  for (int step = 0; step < 10 && decrement() > 1e-10; ++step) {
    Evaluated next = f(point.position - curvature.solve(point.gradient));
    if (!next.is_finite() || !(next.value < point.value)) break;
    point = std::move(next);
    curvature = curvature_at(model, f, point.position);
  }

  detail::RandomStream random(Key(options.seed).fold_in(-1));
  const MatrixXd noise = detail::standard_normals(model.dimension(), options.draws, random);
  const MatrixXd offsets = curvature.matrixU().solve(noise);
  const detail::Proposals proposals =
      detail::weigh(model.log_density(), offsets.colwise() + point.position, noise,
                    -curvature.matrixLLT().diagonal().array().log().sum());
  Approximation approximation{"laplace", decrement() < 1e-4, summary.iterations};
  detail::judge(proposals, approximation);
  return detail::fit_of(model, proposals.points, 1, random, approximation);
}

}  // namespace credence
