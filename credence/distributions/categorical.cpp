#include <credence/distributions/categorical.hpp>
#include <credence/distributions/detail/classes.hpp>
#include <credence/distributions/detail/count_draws.hpp>
#include <credence/distributions/detail/logarithms.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

using detail::class_draws;
using detail::infinity;
using detail::log_tail_from_both;
using detail::look_up;

Categorical::Categorical(const Parameter& probs)
    : Categorical(ClassWeights::probs_parameter(probs)) {}

Categorical Categorical::from_logits(const Parameter& logits) {
  return Categorical(ClassWeights::logits_parameter(logits));
}

Categorical::Categorical(const NamedParameter& weights) : Distribution("Categorical", {weights}) {
  ClassWeights::classes("Categorical", weights);
}

Support Categorical::support() const { return Support::integers(0, weights().count() - 1); }

Tensor Categorical::log_total(const Tensor& x, bool above) const {
  const Tensor later = arange(weights().count()) > expand_dims(x, -1);
  return logsumexp(where(above ? later : !later, weights().log_probs(), -infinity), -1);
}

Tensor Categorical::do_log_prob(const Tensor& x) const { return look_up(weights().log_probs(), x); }

Tensor Categorical::do_sample(const Key& key, const Shape& whole_shape) const {
  return class_draws(key, weights().log_probs(), whole_shape);
}

Tensor Categorical::do_log_cdf(const Tensor& x) const {
  return log_tail_from_both(log_total(x, false), log_total(x, true));
}

Tensor Categorical::do_log_survival(const Tensor& x) const {
  return log_tail_from_both(log_total(x, true), log_total(x, false));
}

Tensor Categorical::do_mean() const {
  return vecdot(weights().probs(), astype(arange(weights().count()), dtype()));
}

Tensor Categorical::do_variance() const {
  return vecdot(weights().probs(),
                square(astype(arange(weights().count()), dtype()) - expand_dims(do_mean(), -1)));
}

Tensor Categorical::do_mode() const { return argmax(weights().log_probs(), -1); }

Tensor Categorical::do_entropy() const { return weights().entropy(); }

}  // namespace credence
