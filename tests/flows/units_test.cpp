// Flows on data in any units, and the weights that their layers capture.
#include <credence/credence.hpp>
#include <credence/io/formats/stored.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

using namespace credence::flows;

namespace {

Tensor bent_rows(const Key& key, std::int64_t count) {
  const Tensor z = random_normal(key, {2, count});
  return stack({z[0], 0.5 * z[1] + z[0]}, 1);
}

Inline shift_by(const Variable& shift) {
  return {[=](const Tensor& x) { return Mapped{x + shift, 0.0}; },
          [=](const Tensor& y) { return Mapped{y - shift, 0.0}; }};
}

}  // namespace

TEST_CASE("flows: a fit does not depend on the units of the data or of the context") {
  const FlowOptions options{.features = 2, .context = 1, .layers = 2, .hidden = {4}};
  const std::vector<std::function<Flow()>> makers{
      [&] { return nsf(Key(1), options, {.bins = 2}); }, [&] { return realnvp(Key(1), options); },
      [&] { return iaf(Key(1), options); },
      [] { return cnf(Key(1), {.features = 2, .context = 1, .hidden = {4}}); }};
  const Tensor context = random_normal(Key(2), {64, 1});
  const Tensor x = bent_rows(Key(3), 64) + context;
  const Tensor scale = tensor({1e7, 1e-4});
  for (const auto& make : makers) {
    const auto fitted = [&](const Tensor& data, const Tensor& given) {
      const Flow flow = make();
      fit(flow, data, given, {.epochs = 4, .validation_fraction = 0, .progress = false});
      return flow.given(given).log_prob(data);
    };
    CHECK(near(fitted(x * scale + tensor({-1e9, 5.}), 1e4 * context + 1e6) + sum(log(scale)),
               fitted(x, context), {1e-5}));
  }
}

TEST_CASE("flows: wild rows decide neither the units, the weights nor the epoch") {
  if (!runs_natively()) return;
  const Tensor rows =
      concatenate({1000 + 10 * bent_rows(Key(1), 1980), 1e6 * random_normal(Key(2), {20, 2})});
  const Tensor fresh = 1000 + 10 * bent_rows(Key(3), 4000);
  const Tensor truth =
      MultivariateNormal(full({2}, 1000), tensor({{100., 100.}, {100., 125.}})).log_prob(fresh);
  for (const bool act_norm : {false, true}) {
    const Flow flow =
        maf(Key(4), {.features = 2, .layers = 2, .hidden = {8}, .act_norm = act_norm});
    fit(flow, rows, {.epochs = 60, .learning_rate = 0.01, .progress = false});
    // A flow that only standardised would be 0.8 off.
    CHECK(mean(truth - flow.log_prob(fresh)).item<double>() < 0.05);
  }
}

TEST_CASE("flows: files without units keep their densities, and training keeps its gains") {
  const auto make = [] { return maf(Key(1), {.features = 2, .layers = 2, .hidden = {3}}); };
  const Flow trained = make();
  for (const Variable& each : trained.trainable_variables()) each.assign_add(0.1);
  const Tensor x = 5 + bent_rows(Key(2), 10);
  const Tensor wanted = trained.log_prob(x);
  trained.initialize(x);
  CHECK(same(trained.log_prob(x), wanted));

  const ScratchFolder folder;
  const std::string path = folder.path() + "/file";
  const auto drop_units = [&](const char* kind) {
    const TensorFile whole = read_safetensors(path);
    TensorFile file{{}, whole.metadata};
    for (const auto& [name, value] : whole.tensors) {
      if (name.find("units/") == std::string::npos) file.tensors.set(name, value);
    }
    CHECK(file.tensors.size() + 2 == whole.tensors.size());
    detail::write_stored(path, {kind, 1}, file);
  };
  const auto in_other_units = [&] {
    Flow flow = make();
    flow.initialize(x);
    return flow;
  };
  trained.save(path);
  drop_units("flow");
  const Flow filled = in_other_units();
  filled.load_weights(path);
  CHECK(same(filled.log_prob(x), wanted));

  Checkpoint({{"flow", trained}}).save(path);
  drop_units("checkpoint");
  const Flow restored = in_other_units();
  Checkpoint({{"flow", restored}}).load(path);
  CHECK(same(restored.log_prob(x), wanted));
  Checkpoint({{"flow", in_other_units()}}).save(path);
  Checkpoint({{"flow", restored}}).load(path);
  CHECK(same(restored.log_prob(x), in_other_units().log_prob(x)));
}

TEST_CASE("flows: a weight that a layer captures is listed, trained and saved") {
  const Variable shift(0.0);
  CHECK(TransformedDistribution(Normal(0, 1), shift_by(shift)).trainable_variables().size() == 1);
  const Tensor x = 3 + random_normal(Key(1), {50, 1});
  fit(Flow(Shape{1}, shift_by(shift)), x,
      {.epochs = 300, .optimizer = SGD(0.5), .validation_fraction = 0, .progress = false});
  CHECK(near(shift, mean(x), {1e-9}));

  const auto conditional = [](const Variable& weight) {
    const ScalarMap map = scalar_map(
        "shifted", 1, [=](const std::vector<Tensor>& raw) { return Shift(raw[0] + weight); });
    return autoregressive_flow(Key(1), map,
                               {.features = 1, .context = 1, .layers = 1, .hidden = {2}});
  };
  const Variable own(1.0);
  const Flow flow = conditional(own);
  fit(flow, x, sin(x), {.epochs = 3, .validation_fraction = 0, .progress = false});
  CHECK(own.read().item<double>() < 1);
  const ScratchFolder folder;
  const LogSink usual = set_log_sink([](LogKind, std::string_view) {});
  flow.save(folder.path() + "/flow");
  set_log_sink(usual);
  conditional(shift).load_weights(folder.path() + "/flow");
  CHECK(same(shift, own));
}

TEST_CASE("flows: a far cluster of one row in twelve is data, and not an outlier") {
  const Tensor is_far = expand_dims(remainder(arange(1200), 12) == 0, 1);
  const Tensor data = random_normal(Key(2), {1200, 2}) + where(is_far, tensor({100., 0.}), 0);
  const Flow flow = flows::nsf(Key(1), {.features = 2, .layers = 2, .hidden = {8}});
  flows::fit(flow, data, {.batch_size = 64, .progress = false});
  // One normal over both clusters has a loss of 6.2.
  CHECK(-mean(flow.log_prob(data)).item<double>() < 6.2);
}
