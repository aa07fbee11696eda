#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/scans.hpp>
#include <credence/compiler/passes/sensitivity.hpp>
#include <credence/compiler/structure/segments.hpp>
#include <credence/compiler/structure/sums.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {

namespace {

// Within this, exp(x) is a normal float64 and its logarithm is x up to rounding. It turns subnormal
// below -708.4, and overflows above 709.8.
constexpr double largest_safe_exponent = 700;

// Every positive parameter is an exponential, and most densities take the logarithm of a scale.
std::optional<Tensor> log_of_exp(const Tensor& power, Sensitivity sensitivity,
                                 const IsLatent& is_latent) {
  const std::optional<Producer> producer = producer_of(power);
  if (!producer || producer->node.primitive->name != "exp") return std::nullopt;
  const Tensor& x = (*producer)[0];
  if (is_latent(producer->node.scope) && sensitivity < Sensitivity::discontinuous) return x;
  if (sensitivity > Sensitivity::smooth || x.dtype() != DType::float64) return std::nullopt;
  return where(abs(x) < largest_safe_exponent, x, log(power));
}

}  // namespace

Program exploit_structure(const Program& density, int bound_inputs, const IsLatent& is_latent) {
  const Program program = distribute_scans(density);
  // A trace with a rewriter eliminates common subexpressions, so that two uses of one index are
  // one value.
  const Rewriter unchanged = &Trace::append;
  Trace trace(Trace::Kind::body, "exploit_structure", &unchanged);
  Tensors inputs;
  for (const Type& type : program.types_of(program.inputs)) {
    inputs.push_back(trace.add_input(type, std::ssize(inputs) < bound_inputs));
  }
  const std::vector<Sensitivity> sensitivity = sensitivities(program);
  std::optional<Tensor> all_reduced;
  const auto improve = [&](const Node& node, const Tensor& x) -> std::optional<Tensor> {
    const Type& type = program.types[node.outputs[0]];
    const Sensitivity own = sensitivity[node.outputs[0]];
    if (node.primitive->name == "log") return log_of_exp(x, own, is_latent);
    if (x.size() < 2) return std::nullopt;
    if (!node.is(sum_p) || type.size() != 1 || type.dtype != DType::float64) {
      return std::nullopt;
    }
    if (is_data(x) || own > Sensitivity::singular) return std::nullopt;
    std::optional<Tensor> reduced = reduced_sum(x);
    if (!reduced) return sum_by_segments(x, std::nullopt);
    all_reduced = all_reduced ? *all_reduced + *reduced : *reduced;
    return reduced;
  };
  const auto step = [&](const Node& node, const Tensors& operands) -> Tensors {
    if (operands.size() != 1 || node.outputs.size() != 1) return replay(node, operands);
    const std::optional<Tensor> better = improve(node, operands[0]);
    if (!better) return replay(node, operands);
    const Type& type = program.types[node.outputs[0]];
    return {cast(reshape(*better, type.shape), type.dtype, type.weak)};
  };
  Tensors outputs = Interpreter(program).run(inputs, step);
  outputs.push_back(all_reduced.value_or(zeros({})));
  return remove_dead_code(trace.finish(outputs));
}

}  // namespace credence::detail
