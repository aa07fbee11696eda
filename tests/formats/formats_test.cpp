// The files beside this one were written once, and must open in every later release.
#include <credence/credence.hpp>
#include <filesystem>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

std::string sample_file(const char* name) {
  return std::filesystem::path(__FILE__).parent_path() / name;
}

}  // namespace

TEST_CASE("formats: a checkpoint of version 1") {
  const Variable w(zeros({2}));
  const SGD sgd({.learning_rate = 0.5, .momentum = 0.5});
  Checkpoint({{"w", w}, {"sgd", sgd}}).load(sample_file("checkpoint-v1.safetensors"));
  CHECK(same(w, tensor({0.5, 1.})));
  CHECK(same(sgd.slot(w, "velocity"), tensor({-0.5, -1.})));
  CHECK(sgd.iterations() == 1);
}

TEST_CASE("formats: a checkpoint of version 2, whose slot of squares holds a root") {
  const Variable w(zeros({2}));
  const Adagrad adagrad(0.5);
  Checkpoint({{"w", w}, {"adagrad", adagrad}}).load(sample_file("checkpoint-v2.safetensors"));
  CHECK(near(w, tensor({-0.5, 0.5})));  // one step on these same gradients
  adagrad.apply_gradients({{tensor({1e200, -1e20}), w}});
  CHECK(near(w, (0.5 + std::sqrt(0.125)) * tensor({-1., 1.})));
}

TEST_CASE("formats: a fit of version 1") {
  const Fit fit = Fit::load(sample_file("fit-v1.safetensors"));
  CHECK(fit["x"].shape() == Shape{2, 4});
  CHECK(near(fit.run().statistics["log_density"], Normal(0, 1).log_prob(fit["x"])));
  CHECK(fit.levels("farm") == std::vector<std::string>{"east", "west"});
  CHECK(resume(compile([](Model& m) { m.sample("x", Normal(0, 1)); }), fit, {.draws = 1}).draws() ==
        5);
}

TEST_CASE("formats: a fit of version 2, with modes and failures") {
  const Fit fit = Fit::load(sample_file("fit-v2.safetensors"));
  REQUIRE(fit.modes().found.size() == 2);
  CHECK(near(abs(fit.modes().found[1].means["x"]), 5, {0, 0.6}));  // four errors of a mean of 50
  CHECK(near(fit.modes().found[1].weight, 0.5, {0, 0.02}));
  CHECK(fit.failures().at(0).count == sum(fit["x"] > 0).item<std::int64_t>());
  const CompiledModel model = compile([](Model& m) {
    const Tensor x = m.parameter("x");
    m.factor("wells", logaddexp(Normal(-5, 1).log_prob(x), Normal(5, 1).log_prob(x)));
    m.record("row", take(tensor({7.}), where(x > 0, 1, 0)));
  });
  const Tensor is_above = resume(model, fit, {.draws = 100})["x"][0] > 0;
  CHECK((any(is_above) && !all(is_above)).item<bool>());
}

TEST_CASE("formats: a fit of version 3, which names its sampler") {
  const Fit fit = Fit::load(sample_file("fit-v3.safetensors"));
  CHECK(fit.run().sampler == "MALA");
  CHECK(near(fit.run().statistics["log_density"], Normal(0, 1).log_prob(fit["x"])));
  CHECK(Fit::load(sample_file("fit-v2.safetensors")).run().sampler == "NUTS");
}

TEST_CASE("formats: a fit of version 4, with labelled axes") {
  const Fit fit = Fit::load(sample_file("fit-v4.safetensors"));
  CHECK(fit.axes("x") == std::vector{Axis("town", {"Ayr", "Zoë, \"east\""}), Axis("row", 1)});
  CHECK(near(fit.run().statistics["log_density"], sum(Normal(0, 1).log_prob(fit["x"]), {2, 3})));
  CHECK(Fit::load(sample_file("fit-v3.safetensors")).axes("x").empty());
}

TEST_CASE("formats: a fit of version 5, with its options and a centred site") {
  const Fit fit = Fit::load(sample_file("fit-v5.safetensors"));
  CHECK(fit.run().chains[0].centring["x"].shape() == Shape{2});
  CHECK(fit.run().options["max_restarts"].item<int>() == 2);
  const CompiledModel model =
      compile([](Model& m) { m.sample("x", Normal(0, exp(m.sample("v", Normal(0, 2)))), {2}); });
  CHECK(resume(model, fit, {.draws = 1}).draws() == 5);
}

TEST_CASE("formats: a flow of version 1, with every kind of layer") {
  const Flow flow = Flow::load(sample_file("flow-v1.safetensors"));
  const Tensor x = reshape(linspace(0.5, 2, 8), {2, 2, 2});
  CHECK(near(flow.given(tensor({0.7})).log_prob(x), -30.07508347961891, {1e-9}));
}

TEST_CASE("formats: a flow of version 2, with the units of its data") {
  const Flow flow = Flow::load(sample_file("flow-v2.safetensors"));
  const Tensor x = tensor({0.5, 35.});
  CHECK(near(flow.log_prob(x), sum(Normal(tensor({2., 20.}), tensor({1., 10.})).log_prob(x))));
}

TEST_CASE("formats: a flow of version 3, with a base, an embedding and a field") {
  const Flow flow = Flow::load(sample_file("flow-v3.safetensors"));
  CHECK(near(flow.given(tensor({{2.}, {4.}})).log_prob(tensor({0.5, -1.})), -5.095283063094504,
             {1e-9}));
}

namespace {

void check_stored_estimator(const char* name) {
  const ScratchFolder folder;
  std::filesystem::copy(sample_file(name), folder.path() + "/checkpoint-1.safetensors");
  const LinearRegressor model(
      {columns::numeric("x"), columns::hashed("x", 3)},
      {SGD({.learning_rate = 0.125, .momentum = 0.5}), {.model_dir = folder.path()}});
  const Dataset rows = Dataset::from_tensors({{"x", tensor({2., 0.})}}, tensor({4., 0.})).batch(1);
  // One step on the first row gave the bias and its bucket 1, and the slope 2.
  CHECK(near(model.predict(rows)["predictions"][0], 6));
  model.train(rows);
  CHECK(model.global_step() == 2);  // only the second row was left
}

}  // namespace

TEST_CASE("formats: an estimator before version 3 goes on hashing text by its spelling") {
  const auto weight_of = [](const char* name, const std::string& cell) {
    const ScratchFolder folder;
    std::filesystem::copy(sample_file(name), folder.path() + "/checkpoint-1.safetensors");
    // The stored column, fed with text.
    columns::Column hashed = columns::hashed("x", 3);
    hashed.encode = columns::hashed("id", 3).encode;
    const LinearRegressor model(
        {columns::numeric("x"), hashed},
        {SGD({.learning_rate = 0.125, .momentum = 0.5}), {.model_dir = folder.path()}});
    const auto row = [](const std::string& id) {
      const Table table =
          Table().add("x", tensor({0.})).add_text("id", {id}).add("y", tensor({0.}));
      return Dataset::from_table(table, "y", {.text_columns = {"id"}}).batch(1);
    };
    const auto gain = [&] {
      return (model.predict(row(cell))["predictions"] - model.predict(row(""))["predictions"])
          .item<double>();
    };
    const double before = gain();
    model.train(row(""));  // only momentum moves the buckets, and it is saved anew
    CHECK(gain() == 1.5 * before);
    return before;
  };
  REQUIRE(columns::fingerprint("2.00") % 3 != columns::fingerprint("2") % 3);
  CHECK(weight_of("estimator-v2.safetensors", "2") == 1);
  CHECK(weight_of("estimator-v2.safetensors", "2.00") == 0);
  CHECK(weight_of("estimator-v3.safetensors", "2.00") == 1);
}

TEST_CASE("formats: an estimator of each version") {
  check_stored_estimator("estimator-v1.safetensors");
  check_stored_estimator("estimator-v2.safetensors");
  check_stored_estimator("estimator-v3.safetensors");
}
