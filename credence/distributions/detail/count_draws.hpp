// Exact samplers for counts. They work in float64, and give one draw for each element.
#pragma once

#include <credence/tensor/random.hpp>

namespace credence::detail {

Tensor poisson_draws(const Key& key, const Tensor& rate);

}  // namespace credence::detail
