#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/compiler/placement.hpp>
#include <credence/compiler/stablehlo/module.hpp>
#include <credence/graph/export.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <sstream>

namespace credence::detail {
namespace {

struct Exported {
  Exported(const char* function, const FlatFunction& f, const Tensors& inputs,
           const ExportOptions& options) {
    if (options.replicas < 1) {
      fail<ValueError>("{}: replicas is {}, but must be at least 1.", function, options.replicas);
    }
    if (symbolic_trace() != nullptr) {
      fail<GraphError>("{}: call it outside any graph or traced function.", function);
    }
    std::vector<Type> types = types_of(inputs);
    for (Type& type : types) type.weak = false;
    const SuspendRecording suspended;
    LoneReplica replica(options.replicas);
    const ReplicaScope replicated(replica);
    Trace trace(Trace::Kind::body, function);
    const VariableFrame frame(VariableFrame::Kind::function);
    Tensors results = f(trace.add_inputs(types));
    for (Tensor& x : results) x = astype(x, x.dtype());
    for (const Type& type : types) signature.arguments.push_back({type.shape, type.dtype});
    for (const Tensor& x : results) signature.results.push_back({x.shape(), x.dtype()});
    program = trace.finish(joined(results, frame.written_values()));
    signature.read = frame.inputs();
    signature.written = frame.written();
    for (Constant& constant : program.constants) {
      constant.value = Tensor(read_value(constant.value, function));
    }
  }

  Program program;
  ExportSignature signature;
};

}  // namespace

std::string flat_export(const FlatFunction& f, const Tensors& inputs,
                        const ExportOptions& options) {
  const Program program = Exported("export_stablehlo", f, inputs, options).program;
  if (const Compatibility report = compatibility_of(program, "xla"); !report.compatible) {
    std::ostringstream text;
    text << report;
    fail<GraphError>("export_stablehlo: {}", text.str());
  }
  const SuspendRecording suspended;
  return hlo::write_module(program, {.replicas = options.replicas});
}

ExportSignature flat_signature(const FlatFunction& f, const Tensors& inputs,
                               const ExportOptions& options) {
  return Exported("export_signature", f, inputs, options).signature;
}

Compatibility flat_compatibility(const FlatFunction& f, const Tensors& inputs,
                                 const std::string& target, const ExportOptions& options) {
  return compatibility_of(Exported("check_compatibility", f, inputs, options).program, target);
}

}  // namespace credence::detail
