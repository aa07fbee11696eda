#include <credence/distributions/detail/axes.hpp>
#include <credence/distributions/time_series/scaled_forward.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// Far above any number that underflows, and far below any that rounding keeps beside 1.
constexpr double least_probability = 1e-100;

// The steps of one chain wait for each other, and leave the processor idle. With up to so many
// states it is quicker to cut the series into pieces, and multiply their matrices side by side.
constexpr std::int64_t most_states_in_pieces = 4;
constexpr std::int64_t pieces = 8;
constexpr std::int64_t shortest_piece = 4;

// The batch axes come last here, so that loops over them are vectorised.
struct Recursion {
  Tensor start;  // [rows, K, ...]
  Tensor moves;  // into each step: [K, K, ...], or by step [steps, K, K, ...]
  bool varies;
  Tensor arrives;  // [steps, ...]: whether that move is made
  Tensor emitted;  // [steps, K, ...]
};

// The product of all the steps, as a matrix that sums to 1 and the logarithm of a constant factor.
// A `floor` is added to every probability.
std::pair<Tensor, Tensor> multiply_out(const Recursion& given, std::optional<double> floor) {
  const auto step = [&](const Tensor& before, const Tensors& row) {
    const Tensor moved = sum(expand_dims(before, 2) * (given.varies ? row[2] : given.moves), 1);
    Tensor joint = where(row[0], moved, before) * row[1];
    if (floor) joint += *floor;
    const Tensor total = sum(stop_gradient(joint), {0, 1});
    return std::pair(joint * (1 / total), total);
  };
  Tensors rows{given.arrives, given.emitted};
  if (given.varies) rows.push_back(given.moves);
  const auto [product, totals] = scan(step, given.start, rows);
  return {product, sum(log(totals), 0)};
}

Tensor log_total(const Recursion& given, std::optional<double> floor) {
  const auto [product, log_factor] = multiply_out(given, floor);
  return log(sum(product, {0, 1})) + log_factor;
}

Tensor log_total_in_pieces(const Recursion& whole, std::optional<double> floor) {
  const std::int64_t steps = whole.emitted.shape(0);
  const std::int64_t states = whole.emitted.shape(1);
  const std::int64_t length = (steps + pieces - 1) / pieces;
  const Shape batch = drop_first(whole.emitted.shape(), 2);
  // The piece becomes the first batch axis.
  const auto cut = [&](const Tensor& rows, int ndims, const Tensor& filler) {
    const Tensor padded = pad(rows, 0, (length * pieces) - steps, {.value = filler});
    return moveaxis(reshape(padded, Shape{pieces, length} + drop_first(rows.shape(), 1)), 0,
                    1 + ndims);
  };
  const Shape square{states, states};
  const Tensor identity = reshape(eye(states), square + unit_shape(1 + batch.ndim()));
  const auto [products, log_factors] =
      multiply_out({.start = broadcast_to(identity, square + Shape{pieces} + batch),
                    .moves = whole.varies ? cut(whole.moves, 2, 0) : expand_dims(whole.moves, 2),
                    .varies = whole.varies,
                    .arrives = cut(whole.arrives, 0, false),
                    .emitted = cut(whole.emitted, 1, 1)},
                   floor);
  return sum(log_factors, 0) + log_total({.start = whole.start,
                                          .moves = moveaxis(products, 2, 0),
                                          .varies = true,
                                          .arrives = ones({pieces}, DType::boolean),
                                          .emitted = ones({pieces})},
                                         floor);
}

}  // namespace

ScaledLikelihood scaled_forward(const Tensor& first, const Stepped& moves,
                                const std::optional<Tensor>& lengths, const Mass& emissions) {
  const Shape& shape = emissions.log.shape();
  const std::int64_t steps = shape[0];
  const std::int64_t states = shape[-1];
  const Shape batch = drop_last(drop_first(shape, 1), 1);
  const auto batch_last = [&](const Tensor& x, int ndims) {
    return axes_to_front(with_ndim(astype(x, DType::float64), batch.ndim() + ndims), ndims, 0);
  };
  const Mass by_state =
      emissions.moved([](const Tensor& x) { return moveaxis(astype(x, DType::float64), -1, 0); });
  const Tensor top = max(stop_gradient(by_state.logarithm()), 0);
  const Tensor step = reshape(arange(steps), Shape{steps} + unit_shape(batch.ndim()));
  const Recursion recursion{.start = broadcast_to(batch_last(first, 1), Shape{1, states} + batch),
                            .moves = batch_last(moves.earlier().value, moves.varies ? 3 : 2),
                            .varies = moves.varies,
                            .arrives = step > 0 && step < lengths.value_or(steps),
                            .emitted = moveaxis(by_state.over(top).value(), 0, 1)};
  const bool in_pieces = states <= most_states_in_pieces && steps >= pieces * shortest_piece &&
                         !has_symbol(batch) && batch.element_count() * states <= pieces;
  const auto solve = in_pieces ? log_total_in_pieces : log_total;
  const Tensor scaled = solve(recursion, std::nullopt);

  // If every state can follow every other, one whose probability underflows never matters again.
  // Otherwise a run that rounds every probability up bounds what was lost, from derivatives too.
  const Tensor is_dense = minimum(min(first), min(moves.value)) > least_probability;
  const Tensor loses_nothing = cond(
      is_dense, [] { return Tensor(true); },
      [&] {
        const Recursion above{stop_gradient(recursion.start) + least_probability,
                              stop_gradient(recursion.moves) + least_probability, recursion.varies,
                              recursion.arrives, stop_gradient(recursion.emitted)};
        return all(solve(above, least_probability) - scaled < 1e-6);
      });
  const Tensor total = scaled + sum(top, 0);
  return {total, loses_nothing && all(isfinite(total))};
}

}  // namespace credence::detail
