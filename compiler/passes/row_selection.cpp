#include <algorithm>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/row_selection.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/trace.hpp>

namespace credence::detail {
namespace {

constexpr int no_row_axis = -1;

// The axis of each operand that runs along `axis` of the result. None if the node mixes rows.
std::optional<std::vector<int>> row_axes(const Program& program, const Node& node, int axis,
                                         std::int64_t total) {
  if (node.outputs.size() != 1) return std::nullopt;
  const Shape& result = program.types[node.outputs[0]].shape;
  const int from_end = result.ndim() - axis;
  const auto operand = [&](int i) -> const Shape& { return program.types[node.inputs[i]].shape; };
  std::vector<int> axes;
  for (int i = 0; i < node.inputs.size(); ++i) {
    const int aligned = operand(i).ndim() - from_end;
    axes.push_back(aligned >= 0 && operand(i)[aligned] != 1 ? aligned : no_row_axis);
  }
  if (node.primitive->elementwise || node.is(broadcast_p) || node.is(check_index_p)) return axes;
  if (node.is(concatenate_p) && node.get<OnAxis>().axis != axis) return axes;
  if (node.is(gather_p)) {
    if (node.get<OnAxis>().axis == axis) axes[0] = no_row_axis;
    return axes;
  }
  if (node.is(matmul_p)) {
    const auto [left, right] = node.get<Transposed>();
    if (from_end == 2) axes = {operand(0).ndim() - (left ? 1 : 2), no_row_axis};
    if (from_end == 1) axes = {no_row_axis, operand(1).ndim() - (right ? 2 : 1)};
    return axes;
  }
  if (node.is(solve_triangular_p) && from_end != 2) {
    if (from_end == 1) axes[0] = no_row_axis;
    return axes;
  }
  if ((node.is(cholesky_p) || node.is(cholesky_or_nan_p)) && from_end > 2) return axes;
  if (const auto* lane = std::get_if<OnAxis>(&node.attributes())) {  // running sums and sorting
    if (node.inputs.size() == 1 && operand(0) == result && lane->axis != axis) return axes;
  }
  if (node.is(slice_p) || node.is(embed_p)) {
    const auto& window = node.get<Window>();
    if (window.starts[axis] == 0 && window.steps[axis] == 1 && operand(0)[axis] == result[axis]) {
      return axes;
    }
  }
  if (node.is(transpose_p)) return std::vector{node.get<OnAxes>().axes[axis]};
  const bool reduces = node.is(sum_p) || node.is(max_p) || node.is(min_p);
  if (!reduces && !node.is(reshape_p)) return std::nullopt;
  for (int i = 0, kept = 0; i < operand(0).ndim(); ++i) {
    if (reduces ? std::ranges::count(node.get<OnAxes>().axes, i) == 0 && kept++ == axis
                : operand(0)[i] % total == 0 &&
                      operand(0).first(i).element_count() == result.first(axis).element_count()) {
      return std::vector{i};
    }
  }
  return std::nullopt;
}

}  // namespace

RowSelection::RowSelection(const Program& program, std::int64_t total,
                           const std::vector<Rows>& wanted)
    : program_(program),
      total_(std::max<std::int64_t>(total, 1)),
      wanted_(program.types.size(), no_row_axis),
      axes_(program.nodes.size()),
      taken_(program.types.size()) {
  for (const auto& [id, axis] : wanted) wanted_[id] = axis;
  for (std::size_t index = program.nodes.size(); index-- > 0;) {
    const Node& node = program.nodes[index];
    if (node.outputs.size() != 1 || !is_wanted(node.outputs[0])) continue;
    axes_[index] = row_axes(program, node, wanted_[node.outputs[0]], total_);
    for (int i = 0; axes_[index] && i < node.inputs.size(); ++i) {
      wanted_[node.inputs[i]] = std::max(wanted_[node.inputs[i]], (*axes_[index])[i]);
    }
  }
}

bool RowSelection::is_wanted(ValueId id) const { return wanted_[id] != no_row_axis; }

Tensor RowSelection::rows_of(const Rows& which, const Tensor& whole, const Tensor& rows) const {
  const auto [id, axis] = which;
  if (axis == no_row_axis) return whole;
  if (taken_[id] && wanted_[id] == axis) return *taken_[id];
  const std::int64_t each = whole.shape(axis) / total_;
  return take(whole, each == 1 ? rows : flatten((expand_dims(rows, 1) * each) + arange(each)),
              axis);
}

void RowSelection::record(std::size_t index, const Tensors& inputs, const Tensor& rows) {
  const std::optional<std::vector<int>>& along = axes_[index];
  if (!along) return;
  const Node& node = program_.nodes[index];
  const ValueId id = node.outputs[0];
  Tensors operands;
  for (int i = 0; i < node.inputs.size(); ++i) {
    operands.push_back(rows_of({node.inputs[i], (*along)[i]}, inputs[i], rows));
  }
  const Shape& whole = program_.types[id].shape;
  const Shape narrowed = whole.with(wanted_[id], whole[wanted_[id]] / total_ * rows.size());
  Attributes attributes = node.attributes();
  if (auto* to = std::get_if<ToShape>(&attributes)) to->shape = narrowed;
  if (auto* window = std::get_if<Window>(&attributes)) window->shape = narrowed;
  taken_[id] = apply_all(*node.primitive, operands, attributes)[0];
}

Program take_rows(const Program& program, int bound_inputs, int axis, std::int64_t count) {
  const RowSelection::Rows output{program.outputs[0], axis};
  RowSelection selection(program, program.types[output.id].shape[axis], {output});
  // Each node is recorded whole as well, and dropped if nothing turns out to need that.
  Trace trace(Trace::Kind::body, "some rows");
  const std::vector<Type> types = program.types_of(program.inputs);
  Tensors inputs = trace.add_inputs(part(types, 0, bound_inputs));
  const Tensor rows = trace.add_input({{count}, DType::int64});
  inputs = joined(inputs, trace.add_inputs(part(types, bound_inputs)));
  std::size_t next = 0;
  const Tensors results =
      Interpreter(program).run(inputs, [&](const Node& node, const Tensors& in) {
        selection.record(next++, in, rows);
        return replay(node, in);
      });
  return remove_dead_code(trace.finish({selection.rows_of(output, results[0], rows)}),
                          Effects::drop);
}

}  // namespace credence::detail
