// Sums, continued fractions and integrals of plain or dual numbers. Every loop is bounded.
#pragma once

#include <array>
#include <credence/tensor/special/dual.hpp>
#include <span>
#include <utility>

namespace credence::detail::scalar {

inline constexpr int most_terms = 2000;

/// Whether adding `term` changes neither the value of `total` nor any of its derivatives.
inline bool is_negligible(double term, double total) { return !(abs(term) > 0x1p-54 * abs(total)); }

template <class T>
bool is_negligible(const Dual<T>& term, const Dual<T>& total) {
  return is_negligible(term.value, total.value) && is_negligible(term.tangent, total.tangent);
}

/// term(1) + term(2) + ..., whose terms are asked for in order.
template <class Term>
auto sum_series(Term term) {
  auto total = term(1.0);
  for (int n = 2; n < most_terms; ++n) {
    const auto next = term(n);
    total += next;
    if (is_negligible(next, total)) break;
  }
  return total;
}

/// `continued_fraction` on the denominators of its convergents, so that no step waits for a
/// division. The terms must stay below 1e100.
template <class Terms>
double quick_fraction(double first, const Terms& terms) {
  double older = 0;
  double newer = 1;
  double term = 0;
  return first + sum_series([&](double m) {
           const auto [a, b] = terms(m);
           const double pull = a * older;
           older = std::exchange(newer, (b * newer) + pull);
           term = m == 1 ? a / newer : -pull / newer * term;
           if (abs(newer) > 1e100 || abs(newer) < 1e-100) older /= std::exchange(newer, 1);
           return term;
         });
}

/// first + a1 / (b1 + a2 / (b2 + ...)), where `terms(m)` is the pair of a_m and b_m. Steed's method
/// makes it a series, so that a fraction whose value has ended still goes on for its derivatives.
template <class T, class Terms>
T continued_fraction(const T& first, const Terms& terms) {
  if constexpr (std::is_same_v<T, double>) {
    if (abs(first) > 1e-20 && abs(first) < 1e20) return quick_fraction(first, terms);
  }
  T ratio = 0;
  T term = 0;
  return first + sum_series([&](double m) {
           const auto [a, b] = terms(m);
           const T before = std::exchange(ratio, 1 / (b + a * ratio));
           return term = m == 1 ? a * ratio : -(a * before) * ratio * term;
         });
}

/// A point of a Gauss-Legendre rule on [0, 1].
struct QuadratureNode {
  double position;
  double weight;
};

/// Ten points, for a function whose singularities are several lengths away.
std::span<const QuadratureNode> short_rule();
/// Thirty points.
std::span<const QuadratureNode> long_rule();

/// The mean of `f` over [0, 1].
template <class F>
auto average(std::span<const QuadratureNode> rule, const F& f) {
  decltype(f(0.0)) total = 0;
  for (const QuadratureNode& node : rule) total += node.weight * f(node.position);
  return total;
}

/// How fast a logarithm starts to fall: as -slope t - curvature t^2 / 2.
struct Fall {
  double slope;
  double curvature;
};

/// The integral of t^power exp(`log_f`(t)) from 0 to `limit`, where `log_f` falls from 0 at t = 0.
template <class T, class F>
T integrate_decay(const F& log_f, Fall fall, const T& limit = infinity, int power = 0) {
  constexpr double drop = 45;
  double reach = 2 * drop / (fall.slope + std::hypot(fall.slope, sqrt(2 * drop * fall.curvature)));
  for (int i = 0; i < most_terms && reach < limit && log_f(T(reach)) > 1 - drop; ++i) reach *= 1.1;
  const T length = reach < limit ? T(reach) : limit;
  return length * average(long_rule(), [&](double u) {
           const T t = u * length;
           T value = exp(log_f(t));
           for (int i = 0; i < power; ++i) value *= t;
           return value;
         });
}

}  // namespace credence::detail::scalar
