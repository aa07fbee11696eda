#include <bench/models/multimodal.hpp>
#include <credence/credence.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>

namespace {

// A share `weight` of the mass is a narrow normal at 6, and the rest a wide one at -6.
CompiledModel two_wells(double weight) {
  return compile([=](Model& m) {
    const Tensor x = m.parameter("x");
    m.factor("wells", logaddexp(std::log(weight) + Normal(6, 0.1).log_prob(x),
                                std::log1p(-weight) + Normal(-6, 1).log_prob(x)));
  });
}

double share_above_zero(const Fit& fit) { return mean(where(fit["x"] > 0, 1., 0.)).item<double>(); }

}  // namespace

TEST_CASE("modes: each known mass is met, or warned of") {
  const Listener listener;
  for (const posteriors::Multimodal& target : posteriors::multimodal_targets()) {
    CAPTURE(target.name);
    const Fit fit = nuts(compile(target.model), {.seed = 1});
    REQUIRE(fit.modes().found.size() >= target.masses.size());
    const Summary summary = fit.summary();
    CHECK(to_string(summary).starts_with("The posterior has"));
    if (target.name == "one_factor_100" && !fit.modes().are_shares_right) {  // far from a normal
      CHECK(mentions(summary.warnings.at(0), {"2 modes", "of the mass", "x["}));
      continue;
    }
    // With 400 effective draws, the least that passes without a warning, this is two errors.
    CHECK(target.error_of(fit) < 0.05);
    CHECK(fit.modes().are_shares_right);
  }
}

TEST_CASE("modes: jumps leave the shape of each mode as it is") {
  // Neither is normal, and they overlap enough for chains to cross on foot as well.
  const Mixture law(Categorical(tensor({0.3, 0.7})), {Gumbel(-9, 0.5), StudentT(6, 4, 1.2)});
  const auto model = [&](Model& m) { m.factor("law", law.log_prob(m.parameter("x"))); };
  const Fit fit = nuts(model, {.draws = 5000});
  REQUIRE(fit.modes().found.size() == 2);
  for (const double cut : {-9.5, -8.5, -7., 1., 4., 7.}) check_mean(fit["x"] < cut, law.cdf(cut));
  const Fit fixed = hmc(model, {.draws = 3000, .steps = 3});
  check_mean(fixed["x"] < -3, law.cdf(-3));
}

TEST_CASE("modes: a mode is given up for its mass, and not for its height") {
  // In 40 dimensions the wide mode is 120 nats lower than the narrow one, and has all the mass.
  const auto model = [](Model& m) {
    const Tensor x = m.parameter("x", Support::real(), {40});
    m.factor("both",
             logaddexp(sum(Normal(1, 0.01).log_prob(x)) - 40, sum(Normal(-3, 1).log_prob(x))));
  };
  const Fit fit = nuts(model);
  CHECK(fit.modes().found.empty());
  CHECK(fit.summary().warnings.empty());
  check_mean(mean(fit["x"], -1), -3);
  CHECK(share_above_zero(nuts(two_wells(1e-9))) == 0);
}

TEST_CASE("modes: the prior shows where to look") {
  const auto model = [](Model& m) {
    m.sample("x",
             MixtureSameFamily(Categorical(tensor({0.6, 0.4})), Normal(tensor({0., 5000.}), 1)));
  };
  check_mean(nuts(model)["x"] > 2500, 0.4);
}

TEST_CASE("modes: rings, bananas and funnels are one mode") {
  const Listener listener;
  const std::vector<AnyModel> models{
      [](Model& m) {
        const Tensor x = m.parameter("x", Support::real(), {2});
        m.factor("ring", Normal(3, 0.2).log_prob(sqrt(sum(square(x)))));
      },
      [](Model& m) { m.sample("y", Normal(square(m.sample("x", Normal(0, 1))), 0.3)); },
      [](Model& m) { m.sample("x", Normal(0, exp(m.sample("v", Normal(0, 3)) / 2)), {9}); },
      [](Model& m) { m.sample("x", Laplace(0, 1), {20}); },
      [](Model& m) { m.sample("x", Cauchy(0, 1), {5}); }};
  for (std::size_t i = 0; i < models.size(); ++i) {
    const CompiledModel model = compile(models[i]);
    for (const std::uint64_t seed : {0, 1, 2}) {
      CAPTURE(i, seed);
      CHECK(
          nuts(model, {.chains = 1, .warmup = 20, .draws = 5, .seed = seed}).modes().found.empty());
    }
  }
}

TEST_CASE("modes: no chain starts where rounding ends a funnel") {
  const Listener listener;
  const auto few_groups = [](Model& m) {
    const Tensor mu = m.sample("mu", Normal(0, 1));
    const Tensor x = m.sample("x", Normal(mu, m.sample("tau", HalfNormal(1))), {4});
    m.observe("y", Normal(x, 2), arange(4));
    m.observe("total", Normal(sum(m.sample("w", Normal(0, 1), {2})), 0.05), 1.0);
  };
  const auto scale_by_logarithm = [](Model& m) {
    const Tensor tau = exp(m.sample("log_tau", Normal(0, 1.5)));
    m.record("tau", tau);
    const Tensor x = m.sample("x", Normal(m.sample("mu", Normal(0, 1)), tau), {20});
    m.observe("y", Normal(x, 2), 2.2 * random_normal(Key(20), {20}));
  };
  for (const CompiledModel& model : {compile(few_groups), compile(scale_by_logarithm)}) {
    for (std::uint64_t seed = 0; seed < 24; ++seed) {
      const TensorMap init = seed % 3 == 2 ? TensorMap{{"mu", 1.0}} : TensorMap();
      const Fit fit = nuts(model, {.warmup = 0, .draws = 1, .seed = seed, .init = init});
      CAPTURE(model.dimension(), seed);
      // Either posterior has a mass of 1e-6 at most below this.
      CHECK(min(fit["tau"]).item<double>() > 1e-6);
    }
  }
}

TEST_CASE("modes: more than can be found are warned of") {
  const Listener listener;
  const auto model = [](Model& m) {
    m.factor("signs", Normal(4, 0.2).log_prob(square(m.parameter("x", Support::real(), {12}))));
  };
  const Fit fit = nuts(model, {.warmup = 50, .draws = 50});
  CHECK_FALSE(fit.modes().is_complete);
  CHECK(mentions(fit.summary().warnings.at(0), {"at least", "too many modes"}));
  CHECK(mentions(listener.warnings, {"too many modes"}));
}

TEST_CASE("modes: chains stay where they are put, and the fit says what they miss") {
  const Listener listener;
  const Fit fit = nuts(two_wells(0.25), {.init = {{"x", 6}}});
  CHECK(share_above_zero(fit) == 1);
  const std::vector<PosteriorMode>& found = fit.modes().found;
  REQUIRE(found.size() == 2);
  CHECK(near(found[0].weight, 0.75, {0, 0.02}));
  CHECK(near(found[0].means["x"], -6, {0, 0.6}));  // four errors of a mean of 50
  CHECK(found[1].share == 1);
  CHECK(mentions(fit.summary().warnings.at(0), {"2 modes", "% of the mass and 0% of the draws"}));
  const ScratchFolder folder;
  fit.write_report(folder.path() + "/report.html");
  const std::string page = folder.read("report.html");
  CHECK(page.find("2 modes") < page.find("<table"));
  CHECK_FALSE(laplace(two_wells(0.25), {.init = {{"x", 6}}}).modes().are_shares_right);
}

TEST_CASE("modes: threads, replicas, saving and resuming change no draw") {
  const Listener listener;
  const CompiledModel model = two_wells(0.4);
  const Fit whole = nuts(model, {.warmup = 20, .draws = 400, .threads = 1});
  const ScratchFolder folder;
  nuts(model, {.warmup = 20, .draws = 10, .threads = 3, .strategy = Strategy::mirrored(2)})
      .save(folder.path() + "/fit");
  const Fit part = Fit::load(folder.path() + "/fit");
  CHECK_FALSE(part.modes().are_shares_right);
  CHECK(same(part.modes().found.at(1).means["x"], whole.modes().found.at(1).means["x"]));
  const Fit resumed = resume(model, part, {.draws = 390});
  CHECK(same(resumed["x"], whole["x"]));
  CHECK(same(resumed.run().statistics["mode"] == 1, whole["x"] > 0));
  CHECK(to_string(resumed.summary()) == to_string(whole.summary()));
}

TEST_CASE("modes: a density of the user's own") {
  const LogDensity density = two_wells(0.7).log_density();
  check_mean(nuts({density, 1})["x"] > 0, 0.7);
}

TEST_CASE("modes: the approximations weigh them, and agree on the evidence") {
  const Listener listener;
  const CompiledModel model = two_wells(0.2);
  for (const Fit& fit : {laplace(model), pathfinder(model), advi(model)}) {
    CAPTURE(fit.approximation().method);
    CHECK(near(share_above_zero(fit), 0.2, {0, 0.02}));
    CHECK(near(fit.approximation().log_evidence, 0, {0, 0.01}));
    CHECK(fit.modes().found.size() == 2);
    CHECK(fit.modes().are_shares_right);
  }
  CHECK(near(find_map(model)["x"], 6, {1e-6}));
  CHECK(mentions(listener.warnings, {"find_map", "2 modes", "20% of the mass"}));
}

TEST_CASE("find_map: a component that shrinks onto one point is not the mode") {
  const Listener listener;
  const Tensor y = concatenate({random_normal(Key(1), {30}) - 4, random_normal(Key(2), {30}) + 4});
  const auto model = [&](Model& m) {
    const Tensor means =
        m.sample("means", Normal(0, 5), {.shape = {2}, .support = Support::ordered()});
    const Tensor scales = m.sample("scales", HalfNormal(5), {2});
    m.observe("y", MixtureSameFamily(Categorical(tensor({0.5, 0.5})), Normal(means, scales)), y);
  };
  const CompiledModel compiled = compile(model);
  for (const std::uint64_t seed : {0, 1, 2, 3}) {
    CHECK(near(find_map(compiled, {.seed = seed})["means"], mean(reshape(y, {2, 30}), 1), {0.01}));
  }
}

TEST_CASE("nuts: a density that is finite only far from the origin, or only near it") {
  const Listener listener;
  const auto far = [](Model& m) {
    const Tensor size = m.parameter("size", Support::positive());
    m.factor("floor", where(size < 50, -inf, -square(size - 60)));
  };
  check_mean(nuts(far)["size"], 60);
  const auto close = [](Model& m) {
    const Tensor x = m.parameter("x", Support::real(), {50});
    m.factor("box", where(abs(x) < 0.1, Normal(0, 0.01).log_prob(x), -inf));
  };
  check_mean(mean(square(nuts(close)["x"]), -1), 1e-4);
}

TEST_CASE("modes: data far out in the tail of a robust prior") {
  const Listener listener;
  for (const double place : {1e3, -3e7}) {
    const CompiledModel model = compile([&](Model& m) {
      m.observe("y", StudentT(4, m.sample("x", StudentT(4, 0, 1)), 10), full({3}, place));
    });
    CHECK(near(mean(nuts(model)["x"]), place, {0, 1}));  // its sd is 6, and its error 0.15
    CHECK(near(find_map(model)["x"], place, {0, 1}));
  }
}

TEST_CASE("modes: a frequency among thousands is found, or warned of") {
  const Listener listener;
  const Tensor times = 2000 * random_uniform(Key(1), {40});
  const Tensor y = sin(1.7 * times) + (0.3 * random_normal(Key(2), {40}));
  const CompiledModel model = compile([&](Model& m) {
    m.observe("y", Normal(sin(m.sample("f", Uniform(0, 12)) * times), 0.3), y);
  });
  for (const std::uint64_t seed : {0, 1, 2, 3}) {
    const Fit fit = nuts(model, {.warmup = 200, .draws = 100, .seed = seed});
    CHECK((near(mean(fit["f"]), 1.7, {1e-3}) || !fit.modes().is_complete));
  }
}

TEST_CASE("modes: three clusters in raw units, under a wide prior") {
  const Listener listener;
  const Tensor centres = tensor({{1000.}, {1100.}, {1200.}});
  const Tensor y = centres + (10 * random_normal(Key(1), {3, 30}));
  const auto clusters = [&](const Support& support) {
    return compile([&](Model& m) {
      const Tensor x = m.sample("x", Normal(1000, 500), {.shape = {3}, .support = support});
      const Categorical weights(m.sample("w", Dirichlet(ones({3}))));
      m.observe("y", MixtureSameFamily(weights, Normal(x, m.sample("s", HalfNormal(50)))),
                flatten(y));
    });
  };
  const CompiledModel ordered = clusters(Support::ordered());
  const CompiledModel free = clusters(Support::real());
  for (const std::uint64_t seed : {0, 1, 2}) {
    CAPTURE(seed);
    CHECK(near(find_map(ordered, {.seed = seed})["x"], mean(y, 1), {0, 0.1}));
    const Fit one = laplace(ordered, {.seed = seed});
    const Fit all = laplace(free, {.seed = seed});
    CHECK(all.modes().found.size() == 6);
    CHECK(near(all.approximation().log_evidence - one.approximation().log_evidence, std::log(6),
               {0, 0.1}));
  }
}

TEST_CASE("laplace: it says when a normal will not do, and draws nothing impossible") {
  const Listener listener;
  const auto conflict = [](Model& m) {
    m.observe("y", Cauchy(m.sample("x", Cauchy(0, 1)), 0.5), Tensor(20.0));
  };
  const Fit lumpy = laplace(conflict);
  CHECK_FALSE(lumpy.summary().warnings.empty());
  const Fit skewed = laplace([](Model& m) { m.sample("x", Exponential(1)); });
  CHECK_FALSE(skewed.summary().warnings.empty());
  const Fit cut = laplace(
      [](Model& m) { m.factor("cut", where(m.sample("x", Normal(0, 1)) > -0.5, 0, -inf)); });
  CHECK(near(mean(cut["x"]), 0.5091604338370335, {0, 0.06}));  // over four errors
  CHECK(cut.summary().warnings.empty());
}

TEST_CASE("find_map: numbers in large units, and a slope that only fades") {
  const Listener listener;
  const Tensor y = 1.7e9 + (100 * (arange(30) - 14.5));
  const MapEstimate times = find_map([&](Model& m) {
    m.observe("y", Normal(m.parameter("x"), m.parameter("s", Support::positive())), y);
  });
  CHECK(near(times["s"], stddev(y), {1e-5}));
  CHECK(times.summary.converged);
  const MapEstimate separated = find_map([](Model& m) {
    m.observe("y", Bernoulli::from_logits(m.parameter("b") * tensor({-1., 2.})), tensor({0, 1}));
  });
  CHECK_FALSE(separated.summary.converged);
}
