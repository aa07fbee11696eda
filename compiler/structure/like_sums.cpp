#include <algorithm>
#include <credence/compiler/structure/like_sums.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <list>
#include <utility>

namespace credence::detail {
namespace {

// Fewer than these fill no vector.
constexpr std::size_t fewest_like_sums = 4;
// Each term is compared with this many kinds at most, so that the time stays linear.
constexpr std::size_t most_kinds_of_sum = 32;

bool are_all_same(const Tensors& values) {
  return std::ranges::all_of(values, [&](const Tensor& x) { return is_same_tensor(x, values[0]); });
}

bool is_same_operation(const Node& a, const Node& b) {
  return a.primitive == b.primitive && a.attributes() == b.attributes();
}

// Makes a vector of tensors of one element each, and does their like operations once, on vectors.
class ScalarStacker {
 public:
  // A scalar if they are all the same.
  Tensor operator()(const Tensors& scalars) {
    if (are_all_same(scalars)) return reshape(scalars[0], {});
    if (const std::optional<Tensor> found = budget_.spend([&] { return computed(scalars); })) {
      return *found;
    }
    Tensors pieces;
    for (const Tensor& x : scalars) pieces.push_back(reshape(x, {1}));
    return concatenate(pieces);
  }

 private:
  std::optional<Tensor> computed(const Tensors& scalars) {
    std::vector<Producer> ops;
    for (const Tensor& x : scalars) {
      std::optional<Producer> op = producer_of(x);
      if (!op || (!ops.empty() && op->node.primitive != ops[0].node.primitive)) return std::nullopt;
      ops.push_back(std::move(*op));
    }
    const auto operands = [&](std::size_t i) {
      Tensors all;
      for (const Producer& op : ops) all.push_back(op[i]);
      return all;
    };
    const Node& node = ops[0].node;
    if (node.is(reshape_p)) return (*this)(operands(0));
    if (node.is(slice_p) && are_all_same(operands(0))) return picked(ops);
    const auto is_alike = [&](const Producer& op) {
      return is_same_operation(op.node, node) && op[0].dtype() == ops[0][0].dtype();
    };
    if (!node.primitive->elementwise || !std::ranges::all_of(ops, is_alike)) return std::nullopt;
    Tensors stacked;
    for (std::size_t i = 0; i < ops[0].operands.size(); ++i) {
      stacked.push_back((*this)(operands(i)));
    }
    return replay(node, stacked)[0];
  }

  static Tensor picked(const std::vector<Producer>& slices) {
    const Tensor& source = slices[0][0];
    std::vector<std::int64_t> offsets;
    offsets.reserve(slices.size());
    for (const Producer& op : slices) {
      offsets.push_back(row_major(source.shape()).windowed(op.node.get<Window>()).offset);
    }
    const Tensor index = tensor(offsets);
    if (is_same_tensor(index, arange(index.size()))) return slice(flatten(source), 0, index.size());
    return rows_at(flatten(source), index);
  }

  TraversalBudget budget_;
};

struct FormedTerm {
  Tensor x;
  RowForm form;
};

bool are_alike(const RowForm& a, const RowForm& b) {
  const std::vector<RowId> parts = a.parts_of(a.root());
  return parts == b.parts_of(b.root()) && std::ranges::all_of(parts, [&](RowId id) {
           const RowValue& x = a[id];
           const RowValue& y = b[id];
           if (x.kind != y.kind || x.kind == RowValue::Kind::opaque) return false;
           if (x.kind == RowValue::Kind::map) {
             return is_same_operation(x.node, y.node) && x.operands == y.operands;
           }
           if (x.kind <= RowValue::Kind::column) return x.value.dtype() == y.value.dtype();
           return is_same_tensor(x.value, y.value);
         });
}

// The rows of all the terms, one after another.
Tensor joined_rows(const std::list<FormedTerm>& terms) {
  std::vector<std::int64_t> owners;
  std::int64_t next = 0;
  for (const FormedTerm& term : terms) owners.insert(owners.end(), term.form.rows(), next++);
  const Tensor owner = tensor(owners);
  const RowForm& first = terms.front().form;
  ScalarStacker stacker;
  std::map<RowId, Tensor> made;
  for (const RowId id : first.parts_of(first.root())) {
    const auto all = [&](Tensor RowValue::* field) {
      Tensors values;
      for (const FormedTerm& term : terms) values.push_back(term.form[id].*field);
      return values;
    };
    const RowValue& x = first[id];
    if (x.kind == RowValue::Kind::scalar) {
      const Tensor table = stacker(all(&RowValue::value));
      made[id] = table.ndim() == 0 ? table : rows_at(table, owner);
    } else if (x.kind == RowValue::Kind::column) {
      made[id] = concatenate(all(&RowValue::value));
    } else if (x.kind == RowValue::Kind::map) {
      Tensors operands;
      for (const RowId operand : x.operands) operands.push_back(made.at(operand));
      made[id] = replay(x.node, operands)[0];
    } else {
      const Tensor data = concatenate(all(&RowValue::data));
      made[id] = x.kind == RowValue::Kind::lookup ? rows_at(x.value, data) : matmul(data, x.value);
    }
  }
  return broadcast_to(made.at(first.root()), owner.shape());
}

}  // namespace

std::vector<bool> added_sums(const Program& program) {
  std::vector<int> uses(program.types.size());
  for (const ValueId id : program.outputs) ++uses[id];
  for (const Node& node : program.nodes) {
    for (const ValueId id : node.inputs) ++uses[id];
  }
  std::vector<bool> is_added(program.types.size());
  std::vector<bool> sums(program.types.size());
  is_added[program.outputs[0]] = true;
  for (auto node = program.nodes.rbegin(); node != program.nodes.rend(); ++node) {
    if (node->outputs.size() != 1) continue;
    const ValueId id = node->outputs[0];
    if (!is_added[id] || uses[id] != 1 || program.types[id] != Type{}) continue;
    sums[id] = node->is(sum_p) && program.types[node->inputs[0]].size() > 1;
    for (const ValueId input : node->inputs) is_added[input] = node->is(add_p);
  }
  if (std::cmp_less(std::ranges::count(sums, true), fewest_like_sums)) {
    sums.assign(sums.size(), false);
  }
  return sums;
}

Tensor total_of_terms(const Tensors& terms, RowSums& sums, DataValues& data) {
  std::vector<std::list<FormedTerm>> kinds;
  std::optional<Tensor> total;
  const auto add = [&](const Tensor& more) { total = total ? *total + more : more; };
  for (const Tensor& x : terms) {
    FormedTerm term{x, RowForm(x, data)};
    const auto kind = std::ranges::find_if(
        kinds, [&](const auto& known) { return are_alike(known.front().form, term.form); });
    if (kind != kinds.end()) {
      kind->push_back(std::move(term));
    } else if (kinds.size() < most_kinds_of_sum) {
      kinds.emplace_back().push_back(std::move(term));
    } else {
      add(sums.total(x));
    }
  }
  for (const std::list<FormedTerm>& kind : kinds) {
    const std::optional<Tensor> together =
        kind.size() >= fewest_like_sums ? sums.reduced(joined_rows(kind)) : std::nullopt;
    if (together) {
      add(*together);
    } else {
      for (const FormedTerm& term : kind) add(sums.total(term.x));
    }
  }
  return total.value();
}

}  // namespace credence::detail
