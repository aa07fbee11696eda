#include <cmath>
#include <credence/credence.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <sstream>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

using Names = std::vector<std::string>;

// Rows dealt in turn to `groups` groups, whose intercepts and slopes vary by `spread`.
Table grouped_rows(std::int64_t rows, std::int64_t groups, double spread) {
  const Key key(7);
  const Tensor g = remainder(arange(rows), groups);
  const Tensor x = 2 + random_normal(key.fold_in(0), {rows});
  const Tensor effects = take(spread * random_normal(key.fold_in(1), {2, groups}), g, 1);
  const Tensor mean = effects[0] + ((0.5 + (0.3 * effects[1])) * (x - 2));
  const Tensor y = mean + random_normal(key.fold_in(2), {rows});
  Table table;
  table.add("g", g)
      .add("h", remainder(floor_divide(arange(rows), groups), 2))
      .add("x", x)
      .add("y", y);
  table.add("z", random_uniform(key.fold_in(3), {rows})).add("grade", clip(round(y), -1, 2));
  return table.add("count", Poisson::from_log_rate(mean).sample(key.fold_in(4)));
}

Fit one_draw(const TensorMap& values) {
  return Fit::from_draws(tree_map(
      [](const Tensor& x) { return reshape(astype(x, DType::float64), Shape{1, 1} + x.shape()); },
      values));
}

const AnyDistribution& prior_of(const Regression& model, const std::string& name) {
  const auto found = std::ranges::find(model.priors(), name, &NamedPrior::name);
  REQUIRE(found != model.priors().end());
  return found->distribution;
}

Fit quick_fit(const Regression& model) {
  return nuts(model, {.chains = 2, .warmup = 400, .draws = 500, .seed = 1});
}

// What `run` logs.
std::string messages_of(const std::function<void()>& run) {
  std::string all;
  const LogSink previous = set_log_sink([&](LogKind, std::string_view text) { all += text; });
  run();
  set_log_sink(previous);
  return all;
}

}  // namespace

TEST_CASE("Regression: the density is that of the model written out, with rstanarm's scales") {
  const Table table = grouped_rows(24, 3, 1);
  const Regression model("y ~ x + offset(z) + (1 + x | g) + (1 | g:h)", table,
                         {.priors = {{"cor(g)", LKJ(2, 3)}, {"sd", Normal(0, 2)}}});
  const Tensor x = table["x"];
  const Tensor y = table["y"] - table["z"];
  const Tensor u = tensor({{0.3, -0.2}, {-1., 0.4}, {0.5, 0.1}});
  const Tensor v = linspace(-0.5, 0.7, 6);
  const Tensor correlation = tensor({{1., -0.4}, {-0.4, 1.}});
  const Tensor scales = tensor({0.9, 0.3, 0.6});
  const Tensor unit = stddev(y, 0, {.ddof = 1});
  const Tensor own = take(u, table["g"]);
  const Tensor eta = 0.2 + (0.7 * x) + take(own, 0, 1) + (take(own, 1, 1) * x) +
                     take(v, (2 * table["g"]) + table["h"]);
  const Tensor wanted = sum(Normal(eta, 1.3).log_prob(y)) + Exponential(1 / unit).log_prob(1.3) +
                        Normal(mean(y), 2.5 * unit).log_prob(0.2 + (0.7 * mean(x))) +
                        Normal(0, 2.5 * unit / stddev(x, 0, {.ddof = 1})).log_prob(0.7) +
                        sum(HalfNormal(2).log_prob(scales)) + LKJ(2, 3).log_prob(correlation) +
                        sum(Normal(0, 0.6).log_prob(v)) +
                        sum(MultivariateNormal(zeros({2}), correlation * outer(slice(scales, 0, 2),
                                                                               slice(scales, 0, 2)))
                                .log_prob(u));
  CHECK(near(log_joint(model, {{"sigma", 1.3},
                               {"Intercept", 0.2},
                               {"b", tensor({0.7})},
                               {"sd(1|g)", 0.9},
                               {"sd(x|g)", 0.3},
                               {"sd(1|g:h)", 0.6},
                               {"cor(g)", correlation},
                               {"1|g", take(u, 0, 1)},
                               {"x|g", take(u, 1, 1)},
                               {"1|g:h", v}}),
             wanted, {1e-12}));
}

TEST_CASE("Regression: each family has its likelihood, with weights, censoring and a scale") {
  const Table table = parse_csv(
      "x,y,p,n,k,word,kind,top,w\n-1,0.5,0.2,5,1,lo,left,,2\n0,2,0.5,4,0,hi,none,,0\n1,1.5,0.9,6,6,"
      "mid,right,,1\n"
      "2,3,0.6,3,2,hi,interval,4,0.5\n");
  const Tensor x = table["x"];
  const Tensor y = table["y"];
  const Tensor k = table["k"];
  const Tensor eta = 0.3 - (0.4 * x);
  const auto check = [&](const char* formula, const RegressionOptions& options, TensorMap values,
                         const Tensor& wanted) {
    CAPTURE(formula);
    values.set("Intercept", 0.3);
    values.set("b", tensor({-0.4}));
    const Regression model(formula, table, options);
    CHECK(near(flatten(log_likelihood(model, one_draw(values))[model.response_name()]), wanted,
               {1e-10}));
    return flatten(model.expected(one_draw(values), table.select({"x"}), Key(1)));
  };
  CHECK(near(
      check("y ~ x", {Family::student}, {{"sigma", 2}, {"nu", 4}}, StudentT(4, eta, 2).log_prob(y)),
      eta, {1e-12}));
  CHECK(near(check("k > 1 ~ x", {Family::bernoulli}, {},
                   log(where(k > 1, sigmoid(eta), 1 - sigmoid(eta)))),
             sigmoid(eta)));
  for (const char* formula : {"k | trials(n) ~ x", "cbind(k, n - k) ~ x"}) {
    CHECK(
        near(check(formula, {Family::binomial}, {}, Binomial(table["n"], sigmoid(eta)).log_prob(k)),
             sigmoid(eta)));
  }
  CHECK(
      near(check("k ~ x", {Family::poisson}, {}, (k * eta) - exp(eta) - lgamma(k + 1)), exp(eta)));
  check("k ~ x", {Family::negative_binomial}, {{"shape", 3}},
        NegativeBinomial2(exp(eta), 3).log_prob(k));
  check("y ~ x", {Family::gamma}, {{"shape", 3}}, Gamma(3, 3 / exp(eta)).log_prob(y));
  check("p ~ x", {Family::beta}, {{"phi", 5}},
        Beta(5 * sigmoid(eta), 5 - (5 * sigmoid(eta))).log_prob(table["p"]));
  check("log(y) ~ x", {.scale = "sigma ~ w"}, {{"sigma_Intercept", -1}, {"sigma_b", tensor({0.5})}},
        Normal(eta, exp((0.5 * table["w"]) - 1)).log_prob(log(y)));

  const Normal normal(eta, 2);
  check("y | cens(kind, top) + weights(w) ~ x", {}, {{"sigma", 2}},
        table["w"] * log(stack({normal.cdf(y)[0], normal.prob(y)[1], 1 - normal.cdf(y)[2],
                                normal.cdf(4)[3] - normal.cdf(3)[3]})));
  const Poisson counts(exp(eta));
  check("k | cens(kind, top) ~ x", {Family::poisson}, {},
        log(stack({counts.cdf(1)[0], counts.prob(0)[1], 1 - counts.cdf(5)[2],
                   counts.cdf(4)[3] - counts.cdf(1)[3]})));

  const Tensor below =
      pad(pad(sigmoid(tensor({-1., 0.5}) + expand_dims(0.4 * x, 1)), 1, 0, {.axis = 1}), 0, 1,
          {.axis = 1, .value = 1});
  const Tensor ordered = slice(below, 1, 4, {.axis = 1}) - slice(below, 0, 3, {.axis = 1});
  CHECK(near(check("ordered(word, levels = c('lo', 'mid', 'hi')) ~ x", {Family::ordinal},
                   {{"cutpoints", tensor({-1., 0.5})}},
                   log(sum(ordered * one_hot(tensor({0, 2, 1, 2}), 3), 1))),
             flatten(ordered), {1e-12}));
  const Tensor classes = softmax(stack({0 * x, 1 + (2 * x), -x}, 1));
  CHECK(near(check("word ~ x", {Family::categorical},
                   {{"lo_Intercept", 1},
                    {"lo_b", tensor({2.})},
                    {"mid_Intercept", 0},
                    {"mid_b", tensor({-1.})}},
                   log(sum(classes * one_hot(tensor({1, 0, 2, 0}), 3), 1))),
             flatten(classes), {1e-12}));
}

TEST_CASE("Regression: the sampler's coordinates carry their whole Jacobian") {
  const Table table = grouped_rows(24, 3, 1);
  const std::vector<Regression> models{
      {"grade ~ x + s(z, k = 5) + (1 + x | g) + (1 | g:h) + (1 | h)",
       table,
       {.family = Family::ordinal, .priors = {{"b[x]", HalfNormal(1)}, {"b", StudentT(3, 0, 1)}}}},
      {"y | cens(h) ~ x + (x || g)",
       table,
       {.scale = "~ (1 | g)", .priors = {{"Intercept", Uniform(-5, 5)}}}}};
  for (const Regression& model : models) {
    const CompiledModel compiled = compile(model);
    const Tensor point = 0.5 * random_normal(Key(1), {compiled.dimension()});
    const auto values_at = [&](const Tensor& at) { return compiled.constrain(at.data<double>()); };
    const auto free_entries = [&](const Tensor& at) {
      std::vector<Tensor> parts;
      for (const auto& [name, value] : values_at(at)) {
        parts.push_back(flatten(name == "cor(g)" ? value[1][0] : value));
      }
      return concatenate(parts);
    };
    std::vector<Tensor> jacobian;
    for (const Tensor& step : unstack(1e-5 * eye(point.size()))) {
      jacobian.push_back((free_entries(point + step) - free_entries(point - step)) / 2e-5);
    }
    std::vector<double> gradient(point.size());
    CHECK(near(compiled.log_density()(point.data<double>(), gradient),
               log_joint(model, values_at(point)) + slogdet(stack(jacobian)).log_abs_det,
               {0, 1e-6}));
    CHECK(near(tensor(compiled.unconstrain(values_at(point))), point, {0, 1e-9}));
  }
}

TEST_CASE("Regression: the effects of one Gaussian factor are standard normal to a sampler") {
  const CompiledModel compiled =
      compile(Regression("y | weights(z) ~ x + (1 + x + h | g)", grouped_rows(50, 7, 2)));
  const Tensor point = random_normal(Key(2), {compiled.dimension()});
  std::vector<double> gradient(point.size());
  compiled.log_density()(point.data<double>(), gradient);
  CHECK(near(slice(tensor(gradient), -21, point.size()), -slice(point, -21, point.size()),
             {0, 1e-8}));
}

TEST_CASE("Regression: groups with few data or many sample well, in any units") {
  for (const auto& [rows, groups, spread, unit] :
       {std::tuple(60, 30, 0.1, 1e9), std::tuple(1200, 4, 3., 1e-9)}) {
    CAPTURE(rows);
    Table table = grouped_rows(rows, groups, spread);
    table.add("scaled", unit * (100 + table["y"]));
    const Summary summary = nuts(Regression("scaled ~ 1 + (1 | g)", table), {.seed = 1}).summary();
    CAPTURE(summary.warnings);
    CHECK(summary.warnings.empty());
    // In a balanced design, the intercept is symmetric about the mean.
    CHECK(
        near(summary["Intercept"].mean, mean(table["scaled"]), {0, 4 * summary["Intercept"].mcse}));
    CHECK(summary["sd(1|g)"].ess_bulk > 1000);
  }
}

TEST_CASE("Regression: a slope that varies among few groups is sampled well") {
  const Summary summary =
      nuts(Regression("y ~ x + (x || g)", grouped_rows(600, 4, 1)), {.seed = 1}).summary();
  CAPTURE(summary.warnings);
  CHECK(summary.warnings.empty());
  CHECK(summary["b[x]"].ess_bulk > 1000);
}

TEST_CASE("Regression: known groups keep their effects, and new ones draw theirs") {
  const Table table = grouped_rows(200, 20, 1);
  const Regression model("count ~ x + (1 + x | g)", table, {.family = Family::poisson});
  const Fit fit = quick_fit(model);
  CHECK(fit.divergences() == 0);
  const Table fresh = parse_csv("g,x\n013,1\n99,1\n99,3\n");
  const Tensor eta = model.linear_predictor(fit, fresh, Key(1));
  const Tensor typical =
      model.linear_predictor(fit, fresh.drop({"g"}), Key(1), {.group_effects = false});
  CHECK(near(take(typical, 2, 2), fit["Intercept"] + (3 * fit.select("b", {"x"})), {0, 1e-12}));
  const std::vector<Tensor> effects = unstack(eta - typical, 2);
  CHECK(near(effects[0], fit.select("1|g", {"13"}) + fit.select("x|g", {"13"}), {0, 1e-12}));
  // Both rows of the new group share one pair of effects, which is normal with the fit's
  // covariance.
  const Tensor slope = (effects[2] - effects[1]) / 2;
  const Tensor first = (effects[1] - slope) / fit["sd(1|g)"];
  const Tensor r = fit.select("cor(g)", {"1", "x"});
  const Tensor second = ((slope / fit["sd(x|g)"]) - (r * first)) / sqrt(1 - square(r));
  for (const Tensor& z : {first, second, (first + second) / std::sqrt(2)}) {
    CHECK(stats::ks_test(flatten(z), Normal(0, 1)).p_value > 1e-3);
  }
  const Tensor rate = model.expected(fit, fresh, Key(1));
  CHECK(near(rate, exp(eta)));
  const Tensor counts = take(model.predict(fit, fresh, Key(1)), 0, 2);
  CHECK(near(mean(counts), mean(take(rate, 0, 2)),
             {0, 4 * std::sqrt(mean(counts).item<double>() / 1000)}));
  const Regression some = model.with_rows(table.rows_at(tensor({5, 2})));
  CHECK(near(log_likelihood(some, fit)["count"],
             take(log_likelihood(model, fit)["count"], tensor({5, 2}), 2), {1e-10}));
  CHECK_ERROR(ValueError, model.with_rows(fresh).response(), "no 'count'");
  CHECK_ERROR(ValueError, model.expected(fit, fresh.drop({"g"}), Key(1)), "no column 'g'");
}

TEST_CASE("Regression: a smooth finds a curve, which conditional effects show") {
  const Tensor x = linspace(0, 8, 300);
  std::vector<std::string> kinds(300, "<plain>");
  for (std::size_t i = 0; i < kinds.size(); i += 3) kinds[i] = "rich";
  Table table = Table().add("x", x).add_text("kind", kinds).add("z", random_normal(Key(1), {300}));
  table.add("y", sin(x) + (2 * table.factor("kind").codes) + (0.2 * random_normal(Key(2), {300})));
  const Regression model("y ~ s(x) + kind * z", table);
  const Fit fit = quick_fit(model);
  CHECK(fit.divergences() == 0);
  const std::vector<EffectPlot> plots = model.conditional_effects(fit);
  REQUIRE(plots.size() == 4);
  const Tensor curve = plots[0].curves.at(0).draws;
  CHECK(all(abs(mean(curve, {0, 1}) - sin(tensor(plots[0].x))) < 4 * stddev(curve, {0, 1}))
            .item<bool>());
  CHECK(max(stddev(curve, {0, 1})).item<double>() < 0.1);
  CHECK(plots[1].categories == Names{"<plain>", "rich"});
  const Tensor by_kind = plots[1].curves.at(0).draws;
  CHECK(near(take(by_kind, 1, 2) - take(by_kind, 0, 2),
             fit.select("b", {"kindrich"}) + (mean(table["z"]) * fit.select("b", {"kindrich:z"})),
             {1e-10}));
  CHECK((plots[3].x_name == "z" && plots[3].curves.at(1).label == "kind = rich"));
  const ScratchFolder folder;
  fit.write_report(folder.path() + "/report.html", {.sites = {"b"}, .effects = plots});
  CHECK(mentions(folder.read("report.html"), {"kind = &#60;plain&#62;"}));
  CHECK_ERROR(ValueError, model.conditional_effect(fit, "y"), "'y'", "'x', 'kind', 'z'");

  // Beyond the data, it goes on along its tangent.
  const Table beyond = Table()
                           .add("x", tensor({8 - 1e-6, 8., 20.}))
                           .add("z", zeros({3}))
                           .add_text("kind", Names(3, "rich"));
  const Tensor ends = model.expected(fit, beyond, Key(1))[0][0];
  CHECK(near((ends[2] - ends[1]) / 12, (ends[1] - ends[0]) / 1e-6, {1e-4}));
}

TEST_CASE("Regression: priors are printed, replaced and drawn from") {
  Table table = grouped_rows(40, 4, 1);
  const Regression model(
      "grade ~ x + z + h + (1 | g)", table,
      {.family = Family::ordinal, .priors = {{"b[z]", Uniform(1, 2)}, {"b", Normal(5, 0.1)}}});
  std::ostringstream text;
  text << model;
  CHECK(mentions(text.str(), {"ordinal, with the levels -1, 0, 1, 2", "4 levels of g",
                              "b[z]      ~ Uniform(low = 1, high = 2)",
                              "b[h]      ~ Normal(loc = 5, scale = 0.1)",
                              "sd(1|g)   ~ Exponential(rate = 1)"}));
  const TensorMap draws = prior_predictive(model, Key(1));
  CHECK(near(mean(draws["b"], {0, 1}), tensor({5., 1.5, 5.}), {0, 4 * 0.29 / std::sqrt(1000)}));
  CHECK(same(draws["cutpoints"], sort(draws["cutpoints"])));
  CHECK(draws["grade"].shape() == Shape{1, 1000, 40});

  // With an interaction and a distant origin, a main effect is large, and its prior allows that.
  table.add("year", 2000 + table["x"]).add("b", table["h"] * table["x"]);
  CHECK(prior_of(Regression("b ~ h * year", table), "b[h]").stddev().item<double>() > 2000);
  CHECK(Regression("b ~ x", table).response_name() == "b_observed");

  CHECK_ERROR(ValueError, Regression("y ~ x", table, {.priors = {{"x", Normal(0, 1)}}}), "'x'",
              "'b[x]'");
  CHECK_ERROR(ShapeError, Regression("y ~ x", table, {.priors = {{"b", Normal(zeros({2}), 1)}}}),
              "'b'", "[2]");
  CHECK_ERROR(TypeError, Regression("y ~ x", table, {.priors = {{"sigma", Poisson(1)}}}), "'sigma'",
              "continuous");
}

TEST_CASE("Regression: what does not fit the family or the data is an error that names it") {
  Table table = grouped_rows(12, 3, 1);
  table.add_text("word", {"a", "b", "c", "a", "b", "c", "a", "b", "c", "a", "b", "c"})
      .add("one", ones({12}));
  table.add("gap", where(table["h"] == 0, not_a_number, table["g"]));
  const std::vector<std::tuple<const char*, Family, const char*>> mistakes{
      {"~ x", Family::gaussian, "needs a response"},
      {"y ~ y + x", Family::gaussian, "its own predictor"},
      {"one ~ x", Family::gaussian, "does not vary"},
      {"y ~ x + s(x)", Family::gaussian, "collinear"},
      {"y ~ s(h)", Family::gaussian, "three distinct"},
      {"y ~ s(x, by = h)", Family::gaussian, "'by'"},
      {"y ~ (1 | gap)", Family::gaussian, "'gap': the value is missing"},
      {"y ~ (1 | one)", Family::gaussian, "two levels"},
      {"y ~ (1 | g) + (x | g)", Family::gaussian, "(0 + x | g)"},
      {"y ~ (s(x) | g)", Family::gaussian, "inside a group term"},
      {"y ~ (0 | g)", Family::gaussian, "needs an effect"},
      {"y | weights(h - 1) ~ x", Family::gaussian, "h - 1 is -1"},
      {"y | cens(2 * h) ~ x", Family::gaussian, "upper end"},
      {"y | cens(word) ~ x", Family::gaussian, "'left'"},
      {"y | se(z) ~ x", Family::gaussian, "weights(w)"},
      {"g ~ x", Family::bernoulli, "row 2, column 'g': g is 2, but must be 0 or 1"},
      {"word ~ x", Family::bernoulli, "3 levels"},
      {"g ~ x", Family::binomial, "trials(n)"},
      {"g | trials(one) ~ x", Family::binomial, "number of trials"},
      {"z ~ x", Family::poisson, "a count"},
      {"g ~ x", Family::gamma, "positive"},
      {"one ~ x", Family::beta, "between 0 and 1"},
      {"word ~ x", Family::ordinal, "ordered(word, levels = c('a', 'b', 'c'))"},
      {"factor(word, ordered = TRUE) ~ x", Family::ordinal, "no order of its own"},
      {"ifelse(x > 2, 'high', 'low') ~ z", Family::ordinal, "no order of its own"},
      {"g ~ 0 + x", Family::ordinal, "cutpoints"}};
  for (const auto& mistake : mistakes) {
    CAPTURE(std::get<0>(mistake));
    CHECK_ERROR(ValueError, Regression(std::get<0>(mistake), table, {std::get<1>(mistake)}),
                std::get<2>(mistake));
  }
  CHECK_ERROR(ValueError, Regression("g ~ x", table, {.family = Family::poisson, .scale = "~ x"}),
              "poisson", "scale");
}

TEST_CASE("Regression: a fit is refused by a model whose sites mean something else") {
  const Table table = grouped_rows(40, 4, 1);
  const ScratchFolder folder;
  const auto saved_fit = [&](const Regression& model) {
    laplace(model, {.draws = 20, .seed = 1}).save(folder.path() + "/fit");
    return Fit::load(folder.path() + "/fit");
  };
  const Table some = table.rows_where(table["g"] > 0);
  const std::vector<std::pair<const char*, const char*>> cases{
      {"y ~ scale(x)", "different numbers for scale(x)"},
      {"y ~ s(x, k = 6)", "different numbers for the basis of s(x, k = 6)"},
      {"y ~ factor(g)", "the levels '0', '1', '2', '3' of factor(g)"}};
  for (const auto& each : cases) {
    CAPTURE(each.first);
    const Regression model(each.first, table);
    const Fit fit = saved_fit(model);
    CHECK_ERROR(ValueError, Regression(each.first, some).expected(fit, some, Key(1)), each.second,
                "with_rows");
    CHECK(near(Regression(each.first, table.sort_by({"z"})).expected(fit, some, Key(1)),
               model.expected(fit, some, Key(1)), {0, 1e-9}));
  }
  const Fit fit = saved_fit(Regression("y ~ x + z", table));
  CHECK_ERROR(ValueError, loo(Regression("y ~ x", table), fit), "formula y ~ x,", "y ~ x + z");
  CHECK_ERROR(ValueError, loo(Regression("y ~ x + z", table, {.scale = "~ h"}), fit), "~ h");
  CHECK(log_likelihood(Regression("y~x+z", some), fit)["y"].shape(2) == 30);
}

TEST_CASE("Regression: LOO-PIT and the report allow for censoring") {
  const Tensor y = random_normal(Key(1), {400});
  const Tensor kind = where(y > 0.3, 1, where(y < -1, -1, where(y < 0, 2, 0)));
  Table table = Table().add("y", where(kind == 2, -1, clip(y, -1, 0.3))).add("kind", kind);
  table.add("top", zeros({400})).add("w", arange(400) > 0);
  const Regression model("y | cens(kind, top) + weights(w) ~ 1", table);
  const Fit fit = Fit::from_draws(
      {{"Intercept", 0.01 * random_normal(Key(2), {1, 1000})}, {"sigma", ones({1, 1000})}});
  const Tensor pit = loo_pit(model, fit, Key(3))["y"];
  CHECK(isnan(pit[0]).item<bool>());
  CHECK(stats::ks_test(slice(pit, 1, 400), Uniform(0, 1)).p_value > 1e-3);
  const Tensor completed =
      detail::loo_pit_given(model, fit, posterior_predictive(model, fit, Key(4)), Key(5), {})
          .observed["y"];
  CHECK(stats::ks_test(slice(completed, 1, 400), Normal(0, 1)).p_value > 1e-3);
  CHECK(all(slice(kind != 0 || completed == y, 1, 400)).item<bool>());
  const ScratchFolder folder;
  write_report(folder.path() + "/report.html", model, fit, Key(6));
  CHECK(mentions(folder.read("report.html"), {"<h3>y (censored values imputed", "stays within"}));
}

TEST_CASE("Regression: Bayesian R2 counts weights, and is never NaN or by the order of levels") {
  const Table table = parse_csv("x,y,w,c\n0,1,3,a\n1,0,1,b\n5,2,0,c\n2,4,2,a\n");
  const Fit fit = one_draw({{"Intercept", 0}, {"b", tensor({1.})}, {"sigma", 1}, {"nu", 0.9}});
  CHECK(near(bayes_r2(Regression("y | weights(w) ~ x", table), fit),
             bayes_r2(Regression("y ~ x", table.rows_at(tensor({0, 0, 0, 1, 3, 3}))), fit),
             {1e-12}));
  CHECK(mentions(
      messages_of([&] {
        CHECK(bayes_r2(Regression("y ~ x", table, {Family::student}), fit).item<double>() == 0);
      }),
      {"no finite variance in 1 of 1 draws"}));
  CHECK_ERROR(ValueError,
              bayes_r2(Regression("c ~ x", table, {Family::categorical}),
                       one_draw({{"b_Intercept", 0},
                                 {"b_b", tensor({1.})},
                                 {"c_Intercept", 0},
                                 {"c_b", tensor({1.})}})),
              "'c' is categorical");
}

TEST_CASE("Regression: a slope that varies about a distant origin is warned of") {
  Table table = grouped_rows(40, 4, 1);
  table.add("year", 2000 + table["x"]);
  const auto messages = [&](const char* formula) {
    return messages_of([&] { const Regression model(formula, table); });
  };
  CHECK(mentions(messages("y ~ year + (year | g)"), {"year = 0", "I(year - mean(year))"}));
  CHECK(messages("y ~ year + (I(year - mean(year)) + h | g)").empty());
}
