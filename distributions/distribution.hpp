#pragma once

#include <array>
#include <credence/bijectors/parameters/parameter.hpp>
#include <credence/distributions/support.hpp>
#include <credence/tensor/random.hpp>
#include <credence/tensor/tensor.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace credence {

class AnyDistribution;
class Distribution;

namespace detail {

/// What `distribution` only wraps, or else itself.
const Distribution& underlying(const Distribution& distribution);

struct Mass;
/// The mass at `x`, whose logarithm is `log_mass`.
Mass mass_at(const Distribution& distribution, const Tensor& x, const Tensor& log_mass);
/// P[from <= X <= to] if `closed`, and otherwise P[from < X <= to].
Mass range_mass(const Distribution& distribution, const Tensor& from, const Tensor& to,
                bool closed);

/// The members at `indices` along one axis of the batch.
AnyDistribution take_from_batch(const AnyDistribution& whole, const Tensor& indices, int axis);

/// A choice of members along one axis of a batch.
struct BatchIndex {
  Tensor positions;     ///< with which the axes before that one broadcast
  std::int64_t count;   ///< the size of that axis
  int inner_ndims = 0;  ///< how many batch axes follow it
  /// If so, the axes before stay as they are, and those of `positions` follow them, as in `take`.
  bool is_slice = false;
};

}  // namespace detail

struct DistributionInfo {
  std::string name{};
  Shape batch_shape{};  ///< which the parameters' own batch shapes join
  Shape event_shape{};
  std::optional<DType> dtype{};  ///< by default, that of the parameters and parts
};

struct SampleAndLogProb {
  Tensor sample;
  Tensor log_prob;
  auto fields() { return std::tie(sample, log_prob); }
};

/// A batch of probability distributions over events of one shape. Values have the shape
/// sample + batch + event, and are floating even where they are whole numbers. To write one,
/// override `support`, `do_log_prob` and `do_sample`. `do_log_cdf` then adds the distribution
/// functions and `quantile`. A method that is not offered is a `TypeError`.
class Distribution : public VariableOwner {
 public:
  virtual ~Distribution() = default;

  const std::string& name() const { return name_; }
  const Shape& batch_shape() const { return parameters_.batch_shape(); }
  const Shape& event_shape() const { return event_shape_; }
  /// Of draws and moments. A distribution made of C++ numbers alone is float64, but gives float32
  /// results for float32 values.
  DType dtype() const { return parameters_.dtype().value_or(DType::float64); }
  virtual Support support() const = 0;

  /// The parameter of that name, as given to the constructor.
  Tensor parameter(std::string_view name) const { return parameters_.read(name); }
  bool has_parameter(std::string_view name) const { return parameters_.contains(name); }
  /// `result`, which has an element for each member of the batch, with NaN where a member's
  /// parameters turn out to be invalid in compiled code.
  Tensor mark_invalid(const Tensor& result) const { return parameters_.mark(result, 0); }

  /// The members at `index` along the first axis of the batch, as for a tensor. They share this
  /// one's variables. For a class of your own, or for another axis, use `take` or `slice`.
  AnyDistribution operator[](const Tensor& index) const;

  /// Draws of shape `sample_shape` + batch + event.
  Tensor sample(const Key& key, const Shape& sample_shape = {}) const;
  /// Independent draws that fill `whole_shape`, to which the shape of one draw must broadcast.
  Tensor sample_to_fill(const Key& key, const Shape& whole_shape) const;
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

  // A moment that diverges is infinite, and one that is undefined is NaN. On a circular support,
  // the mean is the mean direction, and the variance is 1 - E[cos(X - mean)].
  Tensor mean() const;
  Tensor variance() const;
  Tensor stddev() const;
  /// Of vector events, with shape batch + [n, n].
  Tensor covariance() const;
  Tensor mode() const;
  /// In nats.
  Tensor entropy() const;

 protected:
  /// `parts` are the distributions that this one is built from.
  explicit Distribution(DistributionInfo info, std::vector<NamedParameter> parameters = {},
                        const std::vector<const Distribution*>& parts = {});
  Distribution(std::string name, std::vector<NamedParameter> parameters, Shape event_shape = {});
  Distribution(const Distribution&) = default;
  Distribution& operator=(const Distribution&) = default;

  /// The first `N` parameters, in the order given to the constructor.
  template <std::size_t N>
  std::array<Tensor, N> parameters() const {
    return parameters_.first<N>();
  }
  /// In a constructor, adds a rule between two parameters.
  void require(const ParameterRule& rule) { parameters_.require(rule); }

  /// `x`, once its shape is checked, as floating values for every member of the batch.
  Tensor broadcast_argument(const Tensor& x) const;

  /// The quantile by a search on the cdf, from `guess` if there is one.
  Tensor invert_cdf(const Tensor& p, const std::optional<Tensor>& guess = std::nullopt) const;
  /// Continuous scalar draws, with the derivatives that keep their cdf fixed (Figurnov et al.
  /// 2018).
  Tensor with_implicit_gradient(const Tensor& draws) const;

  /// Independent draws from `part` that fill `whole_shape`, to which its batch must broadcast.
  static Tensor draw(const Distribution& part, const Key& key, const Shape& whole_shape);
  static SampleAndLogProb draw_and_score(const Distribution& part, const Key& key,
                                         const Shape& whole_shape);
  static std::optional<DType> fixed_dtype(const Distribution& part) {
    return part.parameters_.dtype();
  }
  /// For each of `classes`, a draw from that member along the last batch axis of `part`.
  static Tensor draw_chosen(const Distribution& part, const Key& key, const Tensor& classes);
  /// `do_truncated` and `do_take` of `part`.
  static std::optional<AnyDistribution> truncate(const Distribution& part, const Tensor& low,
                                                 const Tensor& high);
  static std::optional<AnyDistribution> take_members(const Distribution& part,
                                                     const detail::BatchIndex& index);
  /// `do_take` for a distribution made of parameters and one `part`, whose last `absorbed_ndims`
  /// batch axes have become event axes.
  template <class D>
  static std::optional<D> take_compound(D whole, AnyDistribution D::* part,
                                        const detail::BatchIndex& index, int absorbed_ndims = 0) {
    detail::BatchIndex inner = index;
    inner.inner_ndims += absorbed_ndims;
    const auto members = take_members(whole.*part, inner);
    if (!members) return std::nullopt;
    whole.*part = *members;
    whole.take_parameters(index);
    return whole;
  }

 private:
  friend class AnyDistribution;
  friend AnyDistribution detail::take_from_batch(const AnyDistribution&, const Tensor&, int);
  friend const Distribution& detail::underlying(const Distribution&);
  friend detail::Mass detail::mass_at(const Distribution&, const Tensor&, const Tensor&);
  friend detail::Mass detail::range_mass(const Distribution&, const Tensor&, const Tensor&, bool);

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
  /// By default `invert_cdf`.
  virtual Tensor do_quantile(const Tensor& p) const;
  virtual Tensor do_mean() const;
  /// By default the diagonal of `do_covariance`.
  virtual Tensor do_variance() const;
  virtual Tensor do_covariance() const;
  virtual Tensor do_mode() const;
  virtual Tensor do_entropy() const;

  /// The probability of `x` without logarithms, which is used only where it is 0, and need be right
  /// only to first order there. It gives mixtures the derivatives that a `log_prob` of -inf has
  /// lost. By default there is none, and those derivatives are 0.
  virtual std::optional<Tensor> do_vanishing_prob(const Tensor& x) const;
  /// This distribution given that it lies from `low` to `high`, if that has formulas of its own,
  /// which `Truncated` then uses. By default there are none, and it subtracts tails.
  virtual std::optional<AnyDistribution> do_truncated(const Tensor& low, const Tensor& high) const;

  // The rest are for the library's compound distributions.
  /// By default from `do_vanishing_prob`. A product overrides this, since it may underflow.
  virtual detail::Mass do_mass(const Tensor& x, const Tensor& log_prob) const;
  /// By default from the tails.
  virtual detail::Mass do_range_mass(const Tensor& from, const Tensor& to, bool closed) const;
  /// The chosen members of the batch. `AnyDistribution` supplies them for a class that has no data
  /// but its parameters.
  virtual std::optional<AnyDistribution> do_take(const detail::BatchIndex& index) const;

  /// The distribution to which this one passes everything on, if there is one.
  virtual const Distribution* do_wrapped() const { return nullptr; }
  /// A copy. By default there is one for each class of the catalogue.
  virtual std::optional<AnyDistribution> do_copy() const;

  void take_parameters(const detail::BatchIndex& index);

  using Method = Tensor (Distribution::*)(const Tensor&) const;

  [[noreturn]] void fail_to_offer(const char* method) const;
  Tensor argument(const Tensor& x, const char* method) const;
  Shape whole_shape(const Shape& sample_shape) const;
  Tensor finish(const Tensor& result, const Shape& shape, int event_ndims, DType dtype) const;
  Tensor per_event(const Tensor& result, const Tensor& x) const;
  Tensor per_element(const Tensor& result) const;
  Tensor tail(const Tensor& x, const char* method, Method inside, double below, double above) const;

  std::string name_;
  Shape event_shape_;
  detail::ParameterSet parameters_;
};

}  // namespace credence
