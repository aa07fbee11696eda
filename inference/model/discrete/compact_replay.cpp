#include <credence/inference/model/discrete/compact_replay.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

Tensor with_axes(const Tensor& x, int ndim) {
  return reshape(x, unit_shape(ndim - x.ndim()) + x.shape());
}

// What `x`, which broadcasts to `from`, becomes if the way to `to` only moves axes of size 1.
std::optional<Tensor> with_unit_axes_moved(const Tensor& x, const Shape& from, const Shape& to) {
  if (x.size() == 1) return reshape(x, {});
  const Shape own = with_axes(x, from.ndim()).shape();
  Dims sizes;
  int next = 0;
  for (const std::int64_t size : to) {
    while (size != 1 && next < from.ndim() && from[next] == 1) ++next;
    if (size != 1 && (next == from.ndim() || from[next] != size)) return std::nullopt;
    sizes.push_back(size == 1 ? 1 : own[next++]);
  }
  return reshape(x, Shape(sizes));
}

}  // namespace

Tensors replay_compactly(const Program& program, const Node& node, Tensors operands) {
  const auto shape = [&](int i) -> const Shape& { return program.types[node.inputs[i]].shape; };
  if (node.outputs.size() == 1 && program.types[node.outputs[0]].size() > 0) {
    if (node.primitive->elementwise || node.is(check_index_p)) return replay(node, operands);
    if (node.is(broadcast_p)) return operands;
    if (node.is(gather_p)) {
      return replay(node,
                    {broadcast_to(operands[0], shape(0)), with_axes(operands[1], shape(1).ndim())});
    }
    if (node.is(reshape_p)) {
      const Shape& to = program.types[node.outputs[0]].shape;
      if (const auto moved = with_unit_axes_moved(operands[0], shape(0), to)) return {*moved};
    }
  }
  for (int i = 0; i < node.inputs.size(); ++i) operands[i] = broadcast_to(operands[i], shape(i));
  return replay(node, operands);
}

}  // namespace credence::detail
