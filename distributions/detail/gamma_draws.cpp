#include <credence/distributions/detail/gamma_draws.hpp>
#include <credence/distributions/detail/rejection.hpp>
#include <credence/solvers/implicit.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/functions.hpp>

namespace credence::detail {

// Marsaglia and Tsang (2000), "A simple method for generating gamma variables".
GammaDraws::GammaDraws(const Key& key, const Tensor& a, const Shape& shape) {
  const Tensor concentration = astype(a, DType::float64);
  const Tensor fixed = stop_gradient(concentration);
  has_factor = fixed < 1;
  const Tensor d = where(has_factor, fixed + 1, fixed) - 1.0 / 3;
  const Tensor spread = 1 / sqrt(9 * d);
  const std::pair<Key, Key> keys = key.split();
  const auto propose = [&](const Key& attempt) -> Proposal {
    const auto [first, second] = attempt.split();
    const Tensor z = random_normal(first, shape);
    const Tensor u = random_uniform(second, shape);
    const Tensor t = z * spread;
    const Tensor root = 1 + t;
    // The limit is -3 d times the integral of s^3 / (1 + s) up to t. Bounding that decides nearly
    // all of the proposals that are accepted, so that most vectors take no logarithm.
    const Tensor is_sure = (1 - u) * where(t < 0, root, 1) > 0.75 * d * square(square(t));
    const Tensor limit = 0.5 * square(z) + d * (3 * log1p(t) - t * (3 + t * (3 + t)));
    return {d * (root * square(root)), where(is_sure, true, log(u) < limit)};
  };
  constexpr double most_rejected = 0.055;  // it is 0.048 at a shape of 1
  const Tensor draws = first_accepted(keys.first, shape, propose, most_rejected);
  const auto shrinking = [&] { return log(random_uniform(keys.second, shape)) / fixed; };
  log_factor = where_rarely(has_factor, shrinking, 0.0);
  base = implicit_root(draws, [&](const Tensor& x) {
    return log_gamma_lower(concentration, Magnitude::of_log(log(x) + log_factor));
  });
}

Tensor GammaDraws::scaled(const Tensor& x, double power) const {
  return where_rarely(has_factor, [&] { return x * exp(power * log_factor); }, x);
}

Tensor where_rarely(const Tensor& condition, const std::function<Tensor()>& rare,
                    const Tensor& usual) {
  if (condition.has_value() && !any(condition).item<bool>()) return usual;
  return where(condition, rare(), usual);
}

}  // namespace credence::detail
