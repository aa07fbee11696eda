#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/check.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/factorizations.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/linalg.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/matrix.hpp>
#include <credence/tensor/program/eigenvector_tangent.hpp>
#include <credence/tensor/program/pending_checks.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>
#include <credence/tensor/reduction.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <credence/tensor/types/sizes.hpp>
#include <cstring>

namespace credence {
namespace detail {
namespace {

Tensor flipped(const Tensor& x) { return matrix_transpose(x); }

Tensor symmetric_part(const Tensor& x) { return 0.5 * (x + flipped(x)); }

Tensor identity_like(const Tensor& matrix) { return eye(matrix.shape(-1), matrix.dtype()); }

Types infer_square(const InferCall& call) {
  require_square(call[0].shape, call.primitive.name);
  return {{call[0].shape, call[0].dtype}};
}

Types infer_solve(const InferCall& call) {
  const Shape& a = call[0].shape;
  const Shape& b = call[1].shape;
  return {
      {broadcast_for(call.primitive.name, batch_of(a), batch_of(b)) + b.last(2), call[0].dtype}};
}

// Murray (2016), "Differentiation of the Cholesky decomposition".
Tangents cholesky_jvp(const JvpCall& call) {
  const Tensor& factor = call.outputs[0];
  const Tensor half = solve_triangular(factor, symmetric_part(call.tangents[0].value()));
  const Tensor whitened = solve_triangular(factor, flipped(half));
  return {matmul(factor, tril(whitened) * (1 - 0.5 * identity_like(factor)))};
}

// dx = A^-1 (db - dA x), with dA as the solve reads it.
Tangents solve_jvp(const JvpCall& call, const Tangent& matrix_change) {
  const ZerosWin zeros{.right = solves_for_cotangent(call.primitive)};
  const Tangent pushed =
      matrix_change ? -matrix_product(*matrix_change, call.outputs[0], {}, zeros) : Tangent();
  const Tensor change = add_tangents(call.tangents[1], pushed).value();
  return {apply(call.primitive, {call.inputs[0], change}, call.attributes)};
}

Tangents triangular_jvp(const JvpCall& call) {
  const auto& [lower, transposed] = call.get<Triangle>();
  Tangent change = call.tangents[0];
  if (change) change = lower ? tril(*change) : triu(*change);
  if (change && transposed) change = flipped(*change);
  return solve_jvp(call, change);
}

Tangents triangular_transpose(const TransposeCall& call);
Tangents solve_transpose(const TransposeCall& call);

// A column of zeros in a cotangent solves to zeros, even if its matrix is NaN, so that a solution
// which is not used adds nothing to a gradient.
template <void (*solve)(const KernelCall&)>
void cotangent_solve_kernel(const KernelCall& call) {
  solve(call);
  const std::int64_t rows = call.output().shape[-2];
  const std::int64_t columns = call.output().shape[-1];
  dispatch(call.output().dtype, [&]<class T>(T) {
    for_each_matrix_pair(call, [&](std::int64_t /*a*/, std::int64_t b, std::int64_t out) {
      for (std::int64_t j = 0; j < columns; ++j) {
        std::int64_t i = 0;
        while (i < rows && call.read<T>(1)[(((b * rows) + i) * columns) + j] == 0) ++i;
        if (i < rows) continue;
        for (i = 0; i < rows; ++i) call.write<T>()[(((out * rows) + i) * columns) + j] = 0;
      }
    });
  });
}

constexpr Primitive cotangent_triangular_p{
    .name = "solve_triangular",
    .infer = infer_solve,
    .kernel = cotangent_solve_kernel<solve_triangular_kernel>,
    .jvp = triangular_jvp,
    .transpose = triangular_transpose,
    .batch = batch_by_broadcasting};

Tangents triangular_transpose(const TransposeCall& call) {
  const auto& [lower, transposed] = call.get<Triangle>();
  return {{},
          apply(cotangent_triangular_p, {call.constant(0), call.cotangent()},
                Triangle{lower, !transposed})};
}

Tangents qr_jvp(const JvpCall& call) {
  const Tensor& q = call.outputs[0];
  const Tensor& change = call.tangents[0].value();
  const auto leading = [&](const Tensor& x) { return slice(x, 0, q.shape(-1), {.axis = -1}); };
  const Tensor pivots = diagonal(call.outputs[1]);
  const double rounding = q.dtype() == DType::float32 ? 1e-6 : 1e-14;
  check(!(pivots <= rounding * norm(leading(call.outputs[1]), -2)), pivots, "qr: the diagonal of r",
        "a derivative needs each column to be independent of those before it.");
  const Tensor scaled = flipped(solve_triangular(leading(call.outputs[1]), flipped(leading(change)),
                                                 {.lower = false, .transposed = true}));
  // Q' dQ is skew, and dR R^-1 is upper triangular; they add up to `inside`.
  const Tensor inside = matmul(flipped(q), scaled);
  const Tensor below = tril(inside, -1);
  const Tensor skew = below - flipped(below);
  return {scaled + matmul(q, skew - inside),
          triu(matmul(flipped(q), change) - matmul(skew, call.outputs[1]))};
}

// The last of a matrix, its eigenvalues and its eigenvectors. It carries the vectors' derivative,
// which may be refused, so that a function of the values alone does not ask for it.
constexpr Primitive eigenvectors_p{
    .name = "eigenvectors",
    .infer = [](const InferCall& call) -> Types { return {call[2]}; },
    .kernel =
        [](const KernelCall& call) {
          const std::size_t bytes = call.output().bytes();
          if (bytes > 0) std::memcpy(call.outputs[0], call.inputs[2], bytes);
        },
    .jvp = [](const JvpCall& call) -> Tangents {
      const Tangent& change = call.tangents[0];
      if (!change) return Tangents(1);
      return {eigenvector_tangent(call.inputs[0], call.inputs[1], call.outputs[0], *change)};
    },
    .batch =
        [](const BatchCall& call) {
          return apply_all(call.primitive,
                           Tensors{call.repeated(0), call.repeated(1), call.repeated(2)});
        }};

Tensor eigenvectors(const Tensor& matrix, const Tensors& system) {
  return apply(eigenvectors_p, {matrix, system[0], system[1]});
}

Tangents eigh_jvp(const JvpCall& call) {
  const Tensor vectors = eigenvectors(call.inputs[0], call.outputs);
  const Tensor change = symmetric_part(call.tangents[0].value());
  return {sum(vectors * matmul(change, vectors), -2), {}};
}

template <void (*kernel)(const KernelCall&)>
constexpr Primitive solve_p{
    .name = "solve",
    .infer = infer_solve,
    .kernel = kernel,
    .jvp = [](const JvpCall& call) { return solve_jvp(call, call.tangents[0]); },
    .transpose = solve_transpose,
    .batch = batch_by_broadcasting};

Tangents solve_transpose(const TransposeCall& call) {
  return {{},
          apply(solve_p<cotangent_solve_kernel<solve_kernel>>,
                {flipped(call.constant(0)), call.cotangent()})};
}

constexpr Primitive slogdet_p{
    .name = "slogdet",
    .infer =
        [](const InferCall& call) {
          const Type matrices = infer_square(call)[0];
          return Types(2, matrices.with_shape(batch_of(matrices.shape)));
        },
    .kernel = slogdet_kernel,
    .jvp = [](const JvpCall& call) -> Tangents {
      const Tensor slopes = flipped(inv(call.inputs[0]));
      return {{}, sum(tangent_times(call.tangents[0].value(), slopes), {-2, -1})};
    },
    .batch = batch_by_broadcasting};

constexpr Primitive qr_p{.name = "qr",
                         .infer = [](const InferCall& call) -> Types {
                           const Shape& shape = call[0].shape;
                           require_axes(shape, 2, "qr", "the argument");
                           const std::int64_t rank = smaller_size(shape[-2], shape[-1]);
                           return {{shape.with(-1, rank), call[0].dtype},
                                   {shape.with(-2, rank), call[0].dtype}};
                         },
                         .kernel = qr_kernel,
                         .jvp = qr_jvp,
                         .batch = batch_by_broadcasting};

constexpr Primitive eigh_p{.name = "eigh",
                           .infer = [](const InferCall& call) -> Types {
                             const Type vectors = infer_square(call)[0];
                             return {vectors.with_shape(drop_last(vectors.shape, 1)), vectors};
                           },
                           .kernel = eigh_kernel,
                           .jvp = eigh_jvp,
                           .batch = batch_by_broadcasting};

Tensor apply_solve(const Primitive& primitive, const Tensor& matrix, const Tensor& b,
                   const Attributes& attributes) {
  require_square(matrix.shape(), primitive.name);
  require_axes(b.shape(), 1, primitive.name, "b");
  const Tensor columns = b.ndim() == 1 ? expand_dims(b, 1) : b;
  if (!may_equal(columns.shape(-2), matrix.shape(-1))) {
    fail<ShapeError>("{}: the matrix has shape {}, so b of shape {} must have {} rows.",
                     primitive.name, matrix.shape(), b.shape(), matrix.shape(-1));
  }
  const Tensor x =
      apply_all(primitive, promote_all({matrix, columns}, AtLeast::floating), attributes)[0];
  return b.ndim() == 1 ? squeeze(x, -1) : x;
}

Tensors factorize(const Primitive& primitive, const Tensor& matrix) {
  return apply_all(primitive, Tensors{floating(matrix)});
}

}  // namespace

constinit const Primitive cholesky_p{.name = "cholesky",
                                     .infer = infer_square,
                                     .kernel = cholesky_kernel,
                                     .jvp = cholesky_jvp,
                                     .batch = batch_by_broadcasting};

constinit const Primitive cholesky_or_nan_p{.name = "cholesky_or_nan",
                                            .infer = infer_square,
                                            .kernel = cholesky_or_nan_kernel,
                                            .jvp = cholesky_jvp,
                                            .batch = batch_by_broadcasting};

constinit const Primitive solve_triangular_p{.name = "solve_triangular",
                                             .infer = infer_solve,
                                             .kernel = solve_triangular_kernel,
                                             .jvp = triangular_jvp,
                                             .transpose = triangular_transpose,
                                             .batch = batch_by_broadcasting};

bool solves_for_cotangent(const Primitive& primitive) {
  return &primitive != &solve_triangular_p && &primitive != &solve_p<solve_kernel>;
}

Tensor cholesky_or_nan(const Tensor& matrix) { return factorize(cholesky_or_nan_p, matrix)[0]; }

}  // namespace detail

Tensor cholesky(const Tensor& matrix) {
  const auto factor = [](const Tensor& x) { return detail::factorize(detail::cholesky_p, x)[0]; };
  detail::PendingChecks* pending = detail::PendingChecks::current();
  if (pending == nullptr || matrix.ndim() < 3) return factor(matrix);
  // In a model, a member of the batch that is NaN may belong to a masked row.
  detail::require_square(matrix.shape(), "cholesky");
  const Tensor gaps = any(isnan(matrix), {-2, -1}, {.keepdims = true});
  if (gaps.has_value() && pending->passes(!gaps, [=] { factor(matrix); })) return factor(matrix);
  return where(gaps, detail::not_a_number,
               factor(where(gaps, detail::identity_like(matrix), matrix)));
}

Tensor solve_triangular(const Tensor& matrix, const Tensor& b, TriangularOptions options) {
  return detail::apply_solve(detail::solve_triangular_p, matrix, b,
                             detail::Triangle{options.lower, options.transposed});
}

Tensor solve(const Tensor& matrix, const Tensor& b) {
  return detail::apply_solve(detail::solve_p<detail::solve_kernel>, matrix, b,
                             detail::no_attributes);
}

Tensor inv(const Tensor& matrix) {
  detail::require_square(matrix.shape(), "inv");
  return solve(matrix, detail::identity_like(matrix));
}

SignedLogDet slogdet(const Tensor& matrix) {
  const detail::Tensors results = detail::factorize(detail::slogdet_p, matrix);
  return {results[0], results[1]};
}

Tensor logdet(const Tensor& matrix) {
  const SignedLogDet det = slogdet(matrix);
  return where(det.sign < 0, detail::not_a_number, det.log_abs_det);
}

QrFactors qr(const Tensor& matrix) {
  const detail::Tensors results = detail::factorize(detail::qr_p, matrix);
  return {results[0], results[1]};
}

Eigensystem eigh(const Tensor& matrix) {
  const Tensor real = detail::floating(matrix);
  const detail::Tensors system = detail::factorize(detail::eigh_p, real);
  return {system[0], detail::eigenvectors(real, system)};
}

}  // namespace credence
