#include <credence/autodiff/control/control_flow.hpp>
#include <credence/solvers/detail/closure.hpp>
#include <credence/solvers/roots/searches.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

struct NewtonState {
  Tensor x;
  Tensor residual;
  Tensor is_found;
  Tensor turns;
  Tensor nudges;
  auto fields() { return std::tie(x, residual, is_found, turns, nudges); }
};

struct NewtonTrial {
  Tensor share;  // of the step
  Tensor x;
  Tensor residual;
  auto fields() { return std::tie(share, x, residual); }
};

struct Bisection {
  Tensor below;  // where the function is negative
  Tensor above;
  Tensor x;
  Tensor step;  // the last
  Tensor left;  // the size of the function where that began, if it was Newton's, and else 0
  Tensor is_found;
  Tensor is_over;
  Tensor turns;
  auto fields() { return std::tie(below, above, x, step, left, is_found, is_over, turns); }
};

// Steps down a steep exponential are short, however far off the root is. So a short step counts
// only if the function is all but linear, and Newton's method leaves no more than this of the
// residual.
constexpr double linear_share = 1e-3;

Tensor one_if_zero(const Tensor& x) { return where(x > 0, x, 1); }

// The inverse of a matrix whose rows and columns are of size 1, or a damped pseudo-inverse if it is
// singular.
Tensor damped_inverse(const Tensor& a) {
  const std::int64_t n = a.shape(0);
  if (n == 1) return sign(a);
  const double damping = a.dtype() == DType::float32 ? 1e-5 : 1e-11;
  const QrFactors factors = qr(concatenate({a, damping * eye(n, a.dtype())}));
  return solve_triangular(factors.r, transpose(slice(factors.q, 0, n)), {.lower = false});
}

Tensor slope_of(const Residual& f, const Tensor& x) {
  const auto on_vector = [&](const Tensor& v) { return flatten(f(reshape(v, {}))); };
  return reshape(newton_jacobian(on_vector, flatten(x)), {});
}

}  // namespace

// A step must shorten the Newton step that would follow it, so the scales of the equations do not
// matter (Deuflhard 2004, the natural monotonicity test).
RootSearch newton_search(const Residual& f, const Tensor& guess, const RootOptions& options) {
  const Tensor first = f(guess);
  const Tensor negligible = options.atol + 1e-6 * max(where(isfinite(first), abs(first), 0));
  const double rounding = guess.dtype() == DType::float32 ? 1e-5 : 1e-12;
  const Tensor positions = astype(arange(guess.size()), guess.dtype());

  const auto turn = [&](const NewtonState& at) {
    const Tensor slopes = newton_jacobian(f, at.x);
    const Tensor jacobian = where(isfinite(slopes), slopes, 0);
    const Tensor rows = one_if_zero(max(abs(jacobian), 1));
    const Tensor scaled = jacobian / expand_dims(rows, 1);
    const Tensor columns = one_if_zero(max(abs(scaled), 0));
    const Tensor inverse = damped_inverse(scaled / columns) / rows;
    const auto distance = [&](const Tensor& residual) { return norm(matvec(inverse, residual)); };
    const Tensor step = -matvec(inverse, at.residual) / columns;
    const Tensor before = distance(at.residual);

    // A short step means nothing if the Jacobian is singular or huge, so the residual counts too.
    const Tensor fine = options.rtol * abs(at.x);
    const Tensor size = abs(at.residual);
    const Tensor is_close =
        all(abs(step) <= fine + options.atol &&
            size <= 2 * matvec(abs(jacobian), fine) + options.atol * (1 + rows) &&
            size <= negligible + rounding * matvec(abs(jacobian), abs(at.x)));

    const auto helps = [&](const NewtonTrial& trial) {
      return distance(trial.residual) < (1 - 1e-4 * trial.share) * before;
    };
    const auto halved = [&](const NewtonTrial& trial) {
      const Tensor x = at.x + trial.share / 2 * step;
      return NewtonTrial{trial.share / 2, x, f(x)};
    };
    const auto is_due = [&](const NewtonTrial& trial) {
      const Tensor can_shorten = !is_close && any(trial.x != at.x) && all(isfinite(step));
      return trial.share > 1 || (can_shorten && !helps(trial));
    };
    const NewtonTrial trial =
        while_loop(is_due, halved, NewtonTrial{full({}, 2, guess.dtype()), at.x, at.residual});

    const Tensor is_last = at.turns + 1 == options.max_iterations;
    const Tensor has_stalled = !(distance(trial.residual) < 0.9 * before);
    const Tensor is_linear = distance(trial.residual) < linear_share * before;
    const Tensor is_found =
        is_close && ((is_linear && all(abs(step) <= fine)) || has_stalled ||
                     (is_last && all(abs(step) <= options.atol + rounding * abs(at.x))));
    const Tensor x = where(helps(trial), trial.x, at.x);
    NewtonState next{x, where(helps(trial), trial.residual, at.residual), is_found, at.turns + 1,
                     at.nudges};
    // Where no step helps, as at a stationary point, it goes on from somewhere nearby.
    const auto nudged = [&] {
      const Tensor phases = 1 + 2.4 * (positions + astype(at.turns, guess.dtype()));
      const Tensor moved = x + 0.1 * (abs(x) + where(x == 0, 1, 0)) * sin(phases);
      return NewtonState{moved, f(moved), is_found, next.turns, at.nudges + 1};
    };
    return cond(is_found || helps(trial), [&] { return next; }, nudged);
  };
  // A line search that fails is long, and for a scalar there is bisection to turn to.
  const std::int64_t most_nudges = guess.size() == 1 ? 8 : options.max_iterations;
  const auto goes_on = [&](const NewtonState& at) {
    return !at.is_found && at.turns < options.max_iterations && at.nudges < most_nudges;
  };
  const Tensor none = zeros({}, DType::int64);
  const NewtonState last =
      while_loop(goes_on, turn, NewtonState{guess, first, zeros({}, DType::boolean), none, none});
  return {last.x, last.is_found};
}

RootSearch bracket_search(const Residual& f, const Bracket& bracket, const RootOptions& options) {
  const auto& [low, high] = bracket;
  const Tensor at_low = f(low);
  const Tensor at_high = f(high);
  const Tensor changes_sign = sign(at_low) * sign(at_high) <= 0;
  // The function is far from 0 on both sides of a jump or a pole.
  const Tensor negligible = 1e-4 * minimum(minimum(abs(at_low), abs(at_high)), 1e30);
  const bool is_single = low.dtype() == DType::float32;
  const double tiny = is_single ? 1e-37 : 1e-300;
  const double rounding = is_single ? 0x1p-22 : 0x1p-51;
  // Between numbers of very different sizes, it halves the exponent.
  const auto middle = [&](const Tensor& a, const Tensor& b) {
    const Tensor large = maximum(abs(a), abs(b));
    const Tensor small =
        maximum(minimum(abs(a), abs(b)),
                where(large > 1e4 * options.atol, full({}, options.atol, a.dtype()), tiny));
    return where(small > 0 && large > 1e4 * small, sign(a + b) * sqrt(small) * sqrt(large),
                 a / 2 + b / 2);
  };

  const auto turn = [&](const Bisection& at) {
    const Tensor value = f(at.x);
    const Tensor below = where(value < 0, at.x, at.below);
    const Tensor above = where(value > 0, at.x, at.above);
    const Tensor slope = slope_of(f, at.x);
    const Tensor step = -value / slope;
    const Tensor newton = at.x + step;
    const Tensor points_inward = isfinite(slope) && sign(slope) == sign(above - below);
    const Tensor is_inward = points_inward && abs(step) <= abs(above - below);
    const Tensor fine = options.rtol * abs(at.x);
    const Tensor is_short = is_inward && abs(step) <= fine;
    const Tensor has_converged =
        is_short && (abs(value) < linear_share * at.left || abs(step) <= rounding * abs(at.x));
    const Tensor half = middle(below, above);
    const Tensor takes_newton = has_converged || (is_inward && abs(step) <= abs(at.step) / 2);
    const Tensor x = where(value == 0, at.x, where(takes_newton, newton, half));
    const Tensor is_last = at.turns + 1 == options.max_iterations;
    const Tensor has_closed =
        half == below || half == above || (is_last && abs(x - at.x) <= options.atol);
    // Noise or a multiple root keeps the function from seeming linear.
    const Tensor is_hemmed_in =
        (has_closed || is_last) && abs(above - below) <= fine && points_inward && abs(step) <= fine;
    const Tensor is_found =
        value == 0 || has_converged || is_hemmed_in || (has_closed && abs(value) <= negligible);
    const Tensor left = where(takes_newton, abs(value), 0);
    return Bisection{
        below, above, x, x - at.x, left, is_found, is_found || has_closed || is_last, at.turns + 1};
  };
  const Bisection last =
      while_loop([](const Bisection& at) { return !at.is_over; }, turn,
                 Bisection{where(at_low < 0, low, high), where(at_low < 0, high, low),
                           where(at_low == 0, low, where(at_high == 0, high, middle(low, high))),
                           high - low, zeros_like(low), zeros({}, DType::boolean), !changes_sign,
                           zeros({}, DType::int64)});
  return {last.x, last.is_found};
}

// Probes go to each side in turn, ever further.
Bracket bracket_around(const Residual& f, const Tensor& guess) {
  const Tensor side = sign(f(guess));
  const Tensor unit = where(guess == 0, 1, abs(guess));
  const Tensor furthest = 1e30 * minimum(unit, 1e7);
  const Tensor offset =
      while_loop([&](const Tensor& h) { return abs(h) < furthest && !(side * f(guess + h) < 0); },
                 [](const Tensor& h) { return -1.4 * h; }, unit / 64);
  return {guess, where(abs(offset) < furthest, guess + offset, guess)};
}

}  // namespace credence::detail
