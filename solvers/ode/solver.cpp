#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/solvers/driver.hpp>
#include <credence/solvers/ode/solver.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

// A run gives up once about this many steps in a row were held back by stability.
constexpr double conclusive_stiffness = 15;

Sides sides_at(const Tensor& modes) {
  return {modes, zeros(modes.shape(), DType::boolean), zeros({}, DType::boolean),
          full({}, not_a_number)};
}

// A step that starts short and grows meets what rises and dies out soon after the start.
Tensor cautious_step(const Progress& at, const Tensor& target) {
  const Tensor most = maximum(1e-4 * abs(target - at.time), 0x1p-44 * abs(at.time));
  return where(most > 0, minimum(at.step, most), at.step);
}

// The step below which the stiff method is the faster over `distance`. It takes as long as some
// 2,000 explicit steps, and longer if its Jacobian is large.
Tensor slow_step(const Tensors& state, const Tensor& distance) {
  double size = 0;
  for (const Tensor& x : state) size += static_cast<double>(x.size());
  const auto same = [](const Tensors& in) { return in; };
  return unless_exported(same, {distance / (2000 + (size * size / 4))})[0];
}

// To run out of steps may be stiffness too, unless they have dwindled as at a singularity.
Progress give_up_if_short(Progress at, const Tensor& t0, const Tensor& target) {
  const Tensor is_short = at.time != target && at.step > 1e-10 * abs(at.time - t0) + 1e-200;
  at.stiffness = where(is_short, conclusive_stiffness, at.stiffness.value());
  return at;
}

Tensor has_given_up(const Progress& at) {
  return at.stiffness ? *at.stiffness >= conclusive_stiffness : zeros({}, DType::boolean);
}

}  // namespace

// Newton's method on the margins, inside a bracket once there is one. It follows each margin that
// is closing, and so also finds a mode that changes and changes back before `end`. Each probe
// overshoots a little, which closes the bracket; as that grows, the search turns into bisection.
CrossingSearch first_crossing(const std::function<Watched(const Tensor&)>& watch,
                              const Tensor& modes, const Tensor& start, const Tensor& end) {
  const Tensor direction = sign(end - start);
  const Tensor finest = 0x1p-70 * abs(end - start);
  const auto resolution = [&](const Tensor& t) { return 0x1p-47 * abs(t) + finest; };
  const auto is_open = [&](const CrossingSearch& s) {
    return where(any(s.crossed), abs(s.beyond - s.clear) > resolution(s.beyond), s.clear != end);
  };
  const auto narrowed = [&](const CrossingSearch& s) {
    const auto [seen, rates] = flat_jvp(
        [&](const Tensors& t) {
          const Watched at = watch(t[0]);
          return Tensors{at.margins, stop_gradient(at.outcomes)};
        },
        {s.probe}, {direction});
    const Tensor crossed = (seen[1] < modes || seen[1] > modes) && seen[0] != 0;
    const Tensor is_past = any(crossed) && s.probe != start;
    CrossingSearch next{where(is_past, s.clear, s.probe), where(is_past, s.probe, s.beyond),
                        where(is_past, crossed, s.crossed), s.probe, 2 * s.nudge};
    const Tensor waits = seen[0] / -rates[0];
    const Tensor wait = min(where(rates[0] < 0 && !isnan(waits), waits, infinity));
    const Tensor root = s.probe + direction * where(is_past, wait, maximum(wait, 0));
    const Tensor guess = root + where(is_past, -direction, direction) * s.nudge * resolution(root);
    const Tensor is_inside =
        direction * (guess - next.clear) > 0 && direction * (next.beyond - guess) > 0;
    next.probe = where(is_inside, guess,
                       where(any(next.crossed), next.clear + (next.beyond - next.clear) / 2, end));
    return next;
  };
  const Tensor none = zeros(modes.shape(), DType::boolean);
  return while_loop(is_open, narrowed, CrossingSearch{start, end, none, start, full({}, 0.125)});
}

Equation Equation::at(Tensors other_values) const {
  return {std::move(other_values), plain, held, reset};
}

Tensor Equation::free_modes() const { return full({held.count}, not_a_number); }

Tensor Equation::modes_at(const Tensor& time, const Tensors& state) const {
  interpret(*plain, joined(values, Tensors{time}, part(state, 0, leaves())));  // for its checks
  return watch(time, free_modes(), state).outcomes;
}

Tensor Equation::modes_on_arrival(const Tensor& earlier, const Tensor& time,
                                  const Tensors& state) const {
  if (held.count == 0) return free_modes();
  const auto fixed = [](const Tensor& x) { return stop_gradient(x); };
  const Equation still = at(tree_map(fixed, values));
  const Tensors z = tree_map(fixed, part(state, 0, leaves()));
  const Tensor now = fixed(time);
  const Tensor way = now - fixed(earlier);
  const double spacing = z[0].dtype() == DType::float32 ? 0x1p-20 : 0x1p-46;
  const Tensor back = minimum(spacing * (abs(now) + abs(way)), abs(way));
  const Tensor before = still.watch(now - sign(way) * back, free_modes(), z).outcomes;
  // To free one mode may move the margins of those that depend on it.
  const auto narrowed = [&](const Tensors& last) {
    const Tensor margins = still.watch(now, where(last[0], before, not_a_number), z).margins;
    const Tensor is_tied = last[0] && margins == 0;
    return Tensors{is_tied, any(is_tied) && any(is_tied != last[0])};
  };
  const Tensor differs = before != still.watch(now, free_modes(), z).outcomes;
  const Tensor is_tied = while_loop([](const Tensors& last) { return last[1]; }, narrowed,
                                    Tensors{differs, any(differs)})[0];
  return where(is_tied, before, not_a_number);
}

Tensor Equation::first_modes(const Tensors& state) const {
  const Tensor& t0 = values.back();
  const Tensor tied = modes_on_arrival(values[1], t0, state);
  interpret(*plain, joined(values, Tensors{t0}, part(state, 0, leaves())));  // for its checks
  return where(isnan(tied), watch(t0, tied, state).outcomes, tied);
}

Tensors Equation::first_slope(const Tensors& state) const {
  return slope(values.back(), modes_on_arrival(values[1], values.back(), state), state);
}

Tensors Equation::slope(const Tensor& time, const Tensor& modes, const Tensors& state) const {
  return interpret(*held.slope, joined(values, Tensors{time, modes}, state));
}

Tensors Equation::slope_at(const Crossing& crossing, const Tensor& modes,
                           const Tensors& state) const {
  Tensors earlier = state;
  for (std::size_t i = 0; i < state.size(); ++i) {
    earlier[i] -= astype(crossing.retreat, state[i].dtype()) * crossing.drift[i];
  }
  return tree_map([](const Tensor& a, const Tensor& b) { return where(isnan(a), b, a); },
                  slope(crossing.time, modes, state),
                  slope(crossing.time - crossing.retreat, modes, earlier));
}

Watched Equation::watch(const Tensor& time, const Tensor& modes, const Tensors& state) const {
  const Tensors both =
      interpret(*held.watch, joined(values, Tensors{time, modes}, part(state, 0, leaves())));
  return {both[0], both[1]};
}

Tensor Equation::margin_rates(const Crossing& crossing) const {
  const auto margins = [&](const Tensors& point) {
    return Tensors{watch(point[0], crossing.before, part(point, 1)).margins};
  };
  return flat_jvp(margins, joined(Tensors{crossing.time}, crossing.state),
                  joined(Tensors{ones({})}, slope_at(crossing, crossing.before, crossing.state)))
      .tangent[0];
}

Tensors Equation::state_after(const Crossing& crossing) const {
  if (!reset) return crossing.state;
  return fold_flips(crossing, crossing.state, [&](const Flip& flip, const Tensors& z) {
    return reset(values, crossing, flip, z);
  });
}

Tensors Equation::fold_flips(
    const Crossing& crossing, const Tensors& first,
    const std::function<Tensors(const Flip&, const Tensors&)>& visit) const {
  const auto next_flip = [&](const Tensors& carry) {
    const Tensor chosen = arange(held.count) == argmax(carry[0] + 0);
    const Tensor waiting = carry[0] && !chosen;
    const Tensor outcomes =
        watch(crossing.time, where(waiting, crossing.before, not_a_number), crossing.state)
            .outcomes;
    const Tensor modes =
        where(any(waiting), where(waiting, crossing.before, outcomes), crossing.after);
    return joined(Tensors{waiting, modes}, visit({chosen, carry[1], modes}, part(carry, 2)));
  };
  return part(while_loop([](const Tensors& carry) { return any(carry[0]); }, next_flip,
                         joined(Tensors{crossing.crossed, crossing.before}, first)),
              2);
}

Tensor retreat_within(const Tensor& start, const Tensor& time) {
  const Tensor length = time - start;
  return 0x1p-30 * length + 0x1p-46 * sign(length) * abs(time);
}

Crossing crossing_between(const OdeCheckpoint& from, const OdeCheckpoint& to) {
  const Tensor& time = to.progress.time;
  return {time,
          to.progress.state,
          from.sides.value().modes,
          to.sides.value().modes,
          to.sides.value().crossed,
          retreat_within(from.progress.time, time),
          from.progress.slope};
}

OdeCheckpoint OdeSolver::begin(const Tensor& t0, const Tensors& state, const Tensor& span) const {
  const bool has_switches = equation_.held.count > 0;
  const Tensor modes = has_switches ? equation_.first_modes(state) : equation_.free_modes();
  const Tensors slope = equation_.slope(t0, modes, state);
  OdeCheckpoint start{control_.begin(t0, state, slope, span, equation_.leaves())};
  if (has_switches) start.sides = sides_at(modes);
  if (slow_step_) start.progress.stiffness = zeros({});
  return start;
}

OdeCheckpoint OdeSolver::set_out(OdeCheckpoint from, const Tensor& target,
                                 const Tensor& is_first) const {
  Progress& at = from.progress;
  at.attempts = zeros({}, DType::int64);
  at.extras = at.attempts;
  for (Effort& effort : at.efforts) effort.extras = zeros_like(effort.extras);
  if (equation_.held.is_forced) at.step = where(is_first, cautious_step(at, target), at.step);
  return from;
}

OdeCheckpoint OdeSolver::advance(const OdeCheckpoint& from, const Tensor& target,
                                 const Tensor& most) const {
  return while_loop(
      [&](const OdeCheckpoint& at) {
        return at.progress.time != target && at.progress.attempts < most &&
               control_.has_steps_left(at.progress) && !has_given_up(at.progress);
      },
      [&](const OdeCheckpoint& at) { return attempt(at, target); }, from);
}

Tensor OdeSolver::modes_from(const OdeCheckpoint& from) const {
  return from.sides ? where(from.sides->is_loose, not_a_number, from.sides->modes)
                    : equation_.free_modes();
}

RungeKuttaStep OdeSolver::step_from(const OdeCheckpoint& from, const Tensor& target) const {
  const Tensor modes = modes_from(from);
  return {[&](const Tensor& t, const Tensors& z) { return equation_.slope(t, modes, z); },
          from.progress,
          from.sides ? where(isnan(from.sides->stop), target, from.sides->stop) : target};
}

OdeCheckpoint OdeSolver::attempt(const OdeCheckpoint& from, const Tensor& target) const {
  const RungeKuttaStep step = step_from(from, target);
  const StepError error = control_.error_of(from.progress, step);
  OdeCheckpoint to{StepControl::after(from.progress, step, error)};
  if (slow_step_) {
    const Tensor& count = from.progress.stiffness.value();
    to.progress.stiffness = cond(
        from.progress.step < *slow_step_,
        [&] { return where(control_.is_held_back(step), count + 1, maximum(count - 0.5, 0)); },
        [] { return zeros({}); });
  }
  if (!from.sides) return to;

  const Tensor& modes = from.sides->modes;
  const Interpolant path(from.progress, step);
  const auto watch = [&](const Tensor& t) {
    return equation_.watch(t, modes, path.at(t, equation_.leaves()));
  };
  const CrossingSearch found = first_crossing(watch, modes, from.progress.time, to.progress.time);
  const Tensor& stop = from.sides->stop;
  const Tensor has_moved = to.progress.time != from.progress.time;
  to.sides = {modes, found.crossed, isnan(error.size) || (from.sides->is_loose && !has_moved),
              where(stop == target, where(has_moved, not_a_number, stop),
                    where(to.progress.time == stop, target, stop))};
  const auto cut_short = [&] {
    OdeCheckpoint there = to;
    there.progress.time = found.beyond;
    there.progress.state = path.at(found.beyond, step.state.size());
    there.progress.peak = from.progress.peak;
    there.sides->stop = full({}, not_a_number);
    return cross(from, there, target);
  };
  // The step may have passed over a pulse unawares. One that ends at its centre cannot.
  const auto aim_at_crossing = [&] {
    OdeCheckpoint again = from;
    again.progress.attempts = to.progress.attempts;
    again.sides = sides_at(modes);
    again.sides->stop = found.beyond;
    return again;
  };
  const auto meet = [&] {
    return cond(equation_.held.is_forced ? isnan(stop) : false, aim_at_crossing, cut_short);
  };
  return cond(any(found.crossed), meet, [&] { return to; });
}

OdeCheckpoint OdeSolver::cross(const OdeCheckpoint& from, OdeCheckpoint to,
                               const Tensor& target) const {
  Progress& at = to.progress;
  Tensor& modes = to.sides.value().modes;
  modes = equation_.modes_at(at.time, at.state);
  if (equation_.reset) at.state = equation_.state_after(crossing_between(from, to));
  at.slope = equation_.slope(at.time, modes, at.state);
  for (std::size_t i = 0; i < at.peak.size(); ++i) {
    at.peak[i] = maximum(at.peak[i], abs(at.state[i]));
  }
  if (equation_.held.is_forced) at.step = cautious_step(at, target);
  return to;
}

OdeSolution solve_ode(const Equation& equation, const Tensors& start, const Tensor& t0,
                      const Tensor& times, const Tensor& span, const OdeOptions& options,
                      bool keeps_starts) {
  const auto row_of = [&](const OdeCheckpoint& from, const Progress& to) {
    OdeSolution row{.states = to.state, .reached = to.time};
    if (keeps_starts) {
      row.starts = from;
      row.starts->progress.peak.clear();
      row.starts->progress.stiffness.reset();
    }
    return row;
  };
  std::optional<Tensor> slow;
  if (options.method == OdeMethod::automatic) {
    slow = slow_step(part(start, 0, equation.leaves()), max(abs(times - t0)));
  }
  const auto run = [&](const Tensors& absolute) {
    const OdeSolver solver(equation, options, absolute, slow);
    const auto interval = [&](const OdeCheckpoint& last, const Tensor& target) {
      const OdeCheckpoint from = solver.set_out(last, target, last.progress.time == t0);
      OdeCheckpoint to = solver.advance(from, target, solver.control().most_attempts());
      Progress& at = to.progress;
      if (slow) at = give_up_if_short(at, t0, target);
      solver.control().require_arrival(at, where(has_given_up(at), at.time, target));
      return std::pair(to, row_of(from, at));
    };
    const auto [end, rows] = scan(interval, solver.begin(t0, start, span), times);
    return MeasuredRun{tree_leaves(rows), end.progress.peak};
  };
  const Tensor none = zeros({}, DType::int64);
  OdeCheckpoint any_start{{t0, t0, start, start, none, none, t0}};
  any_start.progress.efforts =
      StepControl(options, {}).first_efforts(part(start, 0, equation.leaves()));
  if (equation.held.count > 0) any_start.sides = sides_at(equation.free_modes());
  const auto stacked = [&](const Tensor& x) { return zeros(times.shape() + x.shape(), x.dtype()); };
  OdeSolution like = tree_map(stacked, row_of(any_start, any_start.progress));
  const Tensors results = run_in_own_units(options, start, tree_leaves(like), run);
  like.absolute = start;
  return tree_unflatten(like, results);
}

}  // namespace credence::detail
