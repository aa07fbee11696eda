#include <algorithm>
#include <credence/distributions/not_offered.hpp>
#include <credence/inference/fit/labels.hpp>
#include <credence/inference/model/model_variants.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <credence/inference/prediction/predictive.hpp>
#include <credence/inference/report/inference_data.hpp>
#include <credence/io/formats/netcdf.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {
namespace {

using detail::NetcdfDimension;
using detail::NetcdfGroup;
using detail::Pointwise;

// The groups of a file. A site or an axis has one name throughout, which nothing else has.
class InferenceData {
 public:
  /// Sites have the first claim on their names.
  explicit InferenceData(const std::vector<std::string>& sites) {
    for (const bool is_plain : {true, false}) {
      for (const std::string& site : sites) {
        if ((detail::netcdf_name(site) == site) == is_plain) name_for({"site", site}, site);
      }
    }
  }

  /// Its masked observations are left out of every group, or ArviZ would count them.
  void declare(const Pointwise& site) {
    if (site.mask && !all(*site.mask).item<bool>()) masked_.emplace(site.name, site);
  }

  /// `values` has `leading` axes of chains and draws, and then some or all of the site's.
  void add(const std::string& group, const std::string& site, Tensor values, int leading,
           const std::vector<Axis>& axes) {
    std::vector<NetcdfDimension> dimensions{{"chain"}, {"draw"}};
    dimensions.resize(leading);
    const Shape shape = detail::drop_first(values.shape(), leading);
    int axis = 0;
    if (const auto masked = masked_.find(site); masked != masked_.end()) {
      const Shape& events = masked->second.shape;
      axis = events.ndim();
      const Tensor rows = detail::observed_rows(masked->second);
      const Shape flat = values.shape().first(leading) + Shape{events.element_count()} +
                         detail::drop_first(shape, axis);
      values = take(reshape(values, flat), rows, leading);
      dimensions.push_back(observed_dimension(masked->second, rows.to_vector<std::int64_t>()));
    }
    for (; axis < shape.ndim(); ++axis) dimensions.push_back(dimension_of(site, axes, axis));
    const std::string name = name_for({"site", site}, site);
    group_of(group).variables.push_back({name, values, std::move(dimensions)});
    if (name != site) group_of(group).variables.back().attributes["long_name"] = site;
  }

  void add_fit(const Fit& fit) {
    for (const Quantity& site : fit.quantities()) {
      add("posterior", site.name, detail::read_value(site.draws, "write_netcdf"), 2, site.axes);
    }
    if (!fit.has_run()) return;
    const auto add_statistic = [&](const char* name, const Tensor& values) {
      group_of("sample_stats").variables.push_back({name, values, {{"chain"}, {"draw"}}});
    };
    const TensorMap& statistics = fit.run().statistics;
    for (const auto& [ours, theirs] : {std::pair("log_density", "lp"),
                                       {"accept_stat", "acceptance_rate"},
                                       {"energy", "energy"},
                                       {"tree_depth", "tree_depth"},
                                       {"leapfrog_steps", "n_steps"},
                                       {"divergent", "diverging"},
                                       {"hit_max_depth", "reached_max_treedepth"},
                                       {"mode", "mode"}}) {
      if (statistics.contains(ours)) add_statistic(theirs, statistics[ours]);
    }
    std::vector<double> steps;
    for (const ChainInfo& chain : fit.run().chains) steps.push_back(chain.step_size);
    add_statistic("step_size",
                  broadcast_to(expand_dims(tensor(steps), 1), {fit.chains(), fit.draws()}));
  }

  void write(const std::string& path) const { detail::write_netcdf_groups(path, groups_); }

 private:
  using Identity = std::vector<std::string>;

  std::string name_for(const Identity& identity, const std::string& wish) {
    const auto [place, is_new] = names_.try_emplace(identity);
    if (!is_new) return place->second;
    const std::string stem = detail::netcdf_name(wish);
    std::string name = stem;
    for (int copy = 2; !taken_.insert(name).second; ++copy) name = fmt::format("{}_{}", stem, copy);
    return place->second = name;
  }

  NetcdfDimension dimension_of(const std::string& site, const std::vector<Axis>& axes, int i) {
    if (axes.empty()) {
      return {name_for({"unnamed", site, std::to_string(i)}, fmt::format("{}_dim_{}", site, i))};
    }
    // xarray allows no dimension twice in one array.
    const auto repeats = std::count(axes.begin(), axes.begin() + i, axes[i]);
    return {name_for({"axis", axes[i].name(), std::to_string(repeats)}, axes[i].name()),
            axes[i].labels()};
  }

  NetcdfDimension observed_dimension(const Pointwise& site, std::vector<std::int64_t> rows) {
    const std::string name = name_for({"observed", site.name}, site.name + "_observed");
    const std::vector<Axis> axes = site.observation_axes();
    if (site.shape.ndim() <= 1 && (axes.empty() || !axes[0].has_labels())) {
      return {.name = name, .numbers = std::move(rows)};
    }
    const detail::EntryNames entries("", site.shape, axes);
    NetcdfDimension dimension{name};
    for (const std::int64_t row : rows) {
      const std::string bracketed = entries[row];
      dimension.labels.push_back(bracketed.substr(1, bracketed.size() - 2));
    }
    return dimension;
  }

  NetcdfGroup& group_of(const std::string& name) {
    const auto found = std::ranges::find(groups_, name, &NetcdfGroup::name);
    if (found != groups_.end()) return *found;
    return groups_.emplace_back(NetcdfGroup{name, {}, {{"inference_library", "credence"}}});
  }

  std::set<std::string> taken_{"chain", "draw"};
  std::map<Identity, std::string> names_;
  std::map<std::string, Pointwise> masked_;
  std::vector<NetcdfGroup> groups_;
};

std::vector<std::string> site_names_of(const Fit& fit) {
  std::vector<std::string> names;
  for (const Quantity& site : fit.quantities()) names.push_back(site.name);
  return names;
}

// A model with a flat prior, say, still has its other groups.
TensorMap simulated_if_possible(const char* groups, const std::function<TensorMap()>& simulate) {
  const auto leave_out = [&](const Error& error) {
    log_message(LogKind::warning,
                fmt::format("write_netcdf: the file has no {}. {}", groups, error.what()));
    return TensorMap();
  };
  try {
    return simulate();
  } catch (const ValueError& error) {
    return leave_out(error);
  } catch (const detail::NotOffered& error) {
    return leave_out(error);
  }
}

}  // namespace

void write_netcdf(const std::string& path, const Fit& fit) {
  const detail::DefaultFloatingPoint arithmetic;
  InferenceData file(site_names_of(fit));
  file.add_fit(fit);
  file.write(path);
}

void write_netcdf(const std::string& path, const AnyModel& model, const Fit& fit, const Key& key,
                  const TensorMap& data, const NetcdfOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  detail::require_netcdf();
  if (options.prior_draws < 0) {
    detail::fail<ValueError>("write_netcdf: prior_draws is {}, but must be at least 0.",
                             options.prior_draws);
  }
  const detail::PointwiseLikelihoods likelihoods(model, fit, data, "write_netcdf", {},
                                                 detail::Likelihood::optional);
  const std::vector<detail::TracedSite>& sites = likelihoods.traced().sites();
  std::vector<std::string> names = site_names_of(fit);
  for (const detail::TracedSite& site : sites) names.push_back(site.name);
  InferenceData file(names);
  for (const Pointwise& site : likelihoods.sites()) file.declare(site);
  file.add_fit(fit);

  if (options.log_likelihood && !likelihoods.sites().empty()) {
    const detail::Tensors values = likelihoods.all();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Pointwise& site = likelihoods.sites()[i];
      file.add("log_likelihood", site.name, values[i], 2, site.axes);
    }
  }
  const TensorMap replicated = simulated_if_possible("posterior_predictive", [&] {
    return options.posterior_predictive ? posterior_predictive(model, fit, key.fold_in(0), data)
                                        : TensorMap();
  });
  const TensorMap prior = simulated_if_possible("prior or prior_predictive", [&] {
    return options.prior_draws > 0
               ? prior_predictive(model, key.fold_in(1), data, {.draws = options.prior_draws})
               : TensorMap();
  });
  for (const detail::TracedSite& site : sites) {
    if (!site.is_kept() && replicated.contains(site.name)) {
      file.add("posterior_predictive", site.name, replicated[site.name], 2, site.axes);
    }
    if (prior.contains(site.name)) {
      file.add(site.is_kept() ? "prior" : "prior_predictive", site.name, prior[site.name], 2,
               site.axes);
    }
  }
  for (const Pointwise& site : likelihoods.sites()) {
    if (site.observed) file.add("observed_data", site.name, *site.observed, 0, site.axes);
  }
  for (const auto& [name, values] : detail::concrete(data)) {
    if (std::ranges::count(names, name) == 0) file.add("constant_data", name, values, 0, {});
  }
  file.write(path);
}

}  // namespace credence
