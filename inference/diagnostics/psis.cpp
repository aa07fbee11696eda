#include <algorithm>
#include <cmath>
#include <credence/inference/diagnostics/psis.hpp>
#include <credence/inference/diagnostics/scalar_draws.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numeric>
#include <vector>

namespace credence::detail {
namespace {

struct Pareto {
  double shape;
  double scale;
};

// Zhang and Stephens's (2009) posterior mean, from sorted excesses.
Pareto fit_pareto(const std::vector<double>& excesses) {
  const auto n = static_cast<double>(excesses.size());
  const auto shape_at = [&](double theta) {
    double total = 0;
    for (const double x : excesses) total += std::log1p(-theta * x);
    return total / n;
  };
  // Ties with the cutoff would leave the grid without a width.
  const auto quartile = *std::find_if(excesses.begin() + std::lround(n / 4) - 1, excesses.end(),
                                      [](double x) { return x > 0; });
  const int points = 30 + static_cast<int>(std::sqrt(n));
  std::vector<double> thetas;
  std::vector<double> profile;
  for (int j = 1; j <= points; ++j) {
    const double theta =
        (1 / excesses.back()) + ((1 - std::sqrt(points / (j - 0.5))) / (3 * quartile));
    const double shape = shape_at(theta);
    thetas.push_back(theta);
    profile.push_back(theta != 0 ? n * (std::log(-theta / shape) - shape - 1) : -infinity);
  }
  const double total = log_sum_exp(profile);
  double theta = 0;
  for (int j = 0; j < points; ++j) theta += thetas[j] * std::exp(profile[j] - total);
  const double shape = shape_at(theta);
  constexpr double prior_draws = 10;
  return {((n * shape) + (prior_draws * 0.5)) / (n + prior_draws), -shape / theta};
}

}  // namespace

double log_sum_exp(std::span<const double> values) {
  const double largest = std::ranges::max(values);
  if (std::isinf(largest)) return largest;
  double total = 0;
  for (const double x : values) total += std::exp(x - largest);
  return largest + std::log(total);
}

double log_mean_exp(std::span<const double> values) {
  return log_sum_exp(values) - std::log(static_cast<double>(values.size()));
}

double smooth_log_ratios(std::span<double> log_ratios, double r_eff) {
  const auto count = static_cast<double>(log_ratios.size());
  const auto length = static_cast<std::size_t>(std::min(count / 5, 3 * std::sqrt(count / r_eff)));
  if (length < 5) return infinity;
  std::vector<std::size_t> order(log_ratios.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + length + 1, std::greater(),
                            [&](std::size_t i) { return log_ratios[i]; });
  const double largest = log_ratios[order[0]];
  if (!std::isfinite(largest)) return infinity;
  if (largest - log_ratios[order[length]] <= 1e-12 * (1 + std::abs(largest))) return 0;
  const double cutoff = std::exp(log_ratios[order[length]] - largest);
  std::vector<double> excesses;
  for (std::size_t i = length; i-- > 0;) {
    excesses.push_back(std::exp(log_ratios[order[i]] - largest) - cutoff);
  }
  const auto [shape, scale] = fit_pareto(excesses);
  if (!std::isfinite(shape) || !(scale > 0)) return infinity;
  for (std::size_t i = 0; i < length; ++i) {
    const double tail = std::log((static_cast<double>(i) + 0.5) / static_cast<double>(length));
    const double quantile = shape != 0 ? scale * std::expm1(-shape * tail) / shape : -scale * tail;
    log_ratios[order[i]] = largest + std::min(0.0, std::log(cutoff + quantile));
  }
  return shape;
}

double pareto_k_limit(std::int64_t draws) { return std::min(0.7, 1 - (1 / std::log10(draws))); }

SmoothedWeights leave_one_out_weights(const std::vector<double>& log_likelihood,
                                      const Shape& leading, std::optional<double> r_eff) {
  std::vector<double> weights = log_likelihood;
  if (!r_eff) {
    const double largest = std::ranges::max(weights);
    for (double& x : weights) x = std::exp(x - largest);
    const double ess = ScalarDraws(tensor(weights, leading), 0).ess_mean();
    r_eff = std::isnan(ess) ? 1 : ess / static_cast<double>(weights.size());
  }
  std::ranges::transform(log_likelihood, weights.begin(), std::negate());
  const double k = smooth_log_ratios(weights, *r_eff);
  const double total = log_sum_exp(weights);
  for (double& x : weights) x -= total;
  return {std::move(weights), k};
}

}  // namespace credence::detail
