#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/any_distribution.hpp>
#include <credence/distributions/composed/components.hpp>
#include <credence/distributions/composed/masses.hpp>
#include <credence/distributions/composed/range_mass.hpp>
#include <credence/distributions/detail/classes.hpp>
#include <credence/distributions/detail/quantile_search.hpp>
#include <credence/distributions/distribution.hpp>
#include <credence/distributions/not_offered.hpp>
#include <credence/solvers/implicit.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {

using detail::drop_last;
using detail::fail;
using detail::infinity;

namespace {

// NaN where `unknown`. As a factor, it makes the derivatives NaN too, unless the element is unused.
// A model refuses a NaN density anyway, and a factor would keep its sums over data from reducing.
Tensor nan_where(const Tensor& unknown, const Tensor& result) {
  const Tensor* level = &unknown;
  while (!detail::is_concrete(*level) && level->impl().trace->is_tape && level->impl().value) {
    level = &*level->impl().value;
  }
  if (detail::is_concrete(*level)) {
    if (!any(*level).item<bool>()) return result;
  } else if (level->impl().value) {
    return where(unknown, detail::not_a_number, result);
  }
  return result * where(unknown, detail::not_a_number, 1.);
}

}  // namespace

Distribution::Distribution(DistributionInfo info, std::vector<NamedParameter> parameters,
                           const std::vector<const Distribution*>& parts)
    : name_(info.name), event_shape_(info.event_shape), parameters_([&] {
        if (info.dtype && !is_floating(*info.dtype)) {
          fail<TypeError>("{}: dtype is {}, but must be float32 or float64.", name_, *info.dtype);
        }
        for (const Distribution* part : parts) {
          const std::optional<DType> own = fixed_dtype(*part);
          if (own) info.dtype = promote_types(info.dtype.value_or(*own), *own);
        }
        return detail::ParameterSet(name_, std::move(parameters), info.batch_shape, info.dtype);
      }()) {
  detail::validate_shape(batch_shape() + event_shape_, name_);
  for (const Distribution* part : parts) add_variables(part->variables());
  add_variables(parameters_.variables());
}

Distribution::Distribution(std::string name, std::vector<NamedParameter> parameters,
                           Shape event_shape)
    : Distribution({std::move(name), {}, std::move(event_shape)}, std::move(parameters)) {}

const Distribution& detail::underlying(const Distribution& distribution) {
  const Distribution* inner = &distribution;
  while (const Distribution* next = inner->do_wrapped()) inner = next;
  return *inner;
}

void Distribution::fail_to_offer(const char* method) const {
  fail<detail::NotOffered>("{} does not offer {}.", name(), method);
}

Tensor Distribution::argument(const Tensor& x, const char* method) const {
  const int event_ndims = event_shape().ndim();
  if (x.ndim() < event_ndims || x.shape().last(event_ndims) != event_shape()) {
    fail<ShapeError>("{}::{}: the value has shape {}, but must end in the event shape {}.", name(),
                     method, x.shape(), event_shape());
  }
  if (!detail::try_broadcast(x.shape(), batch_shape() + event_shape())) {
    fail<ShapeError>("{}::{}: the value's shape {} does not broadcast with the batch shape {}.",
                     name(), method, x.shape(), batch_shape());
  }
  if (x.is_weak() || !is_floating(x.dtype())) return astype(x, dtype());
  return astype(x, promote_types(x.dtype(), parameters_.dtype().value_or(x.dtype())));
}

Tensor Distribution::broadcast_argument(const Tensor& x) const {
  const Tensor value = argument(x, "log_prob");
  return broadcast_to(value, broadcast_shapes(value.shape(), whole_shape({})));
}

Shape Distribution::whole_shape(const Shape& sample_shape) const {
  const Shape shape = sample_shape + batch_shape() + event_shape();
  detail::validate_shape(shape, name() + "::sample");
  return shape;
}

Tensor Distribution::finish(const Tensor& result, const Shape& shape, int event_ndims,
                            DType dtype) const {
  if (!broadcasts_to(result.shape(), shape)) {
    fail<ShapeError>("{}: one of its methods gives shape {}, where shape {} is due.", name(),
                     result.shape(), shape);
  }
  return broadcast_to(astype(parameters_.mark(result, event_ndims), dtype), shape);
}

Tensor Distribution::per_event(const Tensor& result, const Tensor& x) const {
  const Shape shape = broadcast_shapes(drop_last(x.shape(), event_shape().ndim()), batch_shape());
  return finish(result, shape, 0, x.dtype());
}

Tensor Distribution::per_element(const Tensor& result) const {
  return finish(result, whole_shape({}), event_shape().ndim(), dtype());
}

Tensor Distribution::sample(const Key& key, const Shape& sample_shape) const {
  return draw(*this, key, whole_shape(sample_shape));
}

Tensor Distribution::sample_to_fill(const Key& key, const Shape& whole_shape) const {
  detail::validate_shape(whole_shape, name() + "::sample_to_fill");
  if (!broadcasts_to(this->whole_shape({}), whole_shape) ||
      whole_shape.last(event_shape().ndim()) != event_shape()) {
    fail<ShapeError>("{}::sample_to_fill: a draw has shape {}, which does not broadcast to {}.",
                     name(), this->whole_shape({}), whole_shape);
  }
  return draw(*this, key, whole_shape);
}

SampleAndLogProb Distribution::sample_and_log_prob(const Key& key,
                                                   const Shape& sample_shape) const {
  return draw_and_score(*this, key, whole_shape(sample_shape));
}

Tensor Distribution::draw(const Distribution& part, const Key& key, const Shape& whole_shape) {
  return part.finish(part.do_sample(key, whole_shape), whole_shape, part.event_shape().ndim(),
                     part.dtype());
}

SampleAndLogProb Distribution::draw_and_score(const Distribution& part, const Key& key,
                                              const Shape& whole_shape) {
  const auto [draws, density] = part.do_sample_and_log_prob(key, whole_shape);
  const Tensor x = part.finish(draws, whole_shape, part.event_shape().ndim(), part.dtype());
  return {x, part.per_event(density, x)};
}

Tensor Distribution::draw_chosen(const Distribution& part, const Key& key, const Tensor& classes) {
  constexpr std::int64_t most_drawn_in_full = 4;  // gathering parameters has a cost too
  const std::int64_t count = part.batch_shape()[-1];
  const Shape& event = part.event_shape();
  const Tensor chosen = reshape(classes, classes.shape() + detail::unit_shape(event.ndim()));
  const Tensor validity = 0 * chosen;  // which may be NaN
  if (count > most_drawn_in_full) {
    if (const auto members = take_members(part, {classes, count})) {
      return draw(*members, key, classes.shape() + event) + validity;
    }
  }
  const Tensor each = draw(part, key, classes.shape() + part.batch_shape().last(1) + event);
  return detail::look_up(moveaxis(each, -1 - event.ndim(), -1), chosen) + validity;
}

std::optional<AnyDistribution> Distribution::truncate(const Distribution& part, const Tensor& low,
                                                      const Tensor& high) {
  return part.do_truncated(low, high);
}

std::optional<AnyDistribution> Distribution::take_members(const Distribution& part,
                                                          const detail::BatchIndex& index) {
  return part.do_take(index);
}

void Distribution::take_parameters(const detail::BatchIndex& index) {
  if (batch_shape().ndim() <= index.inner_ndims) return;
  const auto chosen = [index](const Tensor& value, int event_ndims) {
    const int after = index.inner_ndims + event_ndims;
    if (value.ndim() <= after) return value;
    if (index.is_slice) {
      return take(value, minimum(index.positions, value.shape(-1 - after) - 1), -1 - after);
    }
    // A position beyond an axis of size 1 gives its one entry.
    const Shape aligned = index.positions.shape() + detail::unit_shape(after);
    return detail::look_up(moveaxis(value, -1 - after, -1), reshape(index.positions, aligned));
  };
  const Shape outer = index.is_slice ? drop_last(batch_shape(), index.inner_ndims + 1) : Shape();
  parameters_ = parameters_.moved(
      chosen, outer + index.positions.shape() + batch_shape().last(index.inner_ndims));
}

Tensor Distribution::with_implicit_gradient(const Tensor& draws) const {
  return implicit_root(draws, [&](const Tensor& x) { return log_cdf(x); });
}

Tensor Distribution::invert_cdf(const Tensor& p, const std::optional<Tensor>& guess) const {
  return detail::search_quantile(*this, p, guess);
}

Tensor Distribution::log_prob(const Tensor& x) const {
  const Tensor value = argument(x, "log_prob");
  const Support set = support();
  const int event_ndims = event_shape().ndim();
  const Tensor fits = set.contains(value);
  const Tensor inside = detail::all_over(fits, event_ndims - set.event_ndims());
  // NaN in the value, or in a bound of the support, must not pass for an impossible value.
  Tensor unknown = isnan(value);
  if (set.info().admits_nan) {
    unknown = unknown && !reshape(fits, fits.shape() + detail::unit_shape(set.event_ndims()));
  }
  for (const std::optional<Tensor>& end : {set.low(), set.high()}) {
    if (end) unknown = unknown || isnan(*end);
  }
  unknown = any(unknown, Axes::last(event_ndims));
  const Tensor density = nan_where(unknown && !inside, do_log_prob(value));
  return per_event(where(inside || unknown, density, -infinity), value);
}

Tensor Distribution::log_prob_inside(const Tensor& x) const {
  const Tensor value = argument(x, "log_prob");
  return per_event(do_log_prob(value), value);
}

Tensor Distribution::prob(const Tensor& x) const { return detail::mass_at(*this, x).value(); }

Tensor Distribution::tail(const Tensor& x, const char* method, Method inside, double below,
                          double above) const {
  if (event_shape().ndim() > 0) fail_to_offer(method);
  const Tensor value = argument(x, method);
  const Support set = support();
  const Tensor point = set.is_integer() ? floor(value) : value;
  const Tensor low = set.low().value_or(-infinity);
  const Tensor under = point < low || point == -infinity;
  const Tensor over = point >= set.high().value_or(infinity);
  // As an index, NaN might pick a constant, which has no derivative to spoil.
  const Tensor asked = set.is_integer() ? where(isnan(value), maximum(low, 0), point) : point;
  const Tensor result = nan_where(isnan(value), (this->*inside)(asked));
  return per_event(where(under, below, where(over, above, result)), value);
}

Tensor Distribution::cdf(const Tensor& x) const {
  return tail(x, "cdf", &Distribution::do_cdf, 0, 1);
}

Tensor Distribution::log_cdf(const Tensor& x) const {
  return tail(x, "log_cdf", &Distribution::do_log_cdf, -infinity, 0);
}

Tensor Distribution::survival_function(const Tensor& x) const {
  return tail(x, "survival_function", &Distribution::do_survival, 1, 0);
}

Tensor Distribution::log_survival_function(const Tensor& x) const {
  return tail(x, "log_survival_function", &Distribution::do_log_survival, 0, -infinity);
}

Tensor Distribution::quantile(const Tensor& p) const {
  if (event_shape().ndim() > 0) fail_to_offer("quantile");
  const Tensor level = argument(p, "quantile");
  const Support set = support();
  const Tensor end = where(level == 0, set.low().value_or(-infinity),
                           where(level == 1, set.high().value_or(infinity), detail::not_a_number));
  const Tensor inside = level > 0 && level < 1;
  const Tensor result = nan_where(isnan(level), do_quantile(where(inside, level, 0.5)));
  return per_event(where(inside || isnan(level), result, end), level);
}

Tensor Distribution::mean() const { return per_element(do_mean()); }
Tensor Distribution::variance() const { return per_element(do_variance()); }
Tensor Distribution::stddev() const { return sqrt(variance()); }

Tensor Distribution::covariance() const {
  if (event_shape().ndim() != 1) fail_to_offer("covariance, since its events are not vectors");
  return finish(do_covariance(), whole_shape({}) + event_shape(), 2, dtype());
}

Tensor Distribution::mode() const { return per_element(do_mode()); }
Tensor Distribution::entropy() const { return finish(do_entropy(), batch_shape(), 0, dtype()); }

SampleAndLogProb Distribution::do_sample_and_log_prob(const Key& key,
                                                      const Shape& whole_shape) const {
  const Tensor x = draw(*this, key, whole_shape);
  return {x, do_log_prob(x)};
}

Tensor Distribution::do_log_cdf(const Tensor& /*x*/) const { fail_to_offer("a cdf"); }
Tensor Distribution::do_cdf(const Tensor& x) const { return exp(do_log_cdf(x)); }
Tensor Distribution::do_log_survival(const Tensor& x) const { return log1mexp(do_log_cdf(x)); }
Tensor Distribution::do_survival(const Tensor& x) const { return exp(do_log_survival(x)); }
Tensor Distribution::do_quantile(const Tensor& p) const { return invert_cdf(p); }
Tensor Distribution::do_mean() const { fail_to_offer("mean"); }
Tensor Distribution::do_variance() const {
  if (event_shape().ndim() != 1) fail_to_offer("variance");
  return diagonal(do_covariance());
}
Tensor Distribution::do_covariance() const { fail_to_offer("variance or covariance"); }
Tensor Distribution::do_mode() const { fail_to_offer("mode"); }
Tensor Distribution::do_entropy() const { fail_to_offer("entropy"); }

std::optional<Tensor> Distribution::do_vanishing_prob(const Tensor& /*x*/) const {
  return std::nullopt;
}

std::optional<AnyDistribution> Distribution::do_truncated(const Tensor& /*low*/,
                                                          const Tensor& /*high*/) const {
  return std::nullopt;
}

detail::Mass Distribution::do_mass(const Tensor& x, const Tensor& log_prob) const {
  const std::optional<Tensor> vanishing = do_vanishing_prob(x);
  if (!vanishing) return {log_prob};
  return detail::Mass::of(log_prob,
                          [&] { return where(detail::in_support(*this, x), *vanishing, 0); });
}

detail::Mass Distribution::do_range_mass(const Tensor& from, const Tensor& to, bool closed) const {
  return {detail::log_mass_between_tails(*this, from, to, closed)};
}

std::optional<AnyDistribution> Distribution::do_take(const detail::BatchIndex& /*index*/) const {
  return std::nullopt;
}

}  // namespace credence
