// A variational autoencoder of 4 by 4 images: a bright row and a bright column, and some noise. The
// model and its guide are written for all the rows, and `svi` runs them on 64 at a time.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

int main() try {
  constexpr std::int64_t rows = 5000;
  constexpr std::int64_t size = 4;  // of the code
  const Tensor lines =
      cr::OneHotCategorical::from_logits(cr::zeros({4})).sample(cr::Key(1), {2, rows});
  const Tensor crosses =
      reshape(maximum(expand_dims(lines[0], 1), expand_dims(lines[1], 2)), {rows, 16});
  const Tensor images = cr::Bernoulli(0.05 + 0.9 * crosses).sample(cr::Key(5));

  const cr::nn::MLP decoder(cr::Key(2), size, 16, {.hidden = {32}});
  const auto model = [&](cr::Model& m) {
    const Tensor code = m.sample("code", cr::Normal(0, 1), cr::Shape{rows, size});
    m.observe("images", cr::Bernoulli::from_logits(decoder(code)), images);
  };
  const cr::nn::MLP encoder(cr::Key(3), 16, 2 * size, {.hidden = {32}});
  const auto guide = [&](cr::Model& m) {
    const std::vector<Tensor> out = unstack(reshape(encoder(images), {rows, 2, size}), 1);
    m.sample("code", cr::Normal(out[0], softplus(out[1])));
  };
  const cr::Fit fit = cr::svi(model, {.guide = guide,
                                      .batch_size = 64,
                                      .also_train = decoder.trainable_variables(),
                                      .draws = 10,
                                      .tolerance = 0.01});

  std::cout << "ELBO for each image after " << fit.approximation().iterations
            << " steps: " << fit.approximation().elbo / rows << ", where the truth is about "
            << -std::log(16) - 16 * cr::Bernoulli(0.05).entropy() << '\n';
  const Tensor fresh = decoder(random_normal(cr::Key(4), {size})) > 0;
  std::cout << "A new image:\n" << reshape(fresh + 0, {4, 4}) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
