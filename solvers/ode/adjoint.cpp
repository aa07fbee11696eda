#include <bit>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/solvers/ode/adjoint.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// The way back over one interval.
struct Unwinding {
  OdeCheckpoint earlier;  // the latest checkpoint
  OdeCheckpoint later;    // as far back as the cotangents have come
  OdeCheckpoint stack;    // the checkpoints before `earlier`, along a first axis
  Tensor depth;
  auto fields() { return std::tie(earlier, later, stack, depth); }

  Tensor attempts_between() const { return later.progress.attempts - earlier.progress.attempts; }
};

class AdjointSolver {
 public:
  AdjointSolver(const Equation& equation, const std::vector<int>& moving, const OdeOptions& options,
                const Tensors& forward_absolute, const Tensors& absolute)
      : equation_(equation),
        moving_(moving),
        forward_(equation, options, forward_absolute),
        control_(options, absolute),
        is_discrete_(options.gradient == OdeGradient::discrete) {}

  // Takes `adjoint`, whose state is the cotangents, from `target` back to `start`.
  Progress interval(const OdeCheckpoint& start, const Tensor& target, Progress adjoint) const {
    const std::int64_t levels =
        std::bit_width(static_cast<std::uint64_t>(control_.most_attempts())) + 1;
    const auto piled = [&](const Tensor& x) { return zeros(Shape{levels} + x.shape(), x.dtype()); };
    // The number of attempts is not known yet, which -1 stands for.
    Unwinding first{start, start, tree_map(piled, start), zeros({}, DType::int64)};
    first.later.progress.attempts = full({}, -1, DType::int64);

    using Carry = std::pair<Unwinding, Progress>;
    const auto undo_last = [&](const Carry& carry) {
      Unwinding way = while_loop(
          [](const Unwinding& w) { return w.attempts_between() < 0 || w.attempts_between() > 1; },
          [&](const Unwinding& w) { return halved(w, target, levels); }, carry.first);
      const Progress back = cond(
          way.later.progress.time != way.earlier.progress.time,
          [&] { return through_step(way.earlier, way.later, target, carry.second); },
          [&] { return carry.second; });
      way.later = way.earlier;
      way.depth = maximum(way.depth - 1, 0);
      way.earlier = tree_map([&](const Tensor& x) { return take(x, way.depth); }, way.stack);
      return Carry(way, back);
    };
    adjoint.time = target;
    return while_loop([](const Carry& carry) { return carry.first.later.progress.attempts != 0; },
                      undo_last, Carry(first, adjoint))
        .second;
  }

 private:
  // Adds a checkpoint half way, or first finds the end. One loop does both, so that they agree on
  // every step to the last bit.
  Unwinding halved(const Unwinding& way, const Tensor& target, std::int64_t levels) const {
    const Tensor finds_end = way.attempts_between() < 0;
    const Tensor middle = way.earlier.progress.attempts + floor_divide(way.attempts_between(), 2);
    const OdeCheckpoint reached =
        forward_.advance(way.earlier, target, where(finds_end, control_.most_attempts(), middle));
    forward_.control().require_arrival(reached.progress,
                                       where(finds_end, target, reached.progress.time));
    const auto chosen = [&](const Tensor& a, const Tensor& b) { return where(finds_end, a, b); };
    const auto pushed = [&](const Tensor& pile, const Tensor& x) {
      const Tensor is_top = arange(levels) == way.depth;
      return where(reshape(is_top, Shape{levels} + unit_shape(x.ndim())), x, pile);
    };
    return {tree_map(chosen, way.earlier, reached), tree_map(chosen, reached, way.later),
            tree_map(pushed, way.stack, way.earlier), chosen(way.depth, way.depth + 1)};
  }

  // `seeds` pulled back through `f`, to the state and the moving values.
  Tensors pulled(const std::function<Tensors(const Equation&, const Tensors&)>& f,
                 const Tensors& state, const Tensors& seeds) const {
    const auto watched = [&](const Tensors& in) {
      Tensors values = equation_.values;
      for (std::size_t i = 0; i < moving_.size(); ++i) values[moving_[i]] = in[state.size() + i];
      return f(equation_.at(values), part(in, 0, state.size()));
    };
    return flat_vjp(watched, joined(state, pick(equation_.values, moving_))).pullback(seeds);
  }

  // To move a crossing is to follow one slope for longer in place of the other.
  Tensors through_crossing(const Crossing& crossing, const Tensors& cotangents) const {
    const auto weigh = [&](const Flip& flip, const Tensors& weights) {
      const Tensors before = equation_.slope_at(crossing, flip.before, crossing.state);
      const Tensors after = equation_.slope_at(crossing, flip.after, crossing.state);
      Tensor gain = zeros({});
      for (std::size_t i = 0; i < before.size(); ++i) {
        gain += sum(tangent_times(cotangents[i], before[i] - after[i]));
      }
      return Tensors{where(flip.chosen, gain, weights[0])};
    };
    const Tensor gains = equation_.fold_flips(crossing, {zeros(crossing.before.shape())}, weigh)[0];
    const auto margins = [&](const Equation& equation, const Tensors& state) {
      return Tensors{equation.watch(crossing.time, crossing.before, state).margins};
    };
    const Tensor seeds = tangent_times(gains, -1 / equation_.margin_rates(crossing));
    return tree_map(std::plus(), cotangents, pulled(margins, crossing.state, {seeds}));
  }

  // The derivative of the step's own arithmetic, at its given length.
  Tensors through_stages(Progress from, const Tensor& end, const Tensor& modes,
                         const Tensors& cotangents) const {
    from.step = full({}, infinity);
    const auto step = [&](const Equation& equation, const Tensors& state) {
      const auto slope = [&](const Tensor& t, const Tensors& z) {
        return equation.slope(t, modes, z);
      };
      Progress start = from;
      start.state = state;
      start.slope = slope(from.time, state);
      return RungeKuttaStep(slope, start, end).state;
    };
    const std::size_t leaves = equation_.leaves();
    Tensors earlier = pulled(step, from.state, part(cotangents, 0, leaves));
    for (std::size_t i = leaves; i < earlier.size(); ++i) earlier[i] += cotangents[i];
    return earlier;
  }

  Progress through_step(const OdeCheckpoint& from, const OdeCheckpoint& to, const Tensor& target,
                        Progress adjoint) const {
    if (to.sides) {
      adjoint.state = cond(
          any(to.sides->crossed),
          [&] { return through_crossing(crossing_between(from, to), adjoint.state); },
          [&] { return adjoint.state; });
    }
    const Tensor modes = forward_.modes_from(from);
    if (is_discrete_) {
      adjoint.state = through_stages(from.progress, to.progress.time, modes, adjoint.state);
      return adjoint;
    }
    const Interpolant path(from.progress, forward_.step_from(from, target));
    const std::size_t leaves = equation_.leaves();
    const auto slope = [&](const Tensor& t, const Tensors& cotangents) {
      const auto forward = [&](const Equation& equation, const Tensors& state) {
        return equation.slope(t, modes, state);
      };
      return pulled(forward, path.at(t, leaves),
                    tree_map(std::negate(), part(cotangents, 0, leaves)));
    };
    adjoint.slope = slope(adjoint.time, adjoint.state);
    return control_.advance(slope, adjoint, from.progress.time);
  }

  const Equation& equation_;
  const std::vector<int>& moving_;
  OdeSolver forward_;
  StepControl control_;
  bool is_discrete_;
};

}  // namespace

Tensors pull_back_ode(const Equation& equation, const std::vector<int>& moving,
                      const OdeSolution& solution, const Tensor& times, const Tensors& upstream,
                      const OdeOptions& options) {
  // The result is linear in `upstream`, whose units should not decide its accuracy.
  Tensor unit = zeros({});
  for (const Tensor& x : upstream) unit = maximum(unit, max(abs(x)));
  unit = options.atol ? ones({}) : where(unit > 0, unit, 1);

  Tensors nothing;
  for (const Tensor& x : upstream) nothing.push_back(zeros(drop_first(x.shape(), 1), x.dtype()));
  for (const int i : moving) nothing.push_back(zeros_like(equation.values[i]));
  const auto run = [&](const Tensors& absolute) {
    const AdjointSolver solver(equation, moving, options, solution.absolute, absolute);
    using Row = std::tuple<OdeCheckpoint, Tensor, Tensors>;
    const auto interval = [&](Progress adjoint, const Row& row) {
      const auto& [start, target, seeds] = row;
      for (std::size_t i = 0; i < seeds.size(); ++i) {
        adjoint.state[i] += seeds[i] / astype(unit, seeds[i].dtype());
      }
      return std::pair(solver.interval(start, target, adjoint), std::tuple());
    };
    const Tensor any_length = full({}, infinity);
    const Tensor none = zeros({}, DType::int64);
    Progress last{zeros({}), any_length, nothing, nothing, none, none, any_length};
    if (!options.atol) last.peak = nothing;
    const Progress first =
        scan(interval, last, Row(solution.starts.value(), times, upstream), {.reverse = true})
            .carry;
    // Among many cotangents some are small by chance, so each tensor has one unit.
    return MeasuredRun{first.state, tree_map([](const Tensor& x) { return max(x); }, first.peak)};
  };
  const Tensors start = tree_map([](const Tensor& x) { return zeros({}, x.dtype()); }, nothing);
  return tree_map([&](const Tensor& x) { return x * astype(unit, x.dtype()); },
                  part(run_in_own_units(options, start, nothing, run), 0, nothing.size()));
}

}  // namespace credence::detail
