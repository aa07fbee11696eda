#pragma once

#include <credence/autodiff/arguments.hpp>
#include <cstdint>
#include <optional>

namespace credence {

enum class OdeGradient : std::uint8_t {
  automatic,  ///< `forward` for up to 128 numbers that may be differentiated, and else `adjoint`
  /// Solves for the sensitivity to each of those numbers. It is stable, and serves every mode.
  forward,
  /// Takes the cotangent back along the solution, which it recomputes from checkpoints. Its cost
  /// does not grow with their number. It serves first derivatives in reverse mode only.
  adjoint,
  /// Like `adjoint`, but differentiates the steps that the solution took. That is quicker where the
  /// slope has kinks, and leaves the gradient's own error uncontrolled. It suits training.
  discrete,
};

enum class OdeMethod : std::uint8_t {
  automatic,  ///< `nonstiff`, and then `stiff` if the equation turns out to need it
  nonstiff,   ///< Dormand and Prince's explicit Runge-Kutta method
  stiff,      ///< the backward differentiation formulas of CVODES, for up to 2,000 elements
};

struct OdeOptions {
  double rtol = 1e-6;  ///< each step's error in each element is within atol + rtol |z|
  /// Without it, each element keeps to `rtol` however small it gets, unless it is just leaving 0 or
  /// is rounding noise, or has cost half of `max_steps` in extra steps.
  std::optional<double> atol{};
  std::int64_t max_steps = 10'000;  ///< between two times; going past it is a `DomainError`
  OdeGradient gradient = OdeGradient::automatic;
  /// Whether to stop wherever `f` switches. Without that, a short pulse may be missed, and
  /// derivatives leave out the moving of a jump.
  bool locate_switches = true;
  OdeMethod method = OdeMethod::automatic;
};

/// Jumps in the state, such as doses. At `times[event]` it becomes `jump(event, z)`, where `event`
/// is an int64 scalar. The times must be in order; any after the last output, even infinity, are
/// ignored.
template <class Jump>
struct Events {
  Tensor times;
  Jump jump;
};

template <class Jump>
Events(Tensor, Jump) -> Events<Jump>;

namespace detail {

/// `slope` takes the time and then the state.
Tensors flat_odeint(const FlatFunction& slope, const Tensors& start, const Tensor& t0,
                    const Tensor& times, const OdeOptions& options);
Tensors flat_odeint(const FlatFunction& slope, const Tensors& start, const Tensor& t0,
                    const Tensor& times, const Events<FlatFunction>& events,
                    const OdeOptions& options);

/// `f(x, state)`, whose result must have the structure of the state, on lists of tensors.
template <class F, class State>
FlatFunction on_flat_state(F& f, const State& like, const char* compared) {
  return [&f, &like, compared](const Tensors& in) {
    const State state = tree_unflatten(like, Tensors(in.begin() + 1, in.end()));
    const Flattened result{State(f(in[0], state))};
    Flattened(state).require_same_structure(result, "odeint", compared);
    return result.leaves;
  };
}

}  // namespace detail

/// The solution of dz/dt = `f(t, z)` with z(`t0`) = `z0`, at each of `times` in turn, along a new
/// first axis. `z0` may be a tree. The result is differentiable in `z0`, the times and what `f`
/// captures. The solver stops wherever `f` switches or has a pulse, and those moments have
/// derivatives too.
template <class F, class Initial>
auto odeint(F f, const Initial& z0, const Tensor& t0, const Tensor& times,
            const OdeOptions& options = {}) {
  using State = detail::AsTree<Initial>;
  const State start(z0);  // NOLINT(performance-unnecessary-copy-initialization): it may convert
  const detail::FlatFunction slope = detail::on_flat_state(f, start, "the state and its slope");
  return tree_unflatten(start, detail::flat_odeint(slope, tree_leaves(start), t0, times, options));
}

/// The same with events, in whose times and captured tensors it is differentiable too. No time may
/// be before `t0`. An output at the time of an event is the state after it.
template <class F, class Initial, class Jump>
auto odeint(F f, const Initial& z0, const Tensor& t0, const Tensor& times, Events<Jump> events,
            const OdeOptions& options = {}) {
  using State = detail::AsTree<Initial>;
  const State start(z0);  // NOLINT(performance-unnecessary-copy-initialization): it may convert
  const detail::FlatFunction slope = detail::on_flat_state(f, start, "the state and its slope");
  const Events flat{events.times, detail::on_flat_state(events.jump, start,
                                                        "the state before and after an event")};
  return tree_unflatten(start,
                        detail::flat_odeint(slope, tree_leaves(start), t0, times, flat, options));
}

}  // namespace credence
