#include <credence/distributions/spatial/car.hpp>
#include <credence/distributions/spatial/car_determinant.hpp>
#include <credence/solvers/sparse/pattern_cache.hpp>
#include <credence/solvers/sparse/sparse_cholesky.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence {
namespace {

constexpr Constraint proper_correlation{
    "be strictly between -1 and 1. For a correlation of 1, use ICAR.",
    [](const Tensor& x) { return x > -1 && x < 1; }};

Parameter regional_means(const Parameter& loc, std::int64_t size) {
  if (loc.shape().ndim() == 0) return loc.map([](const Tensor& x) { return expand_dims(x, 0); });
  if (loc.shape()[-1] == size || loc.shape()[-1] == 1) return loc;
  detail::fail<ShapeError>(
      "CAR: loc has shape {}, but there are {} regions. If the last have no neighbours, give size.",
      loc.shape(), size);
}

}  // namespace

CAR::CAR(const Tensor& edges, const CAROptions& options)
    : CAR(options, detail::analysis_of<detail::CarDeterminant>(
                       detail::adjacency_of("CAR", edges, options.size))) {}

CAR::CAR(const CAROptions& options, std::shared_ptr<const detail::CarDeterminant> determinant)
    : MultivariateNormalBase("CAR",
                             {{"correlation", options.correlation, proper_correlation},
                              {"precision", options.precision, Constraint::positive},
                              {"loc", regional_means(options.loc, determinant->regions().size),
                               Constraint::finite, 1}},
                             Shape{determinant->regions().size}),
      determinant_(std::move(determinant)) {}

Tensor CAR::log_determinant() const {
  const auto [correlation, precision] = parameters<2>();
  return determinant_->log_determinant(correlation) + event_shape()[0] * log(precision);
}

SparseCholesky CAR::factor() const {
  const detail::Regions& regions = determinant_->regions();
  const Tensor correlation = astype(parameter("correlation"), DType::float64);
  // The base class makes the results NaN for an invalid one.
  const Tensor usable = where(proper_correlation.holds(correlation), correlation, 0);
  return SparseCholesky(
      regions.matrix(regions.own_weights, -expand_dims(usable, -1) * ones(regions.from.shape())));
}

Tensor CAR::do_log_prob(const Tensor& x) const {
  const auto [rho, precision, loc] = parameters<3>();
  const detail::Regions& regions = determinant_->regions();
  const Tensor z = x - loc;
  // As sums of squares, since z' D z - rho z' W z cancels when rho is near 1 or -1.
  const Tensor side = astype(where(rho < 0, -1, 1), z.dtype());
  const Tensor steps = take(z, regions.from, -1) - expand_dims(side, -1) * take(z, regions.to, -1);
  // No weight of 0 may meet a square that has overflowed.
  const Tensor own = sum(regions.degrees * z * z, -1);
  const Tensor between = sum(square(steps), -1);
  Tensor distance = where(rho < 0, 1 + rho, 1 - rho) * own +
                    side * rho * where(rho == 0 && isinf(between), 0, between);
  if (const Tensor is_island = regions.degrees == 0; any(is_island).item<bool>()) {
    distance += sum(where(is_island, square(z), 0), -1);
  }
  return 0.5 * (log_determinant() - precision * distance) -
         Tensor(event_shape()[0]) * detail::half_log_two_pi;
}

Tensor CAR::do_sample(const Key& key, const Shape& whole_shape) const {
  return do_mean() + factor().correlate(random_normal(key, whole_shape, dtype())) /
                         expand_dims(sqrt(parameter("precision")), -1);
}

Tensor CAR::do_mean() const { return parameter("loc"); }

Tensor CAR::do_variance() const {
  return factor().inverse_diagonal() / expand_dims(parameter("precision"), -1);
}

Tensor CAR::do_covariance() const {
  const Tensor precision = parameter("precision");
  return factor().solve(eye(event_shape()[0])) /
         reshape(precision, precision.shape() + Shape{1, 1});
}

Tensor CAR::do_entropy() const {
  return Tensor(event_shape()[0]) * (0.5 + detail::half_log_two_pi) - 0.5 * log_determinant();
}

Tensor CAR::scale_tril() const { return astype(cholesky(do_covariance()), dtype()); }

}  // namespace credence
