#pragma once

#include <credence/inference/mcmc/sampling.hpp>
#include <credence/inference/modes/jumps.hpp>
#include <credence/inference/modes/mode_search.hpp>
#include <memory>
#include <optional>

namespace credence::detail {

/// One chain. Its stages may run on different threads, one after another.
class alignas(64) MarkovChain {
 public:
  /// Called before each iteration; false stops the chain.
  using Proceed = std::function<bool()>;

  /// The target, the settings and the search must outlive the chain.
  MarkovChain(const Target& target, const SamplerSettings& settings, int number,
              const ModeSearch& mode_search);
  /// Goes on from where a chain of `fit` stopped, which must have a state.
  MarkovChain(const Target& target, const SamplerSettings& settings, int number, const Fit& fit);

  /// Whether a chain that left `info` had finished its warmup.
  static bool was_warm(const ChainInfo& info);
  /// Whether it was stopped too early to go on. The second constructor then only checks the model.
  static bool starts_again(const ChainInfo& info);

  void warm_up(const Proceed& proceed);
  bool is_warm() const { return is_warm_; }

  /// Takes draws until it has `count` new ones.
  void draw(std::int64_t count, const Proceed& proceed, const DrawCallback& on_draw);

  /// With the state that the second constructor reads.
  ChainInfo info() const;
  // Of the new draws:
  const std::vector<Transition>& transitions() const { return transitions_; }
  const std::vector<double>& log_densities() const { return log_densities_; }
  const std::vector<double>& points() const { return points_; }
  const std::vector<Failure>& failures() const { return failures_; }
  /// For the discrete sites of a new draw.
  std::int64_t key_of(std::int64_t draw) const { return random_.side_bits(earlier_draws_ + draw); }

 private:
  MarkovChain(const Target& target, const SamplerSettings& settings, int number);

  OnFailure failure_noter() {
    return [this](const DomainError& error) { failure_ = error.what(); };
  }
  void start_at(std::span<const double> start);
  /// False if it ended where there is next to no mass.
  bool run_initial_phase(const Proceed& proceed);
  void begin_adapting();
  bool adapt(const Proceed& proceed);
  void keep_unfinished_warmup(bool is_under_way);
  /// Makes ready to draw, once the parameters are adapted.
  void begin_sampling();
  Transition step();
  TensorMap saved_state() const;
  void restore(TensorMap state);

  const Target& target_;
  const SamplerSettings& settings_;
  int number_;
  const ModeSearch* mode_search_ = nullptr;
  RandomStream random_;
  std::optional<std::string> failure_;  // the density's latest, in this iteration
  Hamiltonian system_;
  SamplerState state_;
  std::optional<Warmup> warmup_;
  std::unique_ptr<Sampler> sampler_;
  bool is_warm_ = false;
  ModePartition partition_;
  std::vector<AdaptedParameters> adapted_;  // one for each mode, if it jumps between them
  std::optional<ModeJumps> jumps_;
  ChainInfo info_;
  std::int64_t earlier_draws_ = 0;
  std::vector<Transition> transitions_;
  std::vector<double> log_densities_;
  std::vector<double> points_;
  std::vector<Failure> failures_;
};

}  // namespace credence::detail
