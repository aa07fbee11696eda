// Reaction times over days without sleep, with an intercept and a slope for each subject. The two
// are correlated, under an LKJ prior. The data is simulated.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

constexpr std::int64_t subjects = 30;
constexpr std::int64_t days = 10;

// `effects` is [subjects, 2].
Tensor expected_times(const Tensor& effects, const cr::TensorMap& data) {
  const std::vector<Tensor> own = unstack(effects[data["subject"]], 1);
  return own[0] + own[1] * data["day"];
}

void model(cr::Model& m, const cr::TensorMap& data) {
  const Tensor average =
      m.sample("average", cr::Normal(cr::tensor({250., 0.}), cr::tensor({100., 25.})));
  const Tensor spread = m.sample("spread", cr::HalfNormal(cr::tensor({50., 15.})));
  const Tensor factor = m.sample("factor", cr::CholeskyLKJ(2, 2));
  const Tensor effects = m.sample(
      "effects", cr::MultivariateNormalTriL(average, scale_rows(spread, factor)), {subjects, 2});
  const Tensor noise = m.sample("noise", cr::HalfNormal(50));
  m.record("correlation", factor[1][0]);
  m.observe("time", cr::Normal(expected_times(effects, data), noise), data["time"]);
}

}  // namespace

int main() try {
  const Tensor row = cr::arange(subjects * days);
  cr::TensorMap data{{"subject", floor_divide(row, days)}, {"day", remainder(row, days)}};
  const cr::MultivariateNormalTriL truth(cr::tensor({250., 10.}),
                                         cr::tensor({{30., 0.}, {3.6, 4.8}}));
  data.set("time", cr::Normal(expected_times(truth.sample(cr::Key(1), {subjects}), data), 20)
                       .sample(cr::Key(2)));
  std::cout << "Truly, the averages are 250 and 10, the spreads 30 and 6, the correlation 0.6 and "
               "the noise 20.\n\n"
            << cr::nuts(model, data).summary({"average", "spread", "correlation", "noise"});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
