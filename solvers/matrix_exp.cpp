#include <array>
#include <bit>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/custom.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/solvers/matrix_exp.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::detail {
namespace {

// exp(a) - I to rounding, for a norm of up to 1/4: twelve terms by Paterson and Stockmeyer's
// scheme.
Tensor taylor_expm1(const Tensor& a) {
  std::array<double, 13> terms{1};
  for (std::size_t k = 1; k < terms.size(); ++k) terms[k] = terms[k - 1] / static_cast<double>(k);
  const Tensor second = matmul(a, a);
  const Tensor third = matmul(second, a);
  const auto block = [&](std::size_t k) {
    return terms[k + 2] * third + terms[k + 1] * second + terms[k] * a;
  };
  Tensor total = block(10);
  for (const std::size_t k : {7, 4, 1}) total = block(k) + matmul(third, total);
  return total;
}

// The matrix `rest + diag(ones)`. A diagonal entry is kept apart from its 1 while it is near that,
// so a slow rate keeps its digits however many squarings a fast one calls for.
struct Squaring {
  Tensor rest;
  Tensor ones;
  Tensor scale;  // each matrix is done when this is 1
  auto fields() { return std::tie(rest, ones, scale); }
};

Tensor scale_and_square(const Tensor& a) {
  const Tensor size =
      stop_gradient(max(sum(abs(a), -1, {.keepdims = true}), -2, {.keepdims = true}));
  const auto is_large = [&](const Tensor& scale) { return isfinite(size) && size * scale > 0.25; };
  // An entry that is k links down a chain needs the kth power, and each factor has only twelve.
  const auto rows = static_cast<std::uint64_t>(a.shape(-1));
  const double first_scale = rows < 8 ? 1 : 2.0 / static_cast<double>(std::bit_floor(rows));
  const Tensor scale = while_loop([&](const Tensor& s) { return any(is_large(s)); },
                                  [&](const Tensor& s) { return where(is_large(s), s / 2, s); },
                                  first_scale * ones_like(size));
  const Tensor identity = eye(a.shape(-1), a.dtype());
  const auto squared = [&](const Squaring& s) {
    const Tensor goes_on = s.scale < 1;
    const Tensor rest = matmul(s.rest, s.rest) + s.rest * (s.ones + matrix_transpose(s.ones));
    const Tensor far = where(goes_on && expand_dims(diagonal(rest), -1) < -0.5, s.ones, 0);
    return Squaring{where(goes_on, rest + far * identity, s.rest), s.ones - far,
                    where(goes_on, 2 * s.scale, s.scale)};
  };
  const Squaring last = while_loop(
      [](const Squaring& s) { return any(s.scale < 1); }, squared,
      Squaring{taylor_expm1(scale * a), ones(a.shape().with(a.ndim() - 1, 1), a.dtype()), scale});
  return last.rest + last.ones * identity;
}

// The derivative of the exponential at `a` in the direction `e`, which has the same shape.
Tensor frechet(const Tensor& a, const Tensor& e);

// The derivative is the upper right block of exp([[a, e], [0, a]]).
Tangents frechet_jvp(const JvpCall& call) {
  const Type& type = type_of(call.inputs[0]);
  const auto blocks = [&](const Tensor& a, const Tensor& e) {
    return concatenate({concatenate({a, e}, -1), concatenate({zeros_of(type), a}, -1)}, -2);
  };
  if (!call.tangents[0]) return {frechet(call.inputs[0], call.tangents[1].value())};
  const Tensor whole =
      frechet(blocks(call.inputs[0], call.inputs[1]),
              blocks(or_zeros(call.tangents[0], type), or_zeros(call.tangents[1], type)));
  const std::int64_t n = type.shape[-1];
  return {slice(slice(whole, 0, n, {.axis = -2}), n, 2 * n, {.axis = -1})};
}

// Reverse mode could not undo the loop of squarings, whose length is not known.
constexpr Primitive frechet_p{
    .name = "matrix_exp_tangent",
    .infer = same_type,
    .jvp = frechet_jvp,
    .transpose = [](const TransposeCall& call) -> Tangents {
      return {std::nullopt, frechet(matrix_transpose(call.constant(0)), call.cotangent())};
    },
    .batch = [](const BatchCall& call) -> Tensors {
      return {frechet(call.repeated(0), call.repeated(1))};
    },
    .evaluate =
        [](const Call& call, std::span<const Tensor> inputs) {
          return interpret(*call.get<Custom>().body, inputs);
        }};

Tensor frechet(const Tensor& a, const Tensor& e) {
  static const auto rule = std::make_shared<const CustomRule>(CustomRule{.name = "matrix_exp"});
  const auto exponential = [](const Tensors& x) { return Tensors{scale_and_square(x[0])}; };
  Program body =
      record(Trace::Kind::body, "matrix_exp", {type_of(a), type_of(a)},
             [&](const Tensors& in) { return flat_jvp(exponential, {in[0]}, {in[1]}).tangent; });
  return apply(frechet_p, {a, e}, Custom{as_body(std::move(body)), 0, rule});
}

}  // namespace
}  // namespace credence::detail

namespace credence {

Tensor matrix_exp(const Tensor& matrix) {
  using detail::Tensors;
  if (matrix.ndim() < 2 || matrix.shape(-1) != matrix.shape(-2)) {
    detail::fail<ShapeError>("matrix_exp: the matrix has shape {}, but must be square.",
                             matrix.shape());
  }
  detail::known_size(matrix.shape(), matrix.ndim() - 1, "matrix_exp");
  const Tensor a = detail::floating(matrix);
  const Tensor size = sum(abs(a), Axes::last(2));
  check(isfinite(size), size, "matrix_exp: the norm of the matrix", "must be finite.");
  return detail::flat_custom(
      "matrix_exp", [](const Tensors& in) { return Tensors{detail::scale_and_square(in[0])}; },
      false,
      [](const Tensors& in, const Tensors&, const Tensors& seeds) {
        return Tensors{detail::frechet(in[0], seeds[0])};
      },
      {a})[0];
}

}  // namespace credence
