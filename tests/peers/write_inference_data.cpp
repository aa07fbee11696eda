// Leaves netCDF files in the folder given, with our own figures for them.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;

namespace {

void write_regressions(const std::string& folder) {
  const cr::Axis town("town", {"a, b", "x]", "say \"hi\"", "<script>", "Zoë 東京"});
  const cr::Tensor x = cr::random_normal(cr::Key(1), {60});
  const cr::Tensor group = cr::remainder(cr::arange(60), 5);
  const cr::Tensor y = (0.5 * x) + (0.35 * group) + cr::random_normal(cr::Key(2), {60});
  const cr::TensorMap data{{"x", x}, {"y", y}};
  const auto with = [&](double slopes, double towns) {
    return [=](cr::Model& m, const cr::TensorMap& inputs) {
      const cr::Tensor slope = m.sample("slope", cr::Normal(0, 0.2));
      const cr::Tensor level = m.sample("level", cr::Normal(0, 2));
      const cr::Tensor effect = m.sample("effect", cr::Normal(0, 1), {.axes = {town}});
      const cr::Tensor sigma = m.sample("sigma", cr::HalfNormal(2));
      const cr::Tensor mu =
          level + (slopes * slope * inputs["x"]) + (towns * cr::take(effect, group));
      m.observe("y", cr::Normal(m.record("mu", mu, {.axes = {cr::Axis("row", 60)}}), sigma),
                inputs["y"], {.axes = {cr::Axis("row", 60)}});
    };
  };
  std::vector<std::pair<std::string, cr::Elpd>> estimates;
  for (const auto& [name, model] :
       {std::pair("slope", with(1, 0)), {"towns", with(0, 1)}, {"neither", with(0, 0)}}) {
    const cr::Fit fit = cr::nuts(model, data, {.draws = 500});
    const std::string stem = folder + "/" + name;
    cr::write_netcdf(stem + ".nc", model, fit, cr::Key(3), data);
    estimates.emplace_back(name, cr::loo(model, fit, data, {.r_eff = 1}));
    const cr::Sensitivity sensitivity =
        cr::prior_sensitivity(model, fit, data, {.priors = {"slope"}});
    const cr::Elpd& estimate = estimates.back().second;
    cr::write_json(stem + ".json",
                   {{"elpd", estimate.pointwise},
                    {"pareto_k", estimate.pareto_k},
                    {"default_elpd", cr::loo(model, fit, data).elpd},
                    {"effect", cr::mean(fit.select("effect", {"Zoë 東京"}))},
                    {"hdi", cr::hdi(fit["effect"], 0.89)},
                    {"r2", cr::bayes_r2(model, fit, data)},
                    {"residual_r2", cr::bayes_r2(fit["mu"], y)},
                    {"loo_pit", cr::loo_pit(model, fit, cr::Key(3), data)["y"]},
                    {"sensitivity",
                     cr::tensor({sensitivity["slope"].prior, sensitivity["slope"].likelihood})}});
  }
  cr::TensorMap weights;
  for (const cr::ComparisonRow& row : cr::compare(estimates).rows) {
    weights.set(row.name, row.weight);
  }
  cr::write_json(folder + "/weights.json", weights);
}

// Names that netCDF refuses or that clash, an axis used twice, an empty site, and masked data.
void write_awkward(const std::string& folder) {
  const cr::Axis term("term", {"(Intercept)", "x"});
  const cr::Tensor y = cr::tensor({0.5, std::nan(""), -1., 2.});
  const auto model = [&](cr::Model& m) {
    const cr::Tensor b = m.sample("term", cr::Normal(0, 1), {.axes = {term}});
    m.sample("(a/b) ", cr::CholeskyLKJ(2, 2), {.axes = {term, term}});
    m.record("chain", b > 0);
    m.record("none", cr::zeros({0}));
    m.observe("y", cr::Normal(b[0], 1), y,
              {.mask = !cr::isnan(y), .axes = {cr::Axis("day", {"Mon", "Tue", "Wed", "Thu"})}});
  };
  const cr::Fit fit = cr::nuts(model, {.draws = 500});
  cr::write_netcdf(folder + "/awkward.nc", model, fit, cr::Key(1));
  cr::write_json(folder + "/awkward.json",
                 {{"elpd", cr::loo(model, fit, {}, {.r_eff = 1}).pointwise}});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  write_regressions(argv[1]);
  write_awkward(argv[1]);
} catch (const cr::IoError& error) {
  const bool is_absent =
      std::string_view(error.what()).find("has no netCDF") != std::string_view::npos;
  std::cout << (is_absent ? "SKIPPED: " : "") << error.what() << '\n';
  return is_absent ? 77 : 1;
}
