// Nanoseconds for each observation of a truncated distribution's log density with its gradient,
// beside the same with the kept mass written as a formula.
#include <fmt/core.h>

#include <bench/timing.hpp>
#include <credence/credence.hpp>

namespace cr = credence;
using cr::Tensor;

namespace {

constexpr std::int64_t rows = 2000;
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Case {
  const char* name;
  std::function<cr::AnyDistribution(const Tensor& mean, const Tensor& shape)> law;
  double low;
  double high;
  /// The logarithm of the mass that is kept, if it has a formula.
  std::function<Tensor(const Tensor& mean, const Tensor& shape)> log_mass;
};

template <class LogProb>
double per_row(const LogProb& log_prob) {
  const Tensor u = cr::random_normal(cr::Key(1), {rows});
  const Tensor y = 2 + cr::floor(2 * cr::random_uniform(cr::Key(2), {rows}));
  const auto gradient = cr::function(cr::value_and_grad(
      [&](const Tensor& w) { return cr::sum(log_prob(cr::exp(w[0] * u), w[1], y)); }));
  const Tensor at = cr::tensor({0.3, 2.5});
  double best = infinity;
  for (int i = 0; i < 200; ++i) best = std::min(best, timing::seconds([&] { gradient(at); }));
  return 1e9 * best / rows;
}

}  // namespace

int main() {
  using Arg = const Tensor&;
  const auto poisson = [](Arg mean, Arg) { return cr::Poisson(mean); };
  const auto negative_binomial = [](Arg mean, Arg r) { return cr::NegativeBinomial2(mean, r); };
  const auto gamma = [](Arg mean, Arg a) { return cr::Gamma(a, a / mean); };
  const std::vector<Case> cases{
      {"Poisson from 1", poisson, 1, infinity, [](Arg m, Arg) { return cr::log(-cr::expm1(-m)); }},
      {"Poisson from 2", poisson, 2, infinity,
       [](Arg m, Arg) { return cr::log1p(-cr::exp(-m) * (1 + m)); }},
      {"Poisson to 3", poisson, 0, 3,
       [](Arg m, Arg) { return cr::log1p(m * (1 + m * (0.5 + m / 6))) - m; }},
      {"NegativeBinomial2 from 1", negative_binomial, 1, infinity,
       [](Arg m, Arg r) { return cr::log(-cr::expm1(-r * cr::log1p(m / r))); }},
      {"NegativeBinomial2 from 2", negative_binomial, 2, infinity,
       [](Arg m, Arg r) {
         return cr::log1p(-cr::exp(-r * cr::log1p(m / r)) * (1 + r * m / (m + r)));
       }},
      {"Gamma from 0.5", gamma, 0.5, infinity, nullptr}};
  const cr::ThreadLimit one_thread(1);
  for (const Case& each : cases) {
    const double truncated = per_row([&](Arg mean, Arg shape, Arg y) {
      return cr::Truncated(each.law(mean, shape), each.low, each.high).log_prob(y);
    });
    fmt::print("{:26}{:8.1f} ns", each.name, truncated);
    if (each.log_mass) {
      const double formula = per_row([&](Arg mean, Arg shape, Arg y) {
        return each.law(mean, shape).log_prob(y) - each.log_mass(mean, shape);
      });
      fmt::print("{:8.2f} times the formula", truncated / formula);
    }
    fmt::print("\n");
  }
}
