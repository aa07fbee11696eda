#include <credence/bijectors/parameters/event_shapes.hpp>
#include <credence/distributions/spatial/sparse_multivariate_normal.hpp>
#include <credence/solvers/sparse/sparse_cholesky.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence {
namespace {

// Unlike `Constraint::finite`, it has compiled code test the values and mark the results.
constexpr Constraint finite_entries{"be finite.", isfinite};

// A member with a NaN may be a row that a mask hides, so the identity stands in for it.
SparseCholesky factor_unless_nan(const SparseMatrix& matrix) {
  const Tensor is_missing = any(isnan(matrix.values()), -1, {.keepdims = true});
  const Tensor identity = astype(matrix.rows() == matrix.columns(), matrix.values().dtype());
  return SparseCholesky(matrix.with_values(where(is_missing, identity, matrix.values())));
}

}  // namespace

SparseMultivariateNormal::SparseMultivariateNormal(const Parameter& loc,
                                                   const SparseMatrix& precision)
    : SparseMultivariateNormal(loc, precision, precision.values()) {}

SparseMultivariateNormal::SparseMultivariateNormal(const Parameter& loc,
                                                   const SparseMatrix& pattern,
                                                   const Parameter& values)
    : MultivariateNormalBase(
          "SparseMultivariateNormal",
          {{"loc", loc, Constraint::finite, 1}, {"values", values, finite_entries, 1}},
          detail::matching_event("SparseMultivariateNormal", loc, "the precision",
                                 pattern.shape().first(1))),
      pattern_(pattern.with_values(0)) {
  // Factoring checks the pattern, and the values too if they are known.
  if (values.is_fixed()) static_cast<void>(factor_unless_nan(precision()));
}

SparseMatrix SparseMultivariateNormal::precision() const {
  return pattern_.with_values(parameter("values"));
}

Tensor SparseMultivariateNormal::scale_tril() const { return cholesky(do_covariance()); }

Tensor SparseMultivariateNormal::do_log_prob(const Tensor& x) const {
  const SparseMatrix matrix = precision();
  const Tensor z = x - do_mean();
  const Tensor total =
      sum(matrix.values() * take(z, matrix.rows(), -1) * take(z, matrix.columns(), -1), -1);
  // Terms of either sign may overflow, but their sum is positive.
  const Tensor distance = where(isfinite(total) || any(isnan(z), -1), total, detail::infinity);
  return 0.5 * (factor_unless_nan(matrix).logdet() - distance) -
         Tensor(event_shape()[0]) * detail::half_log_two_pi;
}

Tensor SparseMultivariateNormal::do_sample(const Key& key, const Shape& whole_shape) const {
  return do_mean() +
         factor_unless_nan(precision()).correlate(random_normal(key, whole_shape, dtype()));
}

Tensor SparseMultivariateNormal::do_mean() const { return parameter("loc"); }

Tensor SparseMultivariateNormal::do_variance() const {
  return factor_unless_nan(precision()).inverse_diagonal();
}

Tensor SparseMultivariateNormal::do_covariance() const {
  return factor_unless_nan(precision()).solve(eye(event_shape()[0]));
}

Tensor SparseMultivariateNormal::do_entropy() const {
  return Tensor(event_shape()[0]) * (0.5 + detail::half_log_two_pi) -
         0.5 * factor_unless_nan(precision()).logdet();
}

}  // namespace credence
