#include <credence/autodiff/control/control_flow.hpp>
#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/time_series/covariance_root.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// Householder's reflections of the columns, each onto the largest entry of a row, which keeps the
// digits of small columns beside huge ones (Powell and Reid 1969).
Tensor basis_of_rows(const Tensor& wide) {
  const std::int64_t n = wide.shape(-2);
  const std::int64_t k = wide.shape(-1);
  const Tensor columns = arange(k);
  const auto reflect = [&](const Tensor& rows, const Tensor& i) {
    const Tensor row = where(columns >= i, take(rows, i, -2), 0);
    const Tensor is_pivot =
        columns == expand_dims(argmax(where(columns >= i, abs(row), -1), -1), -1);
    const Tensor length = sqrt(sum(square(row), -1, {.keepdims = true}));
    const Tensor axis = where(is_pivot, row + where(row < 0, -length, length), row);
    const Tensor size = sum(square(axis), -1, {.keepdims = true});
    const Tensor turned = rows - outer(matvec(rows, axis), where(size > 0, 2 * axis / size, 0));
    // The pivot's column changes places with column i.
    const Tensor from = expand_dims(is_pivot, -2);
    return where(columns == i, sum(where(from, turned, 0), -1, {.keepdims = true}),
                 where(from, expand_dims(take(turned, i, -1), -1), turned));
  };
  const Tensor identity =
      broadcast_to(eye(k, wide.dtype()), drop_last(wide.shape(), 2) + Shape{k, k});
  const Tensor turned = sweep_rows(concatenate({wide, identity}, -2), n, reflect);
  return slice(slice(turned, n, n + k, {.axis = -2}), 0, n, {.axis = -1});
}

}  // namespace

Tensor sandwich(const Tensor& outside, const Tensor& inside) {
  return matmul(matmul(outside, inside), matrix_transpose(outside));
}

Tensor without_rounding(const Tensor& x, const Tensor& size) {
  const Tensor fixed = stop_gradient(x);
  return x - where(abs(fixed) < 0x1p-49 * stop_gradient(size), fixed, 0);
}

Tensor sweep_rows(const Tensor& rows, std::int64_t count,
                  const std::function<Tensor(const Tensor&, const Tensor&)>& step) {
  if (count == 1) return step(rows, zeros({}, DType::int64));
  const auto each = [&](const Tensor& now, const Tensor& i) {
    return std::pair(step(now, i), std::tuple());
  };
  return scan(each, rows, arange(count)).carry;
}

Tensor CovarianceRoot::covariance_of(const Tensor& matrix) const {
  return gram(matmul(matrix, factor)) + sandwich(matrix, rest);
}

// Gram and Schmidt's method, on rows whose columns are those of the factor and then of the rest.
Tensor CovarianceRoot::triangular() const {
  const std::int64_t n = factor.shape(-1);
  const auto weighted = [&](const Tensor& rows) {
    return concatenate(
        {slice(rows, 0, n, {.axis = -1}), matmul(slice(rows, n, 2 * n, {.axis = -1}), rest)}, -1);
  };
  const auto step = [&](const Tensor& rows, const Tensor& i) {
    const Tensor row = expand_dims(take(rows, i, -2), -2);
    const Tensor covariances = where(arange(n) >= i, sum(rows * weighted(row), -1), 0);
    const Tensor variance = expand_dims(take(covariances, i, -1), -1);
    const Tensor shares = where(variance != 0, covariances / variance, 0);
    return std::pair(without_rounding(rows - expand_dims(shares, -1) * row, abs(rows)),
                     where(variance != 0, shares * sqrt(variance), 0));
  };
  return moveaxis(scan(step, concatenate_last({factor, eye(n)}), arange(n)).outputs, 0, -1);
}

Narrowed::Narrowed(const Tensor& wide)
    : basis(basis_of_rows(stop_gradient(wide))),
      square(without_rounding(matmul(wide, basis), matmul(abs(stop_gradient(wide)), abs(basis)))),
      dropped(wide - matmul(square, matrix_transpose(basis))) {
  dropped -= stop_gradient(dropped);
}

CovarianceRoot Narrowed::spread(const Tensor& rest) const { return {square, rest + gram(dropped)}; }

}  // namespace credence::detail
