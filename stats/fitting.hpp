// Maximum likelihood for any family of distributions.
#pragma once

#include <credence/distributions/any_distribution.hpp>
#include <credence/tensor/trees/tensor_map.hpp>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>

namespace credence::stats {

/// The distributions to choose among, and where the search for the best one starts.
class ParametricFamily {
 public:
  using Builder = std::function<AnyDistribution(const TensorMap& parameters)>;

  /// A distribution of the library, such as "Gamma". The start comes from the data.
  ParametricFamily(const std::string& name);
  ParametricFamily(const char* name) : ParametricFamily(std::string(name)) {}
  /// `build(parameters)`, where `start` gives each parameter's name, shape and a valid value.
  ParametricFamily(Builder build, TensorMap start);

  AnyDistribution operator()(const TensorMap& parameters) const { return build_(parameters); }
  TensorMap start_for(const Tensor& x) const { return start_(x); }

 private:
  Builder build_;
  std::function<TensorMap(const Tensor&)> start_;
};

struct FittingOptions {
  TensorMap fixed{};    ///< parameters that are known, and so are not fitted
  bool compile = true;  ///< turn off for a family that reads values, and so cannot be traced
};

class DistributionFit {
 public:
  AnyDistribution distribution;
  TensorMap parameters;  ///< the estimates, and those that were fixed
  double log_likelihood = 0;
  std::int64_t free_parameters = 0;  ///< how many numbers were fitted: K - 1 for a simplex
  double aic = 0;                    ///< 2 `free_parameters` - 2 `log_likelihood`

  /// Whether the observed information gives one. It does not on a boundary, for example.
  bool has_standard_error(const std::string& name) const { return roots_.contains(name); }
  /// Of each element of a parameter. If there is none, a `ValueError` says why.
  Tensor standard_error(const std::string& name) const;
  /// Between the estimates of two parameters, with the axes of `a` and then those of `b`.
  Tensor covariance(const std::string& a, const std::string& b) const;
  /// The matrix for the elements of all fitted parameters, in the order of their names.
  Tensor covariance() const;

 private:
  friend DistributionFit fit_distribution(const Tensor& x, const ParametricFamily& family,
                                          const FittingOptions& options);
  friend std::ostream& operator<<(std::ostream& out, const DistributionFit& fit);

  explicit DistributionFit(AnyDistribution fitted) : distribution(std::move(fitted)) {}
  const Tensor& root(const std::string& name) const;

  TensorMap roots_;  // each parameter's rows of R, where R R' is the covariance
  std::map<std::string, std::string> reasons_;  // why any other fitted parameter has none
};

/// The member of `family` under which `x` is most likely. The first axis of `x` lists independent
/// observations, and the family's batch must broadcast to them. A likelihood without a maximum, or
/// a parameter that the data do not determine, is a `ValueError`.
DistributionFit fit_distribution(const Tensor& x, const ParametricFamily& family,
                                 const FittingOptions& options = {});

/// Prints the log likelihood, then each parameter on a line of its own.
std::ostream& operator<<(std::ostream& out, const DistributionFit& fit);

}  // namespace credence::stats
