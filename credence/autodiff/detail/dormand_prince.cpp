// Dormand and Prince (1980), "A family of embedded Runge-Kutta formulae", with the step control of
// Hairer, Nørsett and Wanner (1993), section II.4.
#include <array>
#include <credence/autodiff/control_flow.hpp>
#include <credence/autodiff/detail/dormand_prince.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/lists.hpp>
#include <credence/tensor/operations.hpp>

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

struct Progress {
  Tensor time;
  Tensor step;  // the length to try next
  Tensors state;
  Tensors slope;
  Tensor attempts;  // since the last time asked for
  auto fields() { return std::tie(time, step, state, slope, attempts); }
};

class Solver {
 public:
  Solver(const FlatFunction& slope, const OdeOptions& options) : slope_(slope), options_(options) {}

  Progress begin(const Tensor& t0, const Tensors& state) const {
    const Tensors slope = slope_(joined(Tensors{t0}, state));
    const Tensor size = scaled_norm(state, state, state);
    const Tensor speed = scaled_norm(slope, state, state);
    const Tensor step = minimum(maximum(size, 1) / speed, pow(0.01 / speed, 0.2));
    return {t0, where(step > 0, step, 1e-6), state, slope, zeros({}, DType::int64)};
  }

  Progress advance(Progress from, const Tensor& target) const {
    from.attempts = zeros({}, DType::int64);
    Progress to = while_loop(
        [&](const Progress& p) { return p.time != target && p.attempts < options_.max_steps; },
        [&](const Progress& p) { return attempt(p, target); }, from);
    check(to.time == target, to.time, "odeint: the time reached",
          fmt::format("max_steps, which is {}, is used up. The solution may blow up or be NaN "
                      "there, or the equation may be stiff.",
                      options_.max_steps));
    return to;
  }

 private:
  // The largest element of `x`, in units of the tolerance for a step between two states.
  Tensor scaled_norm(const Tensors& x, const Tensors& before, const Tensors& after) const {
    Tensor largest = zeros({});
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Tensor unit = options_.atol + options_.rtol * maximum(abs(before[i]), abs(after[i]));
      largest = maximum(largest, max(abs(x[i]) / unit));
    }
    return largest;
  }

  // The newest slope is added last, so that the rest need not wait for it.
  static Tensors moved(Tensors state, const std::vector<Tensors>& slopes, const Weights& weights,
                       const Tensor& step) {
    for (std::size_t k = 0; k < slopes.size(); ++k) {
      if (weights.at(k) == 0) continue;
      for (std::size_t i = 0; i < state.size(); ++i) {
        state[i] += astype(weights.at(k) * step, state[i].dtype()) * slopes[k][i];
      }
    }
    return state;
  }

  Progress attempt(const Progress& from, const Tensor& target) const {
    // Equal steps to the target, so that the last is not a sliver.
    const Tensor left = maximum(ceil(abs(target - from.time) / from.step), 1);
    const Tensor step = (target - from.time) / left;
    std::vector<Tensors> slopes{from.slope};
    Tensors state;
    for (std::size_t stage = 0; stage < stage_times.size(); ++stage) {
      state = moved(from.state, slopes, stage_weights.at(stage), step);
      slopes.push_back(slope_(joined(Tensors{from.time + stage_times.at(stage) * step}, state)));
    }
    const Tensors nothing = tree_map([](const Tensor& x) { return zeros({}, x.dtype()); }, state);
    const Tensor error =
        scaled_norm(moved(nothing, slopes, error_weights, step), from.state, state);
    const Tensor accepted = error <= 1;
    // The power -3/16 is near the ideal -1/5, and takes square roots alone.
    const Tensor eighth = sqrt(sqrt(sqrt(error)));
    const Tensor factor = where(error < 1e4, minimum(0.9 / (eighth * sqrt(eighth)), 10), 0.15);
    const Tensor next = abs(step) * factor;
    const auto chosen = [&](const Tensor& a, const Tensor& b) { return where(accepted, a, b); };
    return {chosen(where(left == 1, target, from.time + step), from.time),
            where(factor >= 1, maximum(next, from.step), next), tree_map(chosen, state, from.state),
            tree_map(chosen, slopes.back(), from.slope), from.attempts + 1};
  }

  const FlatFunction& slope_;
  const OdeOptions& options_;
};

}  // namespace

Tensors dormand_prince(const FlatFunction& slope, const Tensors& start, const Tensor& t0,
                       const Tensor& times, const OdeOptions& options) {
  const Solver solver(slope, options);
  const auto interval = [&](const Progress& from, const Tensor& target) {
    const Progress to = solver.advance(from, target);
    return std::pair(to, to.state);
  };
  return scan(interval, solver.begin(t0, start), times).outputs;
}

}  // namespace credence::detail
