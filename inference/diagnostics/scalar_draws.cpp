#include <algorithm>
#include <bit>
#include <cmath>
#include <credence/inference/diagnostics/scalar_draws.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/special/scalar.hpp>
#include <numeric>
#include <unsupported/Eigen/FFT>

namespace credence::detail {
namespace {

using Values = std::vector<double>;

double quantile_of(const Values& sorted, double p) {
  const double position = p * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double above = sorted[std::min(below + 1, sorted.size() - 1)];
  return sorted[below] + ((position - std::floor(position)) * (above - sorted[below]));
}

// Normal scores of the ranks; ties share their mean rank.
Values rank_normalize(const Values& values) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(values.size());
  for (const double x : values) order.emplace_back(x, order.size());
  std::ranges::sort(order);
  Values scores(values.size());
  for (std::size_t first = 0, last = 0; first < order.size(); first = last) {
    while (last < order.size() && order[last].first == order[first].first) ++last;
    const double rank = static_cast<double>(first + last + 1) / 2;
    const double score = scalar::ndtri((rank - 0.375) / (static_cast<double>(order.size()) + 0.25));
    for (std::size_t i = first; i < last; ++i) scores[order[i].second] = score;
  }
  return scores;
}

// Chains as centred columns, with the usual two estimates of the variance.
struct Variances {
  Variances(const Values& values, std::int64_t length) {
    const Eigen::Map<const Eigen::ArrayXXd> chains(values.data(), length,
                                                   std::ssize(values) / length);
    const Eigen::Array<double, 1, Eigen::Dynamic> means = chains.colwise().mean();
    const auto n = static_cast<double>(length);
    centred = chains.rowwise() - means;
    within = centred.square().mean() * n / (n - 1);
    const double between =
        (means - means.mean()).square().sum() / static_cast<double>(means.size() - 1);
    total = (within * (n - 1) / n) + between;
  }

  Eigen::ArrayXXd centred;
  double within;
  double total;
};

double rhat_of(const Values& values, std::int64_t length) {
  const Variances variances(rank_normalize(values), length);
  return std::sqrt(variances.total / variances.within);
}

// For each lag, the mean over chains.
Values autocovariances(const Eigen::ArrayXXd& centred) {
  thread_local Eigen::FFT<double> fft;
  Values padded(std::bit_ceil(static_cast<std::size_t>(2 * centred.rows())));
  std::vector<std::complex<double>> spectrum;
  std::vector<std::complex<double>> power(padded.size());
  for (const auto& chain : centred.colwise()) {
    std::copy(chain.begin(), chain.end(), padded.begin());
    fft.fwd(spectrum, padded);
    for (std::size_t i = 0; i < power.size(); ++i) {
      power[i] += std::norm(spectrum[i]) / static_cast<double>(centred.size());
    }
  }
  fft.inv(padded, power);
  return padded;
}

// Geyer's initial monotone sequence: pairs of autocorrelations are summed while they are positive,
// each held to no more than the pair before it.
double ess_of(const Values& values, std::int64_t length) {
  const Variances variances(values, length);
  const auto size = static_cast<double>(values.size());
  if (variances.total == 0) return not_a_number;
  const Values covariances = autocovariances(variances.centred);
  const auto rho = [&](std::int64_t lag) {
    return lag == 0 ? 1 : 1 - ((variances.within - covariances[lag]) / variances.total);
  };
  double time = -1;
  double bound = infinity;
  std::int64_t lag = 0;
  for (; lag < length - 4 && rho(lag) + rho(lag + 1) > 0; lag += 2) {
    bound = std::min(bound, rho(lag) + rho(lag + 1));
    time += 2 * bound;
  }
  // Half of the first pair left out lowers the variance of the estimate for antithetic chains.
  if (rho(lag) > 0 || rho(lag) + rho(lag + 1) >= 0) time += rho(lag);
  return size / std::max(time, 1 / std::log10(size));
}

template <class F>
Values transformed(Values values, F f) {
  for (double& x : values) x = f(x);
  return values;
}

template <class F>
double share_of(const Values& values, F holds) {
  if (std::ranges::any_of(values, [](double x) { return std::isnan(x); })) return not_a_number;
  return static_cast<double>(std::ranges::count_if(values, holds)) /
         static_cast<double>(values.size());
}

}  // namespace

void require_probability(const char* function, const char* what, double p) {
  if (p >= 0 && p <= 1) return;
  fail<ValueError>("{}: {} is at {}, but must be at a probability from 0 to 1.", function, what, p);
}

void require_mass(const char* function, double mass) {
  if (mass > 0 && mass <= 1) return;
  fail<ValueError>("{}: the mass of an interval is {}, but must be above 0 and at most 1.",
                   function, mass);
}

ScalarDraws::ScalarDraws(const Tensor& draws, std::int64_t entry) : length_(draws.shape(1)) {
  const std::span<const double> all = draws.data<double>();
  const std::int64_t count = draws.shape(0) * length_;
  const std::int64_t stride = std::ssize(all) / count;
  for (std::int64_t i = 0; i < count; ++i) {
    values_.push_back(all[(i * stride) + entry]);
    if (length_ % 2 == 0 || i % length_ != length_ / 2) halves_.push_back(values_.back());
  }
  is_finite_ = std::ranges::all_of(values_, [](double x) { return std::isfinite(x); });
  sorted_ = values_;
  if (is_finite_) std::ranges::sort(sorted_);
}

std::vector<std::int64_t> ScalarDraws::stuck_chains() const {
  std::vector<std::int64_t> stuck;
  for (std::int64_t chain = 0; chain * length_ < std::ssize(values_); ++chain) {
    const auto first = values_.begin() + (chain * length_);
    if (std::equal(first + 1, first + length_, first)) stuck.push_back(chain);
  }
  return stuck;
}

double ScalarDraws::mean() const {
  if (is_constant()) return values_[0];
  return std::accumulate(values_.begin(), values_.end(), 0.0) / static_cast<double>(values_.size());
}

double ScalarDraws::sd() const {
  const double centre = mean();
  double squares = 0;
  for (const double x : values_) squares += (x - centre) * (x - centre);
  return std::sqrt(squares / static_cast<double>(values_.size() - 1));
}

double ScalarDraws::quantile(double p) const {
  return is_finite_ ? quantile_of(sorted_, p) : not_a_number;
}

std::pair<double, double> ScalarDraws::hdi(double mass) const {
  if (!is_finite_) return {not_a_number, not_a_number};
  const std::size_t steps = std::min(
      static_cast<std::size_t>(mass * static_cast<double>(sorted_.size())), sorted_.size() - 1);
  const auto width = [&](std::size_t first) { return sorted_[first + steps] - sorted_[first]; };
  std::size_t best = 0;
  for (std::size_t first = 1; first + steps < sorted_.size(); ++first) {
    if (width(first) < width(best)) best = first;
  }
  return {sorted_[best], sorted_[best + steps]};
}

double ScalarDraws::share_above(double limit) const {
  return share_of(values_, [&](double x) { return x > limit; });
}

double ScalarDraws::share_below(double limit) const {
  return share_of(values_, [&](double x) { return x < limit; });
}

double ScalarDraws::rhat() const {
  if (!can_diagnose()) return not_a_number;
  Values sorted = halves_;
  std::ranges::sort(sorted);
  const double median = quantile_of(sorted, 0.5);
  const Values distances = transformed(halves_, [&](double x) { return std::abs(x - median); });
  return std::fmax(rhat_of(halves_, length_ / 2), rhat_of(distances, length_ / 2));
}

double ScalarDraws::ess_bulk() const {
  return can_diagnose() ? ess_of(rank_normalize(halves_), length_ / 2) : not_a_number;
}

double ScalarDraws::ess_tail() const {
  if (!can_diagnose()) return not_a_number;
  const auto of_quantile = [&](double p) {
    const double cut = quantile(p);
    return ess_of(transformed(halves_, [&](double x) { return x <= cut ? 1 : 0; }), length_ / 2);
  };
  return std::fmin(of_quantile(0.05), of_quantile(0.95));
}

double ScalarDraws::ess_mean() const {
  return can_diagnose() ? ess_of(halves_, length_ / 2) : not_a_number;
}

double ScalarDraws::mcse_mean() const { return sd() / std::sqrt(ess_mean()); }

}  // namespace credence::detail
