#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/bijectors/chain.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/composed/affine_image.hpp>
#include <credence/distributions/composed/components.hpp>
#include <credence/distributions/composed/coverage.hpp>
#include <credence/distributions/composed/masses.hpp>
#include <credence/distributions/composed/transformed_distribution.hpp>
#include <credence/distributions/not_offered.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

using detail::all_over;
using detail::drop_last;
using detail::fail;
using detail::in_support;
using detail::infinity;
using detail::log_at_least;
using detail::log_less_than;
using detail::not_a_number;

namespace {

Coordinates transformed_coordinates(const Distribution& base, const Bijector& bijector) {
  const Coordinates given = base.support().coordinates();
  if (given == Coordinates::none) return given;
  for (const CoordinateChange& change : bijector.info().coordinates) {
    if (change.from == given) return change.to;
  }
  fail<ValueError>(
      "TransformedDistribution: the density of {} is over {}, but the log-determinant of {} is for "
      "{}, so the result would be wrong. Map to free coordinates first, with "
      "Invert(distribution.support().bijector()).",
      base.name(), to_string(given), bijector.name(),
      to_string(bijector.info().coordinates.at(0).from));
}

// At no round number, where a bijector might have a slope of 0 or a pole.
Tensor inner_point(const Support& support) { return detail::point_inside(support, 0.318309886); }

constexpr const char* gap_count = "the number of maps that are undefined on part of the support";
constexpr Constraint covers_support{
    "be 0: the bijector must be defined wherever the distribution has mass. Restrict the "
    "distribution, as Truncated does, or choose another bijector.",
    [](const Tensor& x) { return x == 0; }};

// What `coverage_of` finds, as parameters, so that it is checked whenever and however they are.
std::vector<NamedParameter> coverage_flags(const AnyDistribution& base, const AnyBijector& bijector,
                                           const std::vector<Variable>& weights,
                                           const Shape& batch) {
  const auto is_everywhere = [&] {
    detail::Probe probe("TransformedDistribution");
    const Tensor inside =
        bijector.in_domain(probe.input({batch + base.event_shape(), base.dtype()}));
    return inside.has_value() && all(inside).item<bool>();
  };
  if (is_everywhere()) return {};
  const auto find = [=] { return detail::coverage_of(base, bijector, batch.ndim()); };
  const std::vector<Variable> variables = detail::joined(base.variables(), weights);
  if (variables.empty()) {
    const auto [gaps, has_pole] = find();
    return {{gap_count, gaps, covers_support}, {"has_pole", has_pole}};
  }
  return {{gap_count, {[find] { return find().gaps; }, variables}, covers_support},
          {"has_pole", {[find] { return find().has_pole; }, variables}}};
}

Tensor has_pole(const Distribution& transformed) {
  return transformed.has_parameter("has_pole") ? transformed.parameter("has_pole") != 0
                                               : Tensor(false);
}

void require_monotone(const Distribution& transformed) {
  const Tensor jumps = has_pole(transformed);
  if (jumps.has_value() && !any(jumps).item<bool>()) return;
  check(!jumps, astype(jumps, DType::int64),
        transformed.name() + ": the number of poles in the support",
        "a cdf or quantile needs a bijector that is monotone over the support.");
}

}  // namespace

// What one trace of the bijector shows.
struct TransformedDistribution::Outline {
  Outline(const Distribution& base, std::optional<DType> dtype, const Bijector& bijector) {
    const Shape& event = base.event_shape();
    if (event.ndim() < bijector.min_event_ndims()) {
      fail<ShapeError>(
          "TransformedDistribution: {} maps events of {} axes, but those of {} have shape {}. Wrap "
          "it in Independent or Sample.",
          bijector.name(), bijector.min_event_ndims(), base.name(), event);
    }
    transformed_coordinates(base, bijector);
    detail::Trace probe(detail::Trace::Kind::body, "TransformedDistribution");
    const detail::VariableFrame frame(detail::VariableFrame::Kind::session);
    const Tensor y =
        bijector.forward(probe.add_input({base.batch_shape() + event, base.dtype(), !dtype}));
    if (const Shape back = bijector.inverse(y).shape().last(event.ndim()); back != event) {
      fail<ShapeError>("TransformedDistribution: {} broadcasts the event shape {} of {} to {}.",
                       bijector.name(), event, base.name(), back);
    }
    const int ndims =
        event.ndim() + bijector.inverse_min_event_ndims() - bijector.min_event_ndims();
    info = {bijector.name() + " of " + base.name(), drop_last(y.shape(), ndims),
            y.shape().last(ndims), y.is_weak() ? dtype : y.dtype()};
    weights = detail::joined(bijector.variables(), frame.inputs());
  }

  DistributionInfo info;
  std::vector<Variable> weights;  // those that it lists, then those that it reads, listed or not
};

TransformedDistribution::TransformedDistribution(const AnyDistribution& distribution,
                                                 const AnyBijector& bijector)
    : TransformedDistribution(distribution, bijector,
                              Outline(distribution, fixed_dtype(distribution), bijector)) {}

TransformedDistribution::TransformedDistribution(const AnyDistribution& distribution,
                                                 const AnyBijector& bijector,
                                                 const Outline& outline)
    : Distribution(
          outline.info,
          coverage_flags(distribution, bijector, outline.weights, outline.info.batch_shape),
          {&distribution}),
      base_(distribution),
      bijector_(bijector) {
  add_variables(outline.weights);
}

Support TransformedDistribution::support() const {
  const Support inner = base_.support();
  const int ndims = event_shape().ndim();
  const auto contains = [self = *this, ndims](const Tensor& y) {
    const Tensor reached =
        all_over(self.bijector_.in_range(y), ndims - self.bijector_.inverse_min_event_ndims());
    return reached && in_support(self.base_, self.original(y));
  };
  SupportInfo info{.description = "in the range of " + name(),
                   .event_ndims = ndims,
                   .contains = contains,
                   .coordinates = transformed_coordinates(base_, bijector_),
                   .has_parameters = true};
  if (inner.info().bijector) {
    info.bijector = [inner, outer = bijector_] { return Chain({outer, inner.bijector()}); };
  }
  if (ndims > 0 || base_.event_shape().ndim() > 0) return Support(info);

  // An end at which the bijector is undefined is taken to be infinite.
  const auto image = [&](const Tensor& end) {
    const Tensor defined = bijector_.in_domain(end);
    return where(defined, bijector_.forward(where(defined, end, inner_point(inner))), not_a_number);
  };
  const Tensor first = image(inner.low().value_or(-infinity));
  const Tensor last = image(inner.high().value_or(infinity));
  const Tensor low = where(decreases(), last, first);
  const Tensor high = where(decreases(), first, last);
  info.low = where(isnan(low) || has_pole(*this), -infinity, low);
  info.high = where(isnan(high) || has_pole(*this), infinity, high);
  return Support(info);
}

Tensor TransformedDistribution::decreases() const {
  const Tensor point = broadcast_to(astype(inner_point(base_.support()), dtype()), batch_shape());
  const auto forward = [&](const Tensor& x) { return bijector_.forward(x); };
  return 1 / jvp(forward, point, ones_like(point)).tangent < 0;
}

Tensor TransformedDistribution::original(const Tensor& y) const {
  const Tensor x = bijector_.inverse(y);
  const Support support = base_.support();
  if (!support.is_integer() && (!support.is_discrete() || base_.event_shape().ndim() > 0)) return x;
  // The slack is what rounding does to x itself, and to y, which a large shift makes far more.
  const double slack = y.dtype() == DType::float32 ? 1e-6 : 1e-14;
  const auto inverse = [&](const Tensor& at) { return bijector_.inverse(at); };
  const Tensor fixed = stop_gradient(y);
  const Tensor propagated = abs(jvp(inverse, fixed, abs(fixed)).tangent);
  const Tensor reach = slack * (abs(x) + where(isfinite(propagated), propagated / 4, 0));
  if (support.is_integer()) return where(abs(x - round(x)) <= reach + slack, round(x), x);
  try {
    const Tensor atom = base_.quantile(base_.cdf(stop_gradient(x + reach)));
    return where(abs(x - atom) <= reach, atom, x);
  } catch (const detail::NotOffered&) {  // it has no cdf
    return x;
  }
}

Tensor TransformedDistribution::log_tail(const Tensor& y, bool upper) const {
  require_monotone(*this);
  const Tensor x = original(y);
  const Tensor flipped = decreases();
  const auto kept = [&] { return upper ? base_.log_survival_function(x) : base_.log_cdf(x); };
  if (flipped.has_value() && !any(flipped).item<bool>()) return kept();
  return where(flipped, upper ? log_less_than(base_, x) : log_at_least(base_, x), kept());
}

Tensor TransformedDistribution::do_log_prob(const Tensor& x) const {
  if (base_.support().is_discrete()) return base_.log_prob_inside(original(x));
  const auto [value, log_det] = bijector_.inverse_and_log_det(x, event_shape().ndim());
  return base_.log_prob_inside(value) + log_det;
}

std::optional<Tensor> TransformedDistribution::do_vanishing_prob(const Tensor& x) const {
  if (!base_.support().is_discrete()) return std::nullopt;
  const detail::Mass inner = detail::mass_at(base_, original(x));
  if (inner.is_plain()) return std::nullopt;
  return inner.value();
}

Tensor TransformedDistribution::do_sample(const Key& key, const Shape& whole_shape) const {
  return bijector_.forward(
      draw(base_, key, drop_last(whole_shape, event_shape().ndim()) + base_.event_shape()));
}

SampleAndLogProb TransformedDistribution::do_sample_and_log_prob(const Key& key,
                                                                 const Shape& whole_shape) const {
  const auto [x, density] = draw_and_score(
      base_, key, drop_last(whole_shape, event_shape().ndim()) + base_.event_shape());
  const auto [y, log_det] = bijector_.forward_and_log_det(x, base_.event_shape().ndim());
  return {y, base_.support().is_discrete() ? density : density - log_det};
}

Tensor TransformedDistribution::do_log_cdf(const Tensor& x) const { return log_tail(x, false); }

Tensor TransformedDistribution::do_log_survival(const Tensor& x) const { return log_tail(x, true); }

Tensor TransformedDistribution::do_quantile(const Tensor& p) const {
  require_monotone(*this);
  const Tensor flipped = decreases();
  const Tensor mapped = bijector_.forward(base_.quantile(where(flipped, 1 - p, p)));
  if (base_.support().is_discrete() || (flipped.has_value() && !any(flipped).item<bool>())) {
    return mapped;
  }
  // 1 - p has lost the digits of a small p.
  return where(flipped && p < 0.5, invert_cdf(p, mapped), mapped);
}

Tensor TransformedDistribution::do_mean() const {
  detail::require_affine(*this, "mean");
  return bijector_.forward(base_.mean());
}

Tensor TransformedDistribution::do_variance() const {
  detail::require_affine(*this, "variance");
  return detail::variance_of_image(*this);
}

Tensor TransformedDistribution::do_covariance() const {
  detail::require_affine(*this, "covariance");
  return detail::covariance_of_image(*this);
}

Tensor TransformedDistribution::do_mode() const {
  detail::require_affine(*this, "mode");
  return bijector_.forward(base_.mode());
}

Tensor TransformedDistribution::do_entropy() const {
  detail::require_affine(*this, "entropy");
  if (base_.support().is_discrete()) return base_.entropy();
  const Tensor anywhere = zeros(batch_shape() + base_.event_shape(), dtype());
  return base_.entropy() + bijector_.forward_log_det_jacobian(anywhere, base_.event_shape().ndim());
}

}  // namespace credence
