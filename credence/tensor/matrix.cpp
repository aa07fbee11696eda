#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/gemm.hpp>
#include <credence/tensor/detail/matrices.hpp>
#include <credence/tensor/detail/primitives.hpp>
#include <credence/tensor/detail/promotion.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/matrix.hpp>
#include <credence/tensor/reduction.hpp>

namespace credence {
namespace detail {
namespace {

Tensor product(const Tensor& a, const Tensor& b, Transposed transposed) {
  return apply(matmul_p, {a, b}, transposed);
}

Types infer_matmul(const InferCall& call) {
  const auto& [left, right] = call.get<Transposed>();
  const Shape& a = call[0].shape;
  const Shape& b = call[1].shape;
  if (!may_equal(a[left ? -2 : -1], b[right ? -1 : -2])) {
    fail<ShapeError>("matmul: the inner sizes of {} and {} differ.", a, b);
  }
  const Shape matrix{a[left ? -1 : -2], b[right ? -2 : -1]};
  return {{broadcast_for("matmul", batch_of(a), batch_of(b)) + matrix, call[0].dtype}};
}

Tangents matmul_jvp(const JvpCall& call) {
  const auto& transposed = call.get<Transposed>();
  const Tangent& da = call.tangents[0];
  const Tangent& db = call.tangents[1];
  return {add_tangents(da ? product(*da, call.inputs[1], transposed) : Tangent(),
                       db ? product(call.inputs[0], *db, transposed) : Tangent())};
}

Tangents matmul_transpose(const TransposeCall& call) {
  const auto& [left, right] = call.get<Transposed>();
  const Tensor& upstream = call.cotangent();
  if (call.is_linear(0)) {
    const Tensor& b = call.constant(1);
    return {left ? product(b, upstream, {right, true}) : product(upstream, b, {false, !right}), {}};
  }
  const Tensor& a = call.constant(0);
  return {{}, right ? product(upstream, a, {true, left}) : product(a, upstream, {!left, false})};
}

void require_same_size(const char* function, const Tensor& a, int a_axis, const Tensor& b,
                       int b_axis) {
  if (may_equal(a.shape(a_axis), b.shape(b_axis))) return;
  fail<ShapeError>("{}: the shapes {} and {} do not fit: the sizes {} and {} must be equal.",
                   function, a.shape(), b.shape(), a.shape(a_axis), b.shape(b_axis));
}

// For each entry of a matrix, how far it lies above the main diagonal.
Tensor diagonal_numbers(const Tensor& matrix, const char* function) {
  require_axes(matrix.shape(), 2, function, "the argument");
  return arange(known_size(matrix.shape(), -1, function)) -
         expand_dims(arange(known_size(matrix.shape(), -2, function)), 1);
}

Tensor zero_like(const Tensor& x) { return zeros({}, x.dtype()); }

}  // namespace

constinit const Primitive matmul_p{.name = "matmul",
                                   .infer = infer_matmul,
                                   .kernel = matmul_kernel,
                                   .jvp = matmul_jvp,
                                   .transpose = matmul_transpose,
                                   .batch = batch_by_broadcasting};

}  // namespace detail

using detail::require_axes;

Tensor matmul(const Tensor& a, const Tensor& b) {
  require_axes(a.shape(), 1, "matmul", "the left operand");
  require_axes(b.shape(), 1, "matmul", "the right operand");
  detail::require_same_size("matmul", a, -1, b, b.ndim() == 1 ? -1 : -2);
  if (a.ndim() == 1) return squeeze(matmul(expand_dims(a, 0), b), b.ndim() == 1 ? -1 : -2);
  if (b.ndim() == 1) return squeeze(matmul(a, expand_dims(b, 1)), -1);
  if (a.ndim() > 2 && b.ndim() == 2 && !detail::has_symbol(a.shape())) {
    // One tall product, so that the gradient in `b` needs no sum over the batch.
    const Shape rows = detail::drop_last(a.shape(), 1);
    return reshape(matmul(reshape(a, {rows.element_count(), a.shape(-1)}), b),
                   rows + b.shape().last(1));
  }
  const detail::Tensors both = promote_all({a, b}, detail::AtLeast::integer);
  return detail::product(both[0], both[1], {});
}

Tensor matvec(const Tensor& matrix, const Tensor& vector) {
  require_axes(matrix.shape(), 2, "matvec", "the matrix");
  require_axes(vector.shape(), 1, "matvec", "the vector");
  detail::require_same_size("matvec", matrix, -1, vector, -1);
  if (matrix.ndim() == 2 && vector.ndim() > 1) return matmul(vector, transpose(matrix));
  return squeeze(matmul(matrix, expand_dims(vector, -1)), -1);
}

Tensor vecdot(const Tensor& a, const Tensor& b) {
  require_axes(a.shape(), 1, "vecdot", "the left operand");
  require_axes(b.shape(), 1, "vecdot", "the right operand");
  detail::require_same_size("vecdot", a, -1, b, -1);
  return sum(a * b, -1);
}

Tensor outer(const Tensor& a, const Tensor& b) {
  require_axes(a.shape(), 1, "outer", "the left operand");
  require_axes(b.shape(), 1, "outer", "the right operand");
  return expand_dims(a, -1) * expand_dims(b, -2);
}

Tensor scale_rows(const Tensor& scale, const Tensor& matrix) {
  require_axes(scale.shape(), 1, "scale_rows", "the scale");
  require_axes(matrix.shape(), 2, "scale_rows", "the matrix");
  detail::require_same_size("scale_rows", scale, -1, matrix, -2);
  return expand_dims(scale, -1) * matrix;
}

Tensor diag(const Tensor& vector) {
  require_axes(vector.shape(), 1, "diag", "the argument");
  const Tensor on_diagonal = eye(detail::known_size(vector.shape(), -1, "diag"), DType::boolean);
  return where(on_diagonal, expand_dims(vector, -1), detail::zero_like(vector));
}

Tensor diagonal(const Tensor& matrix) {
  require_axes(matrix.shape(), 2, "diagonal", "the argument");
  const std::int64_t rows = detail::known_size(matrix.shape(), -2, "diagonal");
  const std::int64_t columns = detail::known_size(matrix.shape(), -1, "diagonal");
  const Tensor flat = reshape(matrix, detail::batch_of(matrix.shape()) + Shape{rows * columns});
  return slice(flat, 0, std::min(rows, columns) * columns, {.axis = -1, .step = columns + 1});
}

Tensor trace(const Tensor& matrix) {
  require_axes(matrix.shape(), 2, "trace", "the argument");
  return sum(diagonal(matrix), -1);
}

Tensor tril(const Tensor& matrix, int offset) {
  return where(detail::diagonal_numbers(matrix, "tril") <= offset, matrix,
               detail::zero_like(matrix));
}

Tensor triu(const Tensor& matrix, int offset) {
  return where(detail::diagonal_numbers(matrix, "triu") >= offset, matrix,
               detail::zero_like(matrix));
}

}  // namespace credence
