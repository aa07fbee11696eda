#pragma once

#include <credence/solvers/odeint.hpp>
#include <span>
#include <vector>

namespace credence::detail {

/// The stiff method's tolerances, for a matrix whose first column is the state. Without `atol`,
/// each element of the state has a *floor* in place of its absolute tolerance. The floor falls away
/// while the element is smooth, and rises if it is rounding noise or has only just left 0.
class StiffTolerances {
 public:
  /// No floor goes below `least`.
  StiffTolerances(const OdeOptions& options, std::span<const double> absolute,
                  std::span<const double> start, std::size_t columns, double least);

  bool has_floors() const { return !floors_.empty(); }
  void weigh(const double* values, double* weights) const;

  /// Moves the floors after a step. Tells whether only a small element called for so short a one.
  bool adapt(std::span<const double> before, std::span<const double> after,
             std::span<const double> errors);
  /// Raises the floors that a failed attempt could not meet, and tells whether there were any.
  bool excuse(std::span<const double> values, std::span<const double> errors);
  /// Raises all the floors to the absolute tolerances.
  void ease();

 private:
  double rtol_;
  std::span<const double> absolute_;
  std::size_t columns_;
  double least_;
  std::vector<double> floors_;
  std::vector<double> earlier_;  // sizes a step ago, so that to cross 0 costs nothing
};

}  // namespace credence::detail
