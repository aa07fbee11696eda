#include <algorithm>
#include <credence/inference/model/parallel.hpp>
#include <credence/inference/modes/mode_search.hpp>
#include <credence/inference/modes/pilot_chain.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <credence/tensor/special/constants.hpp>
#include <memory>

namespace credence::detail {
namespace {

constexpr int most_converged_pilots = 32;
// Ascents into the neck of a funnel all end apart, and yet are of one mode.
constexpr int most_unconverged_pilots = 6;
// Such a mode would have less than half a draw of a run of 4000.
constexpr double negligible_weight = 1e-4;

// Starts far enough below the peak for R-hat to compare different paths up it, yet above the peaks
// that were given up, so that no chain falls to those.
ModeSearch::Mode only_mode(const Target& target, const Peak& peak, const Peaks& peaks) {
  constexpr std::size_t most_kept_starts = 8;
  std::vector<const Ascent*> ascents;
  for (const Ascent& ascent : peak.ascents) ascents.push_back(&ascent);
  const bool is_proper = peak.top().has_converged && !peak.is_spike;
  std::ranges::stable_sort(ascents, std::greater(), [&](const Ascent* ascent) {
    return std::pair(ascent->is_near_origin && !is_proper, ascent->has_converged);
  });
  ascents.resize(std::min(ascents.size(), most_kept_starts));
  ModeSearch::Mode mode;
  if (!is_proper) {  // the neck of a funnel is high, but no place to start
    for (const Ascent* ascent : ascents) mode.starts.push_back(ascent->early);
    mode.surest_start = mode.starts[0];
    return mode;
  }
  const auto dimension = static_cast<double>(target.dimension());
  double lowest = peak.height() - (10 * dimension) - 20;
  for (const Peak& other : peaks.all) {
    if (other.is_negligible) lowest = std::max(lowest, other.height() + dimension + 5);
  }
  lowest = std::min(lowest, peak.height() - dimension);
  const VectorFunction f = negated(guarded_density(target));
  mode.surest_start = peak.top().end.position;
  for (const Ascent* ascent : ascents) {
    Vector offset = ascent->start - mode.surest_start;
    const auto is_high = [&](const Evaluated& x) { return x.is_finite() && -x.value >= lowest; };
    for (int i = 0; i < 600 && !is_high(f(mode.surest_start + offset)); ++i) offset /= 4;
    mode.starts.emplace_back(mode.surest_start + offset);
  }
  return mode;
}

// An ascent may have taken a scale to where a chain would need thousands of steps to get back from.
// There is no start for a peak that was only reached from the end of a funnel.
std::optional<Vector> pilot_start(const Target& target, const Peak& peak, const VectorFunction& f) {
  if (peak.log_mass) return peak.top().end.position;
  for (const bool is_near_origin : {true, false}) {
    for (const Ascent& ascent : peak.ascents) {
      if (ascent.is_near_origin != is_near_origin) continue;
      Vector clamped = ascent.early;
      for (const SiteBlock& site : target.sites()) {
        if (site.is_real) continue;
        for (double& x : clamped.segment(site.offset, site.size)) x = std::clamp(x, -2.0, 2.0);
      }
      Evaluated start = f(clamped);
      if (!start.is_finite()) start = f(ascent.early);
      if (!is_narrow_as_rounding(f, start)) return start.position;
    }
  }
  return std::nullopt;
}

// What the pilot chains have shown to be one region.
struct Region {
  Vector start;
  bool has_peak;    // whether that is a proper one
  double log_mass;  // by Laplace's method, or -inf
  std::size_t hits;
  Key key;
  std::unique_ptr<PilotChain> pilot{};
  bool has_several_peaks = false;
  std::vector<Vector> more_starts{};
  ModeMass mass{};
};

class PilotRuns {
 public:
  PilotRuns(const Target& target, const SearchOptions& options, const SamplerSetup& sampler,
            const Peaks& peaks)
      : target_(target), options_(options), sampler_(sampler), density_(guarded_density(target)) {
    std::vector<const Peak*> order;
    for (const Peak& peak : peaks.all) {
      if (!peak.is_negligible) order.push_back(&peak);
    }
    std::ranges::stable_sort(order, std::greater(),
                             [](const Peak* peak) { return peak->log_mass; });
    int converged = 0;
    int unconverged = 0;
    for (const Peak* peak : order) {
      const std::optional<Vector> start = pilot_start(target, *peak, negated(density_));
      if (!start) continue;
      const bool is_proper = peak->log_mass.has_value();
      if (is_proper ? ++converged > most_converged_pilots
                    : ++unconverged > most_unconverged_pilots) {
        has_left_out_ = has_left_out_ || is_proper;
        unvisited_ += 1;
        continue;
      }
      regions_.push_back({*start, is_proper, peak->log_mass.value_or(-infinity),
                          peak->ascents.size(),
                          Key(options.seed).fold_in(-5).fold_in(regions_.size())});
    }
  }

  /// None if it was stopped, or if every pilot chain failed.
  std::optional<ModeSearch> run() && {
    for (int stage = 0; stage < PilotChain::stages; ++stage) {
      advance(stage);
      if (regions_.empty() || options_.stop.stop_requested()) return std::nullopt;
      merge();
      if (regions_.size() > 1) drop_negligible(stage);
      if (regions_.size() > 1) continue;
      const Region& only = regions_[0];
      return ModeSearch{{{starts_in(only), only.pilot->position(), only.has_several_peaks}}};
    }
    return several();
  }

 private:
  // The long steps that warmup tries can throw a pilot chain into another mode, which would leave
  // its own unweighed. One that keeps leaving is in no mode to speak of.
  void advance(Region& region, int stage) const {
    constexpr int most_launches = 3;
    const LogDensity density = guarded_density(target_);
    const Vector home =
        stage == 0 ? region.start : Vector(region.pilot->draws().positions.rowwise().mean());
    for (int launch = 1;; ++launch) {
      const int first = launch > 1 ? 0 : stage;
      if (first == 0) {
        region.key = region.key.fold_in(launch);
        region.pilot = std::make_unique<PilotChain>(target_, sampler_, region.start, region.key);
      }
      for (int each = first; each <= stage; ++each) region.pilot->run_stage(each, options_.stop);
      if (!region.has_peak || launch == most_launches || options_.stop.stop_requested()) return;
      const Eigen::MatrixXd& positions = region.pilot->draws().positions;
      const Vector last = positions.rightCols(positions.cols() / 4).rowwise().mean();
      if (!has_valley_between(home, last, density)) return;
    }
  }

  void advance(int stage) {
    const int threads = ThreadLimit::current();
    const int count = static_cast<int>(regions_.size());
    run_in_parallel(count, threads, [&](int i, const std::stop_token&) {
      const ThreadLimit spare_cores(std::max(1, threads / count));
      try {
        advance(regions_[i], stage);
      } catch (const ImproperPosterior&) {
        regions_[i].pilot.reset();  // it has run off along a plateau
      }
    });
    std::erase_if(regions_, [](const Region& region) { return !region.pilot; });
  }

  // A pilot chain that passed once from one peak to another overlaps both, but not in both halves.
  bool overlap(const Region& a, const Region& b) const {
    const PilotDraws& one = a.pilot->draws();
    const PilotDraws& other = b.pilot->draws();
    if (!a.has_peak || !b.has_peak) return !are_apart(one, other, density_, false);
    const Eigen::Index half = one.count() / 2;
    return !are_apart(one.part(0, half), other.part(0, half), density_, true) &&
           !are_apart(one.part(half, half), other.part(half, half), density_, true);
  }

  // Peaks that overlap, directly or through others as along a ring, become the first of them. A
  // pilot chain that began at no peak may be sliding past several, and so joins only one.
  void merge() {
    std::vector<std::size_t> leader(regions_.size());
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      leader[i] = i;
      for (std::size_t j = 0; j < i && (regions_[i].has_peak || leader[i] == i); ++j) {
        if (leader[j] == leader[i] || !overlap(regions_[i], regions_[j])) continue;
        const auto [kept, gone] = std::minmax({leader[i], leader[j]});
        std::ranges::replace(leader, gone, kept);
      }
    }
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      if (leader[i] == i) continue;
      Region& kept = regions_[leader[i]];
      kept.hits += regions_[i].hits;
      kept.has_several_peaks = kept.has_several_peaks || regions_[i].has_several_peaks ||
                               (regions_[i].log_mass > kept.log_mass - 4 &&
                                has_valley_between(kept.start, regions_[i].start, density_));
      kept.more_starts.push_back(regions_[i].pilot->position());
      regions_[i].pilot.reset();
    }
    std::erase_if(regions_, [](const Region& region) { return !region.pilot; });
  }

  // A pilot chain that is still warming up may not have seen all of its region, hence the margins.
  void drop_negligible(int stage) {
    const Eigen::Index half = regions_[0].pilot->draws().count() / 2;
    std::vector<LocalNormal> normals;
    for (const Region& region : regions_) {
      normals.push_back(LocalNormal::fit(region.pilot->draws().part(0, half)));
    }
    const ModePartition partition(normals, Vector::Ones(std::ssize(normals)));
    double surest = -infinity;
    for (int i = 0; i < partition.size(); ++i) {
      PilotChain& pilot = *regions_[i].pilot;
      regions_[i].mass =
          bridge_sample(density_, partition, i, pilot.draws().part(half, half), pilot.random());
      surest = std::max(surest, regions_[i].mass.lowest);
    }
    const double doubt = (PilotChain::stages - 1 - stage) * (3 + std::sqrt(target_.dimension()));
    std::erase_if(regions_, [&](const Region& region) {
      const Vector& heights = region.pilot->draws().log_densities;
      const double rise = std::max(0.0, heights.tail(half).mean() - heights.head(half).mean());
      return region.mass.highest + doubt + (4 * rise) < surest + std::log(negligible_weight);
    });
  }

  static std::vector<Vector> starts_in(const Region& region) {
    std::vector<Vector> starts = region.more_starts;
    const PilotDraws& draws = region.pilot->draws();
    constexpr int count = 8;
    for (int i = count; i > 0; --i) {
      starts.emplace_back(draws.positions.col((draws.count() * i / count) - 1));
    }
    return starts;
  }

  void describe(const PilotDraws& draws, ModeSearch::Mode& mode) const {
    constexpr int count = 50;
    std::vector<TensorMap> sites;
    for (int i = 0; i < count; ++i) {
      const Vector point = draws.positions.col(draws.count() * i / count);
      sites.push_back(target_.values(span_of(point), std::nullopt));
    }
    for (const std::string& name : sites[0].names()) {
      Tensors values;
      for (const TensorMap& draw : sites) values.push_back(astype(draw[name], DType::float64));
      mode.means.set(name, mean(stack(values), 0));
      mode.sds.set(name, stddev(stack(values), 0));
    }
  }

  ModeSearch several() {
    std::ranges::stable_sort(regions_, std::greater(),
                             [](const Region& region) { return region.mass.estimate; });
    std::vector<ModeMass> masses;
    for (const Region& region : regions_) masses.push_back(region.mass);
    ModeSearch mode_search;
    std::vector<LocalNormal> normals;
    Vector jump_weights(regions_.size());
    int found_once = 0;
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      PilotChain& pilot = *regions_[i].pilot;
      mode_search.modes.push_back({starts_in(regions_[i]), pilot.position(),
                                   regions_[i].has_several_peaks, weight_among(masses, i),
                                   pilot.adapted()});
      describe(pilot.draws(), mode_search.modes.back());
      normals.push_back(LocalNormal::fit(pilot.draws()));
      jump_weights[static_cast<Eigen::Index>(i)] = mode_search.modes.back().weight.highest;
      found_once += regions_[i].hits == 1 ? 1 : 0;
    }
    // A light mode must be tried often enough for its weight to be known.
    const auto count = static_cast<double>(regions_.size());
    mode_search.partition = {std::move(normals),
                             (0.9 * jump_weights / jump_weights.sum()).array() + (0.1 / count)};
    // As Good and Turing showed, the modes found once tell of those not found at all.
    mode_search.is_complete =
        !has_left_out_ && found_once < 3 && (unvisited_ == 0 || regions_.size() < 3);
    return mode_search;
  }

  const Target& target_;
  const SearchOptions& options_;
  SamplerSetup sampler_;
  LogDensity density_;
  std::vector<Region> regions_;
  bool has_left_out_ = false;
  int unvisited_ = 0;
};

ModeSearch modes_from_peaks(const Target& target, const SearchOptions& options,
                            const SamplerSetup& sampler, const Peaks& peaks) {
  std::optional<ModeSearch> mode_search;
  const Peak& highest = *std::ranges::find(peaks.all, false, &Peak::is_negligible);
  // A spike says nothing of where the mass is.
  if (highest.is_spike || std::ranges::count(peaks.all, false, &Peak::is_negligible) > 1) {
    mode_search = PilotRuns(target, options, sampler, peaks).run();
  }
  if (!mode_search) mode_search = {{only_mode(target, highest, peaks)}};
  mode_search->floor = peaks.floor;
  mode_search->is_complete = mode_search->is_complete && peaks.is_complete;
  return std::move(*mode_search);
}

}  // namespace

int ModeSearch::mode_for(int number, int count) const {
  double left = (number + 0.5) / count;
  int mode = 0;
  while (mode + 1 < partition.size() && (left -= partition.weights()[mode]) > 0) ++mode;
  return mode;
}

const Vector& ModeSearch::start_for(int number, int count) const {
  const std::vector<Vector>& starts = modes[mode_for(number, count)].starts;
  return starts[number % starts.size()];
}

Modes ModeSearch::described() const {
  Modes described{.is_complete = is_complete};
  if (!has_several()) return described;
  for (const Mode& mode : modes) {
    described.found.push_back(
        {mode.means, mode.sds, mode.weight.estimate, mode.weight.lowest, mode.weight.highest});
  }
  return described;
}

ModeSearch search_modes(const Target& target, const SearchOptions& options,
                        const SamplerSetup& sampler) {
  const Peaks peaks = find_peaks(target, options);
  ModeSearch mode_search = modes_from_peaks(target, options, sampler, peaks);
  // A pilot chain may have slid off its own peak to a higher one, whose like the ascents have then
  // missed too.
  const VectorFunction f = negated(guarded_density(target));
  SearchOptions again = options;
  for (const ModeSearch::Mode& mode : mode_search.modes) {
    if (-f(mode.surest_start).value > peaks.all[0].height() + 1) {
      again.supplied.push_back(mode.surest_start);
    }
  }
  if (again.supplied.size() == options.supplied.size()) return mode_search;
  return modes_from_peaks(target, again, sampler, find_peaks(target, again));
}

}  // namespace credence::detail
