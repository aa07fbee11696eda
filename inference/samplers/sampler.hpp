// What a Markov chain Monte Carlo sampler implements, so that `mcmc` can run it.
//
// A step works in adapted coordinates: those in which the mass matrix is the identity, so that the
// posterior has a scale of about 1 in every direction. It moves from the current state, and never
// needs to know where that is.
#pragma once

#include <concepts>
#include <credence/tensor/kernels/random_stream.hpp>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace credence {

namespace detail {
class Hamiltonian;
}  // namespace detail

/// A chain's random numbers: `uniform()`, `fill_normal(values)` and 64 `bits()`.
using detail::RandomStream;

/// A position, with the log density and its gradient there. Copy the current one to make a
/// proposal; assigning to an earlier copy allocates nothing.
class SamplerState {
 public:
  double log_density() const { return log_density_; }
  /// In adapted coordinates.
  std::span<const double> gradient() const { return {values_.data(), dimension_}; }

 private:
  friend class detail::Hamiltonian;

  std::vector<double> values_;
  std::size_t dimension_ = 0;
  double log_density_ = 0;
  std::int64_t evaluation_ = 0;  // which of the chain's gave it
  std::int64_t iteration_ = -1;  // in whose coordinates the gradient is
};

/// The log density in adapted coordinates.
class AdaptedDensity {
 public:
  explicit AdaptedDensity(detail::Hamiltonian& system) : system_(&system) {}

  std::size_t dimension() const;

  /// Moves `state` by `distance` times `direction`, and evaluates it there. Where the model throws
  /// `DomainError`, or its density or gradient is not finite, the log density is -inf and the step
  /// counts as divergent.
  void move(SamplerState& state, double distance, std::span<const double> direction) const;

  detail::Hamiltonian& impl() const { return *system_; }

 private:
  detail::Hamiltonian* system_;
};

/// All that a step may depend on, besides its state.
struct StepContext {
  AdaptedDensity density;
  RandomStream& random;
  double step_size;
  /// A sampler that chooses its own number of moves should make no more than this. It is low where
  /// long trajectories would be wasted, as early in warmup.
  int max_moves;
};

/// What happened in a step. Only `accept_stat` is required.
struct StepInfo {
  /// The probability of acceptance, from 0 to 1. Warmup relies on its falling as steps grow.
  double accept_stat = std::numeric_limits<double>::quiet_NaN();
  /// 2 min(1, r) / (1 + r) for a Metropolis ratio r, which has the same mean and less noise. The
  /// end of warmup uses it if it is given.
  double symmetric_accept_stat = std::numeric_limits<double>::quiet_NaN();
  bool accepted = false;  ///< by `metropolis`; the chain sees for itself whether it has moved
  bool divergent = false;
  double energy = std::numeric_limits<double>::quiet_NaN();  ///< the Hamiltonian, for E-BFMI
  int tree_depth = 0;
  bool hit_max_depth = false;
};

/// The Metropolis-Hastings test: exchanges `state` and `proposal` with probability
/// min(1, exp(`log_ratio`)). A log ratio that is NaN or below -1000 is a divergence.
StepInfo metropolis(SamplerState& state, SamplerState& proposal, double log_ratio,
                    RandomStream& random);

/// What a fit records of its sampler, and `resume` compares.
struct SamplerInfo {
  std::string name;            ///< with any settings that change the draws
  double target_accept = 0.8;  ///< the mean `accept_stat` that warmup aims for by default
  int max_depth = 0;           ///< of a sampler that builds a tree
  int steps = 0;               ///< of one whose trajectories have a fixed length

  /// If so, it runs the pilot chains of the search for modes.
  bool follows_trajectories() const { return max_depth > 0 || steps > 0; }
};

/// A Markov kernel. Each chain has its own copy, whose members may serve as work space, but must
/// carry nothing from one step to the next.
class Sampler {
 public:
  virtual ~Sampler() = default;

  const SamplerInfo& info() const { return info_; }

  /// Replaces `state` by the next one, or leaves it. This must satisfy detailed balance, on which
  /// the jumps between modes rely.
  virtual StepInfo step(SamplerState& state, const StepContext& context) = 0;

 protected:
  explicit Sampler(SamplerInfo info);
  Sampler(const Sampler&) = default;
  Sampler& operator=(const Sampler&) = default;

 private:
  SamplerInfo info_;
};

/// Holds any sampler by value.
class AnySampler {
 public:
  template <std::derived_from<Sampler> S>
  AnySampler(S sampler)
      : original_(std::make_shared<const S>(std::move(sampler))),
        copy_([](const Sampler& original) -> std::unique_ptr<Sampler> {
          return std::make_unique<S>(static_cast<const S&>(original));
        }) {}

  const SamplerInfo& info() const { return original_->info(); }
  /// A copy for one chain.
  std::unique_ptr<Sampler> clone() const { return copy_(*original_); }

 private:
  std::shared_ptr<const Sampler> original_;
  std::unique_ptr<Sampler> (*copy_)(const Sampler&);
};

/// The samplers that `nuts` and `hmc` run.
AnySampler nuts_sampler(int max_depth = 10);
AnySampler hmc_sampler(int steps = 16);

}  // namespace credence
