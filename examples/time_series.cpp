// A level that wanders under a seasonal cycle, fitted by exponential smoothing and forecast. The
// data are simulated.
#include <credence/credence.hpp>
#include <iostream>
#include <numbers>

namespace cr = credence;

namespace {

constexpr int months = 120;
constexpr int horizon = 6;

cr::Tensor season(const cr::Tensor& weights, const cr::Tensor& month) {
  const cr::Tensor angle = 2 * std::numbers::pi * month / 12;
  return weights[0] * cr::sin(angle) + weights[1] * cr::cos(angle);
}

void smoothing(cr::Model& m, const cr::TensorMap& data) {
  const cr::Tensor first = m.sample("first_level", cr::Normal(20, 10));
  const cr::Tensor rate = m.sample("rate", cr::Beta(2, 2));
  const cr::Tensor weights = m.sample("season", cr::Normal(0, 5), {2});
  const cr::Tensor noise = m.sample("noise", cr::HalfNormal(2));

  // Each month moves the level by a share of its surprise. `scan` compiles to one loop.
  const cr::Tensor cycle = season(weights, cr::arange(months));
  const auto [last, levels] = cr::scan(
      [&](const cr::Tensor& level, const cr::Tensor& adjusted) {
        return std::pair(level + rate * (adjusted - level), level);
      },
      first, data["sales"] - cycle);
  m.observe("sales", cr::Normal(levels + cycle, noise), data["sales"]);

  // The future's surprises are a site that only prediction has.
  if (!data.contains("forecast")) return;
  const cr::Tensor surprises = m.sample("surprises", cr::Normal(0, noise), {horizon});
  m.record("future", last + rate * (cr::cumsum(surprises) - surprises) + surprises +
                         season(weights, cr::arange(months, months + horizon)));
}

}  // namespace

int main() try {
  const cr::Tensor surprises = cr::random_normal(cr::Key(1), {months});
  cr::TensorMap data{{"sales", 20 + 0.3 * (cr::cumsum(surprises) - surprises) + surprises +
                                   season(cr::tensor({3., -1.}), cr::arange(months))}};
  const cr::Fit fit = cr::nuts(smoothing, data, {.seed = 1});
  std::cout << "The data were made with rate 0.3, season [3, -1] and noise 1.\n" << fit.summary();

  data.set("forecast", true);
  const cr::TensorMap draws =
      cr::posterior_predictive(smoothing, fit, cr::Key(2), data, {.from_prior = {"surprises"}});
  std::cout << '\n' << cr::Fit::from_draws(draws).summary({"future"});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
