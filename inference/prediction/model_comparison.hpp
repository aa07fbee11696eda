// How well a model predicts data that it has not seen, after Vehtari, Gelman and Gabry (2017).
#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace credence {

/// The observations of one site that an estimate is for.
struct PredictedSite {
  std::string name;
  Tensor rows;  ///< the positions of those that are not masked, as an int64 vector
  /// Their values, [rows, size of an event]. A likelihood written by hand has none.
  std::optional<Tensor> values{};
};

/// An estimate of the expected log predictive density. Higher is better.
struct Elpd {
  std::string method;  ///< "loo", "waic", "kfold" or "kfold by group"
  double elpd = 0;
  double se = 0;
  double effective_parameters = 0;
  /// A vector over the observations that are not masked, site after site.
  Tensor pointwise;
  /// From `loo`, the same for the reliability of each estimate, which is poor above 0.7.
  Tensor pareto_k;
  std::vector<std::string> warnings;
  /// In the order of `pointwise`. An estimate from a tensor has none.
  std::vector<PredictedSite> sites{};
  /// From `kfold` by group, the group of each observation, counted from 0. Standard errors then
  /// treat each group as one unit.
  std::optional<Tensor> groups{};
};

struct ElpdOptions {
  std::vector<std::string> sites{};  ///< whose observations are predicted; by default all
  /// For `loo`, the effective sample size over the number of draws. By default it is estimated.
  std::optional<double> r_eff{};
};

/// Leave-one-out cross-validation, by Pareto smoothed importance sampling.
Elpd loo(const AnyModel& model, const Fit& fit, const TensorMap& data = {},
         const ElpdOptions& options = {});
/// From log likelihoods [chains, draws, observations...].
Elpd loo(const Tensor& log_likelihood, std::optional<double> r_eff = std::nullopt);

/// The widely applicable information criterion, on the same scale as `loo`.
Elpd waic(const AnyModel& model, const Fit& fit, const TensorMap& data = {},
          const ElpdOptions& options = {});
Elpd waic(const Tensor& log_likelihood);

struct ComparisonRow {
  std::string name;
  double elpd = 0;
  double se = 0;
  double effective_parameters = 0;
  double difference = 0;     ///< from the best model, so at most 0
  double difference_se = 0;  ///< from the differences of the observations, one by one
  double weight = 0;         ///< in the mixture of the models that predicts best, by stacking
};

struct Comparison {
  std::vector<ComparisonRow> rows;  ///< the best first
  std::vector<std::string> warnings;
};

/// Ranks named estimates, which must be by one method and for the same observations. Those are
/// paired by site and row, or by position for an estimate from a tensor.
Comparison compare(const std::vector<std::pair<std::string, Elpd>>& models);

/// Each prints a table, followed by the warnings.
std::ostream& operator<<(std::ostream& out, const Elpd& estimate);
std::ostream& operator<<(std::ostream& out, const Comparison& comparison);

}  // namespace credence
