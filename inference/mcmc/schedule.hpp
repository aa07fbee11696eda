#pragma once

#include <credence/inference/mcmc/gradient_batch.hpp>
#include <credence/inference/mcmc/markov_chain.hpp>
#include <credence/io/progress.hpp>
#include <deque>

namespace credence::detail {

/// Takes chains through their stages, on threads, in step with the chains of any other replicas.
/// The draws do not depend on how it does so.
class ChainSchedule {
 public:
  /// `iterations` is what the progress bar counts up to, for each chain.
  ChainSchedule(const Target& target, std::deque<MarkovChain>& chains,
                const SamplerSettings& settings, std::int64_t iterations);

  /// False if it was stopped.
  bool warm_up();
  /// Leaves every chain with the same number of draws, stopped or not.
  void draw();

 private:
  using Stage = std::function<void(MarkovChain&, const MarkovChain::Proceed&)>;

  /// Each time that a chain proceeds, the bar advances by `weight`.
  void for_each(int weight, const std::stop_token& stop, const Stage& stage);

  std::deque<MarkovChain>& chains_;
  const SamplerSettings& settings_;
  std::optional<ProgressBar> bar_;
  std::optional<GradientBatch> batch_;  // under a strategy with an accelerator
};

}  // namespace credence::detail
