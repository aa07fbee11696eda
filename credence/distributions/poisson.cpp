#include <credence/distributions/detail/count_draws.hpp>
#include <credence/distributions/detail/log_gamma_ratios.hpp>
#include <credence/distributions/poisson.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

using detail::infinity;

Poisson::Poisson(const Tensor& rate)
    : Distribution("Poisson", {{"rate", rate, Constraint::nonnegative}}),
      rate_(parameter("rate")) {}

Poisson Poisson::from_log_rate(const Tensor& log_rate) {
  constexpr Constraint below_infinity{"be less than infinity.",
                                      [](const Tensor& x) { return x < infinity; }, true};
  return Poisson(NamedParameter{"log_rate", log_rate, below_infinity});
}

Poisson::Poisson(const NamedParameter& log_rate)
    : Distribution("Poisson", {log_rate}),
      rate_(exp(parameter("log_rate"))),
      log_rate_(parameter("log_rate")) {}

Support Poisson::support() const { return Support::integers(0, infinity); }

Tensor Poisson::do_log_prob(const Tensor& x) const {
  if (!log_rate_) return detail::log_poisson(x, rate_);
  // Where exp(log_rate) underflows, the logarithm itself is still known.
  const Tensor tiny = where(x == 0, 0, x * *log_rate_) - rate_ - lgamma(x + 1);
  return where(*log_rate_ < 0, tiny, detail::log_poisson(x, rate_));
}

Tensor Poisson::do_sample(const Key& key, const Shape& whole_shape) const {
  return detail::poisson_draws(key, broadcast_to(rate_, whole_shape));
}

Tensor Poisson::do_mean() const { return rate_; }

Tensor Poisson::do_variance() const { return rate_; }

Tensor Poisson::do_mode() const { return floor(rate_); }

}  // namespace credence
