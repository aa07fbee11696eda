#include <credence/distributions/bernoulli.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

Bernoulli::Bernoulli(const Parameter& probs) : Bernoulli(Chance::probs_parameter(probs)) {}

Bernoulli Bernoulli::from_logits(const Parameter& logits) {
  return Bernoulli(Chance::logits_parameter(logits));
}

Bernoulli::Bernoulli(const NamedParameter& chance) : Distribution("Bernoulli", {chance}) {}

Support Bernoulli::support() const { return Support::integers(0, 1); }

Tensor Bernoulli::do_log_prob(const Tensor& x) const {
  const Chance trial = chance();
  // With logits, the value picks the sign, so that one softplus serves both outcomes.
  if (trial.from_logits()) return -softplus((1 - 2 * x) * trial.logits());
  return where(x == 1, trial.log_success(), trial.log_failure());
}

Tensor Bernoulli::do_sample(const Key& key, const Shape& whole_shape) const {
  const Tensor p = chance().success();
  return where(isnan(p), p, random_uniform(key, whole_shape) < p);
}

Tensor Bernoulli::do_cdf(const Tensor& /*x*/) const { return chance().failure(); }

Tensor Bernoulli::do_log_cdf(const Tensor& /*x*/) const { return chance().log_failure(); }

Tensor Bernoulli::do_survival(const Tensor& /*x*/) const { return chance().success(); }

Tensor Bernoulli::do_log_survival(const Tensor& /*x*/) const { return chance().log_success(); }

Tensor Bernoulli::do_quantile(const Tensor& p) const {
  const Tensor q = chance().failure();
  return where(isnan(q), q, p > q);
}

Tensor Bernoulli::do_mean() const { return chance().success(); }

Tensor Bernoulli::do_variance() const { return chance().success() * chance().failure(); }

Tensor Bernoulli::do_mode() const { return round(chance().success()); }

Tensor Bernoulli::do_entropy() const { return chance().entropy(); }

}  // namespace credence
