// The first stage of the search for modes: many short runs of L-BFGS (ascents), grouped by where
// they end.
#pragma once

#include <credence/inference/model/target.hpp>
#include <credence/inference/model/vectors.hpp>
#include <optional>
#include <stop_token>
#include <vector>

namespace credence::detail {

struct Ascent {
  Vector start;
  Vector early;   ///< after a few steps: in its basin, but not yet far down the neck of a funnel
  Evaluated end;  ///< of the negative log density
  bool has_converged = false;   ///< whether it stopped rising before its steps ran out
  double projected_height = 0;  ///< the height that it might yet reach
  bool is_near_origin = false;
  int evaluations = 0;
};

/// The ascents that ended on one peak, of which the first got highest.
struct Peak {
  std::vector<Ascent> ascents;
  std::optional<double> log_mass;  ///< by Laplace's method, where that applies
  bool is_spike = false;  ///< whether it is too narrow for any chain, as the end of a funnel is
  bool is_negligible = false;  ///< whether it is already plain that it has next to no mass

  const Ascent& top() const { return ascents.front(); }
  double height() const { return -top().end.value; }
};

struct Peaks {
  std::vector<Peak> all;  ///< the highest first
  /// A region whose log density stays below this has next to no mass, however wide it is.
  double floor;
  bool is_complete = true;  ///< false if new peaks were still turning up at the end
};

struct SearchOptions {
  std::uint64_t seed = 0;
  double radius = 2;               ///< 0 stands for the usual
  std::vector<Vector> supplied{};  ///< starts to optimise from as well
  std::stop_token stop{};
};

/// If no start has a finite density and gradient, the `ValueError` says what stood in the way.
Peaks find_peaks(const Target& target, SearchOptions options);

/// Whether `f` changes so fast at `point` that rounding would trap a chain there. An ascent into a
/// funnel seems to converge at such a place.
bool is_narrow_as_rounding(const VectorFunction& f, const Evaluated& point);

/// The target's log density, but -inf wherever the model throws one of the library's errors. A
/// search goes where the posterior has no mass, and what fails there must not end the run.
LogDensity guarded_density(const Target& target);

}  // namespace credence::detail
