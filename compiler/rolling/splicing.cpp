#include <credence/compiler/rolling/splicing.hpp>
#include <credence/tensor/program/trace.hpp>
#include <unordered_map>

namespace credence::detail {
namespace {

// Moves the parts of one program into another.
class Donor {
 public:
  Donor(Program source, Program& target)
      : source_(std::move(source)), target_(target), ids_(source_.types.size(), -1) {
    for (const auto& [id, value] : source_.constants) target_.constants.push_back({add(id), value});
  }

  const Program& source() const { return source_; }
  /// The id that a value of the source has in the target.
  ValueId& operator[](ValueId id) { return ids_[id]; }

  void give_inputs() {
    for (const ValueId id : source_.inputs) target_.inputs.push_back(add(id));
  }
  void give_outputs() { target_.outputs = pick(ids_, source_.outputs); }

  /// Those before `end` that are left.
  void give_nodes(std::size_t end) {
    for (; next_ < end; ++next_) {
      Node& node = target_.nodes.emplace_back(std::move(source_.nodes[next_]));
      for (ValueId& id : node.inputs) id = ids_[id];
      for (ValueId& id : node.outputs) id = add(id);
    }
  }
  void give_nodes() { give_nodes(source_.nodes.size()); }
  const Node& skip_node() { return source_.nodes[next_++]; }

 private:
  ValueId add(ValueId id) {
    target_.types.push_back(std::move(source_.types[id]));
    return ids_[id] = target_.value_count() - 1;
  }

  Program source_;
  Program& target_;
  std::vector<ValueId> ids_;
  std::size_t next_ = 0;
};

Program with_room_for(const Program& a, const Program& b) {
  Program empty;
  empty.types.reserve(a.types.size() + b.types.size());
  empty.nodes.reserve(a.nodes.size() + b.nodes.size());
  return empty;
}

// What a trace has recorded in place of one node.
struct Patch {
  std::size_t node;
  std::size_t end = 0;                                  // of the trace's nodes
  std::vector<std::pair<ValueId, ValueId>> borrowed{};  // ids in the trace, and in the program
  ValueIds results{};
};

}  // namespace

Program chained(Program first, Program second) {
  Program whole = with_room_for(first, second);
  Donor head(std::move(first), whole);
  Donor tail(std::move(second), whole);
  head.give_inputs();
  head.give_nodes();
  for (std::size_t i = 0; i < tail.source().inputs.size(); ++i) {
    tail[tail.source().inputs[i]] = head[head.source().outputs[i]];
  }
  tail.give_nodes();
  tail.give_outputs();
  return whole;
}

Program rewrite_nodes(Program program, const std::function<bool(const Node&)>& is_wanted,
                      const Interpreter::Step& step) {
  Trace trace(Trace::Kind::body, "rewrite_nodes");
  std::vector<const Tensor*> constants(program.types.size());
  for (const Constant& constant : program.constants) constants[constant.id] = &constant.value;
  std::unordered_map<ValueId, Tensor> tensors;
  std::vector<Patch> patches;
  for (std::size_t index = 0; index < program.nodes.size(); ++index) {
    const Node& node = program.nodes[index];
    if (!is_wanted(node)) continue;
    Patch& patch = patches.emplace_back(Patch{index});
    Tensors operands;
    for (const ValueId id : node.inputs) {
      const auto [entry, is_new] = tensors.try_emplace(id);
      if (is_new) {
        entry->second =
            constants[id] != nullptr ? *constants[id] : trace.add_input(program.types[id]);
        patch.borrowed.emplace_back(trace.id_of(entry->second), id);
      }
      operands.push_back(entry->second);
    }
    const ScopeGuard scope(node.scope);
    const Tensors results = step(node, operands);
    for (int i = 0; i < node.outputs.size(); ++i) {
      patch.results.push_back(trace.id_of(tensors[node.outputs[i]] = results[i]));
    }
    patch.end = trace.program().nodes.size();
  }

  Program whole = with_room_for(program, trace.program());
  Donor old(std::move(program), whole);
  Donor recorded(trace.finish({}), whole);
  old.give_inputs();
  for (const Patch& patch : patches) {
    old.give_nodes(patch.node);
    for (const auto& [own, original] : patch.borrowed) recorded[own] = old[original];
    recorded.give_nodes(patch.end);
    const Node& node = old.skip_node();
    for (int i = 0; i < node.outputs.size(); ++i) old[node.outputs[i]] = recorded[patch.results[i]];
  }
  old.give_nodes();
  old.give_outputs();
  return whole;
}

}  // namespace credence::detail
