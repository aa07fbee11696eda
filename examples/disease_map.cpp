// Counts of a disease in the districts of a mainland, of a small archipelago and of one island,
// under the BYM2 model (Riebler et al. 2016). The data is simulated.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

constexpr std::int64_t side = 10;  // of the mainland, in districts
constexpr std::int64_t mainland = side * side;
constexpr std::int64_t districts = mainland + 4;  // the last has no neighbours

Tensor borders() {
  std::vector<std::vector<std::int64_t>> pairs{{mainland, mainland + 1},
                                               {mainland + 1, mainland + 2}};
  for (std::int64_t district = 0; district < mainland; ++district) {
    if (district % side > 0) pairs.push_back({district - 1, district});
    if (district >= side) pairs.push_back({district - side, district});
  }
  return cr::tensor(pairs);
}

// With the scaling, each district's variance is near 1 on any map.
cr::ICAR spatial_prior(const cr::TensorMap& data) {
  return cr::ICAR(data["borders"], {.scaled = true, .size = districts});
}

void model(cr::Model& m, const cr::TensorMap& data) {
  const Tensor intercept = m.sample("intercept", cr::Normal(0, 1));
  const Tensor slope = m.sample("slope", cr::Normal(0, 1));
  const Tensor spread = m.sample("spread", cr::HalfNormal(1));
  const Tensor share = m.sample("spatial_share", cr::Beta(1, 1));
  const Tensor spatial = m.sample("spatial", spatial_prior(data));
  const Tensor local = m.sample("local", cr::Normal(0, 1), {districts});
  const Tensor log_risk = intercept + slope * data["pollution"] +
                          spread * (sqrt(share) * spatial + sqrt(1 - share) * local);
  m.record("island_risk", exp(log_risk[-1]));
  m.observe("cases", cr::Poisson::from_log_rate(log(data["expected"]) + log_risk), data["cases"]);
}

}  // namespace

int main() try {
  cr::TensorMap data{{"borders", borders()},
                     {"expected", cr::Uniform(3, 12).sample(cr::Key(1), {districts})},
                     {"pollution", cr::random_normal(cr::Key(2), {districts})}};
  const Tensor effects = std::sqrt(0.7) * spatial_prior(data).sample(cr::Key(3)) +
                         std::sqrt(0.3) * cr::random_normal(cr::Key(4), {districts});
  const Tensor risk = exp(-0.2 + 0.3 * data["pollution"] + 0.5 * effects);
  data.set("cases", cr::Poisson(data["expected"] * risk).sample(cr::Key(5)));
  std::cout.precision(2);
  std::cout
      << "Truly, the intercept is -0.2, the slope 0.3, the spread 0.5, the spatial share 0.7\n"
      << "and the island's relative risk " << risk[-1].item<double>() << ".\n\n"
      << cr::nuts(model, data)
             .summary({"intercept", "slope", "spread", "spatial_share", "island_risk"});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
