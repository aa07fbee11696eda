// Taking any distribution as an argument, with a clear message for whatever else is passed.
#pragma once

#include <credence/distributions/distribution.hpp>
#include <memory>
#include <type_traits>

namespace credence {

namespace detail {

template <class T>
concept IsDistribution = std::is_base_of_v<Distribution, T>;

template <class T>
constexpr void require_distribution() {
  static_assert(!std::is_same_v<T, Tensor> && !Scalar<T>,
                "credence expected a Distribution, but was given a Tensor, such as a sample. Pass "
                "the distribution itself, without .sample(key).");
  static_assert(!std::is_base_of_v<Bijector, T>,
                "credence expected a Distribution, but was given a Bijector. Are the arguments "
                "swapped? Write TransformedDistribution(distribution, bijector).");
}

/// A call whose distribution is not in the first place, where it belongs.
template <class First, class... Rest>
concept Misplaced = !IsDistribution<First> && (IsDistribution<Rest> || ...);

template <class Result, class First>
Result reject_order() {
  static_assert(IsDistribution<First>,
                "credence expected a Distribution as the first argument, but was given it later. "
                "Are the arguments swapped?");
  throw TypeError("unreachable");
}

}  // namespace detail

/// Refers to any distribution, for the length of a call.
class DistributionRef {
 public:
  template <detail::Mistakable T>
  DistributionRef(const T& distribution) {
    detail::require_distribution<T>();
    if constexpr (detail::IsDistribution<T>) target_ = &distribution;
  }

  const Distribution& operator*() const { return *target_; }
  const Distribution* operator->() const { return target_; }

 private:
  const Distribution* target_ = nullptr;
};

/// Holds any distribution by value. Copies share it.
class AnyDistribution final : public Distribution {
 public:
  template <detail::Mistakable T>
  AnyDistribution(const T& distribution) : AnyDistribution(hold(distribution)) {
    if constexpr (detail::IsDistribution<T> && !std::is_abstract_v<T> &&
                  sizeof(T) == sizeof(Distribution)) {
      copy_ = [](const Distribution& held) -> std::shared_ptr<Distribution> {
        return std::make_shared<T>(static_cast<const T&>(held));
      };
    }
  }
  explicit AnyDistribution(std::shared_ptr<const Distribution> held);

  const Distribution& held() const { return *held_; }
  /// The distribution inside, if it is a `T`, and otherwise null.
  template <class T>
  const T* as() const {
    return dynamic_cast<const T*>(held_.get());
  }

  Support support() const override { return held_->support(); }

 private:
  template <class T>
  static std::shared_ptr<const Distribution> hold(const T& given) {
    detail::require_distribution<T>();
    static_assert(
        !std::is_same_v<T, Distribution>,
        "credence cannot copy a Distribution through its base class. Take an AnyDistribution.");
    if constexpr (detail::IsDistribution<T> && !std::is_abstract_v<T>) {
      return std::make_shared<const T>(given);
    } else {
      return nullptr;
    }
  }

  Tensor do_log_prob(const Tensor& x) const override { return held_->do_log_prob(x); }
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override {
    return held_->do_sample(key, whole_shape);
  }
  SampleAndLogProb do_sample_and_log_prob(const Key& key, const Shape& whole_shape) const override {
    return held_->do_sample_and_log_prob(key, whole_shape);
  }
  Tensor do_log_cdf(const Tensor& x) const override { return held_->do_log_cdf(x); }
  Tensor do_cdf(const Tensor& x) const override { return held_->do_cdf(x); }
  Tensor do_log_survival(const Tensor& x) const override { return held_->do_log_survival(x); }
  Tensor do_survival(const Tensor& x) const override { return held_->do_survival(x); }
  Tensor do_quantile(const Tensor& p) const override { return held_->do_quantile(p); }
  Tensor do_mean() const override { return held_->do_mean(); }
  Tensor do_variance() const override { return held_->do_variance(); }
  Tensor do_covariance() const override { return held_->do_covariance(); }
  Tensor do_mode() const override { return held_->do_mode(); }
  Tensor do_entropy() const override { return held_->do_entropy(); }
  std::optional<AnyDistribution> do_truncated(const Tensor& low, const Tensor& high) const override;
  detail::Mass do_mass(const Tensor& x, const Tensor& log_prob) const override;
  detail::Mass do_range_mass(const Tensor& from, const Tensor& to, bool closed) const override;
  std::optional<AnyDistribution> do_take(const detail::BatchIndex& index) const override;
  const Distribution* do_wrapped() const override { return held_.get(); }
  std::optional<AnyDistribution> do_copy() const override;

  std::shared_ptr<const Distribution> held_;
  // Set if the class adds no data to `Distribution`, so that a copy may be given other parameters.
  std::shared_ptr<Distribution> (*copy_)(const Distribution&) = nullptr;
};

}  // namespace credence
