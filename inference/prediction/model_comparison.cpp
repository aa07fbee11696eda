#include <algorithm>
#include <cmath>
#include <credence/inference/diagnostics/psis.hpp>
#include <credence/inference/fit/text.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/inference/model/parallel.hpp>
#include <credence/inference/prediction/model_comparison.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <credence/inference/prediction/stacking.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <ostream>

namespace credence {

using detail::fail;
using detail::log_mean_exp;
using detail::log_sum_exp;
using detail::number;
using detail::Pointwise;
using detail::standard_error_of_sum;

namespace {

struct Observation {
  std::size_t site;
  std::int64_t entry;
  auto operator<=>(const Observation&) const = default;
};

struct Estimate {
  double elpd = 0;
  double effective_parameters = 0;
  double trouble = 0;  // Pareto k, or for WAIC the variance
};

void require_draws(const Shape& shape, const char* function) {
  if (shape.ndim() >= 2 && shape[0] * shape[1] >= 2) return;
  fail<ShapeError>(
      "{}: the log likelihood has shape {}, but must be [chains, draws, observations...] with two "
      "draws or more.",
      function, shape);
}

// The likelihoods of some sites, observation by observation.
class Likelihoods {
 public:
  using Blocks = std::function<void(const detail::BlockVisitor&)>;

  /// `blocks` visits the values, which have `leading` chains and draws.
  Likelihoods(std::vector<Pointwise> sites, Shape leading, Blocks blocks, const char* function)
      : sites_(std::move(sites)),
        leading_(std::move(leading)),
        blocks_(std::move(blocks)),
        function_(function) {
    require_draws(leading_ + shape_of(0), function);
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      const std::optional<Tensor>& mask = sites_[site].mask;
      for (std::int64_t entry = 0; entry < shape_of(site).element_count(); ++entry) {
        if (!mask || mask->data<bool>()[entry]) observations_.push_back({site, entry});
      }
    }
    if (observations_.empty()) fail<ValueError>("{}: there are no observations.", function);
  }

  const Shape& leading() const { return leading_; }

  std::vector<PredictedSite> predicted() const { return detail::predicted_sites(sites_); }

  template <class F>
  std::vector<Estimate> estimate_each(const F& estimate) const {
    std::vector<Estimate> estimates(observations_.size());
    blocks_([&](const detail::PointwiseBlock& block) {
      const Tensor values = astype(block.values, DType::float64);
      constexpr std::int64_t run = 16;
      const std::int64_t count = std::ssize(block.entries);
      const auto estimate_run = [&](int number, const std::stop_token&) {
        for (std::int64_t at = number * run; at < std::min(count, (number + 1) * run); ++at) {
          const Observation wanted{block.site, block.entries[at]};
          const auto found = std::ranges::lower_bound(observations_, wanted);
          if (found == observations_.end() || *found != wanted) continue;
          const auto i = static_cast<int>(found - observations_.begin());
          estimates[i] = estimate(draws_of(i, values.data<double>().subspan(at), count));
        }
      };
      detail::run_in_parallel(static_cast<int>((count + run - 1) / run), ThreadLimit::current(),
                              estimate_run);
    });
    return estimates;
  }

  /// Such as "2 of 40 observations (y[3], y[7])".
  std::optional<std::string> those_above(const std::vector<Estimate>& estimates,
                                         double limit) const {
    std::vector<int> bad = detail::positions_where(
        estimates, [&](const Estimate& each) { return each.trouble > limit; });
    if (bad.empty()) return std::nullopt;
    std::ranges::stable_sort(bad, std::greater(), [&](int i) { return estimates[i].trouble; });
    const std::string worst =
        detail::join(detail::part(bad, 0, std::min<std::size_t>(bad.size(), 3)), ", ",
                     [&](int i) { return name_of(i); });
    return fmt::format("{} of {} observations ({}{})", bad.size(), estimates.size(),
                       bad.size() > 3 ? "worst: " : "", worst);
  }

 private:
  const Shape& shape_of(std::size_t site) const { return sites_[site].shape; }

  std::string name_of(int i) const {
    const auto [site, entry] = observations_[i];
    return sites_[site].name_of(entry);
  }

  std::vector<double> draws_of(int i, std::span<const double> all, std::int64_t stride) const {
    std::vector<double> draws;
    for (std::int64_t at = 0; at < std::ssize(all); at += stride) {
      if (!std::isfinite(all[at])) {
        fail<ValueError>(
            "{}: the log likelihood of {} is {} in draw {}, but must be finite. Are these the data "
            "that the model was fitted to?",
            function_, name_of(i), all[at], draws.size());
      }
      draws.push_back(all[at]);
    }
    return draws;
  }

  std::vector<Pointwise> sites_;
  Shape leading_;
  Blocks blocks_;
  const char* function_;
  std::vector<Observation> observations_;
};

Tensor column_of(const std::vector<Estimate>& estimates, double Estimate::* field) {
  std::vector<double> values;
  for (const Estimate& each : estimates) values.push_back(each.*field);
  return tensor(values);
}

Elpd total_of(const char* method, const std::vector<Estimate>& estimates) {
  const Tensor pointwise = column_of(estimates, &Estimate::elpd);
  return {method, sum(pointwise).item<double>(), standard_error_of_sum(pointwise),
          sum(column_of(estimates, &Estimate::effective_parameters)).item<double>(), pointwise};
}

Elpd leave_one_out(const Likelihoods& likelihoods, std::optional<double> r_eff) {
  const detail::DefaultFloatingPoint arithmetic;
  if (r_eff && !(*r_eff > 0 && std::isfinite(*r_eff))) {
    fail<ValueError>("loo: r_eff is {}, but must be positive and finite.", *r_eff);
  }
  const Shape& shape = likelihoods.leading();
  const auto estimates = likelihoods.estimate_each([&](const std::vector<double>& draws) {
    auto [weights, k] = detail::leave_one_out_weights(draws, shape, r_eff);
    std::ranges::transform(weights, draws, weights.begin(), std::plus());
    const double elpd = log_sum_exp(weights);
    return Estimate{elpd, log_mean_exp(draws) - elpd, k};
  });
  Elpd result = total_of("loo", estimates);
  result.pareto_k = column_of(estimates, &Estimate::trouble);
  const double limit = detail::pareto_k_limit(shape.element_count());
  if (const auto bad = likelihoods.those_above(estimates, limit)) {
    result.warnings.push_back(fmt::format(
        "Pareto k is above {:.2g} for {}. Leaving one of those out would change the posterior too "
        "much for this estimate to hold. Look at them: the model may need heavier tails. "
        "reloo refits without each.",
        limit, *bad));
  }
  return result;
}

Elpd information_criterion(const Likelihoods& likelihoods) {
  const detail::DefaultFloatingPoint arithmetic;
  const auto estimates = likelihoods.estimate_each([](const std::vector<double>& draws) {
    const auto variance = var(tensor(draws), 0, {.ddof = 1}).item<double>();
    return Estimate{log_mean_exp(draws) - variance, variance, variance};
  });
  Elpd result = total_of("waic", estimates);
  if (const auto bad = likelihoods.those_above(estimates, 0.4)) {
    result.warnings.push_back(fmt::format(
        "The variance of the log likelihood is above 0.4 for {}, so WAIC is unreliable. Use loo.",
        *bad));
  }
  return result;
}

Likelihoods likelihoods_of(const AnyModel& model, const Fit& fit, const TensorMap& data,
                           const std::vector<std::string>& names, const char* function) {
  const auto all =
      std::make_shared<const detail::PointwiseLikelihoods>(model, fit, data, function, names);
  return {all->sites(),
          {fit.chains(), fit.draws()},
          [all](const detail::BlockVisitor& visit) { all->for_each_block(visit); },
          function};
}

Likelihoods likelihoods_of(const Tensor& given, const char* function) {
  require_draws(given.shape(), function);
  const auto block = detail::PointwiseBlock::whole(0, detail::read_value(given, function));
  return {{{"observation", detail::drop_first(given.shape(), 2)}},
          given.shape().first(2),
          [block](const detail::BlockVisitor& visit) { visit(block); },
          function};
}

using Named = std::pair<std::string, Elpd>;

// Values may differ by the rounding of the coarser dtype.
void require_same_data(const Named& first, const Named& second, const PredictedSite& a,
                       const PredictedSite& b) {
  if (a.rows.shape() != b.rows.shape() || any(a.rows != b.rows).item<bool>()) {
    fail<ValueError>(
        "compare: '{}' and '{}' predict different rows of '{}', but all must predict the same. "
        "Give them the same data and mask.",
        first.first, second.first, a.name);
  }
  if (!a.values || !b.values) return;
  if (a.values->shape() != b.values->shape()) {
    fail<ShapeError>("compare: an observation of '{}' has {} numbers for '{}', and {} for '{}'.",
                     a.name, a.values->shape(1), first.first, b.values->shape(1), second.first);
  }
  const bool is_single = a.values->dtype() == DType::float32 || b.values->dtype() == DType::float32;
  const Tensor x = astype(*a.values, DType::float64);
  const Tensor y = astype(*b.values, DType::float64);
  const Tensor differs = !(isclose(x, y, is_single ? 2e-7 : 5e-16, 0) || (isnan(x) && isnan(y)));
  if (!any(differs).item<bool>()) return;
  const auto at = argmax(differs).item<std::int64_t>();
  fail<ValueError>(
      "compare: observation {} of '{}' is {} for '{}' and {} for '{}', but all must predict the "
      "same data. To model a function of the data, observe the data with a "
      "TransformedDistribution.",
      a.rows.data<std::int64_t>()[at / x.shape(1)], a.name, x.data<double>()[at], first.first,
      y.data<double>()[at], second.first);
}

// `values`, one for each observation of `model`, in the order of those of `reference`.
Tensor paired_with(const Named& reference, const Named& model, const Tensor& values) {
  const std::vector<PredictedSite>& wanted = reference.second.sites;
  const std::vector<PredictedSite>& own = model.second.sites;
  if (wanted.empty() || own.empty()) return values;
  std::vector<std::int64_t> starts{0};
  for (const PredictedSite& site : own) starts.push_back(starts.back() + site.rows.size());
  std::vector<Tensor> terms;
  for (const PredictedSite& site : wanted) {
    const auto match = std::ranges::find(own, site.name, &PredictedSite::name);
    if (match == own.end()) {
      fail<ValueError>(
          "compare: '{}' predicts the site '{}', and '{}' does not, but all must predict the same. "
          "Give the same data the same name, or pick sites with the option sites.",
          reference.first, site.name, model.first);
    }
    require_same_data(reference, model, site, *match);
    const auto place = match - own.begin();
    terms.push_back(slice(values, starts[place], starts[place + 1]));
  }
  return concatenate(terms);
}

}  // namespace

Elpd loo(const AnyModel& model, const Fit& fit, const TensorMap& data, const ElpdOptions& options) {
  const Likelihoods likelihoods = likelihoods_of(model, fit, data, options.sites, "loo");
  Elpd result = leave_one_out(likelihoods, options.r_eff);
  result.sites = likelihoods.predicted();
  result.warnings = detail::joined(detail::reliability_warnings(fit), result.warnings);
  return result;
}

Elpd loo(const Tensor& log_likelihood, std::optional<double> r_eff) {
  return leave_one_out(likelihoods_of(log_likelihood, "loo"), r_eff);
}

Elpd waic(const AnyModel& model, const Fit& fit, const TensorMap& data,
          const ElpdOptions& options) {
  const Likelihoods likelihoods = likelihoods_of(model, fit, data, options.sites, "waic");
  Elpd result = information_criterion(likelihoods);
  result.sites = likelihoods.predicted();
  result.warnings = detail::joined(detail::reliability_warnings(fit), result.warnings);
  return result;
}

Elpd waic(const Tensor& log_likelihood) {
  return information_criterion(likelihoods_of(log_likelihood, "waic"));
}

Comparison compare(const std::vector<std::pair<std::string, Elpd>>& models) {
  const detail::DefaultFloatingPoint arithmetic;
  if (models.empty()) fail<ValueError>("compare: there are no models.");
  const Named& winner =
      *std::ranges::max_element(models, {}, [](const Named& model) { return model.second.elpd; });
  const auto& [best_name, best] = winner;
  Comparison comparison;
  std::vector<Tensor> terms;
  for (const Named& model : models) {
    const auto& [name, estimate] = model;
    if (estimate.method != best.method) {
      fail<ValueError>("compare: '{}' is by {} and '{}' by {}, but all must be by one method.",
                       name, estimate.method, best_name, best.method);
    }
    if (estimate.pointwise.shape() != best.pointwise.shape()) {
      fail<ShapeError>(
          "compare: '{}' has {} observations and '{}' has {}, but all must have the same.", name,
          estimate.pointwise.size(), best_name, best.pointwise.size());
    }
    if (std::ranges::count(comparison.rows, name, &ComparisonRow::name) > 0) {
      fail<ValueError>("compare: the name '{}' is given twice.", name);
    }
    terms.push_back(paired_with(winner, model, estimate.pointwise));
    if (best.groups && estimate.groups &&
        any(paired_with(winner, model, *estimate.groups) != *best.groups).item<bool>()) {
      fail<ValueError>(
          "compare: '{}' and '{}' hold out different groups, but all must hold out the same.", name,
          best_name);
    }
    comparison.rows.push_back({name, estimate.elpd, estimate.se, estimate.effective_parameters,
                               estimate.elpd - best.elpd,
                               standard_error_of_sum(terms.back() - best.pointwise, best.groups)});
    for (const std::string& warning : estimate.warnings) {
      comparison.warnings.push_back(fmt::format("For '{}': {}", name, warning));
    }
  }
  // The best may not know its data, where two others do.
  for (auto first = models.begin(); first != models.end(); ++first) {
    for (auto second = first + 1; second != models.end(); ++second) {
      paired_with(*first, *second, second->second.pointwise);
    }
  }
  const Tensor weights = detail::stacking_weights(transpose(stack(terms)));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    comparison.rows[i].weight = weights.data<double>()[i];
  }
  std::ranges::stable_sort(comparison.rows, std::greater(), &ComparisonRow::elpd);
  return comparison;
}

std::ostream& operator<<(std::ostream& out, const Elpd& estimate) {
  return out << detail::aligned({{"", "elpd", "se", "parameters"},
                                 {estimate.method, number(estimate.elpd, 1), number(estimate.se, 1),
                                  number(estimate.effective_parameters, 1)}})
             << detail::listed_warnings(estimate.warnings);
}

std::ostream& operator<<(std::ostream& out, const Comparison& comparison) {
  detail::TextTable table{{"", "elpd", "se", "parameters", "difference", "its se", "weight"}};
  for (const ComparisonRow& row : comparison.rows) {
    table.push_back({row.name, number(row.elpd, 1), number(row.se, 1),
                     number(row.effective_parameters, 1), number(row.difference, 1),
                     number(row.difference_se, 1), number(row.weight, 2)});
  }
  return out << detail::aligned(table) << detail::listed_warnings(comparison.warnings);
}

}  // namespace credence
