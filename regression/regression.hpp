// Generalised linear, multilevel and additive models, from a formula and a table.
#pragma once

#include <credence/distributions/any_distribution.hpp>
#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <credence/io/table/table.hpp>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

namespace detail {
struct RegressionModel;
}  // namespace detail

/// The distribution of the response, with its link and its further sites.
enum class Family : std::uint8_t {
  gaussian,           ///< identity; "sigma"
  student,            ///< identity; "sigma" and "nu"
  bernoulli,          ///< logit, for the second of two levels
  binomial,           ///< logit, for `y | trials(n)` or `cbind(successes, failures)`
  poisson,            ///< log
  negative_binomial,  ///< log; "shape", with variance mean + mean^2 / shape
  gamma,              ///< log; "shape"
  beta,               ///< logit; "phi", the sum of the two concentrations
  ordinal,            ///< cumulative logit; "cutpoints" in place of the intercept
  categorical         ///< a logit for each level, against the first
};

struct RegressionOptions {
  Family family = Family::gaussian;
  /// A formula such as "~ x" for the logarithm of "sigma", "shape" or "phi".
  std::string scale{};
  /// In place of the defaults, by the names that `priors` lists. "b" stands for each coefficient
  /// that is not named, and "sd" for each scale of a group term or smooth.
  std::map<std::string, AnyDistribution> priors{};
};

struct NamedPrior {
  std::string name;  ///< of a site, or of an entry such as "b[age]"
  AnyDistribution distribution;
};

struct PredictOptions {
  bool group_effects = true;  ///< false leaves them out, and the table then needs no groups
};

/// A model, for `nuts` and every other method. It holds its data, and copies share that.
class Regression {
 public:
  /// The formula is that of `Design`, with lme4's group terms and smooths `s(x)`. The response may
  /// be followed by `| weights(w) + cens(c) + trials(n)`, as in brms.
  Regression(std::string_view formula, const Table& table, const RegressionOptions& options = {});

  void operator()(Model& m) const;

  /// The same model, priors and encoding on other rows, which may lack the response.
  Regression with_rows(const Table& table) const;

  /// The name of the observed site.
  const std::string& response_name() const;
  /// Its values, as [rows]. For categories, these are positions in `response_levels`.
  Tensor response() const;
  const std::vector<std::string>& response_levels() const;
  /// All of them, defaults included.
  const std::vector<NamedPrior>& priors() const;

  // Each of these three is [chains, draws, rows]. Known groups keep the effects of `fit`, and new
  // ones draw theirs with `key`.

  /// The mean of the response, or for the binomial family the probability of a success. The ordinal
  /// and categorical families give probabilities, along a further axis of levels.
  Tensor expected(const Fit& fit, const Table& table, const Key& key,
                  const PredictOptions& options = {}) const;
  /// On the scale of the link. The categorical family has a further axis of levels.
  Tensor linear_predictor(const Fit& fit, const Table& table, const Key& key,
                          const PredictOptions& options = {}) const;
  /// New responses, before any censoring.
  Tensor predict(const Fit& fit, const Table& table, const Key& key,
                 const PredictOptions& options = {}) const;

  /// `expected` along the range or levels of a column, for `ReportOptions::effects`. It has no
  /// group effects, and other columns are at their means or commonest levels. With `by`, there is a
  /// curve for each level of that column, or for its 10%, 50% and 90% quantiles.
  EffectPlot conditional_effect(const Fit& fit, const std::string& column,
                                const std::string& by = "") const;
  /// For each column that predicts the mean, and each pair that interacts.
  std::vector<EffectPlot> conditional_effects(const Fit& fit) const;

  /// Prints the formula, the family, the numbers of rows and groups, and the priors.
  friend std::ostream& operator<<(std::ostream& out, const Regression& regression);

 private:
  explicit Regression(std::shared_ptr<const detail::RegressionModel> model);

  std::shared_ptr<const detail::RegressionModel> model_;
};

}  // namespace credence
