#pragma once

#include <credence/tensor/tensor.hpp>

namespace credence::detail {

/// For each row of the square matrix `costs`, its column in the pairing whose total is least.
Tensor cheapest_assignment(const Tensor& costs);

}  // namespace credence::detail
