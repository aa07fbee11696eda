#pragma once

#include <credence/tensor/tensor.hpp>

namespace credence {

/// The exponentials of square matrices [..., n, n], so that `matvec(matrix_exp(t * a), z0)` solves
/// dz/dt = a z. An entry that is not finite is a `DomainError`.
Tensor matrix_exp(const Tensor& matrix);

}  // namespace credence
