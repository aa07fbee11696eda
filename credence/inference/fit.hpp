#pragma once

#include <credence/inference/summary.hpp>
#include <credence/tensor/tensor_map.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

/// The draws of one site.
struct Quantity {
  std::string name;
  Tensor draws;  ///< [chains, draws, ...]
  /// Whether it has more entries than free numbers, so that some may be constant by construction.
  bool is_constrained = false;
};

struct ChainInfo {
  TensorMap start;
  int restarts = 0;  ///< how many earlier starts were given up
  double step_size = 0;
  double target_accept = 0;          ///< that the step size was tuned for
  std::vector<double> inverse_mass;  ///< its diagonal
  int metric_rank = 0;  ///< in how many directions the metric departs from a diagonal one
  std::int64_t gradient_evaluations = 0;  ///< warmup included
  double warmup_seconds = 0;
  double sampling_seconds = 0;
};

/// How a Hamiltonian sampler came by its draws.
struct SamplerRun {
  /// Each [chains, draws]: log_density, accept_stat, energy, tree_depth, leapfrog_steps, divergent
  /// and hit_max_depth.
  TensorMap statistics;
  std::vector<ChainInfo> chains;
  std::uint64_t seed = 0;
  int warmup = 0;
  double target_accept = 0;
  int max_depth = 0;  ///< of `nuts`
  int steps = 0;      ///< of `hmc`
};

/// Draws from a posterior.
class Fit {
 public:
  explicit Fit(std::vector<Quantity> quantities, std::optional<SamplerRun> run = std::nullopt);
  /// Draws from any source, each [chains, draws, ...].
  static Fit from_draws(const TensorMap& draws);

  /// The draws of a latent or recorded site, as [chains, draws, ...].
  const Tensor& operator[](std::string_view name) const { return by_name_[name]; }
  bool contains(std::string_view name) const { return by_name_.contains(name); }
  /// In the model's order.
  const std::vector<Quantity>& quantities() const { return quantities_; }

  std::int64_t chains() const { return quantities_[0].draws.shape(0); }
  /// Of each chain.
  std::int64_t draws() const { return quantities_[0].draws.shape(1); }

  bool has_run() const { return run_.has_value(); }
  /// A `ValueError` for draws from another source.
  const SamplerRun& run() const;
  /// How many draws ended in a divergence.
  std::int64_t divergences() const;

  /// Estimates and diagnostics for every entry of the named sites, or of all.
  Summary summary(const std::vector<std::string>& names = {}) const;

  /// Writes chain-1.csv and so on into `folder`, which is created if need be, in Stan's format.
  /// Every number reads back exactly, and each file is replaced whole or not at all.
  void write_stan_csv(const std::string& folder) const;

 private:
  std::vector<Quantity> quantities_;
  TensorMap by_name_;
  std::optional<SamplerRun> run_;
};

}  // namespace credence
