// Times the gradients of Kalman filters, and writes the same problems for Stan.
#include <fmt/format.h>

#include <bench/timing.hpp>
#include <credence/credence.hpp>
#include <filesystem>
#include <iostream>
#include <map>
#include <stdexcept>

namespace cr = credence;
namespace ts = cr::time_series;

namespace {

// The number of seasons in each model.
const std::map<std::string, int> seasons{{"kalman_trend", 0}, {"kalman_seasonal", 12}};

constexpr double initial_scale = 10;

cr::LinearGaussianStateSpace series(const cr::Tensor& scales, int period, std::int64_t steps) {
  std::vector<ts::Part> parts{ts::local_linear_trend(
      {.level_scale = scales[0], .slope_scale = scales[1], .initial_scale = initial_scale})};
  if (period > 0) {
    parts.push_back(ts::seasonal({.period = static_cast<double>(period),
                                  .scale = scales[2],
                                  .initial_scale = initial_scale}));
  }
  return ts::state_space(parts, {.observation_scale = scales[-1], .num_steps = steps});
}

void run(int period, std::int64_t steps, const std::filesystem::path& folder) {
  const cr::ThreadLimit one_thread(1);
  const cr::Tensor scales =
      period > 0 ? cr::tensor({0.3, 0.02, 0.1, 1.0}) : cr::tensor({0.3, 0.02, 1.0});
  const cr::LinearGaussianStateSpace truth = series(scales, period, steps);
  const cr::Tensor y = truth.sample(cr::Key(1));
  const cr::Tensor root = truth.parameter("initial_scale");
  cr::write_json(folder / "data.json", {{"N", steps},
                                        {"y", cr::flatten(y)},
                                        {"n", root.shape(0)},
                                        {"initial", cr::matmul(root, cr::transpose(root))}});
  const cr::TensorMap point{{"scales", scales}};
  cr::write_json(folder / "point.json", point);

  const cr::CompiledModel model = cr::compile([&](cr::Model& m) {
    m.observe("y", series(m.sample("scales", cr::HalfNormal(1), scales.shape()), period, steps), y);
  });
  const std::vector<double> at = model.unconstrain(point);
  std::vector<double> gradient(at.size());
  model.log_density()(at, gradient);
  fmt::print("{{\"gradient_ns\": {:.1f}, \"gradient\": [{}]}}\n",
             timing::gradient_nanoseconds(model, at), fmt::join(gradient, ", "));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words == std::vector<std::string>{"--list"}) {
    for (const auto& entry : seasons) std::cout << entry.first << '\n';
  } else if (words.size() == 3 && seasons.contains(words[0])) {
    run(seasons.at(words[0]), 1000 * std::stoll(words[1]), words[2]);
  } else {
    throw std::invalid_argument("usage: series NAME SCALE DIR\n       series --list");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
