// How much a posterior owes to its prior, by power scaling (Kallioinen, Paananen, Bürkner and
// Vehtari 2024).
#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

struct SensitivityOptions {
  std::vector<std::string> sites{};  ///< those to judge; by default all in the fit
  /// The latent sites and factors whose densities are scaled. By default the top-level priors, so
  /// not those of group effects, whether centred or not.
  std::vector<std::string> priors{};
  double threshold = 0.05;  ///< from which a sensitivity counts
};

struct SensitivityRow {
  std::string name;  ///< as in a summary
  /// How far the posterior of the entry moves when the density is raised to a power, as the slope
  /// of the cumulative Jensen-Shannon distance against log2 of that power.
  double prior = 0;
  double likelihood = 0;
  /// "prior-data conflict" if both count, "strong prior or weak likelihood" if only the prior does,
  /// and otherwise empty.
  std::string diagnosis;
};

struct Sensitivity {
  std::vector<SensitivityRow> rows;
  std::vector<std::string> priors;  ///< those that were scaled
  std::vector<std::string> warnings;

  /// The row of that name, or a `ValueError`.
  const SensitivityRow& operator[](std::string_view name) const;
};

/// It reweights the draws of `fit`, and so needs no refit.
Sensitivity prior_sensitivity(const AnyModel& model, const Fit& fit, const TensorMap& data = {},
                              const SensitivityOptions& options = {});

/// Prints a table, the priors that were scaled, and the warnings.
std::ostream& operator<<(std::ostream& out, const Sensitivity& sensitivity);

}  // namespace credence
