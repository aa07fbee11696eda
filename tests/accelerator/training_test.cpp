#include <credence/credence.hpp>
#include <tests/support/accelerator.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("accelerator: sums over replicas, with like and unlike programs") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const auto total = function(
      [](const Tensor& x) {
        check(x >= 0, x, "x", "must not be negative.");
        return cross_replica_sum(sum(x) * (replica_id() + 1)) + replica_id();
      },
      {.placement = {"chip"}});
  const int devices = chip->device_count();
  // More replicas than devices have their sums on the host.
  for (const int count : {devices, devices + 1}) {
    for (const bool are_alike : {true, false}) {
      const std::int64_t before = chip->statistics().executions;
      std::vector<double> got(count);
      Strategy::mirrored(count).run([&] {
        const int id = replica_id().item<int>();
        const std::int64_t size = are_alike ? 2 : id + 1;
        got[id] = total(full({size}, 1. / static_cast<double>(size))).item<double>();
      });
      CHECK(near(tensor(got), 1. * arange(count) + (count * (count + 1) / 2.)));
      if (count == devices && are_alike) CHECK(chip->statistics().executions == before + 1);
    }
  }
  CHECK_ERROR(DomainError,
              Strategy::on(*chip).run([&] { total(ones({2}) * (devices - 2 - replica_id())); }),
              "x[0] is -1");
  if (devices == 1) return;
  const auto unevenly = function(
      [](const Tensor& x) {
        return while_loop([](const Tensor& y) { return y > 0; },
                          [](const Tensor& y) { return y - cross_replica_mean(1 + 0 * y); }, x);
      },
      {.placement = {"chip"}});
  CHECK_THROWS_AS(Strategy::on(*chip).run([&] { unevenly(1. + replica_id()); }), GraphError);
}

TEST_CASE("accelerator: an estimator learns as on the CPU, a loop of steps at a call") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const ScratchFolder folder;
  const auto model = [](const TensorMap& features, const std::optional<Tensor>& labels,
                        EstimatorMode mode, const TensorMap&) {
    const Tensor hidden =
        nn::Dense(Key(1), 3, 4, {.use_bias = false, .name = "hidden"})(features["x"]);
    const Tensor units =
        tanh(nn::BatchNormalization(4, {.across_replicas = true})(hidden, layer_mode(mode)));
    const Tensor y = flatten(nn::Dense(Key(2), 4, 1)(units));
    return EstimatorSpec{.loss = mean(square(y - labels.value())),
                         .summaries = {{"mean", mean(y)}}};
  };
  const Tensor x = random_normal(Key(3), {96, 3});
  const Dataset rows = Dataset::from_tensors({{"x", x}}, sin(sum(x, 1))).shuffle(Key(4));
  const auto trained = [&](const std::string& name, const Strategy& strategy, std::int64_t batch) {
    const Estimator estimator(model, {.config = {.model_dir = folder.path() + name,
                                                 .iterations_per_loop = 5,
                                                 .strategy = strategy}});
    std::vector<double> log;
    const Hook note{.after_steps = [&](TrainingRun& run) {
      log.insert(log.end(), {run.loss(), run.summaries()["mean"].item<double>()});
    }};
    // The first run stops with a loop read ahead.
    const Hook stop{.after_steps = [](TrainingRun& run) { run.request_stop(); }};
    estimator.train(rows.repeat().batch(batch), {.hooks = {note, stop}});
    estimator.train(rows.repeat().batch(batch), {.max_steps = 22, .hooks = {note}});
    log.push_back(estimator.evaluate(rows.batch(96))["loss"].item<double>());
    return tensor(log);
  };
  const std::int64_t before = chip->statistics().executions;
  const std::int64_t even = std::int64_t{4} * chip->device_count();
  CHECK(near(trained("/even", Strategy::on(*chip), even), trained("/a", {}, even), {1e-10, 1e-12}));
  CHECK(chip->statistics().executions == before + 4 + 2 + 1);  // loops, single steps, evaluation
  CHECK(near(trained("/odd", Strategy::on(*chip), 3), trained("/b", {}, 3), {1e-9, 1e-11}));
  CHECK(chip->statistics().reruns_on_host == 0);
  CHECK_ERROR(
      ValueError,
      Estimator(model, {.config = {.strategy = Strategy::on(*chip), .device = "interpreter"}}),
      "'chip'");
}

TEST_CASE("accelerator: each kind of flow trains as on the CPU") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const flows::FlowOptions small{.features = 2, .layers = 1, .hidden = {4}};
  const Key key(1);
  const auto continuous = [&] { return flows::cnf(key, {.features = 2, .hidden = {4}}); };
  const std::map<std::string, std::function<Flow()>> makers{
      {"bpf", [&] { return flows::bpf(key, small, {4}); }},
      {"cnf", continuous},
      {"glow",
       [&] {
         return flows::glow(key, {.image = {2, 2, 1}, .levels = 1, .layers = 1, .hidden = {2}});
       }},
      {"iaf", [&] { return flows::iaf(key, small); }},
      {"maf", [&] { return flows::maf(key, small); }},
      {"matching", continuous},
      {"naf", [&] { return flows::naf(key, small, {3}); }},
      {"ncsf", [&] { return flows::ncsf(key, small, {3}); }},
      {"nsf", [&] { return flows::nsf(key, small, {.bins = 3}); }},
      {"realnvp", [&] { return flows::realnvp(key, small); }}};
  const std::int64_t reruns = chip->statistics().reruns_on_host;
  for (const auto& entry : makers) {
    INFO(entry.first);
    const auto trained = [&](const std::string& device) {
      const Flow flow = entry.second();
      const Tensor x = 2 * tanh(random_normal(Key(2), Shape{16} + flow.event_shape()));
      const flows::FitOptions options{.epochs = 1,
                                      .batch_size = 8,
                                      .optimizer = SGD(0.05),
                                      .validation_fraction = 0,
                                      .progress = false,
                                      .placement = {device}};
      entry.first == "matching" ? flows::fit_by_matching(flow, x, options)
                                : flows::fit(flow, x, options);
      std::vector<Tensor> weights;
      for (const Variable& variable : flow.trainable_variables()) {
        weights.push_back(flatten(variable));
      }
      return concatenate(weights);
    };
    const std::int64_t before = chip->statistics().executions;
    CHECK(near(trained("chip"), trained("cpu"), {1e-9, 1e-11}));
    CHECK(chip->statistics().executions >= before + 2);
  }
  CHECK(chip->statistics().reruns_on_host == reruns);
}

TEST_CASE("accelerator: chains share each call, and none waits for the longest trajectory") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const Tensor scales = tensor({1., 3., 10.});
  const CompiledModel model = compile([&](Model& m) { m.sample("x", Normal(0, scales)); });
  const NutsOptions options{.chains = 8,
                            .warmup = 0,
                            .draws = 150,
                            .progress = false,
                            .strategy = Strategy::on(*chip, 1)};
  const Listener quiet;
  const std::int64_t before = chip->statistics().executions;
  const Fit fit = nuts(model, options);
  const Tensor calls = chip->statistics().executions - before;
  const Tensor steps = fit.run().statistics["leapfrog_steps"];
  INFO(calls << " calls for " << sum(steps, 1) << " steps; in step they would be "
             << sum(max(steps, 0)));
  CHECK((calls >= max(sum(steps, 1))).item<bool>());
  CHECK((calls < 0.8 * sum(max(steps, 0))).item<bool>());
  CHECK(same(nuts(model, options)["x"], fit["x"]));
}

TEST_CASE("accelerator: nuts on a hierarchical model, and on one that refuses points") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const Listener quiet;
  const auto model = [](Model& m) {
    const Tensor x = m.sample("x", Normal(0, 1));
    check(x < 1, x, "x", "must be under 1.");
    m.sample("effects", Normal(0, m.sample("scale", LogNormal(0, 0.5))), {3});
  };
  const Fit fit = nuts(model, {.chains = 8,
                               .warmup = 150,
                               .draws = 250,
                               .progress = false,
                               .strategy = Strategy::on(*chip)});
  const double cut = -std::exp(-0.5) / std::sqrt(2 * std::numbers::pi) / ndtr(1.).item<double>();
  for (const auto& [draws, truth] : {std::pair(fit["x"], cut), {log(fit["scale"]), 0.}}) {
    CHECK(near(mean(draws), truth, {0, 4 * mcse_mean(draws).item<double>()}));
  }
  CHECK((max(fit["x"]) < 1).item<bool>());
  REQUIRE(!fit.failures().empty());
  CHECK(mentions(fit.failures()[0].message, {"must be under 1"}));
  const CustomDensity custom{[](std::span<const double> x, std::span<double> slope) {
                               return slope[0] = -x[0], -x[0] * x[0] / 2;
                             },
                             1};
  CHECK_ERROR(ValueError, nuts(custom, {.strategy = Strategy::on(*chip)}), "CustomDensity");
}
