// Running a module or a flow as a function of its weights.
#pragma once

#include <concepts>
#include <credence/autodiff/state/variable.hpp>
#include <functional>
#include <type_traits>

namespace credence::detail {

/// Calls `work` while each of `variables` that `weights` names reads as that tensor.
void run_with_weights(const VariableOwner::NamedVariables& variables, const TensorMap& weights,
                      const std::function<void()>& work);

}  // namespace credence::detail

namespace credence::nn {

/// `f()`, during which `owner` has `weights` in place of its own. Those are named as by
/// `owner.weights()`, and any that are left out stay as they are. Derivatives and `vmap` pass
/// through them, no variable changes, and other threads see nothing.
template <std::derived_from<VariableOwner> Owner, std::invocable F>
auto call_with(const Owner& owner, const TensorMap& weights, F f) {
  using Result = std::decay_t<std::invoke_result_t<F>>;
  static_assert(!std::derived_from<Result, VariableOwner>,
                "A distribution or bijector reads its weights when it is used, which would be "
                "after call_with has ended. Use it inside the function, and return the tensor.");
  std::optional<Result> result;
  detail::run_with_weights(owner.named_variables(), weights, [&] { result.emplace(f()); });
  return std::move(result).value();
}

/// The same for `module(arguments...)`, or for `flow.log_prob(x)`.
template <std::derived_from<VariableOwner> Owner, class First, class... Rest>
  requires(!std::invocable<First>)
auto call_with(const Owner& owner, const TensorMap& weights, const First& first,
               const Rest&... rest) {
  if constexpr (requires { owner.log_prob(first, rest...); }) {
    return call_with(owner, weights, [&] { return owner.log_prob(first, rest...); });
  } else {
    return call_with(owner, weights, [&] { return owner(first, rest...); });
  }
}

}  // namespace credence::nn
