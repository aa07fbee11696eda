// What must hold of every flow.
#include <credence/credence.hpp>
#include <credence/stats/catch2.hpp>
#include <map>
#include <numbers>
#include <tests/support/derivatives.hpp>
#include <tests/support/files.hpp>

using namespace credence::flows;

namespace {

using MakeFlow = std::function<Flow(const Key&, FlowOptions)>;

ScalarMap skewing() {
  return scalar_map("skewing", 3, [](const std::vector<Tensor>& raw) {
    return Chain({Shift(raw[0]), SinhArcsinh(tanh(raw[1]), exp(0.2 * tanh(raw[2])))});
  });
}

class Swirl {
 public:
  Swirl(const Key& key, std::int64_t features, std::int64_t context, DType dtype)
      : layer_(key, features + context, features, {.dtype = dtype}) {}

  Tensor operator()(const Tensor& t, const Tensor& z, const Tensor& context) const {
    return cos(t) * tanh(layer_(concatenate({z, context}, 1)));
  }
  LayerSpec spec() const { return {{{"kernel", zeros_like(layer_.kernel())}}}; }

 private:
  nn::Dense layer_;
};

ContinuousOptions continuous(const FlowOptions& o) {
  const double error = o.dtype == DType::float32 ? 1e-6 : 1e-11;
  return {o.features, o.context, o.hidden, nn::Activation::tanh, error, error, o.dtype};
}

std::map<std::string, MakeFlow> every_flow() {
  register_scalar_map(skewing());
  register_network<Swirl>("swirl", &Swirl::spec, [](const LayerSpec& spec) {
    const Tensor& kernel = spec.settings["kernel"];
    return Swirl(Key(), kernel.shape(1), kernel.shape(0) - kernel.shape(1), kernel.dtype());
  });
  const auto mixed = [](Mixing mixing) {
    return [mixing](const Key& key, FlowOptions o) {
      o.mixing = mixing;
      o.act_norm = true;
      return realnvp(key, o);
    };
  };
  return {{"realnvp", realnvp},
          {"maf", maf},
          {"iaf", iaf},
          {"nsf", [](const Key& key, const FlowOptions& o) { return nsf(key, o, {4, 3}); }},
          {"coupling_nsf",
           [](const Key& key, const FlowOptions& o) { return coupling_nsf(key, o, {3, 2}); }},
          {"random permutations", mixed(Mixing::random)},
          {"lu_linear", mixed(Mixing::lu_linear)},
          {"own map", [](const Key& key,
                         const FlowOptions& o) { return autoregressive_flow(key, skewing(), o); }},
          {"own map, inverted",
           [](const Key& key, const FlowOptions& o) {
             return coupling_flow(key, inverted(affine()), o);
           }},
          {"naf", [](const Key& key, const FlowOptions& o) { return naf(key, o, {2}); }},
          {"bpf", [](const Key& key, const FlowOptions& o) { return bpf(key, o, {5, 3}); }},
          {"ncsf", [](const Key& key, const FlowOptions& o) { return ncsf(key, o, {2}); }},
          {"circular coupling",
           [](const Key& key, const FlowOptions& o) {
             return coupling_flow(key, circular_spline({2}), o);
           }},
          {"student_t_base",
           [](const Key& key, FlowOptions o) {
             o.base = student_t_base(o.features, o.dtype);
             return realnvp(key, o);
           }},
          {"mixture_base",
           [](const Key& key, FlowOptions o) {
             o.base = mixture_base(key, o.features, 3, o.dtype);
             return realnvp(key, o);
           }},
          {"embedding",
           [](const Key& key, const FlowOptions& o) {
             if (o.context == 0) return realnvp(key, o);
             return with_embedding(
                 realnvp(key, o),
                 nn::MLP(key, o.context, o.context,
                         {.hidden = {3}, .activation = o.activation, .dtype = o.dtype}));
           }},
          {"own field",
           [](const Key& key, const FlowOptions& o) {
             return cnf(Swirl(key, o.features, o.context, o.dtype), continuous(o));
           }},
          {"cnf", [](const Key& key, const FlowOptions& o) { return cnf(key, continuous(o)); }},
          {"glow", [](const Key& key, const FlowOptions& o) {
             return glow(key, {{4, 4, 1}, o.context, 2, 1, {3, 3}, o.activation, o.dtype});
           }}};
}

// A new flow is the identity, which would pass any test.
Flow disturbed(const Flow& flow) {
  Key key(9);
  for (const Variable& variable : flow.trainable_variables()) {
    key = key.fold_in(1);
    variable.assign_add(0.15 * astype(random_normal(key, variable.shape()), variable.dtype()));
  }
  return flow;
}

FlowOptions small(std::int64_t features, std::int64_t context = 0, DType dtype = DType::float64) {
  return {.features = features,
          .context = context,
          .layers = 2,
          .hidden = {7, 5},
          .activation = nn::Activation::silu,
          .dtype = dtype};
}

bool is_of_angles(const Flow& flow) { return flow.base().name() == "circular_base"; }

Tensor contexts(std::int64_t rows) { return random_normal(Key(8), {rows, 2}); }

void for_each_flow(const FlowOptions& options,
                   const std::function<void(const Flow&, const MakeFlow&)>& check_one) {
  for (const auto& [name, make] : every_flow()) {
    INFO(name);
    check_one(disturbed(make(Key(1), options)), make);
  }
}

}  // namespace

TEST_CASE("flows: inverses, log-determinants and draws") {
  for (const std::int64_t context : {0, 2}) {
    for_each_flow(small(context == 0 ? 9 : 3, context), [&](const Flow& any, const MakeFlow&) {
      const Flow flow = context > 0 ? any.given(contexts(5)) : any;
      const Tensor noise = is_of_angles(flow)
                               ? flow.base().sample(Key(2), {5})
                               : 1.5 * random_normal(Key(2), Shape{5} + flow.event_shape());
      const stats::CheckReport report =
          stats::check_bijector(flow.bijector(), noise, {.tolerance = 1e-8});
      CHECK_THAT(report, stats::passes());
      CHECK(report.skipped.empty());
      CHECK(max(abs(flow.bijector().forward_log_det_jacobian(noise))).item<double>() > 0.01);
      const auto [x, log_prob] = flow.sample_and_log_prob(Key(3), {2, 3});
      CHECK(x.shape() == Shape{2, 3} + flow.batch_shape() + flow.event_shape());
      CHECK(near(flow.log_prob(x), log_prob, {1e-8}));
      CHECK(flow.log_prob(flow.sample(Key(3), {0})).size() == 0);
      CHECK(flow.trainable_variables().size() == any.trainable_variables().size());
      if (context == 0) return;
      CHECK(near(any.given(contexts(5)[3]).log_prob(x[0][0][3]), log_prob[0][0][3], {1e-8}));
      CHECK_FALSE(near(any.given(contexts(5)[2]).log_prob(x[0][0][3]), log_prob[0][0][3], {1e-5}));
      CHECK_ERROR(ValueError, any.sample(Key()), "given");
      CHECK_ERROR(ShapeError, any.given(ones({3})), "[3]", "size 2");
    });
  }
}

TEST_CASE("flows: compiled gradients in the weights, in both directions") {
  for_each_flow(small(3, 2), [](const Flow& flow, const MakeFlow&) {
    const Tensor x = random_normal(Key(4), Shape{24} + flow.event_shape());
    const Tensor noise = flow.base().sample(Key(5), {24});
    const std::vector<Variable> weights = flow.trainable_variables();
    const std::vector<Tensor> start(weights.begin(), weights.end());
    const auto loss = [&] {
      const Flow own = flow.given(contexts(24));
      return mean(own.log_prob(x)) + mean(sin(own.bijector().forward(noise)));
    };
    const auto direction = [&](std::size_t i) { return random_normal(Key(i), start[i].shape()); };
    const auto gradients = function([&] {
      GradientTape tape;
      return tape.gradient(loss(), weights);
    })();
    Tensor slope = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) slope += sum(gradients[i] * direction(i));
    const auto moved = [&](double t) {
      for (std::size_t i = 0; i < weights.size(); ++i) {
        weights[i].assign(start[i] + t * direction(i));
      }
      return loss();
    };
    CHECK(near(slope, (moved(1e-6) - moved(-1e-6)) / 2e-6, {1e-6, 1e-8}));
  });
}

TEST_CASE("flows: a density in two dimensions integrates to 1") {
  // The trapezoid rule in asinh(x), where even the kinks of a spline cost only some 1e-4.
  const Tensor u = linspace(-4, 4, 161);
  for_each_flow(small(2), [&](const Flow& flow, const MakeFlow&) {
    if (flow.event_shape() != Shape{2}) return;
    const double turn = 2 * std::numbers::pi;
    const Tensor axis =
        broadcast_to(is_of_angles(flow) ? arange(161) * turn / 161 : sinh(u), {161, 161});
    const Tensor widths = is_of_angles(flow) ? full({161}, turn / 161) : cosh(u) * (u[1] - u[0]);
    CHECK(near(sum(flow.prob(stack({axis, transpose(axis)}, -1)) * outer(widths, widths)), 1,
               {1e-3}));
  });
}

TEST_CASE("flows: float32 stays float32, and files hold everything") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/flow.safetensors";
  for_each_flow(small(4, 2, DType::float32), [&](const Flow& flow, const MakeFlow& make) {
    const auto [x, log_prob] = flow.given(contexts(6)).sample_and_log_prob(Key(6));
    CHECK(x.dtype() == DType::float32);
    CHECK(log_prob.dtype() == DType::float32);
    flow.given(contexts(6)).initialize(3 * x + 1);
    const Tensor wanted = flow.given(contexts(6)).log_prob(x);
    CHECK(wanted.dtype() == DType::float32);
    CHECK(near(wanted, flow.given(contexts(6)).log_prob(astype(x, DType::float64)), {1e-4}));
    flow.save(path);
    CHECK(same(Flow::load(path).given(contexts(6)).log_prob(x), wanted));
    const Flow other = make(Key(2), small(4, 2, DType::float32));
    other.load_weights(path);
    CHECK(same(other.given(contexts(6)).log_prob(x), wanted));
  });
}

TEST_CASE("flows: a large batch is drawn in tiles, with the same results") {
  for (const std::vector<std::int64_t>& hidden : {std::vector<std::int64_t>{}, {3}, {40, 48, 11}}) {
    // With tanh, no unit is flat at the point where the slopes are taken.
    const Flow flow = disturbed(
        maf(Key(1),
            {.features = 5, .layers = 1, .hidden = hidden, .activation = nn::Activation::tanh}));
    const Tensor noise = random_normal(Key(2), {700, 5});
    const auto [x, log_det] =
        function([&](const Tensor& z) { return flow.bijector().forward_and_log_det(z); })(noise);
    CHECK(near(flow.bijector().inverse(x), noise, {1e-11, 1e-12}));
    CHECK(near(flow.bijector().inverse_log_det_jacobian(x), -log_det, {1e-11, 1e-12}));
    // The last feature depends on every one before it that the width allows.
    const Tensor slopes =
        jacobian([&](const Tensor& at) { return flow.bijector().inverse(at); })(x[0]);
    CHECK(all(triu(slopes, 1) == 0).item<bool>());
    CHECK(slopes[4][2].item<double>() != 0);
  }
}

TEST_CASE("flows: the spline is finite and monotone at its knots, ends and beyond") {
  const ScalarMap map = spline({4, 3});
  const auto repeated = [](const Tensor& raw, const Tensor& like) {
    return unstack(
        broadcast_to(expand_dims(astype(raw, like.dtype()), 1), {raw.size(), like.size()}));
  };
  const Tensor raw = 2 * random_normal(Key(1), {11});
  for (const ScalarMap::Function& f : {map.forward, map.inverse}) {
    const Tensor outside = tensor({-3., 3., 10., -1e300, inf});
    CHECK(same(f(outside, repeated(raw, outside)).value, outside));
    CHECK(same(f(outside, repeated(raw, outside)).log_det, zeros({5})));
    const auto total = [&](const Tensor& at) {
      const Tensor x = tensor({0.4, 10.});
      const Mapped mapped = f(x, repeated(at, x));
      return mapped.value + mapped.log_det;
    };
    CHECK(same(abs(jacobian(total)(raw)[1]), zeros({11})));
    CHECK(all(isfinite(jacobian(total)(raw))).item<bool>());

    // With equal sizes the knots are known, and stay where they are.
    const Tensor even = concatenate({zeros({8}), slice(raw, 8, 11)});
    const Tensor knots =
        flatten(outer(tensor({-3., -1.5, 0., 1.5, 3.}), tensor({1 - 0x1p-52, 1., 1 + 0x1p-52})));
    CHECK(near(f(knots, repeated(even, knots)).value, knots, {0, 1e-12}));
    CHECK(all(isfinite(f(knots, repeated(even, knots)).log_det)).item<bool>());

    const Tensor steep = 1e6 * tensor({-1, 1, 1, 1, 1, -1, -1, -1, -1, 1, -1});
    const Tensor x = astype(linspace(-3, 3, 20'001), DType::float32);
    const Mapped mapped = f(x, repeated(steep, x));
    CHECK(all(isfinite(mapped.log_det) && abs(mapped.value) <= 3 + 1e-5).item<bool>());
    CHECK(all(slice(mapped.value, 1, x.size()) >= slice(mapped.value, 0, -1) - 1e-5).item<bool>());
  }
}

TEST_CASE("flows: options that cannot be built") {
  CHECK_ERROR(ValueError, maf(Key(), {}), "features is 0");
  CHECK_ERROR(ValueError, maf(Key(), {.features = 2, .hidden = {8, 0}}), "hidden");
  CHECK_ERROR(ValueError, realnvp(Key(), {.features = 1}), "Autoregressive");
  CHECK_ERROR(ValueError, nsf(Key(), {.features = 2}, {.bins = 1}), "bins is 1");
  CHECK_ERROR(TypeError, maf(Key(), {.features = 2, .dtype = DType::int64}), "int64");
  CHECK_ERROR(ShapeError, glow(Key(), {.image = {6, 6, 1}}), "[6, 6, 1]", "multiples of 4");
  CHECK_ERROR(ShapeError, maf(Key(), {.features = 2}).log_prob(ones({5, 3})), "[5, 3]", "[2]");
  CHECK_ERROR(ValueError, maf(Key(), {.features = 2}).given(ones({3})), "no context");
  CHECK_ERROR(TypeError, Flow(Poisson(1), Exp()), "discrete");
  const Autoregressive layer(Key(), affine(), {.features = 2, .context = 1});
  CHECK_ERROR(ValueError, Chain({Exp(), Invert(layer)}).forward(ones({2})), "given");
  CHECK(Blockwise({Exp(), layer}, {1, 2}).given(ones({4, 1})).forward(ones({3})).shape() ==
        Shape{4, 3});
  CHECK_ERROR(ShapeError, layer.given(ones({4, 1})).forward(ones({3, 2})), "[3, 2]", "[4, 1]");
}
