#include <credence/compiler/structure/data_values.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/reduction.hpp>

namespace credence::detail {
namespace {

void same_structure_kernel(const KernelCall& call) {
  const auto bytes = [&](int i) {
    return std::string_view(call.read<char>(i), call.input(i).bytes());
  };
  if (bytes(0) != bytes(1)) throw OtherStructure();
}

constexpr Primitive same_structure_p{.name = "same_structure",
                                     .infer = [](const InferCall&) { return Types(); },
                                     .kernel = same_structure_kernel,
                                     .effect = true};

}  // namespace

DataValues::DataValues(const Trace& trace, const Tensors& data) : trace_(trace) {
  for (std::size_t i = 0; i < data.size(); ++i) values_[trace.program().inputs[i]] = data[i];
}

Tensor DataValues::decide(const Tensor& x) {
  if (is_concrete(x)) return x;
  const auto [entry, is_new] = decided_.try_emplace(x.impl().id);
  if (is_new) {
    const Tensor value = evaluated(x.impl().id);
    entry->second = copy_elements(value.impl().data, value.size(), value.dtype(), value.shape());
    apply_all(same_structure_p, Tensors{x, entry->second});
  }
  return entry->second;
}

bool DataValues::holds(const Tensor& x) { return decide(all(x)).item<bool>(); }

Tensor DataValues::evaluated(ValueId wanted) {
  const SuspendRecording suspended;
  for (std::vector<ValueId> pending{wanted}; !pending.empty();) {
    const ValueId id = pending.back();
    const Node* node = trace_.producer(id);
    if (node == nullptr && !values_.contains(id)) values_[id] = trace_.tensor_at(id);
    if (values_.contains(id)) {
      pending.pop_back();
      continue;
    }
    Tensors operands;
    for (const ValueId input : node->inputs) {
      const auto found = values_.find(input);
      if (found == values_.end()) {
        pending.push_back(input);
      } else {
        operands.push_back(found->second);
      }
    }
    if (std::ssize(operands) < node->inputs.size()) continue;
    const Tensors results = replay(*node, operands);
    for (int i = 0; i < node->outputs.size(); ++i) values_[node->outputs[i]] = results[i];
  }
  return values_.at(wanted);
}

}  // namespace credence::detail
