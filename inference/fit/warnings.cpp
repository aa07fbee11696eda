#include <algorithm>
#include <cmath>
#include <credence/inference/diagnostics/diagnostics.hpp>
#include <credence/inference/fit/failures.hpp>
#include <credence/inference/fit/mode_shares.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/reduction.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

// The worst few, by name.
std::string listed(std::vector<std::pair<double, std::string>> rows) {
  constexpr std::size_t most = 3;
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.first; });
  const std::string names = join(part(rows, 0, std::min(rows.size(), most)), ", ",
                                 [](const auto& row) { return row.second; });
  return rows.size() > most ? fmt::format("{} and {} more", names, rows.size() - most) : names;
}

// Those that no failure of the log density explains.
std::int64_t true_divergences(const Fit& fit) {
  std::int64_t count = fit.divergences();
  for (const Failure& failure : fit.failures()) count -= failure.site.empty() ? failure.count : 0;
  return count;
}

double least_ess(const Fit& fit) {
  const double target =
      fit.has_run() ? fit.run().options.optional("target_ess").value_or(0).item<double>() : 0;
  return std::max(target, static_cast<double>(ess_per_chain * fit.chains()));
}

std::vector<std::string> warnings_of(const Approximation& approximation) {
  std::vector<std::string> warnings;
  if (!approximation.converged) {
    warnings.push_back(
        fmt::format("{} did not converge, so the draws may be far from the posterior. Raise its "
                    "limits, rescale "
                    "the parameters, or use nuts.",
                    approximation.method));
  }
  if (approximation.pareto_k > highest_pareto_k) {
    warnings.push_back(fmt::format(
        "Pareto k is {:.2f}, above {}: the approximation from {} is unlike the posterior, and "
        "probably too narrow. Its means may still serve as starting points; for intervals use "
        "nuts.",
        approximation.pareto_k, highest_pareto_k, approximation.method));
  }
  if (approximation.bias > highest_bias && !(approximation.pareto_k > highest_pareto_k)) {
    warnings.push_back(fmt::format(
        "The posterior is skewed, and some mean from {} is off by at least {:.2f} standard "
        "deviations. Use pathfinder, which corrects its draws, or nuts.",
        approximation.method, approximation.bias));
  }
  if (approximation.method == "smc" && approximation.log_evidence_se > 0.5) {
    warnings.push_back(fmt::format(
        "The runs of smc disagree on the log evidence, whose standard error is {:.2f}. Use more "
        "particles or more moves.",
        approximation.log_evidence_se));
  }
  return warnings;
}

}  // namespace

std::vector<std::string> reliability_warnings(const Fit& fit) {
  std::vector<std::string> doubts;
  if (const auto warning = warning_of(fit.modes(), &fit)) doubts.push_back(*warning);
  if (fit.is_approximation()) doubts = joined(doubts, warnings_of(fit.approximation()));
  for (const Failure& failure : fit.failures()) {
    if (failure.site.empty()) doubts.push_back(warning_of(failure));
  }
  // The log density sums up all the sites, at the cost of one.
  constexpr double plainly_unmixed = 1.05;
  if (const double mixing = fit.has_run() && fit.draws() > 0
                                ? rhat(fit.run().statistics["log_density"]).item<double>()
                                : 1;
      mixing > plainly_unmixed) {
    doubts.push_back(fmt::format(
        "The chains disagree, with an R-hat of {:.2f} for the log density. See Fit::summary.",
        mixing));
  }
  return doubts;
}

void log_warnings(const Fit& fit, const std::string& method) {
  const auto warn = [](const std::string& text) { log_message(LogKind::warning, text); };
  if (const auto warning = warning_of(fit.modes(), &fit)) warn(method + ": " + *warning);
  if (const std::int64_t divergences = true_divergences(fit); divergences > 0) {
    warn(fmt::format("{}: {} of {} draws diverged. See Fit::summary.", method, divergences,
                     fit.chains() * fit.draws()));
  }
  if (fit.is_approximation()) std::ranges::for_each(warnings_of(fit.approximation()), warn);
  for (const Failure& failure : fit.failures()) warn(method + ": " + warning_of(failure));
}

void FitWarnings::add(const SummaryRow& row, const ScalarDraws& chains) {
  too_short_ = chains.is_too_short();
  if (!chains.is_finite()) return not_finite_.push_back({0, row.name});
  if (too_short_) return;
  if (chains.is_constant()) return constant_.push_back({0, row.name});
  if (row.rhat > highest_rhat) {
    high_rhat_.emplace_back(row.rhat, fmt::format("{} ({:.3f})", row.name, row.rhat));
  }
  const double ess = std::fmin(row.ess_bulk, row.ess_tail);
  if (ess < least_ess(fit_)) {
    low_ess_.emplace_back(-ess, fmt::format("{} ({:.0f})", row.name, ess));
  }
  // A rare event may well be missing from one chain, which R-hat then does not mind.
  if (!(row.rhat > highest_rhat)) return;
  for (const std::int64_t chain : chains.stuck_chains()) stuck_[chain].emplace_back(0, row.name);
}

void FitWarnings::add_sampler_warnings(std::vector<std::string>& warnings) const {
  const SamplerRun& run = fit_.run();
  const std::int64_t total = fit_.chains() * fit_.draws();
  if (fit_.was_stopped()) {
    warnings.push_back(fmt::format("The run was stopped after {} of each chain's {} draws.",
                                   fit_.draws(), run.planned_draws));
  }
  if (const std::int64_t divergences = true_divergences(fit_); divergences > 0) {
    warnings.push_back(fmt::format(
        "{} of {} draws ended in a divergence: the sampler could not follow the posterior there, "
        "so the estimates may be biased. Look for a bound that no support declares, or a scale "
        "that "
        "can all but vanish. Otherwise raise target_accept from {}, or reparameterise the model.",
        divergences, total, run.target_accept));
  }
  if (const double lowest =
          fit_.draws() >= 20 ? min(bfmi(run.statistics["energy"])).item<double>() : 1;
      lowest < lowest_bfmi) {
    warnings.push_back(fmt::format(
        "A chain changes its energy slowly (E-BFMI {:.2f}, where {} is the least to trust), so it "
        "may miss the tails. This is typical of a funnel or of heavy tails; reparameterise the "
        "model.",
        lowest, lowest_bfmi));
  }
  if (const auto cut_short = sum(run.statistics["hit_max_depth"]).item<std::int64_t>();
      cut_short > 0) {
    warnings.push_back(
        fmt::format("{} of {} draws reached the maximum tree depth of {}, so the sampler moves "
                    "slowly. Look for "
                    "strongly correlated or unidentified parameters or for noise in the density, "
                    "or raise max_depth.",
                    cut_short, total, run.max_depth));
  }
}

std::vector<std::string> FitWarnings::warnings() const {
  std::vector<std::string> warnings;
  const auto warn = [&](const Rows& rows, const std::string& before, const std::string& after) {
    if (!rows.empty()) warnings.push_back(before + listed(rows) + after);
  };
  if (const auto warning = warning_of(fit_.modes(), &fit_)) warnings.push_back(*warning);
  for (const Failure& failure : fit_.failures()) warnings.push_back(warning_of(failure));
  if (fit_.has_run()) add_sampler_warnings(warnings);
  if (fit_.is_approximation()) warnings = joined(warnings, warnings_of(fit_.approximation()));
  if (too_short_) {
    warnings.emplace_back(
        "R-hat and ESS are undefined, because a chain needs at least four draws.");
  }
  warn(not_finite_, "R-hat and ESS are undefined for ",
       ", because some draws are NaN or infinite.");
  warn(constant_, "R-hat and ESS are undefined for ",
       ", because all draws are equal. If it should vary, the sampler is stuck.");
  for (const auto& [chain, rows] : stuck_) {
    warn(rows, fmt::format("Chain {} of {} is stuck: it never moved in ", chain + 1, fit_.chains()),
         ". Try another start.");
  }
  warn(high_rhat_, fmt::format("R-hat is above {} for ", highest_rhat),
       ": the chains disagree, so the estimates cannot be trusted yet. Run a longer warmup and "
       "more draws, and look for several modes.");
  warn(low_ess_, fmt::format("The effective sample size (ESS) is below {} for ", least_ess(fit_)),
       ": means and quantiles may be imprecise. Take more draws, or reparameterise the model.");
  return warnings;
}

}  // namespace credence::detail
