// CVODES's backward differentiation formulas, one step at a time (Hindmarsh and others 2005).
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace credence::detail {

/// An equation for a row-major matrix. Its first column is the state, and the others are the
/// state's derivatives, so that one Jacobian serves Newton's method for all.
class StiffSystem {
 public:
  virtual ~StiffSystem() = default;
  /// Tells whether the slope is finite. If not, a shorter step is tried.
  virtual bool slope(double time, const double* values, double* slopes) = 0;
  /// That of the first column, row by row.
  virtual void jacobian(double time, const double* values, double* entries) = 0;
  /// The reciprocal of each element's tolerance, for a step that starts at `values`.
  virtual void weights(const double* values, double* weights) = 0;
};

class Bdf {
 public:
  static constexpr int highest_order = 5;

  Bdf(StiffSystem& system, std::size_t rows, std::size_t columns);
  ~Bdf();
  Bdf(const Bdf&) = delete;
  Bdf& operator=(const Bdf&) = delete;

  /// Starts afresh, at the first order.
  void restart(double time, std::span<const double> values);
  /// Takes one step, which ends at `stop` or before, and tells whether it could. It throws what the
  /// system throws.
  bool step(double stop, double longest);

  /// The time and the values after the last step.
  double time() const;
  std::span<const double> values() const;
  int order() const;
  /// A derivative of the solution, up to `order()`, at a time within the last step.
  std::span<const double> derivative(double time, int count);
  /// The estimated errors of the last attempt.
  std::span<const double> errors();
  /// The largest correction to each element of the first column during the last step, in the
  /// attempts that failed too.
  std::span<const double> corrections() const;
  /// Multiplies by the inverse of Newton's matrix, which damps the stiff components.
  void damp(std::span<double> values) const;

 private:
  struct Memory;
  std::unique_ptr<Memory> memory_;
};

}  // namespace credence::detail
