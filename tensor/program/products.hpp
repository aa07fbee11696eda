// `matmul_p`, and the matrix products that reverse mode makes of it.
#pragma once

#include <credence/tensor/program/primitive.hpp>

namespace credence::detail {

/// Which operands of a matrix product are cotangents. As in `tangent_times`, a zero of theirs wins
/// over an infinite or NaN factor, so that a row which is not used adds nothing to a gradient.
struct ZerosWin {
  bool left = false;
  bool right = false;
};

/// The product of two batches of matrices of one dtype.
Tensor matrix_product(const Tensor& a, const Tensor& b, Transposed transposed, ZerosWin zeros = {});

/// None unless `primitive` is a matrix product.
std::optional<ZerosWin> as_matrix_product(const Primitive& primitive);

/// Whether a solve is one that reverse mode made, in which a column of zeros solves to zeros.
bool solves_for_cotangent(const Primitive& primitive);

}  // namespace credence::detail
