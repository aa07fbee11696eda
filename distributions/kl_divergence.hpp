#pragma once

#include <concepts>
#include <credence/distributions/any_distribution.hpp>
#include <functional>
#include <typeindex>

namespace credence {

/// E[log p(X) - log q(X)] for X drawn from `p`, in closed form. It sees through `Independent`,
/// `Sample` and a bijector that both share, and takes any two forms of a normal. A pair without one
/// is a `TypeError`.
Tensor kl_divergence(DistributionRef p, DistributionRef q);

struct MonteCarloEstimate {
  Tensor value;
  Tensor standard_error;
  auto fields() { return std::tie(value, standard_error); }
};

/// The same for any pair, as the mean over `count` draws, or 0 if that is negative. Its gradient is
/// unbiased if `p` is continuous.
MonteCarloEstimate monte_carlo_kl_divergence(DistributionRef p, DistributionRef q, const Key& key,
                                             std::int64_t count = 1000);

namespace detail {

using KlFormula = std::function<Tensor(const Distribution&, const Distribution&)>;

void register_kl(std::type_index p, std::type_index q, KlFormula formula);

template <class P, class Q, class F>
KlFormula erase_types(F formula) {
  return [formula](const Distribution& p, const Distribution& q) -> Tensor {
    return formula(static_cast<const P&>(p), static_cast<const Q&>(q));
  };
}

}  // namespace detail

/// Makes `formula(p, q)` the closed form for distributions of exactly the types `P` and `Q`, in
/// place of any there was.
template <std::derived_from<Distribution> P, std::derived_from<Distribution> Q, class F>
void register_kl_divergence(F formula) {
  detail::register_kl(typeid(P), typeid(Q), detail::erase_types<P, Q>(std::move(formula)));
}

}  // namespace credence
