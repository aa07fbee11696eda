// Quarterly sales with a wandering level, a drifting seasonal pattern and gaps: a fit, a
// decomposition and a forecast. The data are simulated, so the estimates can be checked.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
namespace ts = cr::time_series;

namespace {

constexpr std::int64_t quarters = 160;
constexpr std::int64_t horizon = 8;

// The scales are those of the level's steps, of the pattern's drift and of the noise.
std::vector<ts::Part> parts(const cr::Tensor& scales) {
  return {ts::local_level({.scale = scales[0], .initial_mean = 50, .initial_scale = 20}),
          ts::seasonal({.period = 4, .scale = scales[1], .initial_scale = 5})};
}

cr::LinearGaussianStateSpace sales(const cr::Tensor& scales, std::int64_t steps) {
  return ts::state_space(parts(scales), {.observation_scale = scales[2], .num_steps = steps});
}

void model(cr::Model& m, const cr::TensorMap& data) {
  const cr::Tensor scales = m.sample("scales", cr::HalfNormal(2), {3});
  const cr::Tensor& y = data["sales"];
  const cr::LinearGaussianStateSpace seen = sales(scales, quarters).observed_where(!cr::isnan(y));
  if (data.contains("forecast")) {
    m.observe("future", seen.forecast(y, horizon), std::nullopt);
  } else {
    m.observe("sales", seen, y);
  }
}

// Whether each of `truth` is within three standard deviations of the mean of its draws.
bool covers(const cr::Tensor& draws, const cr::Tensor& truth) {
  return cr::all(cr::abs(cr::mean(draws, {0, 1}) - truth) < 3 * cr::stddev(draws, {0, 1}))
      .item<bool>();
}

}  // namespace

int main() try {
  const cr::Tensor truth = cr::tensor({0.6, 0.3, 1.0});
  const cr::Tensor whole = sales(truth, quarters + horizon).sample(cr::Key(1));
  const cr::Tensor future = cr::slice(whole, quarters, quarters + horizon);
  // One quarter in ten is lost, and so are three whole years.
  const cr::Tensor quarter = cr::reshape(cr::arange(quarters), {quarters, 1});
  const cr::Tensor is_lost =
      cr::random_uniform(cr::Key(2), {quarters, 1}) < 0.1 || (quarter >= 60 && quarter < 72);
  const cr::Tensor y = cr::where(is_lost, NAN, cr::slice(whole, 0, quarters));

  cr::TensorMap data{{"sales", y}};
  const cr::Fit fit = cr::nuts(model, data, {.seed = 1});
  std::cout << "The data were made with the scales " << truth << ".\n" << fit.summary();

  const cr::Tensor estimate = cr::mean(fit["scales"], {0, 1});
  const ts::Decomposition split =
      ts::decompose(parts(estimate), sales(estimate, quarters).observed_where(!is_lost).smooth(y));
  std::cout << "\nIn the middle of the long gap, the level and the seasonal effect are "
            << split.means[66] << ", give or take " << split.stddevs[66] << ".\n";

  data.set("forecast", true);
  const cr::TensorMap draws = cr::posterior_predictive(model, fit, cr::Key(3), data);
  std::cout << '\n'
            << cr::Fit::from_draws(draws).summary({"future"}) << "The sales turned out to be "
            << cr::flatten(future) << ".\n";
  return covers(fit["scales"], truth) && covers(draws["future"], future) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
