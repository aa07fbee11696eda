#include <credence/compiler/passes/rewrites.hpp>
#include <credence/compiler/structure/producer.hpp>
#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/kernels/accumulation.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/reduction.hpp>

namespace credence::detail {
namespace {

// Up to this many multiplications, those of two 8 x 8 matrices, a call costs more than the
// arithmetic.
constexpr std::int64_t most_expanded_multiplications = 512;

Tensor entry_product(const Tensor& a, const Tensor& b, ZerosWin zeros) {
  if (zeros.left && zeros.right) return apply(tangents_times_p, {a, b});
  if (zeros.left) return tangent_times(a, b);
  return zeros.right ? tangent_times(b, a) : a * b;
}

// Whether the matrix of a product with a vector is not broadcast over a batch of vectors.
bool is_read_once(const Tensor& a, const Tensor& b, bool vector_is_left) {
  const Shape batch = broadcast_shapes(batch_of(a.shape()), batch_of(b.shape()));
  return batch.element_count() == batch_of((vector_is_left ? b : a).shape()).element_count();
}

}  // namespace

std::optional<Tensor> expand_matmul(const Tensor& a, const Tensor& b, Transposed transposed,
                                    ZerosWin zeros) {
  if (!is_floating(a.dtype())) return std::nullopt;  // `sum` would widen int32
  if (a.size() == 0 || b.size() == 0 || (is_data(a) && is_data(b))) return std::nullopt;
  const std::int64_t m = a.shape(transposed.left ? -1 : -2);
  const std::int64_t k = a.shape(transposed.left ? -2 : -1);
  const std::int64_t n = b.shape(transposed.right ? -2 : -1);

  // A product with a vector uses each entry of the matrix once, so a kernel has nothing to block
  // for the cache, and a loop can fuse with its neighbours. Long sums of float32 are the exception,
  // as loops keep those in float64.
  const bool has_vector = (m == 1 || n == 1) && is_read_once(a, b, m == 1) &&
                          (a.dtype() == DType::float64 || k <= short_sum || m * n <= short_sum);
  if (k > 1 && m * n > 1 && !has_vector && k > most_expanded_multiplications / (m * n)) {
    return std::nullopt;
  }
  const Tensor left = transposed.left ? matrix_transpose(a) : a;
  const Tensor right = transposed.right ? matrix_transpose(b) : b;
  return sum(entry_product(expand_dims(left, -1), expand_dims(right, -3), zeros), -2);
}

}  // namespace credence::detail
