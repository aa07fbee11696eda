// What needs no XLA. tests/peers runs the modules.
#include <credence/credence.hpp>
#include <sstream>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("export: variables follow the arguments and the results") {
  const Variable weight(ones({3}), {"weight"});
  const Variable calls(0, {"calls", false});
  const auto step = [&](const TensorMap& batch, const Key& key) {
    calls.assign_add(1);
    return scan([&](const Tensor& total,
                    const Tensor& row) { return std::pair(total + vecdot(row, weight), total); },
                random_normal(key), batch["x"])
        .outputs;
  };
  const std::tuple inputs(TensorMap{{"x", ones({1000, 3})}}, Key());
  const ExportSignature signature = export_signature(step, inputs);
  CHECK(signature.arguments.size() == 2);
  CHECK(signature.results.at(0).shape == Shape{1000});
  REQUIRE(signature.read.size() == 2);
  CHECK(signature.read[1].name() == "weight");
  CHECK(signature.written.at(0).name() == "calls");
  const std::string text = export_stablehlo(function(step), inputs);
  CHECK(mentions(text, {"public @main(%v0: tensor<1000x3xf64>, %v1: tensor<i64>, %v2: tensor<i64>, "
                        "%v3: tensor<3xf64>) -> (tensor<1000xf64>, tensor<i64>)",
                        "stablehlo.while"}));
  CHECK(std::ranges::count(text, '\n') < 1000);
  CHECK(calls.read().item<int>() == 0);

  const auto shared = [](const Tensor& x) { return cross_replica_sum(x); };
  CHECK(mentions(export_stablehlo(shared, {ones({2})}, {.replicas = 3}),
                 {"stablehlo.all_reduce", "[[0, 1, 2]]"}));
  CHECK_ERROR(ValueError, export_stablehlo(shared, {ones({2})}, {.replicas = 0}), "replicas is 0");
}

TEST_CASE("export: every op that cannot go there is listed, with its scope and a remedy") {
  const ScratchFolder folder;
  const SummaryWriter writer(folder.path());
  const CustomOp twice(
      {.name = "twice", .forward = [](const OpCall& call) { return 2 * call.input(0); }});
  const auto f = [&](const Tensor& x) {
    const NameScope scope("layer");
    writer.scalar("size", sum(x), 0);
    svd(diag(x));  // nothing needs it
    return cond(sum(x) > 0, [&] { return twice({x}); }, [&] { return zeta(2.5, x); });
  };
  const Compatibility report = check_compatibility(f, {ones({2}, DType::float32)}, "xla");
  REQUIRE(report.unsupported.size() == 3);
  CHECK_FALSE(report.compatible);
  for (const UnsupportedOp& op : report.unsupported) {
    CHECK(op.node.starts_with("layer/"));
    CHECK(op.dtype == DType::float32);
    CHECK(std::ranges::count(op.runs_on, "interpreter") == 1);
  }
  CHECK_ERROR(GraphError, export_stablehlo(f, {ones({2})}), "3 ops", "scalar_summary",
              "Return the value", "custom_op 'twice'", "log_zeta");
  CHECK_ERROR(ValueError, check_compatibility(f, {ones({2})}, "gpu"), "'gpu'", "cpu", "xla, tpu");
}

TEST_CASE("export: a TPU takes float32 alone") {
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Flow flow =
        flows::nsf(Key(1), {.features = 2, .layers = 2, .hidden = {4}, .dtype = dtype});
    const Adam adam;
    const auto step = [&](const Key& key) {
      const Tensor x = stop_gradient(flow.sample(key, {8}));
      return adam.minimize([&] { return -mean(flow.log_prob(x)); }, flow.trainable_variables());
    };
    const Compatibility report = check_compatibility(step, {Key()}, "tpu");
    INFO(report);
    CHECK(report.compatible == (dtype == DType::float32));
    CHECK(report.compatible == (export_stablehlo(step, {Key()}).find("f64") == std::string::npos));
    CHECK(check_compatibility(step, {Key()}, "xla").compatible);
  }
}

TEST_CASE("devices: placing a function") {
  int calls = 0;
  const auto f = [&](const Tensor& x) {
    host_function([&](const auto&) { return ++calls, std::vector<Tensor>(); }, {x}, {}, "count");
    return erf(x) + astype(sin(astype(x, DType::float32)), DType::float64);
  };
  register_device({.name = "small", .dtypes = {DType::float64}, .unsupported_ops = {"erf"}});
  CHECK_ERROR(GraphError, function(f, {.placement = {"small"}})(ones({2})), "4 ops",
              "erf (float64)", "sin (float32)", "registered devices", "It can go to: cpu");
  CHECK(calls == 0);
  CHECK(near(function(f, {.placement = {"small", true}})(ones({2})), f(ones({2})), {1e-7}));
  if (has_native_backend()) {
    CHECK_ERROR(GraphError, function(f, {.placement = {"native"}})(ones({2})), "1 op ", "'count'");
  }
  CHECK_ERROR(ValueError, function(f, {.placement = {"xla"}}), "export target", "export_stablehlo");
  CHECK_ERROR(ValueError, register_device({.name = "cpu"}), "taken");
}
