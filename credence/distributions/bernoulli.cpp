#include <credence/distributions/bernoulli.hpp>
#include <credence/distributions/detail/chance.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

using detail::Chance;

Bernoulli::Bernoulli(const Parameter& probs) : Bernoulli(Chance::probs_parameter(probs)) {}

Bernoulli Bernoulli::from_logits(const Parameter& logits) {
  return Bernoulli(Chance::logits_parameter(logits));
}

Bernoulli::Bernoulli(const NamedParameter& chance) : Distribution("Bernoulli", {chance}) {}

Tensor Bernoulli::probs() const { return Chance(*this).success(); }

Tensor Bernoulli::logits() const { return Chance(*this).logits(); }

Support Bernoulli::support() const { return Support::integers(0, 1); }

Tensor Bernoulli::do_log_prob(const Tensor& x) const {
  const Chance trial(*this);
  // With logits, the value picks the sign, so that one softplus serves both outcomes.
  if (trial.from_logits()) return -softplus((1 - 2 * x) * trial.logits());
  return where(x == 1, trial.log_success(), trial.log_failure());
}

Tensor Bernoulli::do_sample(const Key& key, const Shape& whole_shape) const {
  const Tensor p = Chance(*this).success();
  return where(isnan(p), p, random_uniform(key, whole_shape) < p);
}

Tensor Bernoulli::do_cdf(const Tensor& /*x*/) const { return Chance(*this).failure(); }

Tensor Bernoulli::do_log_cdf(const Tensor& /*x*/) const { return Chance(*this).log_failure(); }

Tensor Bernoulli::do_survival(const Tensor& /*x*/) const { return Chance(*this).success(); }

Tensor Bernoulli::do_log_survival(const Tensor& /*x*/) const { return Chance(*this).log_success(); }

Tensor Bernoulli::do_quantile(const Tensor& p) const {
  const Tensor q = Chance(*this).failure();
  return where(isnan(q), q, p > q);
}

Tensor Bernoulli::do_mean() const { return Chance(*this).success(); }

Tensor Bernoulli::do_variance() const { return Chance(*this).success() * Chance(*this).failure(); }

Tensor Bernoulli::do_mode() const { return round(Chance(*this).success()); }

Tensor Bernoulli::do_entropy() const { return Chance(*this).entropy(); }

}  // namespace credence
