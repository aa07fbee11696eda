#include <array>
#include <cmath>
#include <credence/distributions/composed/components.hpp>
#include <credence/distributions/composed/mass.hpp>
#include <credence/distributions/composed/range_mass.hpp>
#include <credence/distributions/detail/logarithms.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/program.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/special/tails.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace {

// A mass as `length` times a weighted mean of the density at three points.
struct ThreePoints {
  std::array<Tensor, 3> points, weights;
  Tensor length;
};

ThreePoints gauss_points(const Tensor& start, const Tensor& width) {
  const double offset = std::sqrt(0.15);
  return {{start + (0.5 - offset) * width, start + 0.5 * width, start + (0.5 + offset) * width},
          {5.0 / 18, 8.0 / 18, 5.0 / 18},
          width};
}

// For the whole numbers from `start` to `start` + `width`: exact for up to three, and for masses on
// a parabola.
ThreePoints whole_points(const Tensor& start, const Tensor& width) {
  const Tensor half = floor(width / 2);
  const Tensor middle = where(width < 2, 0, width * (width - 1) / (6 * half * (width - half)));
  const Tensor lean = half / maximum(width, 1);
  return {{start, start + half, start + width},
          {0.5 - middle * (1 - lean), middle, 0.5 - middle * lean},
          width + 1};
}

bool is_known_to_hold(const Tensor& holds) { return is_concrete(holds) && all(holds).item<bool>(); }

// The masses from `first` to `last` added up, if those are known to be a few small whole numbers.
std::optional<Tensor> log_sum_of_masses(const Distribution& distribution, const Tensor& first,
                                        const Tensor& last) {
  // The difference of tails takes four of those, and three masses.
  constexpr double most_masses = 16;
  constexpr double largest_count = 1e6;
  if (!is_literal(first) || !is_literal(last)) return std::nullopt;
  const double width = last.item<double>() - first.item<double>();
  if (!(width >= 0 && width < most_masses && std::abs(first.item<double>()) < largest_count)) {
    return std::nullopt;
  }
  Tensors masses;
  for (int k = 0; k <= width; ++k) masses.push_back(distribution.log_prob(first + k));
  return log_total(masses);
}

// Two tails that nearly cancel give way to a sum of densities between `first` and `last`.
Tensor log_narrow_difference(const Distribution& distribution, const Tensor& first,
                             const Tensor& last, const Tensor& larger, const Tensor& smaller) {
  const bool single = larger.dtype() == DType::float32;
  const Tensor difference = log_difference(larger, smaller);
  const Tensor share = -expm1(smaller - larger);
  const Tensor is_narrow =
      share < (single ? 0.1 : 0.005) && first <= last && isfinite(last - first);
  if (is_narrow.has_value() && !any(is_narrow).item<bool>()) return difference;

  const Tensor start = where(isfinite(first), first, where(isfinite(last), last, 0));
  const Tensor width = where(is_narrow, last - first, 0);
  const auto [points, weights, length] =
      distribution.support().is_integer() ? whole_points(start, width) : gauss_points(start, width);
  std::array<Tensor, 3> logs;
  for (int i = 0; i < 3; ++i) logs[i] = distribution.log_prob(points[i]);
  const Tensor top = stop_gradient(maximum(maximum(logs[0], logs[1]), logs[2]));
  Tensor average = 0;
  for (int i = 0; i < 3; ++i) average += weights[i] * exp(logs[i] - top);
  const Tensor summed = top + log(length) + log(average);

  // Three points may miss a kink or a peak, so the sum must agree with the difference, as far as
  // that has digits. It has fewer where a tail is ill-conditioned; a level density then decides.
  const double epsilon = single ? 0x1p-23 : 0x1p-52;
  const Tensor is_level = share < 64 * std::sqrt(epsilon) && average > 0.999;
  const Tensor allowed = (1 - larger) * where(is_level, std::sqrt(epsilon), 32 * epsilon);
  return where(is_narrow && abs(exp(summed - larger) - share) <= allowed, summed, difference);
}

}  // namespace

Tensor log_mass_between_tails(const Distribution& distribution, const Tensor& from,
                              const Tensor& to, bool closed) {
  const Support support = distribution.support();
  const Tensor low = support.low().value_or(-infinity);
  const Tensor high = support.high().value_or(infinity);
  Tensor first = maximum(from, low);
  Tensor last = minimum(to, high);
  if (support.is_integer()) {
    first = maximum(closed ? ceil(from) : floor(from) + 1, low);
    last = floor(last);
  }

  const auto from_start = [&] {
    return closed ? log_at_least(distribution, from) : distribution.log_survival_function(from);
  };
  // A range that is known to reach an end of the support is a single tail.
  const auto alone = [&](const Tensor& tail, const Tensor& other_bound) {
    return broadcast_to(tail, broadcast_shapes(tail.shape(), other_bound.shape()));
  };
  if (is_known_to_hold(to == infinity) || is_known_to_hold(last >= high)) {
    return alone(from_start(), to);
  }
  const bool may_omit_low =
      !closed && !support.is_integer() && support.coordinates() != Coordinates::all;
  if (is_known_to_hold(from == -infinity) ||
      is_known_to_hold(may_omit_low ? from < low : first <= low)) {
    return alone(distribution.log_cdf(to), from);
  }
  if (support.is_integer()) {
    if (const auto few = log_sum_of_masses(distribution, first, floor(to))) return *few;
  }

  const Tensor below = closed ? log_less_than(distribution, from) : distribution.log_cdf(from);
  const Tensor from_on = from_start();
  const Tensor up_to = distribution.log_cdf(to);
  // The difference is of whichever tails are smaller.
  const Tensor is_lower = up_to <= from_on;
  const Tensor larger = where(is_lower, up_to, from_on);
  const Tensor smaller = where(is_lower, below, distribution.log_survival_function(to));
  if (support.is_discrete() && !support.is_integer()) return log_difference(larger, smaller);
  return log_narrow_difference(distribution, first, last, larger, smaller);
}

Mass range_mass(const Distribution& distribution, const Tensor& from, const Tensor& to,
                bool closed) {
  return distribution.do_range_mass(from, to, closed);
}

Tensor log_range_mass(const Distribution& distribution, const Tensor& from, const Tensor& to,
                      bool closed) {
  return distribution.mark_invalid(range_mass(distribution, from, to, closed).logarithm());
}

}  // namespace credence::detail
