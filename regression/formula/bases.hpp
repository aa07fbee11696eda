// Functions of one predictor that make several columns.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <vector>

namespace credence::detail {

/// The three-term recurrence, [3, degree + 1], of the polynomials that are orthonormal over the
/// points `x`, of which more than `degree` must be distinct.
Tensor polynomial_recurrence(const Tensor& x, std::int64_t degree);
/// Those polynomials but the constant, as [points, degree].
Tensor orthogonal_polynomials(const Tensor& x, const Tensor& recurrence);

/// The B-splines on the ascending `knots`, as [points, knots - degree - 1]. Outside the range that
/// they span, the polynomial at that end goes on.
Tensor b_splines(const Tensor& x, const std::vector<double>& knots, int degree);

/// The part of a cubic P-spline (Eilers and Marx 1996) that its penalty on second differences acts
/// on. Its `size` - 2 columns are orthogonal to each other and to straight lines over the first
/// `x`, and independent standard normal coefficients give that penalty and a curve of variance 1.
class PenalizedSpline {
 public:
  PenalizedSpline(const Tensor& x, std::int64_t size);

  /// Outside the range of the first `x`, it goes on in a straight line.
  Tensor operator()(const Tensor& x) const;

  /// Numbers that tell it from another: its values at a few points, and the ends of its range.
  std::vector<double> samples() const;
  std::vector<double> range() const { return {low_, high_}; }

 private:
  Tensor splines(const Tensor& x) const;

  double low_;
  double high_;
  std::int64_t size_;
  Tensor mixing_;  // [size, size - 2]
};

}  // namespace credence::detail
