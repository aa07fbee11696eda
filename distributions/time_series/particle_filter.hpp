#pragma once

#include <credence/distributions/any_distribution.hpp>
#include <functional>

namespace credence::time_series {

/// A hidden state that may move and be seen in any way. The functions take one state, which has the
/// shape of a draw from `initial`, and the number of its step. They are traced, like those of
/// `scan`.
struct MarkovModel {
  using Conditional = std::function<AnyDistribution(const Tensor& state, const Tensor& step)>;

  AnyDistribution initial;
  Conditional transition;   ///< of the state at the next step
  Conditional observation;  ///< of the observation at this step
};

enum class Resampling : std::uint8_t {
  /// Copies of the particles. The estimate of the likelihood is unbiased, but jumps as the
  /// parameters change; its gradient estimates that of the true log likelihood.
  systematic,
  /// Interpolation between the sorted particles, at every step (Malik and Pitt 2011). For one key
  /// the estimate is continuous, as `nuts` needs. The state must be one real number.
  continuous,
};

struct ParticleFilterOptions {
  std::int64_t num_particles = 1000;
  Resampling resampling = Resampling::systematic;
  /// Systematic resampling waits until the effective size falls below this share of the particles.
  double resample_below = 0.5;
  /// [steps]: false at each gap, where the observation is ignored and may be NaN.
  std::optional<Tensor> observed{};
};

/// If no particle can explain an observation, `log_likelihood` is -inf, and from that step on the
/// other estimates are NaN, as is the whole path.
struct ParticleEstimates {
  Tensor log_likelihood;
  Tensor means;            ///< [steps, state], given the observations up to each step
  Tensor variances;        ///< likewise
  Tensor effective_sizes;  ///< [steps], before resampling
  Tensor path;         ///< [steps, state]: the history of one particle, drawn by its last weight
  Tensor particles;    ///< [particles, state] at the last step
  Tensor log_weights;  ///< of those, normalised
  auto fields() {
    return std::tie(log_likelihood, means, variances, effective_sizes, path, particles,
                    log_weights);
  }
};

/// The bootstrap filter of Gordon, Salmond and Smith (1993), for one series [steps, ...].
ParticleEstimates particle_filter(const Key& key, const MarkovModel& model,
                                  const Tensor& observations,
                                  const ParticleFilterOptions& options = {});

}  // namespace credence::time_series
