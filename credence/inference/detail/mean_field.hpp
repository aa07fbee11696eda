#pragma once

#include <credence/inference/advi.hpp>
#include <utility>

namespace credence::detail {

/// The means and standard deviations, in unconstrained space, that mean-field `advi` finds.
std::pair<Tensor, Tensor> mean_field_normal(const CompiledModel& model, const AdviOptions& options);

}  // namespace credence::detail
