#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/tensor/program/operands.hpp>

namespace credence::detail {
namespace {

template <class Ids>
Ids kept(const Ids& ids, const std::vector<bool>& keep) {
  Ids result;
  std::size_t i = 0;
  for (const ValueId id : ids) {
    if (keep[i++]) result.push_back(id);
  }
  return result;
}

Program with_outputs(Program program, const std::vector<bool>& wanted, Effects effects) {
  program.outputs = kept(program.outputs, wanted);
  return remove_dead_code(std::move(program), effects);
}

std::vector<bool> inputs_read(const Program& program) {
  std::vector<bool> read(program.types.size());
  for (const ValueId id : program.outputs) read[id] = true;
  for (const Node& node : program.nodes) {
    for (const ValueId id : node.inputs) read[id] = true;
  }
  return pick(read, program.inputs);
}

int count_set(const std::vector<bool>& flags, int start, int count) {
  return static_cast<int>(std::count(flags.begin() + start, flags.begin() + start + count, true));
}

void prune_scan(Node& node, std::vector<bool> wanted, Effects effects) {
  Scan scan = node.get<Scan>();
  Program body;
  std::vector<bool> read;
  // A carry is needed if the step reads it, which may in turn need other carries.
  for (bool grew = true; grew;) {
    body = with_outputs(*scan.body, wanted, effects);
    read = inputs_read(body);
    grew = false;
    for (int i = 0; i < scan.carries; ++i) {
      grew = grew || (read[scan.captures + i] && !wanted[i]);
      wanted[i] = read[scan.captures + i] = wanted[i] || read[scan.captures + i];
    }
  }
  body.inputs = kept(body.inputs, read);
  node.inputs = kept(node.inputs, read);
  node.outputs = kept(node.outputs, wanted);
  scan.body = as_body(std::move(body));
  scan.carries = count_set(wanted, 0, scan.carries);
  scan.captures = count_set(read, 0, scan.captures);
  node.stored_attributes = std::make_shared<const Attributes>(std::move(scan));
}

void prune_cond(Node& node, const std::vector<bool>& wanted, Effects effects) {
  Program if_true = with_outputs(*node.get<Branches>().if_true, wanted, effects);
  Program if_false = with_outputs(*node.get<Branches>().if_false, wanted, effects);
  std::vector<bool> read = inputs_read(if_true);
  const std::vector<bool> also_read = inputs_read(if_false);
  for (std::size_t i = 0; i < read.size(); ++i) read[i] = read[i] || also_read[i];
  if_true.inputs = kept(if_true.inputs, read);
  if_false.inputs = kept(if_false.inputs, read);
  node.inputs = kept(node.inputs, joined(std::vector{true}, read));
  node.outputs = kept(node.outputs, wanted);
  node.stored_attributes = std::make_shared<const Attributes>(
      Branches{as_body(std::move(if_true)), as_body(std::move(if_false))});
}

void prune_bodies(Node& node, const std::vector<bool>& needed, Effects effects) {
  if (node.is(scan_p)) return prune_scan(node, pick(needed, node.outputs), effects);
  if (node.is(cond_p)) return prune_cond(node, pick(needed, node.outputs), effects);
  if (bodies_of(node.attributes()).empty()) return;
  Attributes attributes = node.attributes();
  for (Body* body : bodies_of(attributes)) *body = as_body(remove_dead_code(**body, effects));
  node.stored_attributes = std::make_shared<const Attributes>(std::move(attributes));
}

}  // namespace

Program remove_dead_code(Program program, Effects effects) {
  std::vector<bool> needed(program.types.size());
  for (const ValueId id : program.outputs) needed[id] = true;
  for (auto node = program.nodes.rbegin(); node != program.nodes.rend(); ++node) {
    if (!any_marked(needed, node->outputs) && (effects == Effects::drop || !node->has_effect())) {
      node->primitive = nullptr;
      continue;
    }
    prune_bodies(*node, needed, effects);
    for (const ValueId id : node->inputs) needed[id] = true;
  }
  std::erase_if(program.nodes, [](const Node& node) { return node.primitive == nullptr; });
  std::erase_if(program.constants, [&](const Constant& c) { return !needed[c.id]; });
  return program;
}

}  // namespace credence::detail
