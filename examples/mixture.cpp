// Two overlapping groups, with each point's membership as a discrete site. The library sums that
// out to sample, and draws it afterwards. The data are simulated.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;

int main() try {
  const cr::Tensor y = cr::concatenate(
      {cr::Normal(-2, 0.7).sample(cr::Key(1), {90}), cr::Normal(1.5, 1).sample(cr::Key(2), {210})});

  const auto mixture = [&](cr::Model& m) {
    const cr::Tensor weights = m.sample("weights", cr::Dirichlet(cr::tensor({2., 2.})));
    // The order tells the groups apart; without it, chains would swap their labels.
    const cr::Tensor means =
        m.sample("means", cr::Normal(0, 3), {.shape = {2}, .support = cr::Support::ordered()});
    const cr::Tensor scales = m.sample("scales", cr::LogNormal(0, 0.5), {2});
    const cr::Tensor group = m.sample("group", cr::Categorical(weights), y.shape());
    m.observe("y", cr::Normal(cr::take(means, group), cr::take(scales, group)), y);
  };

  const cr::Fit fit = cr::nuts(mixture, {.seed = 1});
  std::cout << fit.summary({"weights", "means", "scales"});

  const cr::Tensor chance = cr::mean(fit["group"], {0, 1});
  const cr::Tensor doubtful = cr::argmin(cr::abs(chance - 0.5));
  std::cout << "\nThe most doubtful point is " << y[doubtful]
            << ", which is in the upper group with "
            << "probability " << chance[doubtful] << ".\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
