#include <credence/flows/maps/inversion.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::flows {
namespace {

using detail::MapParameters;

// All its terms are positive, so nothing cancels.
Tensor bernstein_sum(const MapParameters& coefficients, const Tensor& t) {
  const auto degree = static_cast<double>(coefficients.size() - 1);
  const Tensor rest = 1 - t;
  Tensor total = coefficients[0];
  Tensor term = 1;
  for (std::size_t k = 1; k < coefficients.size(); ++k) {
    term = term * t * ((degree + 1 - static_cast<double>(k)) / static_cast<double>(k));
    total = total * rest + coefficients[k] * term;
  }
  return total;
}

// The coefficients of the slope have the mean 1, and are 1 at both ends, so the polynomial joins
// the identity smoothly.
Mapped evaluate_polynomial(const Tensor& y, const MapParameters& raw, double bound) {
  MapParameters inner;
  Tensor total = 0;
  for (const Tensor& each : raw) {
    total += inner.emplace_back(exp(detail::softly_bounded(each, detail::widest_log_ratio)));
  }
  const Tensor scale = static_cast<double>(raw.size()) / total;
  MapParameters slopes{1};
  for (const Tensor& each : inner) slopes.push_back(each * scale);
  slopes.emplace_back(1);
  MapParameters heights{0};
  for (const Tensor& slope : slopes) heights.push_back(heights.back() + slope);
  const Tensor inside = abs(y) < bound;
  const Tensor t = where(inside, y, 0) * (0.5 / bound) + 0.5;
  const double unit = 2 * bound / static_cast<double>(slopes.size());
  return {where(inside, bernstein_sum(heights, t) * unit - bound, y),
          where(inside, log(bernstein_sum(slopes, t)), 0)};
}

}  // namespace

ScalarMap bernstein(const BernsteinOptions& options) {
  const detail::Settings settings{"bernstein"};
  settings.require(options.degree >= 4 && options.degree <= 64, "degree", options.degree,
                   "from 4 to 64");
  settings.positive("bound", options.bound);
  const double bound = options.bound;
  const auto polynomial = [bound](const Tensor& y, const MapParameters& raw) {
    return evaluate_polynomial(y, {raw.begin() + 2, raw.end()}, bound);
  };
  return {"Bernstein polynomial",
          options.degree,
          [=](const Tensor& x, const MapParameters& raw) {
            const Mapped solved = detail::invert_increasing(polynomial, x, raw, minimum(x, -bound),
                                                            maximum(x, bound));
            const Mapped moved = affine().forward(solved.value, raw);
            return Mapped{moved.value, solved.log_det + moved.log_det};
          },
          [=](const Tensor& y, const MapParameters& raw) {
            const Mapped moved = affine().inverse(y, raw);
            const Mapped bent = polynomial(moved.value, raw);
            return Mapped{bent.value, moved.log_det + bent.log_det};
          },
          {{"degree", options.degree}, {"bound", bound}}};
}

}  // namespace credence::flows
