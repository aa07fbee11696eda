#pragma once

#include <credence/inference/fit/axis.hpp>
#include <credence/inference/fit/summary.hpp>
#include <credence/tensor/trees/tensor_map.hpp>
#include <cstdint>
#include <limits>
#include <map>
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
  /// Whether its entries are angles, which a summary takes within half a turn of their mean.
  bool is_angle = false;
  std::vector<Axis> axes{};  ///< one for each axis after the draws, or none
};

struct ChainInfo {
  TensorMap start;
  int restarts = 0;  ///< how many earlier starts were given up
  double step_size = 0;
  double target_accept = 0;          ///< that was asked for
  std::vector<double> inverse_mass;  ///< its diagonal
  int metric_rank = 0;  ///< in how many directions the metric departs from a diagonal one
  std::int64_t gradient_evaluations = 0;  ///< warmup included
  double warmup_seconds = 0;
  double sampling_seconds = 0;
  TensorMap state;  ///< what `resume` goes on from
  /// For each hierarchical site, how far its elements were centred, from 0 to 1. Empty if the chain
  /// sampled the model as it is written.
  TensorMap centring{};
};

/// How a Markov chain sampler came by its draws.
struct SamplerRun {
  /// Each [chains, draws]: log_density, accept_stat, energy, tree_depth, leapfrog_steps, divergent
  /// and hit_max_depth; and where there are several, the mode's place in `Fit::modes`. The leapfrog
  /// steps count gradients, and the energy is NaN for a sampler that has none.
  TensorMap statistics;
  std::vector<ChainInfo> chains;
  std::uint64_t seed = 0;
  int warmup = 0;
  std::int64_t planned_draws = 0;  ///< of each chain; a run that was stopped has fewer
  int thin = 1;
  double target_accept = 0;
  int max_depth = 0;             ///< of `nuts`
  int steps = 0;                 ///< of `hmc`
  std::string sampler = "NUTS";  ///< its name
  TensorMap options{};           ///< the other options, as `resume` needs them
};

/// How draws that come from no Markov chain were made, and how far to trust them. What a method
/// does not measure is NaN.
struct Approximation {
  std::string method;  ///< "laplace", "pathfinder", "advi", "svi", "flow_vi" or "smc"
  bool converged = true;
  std::int64_t iterations = 0;  ///< of the optimizer, or the most temperatures of any SMC run
  /// The shape of the tail of the ratios of posterior to approximation. Under 0.7 it can be
  /// trusted.
  double pareto_k = std::numeric_limits<double>::quiet_NaN();
  /// The evidence lower bound.
  double elbo = std::numeric_limits<double>::quiet_NaN();
  /// The log probability of the data, with its Monte Carlo standard error.
  double log_evidence = std::numeric_limits<double>::quiet_NaN();
  double log_evidence_se = std::numeric_limits<double>::quiet_NaN();
  /// The most by which importance weights show a mean to be off, in standard deviations.
  double bias = std::numeric_limits<double>::quiet_NaN();
};

/// A region of the posterior that low density parts from the rest.
struct PosteriorMode {
  TensorMap means;  ///< of the latent and recorded sites within it, from 50 draws
  TensorMap sds;
  double weight = 0;  ///< its probability, and the range in which that lies
  double lowest_weight = 0;
  double highest_weight = 0;
  double share = 0;  ///< of the fit's draws
};

/// What the search before a fit has found.
struct Modes {
  /// Those with more than a negligible mass, the heaviest first. Empty if there is only one.
  std::vector<PosteriorMode> found;
  bool is_complete = true;       ///< false if there seem to be more
  bool are_shares_right = true;  ///< whether the draws can be trusted to weigh them rightly
};

/// An error that the model threw at some points, such as a solver's, which did not end the run.
struct Failure {
  /// The recorded site that is NaN for it. Empty for the log density, whose point was rejected.
  std::string site;
  std::string message;  ///< of the first
  /// Of draws, or of points tried. It is 0 for a warning that an approximation in the model, such
  /// as a `HilbertBasis`, is too coarse for the fitted values.
  std::int64_t count = 1;
};

/// The draws of a quantity at each point of an `EffectPlot`.
struct EffectCurve {
  std::string label;  ///< for the legend; a lone curve needs none
  Tensor draws;       ///< [chains, draws, points]
};

/// How a quantity changes with an input: medians with bands, or for categories with intervals.
struct EffectPlot {
  std::string x_name;
  std::string y_name;
  std::vector<double> x{};                ///< the input at each point, ascending
  std::vector<std::string> categories{};  ///< in place of `x`
  std::vector<EffectCurve> curves{};
};

struct ReportOptions {
  std::string title = "Posterior report";
  std::vector<std::string> sites{};  ///< those to show; by default all
  /// For predictive checks: data by site, and the result of `posterior_predictive`.
  TensorMap observed{};
  TensorMap predicted{};
  TensorMap loo_pit{};                ///< the result of `loo_pit`
  std::vector<EffectPlot> effects{};  ///< such as the conditional effects of a regression
};

/// The levels of each factor, by name.
using FactorLevels = std::map<std::string, std::vector<std::string>, std::less<>>;

/// Draws from a posterior.
class Fit {
 public:
  explicit Fit(std::vector<Quantity> quantities, std::optional<SamplerRun> run = std::nullopt);
  Fit(std::vector<Quantity> quantities, Approximation approximation);
  /// Draws from any source, each [chains, draws, ...], and the axes of some of them.
  static Fit from_draws(const TensorMap& draws,
                        const std::map<std::string, std::vector<Axis>>& axes = {});

  /// The draws of a latent or recorded site, as [chains, draws, ...].
  const Tensor& operator[](std::string_view name) const { return by_name_[name]; }
  bool contains(std::string_view name) const { return by_name_.contains(name); }
  /// Those of a site, after its chains and draws. Empty if it was given none.
  const std::vector<Axis>& axes(std::string_view name) const;
  /// The draws of a site at a label of each of its first axes, which the result lacks.
  Tensor select(std::string_view name, const std::vector<std::string>& labels) const;
  /// The draws of a site at `labels` of the axis named `axis`, which keeps its place.
  Tensor select(std::string_view name, std::string_view axis,
                const std::vector<std::string>& labels) const;
  /// In the model's order.
  const std::vector<Quantity>& quantities() const { return quantities_; }

  std::int64_t chains() const { return quantities_[0].draws.shape(0); }
  /// Of each chain. A run that was stopped during warmup has none.
  std::int64_t draws() const { return quantities_[0].draws.shape(1); }

  bool has_run() const { return run_.has_value(); }
  /// A `ValueError` for draws from another source.
  const SamplerRun& run() const;
  /// How many draws ended in a divergence, those that met a failure of the log density included.
  std::int64_t divergences() const;

  const Modes& modes() const { return modes_; }
  void set_modes(Modes modes) { modes_ = std::move(modes); }
  /// One for each site and cause.
  const std::vector<Failure>& failures() const { return failures_; }
  void set_failures(std::vector<Failure> failures) { failures_ = std::move(failures); }

  /// Whether the run was stopped before it had all its draws.
  bool was_stopped() const { return run_ && draws() < run_->planned_draws; }

  bool is_approximation() const { return approximation_.has_value(); }
  /// A `ValueError` for other draws.
  const Approximation& approximation() const;

  /// Keeps a factor's levels with the fit, to encode new inputs as the data was.
  void set_levels(const std::string& factor, std::vector<std::string> levels);
  const std::vector<std::string>& levels(std::string_view factor) const;
  const FactorLevels& levels() const { return levels_; }

  /// Estimates and diagnostics for every entry of the named sites, or of all.
  Summary summary(const std::vector<std::string>& names = {},
                  const SummaryOptions& options = {}) const;

  /// Writes chain-1.csv and so on into `folder`, which is created if need be, in Stan's format.
  /// They replace all the chains of any earlier fit there. A site such as "sigma.y" is "sigma_y".
  void write_stan_csv(const std::string& folder) const;
  /// Writes one HTML file that needs no other, with the warnings, the summary and plots.
  void write_report(const std::string& path, const ReportOptions& options = {}) const;

  /// Writes all of the fit as safetensors, and replaces the file whole or not at all.
  void save(const std::string& path) const;
  /// A file that is not a whole fit is an `IoError`.
  static Fit load(const std::string& path);

 private:
  std::vector<Quantity> quantities_;
  TensorMap by_name_;
  std::optional<SamplerRun> run_;
  std::optional<Approximation> approximation_;
  Modes modes_;
  std::vector<Failure> failures_;
  FactorLevels levels_;
};

}  // namespace credence
