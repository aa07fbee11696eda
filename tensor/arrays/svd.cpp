#include <algorithm>
#include <cmath>
#include <credence/tensor/arrays/svd.hpp>
#include <credence/tensor/kernels/blas.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <credence/tensor/types/sizes.hpp>

// LAPACK's divide and conquer method, which OpenBLAS includes.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dgesdd_(const char* job, const int* rows, const int* columns, double* a,
                        const int* a_stride, double* values, double* u, const int* u_stride,
                        double* vt, const int* vt_stride, double* work, const int* work_size,
                        int* integer_work, int* status, std::size_t job_length);

namespace credence {
namespace detail {
namespace {

// LAPACK reads a row-major matrix as its transpose, which swaps the two sets of vectors.
bool decompose_singular(const double* matrix, int m, int n, double* u, double* values, double* vt) {
  thread_local std::vector<double> copy;
  thread_local std::vector<double> work;
  thread_local std::vector<int> integer_work;
  const int k = std::min(m, n);
  copy.assign(matrix, matrix + (static_cast<std::int64_t>(m) * n));
  integer_work.resize(8 * k);
  const auto run = [&](double* space, int size) {
    int status = 0;
    dgesdd_("S", &n, &m, copy.data(), &n, values, vt, &n, u, &k, space, &size, integer_work.data(),
            &status, 1);
    return status == 0;
  };
  const Blas serial(static_cast<double>(copy.size()) * k);
  double wanted = 0;
  run(&wanted, -1);
  work.resize(static_cast<std::size_t>(wanted));
  if (!run(work.data(), static_cast<int>(wanted))) return false;

  for (int j = 0; j < k; ++j) {
    double largest = 0;
    for (std::int64_t i = 0; i < m; ++i) {
      if (std::abs(u[(i * k) + j]) > std::abs(largest)) largest = u[(i * k) + j];
    }
    if (largest > 0) continue;
    for (std::int64_t i = 0; i < m; ++i) u[(i * k) + j] *= -1;
    for (std::int64_t i = 0; i < n; ++i) vt[(j * n) + i] *= -1;
  }
  return true;
}

void svd_kernel(const KernelCall& call) {
  const Shape& shape = call.input(0).shape;
  const std::int64_t m = shape[-2];
  const std::int64_t n = shape[-1];
  const std::int64_t k = std::min(m, n);
  for (std::int64_t number = 0; number * m * n < shape.element_count(); ++number) {
    const double* matrix = call.read<double>(0) + (number * m * n);
    const double* bad =
        std::find_if_not(matrix, matrix + (m * n), [](double x) { return std::isfinite(x); });
    if (bad != matrix + (m * n)) {
      fail<DomainError>("svd: matrix{} is {}, but must be finite.",
                        index_text(shape, bad - call.read<double>(0)), *bad);
    }
    if (!decompose_singular(matrix, static_cast<int>(m), static_cast<int>(n),
                            call.write<double>(0) + (number * m * k),
                            call.write<double>(1) + (number * k),
                            call.write<double>(2) + (number * k * n))) {
      fail<DomainError>("svd: the iteration does not converge for the matrix{}.",
                        index_text(batch_of(shape), number));
    }
  }
}

// Townsend (2016), "Differentiating the singular value decomposition".
Tangents singular_vectors_jvp(const JvpCall& call) {
  if (!call.tangents[0]) return Tangents(2);
  const Tensor& change = *call.tangents[0];
  const Tensor& u = call.outputs[0];
  const Tensor& values = call.inputs[2];
  const Tensor v = matrix_transpose(call.outputs[1]);
  const std::int64_t k = values.shape(-1);
  const Tensor next = slice(pad(values, 0, 1, {.axis = -1}), 1, k + 1, {.axis = -1});
  check(values - next > 1e-12 * max(values, -1, {.keepdims = true}), values, "svd: values",
        "the vectors have a derivative only if the values are distinct and positive.");

  const Tensor pushed = matmul(change, v);
  const Tensor inside = matmul(matrix_transpose(u), pushed);
  const Tensor across = expand_dims(values, -2);
  const Tensor down = expand_dims(values, -1);
  const Tensor together =
      (inside + matrix_transpose(inside)) * where(eye(k, DType::boolean), 0, 0.5 / (across - down));
  const Tensor apart = (inside - matrix_transpose(inside)) * (0.5 / (across + down));
  Tensor du = matmul(u, together + apart);
  Tensor dv = matmul(v, together - apart);
  if (u.shape(-2) != k) du += (pushed - matmul(u, inside)) / across;
  if (v.shape(-2) != k) {
    dv += (matmul(matrix_transpose(change), u) - matmul(v, matrix_transpose(inside))) / across;
  }
  return {du, matrix_transpose(dv)};
}

// Of a matrix and its three factors, u and vt. As for `eigh`, it carries the vectors' derivative,
// which may be refused, so that a function of the values alone does not ask for it.
constexpr Primitive singular_vectors_p{
    .name = "singular_vectors",
    .infer = [](const InferCall& call) -> Types { return {call[1], call[3]}; },
    .kernel =
        [](const KernelCall& call) {
          std::copy_n(call.read<double>(1), call.output(0).size(), call.write<double>(0));
          std::copy_n(call.read<double>(3), call.output(1).size(), call.write<double>(1));
        },
    .jvp = singular_vectors_jvp,
    .batch =
        [](const BatchCall& call) {
          return apply_all(call.primitive, Tensors{call.repeated(0), call.repeated(1),
                                                   call.repeated(2), call.repeated(3)});
        }};

Tensors singular_vectors(const Tensor& matrix, const Tensors& system) {
  return apply_all(singular_vectors_p, Tensors{matrix, system[0], system[1], system[2]});
}

Types infer_svd(const InferCall& call) {
  constexpr double most_elements = 0x1p28;  // LAPACK counts its work space in 32 bits
  const Shape& shape = call[0].shape;
  require_axes(shape, 2, "svd", "the argument");
  if (!has_symbol(shape.last(2)) && static_cast<double>(shape[-2]) * shape[-1] > most_elements) {
    fail<ShapeError>("svd: the shape is {}, but a matrix may have at most 2^28 elements.", shape);
  }
  const std::int64_t k = smaller_size(shape[-2], shape[-1]);
  return {{shape.with(-1, k)}, {batch_of(shape) + Shape{k}}, {shape.with(-2, k)}};
}

constexpr Primitive svd_p{.name = "svd",
                          .infer = infer_svd,
                          .kernel = svd_kernel,
                          .jvp = [](const JvpCall& call) -> Tangents {
                            const Tensors vectors = singular_vectors(call.inputs[0], call.outputs);
                            const Tensor pushed =
                                matmul(call.tangents[0].value(), matrix_transpose(vectors[1]));
                            return {{}, sum(vectors[0] * pushed, -2), {}};
                          },
                          .batch = batch_by_broadcasting};

}  // namespace
}  // namespace detail

SingularSystem svd(const Tensor& matrix) {
  const DType dtype = is_floating(matrix.dtype()) ? matrix.dtype() : DType::float64;
  const Tensor wide = astype(matrix, DType::float64);
  const detail::Tensors system = detail::apply_all(detail::svd_p, detail::Tensors{wide});
  const detail::Tensors vectors = detail::singular_vectors(wide, system);
  return {astype(vectors[0], dtype), astype(system[1], dtype), astype(vectors[1], dtype)};
}

}  // namespace credence
