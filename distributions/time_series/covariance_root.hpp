// Covariances held as square roots, which stay positive and keep twice the range of digits.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <functional>
#include <tuple>

namespace credence::detail {

/// The covariance `factor` `factor`' + `rest`. The rest is 0, and carries the second derivatives
/// that a square factor cannot, since a singular covariance has no smooth one.
struct CovarianceRoot {
  Tensor factor;  ///< [..., n, n]
  Tensor rest;
  auto fields() { return std::tie(factor, rest); }

  /// Of `matrix` times the variable.
  Tensor covariance_of(const Tensor& matrix) const;
  /// Cholesky's factor, with a column of zeros for each element that the earlier ones determine.
  /// Unlike `factor`, it is a smooth function of the covariance wherever the rank is constant.
  Tensor triangular() const;
};

/// A wide factor [..., n, k] as `square` `basis`' + `dropped`, where k >= n.
struct Narrowed {
  explicit Narrowed(const Tensor& wide);

  /// The covariance of the wide factor, plus `rest`.
  CovarianceRoot spread(const Tensor& rest) const;

  Tensor basis;    ///< [..., k, n], orthonormal and constant
  Tensor square;   ///< [..., n, n]
  Tensor dropped;  ///< 0, but for its derivatives
};

/// `outside` `inside` `outside`'.
Tensor sandwich(const Tensor& outside, const Tensor& inside);

/// `x`, with a value of 0 where it is only the rounding error of terms as large as `size`.
Tensor without_rounding(const Tensor& x, const Tensor& size);

/// `rows` after `step(rows, i)` for each i below `count`.
Tensor sweep_rows(const Tensor& rows, std::int64_t count,
                  const std::function<Tensor(const Tensor&, const Tensor&)>& step);

}  // namespace credence::detail
