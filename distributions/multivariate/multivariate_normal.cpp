#include <credence/bijectors/parameters/event_shapes.hpp>
#include <credence/distributions/any_distribution.hpp>
#include <credence/distributions/multivariate/multivariate_normal.hpp>
#include <credence/distributions/multivariate/multivariate_normal_tril.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence {

using detail::cholesky_or_nan;
using detail::matching_event;
using detail::matrix_side;

namespace {

// Reversing rows and columns turns the factor of the precision into the inverse of the one wanted.
Tensor factor_of_inverse(const Tensor& precision) {
  const auto reversed = [](const Tensor& x) { return flip(flip(x, -1), -2); };
  const Tensor upper = reversed(cholesky_or_nan(reversed(precision)));
  return solve_triangular(matrix_transpose(upper), eye(upper.shape(-1), upper.dtype()));
}

}  // namespace

MultivariateNormal::MultivariateNormal(const Parameter& loc, const Parameter& covariance)
    : MultivariateNormal(loc, "covariance", covariance, cholesky_or_nan) {}

MultivariateNormal MultivariateNormal::from_precision(const Parameter& loc,
                                                      const Parameter& precision) {
  return {loc, "precision", precision, factor_of_inverse};
}

MultivariateNormal::MultivariateNormal(const Parameter& loc, const char* label,
                                       const Parameter& matrix, Tensor (*factorize)(const Tensor&))
    : MultivariateNormalBase(
          "MultivariateNormal",
          {{"loc", loc, Constraint::finite, 1}, {label, matrix, Constraint::positive_definite, 2}},
          matching_event("MultivariateNormal", loc, label,
                         matrix_side("MultivariateNormal", label, matrix))),
      factor_(matrix.map([factorize, common = dtype()](const Tensor& x) {
        return factorize(astype(x, common));
      })) {}

Tensor MultivariateNormal::scale_tril() const { return factor_.read(); }

Tensor MultivariateNormal::do_mean() const {
  const auto [loc] = parameters<1>();
  return loc;
}

std::optional<AnyDistribution> MultivariateNormal::do_take(const detail::BatchIndex& index) const {
  if (index.is_slice && !variables().empty()) {
    return std::nullopt;  // the factor would not follow them
  }
  const Tensor centre = do_mean() * expand_dims(mark_invalid(1), -1);
  return take_members(AnyDistribution(MultivariateNormalTriL(centre, scale_tril())), index);
}

}  // namespace credence
