#include <credence/autodiff/control_flow.hpp>
#include <credence/distributions/detail/count_draws.hpp>
#include <credence/distributions/detail/log_gamma_ratios.hpp>
#include <credence/distributions/detail/rejection.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

// Below this mean, counting up is quick, and the rejection methods do not hold.
constexpr double small_mean = 10;

// Inverts the cdf by adding up the masses from 0; `ratio(k)` is mass(k) / mass(k - 1).
Tensor count_upwards(const Key& key, const Tensor& first_mass,
                     const std::function<Tensor(const Tensor&)>& ratio) {
  constexpr int most_steps = 100;  // the mass beyond is below 1e-60
  struct State {
    Tensor k, mass, left, count;
    auto fields() { return std::tie(k, mass, left, count); }
  };
  const auto step = [&](const State& s) -> State {
    const Tensor mass = s.mass * ratio(s.k + 1);
    return {s.k + 1, mass, s.left - mass, s.count + (s.left > 0 && mass > 0)};
  };
  const auto unfinished = [](const State& s) { return s.k < most_steps && any(s.left > 0); };
  const Tensor left = random_uniform(key, first_mass.shape()) - first_mass;
  return while_loop(unfinished, step, State{zeros({}), first_mass, left, zeros_like(left)}).count;
}

// Hörmann (1993), "The transformed rejection method for generating Poisson random variables".
Tensor large_poisson_draws(const Key& key, const Tensor& rate) {
  const Tensor b = 0.931 + 2.53 * sqrt(rate);
  const Tensor a = -0.059 + 0.02483 * b;
  const Tensor inverse_alpha = 1.1239 + 1.1328 / (b - 3.4);
  return first_accepted(key, rate.shape(), [&](const Key& attempt) -> Proposal {
    const auto [first, second] = attempt.split();
    const Tensor u = random_uniform(first, rate.shape()) - 0.5;
    const Tensor margin = 0.5 - abs(u);
    const Tensor k = floor((2 * a / margin + b) * u + rate + 0.43);
    const Tensor height =
        random_uniform(second, rate.shape()) * inverse_alpha / (a / square(margin) + b);
    return {k, k >= 0 && log(height) <= log_poisson(k, rate)};
  });
}

}  // namespace

Tensor poisson_draws(const Key& key, const Tensor& rate) {
  const Tensor mean = astype(stop_gradient(rate), DType::float64);
  const Tensor is_small = mean < small_mean;
  const Tensor small = where(is_small, mean, 0);
  const auto [first, second] = key.split();
  return where(is_small,
               count_upwards(first, exp(-small), [&](const Tensor& k) { return small / k; }),
               large_poisson_draws(second, where(is_small, small_mean, mean)));
}

}  // namespace credence::detail
