#include <credence/credence.hpp>
#include <credence/io/formats/stored.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

using namespace credence::flows;

namespace {

template <int Tag>
class Stretch final : public Bijector {
 public:
  explicit Stretch(std::int64_t size)
      : Bijector({.name = "Stretch"}), by_(add_variable("by", zeros({size}))) {}

 private:
  Mapped do_forward(const Tensor& x) const override { return {x * exp(by_), by_}; }
  Mapped do_inverse(const Tensor& y) const override { return {y * exp(-by_), -by_}; }
  Variable by_;
};

class CapturedWarnings {
 public:
  CapturedWarnings()
      : previous_(set_log_sink([this](LogKind, std::string_view message) { text += message; })) {}
  ~CapturedWarnings() { set_log_sink(previous_); }
  CapturedWarnings(const CapturedWarnings&) = delete;
  CapturedWarnings& operator=(const CapturedWarnings&) = delete;

  std::string text;

 private:
  LogSink previous_;
};

std::vector<Tensor> weights_of(const Flow& flow) {
  return {flow.variables().begin(), flow.variables().end()};
}

Verdict has_weights(const Flow& flow, const std::vector<Tensor>& wanted) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (Verdict verdict = same(flow.variables()[i], wanted[i]); !verdict) return verdict;
  }
  return {};
}

}  // namespace

TEST_CASE("flow files: random permutations and normalisation set from data are restored") {
  const FlowOptions options{
      .features = 5, .layers = 3, .hidden = {4}, .mixing = Mixing::random, .act_norm = true};
  const Flow flow = maf(Key(1), options);
  const Tensor x = 100 + arange(1, 6) * random_normal(Key(2), {200, 5});
  const std::vector<Tensor> fresh = weights_of(flow);
  flow.log_prob(x);
  flow.sample(Key(3), {10});
  CHECK(has_weights(flow, fresh));

  flow.initialize(x);
  CHECK(near(mean(flow.bijector().inverse(x), 0), zeros({5}), {0, 1e-12}));
  CHECK(near(stddev(flow.bijector().inverse(x), 0), ones({5}), {1e-12}));
  const ScratchFolder folder;
  flow.save(folder.path() + "/flow");
  const Flow loaded = Flow::load(folder.path() + "/flow");
  loaded.initialize(2 * x);
  CHECK(has_weights(loaded, weights_of(flow)));
  CHECK(same(loaded.sample(Key(4), {3}), flow.sample(Key(4), {3})));
}

TEST_CASE("flow files: bijectors of the catalogue, and layers of one's own") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/flow";
  CapturedWarnings warnings;
  const Chain outer({Blockwise({Sigmoid(0, 2), Softplus({true})}, {1, 2}),
                     Permute(tensor({2, 0, 1})), Shift(0.5)});
  const Flow single(
      Shape{3},
      Chain({outer, Coupling(Key(1), affine(), {.features = 3, .dtype = DType::float32})}),
      DType::float32);
  single.save(path);
  CHECK(same(Flow::load(path).sample(Key(2), {4}), single.sample(Key(2), {4})));
  CHECK(near(Flow::load(path).log_prob(tensor({3., 1., 1.})), -inf));

  register_layer<Stretch<0>>(
      "Stretch",
      [](const Stretch<0>& layer) {
        return LayerSpec{{{"size", layer.variables()[0].shape()[0]}}};
      },
      [](const LayerSpec& spec) { return Stretch<0>(spec.settings["size"].item<int>()); });
  const Flow known(Shape{3}, Chain({outer, Stretch<0>(3)}));
  known.variables()[0].assign(tensor({0.1, 0.2, 0.3}));
  known.save(path);
  CHECK(same(Flow::load(path).sample(Key(2)), known.sample(Key(2))));
  CHECK(warnings.text.empty());

  const Flow unknown(Shape{3}, Chain({outer, Stretch<1>(3)}));
  unknown.load_weights(path);
  unknown.save(path);
  CHECK(mentions(warnings.text, {"'Stretch'", "register_layer", "load_weights"}));
  CHECK_ERROR(IoError, Flow::load(path), path, "'Stretch'", "load_weights");
  const Flow again(Shape{3}, Chain({outer, Stretch<1>(3)}));
  again.load_weights(path);
  CHECK(same(again.sample(Key(2)), known.sample(Key(2))));

  const ActNorm shared(3);
  Flow(Shape{3}, Chain({shared, shared})).save(path);
  CHECK_ERROR(IoError, Flow::load(path), "share variables");
  Flow(Sample(Laplace(0, 1), 3), shared).save(path);
  CHECK_ERROR(IoError, Flow::load(path), "base");
  CHECK_ERROR(ValueError, register_layer<Stretch<0>>("Chain", nullptr, nullptr), "'Chain'");
}

TEST_CASE("flows::fit: resumes a layer that is described by its trained values") {
  register_layer<Stretch<2>>(
      "DescribedStretch",
      [](const Stretch<2>& layer) { return LayerSpec{{{"by", layer.variables()[0].read()}}}; },
      [](const LayerSpec& spec) { return Stretch<2>(spec.settings["by"].shape(0)); });
  const ScratchFolder folder;
  const Tensor x = 3 * random_normal(Key(1), {100, 2});
  FitOptions options{.epochs = 4, .batch_size = 30};
  const Flow unbroken(Shape{2}, Stretch<2>(2));
  fit(unbroken, x, options);

  options.checkpoint = folder.path() + "/run.safetensors";
  options.on_epoch = [](const History& history) { return history.training_loss.size() < 2; };
  CHECK(fit(Flow(Shape{2}, Stretch<2>(2)), x, options).stopped_early);
  const Flow resumed(Shape{2}, Stretch<2>(2));
  options.on_epoch = [](const History&) { return true; };
  fit(resumed, x, options);
  CHECK(has_weights(resumed, weights_of(unbroken)));
}

TEST_CASE("flow files: one that is damaged or of another flow changes nothing") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/flow";
  const FlowOptions options{.features = 2, .layers = 1, .hidden = {2}};
  nsf(Key(1), options, {.bins = 2}).save(path);
  const auto refuses = [&](const Flow& flow, const std::vector<std::string>& words) {
    const std::vector<Tensor> before = weights_of(flow);
    CHECK(throws<IoError>([&] { flow.load_weights(path); }, words));
    CHECK(has_weights(flow, before));
  };
  refuses(nsf(Key(2), options, {.bins = 2, .bound = 4}), {path, "bound = 5", "not 4"});
  refuses(maf(Key(2), options), {"spline", "affine"});
  refuses(coupling_nsf(Key(2), options, {.bins = 2}), {"Coupling", "Autoregressive"});
  refuses(nsf(Key(2), {.features = 2, .layers = 2, .hidden = {2}}, {.bins = 2}),
          {"1 parts, not 3"});

  const std::string whole = folder.read("flow");
  const Flow right = Flow::load(path);
  for (std::size_t at = 0; at < whole.size(); at += 3) {
    CHECK_ERROR(IoError, Flow::load(folder.write("cut", whole.substr(0, at))), "cut");
    std::string flipped = whole;
    flipped[at] ^= 1;
    INFO("byte " << at);
    CHECK_ERROR(IoError, Flow::load(folder.write("flipped", flipped)), "flipped");
  }
  Checkpoint({{"flow", right}}).save(path);
  CHECK_ERROR(IoError, Flow::load(path), "not a flow");
}

TEST_CASE("flow files: sizes beyond the weights are refused before they are allocated") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/flow.safetensors";
  nsf(Key(1),
      {.features = 2, .layers = 2, .hidden = {3}, .mixing = Mixing::lu_linear, .act_norm = true})
      .save(path);
  const TensorFile whole = read_safetensors(path);
  int tried = 0;
  for (const auto& [name, value] : whole.tensors) {
    if (!name.ends_with(":features") && !name.ends_with(":hidden") && !name.ends_with(":context") &&
        !name.ends_with("/bins")) {
      continue;
    }
    TensorFile file = whole;
    file.tensors.set(name, full_like(value, 2'000'000'000));
    detail::write_stored(path, {"flow", 2}, file);
    CHECK_ERROR(IoError, Flow::load(path), "more weights than it holds");
    ++tried;
  }
  CHECK(tried >= 11);
}
