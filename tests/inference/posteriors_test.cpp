// The benchmark's models against their reference answers.
#include <bench/models/models.hpp>
#include <bench/models/reference.hpp>
#include <cmath>
#include <credence/credence.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

void check_points(const AnyModel& model, const TensorMap& data,
                  const posteriors::Reference& reference, double error) {
  const Tolerance tolerance{error, error};
  const auto eager =
      value_and_grad([&](const TensorMap& at) { return log_joint(model, at, data); });
  const auto compiled = function(eager);
  REQUIRE_FALSE(reference.points.empty());
  for (const posteriors::ReferencePoint& point : reference.points) {
    for (const auto& [value, gradient] : {eager(point.values), compiled(point.values)}) {
      CHECK(near(value, point.log_density, tolerance));
      for (const auto& entry : point.gradient) {
        CHECK(near(gradient[entry.first], entry.second, tolerance));
      }
    }
  }
}

void check_posterior(const std::string& name, double error = 1e-9,
                     const AnyModel* exact = nullptr) {
  const auto data_path = shared_file("posteriors/" + name + "/data.json");
  const auto reference_path = shared_file("posteriors/" + name + "/reference.json");
  if (!data_path || !reference_path) return;
  const AnyModel& model = posteriors::models().at(name);
  const TensorMap data = read_json(*data_path);
  const posteriors::Reference reference = posteriors::read_reference(*reference_path);
  check_points(exact != nullptr ? *exact : model, data, reference, error);
  if (!has_native_backend()) return;  // the interpreter would sample for many minutes

  // Another CPU rounds otherwise, and so takes other paths. With 1000 draws, the R-hat of these two
  // would pass its limit by chance on some.
  const int draws = name == "gp_pois_regr" || name == "irt_2pl" ? 4000 : 1000;
  const Summary summary = nuts(compile(model, data), {.draws = draws, .seed = 1}).summary();
  REQUIRE_FALSE(reference.means.empty());
  for (const posteriors::ReferenceMean& wanted : reference.means) {
    INFO(wanted.name);
    const SummaryRow& row = summary[wanted.name];
    CHECK(std::abs(row.mean - wanted.mean) <= 4.5 * std::hypot(row.mcse, wanted.mcse));
    CHECK(row.rhat < (name == "radon" ? 1.05 : 1.02));
  }
}

}  // namespace

TEST_CASE("posterior: eight_schools") { check_posterior("eight_schools"); }
TEST_CASE("posterior: garch11") { check_posterior("garch11"); }
TEST_CASE("posterior: kidscore_interaction") { check_posterior("kidscore_interaction"); }
TEST_CASE("posterior: radon") { check_posterior("radon"); }
TEST_CASE("posterior: wells") { check_posterior("wells"); }
TEST_CASE("posterior: arK") { check_posterior("arK"); }
TEST_CASE("posterior: arma11") { check_posterior("arma11"); }
TEST_CASE("posterior: diamonds") { check_posterior("diamonds"); }
TEST_CASE("posterior: hmm_example") { check_posterior("hmm_example"); }
TEST_CASE("posterior: irt_2pl") { check_posterior("irt_2pl"); }
TEST_CASE("posterior: low_dim_gauss_mix") { check_posterior("low_dim_gauss_mix"); }

// Its covariance is so ill-conditioned that the reference itself holds only to 1e-8.
TEST_CASE("posterior: gp_pois_regr") { check_posterior("gp_pois_regr", 1e-7); }

TEST_CASE("posterior: lotka_volterra") {
  const AnyModel exact = posteriors::lotka_volterra({.rtol = 1e-12, .atol = 1e-12});
  check_posterior("lotka_volterra", 1e-7, &exact);
}
