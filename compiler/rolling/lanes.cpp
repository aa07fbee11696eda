#include <algorithm>
#include <credence/compiler/rolling/check_rows.hpp>
#include <credence/compiler/rolling/lanes.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>
#include <credence/tensor/reduction.hpp>

namespace credence::detail::rolling {
namespace {

Shape lanes_of(const std::vector<Batch>& operands) {
  Shape lanes;
  for (const Batch& operand : operands) lanes = broadcast_shapes(lanes, operand.lanes);
  return lanes;
}

// With one axis for all of `lanes`.
Tensor listed(const Batch& x, const Shape& lanes) {
  return reshaped(x.filled(lanes), Shape{lanes.element_count()} + x.element());
}

Batch unlisted(const Tensor& list, const Shape& lanes) {
  return {reshaped(list, lanes + drop_first(list.shape(), 1)), lanes};
}

void check_lanes(const Dataflow& flow, const Pack& pack, const std::vector<Batch>& operands) {
  std::vector<Attributes> messages;
  for (const std::int64_t member : pack.cells) {
    messages.push_back(flow.statements[member].node->attributes());
  }
  check_rows(listed(operands[0], pack.lanes), listed(operands[1], pack.lanes), std::move(messages));
}

// Lookups in a shared table are one lookup by a longer index, as `take` records it.
std::optional<Batch> as_one_lookup(const Node& node, const Batch& table, const Batch& indices) {
  const int axis = node.get<OnAxis>().axis;
  const Shape each = indices.element();
  const Shape column = unit_shape(each.ndim()).with(axis, each[axis]);
  if (table.lanes.ndim() > 0 || each != column) return std::nullopt;
  const Tensor all = reshaped(indices.value, column.with(axis, indices.value.size()));
  const Shape& shape = table.value.shape();
  const Tensor rows = reshaped(replay(node, {table.value, all})[0],
                               shape.first(axis) + Shape{indices.lanes.element_count()} +
                                   drop_first(shape.with(axis, each[axis]), axis));
  return unlisted(moveaxis(rows, axis, 0), indices.lanes);
}

// Products with a shared matrix are one tall product.
std::optional<Batch> as_one_product(const Node& node, const Batch& a, const Batch& b) {
  const bool varies_left = a.lanes.ndim() > 0;
  const Batch& varying = varies_left ? a : b;
  const Batch& shared = varies_left ? b : a;
  if (shared.lanes.ndim() > 0 || a.element().ndim() != 2 || b.element().ndim() != 2) {
    return std::nullopt;
  }
  // A varying right operand becomes the left one, as a b = (b' a')'.
  const auto [left, right] = node.get<Transposed>();
  const ZerosWin zeros = as_matrix_product(*node.primitive).value();
  const auto flipped = [](const Tensor& x) {
    if (x.shape(-1) > 1 && x.shape(-2) > 1) return matrix_transpose(x);
    return reshaped(x, drop_last(x.shape(), 2) + Shape{x.shape(-1), x.shape(-2)});
  };
  const Tensor rows = (varies_left ? left : !right) ? flipped(varying.value) : varying.value;
  const Shape outer = drop_last(rows.shape(), 1);
  const Tensor tall = matrix_product(reshaped(rows, {outer.element_count(), rows.shape(-1)}),
                                     shared.value, {false, varies_left ? right : !left},
                                     varies_left ? zeros : ZerosWin{zeros.right, zeros.left});
  const Tensor product = reshaped(tall, outer + tall.shape().last(1));
  return Batch{varies_left ? product : flipped(product), varying.lanes};
}

std::vector<Batch> batch_lanes(const Node& node, const std::vector<Batch>& operands) {
  const Shape lanes = lanes_of(operands);
  std::vector<Batch> results;
  Tensors inputs;
  std::vector<bool> batched;
  if (lanes.ndim() == 0) {
    for (const Batch& operand : operands) inputs.push_back(operand.value);
    for (const Tensor& result : replay(node, inputs)) results.push_back({result});
    return results;
  }
  std::optional<Batch> whole;
  if (node.is(gather_p)) whole = as_one_lookup(node, operands[0], operands[1]);
  if (as_matrix_product(*node.primitive)) whole = as_one_product(node, operands[0], operands[1]);
  if (whole) return {*whole};
  for (const Batch& operand : operands) {
    batched.push_back(operand.lanes.ndim() > 0);
    inputs.push_back(batched.back() ? listed(operand, lanes) : operand.value);
  }
  const Call call{*node.primitive, node.attributes()};
  for (const Tensor& list : node.primitive->batch({call, inputs, batched, lanes.element_count()})) {
    results.push_back(unlisted(list, lanes));
  }
  return results;
}

Tensor aligned(const Batch& x, int ndim) {
  const Shape element = x.element();
  if (x.lanes.ndim() == 0) return x.value;
  return reshaped(x.value, x.lanes + unit_shape(ndim - element.ndim()) + element);
}

Batch sum_lanes(const Dataflow& flow, const Shape& shape, const std::vector<Operand>& operands,
                const std::vector<Batch>& terms) {
  const auto is_negated = [&](std::size_t i) { return flow.uses[operands[i].first_use].negated; };
  Batch total = is_negated(0) ? map_lanes(negative_p, {terms[0]}) : terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    total = map_lanes(is_negated(i) ? subtract_p : add_p, {total, terms[i]});
  }
  return {broadcast_to(aligned(total, shape.ndim()), total.lanes + shape), total.lanes};
}

}  // namespace

Batch map_lanes(const Primitive& primitive, const std::vector<Batch>& operands,
                const Attributes& attributes) {
  int ndim = 0;
  for (const Batch& operand : operands) ndim = std::max(ndim, operand.element().ndim());
  Tensors inputs;
  for (const Batch& operand : operands) inputs.push_back(aligned(operand, ndim));
  return {apply_all(primitive, inputs, attributes)[0], lanes_of(operands)};
}

Batch merge_block(const Statement& statement, const Batch& block, int axis, std::int64_t count) {
  if (block.lanes.ndim() == 0) {
    return merge_block(statement, {expand_dims(block.value, 0), {1}}, 0, count);
  }
  const Tensor all = block.filled(block.lanes.with(axis, count));
  const Shape element = block.element();
  Shape lanes = block.lanes.first(axis) + drop_first(block.lanes, axis + 1);
  const int outer = lanes.ndim();
  if (lanes.element_count() == 1) lanes = {};
  if (statement.is_sum) {
    const Tensor total = cast(sum(all, axis), all.dtype(), false);
    return {reshaped(total, lanes + element), lanes};
  }
  const int along = statement.node->get<OnAxis>().axis;
  const Shape joined = element.with(along, element[along] * count);
  return {reshaped(moveaxis(all, axis, outer + along), lanes + joined), lanes};
}

std::vector<Batch> run_lanes(const Dataflow& flow, const Pack& pack,
                             const std::vector<Operand>& operands,
                             const std::vector<Batch>& values) {
  const Statement& statement = flow.statements[any_member(pack)];
  const Node& node = *statement.node;
  const ScopeGuard scope(node.scope);
  if (statement.is_sum) {
    return {sum_lanes(flow, flow.program.types[node.outputs[0]].shape, operands, values)};
  }
  if (node.is(concatenate_p) && values.size() == 1) return values;
  if (node.is(check_p) && pack.cells.size() > 1) {
    check_lanes(flow, pack, values);
    return {};
  }
  if (node.primitive->elementwise && node.outputs.size() == 1) {
    return {map_lanes(*node.primitive, values, node.attributes())};
  }
  return batch_lanes(node, values);
}

}  // namespace credence::detail::rolling
