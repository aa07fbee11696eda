#include <algorithm>
#include <array>
#include <cmath>
#include <credence/inference/diagnostics/psis.hpp>
#include <credence/inference/fit/text.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <credence/inference/prediction/sensitivity.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <numbers>
#include <ostream>

namespace credence {

using detail::fail;
using detail::TracedSite;

namespace {

constexpr double scaling_power = 1.01;

// Whether `site` meets the other `unknowns`, and does so only as a factor of products.
bool is_only_scaled(const detail::Program& program, const std::vector<detail::ValueId>& unknowns,
                    detail::ValueId site) {
  std::vector<bool> own(program.types.size());
  std::vector<bool> others(program.types.size());
  for (const detail::ValueId id : unknowns) (id == site ? own : others)[id] = true;
  own = dependents(program, std::move(own));
  others = dependents(program, std::move(others));
  const auto is_alone = [&](detail::ValueId id) { return own[id] && !others[id]; };
  bool meets = false;
  for (const detail::Node& node : program.nodes) {
    if (std::ranges::none_of(node.inputs, is_alone) || !detail::any_marked(others, node.inputs)) {
      continue;
    }
    if (!node.is(detail::multiply_p) && !node.is(detail::matmul_p)) return false;
    meets = true;
  }
  return meets;
}

// To scale the prior of group effects would change the model's structure, and not its assumptions
// about the top level. Such a prior depends on a hyperparameter, which is a site that the
// likelihood does not read, or is a standard normal that other sites scale.
std::vector<std::string> top_level_priors(const AnyModel& given, const Fit& fit,
                                          const TensorMap& data) {
  const detail::PointwiseLikelihoods declared(given, fit, data, "prior_sensitivity");
  const detail::PointwiseLikelihoods model(detail::given_discrete_sites(given), fit, data,
                                           "prior_sensitivity");
  std::vector<const TracedSite*> latents;
  std::vector<detail::ValueId> densities;
  for (const TracedSite& site : model.traced().sites()) {
    if (site.is_latent()) latents.push_back(&site);
  }
  for (const TracedSite* site : latents) densities.push_back(site->log_density);
  for (const TracedSite& site : model.traced().sites()) {
    if (site.kind == detail::Site::Kind::likelihood) densities.push_back(site.log_density);
  }
  const detail::Program program = model.traced().extract(densities);
  const std::vector<detail::ValueId> inputs =
      detail::part(program.inputs, program.inputs.size() - latents.size());
  const std::vector<bool> is_read =
      dependencies(program, detail::part(program.outputs, latents.size()));
  std::vector<std::string> names;
  for (std::size_t i = 0; i < latents.size(); ++i) {
    const TracedSite& site = *latents[i];
    const std::vector<bool> in_prior = dependencies(program, {program.outputs[i]});
    const auto is_hyperparameter = [&](detail::ValueId id) {
      return id != inputs[i] && in_prior[id] && !is_read[id];
    };
    const bool is_continuous =
        std::ranges::find(declared.traced().sites(), site.name, &TracedSite::name)->is_latent();
    if (!is_continuous || !in_prior[inputs[i]] || std::ranges::any_of(inputs, is_hyperparameter)) {
      continue;
    }
    if (site.type.size() > 1 && is_only_scaled(program, inputs, inputs[i])) {
      const detail::Tensors draws = model.at_draws({site.value, site.log_density});
      const Tensor standard = -0.5 * sum(square(draws[0][0][0]) + std::log(2 * std::numbers::pi));
      if (isclose(sum(draws[1][0][0]), standard, 1e-9, 0).item<bool>()) continue;
    }
    names.push_back(site.name);
  }
  return names;
}

// Normalised weights that raise a density to a power a little below 1, and a little above.
struct PowerWeights {
  PowerWeights(const Tensor& log_density, const char* what, std::vector<std::string>& warnings) {
    if (!all(isfinite(log_density)).item<bool>()) {
      fail<ValueError>(
          "prior_sensitivity: the log {} is not finite at some draws. Are these the model and data "
          "that were fitted?",
          what);
    }
    double k = 0;
    for (const int side : {0, 1}) {
      const double power = side == 0 ? 1 / scaling_power : scaling_power;
      std::vector<double>& weights = sides.at(side);
      weights = ((power - 1) * log_density).to_vector<double>();
      const double spread = std::ranges::max(weights) - std::ranges::min(weights);
      const double shape = detail::smooth_log_ratios(weights);
      // Weights within a factor of 2 are harmless, whatever their tail.
      if (spread > std::numbers::ln2) k = std::max(k, shape);
      const double total = detail::log_sum_exp(weights);
      for (double& weight : weights) weight = std::exp(weight - total);
    }
    if (k > detail::pareto_k_limit(log_density.size())) {
      warnings.push_back(fmt::format(
          "Pareto k is {:.2f} for scaling the {}, so those sensitivities are unreliable.", k,
          what));
    }
  }

  std::array<std::vector<double>, 2> sides;
};

// Between the plain and the weighted draws (Nguyen and Vreeken 2015): the larger of that of the
// distribution functions and that of the survival functions.
double cumulative_js_distance(const std::vector<std::pair<double, std::size_t>>& sorted,
                              const std::vector<double>& weights) {
  std::array<double, 2> divergence{};
  std::array<double, 2> bound{};
  double weighted = 0;
  for (std::size_t i = 0; i + 1 < sorted.size(); ++i) {
    weighted += weights[sorted[i].second];
    const double plain = static_cast<double>(i + 1) / static_cast<double>(sorted.size());
    const double width = sorted[i + 1].first - sorted[i].first;
    for (const int side : {0, 1}) {
      const double p = side == 0 ? plain : 1 - plain;
      const double q = side == 0 ? weighted : 1 - weighted;
      const auto term = [&](double x) { return x > 0 ? x * std::log2(2 * x / (p + q)) : 0; };
      divergence.at(side) += width * (term(p) + term(q));
      bound.at(side) += width * (p + q);
    }
  }
  return std::sqrt(std::max({divergence[0] / bound[0], divergence[1] / bound[1], 0.0}));
}

double sensitivity_of(const std::vector<std::pair<double, std::size_t>>& sorted,
                      const PowerWeights& weights) {
  return (cumulative_js_distance(sorted, weights.sides[0]) +
          cumulative_js_distance(sorted, weights.sides[1])) /
         (2 * std::log2(scaling_power));
}

// The log prior that is to be scaled, and the log likelihood, each [chains, draws].
detail::Tensors scaled_densities(const AnyModel& model, const Fit& fit, const TensorMap& data,
                                 const std::vector<std::string>& priors) {
  const AnyModel with_totals = [&](Model& m, const TensorMap& inputs) {
    model(m, inputs);
    Tensor prior = zeros({});
    Tensor likelihood = zeros({});
    std::vector<std::string> unmet = priors;
    for (const detail::Site& site : m.impl().sites()) {
      if (site.kind == detail::Site::Kind::likelihood) {
        likelihood += sum(site.log_density);
      } else if (site.kind != detail::Site::Kind::record && std::erase(unmet, site.name) > 0) {
        prior += sum(site.log_density);
      }
    }
    if (!unmet.empty()) {
      fail<ValueError>("prior_sensitivity: priors names '{}', which is no latent site or factor.",
                       unmet[0]);
    }
    m.record("(log prior)", prior);
    m.record("(log likelihood)", likelihood);
  };
  const detail::PointwiseLikelihoods totals(detail::given_discrete_sites(with_totals), fit, data,
                                            "prior_sensitivity");
  const auto last = totals.traced().sites().end();
  return totals.at_draws({last[-2].value, last[-1].value});
}

}  // namespace

Sensitivity prior_sensitivity(const AnyModel& model, const Fit& fit, const TensorMap& data,
                              const SensitivityOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  for (const std::string& name : options.sites) static_cast<void>(fit[name]);
  if (!(options.threshold > 0)) {
    fail<ValueError>("prior_sensitivity: threshold is {}, but must be positive.",
                     options.threshold);
  }
  const std::int64_t count = fit.chains() * fit.draws();
  if (count < 2) fail<ValueError>("prior_sensitivity: the fit needs two draws or more.");
  Sensitivity result{.priors = options.priors, .warnings = detail::reliability_warnings(fit)};
  if (result.priors.empty()) {
    result.priors = top_level_priors(model, fit, data);
  }
  const detail::Tensors densities = scaled_densities(model, fit, data, result.priors);
  const PowerWeights prior(densities[0], "prior", result.warnings);
  const PowerWeights likelihood(densities[1], "likelihood", result.warnings);
  std::vector<std::pair<double, std::size_t>> sorted(count);
  for (const Quantity& site : fit.quantities()) {
    if (!options.sites.empty() && std::ranges::count(options.sites, site.name) == 0) continue;
    const Tensor real = astype(site.draws, DType::float64);
    const std::span<const double> draws = real.data<double>();
    const std::size_t entries = draws.size() / count;
    const detail::EntryNames names(site.name, detail::drop_first(real.shape(), 2), site.axes);
    for (std::size_t entry = 0; entry < entries; ++entry) {
      for (std::size_t i = 0; i < sorted.size(); ++i) sorted[i] = {draws[(i * entries) + entry], i};
      SensitivityRow row{names[static_cast<std::int64_t>(entry)], detail::not_a_number,
                         detail::not_a_number};
      if (std::ranges::all_of(sorted, [](const auto& x) { return std::isfinite(x.first); })) {
        std::ranges::sort(sorted);
        if (sorted.front().first == sorted.back().first) continue;
        row.prior = result.priors.empty() ? 0 : sensitivity_of(sorted, prior);
        row.likelihood = sensitivity_of(sorted, likelihood);
      }
      if (row.prior >= options.threshold) {
        row.diagnosis = row.likelihood >= options.threshold ? "prior-data conflict"
                                                            : "strong prior or weak likelihood";
      }
      result.rows.push_back(std::move(row));
    }
  }
  return result;
}

const SensitivityRow& Sensitivity::operator[](std::string_view name) const {
  const auto row = std::ranges::find(rows, name, &SensitivityRow::name);
  if (row == rows.end()) fail<ValueError>("Sensitivity: there is no row '{}'.", name);
  return *row;
}

std::ostream& operator<<(std::ostream& out, const Sensitivity& sensitivity) {
  const detail::DefaultFloatingPoint arithmetic;
  detail::TextTable table{{"", "prior", "likelihood", "diagnosis"}};
  for (const auto& [name, prior, likelihood, diagnosis] : sensitivity.rows) {
    table.push_back({name, detail::number(prior, 3), detail::number(likelihood, 3),
                     diagnosis.empty() ? "-" : diagnosis});
  }
  const std::string scaled = sensitivity.priors.empty() ? "none" : detail::join(sensitivity.priors);
  return out << detail::aligned(table) << '\n'
             << detail::wrapped("Priors scaled: " + scaled + ".")
             << detail::listed_warnings(sensitivity.warnings);
}

}  // namespace credence
