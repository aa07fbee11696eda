#include <algorithm>
#include <cmath>
#include <credence/inference/report/estimates.hpp>
#include <credence/inference/report/sections.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <numeric>

namespace credence::detail::report {
namespace {

constexpr std::size_t most_pairs = 6;
constexpr std::size_t most_dots = 4000;
constexpr std::size_t most_searched = 1000;

struct Pair {
  double interest;
  Entry x;
  Entry y;
};

// A scale shows its funnel only on a logarithmic axis.
Scale axis_of(const Entry& entry, const Values& draws) {
  Scale axis = Scale::over(draws, entry.name());
  axis.is_log =
      axis.low > 0 && axis.high > 20 * axis.low && entry.row->mean > 1.1 * entry.row->median;
  return axis;
}

std::string pair_plot(const Pair& pair, const std::vector<bool>& divergent) {
  const Values xs = pair.x.draws();
  const Values ys = pair.y.draws();
  Plot plot(pair.y.name() + " against " + pair.x.name(), axis_of(pair.x, xs), axis_of(pair.y, ys),
            {330, 260});
  for (const bool kind : {false, true}) {
    const std::size_t stride = 1 + (std::ranges::count(divergent, kind) / (most_dots + 1));
    Curve dots;
    for (std::size_t i = 0, seen = 0; i < xs.size(); ++i) {
      if (divergent[i] != kind || seen++ % stride != 0) continue;
      dots.xs.push_back(xs[i]);
      dots.ys.push_back(ys[i]);
    }
    plot.dots(dots.xs, dots.ys, kind ? "divergent" : "draws");
  }
  return plot.svg();
}

std::vector<Pair> correlated_pairs(const Entries& entries) {
  std::vector<Values> ranks;
  for (const Entry& entry : entries) ranks.push_back(ranks_of(entry.draws()));
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      pairs.push_back({std::abs(correlation_of(ranks[i], ranks[j])), entries[j], entries[i]});
    }
  }
  return pairs;
}

// The entry whose divergent draws lie furthest to one side.
struct Suspect {
  Entry entry;
  double mean_rank;
};

Suspect find_suspect(const Entries& entries, const std::vector<bool>& divergent) {
  const auto count = static_cast<double>(std::ranges::count(divergent, true));
  Suspect worst{entries[0], 0.5};
  for (const Entry& entry : entries) {
    const Values ranks = ranks_of(entry.draws());
    const double mean =
        std::inner_product(ranks.begin(), ranks.end(), divergent.begin(), 0.0) / count;
    if (std::abs(mean - 0.5) > std::abs(worst.mean_rank - 0.5)) worst = {entry, mean};
  }
  return worst;
}

// With the entries whose spread, or whose value, goes with it most.
std::vector<Pair> pairs_with(const Entry& suspect, const Entries& entries) {
  const Values own = ranks_of(suspect.draws());
  std::vector<Pair> pairs;
  for (const Entry& entry : entries) {
    if (entry.row == suspect.row) continue;
    const Values ranks = ranks_of(entry.draws());
    Values distances;
    for (const double rank : ranks) distances.push_back(std::abs(rank - 0.5));
    pairs.push_back(
        {std::abs(correlation_of(own, distances)) + (std::abs(correlation_of(own, ranks)) / 2),
         entry, suspect});
  }
  return pairs;
}

std::string finding_of(const Suspect& suspect, std::int64_t divergences) {
  // The mean of n random ranks has a standard deviation of 0.29 / sqrt(n).
  const double lean = std::abs(suspect.mean_rank - 0.5);
  if (lean < 0.15 || lean * std::sqrt(divergences) < 3 * 0.29) {
    return "They do not clearly gather in one place, so look for a bound that no support declares.";
  }
  return fmt::format(
      "<strong>They gather where {} is {}</strong>, so the sampler cannot explore that region, and "
      "the estimates may miss it. If there is a bound, declare it as a support. If a scale nears "
      "0, "
      "give it a prior that keeps it from 0.",
      escaped(suspect.entry.name()), suspect.mean_rank < 0.5 ? "low" : "high");
}

}  // namespace

std::string pairs_section(const Fit& fit, const std::vector<Entries>& sites, const Entries& shown) {
  if (shown.size() < 2) return "";
  const std::vector<bool> divergent = divergent_draws(fit);
  std::string heading = "<h2>Pairs</h2>\n<p>The most correlated of the entries above.</p>\n";
  std::vector<Pair> pairs;
  if (fit.divergences() > 0) {
    const Entries searched = featured(sites, most_searched);
    const Suspect suspect = find_suspect(searched, divergent);
    pairs = pairs_with(suspect.entry, searched);
    heading = fmt::format(
        "<h2>Where the sampler diverged</h2>\n<p>The <span class=\"key divergent\"></span>red "
        "draws "
        "diverged. {}</p>\n",
        finding_of(suspect, fit.divergences()));
  } else {
    pairs = correlated_pairs(shown);
  }
  std::ranges::stable_sort(pairs, std::greater(), &Pair::interest);
  pairs.erase(pairs.begin() + std::min(pairs.size(), most_pairs), pairs.end());
  return fmt::format("{}<div class=\"grid3\">{}</div>\n", heading,
                     join(pairs, "", [&](const Pair& pair) { return pair_plot(pair, divergent); }));
}

}  // namespace credence::detail::report
