#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/solvers/implicit.hpp>
#include <credence/solvers/ode/solver.hpp>
#include <credence/solvers/quadrature/breaks.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

struct Break {
  Tensor x;
  Tensor mode;  // one that changes there, or -1
  auto fields() { return std::tie(x, mode); }
};

Watched watch_at(const SwitchedSlope& held, const Tensors& captures, const Tensor& x,
                 const Tensor& modes) {
  const Tensors both = interpret(*held.watch, joined(captures, Tensors{x, modes}));
  return {both[0], both[1]};
}

// Of modes that change together, such as at a step and a peak, the one that makes the largest jump.
Tensor decisive_mode(const SwitchedSlope& held, const Tensors& captures, const Tensor& modes,
                     const CrossingSearch& found) {
  const Tensor all = arange(held.count);
  const auto value = [&](const Tensor& at) {
    return interpret(*held.slope, joined(captures, Tensors{found.beyond, at}))[0];
  };
  const auto compare = [&](const Tensors& carry) {  // those left, the best so far, and its jump
    const Tensor mode = argmax(carry[0] + 0);
    const Tensor jump = max(abs(value(where(all == mode, not_a_number, modes)) - value(modes)));
    const Tensor is_better = !(jump <= carry[2]);
    return Tensors{carry[0] && all != mode, where(is_better, mode, carry[1]),
                   where(is_better, where(isnan(jump), infinity, jump), carry[2])};
  };
  const Tensor first = where(any(found.crossed), argmax(found.crossed + 0), -1);
  return while_loop([](const Tensors& carry) { return any(carry[0]); }, compare,
                    Tensors{found.crossed && sum(found.crossed) > 1, first, zeros({})})[1];
}

// The search goes by windows, since its resolution is a share of the distance that it covers.
Break next_break(const SwitchedSlope& held, const Tensors& captures, const Tensor& from,
                 const Tensor& end) {
  const auto through_window = [&](const Break& at) {
    const Tensor reach = maximum(1e6 * abs(at.x), 1);
    const Tensor modes = watch_at(held, captures, at.x, full({held.count}, not_a_number)).outcomes;
    const CrossingSearch found =
        first_crossing([&](const Tensor& x) { return watch_at(held, captures, x, modes); }, modes,
                       at.x, clip(end, -reach, reach));
    return Break{found.beyond, decisive_mode(held, captures, modes, found)};
  };
  return while_loop([&](const Break& at) { return at.mode < 0 && at.x != end; }, through_window,
                    Break{from, full({}, -1, DType::int64)});
}

}  // namespace

Tensor anchor_of(const Tensor& low, const Tensor& high) {
  const Tensor nearest = stop_gradient(clip(zeros({}), low, high));
  return where(isfinite(nearest), nearest, 0);
}

Tensor find_breaks(const Closure& f, const Tensor& low, const Tensor& high) {
  const Tensor anchor = anchor_of(low, high);
  const SwitchedSlope held = hold_switches(*f.program, f.captures.size(), Switches::all);
  if (held.count == 0) return flatten(anchor);

  const std::int64_t most = std::clamp<std::int64_t>(2 * held.count, 32, 4096);
  const Tensors fixed = tree_map([](const Tensor& x) { return stop_gradient(x); }, f.captures);
  const Tensor far = minimum(1e24 * maximum(abs(anchor), 1), 1e307);
  const Tensor limits = stop_gradient(stack({low, high}));
  const auto one_side = [&](const Tensors& end) {
    const auto step = [&](const Tensors& from) {
      const Break found = next_break(held, fixed, from[0], end[0]);
      return Tensors{found.x, found.x, found.mode};
    };
    return part(record_scan(step, {anchor}, {}, {.length = most}), 1);
  };
  const Tensors sides =
      record_scan(one_side, {}, {where(isinf(limits), sign(limits) * far, limits)}, {.length = 2});
  const Tensor modes = flatten(sides[1]);

  const auto margin = [&](const Tensors& row) {
    const Watched at = watch_at(held, f.captures, row[0], full({held.count}, not_a_number));
    return Tensors{sum(where(arange(held.count) == row[1], at.margins, 0))};
  };
  const Tensor moving =
      implicit_root(where(modes < 0, anchor, flatten(sides[0])),
                    [&](const Tensor& x) { return flat_vmap(margin, {x, modes}, {0, 0}, 0)[0]; });
  return concatenate({flatten(anchor), where(modes < 0, anchor, moving)});
}

}  // namespace credence::detail
