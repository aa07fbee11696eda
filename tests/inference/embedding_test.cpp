#include <atomic>
#include <tests/support/conjugate.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>
#include <thread>

namespace {

void check_same_draws(const Fit& got, const Fit& wanted) {
  for (const Quantity& site : wanted.quantities()) CHECK(same(got[site.name], site.draws));
  for (const auto& [name, values] : wanted.run().statistics) {
    CHECK(same(got.run().statistics[name], values));
  }
  CHECK(got.run().chains[0].gradient_evaluations == wanted.run().chains[0].gradient_evaluations);
}

// It has a discrete site, and correlations for the metric to learn.
CompiledModel resumable() {
  return compile([](Model& m) {
    const Conjugate regression;
    regression(m);
    m.sample("coin", Bernoulli(0.5));
  });
}

}  // namespace

TEST_CASE(
    "bind: whole numbers may become fractions, with one trace for each kind on many threads") {
  std::atomic<int> traces = 0;
  const CompiledModel model = compile(
      [&](Model& m, const TensorMap& d) {
        ++traces;
        m.observe("y", Normal(take(m.parameter("mu", Support::real(), {2}), d["g"]), 1), d["y"]);
      },
      parse_json(R"({"g": [0, 1], "y": [30, 2]})"));
  std::vector<double> slopes(8);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 8; ++i) {
      threads.emplace_back([&, i] {
        const TensorMap data = parse_json(i % 2 == 0 ? R"({"g": [1, 0], "y": [2, 30.5]})"
                                                     : R"({"g": [0, 0, 1], "y": [30, 1, 2]})");
        std::vector<double> gradient(2);
        model.bind(data).log_density()(std::vector{0., 0.}, gradient);
        slopes[i] = gradient[0];
      });
    }
  }
  CHECK(slopes == std::vector{30.5, 31., 30.5, 31., 30.5, 31., 30.5, 31.});
  CHECK(traces == 3);
}

TEST_CASE("bind: a model that needs integers keeps them") {
  int traces = 0;
  const auto seeded = [&](Model& m, const TensorMap& d) {
    ++traces;
    m.sample("x", Normal(random_normal(Key(1).fold_in(d["step"])), 1));
  };
  const CompiledModel model = compile(seeded, {{"step", 1}});
  const int first = traces;
  CHECK(near(find_map(model.bind({{"step", 2}}))["x"], random_normal(Key(1).fold_in(2)), {1e-7}));
  CHECK(traces == first);
}

TEST_CASE("nuts: a density of the user's own") {
  const LogDensity density = [](std::span<const double> x, std::span<double> gradient) {
    if (x[1] > 50) throw DomainError("far out");
    gradient[0] = 3 - x[0];
    gradient[1] = -x[1] / 4;
    return -((x[0] - 3) * (x[0] - 3) / 2) - (x[1] * x[1] / 8);
  };
  const Fit fit = nuts({density, 2}, {.init = {{"x", tensor({1., 1.})}}});
  check_mean(fit["x"], tensor({3., 0.}));
  check_mean(square(fit["x"]), tensor({10., 4.}));
  CHECK(same(fit.run().chains[0].start["x"], tensor({1., 1.})));
  check_same_draws(resume({density, 2}, hmc({density, 2}, {.draws = 5}), {.draws = 5}),
                   hmc({density, 2}, {.draws = 10}));
  CHECK_ERROR(ValueError, nuts({density, 2}, {.init = {{"x", tensor({1., 99.})}}}),
              "supplied start");
  CHECK_ERROR(ValueError, nuts({density, 2}, {.init = {{"y", zeros({2})}}}), "'y'", "'x'");
  CHECK_ERROR(ValueError, nuts({density, 0}), "dimension");
}

TEST_CASE("nuts: thinning keeps every third draw, and the callback sees each") {
  const CompiledModel model = resumable();
  const Fit whole = nuts(model, {.chains = 2, .warmup = 100, .draws = 30});
  std::vector<Draw> seen;
  const Fit thinned = nuts(
      model, {.chains = 2, .warmup = 100, .draws = 10, .thin = 3, .on_draw = [&](const Draw& draw) {
                seen.push_back(draw);
              }});
  CHECK(same(thinned["w"], slice(whole["w"], 2, 30, {.axis = 1, .step = 3})));
  REQUIRE(seen.size() == 20);
  for (const Draw& draw : seen) {
    CHECK(same(draw.values["w"], thinned["w"][draw.chain][draw.index]));
    CHECK(same(draw.values["coin"], thinned["coin"][draw.chain][draw.index]));
  }
  CHECK_ERROR(ValueError, nuts(model, {.thin = 0}), "thin");
  CHECK_ERROR(std::out_of_range,
              nuts(model, {.on_draw = [](const Draw&) { throw std::out_of_range("mine"); }}),
              "mine");
}

TEST_CASE("resume: a stopped run, saved and loaded, ends as if it had never stopped") {
  const CompiledModel model = resumable();
  const ScratchFolder folder;
  for (const Metric metric : {Metric::diagonal, Metric::dense}) {
    NutsOptions options{.chains = 3,
                        .warmup = 150,
                        .draws = 200,
                        .seed = ~0ULL,
                        .threads = 2,
                        .metric = metric,
                        .thin = 2};
    const Fit unbroken = nuts(model, options);
    std::stop_source source;
    int seen = 0;
    options.stop = source.get_token();
    options.on_draw = [&](const Draw&) { ++seen == 50 && source.request_stop(); };
    const Fit part = nuts(model, options);
    REQUIRE(part.was_stopped());
    CHECK(part.draws() * 3 == seen);
    CHECK(mentions(part.summary().warnings.at(0), {"stopped", "200"}));
    part.save(folder.path() + "/fit");
    const Fit finished = resume(model, Fit::load(folder.path() + "/fit"));
    check_same_draws(finished, unbroken);
    CHECK_FALSE(finished.was_stopped());
    CHECK(resume(model, finished).draws() == 200);
  }
}

TEST_CASE("resume: a stop in warmup, and another model") {
  const CompiledModel model = resumable();
  std::stop_source source;
  source.request_stop();
  const Fit none = nuts(model, {.stop = source.get_token()});
  CHECK(none["w"].shape() == Shape{4, 0, 3});
  CHECK(mentions(to_string(none.summary()), {"stopped after 0"}));
  const ScratchFolder folder;
  none.write_report(folder.path() + "/report.html");
  none.write_stan_csv(folder.path());
  none.save(folder.path() + "/fit");
  CHECK(same(resume(model, Fit::load(folder.path() + "/fit"))["w"], nuts(model)["w"]));

  const Fit fit = nuts(model, {.warmup = 50, .draws = 5});
  Conjugate other;
  other.y = other.y + 1;
  CHECK_ERROR(ValueError, resume(compile(other), fit, {.draws = 5}), "log density", "data");
  CHECK_ERROR(ValueError,
              resume(compile([](Model& m) { m.sample("w", Normal(0, 1)); }), fit, {.draws = 5}),
              "[3]", "[1]");
}
