#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/sensitivity.hpp>
#include <credence/compiler/rolling/check_rows.hpp>
#include <credence/compiler/stablehlo/decompositions.hpp>
#include <credence/compiler/stablehlo/lowerings.hpp>
#include <credence/compiler/stablehlo/module.hpp>
#include <credence/solvers/driver.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <set>

namespace credence::detail::hlo {
namespace {

const Lowerings& all_lowerings() {
  static const Lowerings all = [] {
    Lowerings table = elementwise_lowerings();
    table.merge(array_lowerings());
    table.merge(control_lowerings());
    return table;
  }();
  return all;
}

Program drop_checks(Program program) {
  std::erase_if(program.nodes,
                [](const Node& node) { return node.is(check_p) || node.is(check_rows_p); });
  for (Node& node : program.nodes) {
    node = as_exported(std::move(node));
    if (node.is(check_index_p)) {
      node.primitive = &cast_p;
      node.stored_attributes = std::make_shared<const Attributes>(ToDType{DType::int64, false});
    }
    if (bodies_of(node.attributes()).empty()) continue;
    Attributes attributes = node.attributes();
    for (Body* body : bodies_of(attributes)) *body = as_body(without_assertions(**body));
    node.stored_attributes = std::make_shared<const Attributes>(std::move(attributes));
  }
  return program;
}

bool has_float64_tensors(const Program& program) {
  const auto is_wide = [&](ValueId id) {
    return program.types[id].dtype == DType::float64 && !program.types[id].weak;
  };
  return std::ranges::any_of(program.nodes, [&](const Node& node) {
    return std::ranges::any_of(node.inputs, is_wide) ||
           std::ranges::any_of(node.outputs, is_wide) ||
           std::ranges::any_of(bodies_of(node.attributes()),
                               [](const Body& body) { return has_float64_tensors(*body); });
  });
}

Kind kind_of(const Builder& builder, const Type& type) {
  return {type.shape, type.weak && type.dtype == DType::float64 ? builder.weak_real() : type.dtype};
}

Kinds kinds_at(const Builder& builder, const Program& program, const auto& ids) {
  Kinds kinds;
  for (const ValueId id : ids) kinds.push_back(kind_of(builder, program.types[id]));
  return kinds;
}

// Whether XLA could merge this node with one that reads it, into something that differs by more
// than rounding.
bool invites_rewriting(const Site& site, Sensitivity sensitivity) {
  static const std::set<std::string_view> merged{"divide", "exp", "log", "pow", "sqrt"};
  if (site.node.is(multiply_p)) return sensitivity != Sensitivity::smooth;
  if (site.node.is(add_p) || site.node.is(subtract_p)) return site[0].literal || site[1].literal;
  return merged.contains(site.node.primitive->name);
}

Values lower_decomposed(const Site& site) {
  std::vector<Type> types;
  for (const Value& x : site.operands) types.push_back({x.shape(), x.dtype()});
  const Program program = decomposed(site.node, types, site.builder.weak_real());
  return lower_program(site.builder, without_assertions(program), site.operands);
}

}  // namespace

bool has_lowering(const Node& node) {
  return all_lowerings().contains(node.primitive->name) || decomposition_of(node) != nullptr;
}

Program decomposed(const Node& node, const std::vector<Type>& operands, DType widest) {
  const SuspendRecording suspended;
  return record(Trace::Kind::body, std::string(node.primitive->name), operands,
                [&](const Tensors& x) { return decomposition_of(node)(node, x, widest); });
}

Program without_assertions(Program program) {
  return remove_dead_code(drop_checks(std::move(program)));
}

std::string combiner(Builder& builder, std::string_view name, DType dtype) {
  return builder.region({{{}, dtype}, {{}, dtype}},
                        [&](const Values& both) { return Values{map(name, both)}; });
}

Values lower_program(Builder& builder, const Program& program, const Values& inputs) {
  Values values(program.types.size());
  const std::vector<Sensitivity> sensitivity = sensitivities(program);
  for (std::size_t i = 0; i < inputs.size(); ++i) values[program.inputs[i]] = inputs[i];
  std::vector<const Tensor*> constants(program.types.size());
  for (const Constant& constant : program.constants) constants[constant.id] = &constant.value;
  const auto value_at = [&](ValueId id) {
    return constants[id] != nullptr && values[id].name.empty()
               ? values[id] = builder.constant(
                     astype(*constants[id], kind_of(builder, program.types[id]).dtype))
               : values[id];
  };
  for (const Node& node : program.nodes) {
    const Kinds kinds = kinds_at(builder, program, node.outputs);
    Values operands;
    for (const ValueId id : node.inputs) {
      operands.push_back(node.primitive->elementwise ? broadcast(value_at(id), kinds[0].shape)
                                                     : value_at(id));
    }
    const Site site{builder, node, operands, kinds};
    const Values results = decomposition_of(node) != nullptr
                               ? lower_decomposed(site)
                               : all_lowerings().at(node.primitive->name)(site);
    for (int i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      values[id] =
          invites_rewriting(site, sensitivity[id]) ? builder.opaque(results[i]) : results[i];
    }
  }
  Values outputs;
  for (const ValueId id : program.outputs) outputs.push_back(value_at(id));
  return outputs;
}

std::string write_module(const Program& program, const ModuleOptions& options) {
  const Program needed = without_assertions(program);
  const bool is_wide = options.is_for_accelerator || has_float64_tensors(needed);
  Builder builder(options.replicas, options.lone_replica,
                  is_wide ? DType::float64 : DType::float32);
  Kinds arguments = kinds_at(builder, needed, needed.inputs);
  if (options.is_for_accelerator) arguments.push_back({{}, DType::float32});
  return builder.module(arguments, [&](const Values& inputs) {
    if (options.is_for_accelerator) builder.set_one(inputs.back());
    Values results = lower_program(builder, needed, part(inputs, 0, needed.inputs.size()));
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = convert(results[i], needed.types[needed.outputs[i]].dtype);
    }
    return results;
  });
}

}  // namespace credence::detail::hlo
