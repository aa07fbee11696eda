#include <credence/autodiff/custom.hpp>
#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/bijectors/parameters/event_shapes.hpp>
#include <credence/distributions/processes/kronecker_normal.hpp>
#include <credence/distributions/processes/kronecker_vectors.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/sizes.hpp>

namespace credence {

using detail::drop_last;
using detail::fail;
using detail::kron_vectors;
using detail::Tensors;

namespace {

// In float64, with enough on its diagonal to factor if it is semidefinite but for rounding.
Tensor with_rounding_room(const Tensor& factor) {
  const double rounding = factor.dtype() == DType::float32 ? 0x1p-22 : 0x1p-51;
  const Tensor wide = astype(factor, DType::float64);
  const Tensor room = rounding * stop_gradient(diagonal(wide)) * wide.shape(-1);
  return wide + diag(room + std::numeric_limits<double>::min());
}

constexpr Constraint semidefinite_factor{
    "be part of a symmetric positive semidefinite matrix.",
    [](const Tensor& x) { return Constraint::positive_definite.holds(with_rounding_room(x)); }};

std::string factor_name(std::size_t i) { return fmt::format("factors[{}]", i); }

Shape kronecker_event(const Parameter& loc, const std::vector<Parameter>& factors) {
  if (factors.empty()) fail<ValueError>("KroneckerNormal: there must be at least one factor.");
  std::int64_t size = 1;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const Shape side = detail::matrix_side("KroneckerNormal", factor_name(i).c_str(), factors[i]);
    size = detail::multiply_sizes(size, detail::known_size(side, 0, "KroneckerNormal"));
  }
  return detail::matching_event("KroneckerNormal", loc, "the product of the factors", {size});
}

std::vector<NamedParameter> kronecker_parameters(const Parameter& loc,
                                                 const std::vector<Parameter>& factors,
                                                 const KroneckerOptions& options) {
  std::vector<NamedParameter> all{
      {"loc", loc, Constraint::finite, 1},
      {"noise_variance", options.noise_variance, Constraint::nonnegative}};
  for (std::size_t i = 0; i < factors.size(); ++i) {
    all.push_back({factor_name(i), factors[i], semidefinite_factor, 2});
  }
  return all;
}

Tensor kron_all(const Tensors& vectors) {
  Tensor product = vectors[0];
  for (std::size_t i = 1; i < vectors.size(); ++i) product = kron_vectors(product, vectors[i]);
  return product;
}

// The Kronecker product of `matrices` times vectors. Each product moves its axis to the end.
Tensor kron_times(const Tensors& matrices, Tensor x) {
  const std::int64_t size = x.shape(-1);
  if (size == 0) return x;
  for (const Tensor& matrix : matrices) {
    const Shape grid{matrix.shape(-1), size / matrix.shape(-1)};
    x = matmul(matrix_transpose(reshape(x, drop_last(x.shape(), 1) + grid)),
               matrix_transpose(matrix));
    x = reshape(x, drop_last(x.shape(), 2) + Shape{size});
  }
  return x;
}

// 0, with only this many derivatives in `x`.
Tensor zero_with_derivatives(int count, const Tensor& x) {
  const auto rule = [count](const Tensor& at, const Tensor& /*zero*/, const Tensor& change) {
    if (count == 0) fail<GraphError>("KroneckerNormal: a density has no third derivative.");
    return change * zero_with_derivatives(count - 1, at);
  };
  return custom_jvp([](const Tensor& at) { return 0 * at; }, rule, {"KroneckerNormal"})(x);
}

// The covariance in the basis of the factors' eigenvectors. Those have no derivative where
// eigenvalues tie, as a smooth kernel's small ones do, so the basis is held fixed. The covariance
// is then its diagonal plus a remainder whose value is 0, and results are expanded to second order
// in that remainder.
class RotatedCovariance {
 public:
  RotatedCovariance(const Tensors& factors, const Tensor& noise) {
    for (const Tensor& given : factors) {
      const Tensor wide = astype(given, DType::float64);
      const Tensor factor = 0.5 * (wide + matrix_transpose(wide));
      const Tensor fixed = stop_gradient(factor);
      const auto [values, vectors] = eigh(where(isfinite(fixed), fixed, 0));
      rotations_.push_back(matrix_transpose(vectors));
      const Tensor change = matmul(rotations_.back(), matmul(factor - fixed, vectors));
      factors_.push_back(diag(maximum(values, 0)) + change);
      diagonals_.push_back(diagonal(factors_.back()));
      beyond_second_order_ += sum(change, {-2, -1});
    }
    beyond_second_order_ = zero_with_derivatives(2, beyond_second_order_);
    signal_ = kron_all(diagonals_);
    variances_ = signal_ + noise;
    const Tensor ratio = min(variances_, -1) / max(variances_, -1);
    check(!(ratio < 1e-13), ratio, "KroneckerNormal: the least eigenvalue over the largest",
          "must be at least 1e-13. The covariance is too near to singular: give a larger "
          "noise_variance.");
  }

  Tensor log_determinant() const {
    Tensor total = sum(log(variances_), -1) + beyond_second_order_;
    std::int64_t before = 1;
    for (std::size_t i = 0; i < factors_.size() && variances_.shape(-1) > 0; ++i) {
      const std::int64_t size = factors_[i].shape(-1);
      const std::int64_t others = variances_.shape(-1) / size;
      // In units of the factor's largest eigenvalue, so that no square below overflows.
      const Tensor largest = max(stop_gradient(diagonals_[i]), -1, {.keepdims = true});
      const Tensor unit = where(largest > 0, largest, 1);
      Tensors without = diagonals_;
      without[i] = unit * ones({size});
      const Tensor weights = stop_gradient(kron_all(without) / variances_);
      const Shape batch = drop_last(weights.shape(), 1);
      const Tensor grid = reshape(weights, batch + Shape{before, size, others / before});
      const Tensor pairs =
          detail::gram(reshape(moveaxis(grid, -2, -3), batch + Shape{size, others}));
      const Tensor remainder = (factors_[i] - diag(diagonals_[i])) / expand_dims(unit, -1);
      total -= 0.5 * sum(square(remainder) * pairs, {-2, -1});
      before *= size;
    }
    return total;
  }

  // x' covariance^-1 x.
  Tensor distance(const Tensor& x) const {
    const Tensor rotated = kron_times(rotations_, x);
    const Tensor solved = rotated / variances_;
    const Tensor remainder = kron_times(factors_, solved) - signal_ * solved;
    return sum(solved * (rotated - remainder) + remainder * (remainder / variances_), -1);
  }

 private:
  Tensors rotations_;
  Tensors factors_;
  Tensors diagonals_;
  Tensor signal_;
  Tensor variances_;
  Tensor beyond_second_order_ = 0.0;
};

}  // namespace

KroneckerNormal::KroneckerNormal(const Parameter& loc, const std::vector<Parameter>& factors,
                                 const KroneckerOptions& options)
    : MultivariateNormalBase("KroneckerNormal", kronecker_parameters(loc, factors, options),
                             kronecker_event(loc, factors)),
      factor_count_(factors.size()) {}

Tensors KroneckerNormal::factors() const {
  Tensors all;
  for (std::size_t i = 0; i < factor_count_; ++i) all.push_back(parameter(factor_name(i)));
  return all;
}

Tensor KroneckerNormal::noise_variance() const {
  return expand_dims(parameter("noise_variance"), -1);
}

Tensor KroneckerNormal::scale_tril() const { return detail::cholesky_or_nan(do_covariance()); }

Tensor KroneckerNormal::do_log_prob(const Tensor& x) const {
  const RotatedCovariance covariance(factors(), noise_variance());
  return -0.5 * (covariance.distance(x - do_mean()) + covariance.log_determinant()) -
         Tensor(event_shape()[0]) * detail::half_log_two_pi;
}

Tensor KroneckerNormal::do_sample(const Key& key, const Shape& whole_shape) const {
  Tensors roots = factors();
  for (Tensor& root : roots) root = detail::cholesky_or_nan(with_rounding_room(root));
  const auto [first, second] = key.split();
  return do_mean() + kron_times(roots, random_normal(first, whole_shape, dtype())) +
         sqrt(noise_variance()) * random_normal(second, whole_shape, dtype());
}

Tensor KroneckerNormal::do_mean() const { return parameter("loc"); }

Tensor KroneckerNormal::do_variance() const {
  Tensors diagonals = factors();
  for (Tensor& each : diagonals) each = diagonal(each);
  return kron_all(diagonals) + noise_variance();
}

Tensor KroneckerNormal::do_covariance() const {
  Tensors matrices = factors();
  for (Tensor& matrix : matrices) matrix = expand_dims(matrix, -3);
  const Tensor identity = eye(event_shape()[0], dtype());
  return kron_times(matrices, identity) + expand_dims(noise_variance(), -1) * identity;
}

Tensor KroneckerNormal::do_entropy() const {
  return 0.5 * RotatedCovariance(factors(), noise_variance()).log_determinant() +
         Tensor(event_shape()[0]) * (0.5 + detail::half_log_two_pi);
}

}  // namespace credence
