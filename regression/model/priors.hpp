// A regression's priors, and the sites that they make. Each site has the value that users expect
// to read, while its support's bijector gives samplers numbers of about unit size.
#pragma once

#include <credence/regression/regression.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace credence::detail {

/// Where a real site is expected to be. Samplers see (value - centre) / scale.
struct Placement {
  Tensor centre;
  Tensor scale;
};

struct SitePrior {
  std::string name;
  AnyDistribution distribution;
  double median = 0;  ///< or that of the default, for a distribution without quantiles
  double spread = 1;  ///< the scale of a normal with the same quartiles
};

/// Gives each default prior, or what the user put in its place.
class PriorChoices {
 public:
  explicit PriorChoices(std::map<std::string, AnyDistribution> given) : given_(std::move(given)) {}

  /// `kind` is a further name that the user may have given it by.
  SitePrior real(const std::string& name, const AnyDistribution& otherwise,
                 const std::string& kind = "");
  /// A prior that reaches below 0 is truncated there.
  SitePrior positive(const std::string& name, const AnyDistribution& otherwise,
                     const std::string& kind = "");
  SitePrior correlation(const std::string& name, std::int64_t size);

  /// All that were chosen. A given name that none of them took is a `ValueError`.
  std::vector<NamedPrior> finish() const;

 private:
  AnyDistribution find(const std::string& name, const AnyDistribution& otherwise,
                       const std::string& kind);
  SitePrior keep(const std::string& name, const AnyDistribution& prior,
                 const AnyDistribution& otherwise);

  std::map<std::string, AnyDistribution> given_;
  std::set<std::string> known_;
  std::vector<NamedPrior> chosen_;
};

bool is_on_real_line(const Distribution& prior);

/// Such as "Normal(0, 2.5)".
std::string describe(const Distribution& prior);

Tensor sample_positive(Model& m, const SitePrior& prior);

/// Normal entries along `axis`.
Tensor sample_normal(Model& m, const std::string& name, const Axis& axis, const Placement& prior,
                     const Placement& place);

/// A vector with a prior for each entry.
Tensor sample_coefficients(Model& m, const std::string& name, const Axis& axis,
                           const std::vector<SitePrior>& priors, const Placement& place);

// The next two sites are for the predictors as they are. Their priors and placements are for
// centred predictors, which take `shift` from the linear predictor, and so are the values that they
// return.

Tensor sample_intercept(Model& m, const SitePrior& prior, const Tensor& shift,
                        const Placement& place);

/// The ordered values of independent draws. `place` is that of minus their mean under `weights`.
Tensor sample_cutpoints(Model& m, const SitePrior& prior, const Axis& axis, const Tensor& weights,
                        const Tensor& shift, const Placement& place);

}  // namespace credence::detail
