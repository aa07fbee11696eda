#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/rolling/lanes.hpp>
#include <credence/compiler/rolling/rolling.hpp>
#include <credence/compiler/rolling/splicing.hpp>
#include <credence/compiler/rolling/steps.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {
namespace rolling {
namespace {

// Fewer statements than this take a few nanoseconds, and a program is then left as it was written.
constexpr std::int64_t fewest_rolled = 100;

Program record_rolled(const Dataflow& flow, const Packing& packing) {
  const Program& program = flow.program;
  const SuspendRecording suspended;
  const Rewriter merging = &Trace::append;  // which eliminates common subexpressions
  Trace trace(Trace::Kind::body, "roll_loops", &merging);
  Values values(flow);
  for (const ValueId id : program.inputs) values.define(id, trace.add_input(program.types[id]));
  for (const auto& [id, value] : program.constants) values.define(id, value);
  for (const int statement : in_running_order(flow, leaders(packing))) {
    const Place& place = packing.places[statement];
    if (place.recurrence >= 0) {
      record_recurrence(flow, packing, place.recurrence, values);
      continue;
    }
    const Pack alone{{}, {statement}};
    const Pack& pack = place.pack >= 0 ? packing.packs[place.pack] : alone;
    const std::vector<Operand> operands = operands_of(flow, packing, pack);
    std::vector<Batch> fetched;
    for (const Operand& operand : operands) fetched.push_back(values.fetch(pack, operand));
    values.define(pack, run_lanes(flow, pack, operands, fetched));
  }
  Tensors outputs;
  for (const ValueId id : program.outputs) {
    const Type& type = program.types[id];
    outputs.push_back(cast(values.fetch({{}, {id}}).value, type.dtype, type.weak));
  }
  return remove_dead_code(trace.finish(outputs));
}

// `program` with each of `Views::windows` joined from its rows.
Program with_rows_apart(Program program, const std::unordered_map<ValueId, int>& windows) {
  const auto is_window = [&](const Node& node) {
    return node.outputs.size() == 1 && windows.contains(node.outputs[0]);
  };
  const auto by_rows = [&](const Node& node, const Tensors& operands) {
    const Tensor window = replay(node, operands)[0];
    const int axis = windows.at(node.outputs[0]);
    Tensors rows;
    for (std::int64_t i = 0; i < window.shape(axis); ++i) {
      rows.push_back(slice(window, i, i + 1, {.axis = axis}));
    }
    return apply_all(concatenate_p, rows, OnAxis{axis});
  };
  const SuspendRecording suspended;
  return rewrite_nodes(std::move(program), is_window, by_rows);
}

bool roll(Program& program, int bound_inputs);

// A body holds no arrays, so the tables that rolling makes become the first operands of its node.
bool roll_bodies(Program& program, Node& node) {
  if (!node.is(scan_p) && !node.is(cond_p) && !node.is(while_p)) return false;
  std::vector<Program> bodies;
  bool has_changed = false;
  for (const Body& body : bodies_of(node.attributes())) {
    has_changed = roll(bodies.emplace_back(*body), 0) || has_changed;
  }
  if (!has_changed) return false;
  const Tensors tables =
      bodies.size() == 1 ? lift_constants(bodies[0]) : lift_constants(bodies[0], bodies[1]);
  Attributes attributes = node.attributes();
  auto rolled = bodies.begin();
  for (Body* body : bodies_of(attributes)) *body = as_body(std::move(*rolled++));
  if (auto* scan = std::get_if<Scan>(&attributes)) scan->captures += std::ssize(tables);
  if (auto* loop = std::get_if<While>(&attributes)) loop->captures += std::ssize(tables);
  node.stored_attributes = std::make_shared<const Attributes>(std::move(attributes));

  const ValueIds old = std::exchange(node.inputs, {});
  const int first = node.is(cond_p) ? 1 : 0;
  if (first == 1) node.inputs.push_back(old[0]);
  for (const Tensor& table : tables) {
    node.inputs.push_back(program.value_count());
    program.constants.push_back({program.value_count(), table});
    program.types.push_back(type_of(table));
  }
  for (const ValueId id : part(old, first)) node.inputs.push_back(id);
  return true;
}

// Returns whether anything has changed.
bool roll(Program& program, int bound_inputs) {
  if (program.total_nodes() < fewest_rolled) return false;
  bool has_changed = false;
  {
    std::optional<Dataflow> flow(std::in_place, program, bound_inputs);
    Program apart;
    if (!flow->views.windows().empty()) {
      apart = with_rows_apart(program, flow->views.windows());
      flow.emplace(apart, bound_inputs);
    }
    const Packing packing = find_packs(*flow);
    has_changed = packing.rolled >= fewest_rolled;
    if (has_changed) program = record_rolled(*flow, packing);
  }
  for (Node& node : program.nodes) has_changed = roll_bodies(program, node) || has_changed;
  return has_changed;
}

}  // namespace
}  // namespace rolling

Program roll_loops(Program program, int bound_inputs) {
  if (std::ranges::none_of(program.types, has_symbol, &Type::shape)) {
    rolling::roll(program, bound_inputs);
  }
  return program;
}

}  // namespace credence::detail
