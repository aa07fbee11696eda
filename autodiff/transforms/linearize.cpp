#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/transforms/linearize.hpp>
#include <credence/autodiff/transforms/sample_tangents.hpp>
#include <credence/autodiff/transforms/selection.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/chain_rule.hpp>
#include <credence/tensor/program/eigenvector_tangent.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::detail {
namespace {

bool any_present(const Tangents& tangents) {
  return std::ranges::any_of(tangents, [](const Tangent& t) { return t.has_value(); });
}

// Whether a linear node may turn a finite cotangent into an infinite one at a finite value.
bool is_steep(const Node& node) {
  return node.is(tangent_times_p) || std::holds_alternative<CustomLinear>(node.attributes()) ||
         std::ranges::any_of(bodies_of(node.attributes()), [](const Body& body) {
           return std::ranges::any_of(body->nodes, is_steep);
         });
}

// `node`, with a transpose in which a partial of 0 stops an infinite cotangent.
Node guarded(Node node) {
  if (node.is(chain_times_p)) node.primitive = &tangents_times_p;
  if (bodies_of(node.attributes()).empty()) return node;
  Attributes attributes = node.attributes();
  for (Body* body : bodies_of(attributes)) {
    Program program = **body;
    for (Node& each : program.nodes) each = guarded(std::move(each));
    *body = as_body(std::move(program));
  }
  node.stored_attributes = std::make_shared<const Attributes>(std::move(attributes));
  return node;
}

// The values of `program` that its linear nodes read, and that do not depend on the tangents.
Tangents known_values(const Program& program, const Tangents& known,
                      const std::vector<bool>& linear) {
  Tangents values(program.types.size());
  for (std::size_t i = 0; i < known.size(); ++i) values[program.inputs[i]] = known[i];
  for (const Constant& constant : program.constants) values[constant.id] = constant.value;
  const std::vector<bool> needed = dependencies(program, program.outputs);
  for (const Node& node : program.nodes) {
    if (any_marked(linear, node.inputs) || !any_marked(needed, node.outputs)) continue;
    const ScopeGuard scope(node.scope);
    Tensors inputs;
    for (const ValueId id : node.inputs) inputs.push_back(values[id].value());
    const Tensors results = replay(node, inputs);
    for (int i = 0; i < node.outputs.size(); ++i) values[node.outputs[i]] = results[i];
  }
  return values;
}

}  // namespace

Tape Tape::record(const std::string& name, const FlatFunction& f, const Tensors& inputs) {
  Trace trace(Trace::Kind::tape, name);
  Tensors watched;
  for (const Tensor& input : inputs) watched.push_back(trace.add_known_input(input));
  Program program = trace.finish(f(watched));
  return {std::move(program), std::move(trace.values())};
}

Tensors Tape::outputs() const { return pick(values, program.outputs); }

Tangents Tape::push(const Tangents& tangents) const {
  Tangents seeds(program.types.size());
  for (std::size_t i = 0; i < tangents.size(); ++i) seeds[program.inputs[i]] = tangents[i];
  return pick(push_tangents(program, values, std::move(seeds), program.outputs), program.outputs);
}

Tangents push_tangents(const Program& program, const Tensors& values, Tangents seeds,
                       const std::vector<ValueId>& roots) {
  const std::vector<bool> needed = dependencies(program, roots);
  Tangents all = std::move(seeds);
  for (const Node& node : program.nodes) {
    if (node.primitive->jvp == nullptr || !any_marked(needed, node.outputs)) continue;
    const Tangents incoming = pick(all, node.inputs);
    if (!any_present(incoming)) continue;
    const auto floating = [&](ValueId id) { return is_floating(program.types[id].dtype); };
    if (std::none_of(node.outputs.begin(), node.outputs.end(), floating)) continue;

    const ScopeGuard scope(node.scope);
    const Tangents outgoing = node.primitive->jvp({{*node.primitive, node.attributes()},
                                                   pick(values, node.inputs),
                                                   pick(values, node.outputs),
                                                   incoming});
    for (int i = 0; i < node.outputs.size(); ++i) {
      const Type& type = program.types[node.outputs[i]];
      const Tangent& tangent = outgoing[i];
      if (!tangent) continue;
      Tangent& total = all[node.outputs[i]];
      total = add_tangents(total, broadcast_to(promote(*tangent, type.dtype), type.shape));
    }
  }
  return all;
}

Tangents pull_cotangents(const Program& program, const Tensors& values,
                         const std::vector<ValueId>& sources, ValueId target,
                         const Tensor& cotangent) {
  const Program linear = record(
      Trace::Kind::partial, "gradient", program.types_of(sources), [&](const Tensors& tangents) {
        Tangents seeds(program.types.size());
        for (std::size_t i = 0; i < sources.size(); ++i) {
          seeds[sources[i]] = add_tangents(seeds[sources[i]], tangents[i]);
        }
        return Tensors{
            push_tangents(program, values, std::move(seeds), {target})[target].value_or(0)};
      });
  return transpose_program(linear, Tangents(sources.size()), {cotangent});
}

Tangents push_through(const Program& program, const Tensors& inputs, const Tangents& tangents) {
  return push_through(program, inputs, tangents, {});
}

Tangents push_through(const Program& program, const Tensors& inputs, const Tangents& tangents,
                      const std::map<ValueId, Tensor>& known) {
  const Selection moving = Selection::present(tangents);
  const auto f = [&](const Tensors& watched) {
    const Tangents replaced = moving.unpack(watched);
    Tensors all = inputs;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = replaced[i].value_or(all[i]);
    Trace& tape = *active_traces().back();
    return Interpreter(program).run(all, [&](const Node& node, const Tensors& operands) {
      Tensors results = replay(node, operands);
      for (int i = 0; i < node.outputs.size(); ++i) {
        const auto found = known.find(node.outputs[i]);
        if (found == known.end()) continue;
        (tape.owns(results[i]) ? tape.values()[results[i].impl().id] : results[i]) = found->second;
      }
      return results;
    });
  };
  const Tensors seeds = moving.pack(tangents);
  return Tape::record("jvp", f, moving.pack({inputs.begin(), inputs.end()}))
      .push({seeds.begin(), seeds.end()});
}

Tangents transpose_program(const Program& program, const Tangents& known,
                           const Tangents& cotangents) {
  std::vector<bool> linear(program.types.size());
  for (std::size_t i = 0; i < known.size(); ++i) linear[program.inputs[i]] = !known[i].has_value();
  linear = dependents(program, std::move(linear));
  const Tangents values = known_values(program, known, linear);

  Tangents totals(program.types.size());
  const auto accumulate = [&](ValueId id, const Tangent& cotangent) {
    if (!cotangent || !linear[id]) return;
    const Type& type = program.types[id];
    totals[id] =
        add_tangents(totals[id], sum_to_shape(promote(*cotangent, type.dtype), type.shape));
  };
  for (std::size_t i = 0; i < cotangents.size(); ++i) accumulate(program.outputs[i], cotangents[i]);

  std::vector<bool> may_be_infinite(program.types.size());
  for (auto node = program.nodes.rbegin(); node != program.nodes.rend(); ++node) {
    Tangents upstream;
    for (const ValueId id : node->outputs) upstream.push_back(std::exchange(totals[id], {}));
    if (!any_present(upstream)) continue;
    std::optional<Node> careful;
    if (any_marked(may_be_infinite, node->outputs) || is_steep(*node)) {
      careful = guarded(*node);
      for (const ValueId id : node->inputs) may_be_infinite[id] = true;
    }
    const Node& chosen = careful ? *careful : *node;
    const Primitive& primitive = *chosen.primitive;
    if (primitive.transpose == nullptr) fail_not_linear(primitive);
    const ScopeGuard scope(node->scope);
    const Tangents operands = node->is(resolved_p) ? resolved_operands(program, values, *node)
                                                   : pick(values, node->inputs);
    const Tangents downstream = primitive.transpose(
        {{primitive, chosen.attributes()}, program.types_of(node->inputs), operands, upstream});
    for (int i = 0; i < node->inputs.size(); ++i) accumulate(node->inputs[i], downstream[i]);
  }
  return pick(totals, program.inputs);
}

}  // namespace credence::detail
