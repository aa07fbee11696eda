#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

namespace {

void funnel_in_ten(Model& m) {
  const Tensor top = m.sample("top", Normal(0, 3));
  m.sample("x", Normal(0, exp(top / 2)), {9});
}

// One affine layer that is y = (x0, x1 + x0), whatever way it was built.
Flow shear(std::int64_t context = 0) {
  Flow flow = flows::maf(Key(), {.features = 2, .context = context, .layers = 1, .hidden = {}});
  Tensor kernel = outer(one_hot(0, 2 + context), one_hot(1, 4));
  if (context > 0) kernel += outer(one_hot(2, 3), one_hot(0, 4));  // and y0 gains the context
  flow.variables()[0].assign(kernel);
  return flow;
}

Verdict has_moments(const Fit& fit, const std::string& name, double centre, double spread) {
  const SummaryRow row = fit.summary()[name];
  const Tensor squares = square(
      reshape(fit[name.substr(0, name.find('['))], {fit.chains(), fit.draws(), -1}) - centre);
  const Tensor own = take(squares, -1 + squares.shape(2), 2);  // the last entry
  if (Verdict verdict = near(row.mean, centre, {0, 4.5 * row.mcse}); !verdict) return verdict;
  return near(mean(own), spread * spread, {0, 4.5 * mcse_mean(own).item<double>()});
}

}  // namespace

TEST_CASE("neutra: recovers the top of Neal's funnel in ten dimensions") {
  if (!runs_natively()) return;
  const CompiledModel model = compile(funnel_in_ten);
  const FlowApproximation found = flow_vi(model, {.seed = 1});
  CHECK(found.fit.approximation().elbo > -0.3);
  const Fit fit = neutra(model, found.flow, {.seed = 2});
  CHECK(has_moments(fit, "top", 0, 3));
  CHECK(fit.summary()["top"].ess_bulk > 1000);
  CHECK(fit.summary()["top"].rhat < 1.01);
}

TEST_CASE("flow_vi and neutra: a conjugate model with a constraint") {
  if (!runs_natively()) return;
  const Tensor y = tensor({800., 2500.});
  const CompiledModel model =
      compile([&](Model& m) { m.observe("y", Exponential(m.sample("rate", Gamma(1, 700))), y); });
  const FlowApproximation found = flow_vi(
      model,
      {.flow = flows::nsf(Key(1), {.features = 1, .layers = 1, .hidden = {}, .act_norm = true}),
       .steps = 1500,
       .learning_rate = 0.05});
  const Approximation& quality = found.fit.approximation();
  const double evidence = std::log(700 * 2 / std::pow(4000, 3));
  CHECK(near(quality.log_evidence, evidence, {0, (4.5 * quality.log_evidence_se) + 1e-3}));
  CHECK(near(quality.elbo, evidence, {0, 0.02}));
  CHECK(found.elbo.size() == 1500);
  // The draws are exact through a flow that fits badly, too.
  const Fit fit =
      neutra(model, Flow(Shape{1}, SinhArcsinh(0.5, 1.2)), {.seed = 3, .init = {{"rate", 0.001}}});
  CHECK(has_moments(fit, "rate", 3.0 / 4000, std::sqrt(3) / 4000));
  CHECK(near(fit.run().chains[0].start["rate"], 0.001, {1e-10}));

  CHECK_ERROR(ShapeError, neutra(model, shear()), "[2]", "model.dimension()");
  CHECK_ERROR(ValueError, neutra(model, Flow(Shape{1}, Exp())), "all real numbers");
  CHECK_ERROR(ValueError, flow_vi(model, {.steps = 0}), "steps is 0");
}

TEST_CASE("a flow as a prior and as a likelihood") {
  const Flow prior = shear();
  CHECK(has_moments(nuts([&](Model& m) { m.sample("x", prior); }, {.seed = 1}), "x[1]", 0,
                    std::sqrt(2)));
  const Flow likelihood = shear(1);
  const auto model = [&](Model& m) {
    const Tensor shift = m.sample("shift", Normal(0, 1), {1});
    m.observe("y", likelihood.given(shift), tensor({{1., 0.3}, {2., -1.}, {3., 5.}}));
  };
  CHECK(has_moments(nuts(model, {.seed = 2}), "shift[0]", 1.5, 0.5));
}

TEST_CASE("flow_vi and neutra: take a model function, as nuts does") {
  const auto open = [](Model& m, const TensorMap& d) { m.sample("x", Normal(d["mean"], 1)); };
  const auto closed = [&](Model& m) { open(m, {{"mean", 3.0}}); };
  const TensorMap data{{"mean", 3.0}};
  const FlowApproximation found = flow_vi(open, data, {.steps = 2, .draws = 50});
  CHECK(near(found.fit["x"], flow_vi(closed, {.steps = 2, .draws = 50}).fit["x"], {1e-4}));
  const NutsOptions options{.chains = 1, .warmup = 0, .draws = 3};
  CHECK(
      near(neutra(open, found.flow, data, options)["x"], neutra(closed, found.flow, options)["x"]));
}
