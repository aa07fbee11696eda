#include <tests/support/conjugate.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>

namespace {

std::string report_of(const Fit& fit, const ReportOptions& options = {}) {
  const ScratchFolder folder;
  fit.write_report(folder.path() + "/report.html", options);
  return folder.read("report.html");
}

bool lacks(const std::string& text, const std::vector<std::string>& words) {
  return std::ranges::all_of(words, [&](const auto& word) { return text.find(word) == text.npos; });
}

}  // namespace

TEST_CASE("report: a healthy fit, with predictive checks") {
  const Conjugate model;
  const Fit fit = nuts(model);
  const TensorMap predicted = posterior_predictive(model, fit, Key(1));
  const std::string html = report_of(fit, {.observed = {{"y", model.y}}, .predicted = predicted});
  CHECK(mentions(html, {"No warnings", "Trace of w[0]", "Ranks of w[2]", "Density of w[1]",
                        "w[1] against w[0]", "E-BFMI", "predicted densities of y"}));
  CHECK(lacks(html, {"<script", "href", "src=", "url(", "nan", "class=\"bad\""}));
  CHECK(mentions(report_of(fit, {.observed = {{"y", model.y + 3}}, .predicted = predicted}),
                 {"class=\"bad\">mean: 100% of replicates are lower"}));
  CHECK_ERROR(ShapeError, report_of(fit, {.observed = {{"y", model.x}}, .predicted = predicted}),
              "'y'");
  CHECK_ERROR(ValueError, report_of(fit, {.observed = {{"x", model.y}}, .predicted = predicted}),
              "'x'");
}

TEST_CASE("report: a scale that can all but vanish is shown first") {
  const Listener quiet;
  const std::string html = report_of(nuts([](Model& m) {
    const Tensor mu = m.sample("mu", Normal(0, 5));
    const Tensor theta = m.sample("theta", Normal(mu, m.sample("tau", Gamma(0.05, 0.05))), {8});
    m.observe("y", Normal(theta, tensor({15, 10, 16, 11, 9, 11, 10, 18})),
              tensor({28, 8, -3, 7, -1, 1, 18, 12}));
  }));
  CHECK(mentions(html, {"ended in a divergence", "gather where tau is low", "keeps it from 0"}));
  CHECK(html.find("ended in a divergence") < html.find("gather where"));
  CHECK(html.find("gather where") < html.find("<h2>Summary"));
}

TEST_CASE("report: names stay text, and odd draws do no harm") {
  const std::string name = "</svg><script>\"{}&";
  const Tensor draws = random_normal(Key(1), {2, 50, 20});
  const std::string html =
      report_of(Fit::from_draws({{name, cumsum(draws, 1)},
                                 {"constant", ones({2, 50})},
                                 {"wild", draws * tensor({1e308}) / (draws > 0)},
                                 {"gaps", log(draws)}}),
                {.title = name, .observed = {{name, zeros({20})}}, .predicted = {{name, draws}}});
  CHECK(mentions(html, {"&#60;/svg&#62;&#60;script&#62;&#34;{}&#38;"}));
  CHECK(lacks(html, {"<script", "nan"}));
  CHECK(mentions(report_of(Fit::from_draws({{"x", ones({1, 1})}})), {"four draws"}));
}

TEST_CASE("report: many parameters stay in a small file") {
  TensorMap draws{{"effects", random_normal(Key(1), {4, 20, 20'000})}};
  for (int i = 0; i < 40; ++i) {
    draws.set("long_" + std::to_string(i), random_normal(Key(i), {4, 20, 500}));
  }
  const std::string html = report_of(Fit::from_draws(draws));
  CHECK(html.size() < 2'000'000);
  CHECK(mentions(html, {"20000 entries", "not listed"}));
}
