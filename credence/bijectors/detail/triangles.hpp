// Lower triangles as vectors, and tests on triangular matrices.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <string_view>

namespace credence::detail {

/// Square matrices that hold `entries` row by row, on and below the diagonal if `offset` is 0, and
/// strictly below it if `offset` is -1.
Tensor fill_lower(const Tensor& entries, int offset, std::string_view function);
/// The reverse of `fill_lower`.
Tensor read_lower(const Tensor& matrix, int offset, std::string_view function);

Tensor is_lower(const Tensor& matrix);
/// Lower triangular and finite, with a positive diagonal.
Tensor is_cholesky_factor(const Tensor& matrix);
/// A Cholesky factor whose rows have length 1.
Tensor is_correlation_factor(const Tensor& matrix);

}  // namespace credence::detail
