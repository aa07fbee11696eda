// Truncated counts in traced code, which has formulas of its own for bounds near 0, against sums of
// the masses that are kept.
#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

namespace {

using CountFamily = std::function<AnyDistribution(const Tensor& size)>;

// Each has a mean near `size`, and next to no mass above 400.
const std::vector<CountFamily>& count_families() {
  static const std::vector<CountFamily> all{
      [](const Tensor& size) { return Poisson(size); },
      [](const Tensor& size) { return Poisson::from_log_rate(log(size)); },
      [](const Tensor& size) { return NegativeBinomial2(size, 9.5 + size); },
      [](const Tensor& size) { return NegativeBinomial::from_logits(40.5, log(size / 40.5)); },
      [](const Tensor& size) { return Binomial(50, size / 50); },
      [](const Tensor& size) { return Geometric(1 / (1 + size / 8)); },
      [](const Tensor& size) { return BetaBinomial(50, size, 45); }};
  return all;
}

template <class LogProb>
auto with_slope_in_size(LogProb log_prob) {
  return [=](const Tensor& size) {
    return stack(
        {log_prob(size), grad([&](const Tensor& at) { return sum(log_prob(at)); })(size) * size});
  };
}

Tensor count_sizes() { return exp(linspace(-20, 3.3, 40)); }

}  // namespace

TEST_CASE("Truncated: counts cut near 0 match the sum of their masses") {
  const std::vector<std::pair<double, double>> ranges{{1, inf}, {2, inf},  {8, inf}, {9, inf},
                                                      {0, 0},   {-inf, 3}, {1, 6},   {2, 30}};
  for (std::size_t family = 0; family < count_families().size(); ++family) {
    for (const auto& range : ranges) {
      const double low = range.first;
      const double high = range.second;
      CAPTURE(family, low, high);
      const CountFamily& make = count_families()[family];
      const double first = std::max(low, 0.0);
      const Tensor kept = expand_dims(arange(first, std::min(high, 400.0) + 1), 1);
      const auto truncated = with_slope_in_size(
          [&](const Tensor& size) { return Truncated(make(size), low, high).log_prob(first); });
      const auto summed = with_slope_in_size([&](const Tensor& size) {
        return make(size).log_prob(first) - logsumexp(make(size).log_prob(kept), 0);
      });
      const Tensor wanted = summed(count_sizes());
      CHECK(near(truncated(count_sizes()), wanted, {1e-12, 1e-12}));
      // A family of each kind of tail.
      if ((family == 0 || family == 2 || family == 6) && low <= 2 && high > 100) {
        CHECK(near(function(truncated)(count_sizes()), wanted, {1e-12, 1e-12}));
      }
    }
  }
}

TEST_CASE("Truncated: a count without its zeros needs no kernel function") {
  if (!runs_natively()) return;
  for (std::size_t family = 0; family < 6; ++family) {
    CAPTURE(family);
    const auto log_prob = function([&](const Tensor& size) {
      return Truncated(count_families()[family](size), 1, inf).log_prob(2);
    });
    CHECK(log_prob.explain(2.0).loops.find("kernel") == std::string::npos);
  }
}

TEST_CASE("Truncated: counts that are nearly never kept") {
  const auto one = function(value_and_grad([](const Tensor& log_rate) {
    return Truncated(Poisson::from_log_rate(log_rate), 1, inf).log_prob(2);
  }));
  CHECK(near(one(-2000.0).value, -2000 - std::log(2.0)));
  CHECK(near(one(-2000.0).gradient, 1.0));
  // The sample of 8 holds at least 2 of the 12 successes.
  const auto draws = function([](const Tensor& successes) {
    return Truncated(Hypergeometric(18, successes, 8), 4, inf).log_prob(5);
  });
  for (const double successes : {5.0, 12.0}) {
    CHECK(near(draws(successes), Truncated(Hypergeometric(18, successes, 8), 4, inf).log_prob(5)));
  }
}
