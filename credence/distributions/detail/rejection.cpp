#include <credence/autodiff/control_flow.hpp>
#include <credence/distributions/detail/rejection.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {

Tensor first_accepted(const Key& key, const Shape& shape,
                      const std::function<Proposal(const Key&)>& propose) {
  // Every sampler accepts over a fifth of its proposals, so this many all fail less than once in
  // 1e19.
  constexpr int most_attempts = 200;
  using State = std::pair<Tensor, Tensor>;
  const auto unfinished = [](const State& state) {
    return state.first < most_attempts && any(isnan(state.second));
  };
  const auto attempt = [&](const State& state) -> State {
    const auto& [number, found] = state;
    const Proposal proposal = propose(key.fold_in(number));
    return {number + 1, where(isnan(found) && proposal.accepted, proposal.value, found)};
  };
  const State start{zeros({}, DType::int64), full(shape, not_a_number)};
  return stop_gradient(while_loop(unfinished, attempt, start).second);
}

}  // namespace credence::detail
