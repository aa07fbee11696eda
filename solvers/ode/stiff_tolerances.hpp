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

  /// Begins the steps to another output time.
  void set_out();
  /// Moves the floors after a step. `corrections` are those of `Bdf`.
  void adapt(std::span<const double> before, std::span<const double> after,
             std::span<const double> errors, std::span<const double> corrections);
  /// The steps since `set_out` that only a small element called for.
  std::int64_t extra_steps() const { return extras_; }
  /// Raises the floors that a failed attempt could not meet, and tells whether there were any.
  bool excuse(std::span<const double> values, std::span<const double> errors);

 private:
  /// Whether its floor is kept at its absolute tolerance.
  bool is_given_up(std::size_t element) const;

  std::int64_t max_steps_;
  double rtol_;
  std::span<const double> absolute_;
  std::size_t columns_;
  double least_;
  std::vector<double> floors_;
  std::vector<double> earlier_;  // sizes a step ago, so that to cross 0 costs nothing
  std::int64_t extras_ = 0;
  std::vector<std::int64_t> charges_;  // each element's share of those
  std::size_t culprit_ = 0;            // the element that last held a step back
};

}  // namespace credence::detail
