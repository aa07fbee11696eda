#include <algorithm>
#include <cmath>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/solvers/ode/dormand_prince.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

using Weights = std::array<double, 7>;

constexpr std::array<double, 6> stage_times{1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1};
// The last stage is the solution, and its slope is the first of the next step.
constexpr std::array<Weights, 6> stage_weights{
    {{1. / 5},
     {3. / 40, 9. / 40},
     {44. / 45, -56. / 15, 32. / 9},
     {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
     {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
     {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}}};
constexpr Weights error_weights{71. / 57600,      0,         -71. / 16695, 71. / 1920,
                                -17253. / 339200, 22. / 525, -1. / 40};
constexpr Weights quartic_weights{-12715105075. / 11282082432,  0,
                                  87487479700. / 32700410799,   -10690763975. / 1880347072,
                                  701980252875. / 199316789632, -1453857185. / 822651844,
                                  69997945. / 29380423};

// The default absolute tolerance of an element whose unit is at least 1.
constexpr double tolerance_per_unit = 1e-8;

// An element with this much strain is excused from the relative tolerance in its rough steps.
constexpr double excusing_strain = 8;
constexpr double most_strain = 12;

// The newest slope is added last, so that the rest need not wait for it.
Tensors moved(Tensors state, const std::vector<Tensors>& slopes, const Weights& weights,
              const Tensor& length) {
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    if (weights.at(k) == 0) continue;
    for (std::size_t i = 0; i < state.size(); ++i) {
      state[i] += astype(weights.at(k) * length, state[i].dtype()) * slopes[k][i];
    }
  }
  return state;
}

Tensors weighted_stages(const RungeKuttaStep& step, const Weights& weights) {
  const auto nothing = [](const Tensor& x) { return zeros({}, x.dtype()); };
  return moved(tree_map(nothing, step.state), step.slopes, weights, step.length);
}

Tensor fourth_power(const Tensor& x) { return square(square(x)); }

Tensor tolerance_for_unit(const Tensor& unit) {
  return maximum(tolerance_per_unit * minimum(unit, 1), least_tolerance(unit.dtype()));
}

// An element far below the largest may be rounding error alone, which no step can follow.
Tensor rounding_floor(const Tensors& peak) {
  Tensor level = zeros({});
  for (const Tensor& x : peak) {
    level = maximum(level, max(x) * (x.dtype() == DType::float32 ? 0x1p-27 : 0x1p-56));
  }
  return level;
}

}  // namespace

double least_tolerance(DType dtype) { return dtype == DType::float32 ? 1e-37 : 1e-300; }

RungeKuttaStep::RungeKuttaStep(const Slope& slope, const Progress& from, const Tensor& target)
    : slopes{from.slope} {
  // The last few steps are equal, so that none is a sliver. They are counted without `ceil`, for
  // whose sake the compiler would compute the whole slope with the slow functions of eager code.
  const Tensor steps = abs(target - from.time) / from.step;
  Tensor left = steps;
  for (const double count : {4., 3., 2., 1.}) left = where(steps <= count, count, left);
  length = (target - from.time) / left;
  end = where(left == 1, target, from.time + length);
  for (std::size_t stage = 0; stage < stage_times.size(); ++stage) {
    sixth = std::exchange(state, moved(from.state, slopes, stage_weights.at(stage), length));
    slopes.push_back(slope(from.time + stage_times.at(stage) * length, state));
  }
}

Interpolant::Interpolant(const Progress& from, const RungeKuttaStep& step)
    : start_(from.time), length_(step.length) {
  const Tensors quartic = weighted_stages(step, quartic_weights);
  for (std::size_t i = 0; i < quartic.size(); ++i) {
    const Tensor length = astype(length_, quartic[i].dtype());
    const Tensor change = step.state[i] - from.state[i];
    const Tensor bend = length * from.slope[i] - change;
    terms_.push_back(
        {from.state[i], change, bend, change - length * step.slopes.back()[i] - bend, quartic[i]});
  }
}

Tensors Interpolant::at(const Tensor& time, std::size_t count) const {
  const Tensor share = (time - start_) / length_;
  Tensors state;
  for (const auto& [first, change, bend, cubic, quartic] : std::span(terms_).first(count)) {
    const Tensor done = astype(share, first.dtype());
    const Tensor rest = 1 - done;
    state.push_back(first + done * (change + rest * (bend + done * (cubic + rest * quartic))));
  }
  return state;
}

Progress StepControl::begin(const Tensor& time, const Tensors& state, const Tensors& slope,
                            const Tensor& span, std::size_t leaves) const {
  const Tensor size = scaled_norm(state, state, state);
  const Tensor speed = scaled_norm(slope, state, state);
  const Tensor step = minimum(maximum(size, 1) / speed, pow(0.01 / speed, 0.2));
  const Tensor stride = span / std::clamp<std::int64_t>(options_.max_steps / 4, 1, 32);
  const auto size_of = [](const Tensor& x) { return abs(x); };
  // A step must move the time, however small the tolerance.
  return {time,
          maximum(minimum(where(step > 0, step, 1e-6), stride), 0x1p-44 * abs(time)),
          state,
          slope,
          zeros({}, DType::int64),
          zeros({}, DType::int64),
          stride,
          options_.atol ? Tensors() : tree_map(size_of, state),
          first_efforts(part(state, 0, leaves))};
}

std::vector<Effort> StepControl::first_efforts(const Tensors& state) const {
  if (options_.atol || options_.rtol == 0) return {};
  std::vector<Effort> efforts;
  for (const Tensor& x : state) {
    efforts.push_back({where(x == 0, most_strain, zeros_like(x)), zeros_like(x)});
  }
  return efforts;
}

// An element far below its absolute tolerance may grow back, and so keeps to rtol as well. No step
// can do that for rounding noise, or for a high power of the time since it left 0. Those are rough:
// their error is no small part of the change in their slope, however short the step is.
StepError StepControl::error_of(const Progress& from, const RungeKuttaStep& step) const {
  const Tensors errors = weighted_stages(step, error_weights);
  const Tensor plain = scaled_norm(errors, from.state, step.state);
  StepError verdict{plain, false, {}};
  if (from.efforts.empty()) return verdict;

  // That part, for an exponential at four times the step that rtol allows.
  const double roughness = std::min(3.6 * std::pow(options_.rtol, 0.6), 3e-3);
  // The demand on an element eases once it has called for half of max_steps in extra attempts, to
  // where a decay is nearly free. So noise does not cost the others their accuracy. It eases for
  // all before the attempts run out.
  const auto most = static_cast<double>(options_.max_steps);
  const Tensor least_charged = 4 * (from.extras - 1.25 * most);
  const Tensor is_near = plain <= 1;
  for (std::size_t i = 0; i < from.efforts.size(); ++i) {
    const auto& [strain, extras] = from.efforts[i];
    const DType dtype = errors[i].dtype();
    const double least = least_tolerance(dtype);
    const Tensor error = abs(errors[i]);
    const Tensor size = maximum(abs(from.state[i]), abs(step.state[i]));
    const Tensor spent = maximum(extras, astype(least_charged, dtype)) * (2 / most);
    const Tensor rtol =
        options_.rtol + minimum(options_.rtol * fourth_power(fourth_power(spent)), 0.1);
    const Tensor relative = error / (least + rtol * size);
    const Tensor bend =
        abs(step.slopes[2][i] - from.slope[i]) + abs(step.slopes.back()[i] - from.slope[i]);
    const Tensor is_rough =
        relative > 1 && error > astype(roughness * abs(step.length), dtype) * bend;
    // Where something spreads into zeros, only the largest of the faint elements is followed. The
    // others are fed from it, which swamps their own errors.
    const Tensor is_strained = strain >= excusing_strain;
    const Tensor faint = where(is_strained && size < 100 * absolute_[i], size, 0);
    const Tensor is_fed = is_strained && size < max(faint);
    // An excused step about doubles, so that it cannot skip the lengths at which it is smooth.
    const Tensor is_excused = is_fed || (is_strained && is_rough);
    const Tensor demand = where(is_excused, minimum(relative, 0.02), relative);
    verdict.size = maximum(verdict.size, max(demand));
    const Tensor change = where(is_rough || is_fed, where(is_near && size > 1e6 * least, 1., 0.),
                                where(is_strained, -0.125, -1.));
    const Tensor is_to_blame = is_near && demand > astype(maximum(2 * plain, 0.1), dtype);
    verdict.efforts.push_back({where(size == 0, most_strain, clip(strain + change, 0, most_strain)),
                               extras + is_to_blame});
  }
  verdict.is_extra = is_near && verdict.size > 2 * plain;
  return verdict;
}

Progress StepControl::after(const Progress& from, const RungeKuttaStep& step,
                            const StepError& error) {
  const Tensor accepted = error.size <= 1;
  // The power -3/16 is near the ideal -1/5, and takes square roots alone.
  const Tensor eighth = sqrt(sqrt(sqrt(error.size)));
  const Tensor factor = where(error.size < 1e4, minimum(0.9 / (eighth * sqrt(eighth)), 10), 0.15);
  // Where nothing happens, the error says nothing of what lies ahead.
  const Tensor longest = where(error.size < 1e-4, maximum(from.stride, 1.15 * from.step), infinity);
  const Tensor next = minimum(abs(step.length) * factor, longest);
  const auto chosen = [&](const Tensor& a, const Tensor& b) { return where(accepted, a, b); };
  Progress to{chosen(step.end, from.time),
              where(factor >= 1, maximum(next, from.step), next),
              tree_map(chosen, step.state, from.state),
              tree_map(chosen, step.slopes.back(), from.slope),
              from.attempts + 1,
              from.extras + error.is_extra,
              from.stride,
              {},
              error.efforts};
  for (std::size_t i = 0; i < from.peak.size(); ++i) {
    to.peak.push_back(maximum(from.peak[i], abs(to.state[i])));
  }
  return to;
}

// The last two stages differ in the state alone, and mostly along the fastest component (Hairer and
// Wanner 1996, section IV.2). Their Rayleigh quotient is its rate of decay, and ignores a rotation.
Tensor StepControl::is_held_back(const RungeKuttaStep& step) const {
  // The step times that rate is some 4 rtol^(1/5) if accuracy limits it, and 3.3 if stability does.
  const double threshold = std::clamp(12 * std::pow(options_.rtol, 0.2), 0.5, 2.5);
  Tensor excess = zeros({});
  for (std::size_t i = 0; i < step.state.size(); ++i) {
    const Tensor apart = step.state[i] - step.sixth[i];
    const Tensor pull =
        astype(step.length, apart.dtype()) * (step.slopes[6][i] - step.slopes[5][i]);
    excess += sum(apart * (pull + threshold * apart));
  }
  return excess < 0;
}

std::int64_t StepControl::most_attempts() const {
  return 3 * std::min<std::int64_t>(options_.max_steps, std::int64_t{1} << 60);
}

Tensor StepControl::has_steps_left(const Progress& at) const {
  return at.attempts - at.extras < options_.max_steps;
}

void StepControl::require_arrival(const Progress& at, const Tensor& target) const {
  check(at.time == target, at.time, "odeint: the time reached",
        fmt::format("max_steps, which is {}, is used up. The solution may blow up or be NaN "
                    "there, or the equation may be stiff or switch back and forth without end.",
                    options_.max_steps));
}

Progress StepControl::advance(const Slope& slope, Progress from, const Tensor& target) const {
  from.attempts = zeros({}, DType::int64);
  Progress to = while_loop([&](const Progress& p) { return p.time != target && has_steps_left(p); },
                           [&](const Progress& p) {
                             const RungeKuttaStep step(slope, p, target);
                             return after(p, step, error_of(p, step));
                           },
                           from);
  require_arrival(to, target);
  return to;
}

// The largest element of `x`, in units of the tolerance for a step between two states.
Tensor StepControl::scaled_norm(const Tensors& x, const Tensors& before,
                                const Tensors& after) const {
  Tensor largest = zeros({});
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Tensor unit = absolute_[i] + options_.rtol * maximum(abs(before[i]), abs(after[i]));
    largest = maximum(largest, max(abs(x[i]) / unit));
  }
  return largest;
}

Tensors run_in_own_units(const OdeOptions& options, const Tensors& start, const Tensors& like,
                         const std::function<MeasuredRun(const Tensors& absolute)>& run) {
  if (options.atol) {
    const Tensors given(start.size(), *options.atol);
    return joined(run(given).results, given);
  }
  struct Pass {
    Tensors results;
    Tensors absolute;
    Tensor is_due;
    auto fields() { return std::tie(results, absolute, is_due); }
  };
  const auto pass = [&](const Pass& last) {
    const MeasuredRun done = run(last.absolute);
    const Tensor least = rounding_floor(done.peak);
    Tensors tighter;
    Tensor is_due = false;
    for (std::size_t i = 0; i < start.size(); ++i) {
      const Tensor& used = last.absolute[i];
      const Tensor fitting = maximum(tolerance_for_unit(done.peak[i]), astype(least, used.dtype()));
      tighter.push_back(where(start[i] == 0 && done.peak[i] > 0 && fitting < used, fitting, used));
      is_due = is_due || any(used > 1e3 * tighter[i]);
    }
    const auto chosen = [&](const Tensor& a, const Tensor& b) { return where(is_due, a, b); };
    return Pass{done.results, tree_map(chosen, tighter, last.absolute), is_due};
  };
  const auto first = [](const Tensor& x) { return tolerance_for_unit(where(x == 0, 1, abs(x))); };
  const Pass last = while_loop([](const Pass& p) { return p.is_due; }, pass,
                               Pass{like, tree_map(first, start), true});
  return joined(last.results, last.absolute);
}

}  // namespace credence::detail
