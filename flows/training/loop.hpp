#pragma once

#include <credence/flows/training/objectives.hpp>
#include <credence/flows/training/rows.hpp>

namespace credence::detail {

/// The epochs of `flows::fit` and `flows::fit_by_matching`.
flows::History train_flow(const Flow& flow, const FlowObjective& objective, const RowSource& source,
                          const flows::FitOptions& options);

}  // namespace credence::detail
