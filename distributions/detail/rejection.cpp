#include <algorithm>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/distributions/detail/rejection.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// Every sampler accepts over a fifth of its proposals, so this many all fail less than once in
// 1e19.
constexpr int most_attempts = 200;
// Among many elements, the few that are rejected are gathered in batches, so that later attempts
// do not run for all.
constexpr std::int64_t fewest_gathered = 128;
constexpr int most_gatherings = 2;

using State = std::pair<Tensor, Tensor>;

// The positions are known to be in range, so these two are spared the checks of `take`.
Tensor elements_at(const Tensor& x, const Tensor& positions) {
  return apply(gather_p, {x, positions}, OnAxis{0});
}

Tensor added_at(const Tensor& x, const Tensor& positions, const Tensor& terms) {
  return x + apply(scatter_p, {terms, positions}, ScatterInto{0, x.shape()});
}

// A program from `inputs` and the number of an attempt to proposals, with NaN for those rejected.
struct Attempts {
  const Program& program;
  Tensors inputs;
  Shape shape;
  double rejected_share;

  Tensor make(const Tensor& number) const {
    return broadcast_to(interpret(program, joined(inputs, Tensors{number}))[0], shape);
  }

  // Whether each element, with its random counter, is made from the same element of the inputs.
  bool is_elementwise() const {
    return std::ranges::all_of(program.nodes,
                               [](const Node& n) { return n.primitive->elementwise; }) &&
           std::ranges::all_of(inputs,
                               [&](const Tensor& x) { return broadcasts_to(x.shape(), shape); });
  }

  Attempts at(const Tensor& positions) const {
    const auto gathered = [&](const Tensor& x) {
      return x.size() == 1 ? reshape(x, {})
                           : elements_at(flatten(broadcast_to(x, shape)), positions);
    };
    return {program, tree_map(gathered, inputs), positions.shape(), rejected_share};
  }
};

// Draws for the elements that are `wanted`, and 0 for the rest, from the attempt `first` on.
Tensor resolve(const Attempts& attempts, const Tensor& wanted, int first) {
  const Tensor number = full({}, first, DType::int64);
  const std::int64_t size = has_symbol(attempts.shape) ? 0 : attempts.shape.element_count();
  const auto batch = static_cast<std::int64_t>(static_cast<double>(size) * attempts.rejected_share);
  if (first == most_gatherings || batch < fewest_gathered || !attempts.is_elementwise()) {
    const auto unfinished = [](const State& s) {
      return s.first < most_attempts && any(isnan(s.second));
    };
    const auto attempt = [&](const State& s) {
      return State(s.first + 1, where(isnan(s.second), attempts.make(s.first), s.second));
    };
    return while_loop(unfinished, attempt,
                      State(number, where(wanted, full(attempts.shape, not_a_number), 0)))
        .second;
  }
  const Tensor found = flatten(where(wanted, attempts.make(number), 0));
  const Tensor settled = !isnan(found);
  const Tensor rejected_first = argsort(settled);
  const Tensor rejected = size - sum(settled);
  const auto retry = [&](const State& s) {
    const Tensor ranks = s.first + arange(batch);
    const Tensor positions = elements_at(rejected_first, minimum(ranks, size - 1));
    const Tensor draws = resolve(attempts.at(positions), ranks < rejected, first + 1);
    return State(s.first + batch, added_at(s.second, positions, draws));
  };
  const State start(zeros({}, DType::int64), where(settled, found, 0));
  return reshape(
      while_loop([&](const State& s) { return s.first < rejected; }, retry, start).second,
      attempts.shape);
}

}  // namespace

Tensor first_accepted(const Key& key, const Shape& shape,
                      const std::function<Proposal(const Key&)>& propose, double rejected_share) {
  Program program =
      record(Trace::Kind::body, "sample", {{{}, DType::int64}}, [&](const Tensors& in) {
        const auto [value, accepted] = propose(key.fold_in(in[0]));
        return Tensors{where(accepted, value, not_a_number)};
      });
  const Tensors inputs = tree_map(stop_gradient, lift_constants(program));
  return resolve({program, inputs, shape, rejected_share}, true, 0);
}

Tensor if_any(const Tensor& needed, const Shape& shape, const std::function<Tensor()>& draws) {
  return cond(any(needed), draws, [&] { return zeros(shape); });
}

}  // namespace credence::detail
