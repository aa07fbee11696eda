#pragma once

#include <credence/inference/detail/draws.hpp>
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

  /// Finds a start. The model and the settings must outlive the chain.
  MarkovChain(const CompiledModel& model, const SamplerSettings& settings, int number);

  void run_trial(const Proceed& proceed);
  /// Roughly the logarithm of the probability of the region where the trial ended.
  double log_mass() const { return log_mass_; }
  /// How much its log density rose in the last quarter of the trial.
  double climb() const { return climb_; }
  /// Whether its start was wholly random, so that another will do.
  bool may_restart() const { return supplied_.empty(); }
  void restart();
  /// The rest of warmup, and the draws.
  void finish(DrawStore::Writer writer, const Proceed& proceed);

  const ChainInfo& info() const { return info_; }
  const std::vector<Transition>& transitions() const { return transitions_; }
  const std::vector<double>& log_densities() const { return log_densities_; }

 private:
  void choose_start();
  std::unique_ptr<Sampler> make_sampler(int max_depth);
  void warm_up(Sampler& sampler);

  const CompiledModel& model_;
  const SamplerSettings& settings_;
  const TensorMap& supplied_;
  RandomStream random_;
  Hamiltonian system_;
  Point point_;
  std::optional<Warmup> warmup_;
  double log_mass_ = 0;
  double climb_ = 0;
  ChainInfo info_;
  std::vector<Transition> transitions_;
  std::vector<double> log_densities_;
};

}  // namespace credence::detail
