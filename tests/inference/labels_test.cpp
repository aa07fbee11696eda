#include <credence/credence.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

using Labels = std::vector<std::string>;

AnyModel towns_model(const Labels& towns) {
  return [town = Axis("town", towns)](Model& m) {
    const Tensor mu = m.sample("mu", Normal(0, 100));
    const Tensor effect = m.sample("effect", Normal(mu, 2), {.axes = {town}});
    m.record("twice", 2 * effect, {.axes = {town}});
    m.observe("y", Normal(effect, 1), zeros({town.size()}), {.axes = {town}});
  };
}

// Each draw of an effect tells which town it is for.
Fit towns_fit() {
  const Tensor mu = 50 + (10 * random_normal(Key(1), {2, 2000}));
  return Fit::from_draws(
      {{"mu", mu}, {"effect", tensor({1., 2., 3.}) + (0.01 * expand_dims(mu, -1))}},
      {{"effect", {Axis("town", {"Ayr", "Bude", "Cork"})}}});
}

Labels awkward_labels() {
  return {"a, b", "x]", "say \"hi\"", "<script>alert(1)</script>", "Zoë 東京", "=1+1", "NA", "007"};
}

}  // namespace

TEST_CASE("labels: an axis refuses labels that cannot name a position") {
  CHECK_ERROR(ValueError, Axis("town", {"Ayr", "Cork", "Ayr"}), "'town'", "'Ayr' twice", "0 and 2");
  CHECK_ERROR(ValueError, Axis("town", {"Ayr", ""}), "label 1", "empty");
  CHECK_ERROR(ValueError, Axis("town", {"caf\xE9"}), "label 0", "UTF-8");
  CHECK_ERROR(ValueError, Axis("", {"Ayr"}), "needs a name");
  CHECK_ERROR(ValueError, Axis("row", -1), "-1");
  CHECK(Axis("row", 12).position("11") == 11);
  CHECK_ERROR(ValueError, Axis("row", 12).position("12"), "'row'", "12 positions");
  CHECK_ERROR(ValueError, Axis("town", {"Ayr"}).position("ayr"), "'ayr'", "'Ayr'");
}

TEST_CASE("labels: sites are checked against their axes and each other") {
  const Axis town("town", {"Ayr", "Bude"});
  const auto with = [&](const std::function<void(Model&)>& more) {
    return compile([&](Model& m) {
      m.sample("a", Normal(0, 1), {.axes = {town}});
      more(m);
    });
  };
  CHECK_ERROR(ValueError, with([](Model& m) {
                m.record("b", zeros({2}), {.axes = {Axis("town", {"Bude", "Ayr"})}});
              }),
              "'a' and 'b'", "'town'", "label 0 is 'Ayr' and 'Bude'");
  CHECK_ERROR(ValueError, with([](Model& m) {
                m.parameter("b", Support::real(), {.axes = {Axis("town", 3)}});
              }),
              "2 and 3");
  CHECK_ERROR(ShapeError,
              with([&](Model& m) { m.observe("y", Normal(0, 1), zeros({3}), {.axes = {town}}); }),
              "'y'", "[3]", "[2]");
  CHECK_ERROR(ShapeError,
              with([&](Model& m) { m.log_likelihood("l", zeros({2, 2}), {.axes = {town}}); }),
              "'l'");
  CHECK_ERROR(ShapeError,
              with([&](Model& m) { m.sample("b", Normal(zeros({3}), 1), {.axes = {town}}); }),
              "'b'");
  CHECK(with([](Model& m) { m.parameter("b", Support::real(), {}); }).dimension() == 3);
}

TEST_CASE("labels: they reach the summary, select, further draws and a file") {
  const Axis term("term", {"(Intercept)", "poly(x, 2)1"});
  const CompiledModel model = compile([&](Model& m) {
    const Tensor b = m.sample("b", Normal(tensor({{1., 2.}, {3., 4.}, {5., 6.}}), 0.01),
                              {.axes = {Axis("row", 3), term}});
    m.record("outer", matmul(transpose(b), b), {.axes = {term, term}});
  });
  const ScratchFolder folder;
  resume(model, nuts(model, {.chains = 2, .warmup = 100, .draws = 40}), {.draws = 10})
      .save(folder.path() + "/fit");
  const Fit fit = Fit::load(folder.path() + "/fit");
  CHECK(fit.axes("b") == std::vector{Axis("row", 3), term});
  CHECK(laplace(model).axes("outer") == std::vector{term, term});
  const Summary summary = fit.summary();
  CHECK(near(summary["b[2, poly(x, 2)1]"].mean, 6, {0, 0.01}));
  CHECK(near(summary["outer[(Intercept), \"poly(x, 2)1\"]"].mean, 44, {0, 0.2}));
  CHECK_ERROR(ValueError, summary["b[0, 0]"], "like 'b[0, (Intercept)]'");
  CHECK(same(fit.select("b", {"1", "(Intercept)"}), take(take(fit["b"], 1, 2), 0, 2)));
  CHECK(same(fit.select("b", "term", {"poly(x, 2)1", "(Intercept)"}),
             take(fit["b"], tensor({1, 0}), 3)));
  CHECK(fit.select("outer", "term", {"(Intercept)"}).shape() == Shape{2, 50, 1, 1});
  CHECK_ERROR(ValueError, fit.select("b", {"0", "x"}), "'term'", "'x'");
  CHECK_ERROR(ValueError, fit.select("b", "town", {"Ayr"}), "'town'", "row, term");
  CHECK_ERROR(ValueError, fit.select("b", {"0", "1", "2"}), "2 named axes");
}

TEST_CASE("labels: in prediction known ones keep their draws, and new ones follow their parents") {
  const Fit fit = towns_fit();
  const TensorMap drawn =
      posterior_predictive(towns_model({"Cork", "Derry", "Ayr", "Ely"}), fit, Key(2));
  const auto at = [&](const char* site, int town) { return take(drawn[site], town, 2); };
  CHECK(same(at("effect", 0), fit.select("effect", {"Cork"})));
  CHECK(same(at("twice", 2), 2 * fit.select("effect", {"Ayr"})));
  const Tensor derry = flatten(at("effect", 1) - fit["mu"]);
  const Tensor ely = flatten(at("effect", 3) - fit["mu"]);
  CHECK(stats::ks_test(derry, Normal(0, 2)).p_value > 1e-3);
  CHECK(near(mean(derry * ely) / 4, 0, {0, 4 / std::sqrt(4000.)}));

  const TensorMap anew =
      posterior_predictive(towns_model({"Ayr"}), fit, Key(2), {}, {.from_prior = {"effect"}});
  CHECK(stats::ks_test(flatten(anew["effect"]) - flatten(fit["mu"]), Normal(0, 2)).p_value > 1e-3);
}

TEST_CASE("labels: likelihoods are matched by label, and never by position") {
  const Fit fit = towns_fit();
  CHECK(near(log_likelihood(towns_model({"Cork", "Ayr", "Bude"}), fit)["y"],
             Normal(fit.select("effect", "town", {"Cork", "Ayr", "Bude"}), 1).log_prob(0.)));
  CHECK_ERROR(ValueError, loo(towns_model({"Ayr", "Bude", "Derry"}), fit), "'effect'", "'Derry'",
              "kfold");
  const auto renamed = [](Model& m) {
    m.sample("effect", Normal(0, 1), {.axes = {Axis("city", {"Ayr", "Bude", "Cork"})}});
  };
  CHECK_ERROR(ValueError, posterior_predictive(renamed, fit, Key(1)), "'city'", "'town'");
}

TEST_CASE("labels: a new one is refused where the entries depend on each other") {
  const Axis more("town", {"Ayr", "Bude", "Cork", "Derry"});
  const auto predict = [&](const AnyModel& model) {
    return posterior_predictive(model, towns_fit(), Key(1));
  };
  CHECK_ERROR(ValueError, predict([&](Model& m) {
                m.sample("effect", MultivariateNormalTriL(zeros({4}), tril(ones({4, 4}))),
                         {.axes = {more}});
              }),
              "'Derry'", "depend on each other");
  CHECK_ERROR(ValueError, predict([&](Model& m) {
                m.sample("effect", Normal(0, 1),
                         {.support = Support::sum_to_zero(), .axes = {more}});
              }),
              "'Derry'");
  const Tensor positive = predict([&](Model& m) {
    m.sample("effect", Normal(0, 1), {.support = Support::positive(), .axes = {more}});
  })["effect"];
  CHECK(stats::ks_test(flatten(take(positive, 3, 2)), HalfNormal(1)).p_value > 1e-3);

  const auto correlated = [](const Labels& groups, const Labels& terms) {
    return [group = Axis("group", groups), term = Axis("term", terms)](Model& m) {
      const Tensor factor = m.sample("factor", CholeskyLKJ(2, 2), {.axes = {term, term}});
      m.sample("u", MultivariateNormalTriL(zeros({2}), factor), {.axes = {group, term}});
    };
  };
  const Fit fit = nuts(correlated({"g"}, {"a", "b"}), {.chains = 1, .warmup = 50, .draws = 20});
  CHECK(same(take(posterior_predictive(correlated({"h", "g"}, {"a", "b"}), fit, Key(1))["u"], 1, 2),
             fit.select("u", {"g"})));
  CHECK_ERROR(ValueError, posterior_predictive(correlated({"g"}, {"b", "a"}), fit, Key(1)),
              "Cholesky", "same order");
}

TEST_CASE("labels: a summary takes further columns, and converts to a table") {
  const Labels labels = awkward_labels();
  const Tensor draws = reshape(arange(101), {1, 101, 1}) + arange(8);
  const Fit fit = Fit::from_draws({{"x", draws}, {"s", square(take(draws, 0, 2))}},
                                  {{"x", {Axis("k", labels)}}});
  const Summary summary =
      fit.summary({}, {.quantiles = {0.025, 0.975}, .hdi = {0.5}, .above = {90}, .below = {1.5}});
  CHECK(near(summary.at("x[x]]", "2.5%"), 3.5));
  CHECK(summary.at("s", "hdi50_high") == 2500);
  CHECK(summary.at("x[a, b]", "P(>90)") == 10. / 101);
  CHECK(summary.at("x[a, b]", "P(<1.5)") == 2. / 101);
  CHECK_ERROR(ValueError, summary.at("s", "5%"), "'5%'", "2.5%");
  CHECK(mentions(to_string(summary), {"97.5%", "hdi50_low", "0.099"}));
  CHECK_ERROR(ValueError, fit.summary({}, {.quantiles = {95}}), "95", "0 to 1");
  CHECK_ERROR(ValueError, fit.summary({}, {.hdi = {0.5, 0.5}}), "twice");

  const ScratchFolder folder;
  write_csv(folder.path() + "/summary.csv", to_table(fit.summary({"x"})));
  const Table table = read_csv(folder.path() + "/summary.csv");
  CHECK(table.text("label_1") == labels);
  CHECK(table.text("name")[4] == "x[Zoë 東京]");
  CHECK(near(table["mean"], 50. + arange(8)));
  CHECK(to_table(summary).columns() == Labels{"name", "site", "label_1", "mean", "sd", "2.5%",
                                              "97.5%", "hdi50_low", "hdi50_high", "P(>90)",
                                              "P(<1.5)", "mcse", "ess_bulk", "ess_tail", "rhat"});
}

TEST_CASE("labels: they stay text in the report, with its forests, effects and calibration") {
  const Labels labels = awkward_labels();
  const AnyModel model = towns_model(labels);
  const Fit fit = nuts(compile(model), {.chains = 2, .warmup = 100, .draws = 100});
  const ScratchFolder folder;
  const std::string path = folder.path() + "/report.html";
  const EffectPlot by_dose{"<b>dose",
                           "<i>y",
                           arange(8).to_vector<double>(),
                           {},
                           {{"<script>", fit["effect"]}, {"other", fit["twice"]}}};
  const EffectPlot by_town{"town", "y", {}, labels, {{"", fit["effect"]}}};
  write_report(path, model, fit, Key(1), {}, {.effects = {by_dose, by_town}});
  const std::string html = folder.read("report.html");
  CHECK(mentions(
      html, {"Forest plots", "Conditional effects", "Predictive checks", "LOO-PIT",
             ">Zoë 東京</text>", ">&#60;script&#62;alert(1)&#60;/script&#62;</text>", "band c1"}));
  for (const char* markup : {"<script", "<b>", "<i>", "nan"}) {
    CHECK(html.find(markup) == std::string::npos);
  }

  const auto verdict = [&](const Tensor& transforms) {
    fit.write_report(path, {.sites = {"mu"}, .loo_pit = {{"y", transforms}}});
    return folder.read("report.html");
  };
  CHECK(mentions(verdict(random_uniform(Key(1), {500})), {"y: stays within"}));
  CHECK(mentions(verdict(Normal(0, 1.5).cdf(random_normal(Key(1), {500}))), {"y: leaves"}));
  CHECK_ERROR(ValueError, verdict(tensor({2.})), "'y'", "0 to 1");
  CHECK_ERROR(ShapeError,
              fit.write_report(path, {.effects = {{"x", "y", {0, 1}, {}, {{"", fit["effect"]}}}}}),
              "'x'", "[chains, draws, 2]");
}
