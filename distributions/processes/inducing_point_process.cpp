#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/distributions/processes/inducing_point_process.hpp>
#include <credence/distributions/processes/process_shapes.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {
namespace {

Parameter inducing_rows(const char* name, const Parameter& points) {
  return detail::as_rows("InducingPointProcess", name, points);
}

}  // namespace

Tensor inducing_features(const Kernel& kernel, const Tensor& inducing_points,
                         const Tensor& points) {
  // The inducing values are seen with this share of noise, so that close points do no harm.
  constexpr double jitter = 1e-8;
  const Tensor anchors = astype(inducing_points, DType::float64);
  const Tensor covariance = kernel.matrix(anchors, anchors);
  const Tensor lower = cholesky(
      covariance + diag(jitter * diagonal(covariance) + std::numeric_limits<double>::min()));
  return matrix_transpose(
      solve_triangular(lower, kernel.matrix(anchors, astype(points, DType::float64))));
}

struct InducingPointProcess::Parts {
  Tensor mean;
  Tensor features;
  Tensor unexplained;  // variances
};

InducingPointProcess::InducingPointProcess(const Kernel& kernel, const Parameter& index_points,
                                           const Parameter& inducing_points,
                                           const InducingPointOptions& options)
    : MultivariateNormalBase(
          detail::describe_process("InducingPointProcess", kernel,
                                   inducing_rows("index_points", index_points), options.mean),
          {{"index_points", inducing_rows("index_points", index_points), Constraint::finite, 2},
           {"inducing_points", inducing_rows("inducing_points", inducing_points),
            Constraint::finite, 2},
           {"noise_variance", options.noise_variance, Constraint::positive}}),
      kernel_(kernel),
      method_(options.method),
      mean_(options.mean ? options.mean : [](const Tensor&) { return Tensor(0.0); }) {
  if (inducing_rows("index_points", index_points).shape()[-1] !=
      inducing_rows("inducing_points", inducing_points).shape()[-1]) {
    detail::fail<ShapeError>(
        "InducingPointProcess: index_points and inducing_points have shapes {} and {}, but must "
        "have the same number of features.",
        index_points.shape(), inducing_points.shape());
  }
  add_variables(kernel.variables());
}

InducingPointProcess::Parts InducingPointProcess::parts_at(const Tensor& points) const {
  const Tensor features = inducing_features(kernel_, parameter("inducing_points"), points);
  const Tensor unexplained =
      maximum(kernel_.variances(astype(points, DType::float64)) - sum(square(features), -1), 0);
  return {mean_(points) + zeros(unexplained.shape().last(1)), features, unexplained};
}

Tensor InducingPointProcess::noise_variance() const {
  return expand_dims(parameter("noise_variance"), -1) + zeros(event_shape());
}

LowRankMultivariateNormal InducingPointProcess::low_rank() const {
  const auto [mean, features, unexplained] = parts_at(parameter("index_points"));
  return {mean, features,
          method_ == InducingMethod::fitc ? noise_variance() + unexplained : noise_variance()};
}

Tensor InducingPointProcess::lower_bound(const Tensor& observations) const {
  const Tensor y = broadcast_argument(observations);
  const auto [mean, features, unexplained] = parts_at(parameter("index_points"));
  const Tensor noise = noise_variance();
  return astype(mark_invalid(LowRankMultivariateNormal(mean, features, noise).log_prob(y) -
                             0.5 * sum(unexplained / noise, -1)),
                y.dtype());
}

LowRankMultivariateNormal InducingPointProcess::conditioned_on(const Tensor& observations,
                                                               const Tensor& new_points,
                                                               const Tensor& noise_variance) const {
  const Tensor y = detail::checked(Constraint::finite, broadcast_argument(observations),
                                   "InducingPointProcess: observations");
  const Tensor noise = detail::checked(Constraint::nonnegative, noise_variance,
                                       "InducingPointProcess: the new noise_variance");
  // A linear regression on the features, with standard normal coefficients.
  const LowRankMultivariateNormal prior = low_rank();
  const Tensor weights = 1 / sqrt(prior.parameter("cov_diag"));
  const Tensor design = matrix_transpose(scale_rows(weights, prior.parameter("cov_factor")));
  const Tensor lower = cholesky(detail::gram(design) + eye(design.shape(-2)));
  const Tensor fitted = detail::solve_vectors(lower, matvec(design, weights * (y - prior.mean())));
  const auto [mean, features, unexplained] =
      parts_at(inducing_rows("new_points", new_points).read());
  const Tensor factor = matrix_transpose(solve_triangular(lower, matrix_transpose(features)));
  const Tensor least = dtype() == DType::float32 ? std::numeric_limits<float>::min()
                                                 : std::numeric_limits<double>::min();
  return {astype(mean + matvec(factor, fitted), dtype()), astype(factor, dtype()),
          astype(unexplained + expand_dims(noise, -1) + least, dtype())};
}

Tensor InducingPointProcess::scale_tril() const { return astype(low_rank().scale_tril(), dtype()); }

Tensor InducingPointProcess::do_log_prob(const Tensor& x) const {
  return low_rank().log_prob_inside(x);
}

Tensor InducingPointProcess::do_sample(const Key& key, const Shape& whole_shape) const {
  return draw(low_rank(), key, whole_shape);
}

Tensor InducingPointProcess::do_mean() const { return mean_(parameter("index_points")); }

Tensor InducingPointProcess::do_variance() const { return low_rank().variance(); }

Tensor InducingPointProcess::do_covariance() const { return low_rank().covariance(); }

Tensor InducingPointProcess::do_entropy() const { return low_rank().entropy(); }

}  // namespace credence
