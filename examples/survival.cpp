// Weibull survival times in a simulated trial, where a patient who is still alive when last seen
// gives only a lower bound.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

int main() try {
  constexpr std::int64_t patients = 400;
  const Tensor is_treated = cr::Bernoulli(0.5).sample(cr::Key(1), {patients});
  const Tensor last_seen = cr::Uniform(1, 5).sample(cr::Key(2), {patients});
  const auto months_seen = [&](const Tensor& shape, const Tensor& base, const Tensor& effect) {
    return cr::Censored(cr::Weibull(shape, exp(base + effect * is_treated)), 0, last_seen);
  };
  const Tensor times = months_seen(1.5, 1, 0.4).sample(cr::Key(3));

  const auto model = [&](cr::Model& m) {
    const Tensor shape = m.sample("shape", cr::LogNormal(0, 1));
    const Tensor base = m.sample("base", cr::Normal(0, 3));
    const Tensor effect = m.sample("effect", cr::Normal(0, 1));
    m.record("hazard_ratio", exp(-shape * effect));
    m.observe("times", months_seen(shape, base, effect), times);
  };
  std::cout << sum(times == last_seen) << " of " << patients
            << " times are censored. Truly, the shape is 1.5, the base 1 and the effect 0.4.\n\n"
            << cr::nuts(model).summary();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
