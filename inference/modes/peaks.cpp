#include <algorithm>
#include <array>
#include <credence/inference/model/parallel.hpp>
#include <credence/inference/modes/curvature.hpp>
#include <credence/inference/modes/line_scans.hpp>
#include <credence/inference/modes/overdispersed_starts.hpp>
#include <credence/inference/modes/peaks.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

// With 25 starts, a basin that takes a fifth of them is missed once in 250 runs. Where ascents are
// short there are more, until they have taken some 3% of the gradients of the easiest run.
constexpr int starts_in_a_round = 25;
constexpr int ordinary_evaluations = 700;
constexpr int most_ordinary_starts = 125;
// A posterior with two peaks may well have more, and will take longer to sample in any case.
constexpr int most_evaluations = 20'000;
constexpr int most_starts = 2500;

constexpr int most_steps = 200;
constexpr int early_steps = 12;
constexpr double converged_rise = 1e-3;  // in each of two steps in a row

// Beyond this a Hessian costs more than a short run of the sampler.
constexpr Eigen::Index largest_hessian = 256;
// Up to this it costs no more than an ascent, so even the lowest peaks are told from dead ends.
constexpr Eigen::Index quick_hessian = 12;
// Larger models that have no proper peak are mostly funnels, which no rescaling helps.
constexpr Eigen::Index largest_rescaled = 64;

Ascent ascend_from(const VectorFunction& f, Evaluated point) {
  Ascent ascent{.start = point.position, .early = point.position};
  int steps = 0;
  int flat_steps = 0;
  double halfway = -point.value;
  const auto on_step = [&](const Evaluated& from, const Evaluated& to) {
    if (++steps <= early_steps) ascent.early = to.position;
    if (steps == most_steps / 2) halfway = -to.value;
    flat_steps = from.value - to.value < converged_rise ? flat_steps + 1 : 0;
    return flat_steps < 2;
  };
  const LbfgsSummary summary =
      descend(f, point, {.max_iterations = most_steps, .history = 8},
              {.on_step = std::cref(on_step), .limits_step_length = true, .patience = 0});
  ascent.has_converged = steps < most_steps;
  ascent.projected_height =
      -point.value + (ascent.has_converged ? 0 : 4 * (-point.value - halfway));
  ascent.evaluations = summary.evaluations;
  ascent.end = std::move(point);
  return ascent;
}

// Where some numbers are in far larger units than others, an ascent stalls before it has moved
// them. This goes on in the units that the curvature shows.
void ascend_rescaled(const VectorFunction& f, Ascent& ascent) {
  const Eigen::ArrayXd widths = hessian_at(f, ascent.end.position).diagonal().array().abs().rsqrt();
  const Eigen::ArrayXd most = 1 + ascent.end.position.array().abs();
  const Vector scales = (widths > 0).select(widths.min(most), most);
  const auto position_of = [&](const Vector& z) -> Vector {
    return ascent.end.position + scales.cwiseProduct(z);
  };
  const VectorFunction rescaled = [&](const Vector& z) {
    const Evaluated point = f(position_of(z));
    return Evaluated{z, point.value, scales.cwiseProduct(point.gradient)};
  };
  const Evaluated start = rescaled(Vector::Zero(scales.size()));
  if (!start.is_finite()) return;
  const Ascent further = ascend_from(rescaled, start);
  ascent.end = f(position_of(further.end.position));
  ascent.has_converged = further.has_converged;
  ascent.projected_height = further.projected_height;
  ascent.evaluations = further.evaluations;
}

// Whether there is no valley on the way from where `lower` ended to `higher`. An ascent that has
// settled may be on a peak of its own with the faintest of dips, so the way must then be concave.
bool is_same_basin(const VectorFunction& f, const Ascent& lower, const Evaluated& higher) {
  const Evaluated& from = lower.end;
  // Uneven, so that evenly spaced modes do not pass for a ridge.
  return std::ranges::all_of(std::array{0.41, 0.03, 0.87, 0.19}, [&](double share) {
    const double limit =
        lower.has_converged ? std::lerp(from.value, higher.value, share) + 0.02 : from.value + 1;
    return f(from.position + (share * (higher.position - from.position))).value <= limit;
  });
}

class PeakSearch {
 public:
  PeakSearch(const Target& target, const SearchOptions& options)
      : target_(target), options_(options), f_(negated(guarded_density(target))) {}

  Peaks run() && {
    ascend_from_each(options_.supplied);
    evaluations_ = 0;  // however long those took, the search is still to be made
    const auto run_rounds_until = [&](int evaluations, int starts, bool only_if_rugged) {
      while (evaluations_ < evaluations && starts_ < starts && !options_.stop.stop_requested()) {
        if (only_if_rugged && !is_rugged()) return;
        run_round();
      }
    };
    run_rounds_until(ordinary_evaluations, most_ordinary_starts, false);
    if (peaks_.all.empty()) {
      RandomStream random(Key(options_.seed).fold_in(-3));
      ascend_from_each({vector_of(target_.start({}, {}, options_.radius, random))});
    }
    if (!options_.stop.stop_requested()) {
      RandomStream random(Key(options_.seed).fold_in(-4));
      const auto heaviest = std::ranges::find(peaks_.all, false, &Peak::is_negligible);
      ascend_from_each(
          scan_for_peaks(target_, f_, heaviest->top().end.position, options_.radius, random));
    }
    run_rounds_until(most_evaluations, most_starts, true);
    peaks_.is_complete = !has_many_unseen();
    return std::move(peaks_);
  }

 private:
  std::vector<Vector> proper_peaks(bool with_negligible) const {
    std::vector<Vector> places;
    for (const Peak& peak : peaks_.all) {
      if (!peak.log_mass || (peak.is_negligible && !with_negligible)) continue;
      places.push_back(peak.top().end.position);
    }
    return places;
  }

  double share_of_ascents(const std::function<bool(const Peak&)>& counts) const {
    double counted = 0;
    double all = 0;
    for (const Peak& peak : peaks_.all) {
      all += static_cast<double>(peak.ascents.size());
      if (peak.log_mass && counts(peak)) counted += static_cast<double>(peak.ascents.size());
    }
    return counted / all;
  }

  // By Good and Turing's rule, the share of ascents that were alone in finding their peak is the
  // chance that the next finds a new one. It may be far higher than all the others.
  bool has_many_unseen() const {
    return proper_peaks(true).size() >= 10 && share_of_ascents([](const Peak& peak) {
                                                return peak.is_negligible &&
                                                       peak.ascents.size() == 1;
                                              }) > 0.1;
  }

  // Whether there are signs of peaks that few starts lead to.
  bool is_rugged() const {
    if (proper_peaks(false).size() > 1 || has_many_unseen()) return true;
    return proper_peaks(true).size() > 1 &&
           share_of_ascents([](const Peak& peak) { return !peak.is_negligible; }) < 0.25;
  }

  void run_round() {
    const int first = std::exchange(starts_, starts_ + starts_in_a_round);
    const std::vector<Vector> live = proper_peaks(false);
    const std::vector<Vector> known = live.size() > 1 ? live : proper_peaks(true);
    ascend_all(starts_in_a_round, [&](int i) {
      RandomStream random(Key(options_.seed).fold_in(-100 - first - i));
      const Vector fresh = dispersed_start(target_, options_.radius, first + i, random);
      if (known.size() < 2 || i % 2 == 0) return std::pair(fresh, is_near_origin(first + i));
      if (i % 6 == 1) return std::pair(start_among(target_, known, random), false);
      const Vector& peak = live[random.bits() % live.size()];
      return std::pair(
          i % 6 == 3 ? relabelled(target_, peak, random) : perturbed(target_, peak, fresh, random),
          false);
    });
  }

  void ascend_from_each(const std::vector<Vector>& starts) {
    ascend_all(static_cast<int>(starts.size()), [&](int i) { return std::pair(starts[i], false); });
  }

  void ascend_all(int count, const std::function<std::pair<Vector, bool>(int)>& start_of) {
    if (count == 0) return;
    constexpr double nanoseconds_worth_a_thread = 1000;  // of one gradient
    const int threads = target_.cost() < nanoseconds_worth_a_thread ? 1 : ThreadLimit::current();
    std::vector<std::optional<Ascent>> ascents(count);
    run_in_parallel(count, threads, [&](int i, const std::stop_token&) {
      if (options_.stop.stop_requested() && i > 0) return;
      const ThreadLimit alone(1);
      const VectorFunction own = threads > 1 ? negated(guarded_density(target_)) : nullptr;
      const VectorFunction& f = own ? own : f_;
      const auto [position, is_near] = start_of(i);
      Evaluated start = f(position);
      if (!start.is_finite()) return;
      ascents[i] = ascend_from(f, std::move(start));
      ascents[i]->is_near_origin = is_near;
    });
    std::erase_if(ascents, [](const auto& ascent) { return !ascent; });
    std::ranges::stable_sort(ascents, {}, [](const auto& ascent) { return ascent->end.value; });
    for (std::optional<Ascent>& ascent : ascents) {
      const bool is_first = peaks_.all.empty();
      add(std::move(*ascent));
      if (is_first) mark_negligible();
    }
    std::ranges::stable_sort(peaks_.all, std::greater(), &Peak::height);
    mark_negligible();
  }

  void add(Ascent ascent, int rescalings = 2) {
    constexpr std::size_t most_tried = 3;
    evaluations_ += ascent.evaluations;
    std::vector<Peak*> nearest;
    for (Peak& peak : peaks_.all) nearest.push_back(&peak);
    std::ranges::stable_sort(nearest, {}, [&](const Peak* peak) {
      return (peak->top().end.position - ascent.end.position).squaredNorm();
    });
    nearest.resize(std::min(nearest.size(), most_tried));
    for (Peak* peak : nearest) {
      const bool is_higher = ascent.end.value < peak->top().end.value;
      if (!(is_higher ? is_same_basin(f_, peak->top(), ascent.end)
                      : is_same_basin(f_, ascent, peak->top().end))) {
        continue;
      }
      const bool is_news = ascent.end.value < peak->top().end.value - 1;
      peak->ascents.insert(is_higher ? peak->ascents.begin() : peak->ascents.end(),
                           std::move(ascent));
      if (is_news) estimate_mass(*peak);
      return;
    }
    Peak peak{{std::move(ascent)}};
    estimate_mass(peak);
    Ascent& only = peak.ascents[0];
    if (peak.log_mass || rescalings == 0 || target_.dimension() > largest_rescaled ||
        only.projected_height + widest_volume(only) < least_mass_) {
      return peaks_.all.push_back(std::move(peak));
    }
    ascend_rescaled(f_, only);
    add(std::move(only), rescalings - 1);
  }

  void estimate_mass(Peak& peak) const {
    const Ascent& top = peak.top();
    const bool applies = top.has_converged && target_.dimension() <= largest_hessian &&
                         (target_.dimension() <= quick_hessian ||
                          top.projected_height + widest_volume(top) >= least_mass_);
    peak.log_mass = applies ? laplace_log_mass(f_, top.end) : std::nullopt;
    peak.is_spike = !peak.log_mass && is_narrow_as_rounding(f_, top.end);
  }

  // The log volume of a region a hundred times as wide as it is far from 0.
  static double widest_volume(const Ascent& ascent) {
    return (100 * (1 + ascent.end.position.array().abs())).log().sum();
  }

  // Laplace's method can be off by a nat or so in each dimension of a hierarchical model. What it
  // leaves in doubt is weighed by sampling.
  void mark_negligible() {
    const Peak* heaviest = nullptr;
    for (const Peak& peak : peaks_.all) {
      if (peak.log_mass && (heaviest == nullptr || peak.log_mass > heaviest->log_mass)) {
        heaviest = &peak;
      }
    }
    least_mass_ = peaks_.floor = -infinity;
    if (heaviest != nullptr) {
      least_mass_ = *heaviest->log_mass - 15 - static_cast<double>(target_.dimension());
      peaks_.floor = least_mass_ - widest_volume(heaviest->top());
    }
    for (Peak& peak : peaks_.all) {
      peak.is_negligible = peak.log_mass.value_or(peak.top().projected_height +
                                                  widest_volume(peak.top())) < least_mass_;
    }
  }

  const Target& target_;
  const SearchOptions& options_;
  VectorFunction f_;
  Peaks peaks_{{}, -infinity};
  double least_mass_ = -infinity;
  int starts_ = 0;
  int evaluations_ = 0;
};

}  // namespace

LogDensity guarded_density(const Target& target) {
  return [own = target.log_density({})](std::span<const double> point, std::span<double> gradient) {
    try {
      return own(point, gradient);
    } catch (const Error&) {
      return -infinity;
    }
  };
}

bool is_narrow_as_rounding(const VectorFunction& f, const Evaluated& point) {
  constexpr double least_width = 1e-9;
  Vector noise(point.position.size());
  RandomStream(Key(0)).fill_normal(span_of(noise));
  const Vector nudge = least_width * noise.array() * (1 + point.position.array().abs());
  return !(std::abs(f(point.position + nudge).value - point.value) <
           static_cast<double>(noise.size()));
}

Peaks find_peaks(const Target& target, SearchOptions options) {
  if (options.radius == 0) options.radius = SearchOptions().radius;
  return PeakSearch(target, options).run();
}

}  // namespace credence::detail
