#include <algorithm>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/placement.hpp>
#include <credence/compiler/stablehlo/module.hpp>
#include <credence/compiler/stablehlo/refusals.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <sstream>

namespace credence::detail {
namespace {

// A node, as devices see it.
struct Operation {
  Operation(const Program& program, int index, const std::string& outer)
      : node(program.nodes[index]),
        name(outer + node_name(program, index)),
        kind(node.primitive->name),
        label(kind) {
    if (const auto* payload = std::get_if<Payload>(&node.attributes())) {
      label += fmt::format(" '{}'", payload->name);
    }
    if (const auto* partial = std::get_if<Partial>(&node.attributes())) {
      label += fmt::format(" '{}'", partial->name);
    }
    if (label == "host_function 'scalar_summary'" || label == "host_function 'histogram_summary'") {
      kind = "summary";
      label = node.get<Payload>().name;
    }
    // A C++ number has no dtype of its own until it meets a tensor.
    for (const ValueIds& ids : {node.outputs, node.inputs}) {
      for (const ValueId id : ids) {
        if (!program.types[id].weak) dtypes.push_back(program.types[id].dtype);
      }
    }
  }

  std::optional<DType> refused_dtype(const Device& device) const {
    if (!bodies_of(node.attributes()).empty()) {
      return std::nullopt;  // the nodes inside answer for it
    }
    const auto found = std::ranges::find_if(
        dtypes, [&](DType each) { return std::ranges::count(device.dtypes, each) == 0; });
    return found == dtypes.end() ? std::nullopt : std::optional(*found);
  }

  bool is_lacking(const Device& device) const {
    return std::ranges::count(device.unsupported_ops, kind) > 0 ||
           (device.is_export_target && !hlo::has_lowering(node)) ||
           (device.client && !hlo::has_lowering(node) && !hlo::is_refusal(node));
  }

  bool fits(const Device& device) const { return !is_lacking(device) && !refused_dtype(device); }

  std::string remedy(const Device& device) const {
    if (!is_lacking(device)) {
      return fmt::format(
          "The device has no {}: make the inputs, variables and captured tensors {} with astype or "
          "a dtype option.",
          *refused_dtype(device),
          is_floating(*refused_dtype(device)) ? "another floating dtype" : "another dtype");
    }
    if (kind == "summary") {
      return "Return the value, and write it outside; in an estimator, put it in "
             "EstimatorSpec::summaries.";
    }
    if (kind == "host_function") {
      return "It calls C++ code: call that before or after the function, and pass its values in or "
             "out.";
    }
    if (kind == "custom_op") {
      return "It calls C++ code: write it in tensor operations, with custom_gradient if need be.";
    }
    if (kind == "kernel") {
      return "This special function exists only as C++ code: compute it outside, or use a formula "
             "without it.";
    }
    return "Compute it outside the function, and pass the result in.";
  }

  const Node& node;
  std::string name;
  std::string kind;
  std::string label;
  std::vector<DType> dtypes;
};

void for_each_operation(const Program& program, const std::string& outer,
                        const std::function<void(const Operation&)>& visit) {
  for (int i = 0; i < std::ssize(program.nodes); ++i) {
    const Operation operation(program, i, outer);
    visit(operation);
    for (const Body& body : bodies_of(operation.node.attributes())) {
      for_each_operation(*body, operation.name + " > ", visit);
    }
  }
}

}  // namespace

std::optional<Device> accelerator_for(const Placement& placement) {
  if (placement.device == "cpu") return std::nullopt;
  Device device = device_named(placement.device);
  return device.client ? std::optional(std::move(device)) : std::nullopt;
}

void require_runnable(const std::string& device) {
  if (!device_named(device).is_export_target) return;
  fail<ValueError>(
      "The device '{0}' is an export target, and runs nothing here. Test for it with "
      "check_compatibility(..., \"{0}\"), and take the program there with export_stablehlo.",
      device);
}

bool fits_device(const Program& program, int index, const Device& device) {
  return Operation(program, index, "").fits(device);
}

Compatibility compatibility_of(const Program& program, const std::string& device) {
  const Device target = device_named(device);
  const std::vector<Device> all = devices();
  Compatibility report{.target = device};
  // An export leaves out assertions, and so whatever they alone need.
  const Program needed =
      target.is_export_target ? hlo::without_assertions(program) : remove_dead_code(program);
  for_each_operation(needed, "", [&](const Operation& operation) {
    if (operation.fits(target)) return;
    const DType usual = operation.dtypes.empty() ? DType::float64 : operation.dtypes[0];
    UnsupportedOp op{operation.label, operation.name,
                     operation.refused_dtype(target).value_or(usual), operation.remedy(target)};
    for (const Device& other : all) {
      if (operation.fits(other)) op.runs_on.push_back(other.name);
    }
    report.unsupported.push_back(std::move(op));
  });
  report.compatible = report.unsupported.empty();
  return report;
}

Backend place(const Program& program, const Placement& placement, Backend backend,
              const std::string& function) {
  if (placement.device == "cpu" && !placement.log_device_placement) return backend;
  require_runnable(placement.device);
  const Device device = device_named(placement.device);
  if (const Compatibility report = compatibility_of(program, device.name);
      !report.compatible && !placement.allow_soft_placement) {
    std::ostringstream text;
    text << report;
    fail<GraphError>(
        "{}: {}\nThe registered devices are: {}. To run these ops on the 'cpu', set "
        "allow_soft_placement.",
        function, text.str(), join(devices(), ", ", [](const Device& each) { return each.name; }));
  }
  if (placement.log_device_placement) {
    std::string text = fmt::format("The placement of '{}':", function);
    for_each_operation(remove_dead_code(program), "", [&](const Operation& operation) {
      text += fmt::format("\n  {} ({}): {}", operation.name, operation.label,
                          operation.fits(device) ? device.name : "cpu");
    });
    log_message(LogKind::info, text);
  }
  return device.name == "cpu" ? backend : device.backend;
}

}  // namespace credence::detail
