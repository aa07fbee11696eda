#include <credence/autodiff/control/control_flow.hpp>
#include <credence/flows/maps/inversion.hpp>
#include <credence/solvers/implicit.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

struct RootSearch {
  Tensor x, low, high;
  Tensor last_move;
  Tensor is_done;
  auto fields() { return std::tie(x, low, high, last_move, is_done); }
};

}  // namespace

// Newton's method, with bisection wherever that would leave the bracket or fail to halve the last
// move. So every element ends, however flat or steep the map is.
Mapped invert_increasing(const flows::ScalarMap::Function& map, const Tensor& target,
                         const MapParameters& raw, const Tensor& low, const Tensor& high) {
  const MapParameters fixed = tree_map([](const Tensor& x) { return stop_gradient(x); }, raw);
  const Tensor goal = stop_gradient(target);
  const bool is_single = target.dtype() == DType::float32;
  const double smallest_step = is_single ? 2e-5 : 1e-10;  // after which the error is its square
  const double narrowest = is_single ? 3e-7 : 5e-16;
  const auto improve = [&](const RootSearch& at) {
    const auto [value, log_slope] = map(at.x, fixed);
    const Tensor below = where(value < goal, at.x, at.low);
    const Tensor above = where(value > goal, at.x, at.high);
    const Tensor step = (value - goal) * exp(-log_slope);
    const Tensor newton = clip(at.x - step, below, above);
    const Tensor size = 1 + abs(at.x);
    const Tensor is_last = !(abs(step) > smallest_step * size && above - below > narrowest * size);
    const Tensor helps = newton > below && newton < above && 2 * abs(step) <= at.last_move;
    const Tensor next =
        where(at.is_done, at.x, where(is_last || helps, newton, 0.5 * below + 0.5 * above));
    return RootSearch{next, below, above, abs(next - at.x), at.is_done || is_last};
  };
  const auto like_goal = [&](const Tensor& x) {
    return broadcast_to(astype(stop_gradient(x), goal.dtype()), goal.shape());
  };
  const RootSearch start{like_goal(clip(goal, low, high)), like_goal(low), like_goal(high),
                         like_goal(2 * (high - low)), !isfinite(goal)};
  const Tensor found =
      while_loop([](const RootSearch& at) { return !all(at.is_done); }, improve, start).x;
  const Tensor root = implicit_root(where(isfinite(goal), found, goal),
                                    [&](const Tensor& x) { return map(x, raw).value - target; });
  return {root, -map(root, raw).log_det};
}

}  // namespace credence::detail
