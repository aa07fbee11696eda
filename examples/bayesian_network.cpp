// A Bayesian neural network: a prior on each weight of an MLP, and NUTS for their posterior. The
// data leave a gap, in which the predictions spread out.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

int main() try {
  const Tensor x =
      expand_dims(cr::concatenate({cr::linspace(-2, -0.8, 15), cr::linspace(0.8, 2, 15)}), 1);
  const Tensor y = sin(2 * x) + 0.2 * random_normal(cr::Key(1), x.shape());
  const Tensor grid = expand_dims(cr::linspace(-3, 3, 7), 1);

  // The module gives only the architecture. Its own weights are never used or changed.
  const cr::nn::MLP network(cr::Key(2), 1, 1,
                            {.hidden = {8}, .activation = cr::nn::Activation::tanh});
  const auto model = [&](cr::Model& m) {
    cr::TensorMap weights;
    for (const auto& [name, like] : network.weights()) {
      weights.set(name, m.sample(name, cr::Normal(0, 1), like.shape()));
    }
    m.observe("y",
              cr::Normal(cr::nn::call_with(network, weights, x),
                         m.sample("noise", cr::LogNormal(-1.5, 0.5))),
              y);
    m.record("curve", flatten(cr::nn::call_with(network, weights, grid)));
  };
  const cr::Fit fit = cr::nuts(model, {.chains = 2, .seed = 3});

  // Hidden units can swap places, so judge the predictions, and not the weights.
  std::cout << "At x = " << flatten(grid) << '\n' << fit.summary({"curve", "noise"});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
