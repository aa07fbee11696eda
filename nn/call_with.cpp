#include <algorithm>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/nn/call_with.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {

void run_with_weights(const VariableOwner::NamedVariables& variables, const TensorMap& weights,
                      const std::function<void()>& work) {
  std::unordered_map<std::uint64_t, Tensor> values;
  for (const auto& [name, value] : weights) {
    const auto found =
        std::ranges::find(variables, name, &VariableOwner::NamedVariables::value_type::first);
    if (found == variables.end()) {
      fail<ValueError>("call_with: there is no weight '{}'. Those there are: {}.", name,
                       join(variables, ", ", [](const auto& each) { return each.first; }));
    }
    const Variable& variable = found->second;
    if (value.shape() != variable.shape()) {
      fail<ShapeError>(
          "call_with: '{}' has shape {}, but must have shape {}. For a batch of weights, use vmap.",
          name, value.shape(), variable.shape());
    }
    values.emplace(variable.identity(), astype(value, variable.dtype()));
  }
  const StandIns stand_ins(std::move(values));
  work();
}

}  // namespace credence::detail
