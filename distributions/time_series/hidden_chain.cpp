#include <credence/distributions/detail/classes.hpp>
#include <credence/distributions/time_series/hidden_chain.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

Mass with_axis(const Mass& mass, int axis) {
  return mass.moved([axis](const Tensor& x) { return expand_dims(x, axis); });
}

// Whether the chain still moves on its way to `step`, with `ndims` axes of size 1.
Tensor reaches(const HiddenChain& chain, const Tensor& step, int ndims) {
  if (!chain.lengths) return true;
  return reshape(step < *chain.lengths, chain.lengths->shape() + unit_shape(ndims));
}

// The mass of each state before its emission, at each step. Moves lead along `axis`, which is -2
// forwards in time and -1 backwards.
Mass pass_messages(const HiddenChain& chain, const Mass& first, const Mass& emissions, int axis) {
  const bool is_backwards = axis == -1;
  const Mass start = first * Mass{zeros_like(emissions.log[0])};
  const bool has_plain_moves = chain.moves.is_plain();
  const Mass moves = has_plain_moves ? chain.moves : chain.moves.filled();
  const auto rows = [&](const Tensor& field) {
    const Stepped each{field, 2, chain.varies && field.ndim() > 0};
    return is_backwards ? each.earlier() : each;
  };
  const std::array given{rows(moves.log), rows(moves.factor), rows(moves.order)};
  const auto step = [&](const Mass& before, const std::array<Tensor, 3>& now, const Mass& emission,
                        const Tensor& t) -> Mass {
    const Mass joint = before * emission;
    Mass next = sum_of(with_axis(joint, -3 - axis) * Mass{now[0], now[1], now[2]}, axis);
    if (is_backwards) next = next.over(next.log_scale());  // only ratios matter
    if (!chain.lengths) return next;
    const Tensor moving = reaches(chain, is_backwards ? t : t + 1, 1);
    if (next.is_plain()) return {where(moving, next.log, joint.log)};
    return {where(moving, next.log, joint.log), where(moving, next.factor, joint.factor),
            where(moving, next.order, joint.order)};
  };
  const ScanOptions options{.reverse = is_backwards};
  const Tensor steps = arange(emissions.log.shape(0));
  if (start.is_plain() && has_plain_moves && emissions.is_plain()) {
    const auto in_logs = [&](const Tensor& before, const std::array<Tensor, 3>& now,
                             const std::pair<Tensor, Tensor>& row) {
      return std::pair(step({before}, now, {row.first}, row.second).log, before);
    };
    return {
        scan_steps(in_logs, start.log, given, std::pair(emissions.log, steps), options).outputs};
  }
  const auto in_full = [&](const Mass& before, const std::array<Tensor, 3>& now,
                           const std::pair<Mass, Tensor>& row) {
    return std::pair(step(before, now, row.first, row.second).filled(), before);
  };
  return scan_steps(in_full, start.filled(), given, std::pair(emissions.filled(), steps), options)
      .outputs;
}

// The logarithms of `moves` where `moving`, and otherwise those of staying.
Tensor moves_or_staying(const Tensor& moves, const Tensor& moving) {
  return where(moving, moves, log(eye(moves.shape(-1), moves.dtype())));
}

}  // namespace

Mass HiddenChain::forward(const Mass& emissions) const {
  return emissions * pass_messages(*this, first, emissions, -2);
}

Mass HiddenChain::backward(const Mass& emissions) const {
  return pass_messages(*this, {0.0}, emissions, -1);
}

std::pair<Tensor, Tensor> HiddenChain::likeliest(const Mass& emissions) const {
  const Tensor emitted = emissions.logarithm();
  const auto advance = [&](const Tensor& best, const std::array<Tensor, 1>& now,
                           const std::pair<Tensor, Tensor>& row) {
    const auto& [emission, t] = row;
    const Tensor scores =
        expand_dims(best, -1) + moves_or_staying(now[0], t > 0 && reaches(*this, t, 2));
    return std::pair(max(scores, -2) + emission, argmax(scores, -2));
  };
  const auto [best, sources] =
      scan_steps(advance, first.logarithm() + zeros_like(emitted[0]),
                 std::array{Stepped{moves.logarithm(), 2, varies}.earlier()},
                 std::pair(emitted, arange(emitted.shape(0))));
  const auto retrace = [](const Tensor& state, const Tensor& source) {
    return std::pair(look_up(source, state), state);
  };
  const Tensor path = scan(retrace, argmax(best, -1), sources, {.reverse = true}).outputs;
  return {moveaxis(path, 0, -1), max(best, -1)};
}

Tensor HiddenChain::draw_backwards(const Key& key, const Tensor& log_forward,
                                   const Shape& chains) const {
  const std::int64_t steps = log_forward.shape(0);
  const auto back = [&](const Tensor& next, const std::array<Tensor, 1>& now,
                        const std::tuple<Tensor, Tensor, Tensor>& row) {
    const auto& [so_far, uniform, t] = row;
    const Tensor onwards =
        look_up(moves_or_staying(now[0], reaches(*this, t + 1, 2)), expand_dims(next, -1));
    const Tensor state =
        class_at_level(softmax(so_far + where(t + 1 < steps, onwards, 0)), uniform);
    return std::pair(state, state);
  };
  const std::tuple rows(stop_gradient(log_forward), random_uniform(key, Shape{steps} + chains),
                        arange(steps));
  const std::array given{Stepped{stop_gradient(moves.logarithm()), 2, varies}};
  return moveaxis(
      scan_steps(back, zeros(chains, DType::int64), given, rows, {.reverse = true}).outputs, 0, -1);
}

Tensor class_at_level(const Tensor& weights, const Tensor& uniform) {
  const Tensor totals = cumsum(astype(stop_gradient(weights), DType::float64));
  return sum(totals < expand_dims(uniform * max(totals, -1), -1), -1);
}

}  // namespace credence::detail
