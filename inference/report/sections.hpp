// The parts of a report, as HTML. One that has nothing to show is empty.
#pragma once

#include <credence/inference/report/entries.hpp>

namespace credence::detail::report {

std::string summary_section(const std::vector<Entries>& sites);

/// A trace, rank and density plot of each.
std::string chains_section(const Fit& fit, const Entries& shown, std::size_t total);

std::string energy_section(const Fit& fit);

/// With divergences, the pairs that best show where they gather; otherwise the most correlated.
std::string pairs_section(const Fit& fit, const std::vector<Entries>& sites, const Entries& shown);

/// Throws if the observed and the predicted do not belong together.
std::string predictive_section(const TensorMap& observed, const TensorMap& predicted);

/// For each site that has labels.
std::string forest_section(const std::vector<Entries>& sites);

/// These throw if what they are given cannot be drawn.
std::string effects_section(const std::vector<EffectPlot>& effects);
std::string calibration_section(const TensorMap& transforms);

/// For each draw, chain after chain, whether it diverged.
inline std::vector<bool> divergent_draws(const Fit& fit) {
  return fit.has_run() ? fit.run().statistics["divergent"].to_vector<bool>()
                       : std::vector<bool>(fit.chains() * fit.draws());
}

}  // namespace credence::detail::report
