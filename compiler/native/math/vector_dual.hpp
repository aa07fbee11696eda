// Dual numbers in vector code, so that one formula writes the code for a function or for its slope.
// They can stand in the templates of tensor/special/saddle_point.hpp.
#pragma once

#include <credence/compiler/native/math/vector_math.hpp>
#include <functional>
#include <optional>

namespace credence::detail::ir {

/// Vectors of float64: a value, and a slope unless that is known to be 0.
struct Dual {
  /// A constant, which has no `value` until it meets a vector.
  Dual(double number) : constant(number) {}
  explicit Dual(Value at, std::optional<Value> change = std::nullopt)
      : value(std::move(at)), slope(std::move(change)) {}

  /// A function of this number, from its value and a way to get its derivative.
  Dual through(const Value& result, const std::function<Value()>& derivative) const;

  double constant = 0;
  Value value;
  std::optional<Value> slope;
};

Dual operator-(const Dual& x);
// At most one operand of these is a constant.
Dual operator+(const Dual& a, const Dual& b);
Dual operator-(const Dual& a, const Dual& b);
Dual operator*(const Dual& a, const Dual& b);
Dual operator/(const Dual& a, const Dual& b);
Value operator<(const Dual& a, const Dual& b);
Value operator==(const Dual& a, const Dual& b);
inline Value operator>(const Dual& a, const Dual& b) { return b < a; }
inline Value operator||(const Value& a, const Value& b) { return a | b; }

Dual where(const Value& condition, const Dual& a, const Dual& b);

template <class A, class B>
Dual either(const Value& condition, const A& a, const B& b) {
  const Dual first = a();
  return where(condition, first, b());
}

Dual sqrt(const Dual& x);
Dual log(const Dual& x);
Dual log1p(const Dual& x);
/// log(1 - exp(x)), for x < 0.
Dual log1mexp(const Dual& x);
/// For x >= 0.
Dual erfcx_of_positive(const Dual& x);
/// For x from 1e-300 to 1e300.
Dual lgamma(const Dual& x);
Dual polynomial(Coefficients coefficients, const Dual& x);

/// A number that loops and branches assign to.
class DualVariable {
 public:
  /// It keeps a slope if `like` has one.
  DualVariable(const Dual& initial, const Dual& like);

  Dual get() const;
  void set(const Dual& x);
  /// Sets the lanes that are `chosen`. The code of `x` is skipped if there are none.
  void set_where(const Value& chosen, const std::function<Dual()>& x);

 private:
  Value zero_;
  Pointer value_;
  std::optional<Pointer> slope_;
};

/// A numerator and a denominator for each of 1, 2, 3 and so on. Any four of either must have a
/// product within range.
using Quotients = std::function<std::pair<Dual, Dual>(const Dual& n)>;

/// r(1) + r(1) r(2) + ... for the `ratios` r, until the terms no longer change that sum plus
/// `beside`. It is computed in the lanes that are `wanted`, and is NaN where it has not converged
/// in 2,000 terms. It has a slope if `like` does. No lane's sum depends on the others.
Dual sum_series(const Quotients& ratios, const Dual& beside, const Value& wanted, const Dual& like);

/// first + a(1) / (b(1) + a(2) / (b(2) + ...)) for the `terms` a and b, likewise.
Dual continued_fraction(const Dual& first, const Quotients& terms, const Value& wanted,
                        const Dual& like);

}  // namespace credence::detail::ir
