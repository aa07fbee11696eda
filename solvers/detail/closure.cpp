#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/state/graph_state.hpp>
#include <credence/autodiff/transforms/linearize.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/solvers/detail/closure.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

Tensor difference_jacobian(const std::function<Tensor(const Tensor&)>& f, const Tensor& x) {
  const Tensor here = f(x);
  const Tensor steps = 0x1p-26 * maximum(abs(x), maximum(1e-6 * max(abs(x)), 1e-12));
  const auto column = [&](const Tensors& row) { return Tensors{(f(x + row[0]) - here) / row[1]}; };
  return transpose(record_scan(column, {}, {diag(steps), steps}, {.length = x.size()})[0]);
}

}  // namespace

Closure close_over(const std::string& name, const std::vector<Type>& types, const FlatFunction& f) {
  Program program = record(Trace::Kind::body, name, types, f);
  const auto is_read = [](const Node& node) { return node.is(read_variable_p); };
  for (const Node& node : program.nodes) {
    if (is_read(node)) program.constants.push_back({node.outputs[0], replay(node, {})[0]});
  }
  std::erase_if(program.nodes, is_read);
  Tensors captures = lift_constants(program);
  return {as_body(std::move(program)), std::move(captures)};
}

bool has_open_size(const Program& program) {
  return std::ranges::any_of(program.types, has_symbol, &Type::shape);
}

Tensor newton_jacobian(const std::function<Tensor(const Tensor&)>& f, const Tensor& x) {
  const Closure traced =
      close_over("jacobian", {type_of(x)}, [&](const Tensors& in) { return Tensors{f(in[0])}; });
  const Tensors point = joined(traced.captures, Tensors{x});
  const auto column = [&](const Tensors& direction) {
    const Tangents seeds = joined(Tangents(traced.captures.size()), direction);
    return Tensors{or_zeros(push_through(*traced.program, point, seeds)[0], type_of(x))};
  };
  Program columns;
  try {
    columns = record(Trace::Kind::body, "jacobian", {}, [&](const Tensors&) {
      return flat_vmap(column, {eye(x.size(), x.dtype())}, {-1}, -1);
    });
  } catch (const GraphError&) {
    return difference_jacobian(f, x);
  }
  return interpret(columns, {})[0];
}

}  // namespace credence::detail
