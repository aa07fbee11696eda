// Files for ArviZ, which opens them with `arviz.from_netcdf`. Each needs libnetcdf, and without it
// throws an `IoError`. The file is replaced whole or not at all.
#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <cstdint>
#include <string>

namespace credence {

/// Which groups to compute. Each takes 8 bytes for each draw and observation.
struct NetcdfOptions {
  bool log_likelihood = true;
  bool posterior_predictive = true;
  std::int64_t prior_draws = 1000;  ///< for the groups prior and prior_predictive; 0 for neither
};

/// Writes the groups posterior, sample_stats, log_likelihood, posterior_predictive, prior,
/// prior_predictive, observed_data and constant_data, with the model's axes as coordinates.
void write_netcdf(const std::string& path, const AnyModel& model, const Fit& fit, const Key& key,
                  const TensorMap& data = {}, const NetcdfOptions& options = {});

/// Writes the groups posterior and sample_stats.
void write_netcdf(const std::string& path, const Fit& fit);

}  // namespace credence
