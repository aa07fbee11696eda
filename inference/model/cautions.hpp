#pragma once

#include <credence/inference/model/traced_model.hpp>
#include <string>
#include <vector>

namespace credence::detail {

/// The warnings of the model's `Caution`s that apply to the median of `points` [..., dimension].
std::vector<std::string> cautions_at(const BoundModel& model, const Tensor& points);

}  // namespace credence::detail
