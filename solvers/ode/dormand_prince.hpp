// Dormand and Prince (1980), "A family of embedded Runge-Kutta formulae", with the step control and
// the interpolant of Hairer, Nørsett and Wanner (1993), sections II.4 and II.6.
#pragma once

#include <array>
#include <credence/solvers/odeint.hpp>
#include <credence/tensor/types/storage.hpp>
#include <functional>

namespace credence::detail {

/// A smooth right-hand side, of the float64 time and the state.
using Slope = std::function<Tensors(const Tensor&, const Tensors&)>;

/// What it has taken to hold each element of a tensor to the relative tolerance.
struct Effort {
  Tensor strain;  ///< how often of late it has been too rough to meet that
  Tensor extras;  ///< the extra attempts that it called for, since the last time asked for
  auto fields() { return std::tie(strain, extras); }
};

/// Where a solver stands.
struct Progress {
  Tensor time;
  Tensor step;  ///< the length to try next
  Tensors state;
  Tensors slope;
  Tensor attempts;  ///< since the last time asked for
  Tensor extras;    ///< those of them that only a small element called for
  Tensor stride;    ///< a step that shows next to no error grows only slowly beyond this
  Tensors peak;     ///< each element's largest size so far, if that is kept
  /// For the leading tensors of the state, which are held to a relative tolerance however small
  /// they are.
  std::vector<Effort> efforts;
  /// How many recent steps were held back by stability, if that is counted.
  std::optional<Tensor> stiffness;
  auto fields() {
    return std::tie(time, step, state, slope, attempts, extras, stride, peak, efforts, stiffness);
  }
};

/// One attempt, from `from` towards `target`.
struct RungeKuttaStep {
  RungeKuttaStep(const Slope& slope, const Progress& from, const Tensor& target);

  Tensor length;  ///< negative when going back in time
  Tensor end;
  Tensors state;                ///< at the end
  Tensors sixth;                ///< the state of the stage before, which is at the end too
  std::vector<Tensors> slopes;  ///< of the stages, the last of which is the end
};

/// The state within a step, to the fourth order.
class Interpolant {
 public:
  Interpolant(const Progress& from, const RungeKuttaStep& step);

  /// The first `count` tensors of the state.
  Tensors at(const Tensor& time, std::size_t count) const;

 private:
  Tensor start_;
  Tensor length_;
  std::vector<std::array<Tensor, 5>> terms_;
};

/// How well a step went.
struct StepError {
  Tensor size;                  ///< in units of the tolerance
  Tensor is_extra;              ///< whether an absolute tolerance would have allowed a longer step
  std::vector<Effort> efforts;  ///< after the step
};

/// Judges steps and chooses their lengths.
class StepControl {
 public:
  /// `absolute` has a tolerance for each tensor of the state.
  StepControl(const OdeOptions& options, Tensors absolute)
      : options_(options), absolute_(std::move(absolute)) {}

  /// `span` is the greatest distance to go. The state proper is the first `leaves` tensors.
  Progress begin(const Tensor& time, const Tensors& state, const Tensors& slope, const Tensor& span,
                 std::size_t leaves) const;
  /// Those of `state`, the state proper, at the start.
  std::vector<Effort> first_efforts(const Tensors& state) const;
  StepError error_of(const Progress& from, const RungeKuttaStep& step) const;
  /// At the end of the step if its error is at most 1, and else still at its start.
  static Progress after(const Progress& from, const RungeKuttaStep& step, const StepError& error);
  /// Whether a decaying component is much faster than the step could follow accurately.
  Tensor is_held_back(const RungeKuttaStep& step) const;
  /// Extra attempts do not count towards `max_steps`, but this bounds them all.
  std::int64_t most_attempts() const;
  Tensor has_steps_left(const Progress& at) const;
  /// Throws the error for `max_steps` unless `at` has come to `target`.
  void require_arrival(const Progress& at, const Tensor& target) const;
  /// Steps until `target`.
  Progress advance(const Slope& slope, Progress from, const Tensor& target) const;

 private:
  Tensor scaled_norm(const Tensors& x, const Tensors& before, const Tensors& after) const;

  OdeOptions options_;
  Tensors absolute_;
};

/// The least absolute tolerance, which is near the least normal number.
double least_tolerance(DType dtype);

/// What a run gives, and the largest sizes that its state reached.
struct MeasuredRun {
  Tensors results;
  Tensors peak;
};

/// The results of `run` under absolute tolerances that suit the units of its state, followed by
/// those tolerances. `like` has the types of the results. An element's unit is its size in `start`,
/// or its peak if it starts at 0; when such a peak turns out to be small, the run is repeated.
Tensors run_in_own_units(const OdeOptions& options, const Tensors& start, const Tensors& like,
                         const std::function<MeasuredRun(const Tensors& absolute)>& run);

}  // namespace credence::detail
