#include <algorithm>
#include <cmath>
#include <credence/compiler/passes/rewrites.hpp>
#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/chain_rule.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/reduction.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <map>
#include <numeric>

namespace credence::detail {
namespace {

using Rewritten = std::optional<Tensor>;

// A sum of smaller arrays than this is a few vector instructions, with or without concatenation.
constexpr std::int64_t fewest_to_concatenate = 64;
// A gradient accumulates as a chain of additions, which leaves one term pending at a time. Giving
// up on bushier sums keeps the search short, as it runs at every addition.
constexpr std::size_t most_pending_terms = 1;
// An unrolled `cumsum` has a few nodes for each position, so only a short one costs less than a
// call.
constexpr std::int64_t longest_unrolled_cumsum = 8;

// The first operand of the node that made `x`, if that applies `primitive`.
Rewritten operand_if_made_by(const Primitive& primitive, const Tensor& x) {
  if (is_concrete(x)) return std::nullopt;
  const Trace& trace = *x.impl().trace->trace;
  const Node* node = trace.producer(x.impl().id);
  if (node == nullptr || !node->is(primitive)) return std::nullopt;
  return trace.tensor_at(node->inputs[0]);
}

// The smallest tensor that is known to broadcast to `x`.
Tensor broadcast_source(const Tensor& x) {
  const Tensor source = operand_if_made_by(broadcast_p, x).value_or(x);
  return is_concrete(source) && source.size() == 1 ? reshape(source, {}) : source;
}

std::optional<double> literal_of(const Tensor& x) {
  return is_literal(x) ? std::optional(x.item<double>()) : std::nullopt;
}

Rewritten simplify_product(const Tensor& a, const Tensor& b) {
  for (const auto& [factor, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (literal_of(factor) == 1) return other;
    if (literal_of(factor) == -1) return -other;
  }
  return std::nullopt;
}

// A zero tangent needs no protection from a factor that is known to be finite.
Rewritten simplify_tangent_product(const Tensor& tangent, const Tensor& partial) {
  const std::optional<double> known_tangent = literal_of(tangent);
  const std::optional<double> known_partial = literal_of(partial);
  if (known_tangent == 0) return tangent;
  if (known_tangent || (known_partial && std::isfinite(*known_partial))) return tangent * partial;
  return std::nullopt;
}

// Where a zero of either factor wins, a finite literal settles which.
Rewritten simplify_chained_product(const Tensor& a, const Tensor& b) {
  for (const Tensor& factor : {a, b}) {
    const std::optional<double> known = literal_of(factor);
    if (known && std::isfinite(*known)) return *known == 0 ? factor : a * b;
  }
  return std::nullopt;
}

// The result may have a smaller shape than the operation's, and is then broadcast.
Rewritten simplify_elementwise(const Call& call, const Tensors& in) {
  const Primitive* primitive = &call.primitive;
  if (primitive == &stop_gradient_p) return in[0];
  if (primitive == &cast_p && call.get<ToDType>().dtype == in[0].dtype()) return in[0];
  if (primitive == &negative_p) return operand_if_made_by(negative_p, in[0]);
  if (primitive == &multiply_p) return simplify_product(in[0], in[1]);
  if (primitive == &tangent_times_p) return simplify_tangent_product(in[0], in[1]);
  if (primitive == &tangents_times_p || primitive == &chain_times_p) {
    return simplify_chained_product(in[0], in[1]);
  }
  if (primitive == &where_p && is_literal(in[0])) return in[0].item<bool>() ? in[1] : in[2];
  if (in.size() != 2) return std::nullopt;

  const std::optional<double> right = literal_of(in[1]);
  if (primitive == &subtract_p && right == 0 && !std::signbit(*right)) return in[0];
  if ((primitive == &divide_p || primitive == &pow_p) && right == 1) return in[0];
  if (primitive == &pow_p && right == 2) return in[0] * in[0];
  if (primitive == &pow_p && right == -1) return 1 / in[0];
  return std::nullopt;
}

// Broadcasts move outwards, so that each operation runs once for each distinct value.
Rewritten rewrite_elementwise(const Call& call, std::span<const Tensor> inputs) {
  Tensors compact;
  bool smaller = false;
  for (const Tensor& input : inputs) {
    compact.push_back(broadcast_source(input));
    smaller = smaller || compact.back().shape() != input.shape();
  }
  const Rewritten result = smaller ? apply_all(call.primitive, compact, call.attributes)[0]
                                   : simplify_elementwise(call, compact);
  if (!result) return std::nullopt;
  return lazy_broadcast(*result, infer(call.primitive, inputs, call.attributes)[0].shape);
}

// The gradient of `unstack` adds up arrays that are each 0 but for one slice. Once the slices cover
// the whole, that is a concatenation, and takes time in proportion to one array, not to all of
// them.
Rewritten sum_to_concatenation(const Tensor& a, const Tensor& b) {
  std::map<std::int64_t, Tensor> slices;  // by where they start
  int axis = -1;
  std::int64_t covered = 0;
  for (Tensors pending{a, b}; !pending.empty();) {
    const Tensor term = pending.back();
    pending.pop_back();
    if (is_concrete(term) || term.shape() != a.shape()) return std::nullopt;
    const Trace& trace = *term.impl().trace->trace;
    const Node* node = trace.producer(term.impl().id);
    if (node != nullptr && node->is(add_p) && pending.size() <= most_pending_terms) {
      for (const ValueId id : node->inputs) pending.push_back(trace.tensor_at(id));
      continue;
    }
    if (node == nullptr || !node->is(embed_p)) return std::nullopt;
    const Tensor piece = trace.tensor_at(node->inputs[0]);
    const auto own = static_cast<int>(std::ranges::mismatch(piece.shape(), a.shape()).in1 -
                                      piece.shape().begin());
    if (own == a.ndim() || (axis >= 0 && own != axis) ||
        piece.shape().with(own, a.shape(own)) != a.shape() || node->get<Window>().steps[own] != 1 ||
        !slices.emplace(node->get<Window>().starts[own], piece).second) {
      return std::nullopt;
    }
    axis = own;
  }
  Tensors parts;
  for (const auto& [start, piece] : slices) {
    if (start != covered) return std::nullopt;
    covered += parts.emplace_back(piece).shape(axis);
  }
  return covered == a.shape(axis) ? Rewritten(concatenate(parts, axis)) : std::nullopt;
}

// A sum along an axis that was broadcast is a product.
Rewritten rewrite_sum(const Tensor& x, const std::vector<int>& axes, const Shape& shape) {
  const Rewritten source = operand_if_made_by(broadcast_p, x);
  if (!source || x.size() == 0) return std::nullopt;
  const Tensor aligned = reshape(*source, unit_shape(x.ndim() - source->ndim()) + source->shape());
  std::int64_t repeats = 1;
  for (const int axis : axes) repeats *= x.shape(axis) / aligned.shape(axis);
  return lazy_broadcast(sum(aligned, axes) * repeats, shape);
}

// Running sums along a short axis, as additions.
Rewritten rewrite_cumsum(const Tensor& x, OnAxis along) {
  if (x.dtype() != DType::float64 || x.size() == 0 ||
      x.shape(along.axis) > longest_unrolled_cumsum) {
    return std::nullopt;
  }
  Tensors sums = unstack(x, along.axis);
  if (along.reverse) std::ranges::reverse(sums);
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  if (along.reverse) std::ranges::reverse(sums);
  return stack(sums, along.axis);
}

// The matrices of which `x` is the transpose, unless the prelude can transpose them once for all.
Rewritten transposed_source(const Tensor& x) {
  const Rewritten source = x.impl().bound ? std::nullopt : operand_if_made_by(transpose_p, x);
  if (!source || x.ndim() < 2) return std::nullopt;
  std::vector<int> swapped(x.ndim());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[x.ndim() - 2], swapped[x.ndim() - 1]);
  const Node* node = x.impl().trace->trace->producer(x.impl().id);
  return node->get<OnAxes>().axes == swapped ? source : std::nullopt;
}

// A product reads a transposed operand in place.
Rewritten rewrite_product(const Tensor& a, const Tensor& b, Transposed transposed, ZerosWin zeros) {
  if (const Rewritten source = transposed_source(a)) {
    return matrix_product(*source, b, {!transposed.left, transposed.right}, zeros);
  }
  if (const Rewritten source = transposed_source(b)) {
    return matrix_product(a, *source, {transposed.left, !transposed.right}, zeros);
  }
  return expand_matmul(a, b, transposed, zeros);
}

Rewritten rewrite_single(const Call& call, std::span<const Tensor> inputs) {
  const Primitive* primitive = &call.primitive;
  if (primitive == &add_p && inputs[0].ndim() > 0 && inputs[0].size() >= fewest_to_concatenate) {
    if (Rewritten whole = sum_to_concatenation(inputs[0], inputs[1])) return whole;
  }
  if (primitive->elementwise) return rewrite_elementwise(call, inputs);
  if (const std::optional<ZerosWin> zeros = as_matrix_product(*primitive)) {
    return rewrite_product(inputs[0], inputs[1], call.get<Transposed>(), *zeros);
  }

  if (primitive->name == "cumsum") return rewrite_cumsum(inputs[0], call.get<OnAxis>());

  const bool rearranges = primitive == &reshape_p || primitive == &transpose_p ||
                          primitive == &slice_p || primitive == &gather_p;
  if (!rearranges && primitive != &broadcast_p && primitive != &sum_p) return std::nullopt;
  const Tensor& x = inputs[0];
  const Shape shape = infer(call.primitive, inputs, call.attributes)[0].shape;
  if (primitive == &sum_p) {
    if (x.size() == shape.element_count() && x.size() > 0) return reshape(x, shape);
    return rewrite_sum(x, call.get<OnAxes>().axes, shape);
  }
  if (const Rewritten source = operand_if_made_by(broadcast_p, x)) {
    if (!rearranges) return lazy_broadcast(*source, shape);
    if (source->size() == 1) return lazy_broadcast(reshape(*source, {}), shape);
  }
  if (primitive == &reshape_p) {
    if (const Rewritten source = operand_if_made_by(reshape_p, x)) return reshape(*source, shape);
  }
  return std::nullopt;
}

}  // namespace

Tensor lazy_broadcast(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape || !is_concrete(x)) return broadcast_to(x, shape);
  return active_traces().back()->append({broadcast_p, ToShape{shape}}, {&x, 1})[0];
}

Tensors rewrite(Trace& trace, const Call& call, std::span<const Tensor> inputs) {
  if (const Rewritten result = rewrite_single(call, inputs)) return {*result};
  return trace.append(call, inputs);
}

}  // namespace credence::detail
