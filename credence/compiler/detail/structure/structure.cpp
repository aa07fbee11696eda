#include <credence/compiler/detail/passes.hpp>
#include <credence/compiler/detail/structure/short_axes.hpp>
#include <credence/compiler/detail/structure/sums.hpp>
#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/detail/interpreter.hpp>
#include <credence/tensor/detail/primitives.hpp>
#include <credence/tensor/manipulation.hpp>

namespace credence::detail {

namespace {

// Every positive parameter is an exponential, and most densities divide by a scale.
std::optional<Tensor> shortcut(const Node& node, const Tensors& operands) {
  if (node.primitive->name == "log") {
    const std::optional<Origin> origin = origin_of(operands[0]);
    if (origin && origin->node.primitive->name == "exp") return (*origin)[0];
  }
  if (node.is(divide_p) && is_data(operands[1]) && !is_data(operands[0]) &&
      operands[1].dtype() == DType::float64) {
    return operands[0] * (1 / operands[1]);
  }
  return std::nullopt;
}

}  // namespace

Program exploit_structure(const Program& program, int bound_inputs) {
  // A trace with a rewriter merges twins, so that two uses of one index are known as such.
  const Rewriter unchanged = &Trace::append;
  Trace trace(Trace::Kind::body, "exploit_structure", &unchanged);
  Tensors inputs;
  for (const Type& type : program.types_of(program.inputs)) {
    inputs.push_back(trace.add_input(type, std::ssize(inputs) < bound_inputs));
  }
  ShortAxes short_axes;
  const auto step = [&](const Node& node, const Tensors& operands) -> Tensors {
    if (const std::optional<Tensor> simpler = shortcut(node, operands)) return {*simpler};
    if (operands.size() != 1 || node.outputs.size() != 1 || operands[0].size() < 2) {
      return replay(node, operands);
    }
    const Type& type = program.types[node.outputs[0]];
    const bool is_total = node.is(sum_p) && type.size() == 1 && type.dtype == DType::float64;
    const std::optional<Tensor> better =
        is_total ? cheaper_sum(operands[0]) : short_axes.unroll(node, operands[0], type.shape);
    if (!better) return replay(node, operands);
    return {cast(reshape(*better, type.shape), type.dtype, type.weak)};
  };
  return remove_dead_code(trace.finish(Interpreter(program).run(inputs, step)));
}

}  // namespace credence::detail
