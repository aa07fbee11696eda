#include <algorithm>
#include <credence/distributions/composed/masses.hpp>
#include <credence/distributions/time_series/series_with_gaps.hpp>
#include <credence/inference/model/model.hpp>
#include <credence/inference/model/model_run.hpp>
#include <credence/inference/model/plain_runs.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/pending_checks.hpp>
#include <credence/tensor/program/scope.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {

using detail::fail;
using detail::Site;

namespace {

void require_fit(const char* function, const std::string& name, const Distribution& distribution,
                 const Shape& shape) {
  const Shape draw = distribution.batch_shape() + distribution.event_shape();
  const int event_ndims = distribution.event_shape().ndim();
  if (broadcasts_to(draw, shape) && shape.last(event_ndims) == distribution.event_shape()) return;
  fail<ShapeError>(
      "{}: the site '{}' has shape {}, but its {} has shape {}, which does not broadcast to that. "
      "A site never grows; reshape or squeeze the distribution's parameters.",
      function, name, shape, distribution.name(), draw);
}

detail::ModelRun::Latent latent_of(detail::ModelRun& run, const char* function,
                                   const detail::LatentRequest& site) {
  detail::validate_shape(site.shape, fmt::format("{} '{}'", function, site.name));
  if (site.shape.ndim() < site.support.event_ndims()) {
    fail<ShapeError>("{}: the site '{}' has shape {}, but must be {}. Give it a shape.", function,
                     site.name, site.shape, site.support.description());
  }
  for (const std::optional<Tensor>& bound : {site.support.low(), site.support.high()}) {
    if (!bound || broadcasts_to(bound->shape(), site.shape)) continue;
    fail<ShapeError>(
        "{}: the site '{}' has shape {}, to which its bound of shape {} must broadcast.", function,
        site.name, site.shape, bound->shape());
  }
  return run.latent(site);
}

Site::Kind kind_of(const detail::ModelRun& run, const Support& support) {
  return support.is_discrete() && run.sums_out ? Site::Kind::discrete : Site::Kind::latent;
}

Shape declared_shape(const Shape& given, const std::vector<Axis>& axes, const Shape& otherwise) {
  if (given.ndim() > 0) return given;
  return axes.empty() ? otherwise : detail::sizes_of(axes);
}

// A prior on whole numbers stays discrete within an interval.
Support support_of(const Distribution& prior, const std::optional<Support>& restriction) {
  if (!restriction) return prior.support();
  if (restriction->event_ndims() > 0 || restriction->is_discrete() ||
      !prior.support().is_integer()) {
    return *restriction;
  }
  return Support::integers(restriction->low().value_or(-detail::infinity),
                           restriction->high().value_or(detail::infinity));
}

// The mask as truth values, one for each event.
Tensor mask_of(const std::string& name, const Tensor& mask, const Shape& events) {
  if (!broadcasts_to(mask.shape(), events)) {
    fail<ShapeError>(
        "observe: the mask of '{}' has shape {}, but must broadcast to {}, one for each event.",
        name, mask.shape(), events);
  }
  if (mask.dtype() == DType::boolean) return broadcast_to(mask, events);
  check(mask == 0 || mask == 1, mask, fmt::format("observe: the mask of '{}'", name),
        "must be true or false.");
  return broadcast_to(mask != 0, events);
}

// The events that count as observations, if not all do: `Masked` leaves some out too.
std::optional<Tensor> observed_events(const Distribution& distribution,
                                      const std::optional<Tensor>& mask, const Shape& events) {
  if (!distribution.has_parameter("mask") || !distribution.support().info().admits_nan) return mask;
  return broadcast_to(mask.value_or(true) && distribution.parameter("mask") != 0, events);
}

// Checks data against the support, and tells whether it is then known to lie inside.
bool check_observation(const detail::ModelRun& run, const std::string& name,
                       const Distribution& distribution, const Tensor& value,
                       const std::optional<Tensor>& kept) {
  if (!value.has_value() || (kept && !kept->has_value())) return false;
  const auto require = [&](const Tensor& holds, const std::string& rule) {
    check(kept ? holds || !*kept : holds, value, fmt::format("observe: '{}'", name), rule);
  };
  const Support support = distribution.support();
  if (!support.info().admits_nan) {
    require(!isnan(value),
            "an observation must not be NaN. Mark missing data with {.mask = !isnan(value)}.");
  }
  // A support that moves with the unknowns rules out values of those, not the data.
  const Tensor inside = support.contains(value);
  if (!inside.has_value() || (run.knows_unknowns() && support.info().has_parameters)) return false;
  require(reshape(inside, inside.shape() + detail::unit_shape(support.event_ndims())),
          fmt::format("each observation of a {} must be {}.", distribution.name(),
                      support.description()));
  return true;
}

// Only a discrete site, or one that comes after it, can be part of a sum over cases.
void add_with_mass(detail::ModelRun& run, Site site, const std::function<detail::Mass()>& mass_of) {
  const bool may_be_summed = site.kind == Site::Kind::discrete || run.has_discrete_site();
  if (may_be_summed && !run.knows_unknowns() && !site.log_density.has_value()) {
    if (const detail::Mass mass = mass_of(); !mass.is_plain()) {
      for (const Tensor& field : {mass.log, mass.factor, mass.order}) {
        site.mass.push_back(broadcast_to(field, site.log_density.shape()));
      }
    }
  }
  run.add(std::move(site));
}

}  // namespace

Tensor Model::sample(const std::string& name, DistributionRef prior, const SiteOptions& options) {
  run_.begin_site("sample", name);
  const detail::ScopeGuard scope(name);
  const Shape shape =
      declared_shape(options.shape, options.axes, prior->batch_shape() + prior->event_shape());
  run_.axes.add("sample", name, options.axes, shape);
  require_fit("sample", name, *prior, shape);
  const Support support = support_of(*prior, options.support);
  auto [value, extra, is_inside, density, excluded] =
      latent_of(run_, "sample", {name, shape, support, &*prior, options.support.has_value()});
  if (!density) {
    density =
        is_inside && !options.support ? prior->log_prob_inside(value) : prior->log_prob(value);
  }
  const Site site{name, kind_of(run_, support), value, *density, extra};
  add_with_mass(run_, site, [&, bounds = detail::Mass{excluded}] {
    if (site.kind != Site::Kind::discrete) return detail::Mass{site.log_density};
    return bounds * detail::mass_at(*prior, site.value);
  });
  return value;
}

Tensor Model::sample(const std::string& name, DistributionRef prior, const Shape& shape) {
  return sample(name, prior, SiteOptions{.shape = shape});
}

Tensor Model::parameter(const std::string& name, const Support& support, const Shape& shape) {
  return flat(name, support, shape, {});
}

Tensor Model::flat(const std::string& name, const Support& support, const Shape& shape,
                   const std::vector<Axis>& axes) {
  run_.begin_site("parameter", name);
  const detail::ScopeGuard scope(name);
  const Shape whole = declared_shape(shape, axes, {});
  run_.axes.add("parameter", name, axes, whole);
  const auto [value, extra, is_inside, density, excluded] =
      latent_of(run_, "parameter", {name, whole, support});
  run_.add({name, kind_of(run_, support), value, density.value_or(zeros({})), extra});
  return value;
}

Tensor Model::observe(const std::string& name, DistributionRef distribution,
                      const std::optional<Tensor>& data, const ObserveOptions& options) {
  const std::optional<Tensor> other = run_.observation(name);
  const std::optional<Tensor>& value = other ? other : data;
  if (value && options.mask) {
    if (const auto series = detail::series_with_gaps(*distribution, *value, *options.mask)) {
      return observe(name, *series, value);
    }
  }
  run_.begin_site("observe", name);
  const detail::ScopeGuard scope(name);
  const int event_ndims = distribution->event_shape().ndim();
  const Shape shape =
      value ? value->shape()
            : declared_shape(options.shape, options.axes,
                             distribution->batch_shape() + distribution->event_shape());
  run_.axes.add("observe", name, options.axes, shape);
  require_fit("observe", name, *distribution, shape);
  if (run_.on_observe) run_.on_observe(name, *distribution);
  const Shape events = detail::drop_last(shape, event_ndims);
  const auto hide_rows = [&](const Tensor& mask) {
    if (auto* pending = detail::PendingChecks::current()) pending->add_mask(mask);
    return mask;
  };
  std::optional<Tensor> mask;
  if (const std::optional<Tensor> drawn = run_.simulate(name, *distribution, shape)) {
    // Prediction may be for other rows than those of the mask.
    if (options.mask && broadcasts_to(options.mask->shape(), events)) {
      mask = hide_rows(mask_of(name, *options.mask, events));
    }
    run_.add({name, Site::Kind::likelihood, *drawn, zeros({}), 0.0, mask, true});
    return *drawn;
  }
  if (!value) {
    fail<ValueError>("observe: there is no value for '{}'. Only in prediction may one be absent.",
                     name);
  }
  std::optional<Tensor> kept;
  if (options.mask) {
    mask = hide_rows(mask_of(name, *options.mask, events));
    kept = reshape(*mask, mask->shape() + detail::unit_shape(event_ndims));
  }
  const bool is_inside = check_observation(run_, name, *distribution, *value, kept);
  const Tensor x = kept ? where(*kept, *value, 0) : *value;
  if (run_.training.contains(name)) mask = mask.value_or(true) && run_.training[name];
  const Tensor density = is_inside ? distribution->log_prob_inside(x) : distribution->log_prob(x);
  const Site site{name,   Site::Kind::likelihood,
                  *value, mask ? where(*mask, density, 0) : density,
                  0.0,    observed_events(*distribution, mask, events)};
  add_with_mass(run_, site, [&] {
    const detail::Mass mass = detail::mass_at(*distribution, x, density);
    return mask ? mass.only_where(*mask) : mass;
  });
  return *value;
}

void Model::log_likelihood(const std::string& name, const Tensor& pointwise,
                           const AxesOptions& options) {
  run_.begin_site("log_likelihood", name);
  run_.axes.add("log_likelihood", name, options.axes, pointwise.shape());
  const Tensor terms = detail::floating(pointwise);
  const std::optional<Tensor> mask = run_.training.optional(name);
  run_.add({name, Site::Kind::likelihood, {}, mask ? where(*mask, terms, 0) : terms, 0.0, mask});
}

void Model::factor(const std::string& name, const Tensor& log_density) {
  run_.begin_site("factor", name);
  run_.add({name, Site::Kind::factor, {}, detail::floating(log_density)});
}

Tensor Model::record(const std::string& name, const Tensor& value, const AxesOptions& options) {
  run_.begin_site("record", name);
  run_.axes.add("record", name, options.axes, value.shape());
  run_.add({name, Site::Kind::record, value, {}});
  return value;
}

void AnyModel::operator()(Model& m, const TensorMap& data) const {
  detail::PendingChecks pending;
  try {
    call_(m, data);
  } catch (const ValueError&) {
    pending.settle();  // an invalid parameter may be the cause
    throw;
  } catch (const ShapeError& error) {
    const std::string message = error.what();
    std::vector<std::string> suspects;
    for (const auto& [name, value] : data) {
      if (value.ndim() == 0 || message.find(to_string(value.shape())) == std::string::npos) {
        continue;
      }
      suspects.push_back(fmt::format("'{}' has shape {}", name, value.shape()));
    }
    if (suspects.empty()) throw;
    fail<ShapeError>("{} In the data, {}.", message, detail::join(suspects));
  }
  pending.settle();
}

Tensor log_joint(const AnyModel& model, const TensorMap& values, const TensorMap& data) {
  detail::ConditionedRun run("log_joint", values);
  Model m(run);
  model(m, data);
  run.require_all_used();
  return run.log_density();
}

}  // namespace credence
