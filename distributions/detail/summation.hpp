// Sums of masses over ranges of any length, on plain or dual numbers.
#pragma once

#include <algorithm>
#include <credence/tensor/special/dual.hpp>
#include <functional>

namespace credence::detail::scalar {

/// Whole numbers from `low` to `high`, with most of the mass at the ends or around `centre`.
struct CountRange {
  double low;
  double high;
  double centre;
};

/// Calls `visit(k, weight)` so that the weighted sum of a smooth function is its sum over `range`.
/// A long range takes a few thousand calls, most of them between whole numbers.
void for_each_node(CountRange range, const std::function<void(double, double)>& visit);

/// log(sum(exp(`log_term`(k)))).
template <class F>
auto log_sum(CountRange range, const F& log_term) {
  using T = decltype(log_term(0.0));
  double top = -infinity;
  T total = 0;
  const auto add = [&](double k, double weight) {
    const T term = log_term(k);
    if (term == -infinity) return;
    if (term > top) {
      total *= exp(top - value_of(term));
      top = value_of(term);
    }
    total += weight * exp(term - top);
  };
  for_each_node(range, std::cref(add));  // by reference, so that nothing is allocated
  return top + log(total);
}

/// log P[X <= k], or log P[X > k] if `upper`.
template <class F>
auto log_tail_sum(CountRange range, double k, bool upper, const F& log_mass) {
  const auto side = [&](bool above) {
    return log_sum({above ? k + 1 : range.low, above ? range.high : k, range.centre}, log_mass);
  };
  const auto own = side(upper);
  return own > -std::numbers::ln2 ? log1mexp(side(!upper)) : own;
}

template <class F>
auto entropy_sum(CountRange range, const F& log_mass) {
  using T = decltype(log_mass(0.0));
  T total = 0;
  T entropy = 0;
  const auto add = [&](double k, double weight) {
    const T term = log_mass(k);
    if (term == -infinity) return;
    const T mass = weight * exp(term);
    total += mass;
    entropy += -term * mass;
  };
  for_each_node(range, std::cref(add));
  return entropy / total;  // the total is 1, but for rounding that the two sums share
}

}  // namespace credence::detail::scalar
