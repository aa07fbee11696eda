#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

TEST_CASE("call_with: weights can be differentiated twice, mapped and compiled") {
  const nn::MLP network(Key(1), 2, 1, {.hidden = {3}, .activation = nn::Activation::tanh});
  const Tensor x = random_normal(Key(2), {4, 2});
  const TensorMap own = network.weights();
  CHECK(own.names() ==
        std::vector<std::string>{"dense0/bias", "dense0/kernel", "dense1/bias", "dense1/kernel"});
  const auto with_kernel = [&](const Tensor& kernel) {
    return nn::call_with(network, {{"dense0/kernel", kernel}}, x);
  };
  const Tensor other = random_normal(Key(3), {2, 3});
  CHECK(near(with_kernel(other), matmul(tanh(matmul(x, other)), own["dense1/kernel"])));
  check_transforms(with_kernel, other);
  CHECK(same(network.weights()["dense0/kernel"], own["dense0/kernel"]));
  CHECK_ERROR(ValueError, nn::call_with(network, {{"kernel", other}}, x), "'kernel'",
              "dense0/kernel");
  CHECK_ERROR(ShapeError, with_kernel(ones({5, 2, 3})), "[5, 2, 3]", "vmap");
}

TEST_CASE("call_with: a function that is traced meanwhile keeps none of the weights") {
  const nn::Dense layer(Key(1), 1, 1, {.use_bias = false, .initializer = nn::constant(2)});
  const auto twice = function([&](const Tensor& x) {
    return scan([&](const Tensor& y, const Tensor&) { return std::pair(layer(y), std::tuple()); },
                x, arange(2))
        .carry;
  });
  const auto at = [&](const Tensor& kernel) {
    return sum(nn::call_with(layer, {{"kernel", kernel}}, [&] { return twice(ones({1})); }));
  };
  CHECK(near(at(full({1, 1}, 3)), 9));
  CHECK(near(sum(twice(ones({1}))), 4));
  CHECK(near(grad(at)(full({1, 1}, 5)), full({1, 1}, 10)));
  CHECK(twice.trace_count() == 1);
  const auto assigning = [&] {
    layer.variables()[0].assign(0);
    return 0;
  };
  CHECK_ERROR(GraphError, nn::call_with(layer, layer.weights(), assigning), "call_with");
  CHECK(near(sum(twice(ones({1}))), 4));
}

TEST_CASE("call_with: a flow's weights, and weights with a prior") {
  const flows::FlowOptions options{.features = 2, .layers = 2, .hidden = {3}};
  const Flow flow = flows::maf(Key(1), options);
  const Flow other = flows::maf(Key(2), options);
  for (const Variable& each : other.trainable_variables()) each.assign_add(0.1);
  CHECK(flow.weights().size() == flow.trainable_variables().size());
  const Tensor x = random_normal(Key(3), {5, 2});
  const TensorMap both = tree_map([](const Tensor& a, const Tensor& b) { return stack({a, b}); },
                                  flow.weights(), other.weights());
  CHECK(near(vmap([&](const TensorMap& weights) { return nn::call_with(flow, weights, x); })(both),
             stack({flow.log_prob(x), other.log_prob(x)})));

  const nn::Dense line(Key(4), 1, 1, {.use_bias = false});
  const auto model = [&](Model& m) {
    const TensorMap weights{{"kernel", m.sample("kernel", Normal(0, 1), Shape{1, 1})}};
    m.observe("y", Normal(nn::call_with(line, weights, tensor({{2.}})), 1), tensor({{5.}}));
  };
  CHECK(near(find_map(model)["kernel"], full({1, 1}, 2), {1e-6}));
}
