#include <algorithm>
#include <cmath>
#include <credence/inference/cross_validation.hpp>
#include <credence/inference/diagnostics/psis.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/inference/mcmc/nuts.hpp>
#include <credence/inference/model/model_variants.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <credence/io/progress.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

using detail::fail;
using detail::Pointwise;

namespace {

// Marks the entries of the data that say which observations of a site count.
constexpr std::string_view training_prefix = "(training) ";

// Fits a model without some observations, and predicts those. Observations are numbered as in
// `Elpd::pointwise`.
class Refits {
 public:
  Refits(AnyModel model, TensorMap data, const std::vector<std::string>& names,
         const char* function)
      : model_(std::move(model)), data_(std::move(data)), names_(names), function_(function) {
    const detail::SuspendRecording suspended;
    sites_ = detail::on_widened(data_, [&](const TensorMap& each) {
      const detail::TracedModel traced(detail::given_discrete_sites(model_), each,
                                       detail::Space::constrained);
      return detail::likelihoods_in(traced, tree_leaves(each), names, function).first;
    });
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      for (const std::int64_t entry :
           detail::observed_rows(sites_[site]).to_vector<std::int64_t>()) {
        observations_.emplace_back(site, entry);
      }
    }
  }

  const std::vector<Pointwise>& sites() const { return sites_; }
  /// The site and the entry of each.
  const std::vector<std::pair<std::size_t, std::int64_t>>& observations() const {
    return observations_;
  }

  /// Makes one fit for each set of observations, and sets their places in `pointwise`.
  void predict(const std::vector<std::vector<std::int64_t>>& held_out, const FitFunction& method,
               std::uint64_t seed, bool shows_progress, std::vector<double>& pointwise,
               std::vector<std::string>& warnings) const {
    std::optional<CompiledModel> compiled;
    std::optional<ProgressBar> progress;
    if (shows_progress) progress.emplace(function_, std::ssize(held_out));
    std::vector<std::string> imprecise;
    for (std::size_t i = 0; i < held_out.size(); ++i) {
      const TensorMap data = data_without(held_out[i]);
      compiled = compiled ? compiled->bind(data) : compile(masked_model(), data);
      const auto own_seed = static_cast<std::uint64_t>(
          random_bits(Key(seed).fold_in(i + 1), {}).item<std::int64_t>());
      const Fit fit = method ? method(*compiled, own_seed)
                             : nuts(*compiled, {.seed = own_seed, .progress = false});
      std::vector<std::string> doubts = detail::reliability_warnings(fit);
      if (fit.divergences() > 0) {
        doubts.push_back(
            fmt::format("{} of {} draws diverged.", fit.divergences(), fit.chains() * fit.draws()));
      }
      for (const std::string& doubt : doubts) {
        warnings.push_back(fmt::format("In refit {} of {}: {}", i + 1, held_out.size(), doubt));
      }
      score(fit, held_out[i], pointwise, imprecise);
      if (progress) progress->advance();
    }
    if (imprecise.empty()) return;
    warnings.push_back(fmt::format(
        "For {} observations, such as {}, a few draws give nearly all the predictive density, so "
        "the estimate is imprecise and probably too low. Refit with more draws.",
        imprecise.size(), imprecise[0]));
  }

 private:
  AnyModel masked_model() const {
    return [model = model_](Model& m, const TensorMap& all) {
      TensorMap own;
      for (const auto& [name, value] : all) {
        if (name.starts_with(training_prefix)) {
          m.impl().training.set(name.substr(training_prefix.size()), value);
        } else {
          own.set(name, value);
        }
      }
      model(m, own);
    };
  }

  TensorMap data_without(const std::vector<std::int64_t>& held_out) const {
    std::vector<std::vector<std::int64_t>> counts;
    for (const Pointwise& site : sites_) counts.emplace_back(site.shape.element_count(), 1);
    for (const std::int64_t i : held_out) {
      counts[observations_[i].first][observations_[i].second] = 0;
    }
    TensorMap data = data_;
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      data.set(std::string(training_prefix) + sites_[i].name,
               tensor(counts[i], sites_[i].shape) == 1);
    }
    return data;
  }

  // Discrete sites come from the fit, since to sum them out would use the other held-out data.
  void score(const Fit& fit, const std::vector<std::int64_t>& held_out,
             std::vector<double>& pointwise, std::vector<std::string>& imprecise) const {
    constexpr double fewest_effective_draws = 10;
    std::map<std::pair<std::size_t, std::int64_t>, std::int64_t> wanted;
    for (const std::int64_t i : held_out) wanted[observations_[i]] = i;
    std::vector<double> draws(fit.chains() * fit.draws());
    if (draws.empty()) fail<ValueError>("{}: a refit has no draws.", function_);
    const detail::PointwiseLikelihoods likelihoods(detail::given_discrete_sites(model_), fit, data_,
                                                   function_, names_);
    likelihoods.for_each_block([&](const detail::PointwiseBlock& block) {
      const Tensor real = astype(block.values, DType::float64);
      const std::span<const double> values = real.data<double>();
      for (std::size_t at = 0; at < block.entries.size(); ++at) {
        const auto found = wanted.find({block.site, block.entries[at]});
        if (found == wanted.end()) continue;
        for (std::size_t i = 0; i < draws.size(); ++i) {
          draws[i] = values[(i * block.entries.size()) + at];
        }
        const auto name = [&] { return sites_[block.site].name_of(block.entries[at]); };
        if (!std::ranges::all_of(draws, [](double x) { return x < detail::infinity; })) {
          fail<ValueError>("{}: the log likelihood of {} is NaN or +inf in a fit without it.",
                           function_, name());
        }
        const bool is_possible = std::ranges::max(draws) > -detail::infinity;
        const double elpd = is_possible ? detail::log_mean_exp(draws) : -detail::infinity;
        pointwise[found->second] = elpd;
        for (double& x : draws) x = 2 * (x - elpd);
        if (!is_possible || static_cast<double>(draws.size()) <
                                fewest_effective_draws * std::exp(detail::log_mean_exp(draws))) {
          imprecise.push_back(name());
        }
      }
    });
  }

  AnyModel model_;
  TensorMap data_;
  std::vector<std::string> names_;
  const char* function_;
  std::vector<Pointwise> sites_;
  std::vector<std::pair<std::size_t, std::int64_t>> observations_;
};

// The sets of observations that are held out together.
std::vector<std::vector<std::int64_t>> units_of(const Refits& refits,
                                                const std::optional<Tensor>& groups) {
  std::vector<std::vector<std::int64_t>> units;
  const std::int64_t count = std::ssize(refits.observations());
  if (!groups) {
    for (std::int64_t i = 0; i < count; ++i) units.push_back({i});
    return units;
  }
  for (const Pointwise& site : refits.sites()) {
    if (groups->ndim() <= site.shape.ndim() &&
        site.shape.first(groups->ndim()) == groups->shape()) {
      continue;
    }
    fail<ShapeError>(
        "kfold: groups has shape {}, but the observations of '{}' have shape {}, which must start "
        "with that. The option sites picks the sites to hold out.",
        groups->shape(), site.name, site.shape);
  }
  const std::vector<double> numbers = groups->to_vector<double>();
  std::map<double, std::vector<std::int64_t>> members;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto [site, entry] = refits.observations()[i];
    const double group =
        numbers[entry / (refits.sites()[site].shape.element_count() / groups->size())];
    if (std::isnan(group)) {
      fail<ValueError>("kfold: the group of {} is NaN.", refits.sites()[site].name_of(entry));
    }
    members[group].push_back(i);
  }
  for (auto& [group, unit] : members) units.push_back(std::move(unit));
  return units;
}

void set_pointwise(Elpd& estimate, const std::vector<double>& pointwise) {
  estimate.pointwise = tensor(pointwise);
  estimate.elpd = sum(estimate.pointwise).item<double>();
  estimate.se = detail::standard_error_of_sum(estimate.pointwise, estimate.groups);
}

}  // namespace

Elpd kfold(const AnyModel& model, const TensorMap& data, const KfoldOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  const Refits refits(model, data, options.sites, "kfold");
  const std::vector<std::vector<std::int64_t>> units = units_of(refits, options.groups);
  const std::int64_t count = std::ssize(units);
  const std::int64_t folds = options.folds.value_or(std::min<std::int64_t>(count, 10));
  if (folds < 2 || folds > count) {
    fail<ValueError>("kfold: folds is {}, but must be from 2 to the number of {}, which is {}.",
                     folds, options.groups ? "groups" : "observations", count);
  }
  std::vector<std::vector<std::int64_t>> held_out(folds);
  const auto order =
      random_permutation(Key(options.seed).fold_in(0), count).to_vector<std::int64_t>();
  for (std::int64_t i = 0; i < count; ++i) {
    std::ranges::copy(units[order[i]], std::back_inserter(held_out[i % folds]));
  }
  Elpd estimate{.method = options.groups ? "kfold by group" : "kfold",
                .effective_parameters = detail::not_a_number,
                .sites = detail::predicted_sites(refits.sites())};
  std::vector<double> pointwise(refits.observations().size());
  refits.predict(held_out, options.fit, options.seed, options.progress, pointwise,
                 estimate.warnings);
  if (options.groups) {
    std::vector<std::int64_t> groups(pointwise.size());
    for (std::int64_t unit = 0; unit < count; ++unit) {
      for (const std::int64_t i : units[unit]) groups[i] = unit;
    }
    estimate.groups = tensor(groups);
  }
  set_pointwise(estimate, pointwise);
  return estimate;
}

Elpd reloo(const AnyModel& model, const Fit& fit, const TensorMap& data,
           const RelooOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  const double usual = detail::pareto_k_limit(fit.chains() * fit.draws());
  const double threshold = options.threshold.value_or(usual);
  if (std::isnan(threshold)) fail<ValueError>("reloo: threshold is NaN.");
  Elpd estimate = loo(model, fit, data, {.sites = options.sites});
  std::vector<double> shapes = estimate.pareto_k.to_vector<double>();
  std::vector<std::vector<std::int64_t>> held_out;
  for (std::int64_t i = 0; i < std::ssize(shapes); ++i) {
    if (!(shapes[i] > threshold)) continue;
    held_out.push_back({i});
    shapes[i] = 0;
  }
  if (held_out.empty()) return estimate;
  if (std::ssize(held_out) > options.most_refits) {
    fail<ValueError>(
        "reloo: Pareto k is above {:.2g} for {} observations, but most_refits is {}. Use kfold, or "
        "raise that.",
        threshold, held_out.size(), options.most_refits);
  }
  estimate.pareto_k = tensor(shapes);
  estimate.warnings = detail::reliability_warnings(fit);
  if (const auto left = sum(estimate.pareto_k > usual).item<std::int64_t>(); left > 0) {
    estimate.warnings.push_back(
        fmt::format("Pareto k is still above {:.2g} for {} observations.", usual, left));
  }
  std::vector<double> pointwise = estimate.pointwise.to_vector<double>();
  Refits(model, data, options.sites, "reloo")
      .predict(held_out, options.fit, options.seed, options.progress, pointwise, estimate.warnings);
  const double fitted = estimate.elpd + estimate.effective_parameters;
  set_pointwise(estimate, pointwise);
  estimate.effective_parameters = fitted - estimate.elpd;
  return estimate;
}

}  // namespace credence
