// Products of tensors with any number of axes.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <string_view>
#include <vector>

namespace credence {

/// The sum of products that `subscripts` describes, as in "ij,kj->ik". It takes NumPy's notation,
/// with "..." and implicit results, and contracts the operands in pairs by matrix products.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

/// The Kronecker product along every axis: blocks of `b`, each times one element of `a`.
Tensor kron(const Tensor& a, const Tensor& b);

}  // namespace credence
