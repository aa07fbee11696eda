// Solving an equation with switches. A step holds the modes, and is cut short where one of them
// stops being right.
#pragma once

#include <credence/solvers/ode/dormand_prince.hpp>
#include <credence/solvers/ode/switches.hpp>
#include <optional>

namespace credence::detail {

/// The moment at which some modes change.
struct Crossing {
  Tensor time;
  Tensors state;  ///< on arrival
  Tensor before;  ///< the modes
  Tensor after;
  Tensor crossed;  ///< marks those whose own margin ran out; any others change as a result
  Tensor retreat;  ///< a short time, which leads back to the near side
  Tensors drift;   ///< the slope on the way there
};

/// One crossed mode's part in a crossing.
struct Flip {
  Tensor chosen;  ///< marks that mode
  Tensor before;
  Tensor after;
};

struct Watched {
  Tensor outcomes;
  Tensor margins;
};

struct CrossingSearch {
  Tensor clear;   ///< the modes are right up to here
  Tensor beyond;  ///< and wrong here, if any has crossed
  Tensor crossed;
  Tensor probe;
  Tensor nudge;  ///< in units of the resolution
  auto fields() { return std::tie(clear, beyond, crossed, probe, nudge); }
};

/// The first time from `start` to `end` at which `modes` are wrong.
CrossingSearch first_crossing(const std::function<Watched(const Tensor&)>& watch,
                              const Tensor& modes, const Tensor& start, const Tensor& end);

/// The `retreat` of a crossing at `time`, in a step from `start`.
Tensor retreat_within(const Tensor& start, const Tensor& time);

/// A right-hand side, whose state may be followed by its derivatives.
struct Equation {
  /// The first inputs of each program: the span of the whole run, of which this may be a part, the
  /// time at which that began, what the slope captures, the first state, and t0.
  Tensors values;
  Body plain;  ///< as traced, for the state proper
  SwitchedSlope held;
  /// The state after a flip, if it jumps. Only derivatives do.
  std::function<Tensors(const Tensors& values, const Crossing&, const Flip&, const Tensors&)> reset;

  Equation at(Tensors other_values) const;
  /// The number of tensors in the state proper.
  std::size_t leaves() const { return plain->outputs.size(); }
  /// Modes that all follow their switches.
  Tensor free_modes() const;
  /// The modes that are right at a point.
  Tensor modes_at(const Tensor& time, const Tensors& state) const;
  /// A switch that is exactly at `time` has not happened yet for a run that comes from `earlier`.
  /// This holds such modes, and leaves the rest free.
  Tensor modes_on_arrival(const Tensor& earlier, const Tensor& time, const Tensors& state) const;
  /// All the modes at t0, and the slope there.
  Tensor first_modes(const Tensors& state) const;
  Tensors first_slope(const Tensors& state) const;

  Tensors slope(const Tensor& time, const Tensor& modes, const Tensors& state) const;
  /// The slope at a crossing, or just before it if the held function is not defined so far.
  Tensors slope_at(const Crossing& crossing, const Tensor& modes, const Tensors& state) const;
  Watched watch(const Tensor& time, const Tensor& modes, const Tensors& state) const;
  /// The margins' rates of change on arrival at a crossing.
  Tensor margin_rates(const Crossing& crossing) const;

  /// The state on leaving a crossing.
  Tensors state_after(const Crossing& crossing) const;
  /// Folds `visit` over the flips of a crossing.
  Tensors fold_flips(const Crossing& crossing, const Tensors& first,
                     const std::function<Tensors(const Flip&, const Tensors&)>& visit) const;
};

struct Sides {
  Tensor modes;
  Tensor crossed;   ///< at the end of the last attempt
  Tensor is_loose;  ///< the held function gave NaN, so the next attempt holds nothing
  /// A crossing at which a step is to end, or NaN. It is the target after a step that fell short.
  Tensor stop;
  auto fields() { return std::tie(modes, crossed, is_loose, stop); }
};

/// All that is needed to go on from a point.
struct OdeCheckpoint {
  Progress progress;
  std::optional<Sides> sides;  ///< if there are switches
  auto fields() { return std::tie(progress, sides); }
};

class OdeSolver {
 public:
  /// Given `slow_step`, it gives up if stability keeps its steps shorter than that.
  OdeSolver(const Equation& equation, const OdeOptions& options, const Tensors& absolute,
            std::optional<Tensor> slow_step = {})
      : equation_(equation), control_(options, absolute), slow_step_(std::move(slow_step)) {}

  const StepControl& control() const { return control_; }

  OdeCheckpoint begin(const Tensor& t0, const Tensors& state, const Tensor& span) const;
  /// Readies `from` for the way to `target`.
  OdeCheckpoint set_out(OdeCheckpoint from, const Tensor& target, const Tensor& is_first) const;
  /// Makes attempts until `target`, or until their count is `most`.
  OdeCheckpoint advance(const OdeCheckpoint& from, const Tensor& target, const Tensor& most) const;

  /// The modes that the next attempt holds, and its step.
  Tensor modes_from(const OdeCheckpoint& from) const;
  RungeKuttaStep step_from(const OdeCheckpoint& from, const Tensor& target) const;

 private:
  OdeCheckpoint attempt(const OdeCheckpoint& from, const Tensor& target) const;
  OdeCheckpoint cross(const OdeCheckpoint& from, OdeCheckpoint to, const Tensor& target) const;

  const Equation& equation_;
  StepControl control_;
  std::optional<Tensor> slow_step_;
};

/// The crossing that ends the attempt from `from` to `to`. Both must have sides.
Crossing crossing_between(const OdeCheckpoint& from, const OdeCheckpoint& to);

struct OdeSolution {
  Tensors states;                       ///< at each of the times, stacked
  std::optional<OdeCheckpoint> starts;  ///< of the way to each of them, stacked
  Tensor
      reached;  ///< each of the times, or where the run gave up, in which case its state is wrong
  Tensors absolute;  ///< the tolerances
  auto fields() { return std::tie(states, starts, reached, absolute); }
};

/// Records the solution by the explicit method. With `OdeMethod::automatic` it gives up on a stiff
/// equation. `span` is the distance that the whole run goes, of which this may be a part.
OdeSolution solve_ode(const Equation& equation, const Tensors& start, const Tensor& t0,
                      const Tensor& times, const Tensor& span, const OdeOptions& options,
                      bool keeps_starts);

}  // namespace credence::detail
