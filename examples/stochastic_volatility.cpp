// Simulated daily returns whose log variance wanders as an AR(1) process (Kim, Shephard and Chib
// 1998).
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

// From standard normal shocks. The first is scaled to the stationary spread.
Tensor volatility(const Tensor& level, const Tensor& persistence, const Tensor& step,
                  const Tensor& shocks) {
  const Tensor scale =
      where(cr::arange(shocks.size()) == 0, step / sqrt(1 - square(persistence)), step);
  const auto next = [&](const Tensor& before, const Tensor& shock) {
    const Tensor now = persistence * before + shock;
    return std::pair(now, now);
  };
  return exp((level + cr::scan(next, 0.0, scale * shocks).outputs) / 2);
}

}  // namespace

int main() try {
  constexpr std::int64_t days = 500;
  const Tensor truth = volatility(-1, 0.95, 0.25, random_normal(cr::Key(1), {days}));
  const Tensor returns = cr::Normal(0, truth).sample(cr::Key(2));

  const auto model = [&](cr::Model& m) {
    const Tensor level = m.sample("level", cr::Normal(0, 3));
    const Tensor persistence = m.sample("persistence", cr::Beta(20, 1.5));
    const Tensor step = m.sample("step", cr::HalfNormal(0.5));
    const Tensor shocks = m.sample("shocks", cr::Normal(0, 1), {days});
    m.observe("returns",
              cr::Normal(0, m.record("volatility", volatility(level, persistence, step, shocks))),
              returns);
  };
  const cr::Fit fit = cr::nuts(model, {.draws = 2000, .target_accept = 0.97});
  std::cout << "Truly, the level is -1, the persistence 0.95 and the step 0.25.\n\n"
            << fit.summary({"level", "persistence", "step"});
  std::cout << "\nThe last day's volatility is about " << mean(fit["volatility"], {0, 1})[-1]
            << ", and truly " << truth[-1] << ".\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
