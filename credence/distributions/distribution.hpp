#pragma once

#include <array>
#include <credence/bijectors/constraint.hpp>
#include <credence/distributions/support.hpp>
#include <credence/tensor/random.hpp>
#include <credence/tensor/tensor.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace credence {

struct DistributionInfo {
  std::string name;
  Shape batch_shape;
  Shape event_shape;
  DType dtype = DType::float64;
};

/// A parameter that the base class validates, converts and keeps.
struct NamedParameter {
  std::string name;
  Tensor value;
  Constraint constraint = Constraint::finite;
  int event_ndims = 0;  ///< how many of its last axes belong to one member of the batch
};

struct SampleAndLogProb {
  Tensor sample;
  Tensor log_prob;
  auto fields() { return std::tie(sample, log_prob); }
};

/// A batch of probability distributions over events of one shape. Values have the shape
/// sample + batch + event, and are floating even where they are whole numbers. To write one,
/// override `support`, `do_log_prob` and `do_sample`; the other methods are then a `TypeError`
/// until they too are overridden.
class Distribution {
 public:
  virtual ~Distribution() = default;

  const std::string& name() const { return info_.name; }
  const Shape& batch_shape() const { return info_.batch_shape; }
  const Shape& event_shape() const { return info_.event_shape; }
  DType dtype() const { return info_.dtype; }
  virtual Support support() const = 0;

  /// The parameter of that name, as given to the constructor.
  const Tensor& parameter(std::string_view name) const;

  /// Draws of shape `sample_shape` + batch + event.
  Tensor sample(const Key& key, const Shape& sample_shape = {}) const;
  SampleAndLogProb sample_and_log_prob(const Key& key, const Shape& sample_shape = {}) const;

  /// The log density or log mass of each event; -inf outside the support.
  Tensor log_prob(const Tensor& x) const;
  /// `log_prob` for values that are known to lie in the support, which it does not test.
  Tensor log_prob_inside(const Tensor& x) const;
  Tensor prob(const Tensor& x) const;

  /// P[X <= x].
  Tensor cdf(const Tensor& x) const;
  Tensor log_cdf(const Tensor& x) const;
  /// P[X > x].
  Tensor survival_function(const Tensor& x) const;
  Tensor log_survival_function(const Tensor& x) const;
  /// The smallest x in the support with `cdf(x) >= p`; NaN unless p is from 0 to 1.
  Tensor quantile(const Tensor& p) const;

  // A moment that diverges is infinite, and one that is undefined is NaN.
  Tensor mean() const;
  Tensor variance() const;
  Tensor stddev() const;
  Tensor mode() const;
  /// In nats.
  Tensor entropy() const;

 protected:
  explicit Distribution(DistributionInfo info);
  /// Takes the dtype and the batch shape from the parameters.
  Distribution(std::string name, std::vector<NamedParameter> parameters, Shape event_shape = {});
  Distribution(const Distribution&) = default;
  Distribution& operator=(const Distribution&) = default;

  /// The first `N` parameters, in the order given to the constructor.
  template <std::size_t N>
  std::array<Tensor, N> parameters() const {
    std::array<Tensor, N> values;
    for (std::size_t i = 0; i < N; ++i) values[i] = parameters_.at(i).value;
    return values;
  }

  /// In a constructor, adds a rule that involves more than one element of the parameters.
  void require(const Tensor& holds, const Tensor& value, const std::string& what,
               const std::string& rule, int event_ndims = 0);

 private:
  /// These may take it that `x` is floating and in the support, and that `p` is inside (0, 1).
  /// Results need only broadcast to their full shape.
  virtual Tensor do_log_prob(const Tensor& x) const = 0;
  /// `whole_shape` is sample + batch + event.
  virtual Tensor do_sample(const Key& key, const Shape& whole_shape) const = 0;
  virtual SampleAndLogProb do_sample_and_log_prob(const Key& key, const Shape& whole_shape) const;
  virtual Tensor do_log_cdf(const Tensor& x) const;
  /// By default from `do_log_cdf`.
  virtual Tensor do_cdf(const Tensor& x) const;
  virtual Tensor do_log_survival(const Tensor& x) const;
  /// By default from `do_log_survival`.
  virtual Tensor do_survival(const Tensor& x) const;
  virtual Tensor do_quantile(const Tensor& p) const;
  virtual Tensor do_mean() const;
  virtual Tensor do_variance() const;
  virtual Tensor do_mode() const;
  virtual Tensor do_entropy() const;

  using Method = Tensor (Distribution::*)(const Tensor&) const;

  [[noreturn]] void fail_to_offer(const char* method) const;
  Tensor argument(const Tensor& x, const char* method) const;
  Shape whole_shape(const Shape& sample_shape) const;
  Tensor finish(const Tensor& result, const Shape& shape, int event_ndims, DType dtype) const;
  Tensor per_event(const Tensor& result, const Tensor& x) const;
  Tensor per_element(const Tensor& result) const;
  Tensor tail(const Tensor& x, const char* method, Method inside, double below, double above) const;

  DistributionInfo info_;
  std::vector<NamedParameter> parameters_;
  Validity validity_;
  bool is_weak_ = false;  // made from C++ numbers alone, so that it follows its arguments' dtype
};

}  // namespace credence
