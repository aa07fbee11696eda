#include <credence/credence.hpp>
#include <filesystem>
#include <numbers>
#include <sstream>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

using namespace credence::flows;

TEST_CASE("flows::fit: the context reaches the first output") {
  if (!runs_natively()) return;
  const Tensor c = random_normal(Key(1), {8000, 1});
  const Tensor x = c + random_normal(Key(2), {8000, 1});
  const Flow flow = maf(Key(3), {.features = 1, .context = 1, .layers = 2, .hidden = {8}});
  const ScratchFolder folder;
  const History history = fit(flow, slice(x, 0, 6000), slice(c, 0, 6000),
                              {.epochs = 15, .learning_rate = 0.01, .log_dir = folder.path()});
  const Tensor log_probs = slice(flow.given(c).log_prob(x), 6000, 8000);
  CHECK(near(mean(log_probs), -1.419, {0, 4 * std::sqrt(0.5 / 2000)}));
  CHECK(history.validation_loss.size() == 15);
  CHECK(history.training_loss.back() < history.training_loss[0] - 0.05);
  const auto events = std::filesystem::directory_iterator(folder.path())->path().filename();
  CHECK(mentions(folder.read(events), {"loss/training", "loss/validation"}));
}

TEST_CASE("flows::fit: early stopping restores the best weights, and the seed decides") {
  const Tensor x = 50 + 10 * random_normal(Key(1), {160, 3});
  const auto make = [] {
    return realnvp(Key(2), {.features = 3, .layers = 2, .hidden = {32}, .act_norm = true});
  };
  const auto options = [](int epochs) {
    return FitOptions{.epochs = epochs,
                      .batch_size = 8,
                      .seed = 1,
                      .optimizer = Adam(0.003),
                      .validation_fraction = 0.25,
                      .patience = 6};
  };
  const Flow flow = make();
  const Tensor curved = x + square(flip(x, 1) - 50) / 3;
  const History history = fit(flow, curved, options(500));
  REQUIRE(history.stopped_early);
  REQUIRE(history.best_epoch > 0);
  CHECK(std::ssize(history.validation_loss) == history.best_epoch + 6);
  CHECK(history.validation_loss[history.best_epoch - 1] ==
        std::ranges::min(history.validation_loss));
  const Flow shorter = make();
  CHECK_FALSE(fit(shorter, curved, options(history.best_epoch)).stopped_early);
  CHECK(same(shorter.log_prob(curved), flow.log_prob(curved)));
  std::ostringstream text;
  text << history;
  CHECK(mentions(text.str(), {"Stopped early", "validation loss"}));
}

TEST_CASE("flows::fit: a loss that is not finite names the step and the layer") {
  const Tensor x = exp(random_normal(Key(1), {64, 2}));
  const Coupling layer(Key(2), affine(), {.features = 2, .hidden = {4}});
  const Flow positive(Shape{2}, Chain({Scale(2), Exp(), layer}));
  const Tensor spoilt = where(expand_dims(arange(64) == 41, 1), -1, x);
  CHECK_ERROR(DomainError, fit(positive, spoilt, {.batch_size = 16, .validation_fraction = 0}),
              "at step ", "Layer 2 of 3, Exp", "row 41");

  const Flow flow(Shape{2}, Chain({layer, ActNorm(2)}));
  CHECK_ERROR(DomainError,
              fit(flow, x, {.batch_size = 16, .optimizer = SGD(1e6), .validation_fraction = 0}),
              "at step 2", "Layer 2 of 2, ActNorm", "last good weights");
  CHECK(all(isfinite(flow.log_prob(x))).item<bool>());
}

TEST_CASE("flows::fit: bad input") {
  const Flow flow = maf(Key(), {.features = 2, .layers = 1});
  const Flow conditional = maf(Key(), {.features = 2, .context = 1, .layers = 1});
  const Tensor x = random_normal(Key(), {10, 2});
  CHECK_ERROR(ShapeError, fit(flow, ones({10, 3})), "[10, 3]", "[2]");
  CHECK_ERROR(ValueError, fit(flow, slice(x, 0, 0)), "0 rows");
  CHECK_ERROR(ValueError, fit(flow, log(x)), "data[", "missing");
  CHECK_ERROR(ValueError, fit(flow, x, {.validation_fraction = 1}), "validation_fraction");
  CHECK_ERROR(ValueError, fit(flow, x, ones({10, 1})), "takes none");
  CHECK_ERROR(ValueError, fit(conditional, x), "given a context");
  CHECK_ERROR(ShapeError, fit(conditional, x, ones({9, 1})), "[9, 1]", "10");
  CHECK_ERROR(ValueError, fit(Flow(Shape{2}, Exp()), x), "no trainable");
}
