#include <algorithm>
#include <array>
#include <cmath>
#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/indexing.hpp>
#include <credence/tensor/kernels/gemm.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/matrix.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>
#include <credence/tensor/reduction.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <credence/tensor/types/sizes.hpp>

namespace credence {
namespace detail {
namespace {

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
  const auto times = [&](const Tensor& a, const Tensor& b) {
    return apply(call.primitive, {a, b}, call.attributes);
  };
  const Tangent& da = call.tangents[0];
  const Tangent& db = call.tangents[1];
  return {add_tangents(da ? times(*da, call.inputs[1]) : Tangent(),
                       db ? times(call.inputs[0], *db) : Tangent())};
}

Tangents matmul_transpose(const TransposeCall& call) {
  const auto& [left, right] = call.get<Transposed>();
  const ZerosWin zeros = as_matrix_product(call.primitive).value();
  const Tensor& upstream = call.cotangent();
  if (call.is_linear(0)) {
    const Tensor& b = call.constant(1);
    return {left ? matrix_product(b, upstream, {right, true}, {zeros.right, true})
                 : matrix_product(upstream, b, {false, !right}, {true, zeros.right}),
            {}};
  }
  const Tensor& a = call.constant(0);
  return {{},
          right ? matrix_product(upstream, a, {true, left}, {true, zeros.left})
                : matrix_product(a, upstream, {!left, false}, {zeros.left, true})};
}

template <class T>
bool are_finite(const T* values, std::int64_t count) {
  // Only what is not finite makes NaN of a product with 0. Totals kept apart become vectors.
  std::array<T, 16> totals{};
  std::int64_t i = 0;
  for (; i + std::ssize(totals) <= count; i += std::ssize(totals)) {
#pragma GCC unroll 16
    for (int j = 0; j < 16; ++j) totals[j] += values[i + j] * 0;
  }
  for (; i < count; ++i) totals[0] += values[i] * 0;
  return std::ranges::all_of(totals, [](T total) { return total == 0; });
}

// The whole product again, without the terms in which a zero wins.
template <class T>
void multiply_without_zeros(const KernelCall& call, ZerosWin zeros) {
  const Transposed transposed = call.get<Transposed>();
  const std::int64_t m = call.output().shape[-2];
  const std::int64_t n = call.output().shape[-1];
  const std::int64_t k = call.input(0).shape[transposed.left ? -2 : -1];
  std::vector<double> totals(m * n);
  for_each_matrix_pair(call, [&](std::int64_t first, std::int64_t second, std::int64_t out) {
    const T* a = call.read<T>(0) + (first * m * k);
    const T* b = call.read<T>(1) + (second * k * n);
    std::ranges::fill(totals, 0);
    for (std::int64_t inner = 0; inner < k; ++inner) {
      for (std::int64_t j = 0; j < n; ++j) {
        const double y = b[transposed.right ? (j * k) + inner : (inner * n) + j];
        if (zeros.right && y == 0) continue;
        for (std::int64_t i = 0; i < m; ++i) {
          const double x = a[transposed.left ? (inner * m) + i : (i * k) + inner];
          if (!zeros.left || x != 0) totals[(i * n) + j] += x * y;
        }
      }
    }
    std::ranges::transform(totals, call.write<T>() + (out * m * n),
                           [](double total) { return static_cast<T>(total); });
  });
}

// The plain product is right if it is finite, or if the operand that is no cotangent is.
template <class T>
void mend_product(const KernelCall& call, ZerosWin zeros) {
  const int partial = zeros.left ? 1 : 0;
  const bool is_right =
      zeros.left != zeros.right && call.input(partial).size() < call.output().size()
          ? are_finite(call.read<T>(partial), call.input(partial).size())
          : are_finite(call.write<T>(), call.output().size());
  if (!is_right) multiply_without_zeros<T>(call, zeros);
}

template <bool left, bool right>
constexpr Primitive cotangent_product_p{.name = "matmul",
                                        .infer = infer_matmul,
                                        .kernel =
                                            [](const KernelCall& call) {
                                              matmul_kernel(call);
                                              if (call.output().dtype == DType::float32) {
                                                mend_product<float>(call, {left, right});
                                              }
                                              if (call.output().dtype == DType::float64) {
                                                mend_product<double>(call, {left, right});
                                              }
                                            },
                                        .jvp = matmul_jvp,
                                        .transpose = matmul_transpose,
                                        .batch = batch_by_broadcasting};

// At 2 left + right.
constexpr std::array products{&matmul_p, &cotangent_product_p<false, true>,
                              &cotangent_product_p<true, false>, &cotangent_product_p<true, true>};

void require_same_size(const char* function, const Tensor& a, int a_axis, const Tensor& b,
                       int b_axis) {
  if (may_equal(a.shape(a_axis), b.shape(b_axis))) return;
  fail<ShapeError>("{}: the shapes {} and {} do not fit: the sizes {} and {} must be equal.",
                   function, a.shape(), b.shape(), a.shape(a_axis), b.shape(b_axis));
}

// For each entry of a matrix, how far it lies above the main diagonal.
Tensor diagonal_numbers(const Tensor& matrix, const char* function) {
  require_axes(matrix.shape(), 2, function, "the argument");
  return arange(matrix.shape(-1)) - expand_dims(arange(matrix.shape(-2)), 1);
}

Tensor zero_like(const Tensor& x) { return zeros({}, x.dtype()); }

}  // namespace

constinit const Primitive matmul_p{.name = "matmul",
                                   .infer = infer_matmul,
                                   .kernel = matmul_kernel,
                                   .jvp = matmul_jvp,
                                   .transpose = matmul_transpose,
                                   .batch = batch_by_broadcasting};

Tensor matrix_product(const Tensor& a, const Tensor& b, Transposed transposed, ZerosWin zeros) {
  return apply(*products.at((zeros.left ? 2 : 0) + (zeros.right ? 1 : 0)), {a, b}, transposed);
}

std::optional<ZerosWin> as_matrix_product(const Primitive& primitive) {
  const auto position = std::ranges::find(products, &primitive) - products.begin();
  if (position == std::ssize(products)) return std::nullopt;
  return ZerosWin{position >= 2, position % 2 == 1};
}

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
  return detail::matrix_product(both[0], both[1], {});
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
  const Tensor on_diagonal = eye(vector.shape(-1), DType::boolean);
  return where(on_diagonal, expand_dims(vector, -1), detail::zero_like(vector));
}

Tensor diagonal(const Tensor& matrix) {
  require_axes(matrix.shape(), 2, "diagonal", "the argument");
  const std::int64_t rows = matrix.shape(-2);
  const std::int64_t columns = matrix.shape(-1);
  const Tensor flat = reshape(
      matrix, detail::batch_of(matrix.shape()) + Shape{detail::multiply_sizes(rows, columns)});
  const std::int64_t count = detail::smaller_size(rows, columns);
  if (detail::has_symbol({rows, columns})) return take(flat, arange(count) * (columns + 1), -1);
  return slice(flat, 0, count * columns, {.axis = -1, .step = columns + 1});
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
