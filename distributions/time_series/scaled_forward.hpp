// The forward algorithm on rescaled probabilities, whose loop has no logarithm or exponential, but
// which can underflow.
#pragma once

#include <credence/distributions/composed/mass.hpp>
#include <credence/distributions/time_series/stepped.hpp>

namespace credence::detail {

struct ScaledLikelihood {
  Tensor log_likelihood;
  Tensor is_exact;  ///< one truth value: whether nothing that underflowed in the batch matters
};

/// The arguments are as in `HiddenChain`, with `first` and `moves` as probabilities. A branch that
/// seldom runs finds the emissions again, which saves storing them for it.
ScaledLikelihood scaled_forward(const Tensor& first, const Stepped& moves,
                                const std::optional<Tensor>& lengths,
                                const std::function<Mass()>& find_emissions);

}  // namespace credence::detail
