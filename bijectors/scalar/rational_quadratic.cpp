#include <credence/bijectors/scalar/rational_quadratic.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {

Mapped RationalQuadratic::evaluate(const Tensor& passed, const Tensor& left) const {
  const Tensor denominator =
      mean_slope * (square(passed) + square(left)) + (first_slope + last_slope) * passed * left;
  const Tensor blend =
      last_slope * square(passed) + 2 * mean_slope * passed * left + first_slope * square(left);
  return {passed * (mean_slope * passed + first_slope * left) / denominator,
          log(square(mean_slope / denominator) * blend)};
}

// The odds of the share solve a quadratic, whose discriminant in this form cannot go negative.
Mapped RationalQuadratic::solve(const Tensor& passed, const Tensor& left) const {
  const Tensor lean = first_slope * left - last_slope * passed;
  const Tensor root =
      where(lean > 0, lean, -lean) + sqrt(square(lean) + 4 * square(mean_slope) * passed * left);
  const Tensor before = where(lean > 0, 2 * mean_slope * passed, root);
  const Tensor after = where(lean > 0, root, 2 * mean_slope * left);
  const Tensor share = before / (before + after);
  return {share, -evaluate(share, after / (before + after)).log_det};
}

}  // namespace credence::detail
