#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/loops/cost.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <map>

namespace credence::detail {
namespace {

// Calls with less than this share of a program's estimated time are not worth a mention.
constexpr double least_hot_share = 0.2;

struct SlowCalls {
  std::map<std::string, double> scalar_kernels;  // nanoseconds, by name
  std::map<std::string, double> callbacks;       // whose time cannot be estimated

  void collect(const Plan& plan, double runs) {
    for (const Loop& loop : plan.loops) {
      if (const Op* op = loop.unfused()) add(*plan.program, *op, runs);
    }
  }

  void add(const Program& program, const Op& op, double runs) {
    const Node& node = *op.node;
    const std::string_view name = node.primitive->name;
    if (const auto* partial = std::get_if<Partial>(&node.attributes())) {
      const auto size = static_cast<double>(program.types[node.outputs[0]].size());
      scalar_kernels[partial->name] += runs * size * element_cost(*node.primitive);
    } else if (name == "host_function" || name == "custom_op") {
      callbacks[node.get<Payload>().name] += runs;
    }
    if (node.is(scan_p)) runs *= static_cast<double>(node.get<Scan>().length);
    for (const auto& body : op.bodies) collect(*body, runs);
  }
};

std::string quoted_names(const std::map<std::string, double>& calls) {
  return join(calls, ", ", [](const auto& entry) { return "'" + entry.first + "'"; });
}

}  // namespace

std::string describe_slow_calls(const Plan& plan) {
  SlowCalls calls;
  calls.collect(plan, 1);
  std::vector<std::string> sentences;
  if (!calls.callbacks.empty()) {
    sentences.push_back(fmt::format(
        "Native code stops to call {}, since C++ functions cannot be compiled with it. Tensor "
        "operations would be.",
        quoted_names(calls.callbacks)));
  }
  double time = 0;
  for (const auto& entry : calls.scalar_kernels) time += entry.second;
  if (const double total = estimated_cost(*plan.program); time > least_hot_share * total) {
    sentences.push_back(
        fmt::format("An estimated {:.0f}% of the time goes to {}, for which there is no vector "
                    "code, so that a C++ kernel takes one element at a time.",
                    100 * time / total, quoted_names(calls.scalar_kernels)));
  }
  return join(sentences, " ");
}

}  // namespace credence::detail
