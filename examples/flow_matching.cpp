// Trains a continuous flow on a ring of eight clusters by flow matching, with a vector field of its
// own. No step of training solves a differential equation; only draws and densities do.
#include <credence/credence.hpp>
#include <iostream>
#include <numbers>

namespace cr = credence;
using cr::Tensor;

namespace {

// It sees time through sines and cosines, and so can change quickly near the data.
class Field : public cr::nn::Module {
 public:
  explicit Field(const cr::Key& key)
      : Module("field"),
        network_(add_module("network",
                            cr::nn::MLP(key, 10, 2, {.activation = cr::nn::Activation::silu}))) {}

  Tensor operator()(const Tensor& t, const Tensor& z) const {
    const Tensor angles = std::numbers::pi * t * cr::arange(1., 5.);
    return network_(cr::concatenate({z, cos(angles), sin(angles)}, 1));
  }

 private:
  cr::nn::MLP network_;
};

}  // namespace

int main() try {
  const Tensor angles = cr::arange(8) * std::numbers::pi / 4;
  const cr::MixtureSameFamily ring(
      cr::Categorical::from_logits(cr::zeros({8})),
      cr::Independent(cr::Normal(4 * cr::stack({cos(angles), sin(angles)}, 1), 0.5), 1));
  const cr::Flow flow = cr::flows::cnf(Field(cr::Key(1)), {.features = 2});
  std::cout << cr::flows::fit_by_matching(flow, ring.sample(cr::Key(2), {10'000}),
                                          {.epochs = 200, .learning_rate = 0.01, .patience = 200})
            << '\n';

  const Tensor test = ring.sample(cr::Key(3), {1000});
  std::cout << "Mean log density: " << mean(flow.log_prob(test)) << ", where the truth has "
            << mean(ring.log_prob(test)) << "\nMean distance of its draws from the centre: "
            << mean(norm(flow.sample(cr::Key(4), {1000}), 1)) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
