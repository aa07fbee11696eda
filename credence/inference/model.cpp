#include <algorithm>
#include <credence/inference/detail/model_run.hpp>
#include <credence/inference/model.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/promotion.hpp>
#include <credence/tensor/detail/scope.hpp>
#include <credence/tensor/operations.hpp>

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
                                   const std::string& name, const Shape& shape,
                                   const Support& support) {
  detail::validate_shape(shape, fmt::format("{} '{}'", function, name));
  if (shape.ndim() < support.event_ndims()) {
    fail<ShapeError>("{}: the site '{}' has shape {}, but must be {}. Give it a shape.", function,
                     name, shape, support.description());
  }
  for (const std::optional<Tensor>& bound : {support.low(), support.high()}) {
    if (!bound || broadcasts_to(bound->shape(), shape)) continue;
    fail<ShapeError>(
        "{}: the site '{}' has shape {}, to which its bound of shape {} must broadcast.", function,
        name, shape, bound->shape());
  }
  return run.latent(name, shape, support);
}

// Takes the latent sites from given values.
class Conditioned final : public detail::ModelRun {
 public:
  explicit Conditioned(const TensorMap& values) : values_(values) {}

  bool knows_unknowns() const override { return true; }

  Latent latent(const std::string& name, const Shape& shape, const Support& support) override {
    if (!values_.contains(name)) {
      fail<ValueError>("log_joint: there is no value for the site '{}'.", name);
    }
    const Tensor value = astype(values_[name], DType::float64);
    if (value.shape() != shape) {
      fail<ShapeError>("log_joint: the value for '{}' has shape {}, but the site has shape {}.",
                       name, value.shape(), shape);
    }
    const Tensor outside = where(any(isnan(value)), detail::not_a_number, -detail::infinity);
    return {value, where(all(support.contains(value)), 0, outside), false};
  }

 private:
  const TensorMap& values_;
};

}  // namespace

Tensor Model::sample(const std::string& name, DistributionRef prior, const SiteOptions& options) {
  run_.begin_site("sample", name);
  const detail::ScopeGuard scope(name);
  const Shape shape =
      options.shape.ndim() > 0 ? options.shape : prior->batch_shape() + prior->event_shape();
  require_fit("sample", name, *prior, shape);
  const auto [value, extra, is_inside] =
      latent_of(run_, "sample", name, shape, options.support ? *options.support : prior->support());
  const Tensor density =
      is_inside && !options.support ? prior->log_prob_inside(value) : prior->log_prob(value);
  run_.add({name, Site::Kind::latent, value, sum(density) + extra});
  return value;
}

Tensor Model::sample(const std::string& name, DistributionRef prior, const Shape& shape) {
  return sample(name, prior, SiteOptions{.shape = shape});
}

Tensor Model::parameter(const std::string& name, const Support& support, const Shape& shape) {
  run_.begin_site("parameter", name);
  const detail::ScopeGuard scope(name);
  const detail::ModelRun::Latent latent = latent_of(run_, "parameter", name, shape, support);
  run_.add({name, Site::Kind::latent, latent.value, latent.log_density});
  return latent.value;
}

void Model::observe(const std::string& name, DistributionRef distribution, const Tensor& value) {
  run_.begin_site("observe", name);
  const detail::ScopeGuard scope(name);
  require_fit("observe", name, *distribution, value.shape());
  const std::string subject = fmt::format("observe: '{}'", name);
  bool is_inside = false;
  if (value.has_value()) {
    const Support support = distribution->support();
    if (!support.info().admits_nan) {
      check(!isnan(value), value, subject,
            "an observation must not be NaN. Leave out missing data, or use Masked.");
    }
    // A support that moves with the unknowns rules out values of those, not the data.
    const Tensor inside = support.contains(value);
    is_inside = inside.has_value() && !(run_.knows_unknowns() && support.info().has_parameters);
    if (is_inside) {
      const Shape events = inside.shape() + detail::unit_shape(support.event_ndims());
      check(reshape(inside, events), value, subject,
            fmt::format("each observation of a {} must be {}.", distribution->name(),
                        support.description()));
    }
  }
  run_.add({name, Site::Kind::likelihood, value,
            is_inside ? distribution->log_prob_inside(value) : distribution->log_prob(value)});
}

void Model::log_likelihood(const std::string& name, const Tensor& pointwise) {
  run_.begin_site("log_likelihood", name);
  run_.add({name, Site::Kind::likelihood, {}, detail::floating(pointwise)});
}

void Model::factor(const std::string& name, const Tensor& log_density) {
  run_.begin_site("factor", name);
  run_.add({name, Site::Kind::factor, {}, detail::floating(log_density)});
}

Tensor Model::record(const std::string& name, const Tensor& value) {
  run_.begin_site("record", name);
  run_.add({name, Site::Kind::record, value, {}});
  return value;
}

void AnyModel::operator()(Model& m, const TensorMap& data) const {
  try {
    call_(m, data);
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
}

Tensor log_joint(const AnyModel& model, const TensorMap& values, const TensorMap& data) {
  Conditioned run(values);
  Model m(run);
  model(m, data);
  for (const auto& entry : values) {
    if (std::ranges::count(run.sites(), entry.first, &Site::name) > 0) continue;
    fail<ValueError>("log_joint: there is a value for '{}', but the model has no such site.",
                     entry.first);
  }
  return run.log_density();
}

}  // namespace credence
