#include <algorithm>
#include <array>
#include <credence/inference/fit/mode_shares.hpp>
#include <credence/inference/model/cautions.hpp>
#include <credence/inference/modes/local_optima.hpp>
#include <credence/inference/modes/mode_search.hpp>
#include <credence/inference/variational/map_estimate.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence {
namespace {

// A point estimate says nothing of a posterior whose mass is elsewhere.
void warn_of_other_peaks(const detail::Peaks& peaks, const detail::Vector& highest) {
  const detail::Peak& nearest = *std::ranges::min_element(peaks.all, {}, [&](const auto& peak) {
    return (peak.top().end.position - highest).squaredNorm();
  });
  if (!nearest.log_mass) return;
  double total = 0;
  int count = 0;
  for (const detail::Peak& peak : peaks.all) {
    if (!peak.log_mass || peak.is_negligible) continue;
    total += std::exp(*peak.log_mass - *nearest.log_mass);
    count += &peak == &nearest ? 0 : 1;
  }
  if (1 / total > 0.9) return;
  log_message(LogKind::warning,
              fmt::format("find_map: the posterior has {} modes, and the one found "
                          "has only about {:.0f}% of the mass. Use nuts to see them all.",
                          count + 1, 100 / total));
}

// As with separated classes under a flat prior, where the slope fades with no maximum.
bool levels_off(const detail::Target& target, const detail::Evaluated& point) {
  detail::Vector further = point.position;
  for (const detail::SiteBlock& site : target.sites()) {
    if (site.is_real) further.segment(site.offset, site.size) *= 2;
  }
  return (further - point.position).lpNorm<Eigen::Infinity>() > 10 &&
         detail::negated(detail::guarded_density(target))(further).value <= point.value;
}

}  // namespace

MapEstimate find_map(const CompiledModel& model, const MapOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  const detail::Settings settings{"find_map"};
  settings.positive("starts", options.starts);
  settings.positive("max_iterations", options.max_iterations);
  settings.nonnegative("init_radius", options.init_radius);
  const auto target = detail::Target::of(model, options.jacobian);
  const auto placed = [&](int number, std::span<const double> rest) {
    detail::RandomStream random(Key(options.seed).fold_in(number));
    return detail::vector_of(target->start(options.init, rest, options.init_radius, random));
  };
  const bool has_user_init = !options.init.empty() || options.init_radius == 0;
  detail::SearchOptions search{options.seed, options.init_radius};
  if (has_user_init) search.supplied = {placed(0, {})};
  const detail::Peaks peaks = detail::find_peaks(*target, search);

  // The highest of all may be spikes of no width, so as many proper peaks are tried as others.
  std::vector<detail::Vector> starts;
  std::array<int, 2> taken{};
  for (const detail::Peak& peak : peaks.all) {
    if (++taken.at(peak.log_mass ? 1 : 0) > options.starts) continue;
    const detail::Vector& end = peak.top().end.position;
    starts.push_back(has_user_init ? placed(static_cast<int>(starts.size()), detail::span_of(end))
                                   : end);
  }
  // Without its Jacobian, a density draws ascents to the ends of supports, as where a component of
  // a mixture has no weight. The posterior's mass shows where else to look.
  if (peaks.all.size() > 1 && !has_user_init) {
    for (const auto& mode : detail::search_modes(*detail::Target::of(model), search).modes) {
      starts.push_back(mode.surest_start);
    }
  }
  auto [point, summary] = detail::optimize_from(*target, starts, options.max_iterations)[0];
  if (summary.converged && levels_off(*target, point)) {
    summary.converged = false;
    summary.reason = "the value levels off, and is no higher twice as far from 0";
  }
  if (!peaks.is_complete) {
    log_message(LogKind::warning, "find_map: " + detail::warning_of(Modes{{}, false}).value());
  }
  if (summary.converged) {
    warn_of_other_peaks(peaks, point.position);
  } else {
    log_message(LogKind::warning,
                "find_map did not converge, since in minimising the negative log density " +
                    summary.reason + ". A hierarchical model often has no mode.");
  }
  const Tensor found = tensor(std::vector(point.position.begin(), point.position.end()));
  for (const std::string& warning : detail::cautions_at(model.impl(), found)) {
    log_message(LogKind::warning, "find_map: " + warning);
  }
  return {target->values(detail::span_of(point.position), std::nullopt), -point.value, summary};
}

}  // namespace credence
