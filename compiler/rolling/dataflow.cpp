#include <algorithm>
#include <credence/compiler/passes/sensitivity.hpp>
#include <credence/compiler/rolling/check_rows.hpp>
#include <credence/compiler/rolling/dataflow.hpp>
#include <credence/compiler/rolling/limits.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <map>
#include <unordered_map>

namespace credence::detail::rolling {
namespace {

bool is_check(const Node& node) {
  return node.is(check_p) || node.is(check_index_p) || node.is(check_rows_p);
}

class DataflowBuilder {
 public:
  explicit DataflowBuilder(Dataflow& flow)
      : flow_(flow),
        program_(flow.program),
        producers_(program_.types.size()),
        constants_(program_.types.size()),
        readers_(program_.types.size()),
        chain_lengths_(program_.types.size()) {
    for (const Constant& each : program_.constants) constants_[each.id] = &each.value;
    find_chains();
    find_statements();
    label_statements();
  }

 private:
  bool is_addition(const Node& node) const {
    return (node.is(add_p) || node.is(subtract_p)) &&
           program_.types[node.outputs[0]].dtype != DType::boolean;
  }

  // How many additions lead to operand `side` of `node` and to nothing else.
  int chain_length(const Node& node, int side) const {
    const ValueId id = node.inputs[side];
    const bool is_link = readers_[id] == 1 && (side == 0 || node.is(add_p)) &&
                         flow_.views[id].pattern == flow_.views[node.outputs[0]].pattern;
    return is_link ? chain_lengths_[id] : 0;
  }

  void find_chains() {
    for (const ValueId id : program_.outputs) ++readers_[id];
    for (const Node& node : program_.nodes) {
      for (const ValueId id : node.inputs) ++readers_[id];
    }
    for (const Node& node : program_.nodes) {
      for (const ValueId id : node.outputs) producers_[id] = &node;
      if (!is_addition(node)) continue;
      chain_lengths_[node.outputs[0]] = 1 + std::max(chain_length(node, 0), chain_length(node, 1));
    }
  }

  // The terms of an accumulation, in the order in which they were added. They are not taken apart
  // in turn, since the differences within a term may be all that keeps its digits.
  void add_terms(const Node& last, bool may_reorder) {
    const int left = chain_length(last, 0);
    const int side = chain_length(last, 1) > std::max(left, fewest_lanes) ? 1 : 0;
    const auto first = std::ssize(flow_.uses);
    for (const Node* node = &last;; node = producers_[node->inputs[side]]) {
      flow_.uses.push_back({.value = node->inputs[1 - side], .negated = node->is(subtract_p)});
      if (may_reorder && chain_length(*node, side) > 0 &&
          (side == 0 || producers_[node->inputs[side]]->is(add_p))) {
        continue;
      }
      flow_.uses.push_back({node->inputs[side]});
      break;
    }
    std::reverse(flow_.uses.begin() + first, flow_.uses.end());
    if (std::ssize(flow_.uses) - first <= most_unrolled) return;
    for (auto term = flow_.uses.begin() + first; term != flow_.uses.end(); ++term) {
      find_target(*term, flow_.views[last.outputs[0]]);
    }
  }

  // Where `node` puts its first operand among zeros, if that is known.
  std::optional<Window> window_of(const Node& node) const {
    if (node.is(embed_p)) return node.get<Window>();
    const Tensor* index = node.is(scatter_p) ? constants_[node.inputs[1]] : nullptr;
    if (index == nullptr || index->size() != 1 || !is_concrete(*index)) return std::nullopt;
    const auto& [axis, shape] = node.get<ScatterInto>();
    if (program_.types[node.inputs[0]].shape != shape.with(axis, 1)) return std::nullopt;
    Window window{Dims(shape.ndim(), 0), Dims(shape.ndim(), 1), shape};
    window.starts[axis] = index->item<std::int64_t>();
    return window;
  }

  // The gradient of x[i] is 0 but for one element, and a sum of many such is a scatter.
  void find_target(Use& term, const View& total) {
    if (flow_.pattern_of(term.value).type != total.pattern) return;
    std::optional<View> target = total;
    for (const Node* node = producers_[term.value]; node != nullptr && target;
         node = producers_[node->inputs[0]]) {
      const std::optional<Window> window = window_of(*node);
      if ((!window && !node->is(reshape_p)) || flow_.size_of(node->inputs[0]) == 0) break;
      const Shape& shape = program_.types[node->inputs[0]].shape;
      target = window ? flow_.views.windowed(*target, *window, shape)
                      : flow_.views.reshaped(*target, shape);
      if (!window) continue;
      term.value = node->inputs[0];
      term.target = static_cast<int>(flow_.targets.size());
      flow_.targets.push_back(*target);
    }
  }

  void find_statements() {
    const std::vector<Sensitivity> sensitivity = sensitivities(program_);
    std::vector<bool> needed(program_.types.size());
    for (const ValueId id : program_.outputs) needed[flow_.views[id].base] = true;
    for (auto node = program_.nodes.rbegin(); node != program_.nodes.rend(); ++node) {
      if (!any_marked(needed, node->outputs) && !node->has_effect()) continue;
      const int first = static_cast<int>(flow_.uses.size());
      if (is_addition(*node)) {
        add_terms(*node, sensitivity[node->outputs[0]] < Sensitivity::discontinuous);
      } else {
        for (const ValueId id : flow_.views.inputs_of(*node)) flow_.uses.push_back({id});
      }
      const int count = static_cast<int>(flow_.uses.size()) - first;
      flow_.statements.push_back({&*node, is_addition(*node), first, count});
      for (const Use& use : flow_.uses_of(flow_.size() - 1)) {
        needed[flow_.views[use.value].base] = true;
      }
    }
    std::ranges::reverse(flow_.statements);
  }

  // A few arrays of one type are columns, each with its own role. Many are the rows of one.
  std::vector<bool> distinct_leaves() const {
    std::vector<ValueId> leaves = program_.inputs;
    for (const Constant& constant : program_.constants) leaves.push_back(constant.id);
    std::map<int, int> counts;
    for (const ValueId id : leaves) ++counts[flow_.views[id].pattern];
    std::vector<bool> distinct(program_.types.size());
    for (const ValueId id : leaves) {
      distinct[id] =
          program_.types[id].size() > 1 && counts[flow_.views[id].pattern] < fewest_lanes;
    }
    return distinct;
  }

  int label_of(int index, bool is_fixed, int epoch) {
    const Statement& statement = flow_.statements[index];
    const Node& node = *statement.node;
    const Primitive* primitive = statement.is_sum ? &add_p : node.primitive;
    words_.assign({reinterpret_cast<std::intptr_t>(primitive), (2 * epoch) + (is_fixed ? 1 : 0)});
    for (const ValueId id : node.outputs) words_.push_back(flow_.views[id].pattern);
    if (!statement.is_sum) {
      for (const Use& use : flow_.uses_of(index)) {
        words_.push_back(flow_.pattern_of(use.value).type);
      }
    }
    std::vector<int>& known = labelled_[words_];
    for (const int other : known) {
      if (attributes_may_differ(node) ||
          flow_.statements[other].node->attributes() == node.attributes()) {
        return other;
      }
    }
    return known.emplace_back(index);
  }

  // An epoch lasts from one effect to the next. Checks may change places within theirs.
  void label_statements() {
    const std::vector<bool> distinct = distinct_leaves();
    std::vector<int> makers(program_.types.size(), -1);
    std::vector<bool> is_fixed(program_.types.size(), true);
    for (std::size_t i = flow_.bound_inputs; i < program_.inputs.size(); ++i) {
      is_fixed[program_.inputs[i]] = false;
    }
    std::vector<int> epochs(flow_.size());
    int effects = 0;
    for (int index = 0; index < flow_.size(); ++index) {
      Statement& statement = flow_.statements[index];
      const Node& node = *statement.node;
      bool all_fixed = !node.is_opaque();
      for (Use& use : std::span(flow_.uses).subspan(statement.first_use, statement.use_count)) {
        const ValueId base = flow_.views[use.value].base;
        use.maker = makers[base];
        use.kind = mixed(flow_.pattern_of(use.value).type, distinct[base] ? base + 1 : 0);
        use.kind = mixed(use.kind, (use.negated ? 2 : 0) + (is_fixed[base] ? 1 : 0));
        if (use.target >= 0) use.kind = mixed(use.kind, flow_.targets[use.target].pattern);
        if (use.maker >= 0) epochs[index] = std::max(epochs[index], epochs[use.maker]);
        all_fixed = all_fixed && is_fixed[base];
      }
      if (!only_checks(node)) ++effects;
      if (node.has_effect() || node.is_opaque()) epochs[index] = effects;
      statement.label = label_of(index, all_fixed, epochs[index]);
      for (const ValueId id : node.outputs) {
        makers[id] = index;
        is_fixed[id] = all_fixed;
      }
    }
  }

  // Whether `node` is pure, but for what checks may throw.
  static bool only_checks(const Node& node) {
    if (node.primitive->opaque || (node.primitive->effect && !is_check(node))) return false;
    return !node.stored_attributes ||
           std::ranges::all_of(bodies_of(node.attributes()), [](const Body& body) {
             return std::ranges::all_of(body->nodes, only_checks);
           });
  }

  Dataflow& flow_;
  const Program& program_;
  std::vector<const Node*> producers_;
  std::vector<const Tensor*> constants_;
  std::vector<int> readers_;
  std::vector<int> chain_lengths_;
  Words words_;
  std::unordered_map<Words, std::vector<int>, WordsHash> labelled_;
};

bool same_attributes(const Attributes& a, const Attributes& b);

bool same_program(const Program& a, const Program& b) {
  const auto same_constant = [](const Constant& x, const Constant& y) {
    return x.id == y.id && bytes_of(x.value) == bytes_of(y.value);
  };
  const auto same_node = [](const Node& x, const Node& y) {
    return x.primitive == y.primitive && x.inputs == y.inputs && x.outputs == y.outputs &&
           same_attributes(x.attributes(), y.attributes());
  };
  return a.types == b.types && a.inputs == b.inputs && a.outputs == b.outputs &&
         std::ranges::equal(a.constants, b.constants, same_constant) &&
         std::ranges::equal(a.nodes, b.nodes, same_node);
}

// Each call of `scan` or `cond` traces its bodies anew, so those are compared by what they hold.
bool same_attributes(const Attributes& a, const Attributes& b) {
  if (a == b) return true;
  if (a.index() != b.index()) return false;
  Attributes copy = b;
  const std::vector<Body> wanted = bodies_of(a);
  const std::vector<Body*> bodies = bodies_of(copy);
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    if (same_program(*wanted[i], **bodies[i])) *bodies[i] = wanted[i];
  }
  return a == copy;
}

}  // namespace

Dataflow::Dataflow(const Program& source, int bound)
    : program(source), bound_inputs(bound), views(source) {
  const DataflowBuilder builder(*this);
}

std::int64_t Dataflow::largest_value(int statement) const {
  std::int64_t largest = 0;
  for (const ValueId id : statements[statement].node->outputs) {
    largest = std::max(largest, program.types[id].size());
  }
  for (const Use& use : uses_of(statement)) {
    largest = std::max(largest, size_of(use.value));
  }
  return largest;
}

bool attributes_may_differ(const Node& node) {
  const Attributes& attributes = node.attributes();
  return node.stored_attributes &&
         (std::holds_alternative<Window>(attributes) ||
          std::holds_alternative<CheckMessage>(attributes) ||
          std::holds_alternative<CustomLinear>(attributes) ||
          std::holds_alternative<Payload>(attributes) || !bodies_of(attributes).empty());
}

bool can_batch(const Dataflow& flow, std::span<const int> statements) {
  const Node& first = *flow.statements[statements[0]].node;
  if (first.is(check_p)) return true;
  if (first.primitive->batch == nullptr) return false;
  return !attributes_may_differ(first) || std::ranges::all_of(statements, [&](int other) {
    return same_attributes(first.attributes(), flow.statements[other].node->attributes());
  });
}

}  // namespace credence::detail::rolling
