// Trains `npe` with its defaults on a simulator of Lueckmann et al. (2021), and writes its draws
// for some observations. bench/peers/flows/c2st.py scores them.
#include <credence/credence.hpp>
#include <iostream>
#include <numbers>

namespace cr = credence;
using cr::Tensor;

namespace {

Tensor two_moons(const cr::Key& key, const Tensor& theta) {
  const Tensor angle = std::numbers::pi * (random_uniform(key.fold_in(0)) - 0.5);
  const Tensor radius = 0.1 + 0.01 * random_normal(key.fold_in(1));
  return cr::stack({radius * cos(angle) + 0.25 - abs(theta[0] + theta[1]) / std::numbers::sqrt2,
                    radius * sin(angle) + (theta[1] - theta[0]) / std::numbers::sqrt2});
}

// Four points from a normal in the plane.
Tensor slcp(const cr::Key& key, const Tensor& theta) {
  const Tensor scales = square(slice(theta, 2, 4));
  const Tensor correlation = where(cr::eye(2) > 0, 1, tanh(theta[4]));
  const Tensor covariance = outer(scales, scales) * correlation + 1e-6 * cr::eye(2);
  return flatten(cr::MultivariateNormal(slice(theta, 0, 2), covariance).sample(key, {4}));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[0] != "two_moons" && words[0] != "slcp")) {
    throw std::invalid_argument("usage: npe two_moons|slcp OBSERVATIONS.npy DRAWS.npy");
  }
  const bool is_slcp = words[0] == "slcp";
  const Tensor end = is_slcp ? cr::full({5}, 3) : cr::ones({2});
  const cr::AmortizedPosterior found = cr::npe(cr::Uniform(-end, end), is_slcp ? slcp : two_moons);
  std::cerr << found.history << '\n' << found.coverage.value() << '\n';
  const auto draw = cr::function([&](const Tensor& observed) {
    return found.flow.given(observed).sample(cr::Key(1), {10'000});
  });
  std::vector<Tensor> draws;
  for (const Tensor& observed : unstack(cr::read_npy(words[1]))) draws.push_back(draw(observed));
  cr::write_npy(words[2], stack(draws));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
