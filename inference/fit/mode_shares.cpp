#include <algorithm>
#include <credence/inference/diagnostics/diagnostics.hpp>
#include <credence/inference/fit/labels.hpp>
#include <credence/inference/fit/mode_shares.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// A share is right if it is within this of the weight.
constexpr double share_tolerance = 0.05;
// An indicator with this many effective draws has an error of at most half that.
constexpr double enough_effective_draws = 400;
// Chains need not show that they mix with a mode so light.
constexpr double slight_weight = 0.005;

struct Entry {
  std::string site;
  std::int64_t index;
  double separation;
};

// The entries in which the modes differ most, in units of their spreads.
std::vector<Entry> telling_entries(const std::vector<PosteriorMode>& modes) {
  constexpr std::size_t most = 3;
  std::vector<Entry> entries;
  for (const std::string& site : modes[0].means.names()) {
    Tensors means;
    Tensors sds;
    for (const PosteriorMode& mode : modes) {
      means.push_back(flatten(mode.means[site]));
      sds.push_back(flatten(mode.sds[site]));
    }
    if (means[0].size() == 0) continue;
    const Tensor separations = stddev(stack(means), 0) / mean(stack(sds), 0);
    std::int64_t index = 0;
    for (const double each : separations.to_vector<double>()) {
      entries.push_back({site, index++, std::isfinite(each) ? each : 0});
    }
  }
  std::ranges::stable_sort(entries, std::greater(), &Entry::separation);
  while (entries.size() > most ||
         (entries.size() > 1 && entries.back().separation < entries[0].separation / 4)) {
    entries.pop_back();
  }
  return entries;
}

std::string percent(double share) {
  return share > 0 && share < 0.01 ? fmt::format("{:.1g}%", 100 * std::max(share, 1e-6))
                                   : fmt::format("{:.0f}%", 100 * share);
}

std::string describe_one(const Fit* fit, const PosteriorMode& mode,
                         const std::vector<Entry>& entries) {
  const std::string place = join(entries, ", ", [&](const Entry& entry) {
    const Tensor& means = mode.means[entry.site];
    const EntryNames names(entry.site, means.shape(),
                           fit != nullptr && fit->contains(entry.site) &&
                                   drop_first((*fit)[entry.site].shape(), 2) == means.shape()
                               ? fit->axes(entry.site)
                               : std::vector<Axis>());
    return fmt::format("{} = {:.3g} ± {:.2g}", names[entry.index],
                       flatten(means)[entry.index].item<double>(),
                       flatten(mode.sds[entry.site])[entry.index].item<double>());
  });
  const std::string weight =
      mode.highest_weight - mode.lowest_weight > 4 * share_tolerance
          ? fmt::format("{} to {}", percent(mode.lowest_weight), percent(mode.highest_weight))
          : percent(mode.weight);
  const bool differs = std::abs(mode.share - mode.weight) > 0.01;
  return fmt::format("{} of the mass{} near {}", weight,
                     differs ? fmt::format(" and {} of the draws", percent(mode.share)) : "",
                     place);
}

}  // namespace

void check_mode_shares(Modes& modes, const Tensor& labels, bool are_chains) {
  if (modes.found.empty() || labels.size() == 0) return;
  bool have_mixed = are_chains;
  bool agree = true;
  std::vector<double> errors;
  for (std::size_t i = 0; i < modes.found.size(); ++i) {
    PosteriorMode& mode = modes.found[i];
    const Tensor inside = astype(labels == i, DType::float64);
    mode.share = mean(inside).item<double>();
    const double effective = are_chains ? ess_mean(inside).item<double>() : 0;
    errors.push_back(std::sqrt(mode.share * (1 - mode.share) / effective));
    const bool is_slight = std::max(mode.share, mode.highest_weight) < slight_weight;
    have_mixed = have_mixed && (effective >= enough_effective_draws || is_slight);
    agree = agree && mode.share > mode.highest_weight - share_tolerance &&
            mode.share < mode.lowest_weight + share_tolerance && (mode.share > 0 || is_slight);
  }
  modes.are_shares_right = are_chains ? have_mixed : agree;
  if (!have_mixed) return;
  for (std::size_t i = 0; i < modes.found.size(); ++i) {
    PosteriorMode& mode = modes.found[i];
    if (!(errors[i] > 0)) continue;
    mode.weight = mode.share;
    mode.lowest_weight = std::max(0.0, mode.share - (2 * errors[i]));
    mode.highest_weight = std::min(1.0, mode.share + (2 * errors[i]));
  }
}

std::string describe(const Modes& modes, const Fit* fit) {
  if (modes.found.empty()) return "";
  constexpr std::size_t most_listed = 6;
  const std::size_t count = modes.found.size();
  const std::vector<Entry> entries = telling_entries(modes.found);
  const std::string listed =
      join(part(modes.found, 0, std::min(count, most_listed)), "; ",
           [&](const PosteriorMode& mode) { return describe_one(fit, mode, entries); });
  return fmt::format("The posterior has {}{} modes: {}{}.", modes.is_complete ? "" : "at least ",
                     count, listed,
                     count > most_listed ? fmt::format("; and {} more", count - most_listed) : "");
}

std::optional<std::string> warning_of(const Modes& modes, const Fit* fit) {
  if (!modes.is_complete && modes.found.empty()) {
    return "The density has too many peaks for the search to be sure of the highest, so the draws "
           "may be from a mode of no weight. Narrow the prior, or compare fits from several seeds.";
  }
  if (!modes.is_complete) {
    return describe(modes, fit) +
           " The search found too many modes to be sure of having them all, so the draws may miss "
           "much of the posterior. If the modes are copies of one another, remove the symmetry, as "
           "with Support::ordered() for a mixture's means.";
  }
  if (modes.are_shares_right) return std::nullopt;
  return describe(modes, fit) +
         " The draws may not be shared among the modes in those proportions, so estimates that "
         "span them cannot be trusted. Chains jump between modes only in nuts, hmc and mcmc, "
         "without "
         "supplied starts, and where the modes are roughly normal. Study each mode by itself, or "
         "take more draws.";
}

}  // namespace credence::detail
