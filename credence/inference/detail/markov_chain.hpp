#pragma once

#include <credence/inference/detail/target.hpp>
#include <credence/inference/detail/warmup.hpp>
#include <credence/inference/nuts.hpp>
#include <memory>
#include <optional>

namespace credence::detail {

/// The options of `nuts`, or with `steps`, of `hmc`.
struct SamplerSettings : NutsOptions {
  std::optional<int> steps;

  const char* function() const { return steps ? "hmc" : "nuts"; }
  /// The first iterations of warmup, after which a chain that lags far behind may start again.
  int trial_length() const { return warmup * 15 / 100; }
};

/// One chain. Its stages may run on different threads, one after another.
class alignas(64) MarkovChain {
 public:
  /// Called before each iteration; false stops the chain.
  using Proceed = std::function<bool()>;

  /// Finds a start. The target and the settings must outlive the chain.
  MarkovChain(const Target& target, const SamplerSettings& settings, int number);
  /// Goes on from where a chain of `fit` stopped.
  MarkovChain(const Target& target, const SamplerSettings& settings, int number, const Fit& fit);

  void run_trial(const Proceed& proceed);
  /// Roughly the logarithm of the probability of the region where the trial ended.
  double log_mass() const { return log_mass_; }
  /// How much its log density rose in the last quarter of the trial.
  double climb() const { return climb_; }
  /// Whether its start was wholly random, so that another will do.
  bool may_restart() const { return supplied_.empty(); }
  void restart();
  void finish_warmup(const Proceed& proceed);
  bool is_warm() const { return sampler_ != nullptr; }

  /// Takes draws until it has `count` new ones.
  void draw(std::int64_t count, const Proceed& proceed, const DrawCallback& on_draw);

  /// With the state that the second constructor reads.
  ChainInfo info() const;
  // Of the new draws:
  const std::vector<Transition>& transitions() const { return transitions_; }
  const std::vector<double>& log_densities() const { return log_densities_; }
  const std::vector<double>& points() const { return points_; }
  /// For the discrete sites of a new draw.
  std::int64_t key_of(std::int64_t draw) const { return random_.side_bits(earlier_draws_ + draw); }

 private:
  void choose_start();
  std::unique_ptr<Sampler> make_sampler(int max_depth);
  void warm_up(Sampler& sampler);
  void restore(const TensorMap& state);

  const Target& target_;
  const SamplerSettings& settings_;
  int number_;
  const TensorMap& supplied_;
  RandomStream random_;
  Hamiltonian system_;
  Point point_;
  std::optional<Warmup> warmup_;
  std::unique_ptr<Sampler> sampler_;  // once warmup is over
  bool is_wary_ = false;
  double log_mass_ = 0;
  double climb_ = 0;
  ChainInfo info_;
  std::int64_t earlier_draws_ = 0;
  std::vector<Transition> transitions_;
  std::vector<double> log_densities_;
  std::vector<double> points_;
};

}  // namespace credence::detail
