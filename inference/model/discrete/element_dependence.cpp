#include <algorithm>
#include <credence/inference/model/discrete/element_dependence.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>

namespace credence::detail {
namespace {

using Marks = std::unordered_map<ValueId, Tensor>;  // one half of the dependence of values with any

Tensor across(const Tensor& marks, const Axes& axes) {
  return maximum(max(marks, axes, {.keepdims = true}), 0);
}

// The rule for one node. Where it knows no better, every result depends on all of every operand.
class Rule {
 public:
  Rule(const Trace* trace, const Program& program, const Node& node, const Marks& marks)
      : trace_(trace), program_(program), node_(node), marks_(marks) {}

  Tensors apply() const {
    const Attributes& attributes = node_.attributes();
    if (const auto* custom = std::get_if<Custom>(&attributes)) return through(*custom->body);
    if (node_.outputs.size() == 1) {
      if (const std::optional<Tensor> result = known_rule()) return {*result};
    }
    Tensor all = 0.0;
    for (const ValueId id : node_.inputs) {
      if (marks_.contains(id)) all = maximum(all, max(marks_.at(id)));
    }
    return Tensors(node_.outputs.size(), all);
  }

 private:
  Tensor input(int i) const {
    const ValueId id = node_.inputs[i];
    return marks_.contains(id) ? marks_.at(id) : zeros(program_.types[id].shape);
  }

  std::optional<Tensor> known_rule() const {
    if (node_.primitive->elementwise || node_.is(check_index_p)) {
      Tensor merged = 0.0;
      for (const ValueId id : node_.inputs) {
        if (marks_.contains(id)) merged = maximum(merged, marks_.at(id));
      }
      return merged;
    }
    for (const Primitive* moves :
         {&broadcast_p, &reshape_p, &transpose_p, &slice_p, &embed_p, &concatenate_p}) {
      if (!node_.is(*moves)) continue;
      Tensors inputs;
      for (int i = 0; i < node_.inputs.size(); ++i) inputs.push_back(input(i));
      return replay(node_, inputs)[0];
    }
    if (node_.is(sum_p) || node_.is(max_p) || node_.is(min_p)) {
      return reshape(across(input(0), node_.get<OnAxes>().axes),
                     program_.types[node_.outputs[0]].shape);
    }
    if (node_.is(gather_p)) return maximum(gathered(), input(1));
    if (as_matrix_product(*node_.primitive)) {
      const auto [left, right] = node_.get<Transposed>();
      return maximum(across(left ? matrix_transpose(input(0)) : input(0), -1),
                     across(right ? matrix_transpose(input(1)) : input(1), -2));
    }
    if (node_.primitive->name == solve_triangular_p.name) {
      return maximum(across(input(0), {-2, -1}), across(input(1), -2));
    }
    if (node_.is(cholesky_p) || node_.is(cholesky_or_nan_p)) return across(input(0), {-2, -1});
    // Running sums and sorting keep to their lanes.
    if (const auto* lane = std::get_if<OnAxis>(&node_.attributes());
        lane != nullptr && node_.inputs.size() == 1) {
      return across(input(0), lane->axis);
    }
    return std::nullopt;
  }

  Tensor gathered() const {
    if (!marks_.contains(node_.inputs[0])) return 0.0;
    if (trace_ != nullptr) {
      const Tensor index = trace_->tensor_at(node_.inputs[1]);
      if (is_concrete(index) || index.impl().bound) return replay(node_, {input(0), index})[0];
    }
    return across(input(0), node_.get<OnAxis>().axis);
  }

  Tensors through(const Program& body) const;

  const Trace* trace_;  // none inside a body
  const Program& program_;
  const Node& node_;
  const Marks& marks_;
};

void follow(const Trace* trace, const Program& program, const Node& node, Marks& marks) {
  if (std::ranges::none_of(node.inputs, [&](ValueId id) { return marks.contains(id); })) return;
  const Tensors results = Rule(trace, program, node, marks).apply();
  for (int i = 0; i < node.outputs.size(); ++i) {
    const Shape& shape = program.types[node.outputs[i]].shape;
    marks[node.outputs[i]] = broadcast_to(astype(results[i], DType::float64), shape);
  }
}

Tensors Rule::through(const Program& body) const {
  Marks inner;
  for (int i = 0; i < node_.inputs.size(); ++i) {
    if (marks_.contains(node_.inputs[i])) inner[body.inputs[i]] = marks_.at(node_.inputs[i]);
  }
  for (const Node& node : body.nodes) follow(nullptr, body, node, inner);
  Tensors results;
  for (const ValueId id : body.outputs) results.push_back(inner.try_emplace(id, 0.0).first->second);
  return results;
}

}  // namespace

ElementDependence ElementDependence::of_site(const Shape& shape) {
  const auto count = static_cast<double>(shape.element_count());
  const Tensor positions = reshape(arange(count), shape);
  return {positions + 1, count - positions};
}

Tensor ElementDependence::are_single(std::int64_t count) const {
  return all(up == 0 || up + down == count + 1);
}

Tensor ElementDependence::indices() const {
  return astype(flatten(maximum(up - 1, 0)), DType::int64);
}

void propagate_dependence(const Trace& trace, const Program& program,
                          const std::vector<const Node*>& nodes, Dependences& known) {
  Marks up;
  Marks down;
  for (const auto& [id, each] : known) std::tie(up[id], down[id]) = std::tie(each.up, each.down);
  for (const Node* node : nodes) follow(&trace, program, *node, up);
  for (const Node* node : nodes) follow(&trace, program, *node, down);
  for (const auto& [id, marks] : up) known[id] = {marks, down.at(id)};
}

}  // namespace credence::detail
