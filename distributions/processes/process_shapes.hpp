// Shapes for the constructors of processes over points. `owner` and `name` are for messages.
#pragma once

#include <credence/distributions/distribution.hpp>
#include <credence/distributions/processes/kernel.hpp>

namespace credence::detail {

/// `points` as [..., n, features]; a vector has one feature.
Parameter as_rows(const char* owner, const char* name, const Parameter& points);

/// The shapes and dtype of the values at `points`, which are rows. `mean` may be empty.
DistributionInfo describe_process(const char* owner, const Kernel& kernel, const Parameter& points,
                                  const std::function<Tensor(const Tensor&)>& mean);

}  // namespace credence::detail
