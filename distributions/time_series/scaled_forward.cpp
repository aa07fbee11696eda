// Each step divides by the total of the step before, so that the division overlaps its other work.
// Derivatives take that total as a constant, and a gradient's loop is then the backward algorithm.
#include <credence/distributions/detail/axes.hpp>
#include <credence/distributions/time_series/scaled_forward.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <numeric>

namespace credence::detail {
namespace {

// A few such probabilities multiply without underflow.
constexpr double least_probability = 1e-50;
// The square of this is far above whatever underflows.
constexpr double probability_floor = 1e-100;

// With up to so many states, each probability is a tensor of its own, and a step is one loop over
// the batch. The steps of a lone chain would wait for each other, so its series is cut into pieces,
// which make a batch. That takes K times the arithmetic, and a second pass over the pieces.
constexpr std::int64_t most_separate_states = 3;
constexpr std::int64_t shortest_cut_series = 32;

// One or two of the widest vectors.
std::int64_t piece_count(std::int64_t steps) { return steps < 256 ? 8 : 16; }

struct ForwardInputs {
  Tensor first;    // [..., K]
  Stepped moves;   // into each step
  Tensor arrives;  // [steps, ...]: whether that move is made
  Mass emissions;
  std::optional<double> floor{};  // is added to the probability of each state at each step
};

Tensor total_of(const Tensors& terms) {
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
}

Tensor log_likelihood_of_arrays(const ForwardInputs& given) {
  const Tensor top = max(stop_gradient(given.emissions.logarithm()), -1, {.keepdims = true});
  const Tensor emitted = given.emissions.over(top).value();
  const auto step = [&](const Tensor& before, const std::array<Tensor, 1>& now,
                        const std::pair<Tensor, Tensor>& row) {
    const Tensor moved = sum(expand_dims(before, -1) * now[0], -2);
    const Tensor total = sum(stop_gradient(before), -1, {.keepdims = true});
    const Tensor joint = where(expand_dims(row.first, -1), moved, before) * (row.second / total);
    return std::pair(given.floor ? joint + *given.floor : joint, total);
  };
  const auto [last, totals] =
      scan_steps(step, broadcast_to(given.first, drop_first(emitted.shape(), 1)),
                 std::array{given.moves}, std::pair(given.arrives, emitted));
  return log(sum(last, -1)) + sum(log(totals) + top, {0, -1});
}

// The entries of matrices with K columns, in row-major order, at one step or at all.
struct SeparateSteps {
  Tensor arrives;
  Tensors emitted;
  Tensors moves;  // if they vary
  auto fields() { return std::tie(arrives, emitted, moves); }
};

// `start` times all the steps, as rescaled entries and the logarithm of a constant factor.
std::pair<Tensors, Tensor> multiply_out(const Tensors& start, const SeparateSteps& steps,
                                        const Tensors& fixed_moves, std::optional<double> floor) {
  const std::size_t states = steps.emitted.size();
  const auto step = [&](const Tensors& before, const SeparateSteps& now) {
    const Tensors& moves = now.moves.empty() ? fixed_moves : now.moves;
    const Tensor total = stop_gradient(total_of(before));
    const Tensor factor = 1 / total;
    Tensors joint;
    for (std::size_t entry = 0; entry < before.size(); ++entry) {
      const std::size_t to = entry % states;
      Tensors ways;
      for (std::size_t from = 0; from < states; ++from) {
        ways.push_back(before[entry - to + from] * moves[(from * states) + to]);
      }
      joint.push_back(where(now.arrives, total_of(ways), before[entry]) * now.emitted[to] * factor);
      if (floor) joint.back() += *floor;
    }
    return std::pair(joint, total);
  };
  const auto [product, totals] = scan(step, start, steps);
  return {product, sum(log(totals), 0)};
}

Tensors each_broadcast(Tensors entries, const Shape& shape) {
  for (Tensor& each : entries) each = broadcast_to(each, shape);
  return entries;
}

// The same product as one step for each piece, and the logarithm of a constant factor.
std::pair<SeparateSteps, Tensor> in_pieces(const SeparateSteps& steps, const Tensors& fixed_moves,
                                           std::optional<double> floor) {
  const Shape& shape = steps.emitted[0].shape();
  const std::int64_t pieces = piece_count(shape[0]);
  const std::int64_t length = (shape[0] + pieces - 1) / pieces;
  const auto cut = [&](const Tensor& rows) {  // the piece becomes the first batch axis
    const Tensor padded =
        pad(rows, 0, (length * pieces) - shape[0], {.value = rows.dtype() != DType::boolean});
    return moveaxis(reshape(padded, Shape{pieces, length} + drop_first(rows.shape(), 1)), 0, 1);
  };
  const Shape batch = shape.with(0, pieces);
  const Tensors identity = unstack(flatten(eye(std::ssize(steps.emitted))));
  const auto [products, log_factors] =
      multiply_out(each_broadcast(identity, batch), tree_map(cut, steps),
                   each_broadcast(fixed_moves, batch), floor);
  return {{ones({pieces}, DType::boolean), Tensors(steps.emitted.size(), ones({pieces})), products},
          sum(log_factors, 0)};
}

Tensor log_likelihood_of_entries(const ForwardInputs& given) {
  const std::int64_t states = given.first.shape(-1);
  const Shape shape = drop_last(given.emissions.log.shape(), 1);
  const Shape batch = drop_first(shape, 1);
  std::vector<Mass> by_state;
  Tensor top;
  for (std::int64_t k = 0; k < states; ++k) {
    by_state.push_back(given.emissions.moved(
        [k](const Tensor& x) { return squeeze(slice(x, k, k + 1, {.axis = -1}), -1); }));
    const Tensor own = stop_gradient(by_state.back().logarithm());
    top = k == 0 ? own : maximum(top, own);
  }
  SeparateSteps steps{given.arrives, {}, {}};
  for (const Mass& each : by_state) steps.emitted.push_back(each.over(top).value());
  Tensors fixed_moves;
  for (const Tensor& row : unstack(given.moves.value, -2)) {
    for (const Tensor& entry : unstack(row, -1)) {
      if (given.moves.varies) {
        steps.moves.push_back(moveaxis(with_ndim(entry, shape.ndim()), -1, 0));
      } else {
        fixed_moves.push_back(entry);
      }
    }
  }
  Tensor log_factor = sum(top, 0);
  if (shape[0] >= shortest_cut_series && !has_symbol(batch) && batch.element_count() == 1) {
    const auto [fewer, more] = in_pieces(steps, fixed_moves, given.floor);
    steps = fewer;
    log_factor += more;
  }
  const auto [last, more] = multiply_out(each_broadcast(unstack(given.first, -1), batch), steps,
                                         each_broadcast(fixed_moves, batch), given.floor);
  return log(total_of(last)) + more + log_factor;
}

Tensor scaled_log_likelihood(const ForwardInputs& given) {
  return given.first.shape(-1) <= most_separate_states ? log_likelihood_of_entries(given)
                                                       : log_likelihood_of_arrays(given);
}

}  // namespace

ScaledLikelihood scaled_forward(const Tensor& first, const Stepped& moves,
                                const std::optional<Tensor>& lengths,
                                const std::function<Mass()>& find_emissions) {
  const Mass emissions = find_emissions();
  const auto widened = [](const Tensor& x) { return astype(x, DType::float64); };
  const std::int64_t steps = emissions.log.shape(0);
  const Tensor step = reshape(arange(steps), Shape{steps} + unit_shape(emissions.log.ndim() - 2));
  const ForwardInputs exact{.first = widened(first),
                            .moves = Stepped{widened(moves.value), 2, moves.varies}.earlier(),
                            .arrives = step > 0 && step < lengths.value_or(steps),
                            .emissions = emissions.moved(widened)};
  const Tensor total = scaled_log_likelihood(exact);

  // If every state can follow every other, one whose probability underflows never matters again.
  // Otherwise a run that rounds every probability up bounds what was lost, from derivatives too.
  const auto bound_is_close = [&] {
    ForwardInputs above = exact;
    above.emissions = find_emissions().moved(widened);
    above.first += probability_floor;
    above.moves.value += probability_floor;
    above.floor = probability_floor;
    return all(scaled_log_likelihood(above) - total < 1);
  };
  const Tensor is_dense = minimum(min(exact.first), min(exact.moves.value)) > least_probability;
  const Tensor loses_nothing = cond(is_dense, [] { return Tensor(true); }, bound_is_close);
  return {total, loses_nothing && all(isfinite(total))};
}

}  // namespace credence::detail
