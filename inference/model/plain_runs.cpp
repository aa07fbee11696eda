#include <algorithm>
#include <credence/inference/model/plain_runs.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

ModelRun::Latent ConditionedRun::latent(const LatentRequest& site) {
  const auto& [name, shape, support, prior, is_restricted] = site;
  if (!values_.contains(name)) {
    fail<ValueError>("{}: there is no value for the site '{}'.", function_, name);
  }
  const Tensor value = astype(values_[name], DType::float64);
  if (value.shape() != shape) {
    fail<ShapeError>("{}: the value for '{}' has shape {}, but the site has shape {}.", function_,
                     name, value.shape(), shape);
  }
  if (prior != nullptr && !is_restricted) {
    return {value, 0.0, false};  // its density tests the support
  }
  return {
      value,
      sum(where(support.contains(value), 0, -infinity)) + sum(where(isnan(value), not_a_number, 0)),
      false};
}

void ConditionedRun::require_all_used() const {
  for (const auto& entry : values_) {
    if (std::ranges::count(sites(), entry.first, &Site::name) > 0) continue;
    fail<ValueError>("{}: there is a value for '{}', but the model has no such site.", function_,
                     entry.first);
  }
}

ModelRun::Latent AncestralRun::latent(const LatentRequest& site) {
  if (!discrete_ &&
      (site.support.is_discrete() || site.support.coordinates() == Coordinates::mixed)) {
    discrete_ = site.name;
  }
  if (site.prior == nullptr || site.is_restricted) {
    if (!unnormalised_) unnormalised_ = site.name;
    // The rest of the model must not take the placeholder for a number that it can check.
    return {random_uniform(next_key(), site.shape), 0.0, false};
  }
  const Shape draw = site.prior->batch_shape() + site.prior->event_shape();
  if (site.shape.last(draw.ndim()) != draw) {
    return {site.prior->sample_to_fill(next_key(), site.shape), 0.0, true};
  }
  const auto [value, density] =
      site.prior->sample_and_log_prob(next_key(), drop_last(site.shape, draw.ndim()));
  return {value, 0.0, true, density};
}

}  // namespace credence::detail
