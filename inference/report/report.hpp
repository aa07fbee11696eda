#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <string>

namespace credence {

/// `Fit::write_report`, with the predictive checks and LOO-PIT of the model's observed sites,
/// unless `options` has its own.
void write_report(const std::string& path, const AnyModel& model, const Fit& fit, const Key& key,
                  const TensorMap& data = {}, const ReportOptions& options = {});

}  // namespace credence
