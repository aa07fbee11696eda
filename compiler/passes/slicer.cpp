#include <algorithm>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/slicer.hpp>

namespace credence::detail {

ValueId ProgramSlice::first_from(ValueId origin) const {
  return static_cast<ValueId>(std::ranges::lower_bound(origins, origin) - origins.begin());
}

ValueId ProgramSlice::find(ValueId origin) const {
  const ValueId id = first_from(origin);
  return id < std::ssize(origins) && origins[id] == origin ? id : -1;
}

Slicer::Slicer(const Program& program) : sources_(program.types.size()) {
  for (int i = 0; i < std::ssize(program.constants); ++i) {
    sources_[program.constants[i].id].constant = i;
  }
  for (int i = 0; i < std::ssize(program.nodes); ++i) {
    for (const ValueId id : program.nodes[i].outputs) sources_[id].node = i;
  }
}

ProgramSlice Slicer::slice(const Program& program, const std::vector<ValueId>& inputs,
                           const std::vector<ValueId>& outputs) const {
  ProgramSlice part{{.inputs = inputs, .outputs = outputs}, {}};
  std::vector<bool> is_met(sources_.size());
  const auto meet = [&](const auto& ids) {
    for (const ValueId id : ids) {
      if (!is_met[id]) part.origins.push_back(id);
      is_met[id] = true;
    }
  };
  meet(inputs);
  const std::size_t given = part.origins.size();
  meet(outputs);
  std::vector<int> nodes;
  for (std::size_t next = given; next < part.origins.size(); ++next) {
    const ValueId id = part.origins[next];
    const auto [node, constant] = sources_[id];
    if (constant >= 0) part.program.constants.push_back(program.constants[constant]);
    if (constant < 0 && node < 0) part.program.inputs.push_back(id);
    if (node < 0) continue;
    if (id == program.nodes[node].outputs[0]) nodes.push_back(node);
    meet(program.nodes[node].outputs);
    meet(program.nodes[node].inputs);
  }
  std::ranges::sort(part.origins);
  std::ranges::sort(nodes);

  Program& own = part.program;
  const auto renumber = [&](auto& ids) {
    for (ValueId& id : ids) id = part.first_from(id);
  };
  own.types = program.types_of(part.origins);
  renumber(own.inputs);
  renumber(own.outputs);
  for (Constant& constant : own.constants) constant.id = part.first_from(constant.id);
  own.nodes.reserve(nodes.size());
  for (const int index : nodes) {
    Node& node = own.nodes.emplace_back(program.nodes[index]);
    renumber(node.inputs);
    renumber(node.outputs);
  }
  own = remove_dead_code(std::move(own), Effects::drop);
  return part;
}

}  // namespace credence::detail
