#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

// The two directions split the network in different ways, and each skips other zeros of its masks.
TEST_CASE("autoregressive: wide layers with many features are inverted by their other direction") {
  for (const std::int64_t context : {0, 2}) {
    for (const std::vector<std::int64_t>& hidden :
         {std::vector<std::int64_t>{400, 520}, {50, 33, 41}, {}}) {
      CAPTURE(context, hidden);
      const flows::Autoregressive layer(Key(1), flows::affine(),
                                        {.features = 11, .context = context, .hidden = hidden});
      int next = 0;
      for (const Variable& weights : layer.trainable_variables()) {
        weights.assign(0.1 * random_normal(Key(2).fold_in(next++), weights.shape()));
      }
      const AnyBijector map = context > 0 ? layer.given(tensor({0.3, -1.})) : AnyBijector(layer);
      const Tensor noise = random_normal(Key(3), {5, 11});
      const auto [value, log_det] = map.forward_and_log_det(noise, 1);
      const auto [back, log_det_back] = map.inverse_and_log_det(value, 1);
      CHECK(max(abs(value - noise)).item<double>() > 0.1);
      CHECK(near(back, noise, {0, 1e-11}));
      CHECK(near(log_det_back, -log_det, {0, 1e-11}));
    }
  }
}
