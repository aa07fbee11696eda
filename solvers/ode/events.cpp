#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/solvers/ode/events.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

void validate_events(const Tensor& moments, const Tensor& t0, const Tensor& times) {
  if (moments.ndim() != 1) {
    fail<ShapeError>("odeint: events.times has shape {}, but must be a vector.", moments.shape());
  }
  const std::int64_t count = known_size(moments.shape(), 0, "odeint");
  check(moments >= slice(concatenate({expand_dims(t0, 0), moments}), 0, count), moments,
        "odeint: events.times", "must be at least t0, and at least the one before it.");
  check(times >= t0, times, "odeint: times", "must be at least t0 when there are events.");
}

Tensors jumped(const FlatFunction& jump, const Tensor& event, const Tensors& state) {
  Tensors after = jump(joined(Tensors{event}, state));
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (after[i].ndim() > 0 && after[i].shape() != state[i].shape()) {
      fail<ShapeError>("odeint: tensor {} of the state has shape {}, but shape {} after an event.",
                       i, state[i].shape(), after[i].shape());
    }
    after[i] = broadcast_to(astype(after[i], state[i].dtype()), state[i].shape());
    check(all(isfinite(after[i])), event, "odeint: the index of an event",
          "its function must give a finite state.");
  }
  return after;
}

}  // namespace

Tensors solve_with_events(const Advance& advance, const Tensors& start, const Tensor& t0,
                          const Tensor& times, const Events<FlatFunction>& events) {
  validate_events(events.times, t0, times);
  const std::int64_t count = events.times.size();
  const std::int64_t length = count + known_size(times.shape(), 0, "odeint");

  // The sort keeps ties in order, so an event comes before an output at its time.
  const Tensor all = concatenate({events.times, times});
  const Tensor order = argsort(all);
  const Tensor last = stop_gradient(maximum(max(times), t0));
  const Tensor sorted = take(all, order);
  const Tensor matters = sorted <= last;
  const Tensor ends = where(matters, sorted, last);
  const Tensor starts = slice(concatenate({expand_dims(t0, 0), ends}), 0, length);
  const Tensor span = stop_gradient(last - t0);

  const std::size_t leaves = start.size();
  const auto step = [&](const Tensors& in) {
    const Tensors row = part(in, leaves);
    const Tensors arrived = advance(part(in, 0, leaves), row[0], row[1], span);
    const Tensors state = flat_cond(
        row[3], [&](const Tensors&) { return jumped(events.jump, row[2], arrived); },
        [&](const Tensors&) { return part(arrived, 0); });
    return joined(state, state);
  };
  const Tensors rows{starts, ends, order, matters && order < count};
  const Tensor places = slice(argsort(order), count, length);
  return tree_map([&](const Tensor& states) { return take(states, places); },
                  part(record_scan(step, start, rows, {.length = length}), leaves));
}

}  // namespace credence::detail
