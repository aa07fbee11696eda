#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <credence/inference/report/estimates.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numeric>

namespace credence::detail::report {

Values ranks_of(const Values& values) {
  std::vector<std::pair<double, std::size_t>> order;
  for (const double x : values) order.emplace_back(std::isnan(x) ? infinity : x, order.size());
  std::ranges::sort(order);
  Values ranks(values.size());
  for (std::size_t first = 0, last = 0; first < order.size(); first = last) {
    while (last < order.size() && order[last].first == order[first].first) ++last;
    for (std::size_t i = first; i < last; ++i) {
      ranks[order[i].second] =
          static_cast<double>(first + last) / static_cast<double>(2 * order.size());
    }
  }
  return ranks;
}

double correlation_of(const Values& a, const Values& b) {
  const auto standardised = [](const Values& values) {
    const Eigen::Map<const Eigen::ArrayXd> x(values.data(), std::ssize(values));
    return (x - x.mean()).matrix().normalized();
  };
  const double product = standardised(a).dot(standardised(b));
  return std::isfinite(product) ? product : 0;
}

Values histogram_of(std::span<const double> values, const Scale& axis, int bins) {
  Values counts(bins);
  for (const double x : values) {
    const double share = axis.share(x);
    if (share >= 0 && share <= 1) ++counts[std::min(bins - 1, static_cast<int>(share * bins))];
  }
  return counts;
}

Curve density_of(std::span<const double> values, const Scale& axis) {
  constexpr int bins = 100;
  const Values counts = histogram_of(values, axis, bins);
  const Scale middle = Scale::over(values, "", 0.25);
  // Silverman's rule, in bins.
  const double spread = bins * (axis.share(middle.high) - axis.share(middle.low)) / 1.34;
  const double width = std::fmin(std::fmax(0.9 * spread * std::pow(values.size(), -0.2), 0.8), 10);
  Curve curve;
  for (int i = 0; i < bins; ++i) {
    double weighted = 0;
    double weights = 0;
    for (int j = 0; j < bins; ++j) {
      const double weight = std::exp(-0.5 * (i - j) * (i - j) / (width * width));
      weighted += weight * counts[j];
      weights += weight;
    }
    curve.xs.push_back(std::lerp(axis.low, axis.high, (i + 0.5) / bins));
    curve.ys.push_back(weighted / weights / static_cast<double>(values.size()));
  }
  return curve;
}

Scale height_of(const std::vector<Curve>& curves) {
  double highest = 1e-300;
  for (const Curve& curve : curves) highest = std::fmax(highest, std::ranges::max(curve.ys));
  return {.high = highest, .has_ticks = false};
}

}  // namespace credence::detail::report
