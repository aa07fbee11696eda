#include <credence/distributions/bernoulli.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

Bernoulli::Bernoulli(const Tensor& probs) : Bernoulli(Chance::probs_parameter(probs)) {}

Bernoulli Bernoulli::from_logits(const Tensor& logits) {
  return Bernoulli(Chance::logits_parameter(logits));
}

Bernoulli::Bernoulli(const NamedParameter& chance)
    : Distribution("Bernoulli", {chance}), chance_(*this, chance.name) {}

Support Bernoulli::support() const { return Support::integers(0, 1); }

Tensor Bernoulli::do_log_prob(const Tensor& x) const {
  // With logits, the value picks the sign, so that one softplus serves both outcomes.
  if (chance_.from_logits()) return -softplus((1 - 2 * x) * chance_.logits());
  return where(x == 1, chance_.log_success(), chance_.log_failure());
}

Tensor Bernoulli::do_sample(const Key& key, const Shape& whole_shape) const {
  return random_uniform(key, whole_shape) < chance_.success();
}

Tensor Bernoulli::do_cdf(const Tensor& /*x*/) const { return chance_.failure(); }

Tensor Bernoulli::do_log_cdf(const Tensor& /*x*/) const { return chance_.log_failure(); }

Tensor Bernoulli::do_survival(const Tensor& /*x*/) const { return chance_.success(); }

Tensor Bernoulli::do_log_survival(const Tensor& /*x*/) const { return chance_.log_success(); }

Tensor Bernoulli::do_quantile(const Tensor& p) const { return p > chance_.failure(); }

Tensor Bernoulli::do_mean() const { return chance_.success(); }

Tensor Bernoulli::do_variance() const { return chance_.success() * chance_.failure(); }

Tensor Bernoulli::do_mode() const { return chance_.logits() > 0; }

Tensor Bernoulli::do_entropy() const { return chance_.entropy(); }

}  // namespace credence
