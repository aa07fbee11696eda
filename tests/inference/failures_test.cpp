#include <credence/credence.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>

namespace {

// The factor of [[x + 1]] does not exist below -1, and the table has no row for x above 2.
void fragile_records(Model& m) {
  const Tensor x = m.sample("x", Normal(0, 1));
  m.record("root", reshape(cholesky(reshape(x + 1, {1, 1})), {}));
  m.record("row", take(tensor({7, 8}), where(x > 2, 2, 0)));
  m.record("twice", 2 * x);
}

void check_records(const Fit& fit) {
  const Tensor x = fit["x"];
  CHECK(near(fit["root"], sqrt(x + 1), {1e-12}));  // NaN where that is
  CHECK(near(fit["row"], where(x > 2, not_a_number, 7)));
  CHECK(same(fit["twice"], 2 * x));
  REQUIRE(fit.failures().size() == 2);
  CHECK(fit.failures()[0].count == sum(x <= -1).item<std::int64_t>());
  CHECK(mentions(to_string(fit.summary()), {"'root' could not be computed", "cholesky", "'row'"}));
}

}  // namespace

TEST_CASE("failures: a record that throws is NaN for that draw alone") {
  const Listener listener;
  const CompiledModel model = compile(fragile_records);
  int unknown_roots = 0;
  const Fit fit = nuts(model, {.draws = 500, .init = {{"x", -3}}, .on_draw = [&](const Draw& draw) {
                                 unknown_roots += isnan(draw.values["root"]).item<bool>() ? 1 : 0;
                               }});
  check_mean(fit["x"], 0);
  check_records(fit);
  CHECK(unknown_roots == fit.failures()[0].count);
  CHECK(mentions(listener.warnings, {"nuts: 'root'"}));
  const ScratchFolder folder;
  fit.save(folder.path() + "/fit");
  check_records(resume(model, Fit::load(folder.path() + "/fit"), {.draws = 100}));
  check_records(laplace(model));
  check_records(smc(model, {.particles = 200}));
}

TEST_CASE("failures: a solver that gives up is counted, and not called a divergence") {
  if (!runs_natively()) return;
  const Listener listener;
  const CompiledModel model = compile([](Model& m) {
    const Tensor rate = m.sample("rate", LogNormal(4, 1));
    const auto decay = [&](const Tensor&, const Tensor& z) { return -rate * z; };
    const Tensor z = odeint(decay, Tensor(1.0), 0, tensor({1.0}),
                            {.max_steps = 80, .method = OdeMethod::nonstiff});
    m.observe("y", Normal(z, 1), zeros({1}));
  });
  const Fit fit = nuts(model, {.draws = 300});
  REQUIRE(fit.failures().size() == 1);
  CHECK(fit.failures()[0].count == fit.divergences());
  CHECK(mentions(fit.summary().warnings.at(0), {"cut off", "odeint", "max_steps"}));
  CHECK(to_string(fit.summary()).find("divergence") == std::string::npos);
  CHECK(mentions(to_string(pathfinder(model).summary()), {"cut off", "odeint"}));
  CHECK(mentions(to_string(smc(model, {.particles = 100}).summary()), {"cut off", "odeint"}));
}
