#include <credence/distributions/time_series/hidden_markov_model.hpp>
#include <credence/distributions/time_series/linear_gaussian_state_space.hpp>
#include <credence/distributions/time_series/series_with_gaps.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

std::optional<AnyDistribution> series_with_gaps(const Distribution& distribution,
                                                const Tensor& value, const Tensor& mask) {
  const int ndims = distribution.event_shape().ndim();
  if (value.ndim() < ndims || broadcasts_to(mask.shape(), drop_last(value.shape(), ndims))) {
    return std::nullopt;
  }
  const Distribution* inner = &distribution;
  while (const auto* any = dynamic_cast<const AnyDistribution*>(inner)) inner = &any->held();
  if (const auto* chain = dynamic_cast<const HiddenMarkovModel*>(inner)) {
    return chain->observed_where(mask);
  }
  if (const auto* system = dynamic_cast<const LinearGaussianStateSpace*>(inner)) {
    return system->observed_where(mask);
  }
  return std::nullopt;
}

}  // namespace credence::detail
