#include <algorithm>
#include <cmath>
#include <credence/inference/model/initial_points.hpp>
#include <credence/inference/model/non_finite.hpp>
#include <credence/inference/model/traced_model.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

// Half of the attempts cover the whole radius. In many dimensions a density may be finite only near
// the origin, so the others shrink it, in the end to about 1e-5 of its size.
constexpr int most_attempts = 100;
constexpr double radius_shrinkage = 0.8;

std::vector<std::string> latent_names(const TracedModel& model) {
  std::vector<std::string> names;
  for (const TracedSite& site : model.sites()) {
    if (site.is_latent()) names.push_back(site.name);
  }
  return names;
}

std::string brief(const Tensor& x) {
  return x.size() <= 8 && x.ndim() <= 1 ? to_string(x)
                                        : "a tensor of shape " + to_string(x.shape());
}

void place_value(const BoundModel& model, const TracedSite& site, const Tensor& given,
                 const std::string& subject, std::span<double> point) {
  if (given.shape() != site.type.shape) {
    fail<ShapeError>("{} for '{}' has shape {}, but the site has shape {}.", subject, site.name,
                     given.shape(), site.type.shape);
  }
  const Program inverse = model.traced->extract({site.candidate_inside}, {site.candidate});
  const Tensor value = astype(read_value(given, subject), DType::float64);
  if (!all(model.evaluate(inverse, point, {value})[0]).item<bool>()) {
    fail<DomainError>("{} for '{}' is {}, but must be {}.", subject, site.name, brief(value),
                      site.support);
  }
  const Tensor free = model.evaluate(model.traced->extract({site.candidate_free}, {site.candidate}),
                                     point, {value})[0];
  if (!all(isfinite(free)).item<bool>()) {
    fail<DomainError>("{} for '{}' is {}, on the edge of its support. It must be strictly inside.",
                      subject, site.name, brief(value));
  }
  std::ranges::copy(free.data<double>(), point.begin() + site.offset);
}

// For each site that was drawn at random, the lowest and highest constrained number that it took.
std::string ranges_tried(const BoundModel& model, const TensorMap& supplied,
                         const std::vector<std::vector<double>>& points) {
  constexpr std::size_t most_listed = 10;
  std::vector<std::string> ranges;
  for (const TracedSite& site : model.traced->sites()) {
    if (site.free_size == 0 || supplied.contains(site.name)) continue;
    if (ranges.size() == most_listed) return join(ranges) + " and more";
    const Program program = model.traced->extract({site.value});
    Tensors values;
    try {
      for (const auto& point : points) values.push_back(model.evaluate(program, point)[0]);
    } catch (const DomainError&) {
      continue;  // its bounds cannot be computed there, which the diagnosis reports
    }
    ranges.push_back(fmt::format("'{}' from {:.3g} to {:.3g}", site.name,
                                 min(stack(values)).item<double>(),
                                 max(stack(values)).item<double>()));
  }
  return join(ranges);
}

[[noreturn]] void give_up(const BoundModel& model, const TensorMap& supplied,
                          const std::vector<std::vector<double>>& points) {
  const std::string given = join(supplied, ", ", [](const auto& entry) {
    return fmt::format("'{}' = {}", entry.first, brief(entry.second));
  });
  const std::string reason = explain_non_finite(model, points.back());
  const std::string ranges = ranges_tried(model, supplied, points);
  if (ranges.empty() && !supplied.empty()) {
    fail<ValueError>("The supplied start ({}) cannot be used: {} Supply another.", given, reason);
  }
  fail<ValueError>(
      "There is no finite starting point among {} random starts, with {}{}. At the last one, {} "
      "Supply a start with .init, or give the site a support that fits its density.",
      points.size(), ranges, supplied.empty() ? "" : ", and the supplied start " + given, reason);
}

}  // namespace

void place_values(const BoundModel& model, const TensorMap& values, const std::string& subject,
                  std::span<double> point) {
  const std::vector<TracedSite>& sites = model.traced->sites();
  for (const auto& entry : values) {
    const auto site = std::ranges::find(sites, entry.first, &TracedSite::name);
    if (site != sites.end() && site->is_kept()) continue;
    fail<ValueError>("{} for '{}' matches no latent site. Those are: {}.", subject, entry.first,
                     join(latent_names(*model.traced)));
  }
  for (const TracedSite& site : sites) {
    if (site.is_latent() && values.contains(site.name)) {
      place_value(model, site, values[site.name], subject, point);
    }
  }
}

std::vector<double> find_start(const CompiledModel& model, const TensorMap& supplied,
                               std::span<const double> rest, double radius, RandomStream& random) {
  const BoundModel& bound = model.impl();
  const std::vector<std::string> latents = latent_names(*bound.traced);
  for (const auto& entry : supplied) {
    if (std::ranges::count(latents, entry.first) > 0) continue;
    fail<ValueError>(
        "The supplied start for '{}' matches no continuous latent site. Those are: {}.",
        entry.first, join(latents));
  }
  const StartSearch search =
      search_for_start(model.log_density(), model.dimension(), rest, radius,
                       supplied.size() == latents.size(), random, [&](std::vector<double>& point) {
                         place_values(bound, supplied, "The supplied start", point);
                       });
  if (search.found) return *search.found;
  give_up(bound, supplied, search.rejected);
}

StartSearch search_for_start(const LogDensity& log_density, std::int64_t dimension,
                             std::span<const double> rest, double radius, bool is_fixed,
                             RandomStream& random,
                             const std::function<void(std::vector<double>&)>& place) {
  const int attempts = is_fixed ? 1 : most_attempts;
  std::vector<double> gradient(dimension);
  StartSearch search;
  for (int attempt = 1; attempt <= attempts; ++attempt) {
    const double reach =
        radius * std::pow(radius_shrinkage, std::max(0, attempt - (most_attempts / 2)));
    std::vector<double> point(dimension);
    for (double& x : point) x = reach * ((2 * random.uniform()) - 1);
    if (attempt == 1 && radius > 0) std::ranges::copy(rest, point.begin());
    try {
      place(point);
    } catch (const DomainError&) {
      // A bound may depend on a site that is drawn at random.
      if (attempt == attempts && search.rejected.empty()) throw;
      continue;
    }
    const auto finite = [](double x) { return std::isfinite(x); };
    if (finite(log_density(point, gradient)) && std::ranges::all_of(gradient, finite)) {
      search.found = std::move(point);
      break;
    }
    search.rejected.push_back(std::move(point));
  }
  return search;
}

void require_unknowns(const CompiledModel& model) {
  if (model.dimension() > 0) return;
  fail<ValueError>(
      "The model has nothing to sample. Declare a continuous site with sample or parameter. If all "
      "its sites are discrete, nuts draws them exactly.");
}

}  // namespace credence::detail
