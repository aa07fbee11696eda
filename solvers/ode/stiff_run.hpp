// One solution by the stiff method, in plain numbers. As in solver.hpp, a step holds the modes, and
// is cut short where one of them stops being right.
#pragma once

#include <credence/solvers/driver.hpp>
#include <credence/solvers/odeint.hpp>

namespace credence::detail {

/// What a run calls. Each takes the equation's values first. A *matrix* is float64, and has a row
/// for each element of the state: the element, and then its derivatives.
enum class StiffSubroutine : std::uint8_t {
  slope,     ///< from the time, the modes and a matrix, to a matrix
  jacobian,  ///< from the same, to the Jacobian of the first column
  forcing,   ///< from the same, to the partial derivative of the first column in the time
  /// From the modes, the start and end of a step, and the state's coefficients in powers of
  /// (t - end) / (end - start), to the first time at which modes are wrong, and their marks.
  search,
  /// From the modes, those marks, the time and matrix at the start of a step, those at the
  /// crossing, and a matrix near that whose slope is accurate, to the modes and the matrix after
  /// it.
  cross,
};

struct StiffSettings {
  OdeOptions options;
  std::size_t values;  ///< how many the equation has
  bool is_forced;
  double least_tolerance;
  bool may_shift;  ///< whether time_shifts.hpp applies
};

/// The operands are the equation's values, the first modes, the first matrix, a matrix of absolute
/// tolerances, t0, the span, the times, and the time that an earlier try reached. The results are
/// the matrices, and their peak.
void run_stiff(const DriverCall& call, const StiffSettings& settings);

}  // namespace credence::detail
