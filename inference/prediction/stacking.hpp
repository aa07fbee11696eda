#pragma once

#include <credence/tensor/tensor.hpp>

namespace credence::detail {

/// For log predictive densities [observations, models], the weights of the mixture of the models
/// that predicts best (Yao, Vehtari, Simpson and Gelman 2018). Models that are the same share
/// theirs.
Tensor stacking_weights(const Tensor& log_densities);

}  // namespace credence::detail
