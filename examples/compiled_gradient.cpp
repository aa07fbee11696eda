// Differentiates a loss, compiles it, shows what the compiler made of it, and descends along it.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;

int main() try {
  const auto [feature_key, label_key] = cr::Key(1).split();
  const cr::Tensor features = cr::random_normal(feature_key, {5000, 2});
  const cr::Tensor truth = cr::tensor({1.5, -0.5});
  const cr::Tensor labels =
      cr::Bernoulli::from_logits(cr::matmul(features, truth)).sample(label_key);

  const auto loss = [&](const cr::Tensor& weights) {
    return cr::mean(cr::softplus((1 - 2 * labels) * cr::matmul(features, weights)));
  };
  const auto step = cr::function(cr::value_and_grad(loss));

  cr::Tensor weights = cr::zeros({2});
  std::cout << step.explain(weights) << '\n';
  for (int i = 0; i < 200; ++i) weights -= 2 * step(weights).gradient;
  std::cout << "true weights " << truth << ", fitted " << weights << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
