#include <algorithm>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/composed/mass.hpp>
#include <credence/distributions/detail/classes.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/storage.hpp>
#include <utility>

namespace credence::detail {
namespace {

thread_local const Trace* twice_differentiated = nullptr;

double largest_exponent(const Tensor& x) { return x.dtype() == DType::float32 ? 75 : 690; }

Tensor capped_exponent(const Tensor& x) {
  return where(x > largest_exponent(x), largest_exponent(x), x);
}

// A mass of 0 adds log1p(factor exp(gap)), which is expanded here to second order in the factor and
// the gap. The exponential is then a constant on one side of a `where`, which compiled code skips.
Tensor log_sum_to_second_order(const Mass& a, const Mass& b) {
  const Tensor a_vanishes = a.order != 0;
  const Tensor gap = (a.log - b.log) * where(a_vanishes, 1.0, -1.0);
  const Tensor fixed = stop_gradient(gap);
  const Tensor scale = where(a_vanishes || b.order != 0, exp(capped_exponent(fixed)), 0);
  const Tensor ratio = tangent_times(where(a_vanishes, a.factor, b.factor), scale);
  const Tensor change = where(abs(gap) < largest_exponent(gap), gap - fixed, 0);
  return logaddexp(a.logarithm(), b.logarithm()) + ratio * (1 + change - 0.5 * ratio);
}

Tensor finite_maximum(const Tensor& x, int axis) {
  const Tensor top = max(stop_gradient(x), axis, {.keepdims = true});
  return where(isfinite(top), top, 0);
}

Mass plus(const Mass& a, const Mass& b) {
  if (a.is_plain() && b.is_plain()) return {logaddexp(a.log, b.log)};
  return sum_of(stacked({a, b}), -1);
}

}  // namespace

bool Mass::may_vanish(const Tensor& log) {
  return !is_concrete(log) && (!log.has_value() || any(log == -infinity).item<bool>());
}

Mass Mass::of(const Tensor& log, const std::function<Tensor()>& vanishing) {
  if (!may_vanish(log)) return {log};
  const Tensor zero = log == -infinity;
  return {where(zero, 0, log), astype(where(zero, vanishing(), 1), log.dtype()),
          astype(zero, log.dtype())};
}

bool Mass::is_plain() const {
  return is_concrete(factor) && factor.ndim() == 0 && factor.item<double>() == 1;
}

Mass Mass::filled() const {
  const auto fill = [&](const Tensor& x) {
    return broadcast_to(astype(x, log.dtype()), log.shape());
  };
  return {fill(log), fill(factor), fill(order)};
}

Mass Mass::moved(const std::function<Tensor(const Tensor&)>& f) const {
  if (is_plain()) return {f(log)};
  const Mass whole = filled();
  return {f(whole.log), f(whole.factor), f(whole.order)};
}

Mass Mass::only_where(const Tensor& mask) const {
  if (is_plain()) return {where(mask, log, 0)};
  return {where(mask, log, 0), where(mask, factor, 1), where(mask, order, 0)};
}

Tensor Mass::value() const {
  if (is_plain()) return exp(log);
  // The limit is often the same for many elements, and then costs each one comparison.
  const Tensor limit = astype(where(order == 0, infinity, largest_exponent(log)), log.dtype());
  return tangent_times(factor, exp(where(log > limit, limit, log)));
}

Tensor Mass::logarithm() const { return is_plain() ? log : where(order == 0, log, -infinity); }

Tensor Mass::log_scale() const { return finite_maximum(logarithm(), -1); }

Mass operator*(const Mass& a, const Mass& b) {
  if (a.is_plain()) return {a.log + b.log, b.factor, b.order};
  if (b.is_plain()) return b * a;
  return {a.log + b.log, a.factor * b.factor, a.order + b.order};
}

Mass product_of(const Mass& terms, int ndims) {
  const Axes axes = Axes::last(ndims);
  if (terms.is_plain()) return {sum(terms.log, axes)};
  const Mass each = terms.filled();
  const Tensor order = sum(each.order, axes);
  const Tensor lone_zero = sum(where(each.order == 0, 0, each.factor), axes);
  return {sum(each.log, axes), where(order == 1, lone_zero, order == 0), order};
}

Mass sum_of(const Mass& terms, int axis) {
  if (terms.is_plain()) return {logsumexp(terms.log, axis)};
  const Mass each = terms.filled();
  // The terms with the fewest zeros set the scale, since theirs are the first derivatives to show.
  const Tensor orders = where(each.log == -infinity, infinity, each.order);
  const Tensor least = min(orders, axis, {.keepdims = true});
  const Tensor shift = finite_maximum(where(orders == least, each.log, -infinity), axis);
  const Tensor total = sum(each.over(shift).value(), axis);
  const Tensor order = stop_gradient(squeeze(least, axis));
  return {squeeze(shift, axis) + where(order == 0, log(total), 0), where(order == 0, 1, total),
          order};
}

Mass sum_between(const Mass& terms, const Tensor& first, const Tensor& last) {
  const std::int64_t size = terms.log.shape(-1);
  if (!is_worth_indexing(terms.log.shape(), broadcast_shapes(first.shape(), last.shape()))) {
    const Tensor inside =
        arange(size) >= expand_dims(first, -1) && arange(size) <= expand_dims(last, -1);
    return sum_of({where(inside, terms.log, -infinity), terms.factor, terms.order}, -1);
  }
  // Differences of running totals would cancel. A range is made of one run for each binary digit of
  // its length, and `runs` holds the sum of the run of the present width from each position.
  Tensor start = maximum(astype(first, DType::float64), 0);
  Tensor length = maximum(minimum(astype(last, DType::float64), size - 1) - start + 1, 0);
  Mass runs = terms;
  Mass total;
  for (std::int64_t width = 1;; width *= 2) {
    const Tensor half = floor(length / 2);
    const Tensor is_used = length > 2 * half;
    Mass run = runs.moved([&](const Tensor& x) { return look_up(x, start); });
    run.log = where(is_used, run.log, -infinity);
    total = width == 1 ? run : plus(total, run);
    if (2 * width > size) return total;
    start += where(is_used, width, 0);
    length = half;
    const auto from = [&](std::int64_t offset) {
      const std::int64_t stop = offset + runs.log.shape(-1) - width;
      return runs.moved([&](const Tensor& x) { return slice(x, offset, stop, {.axis = -1}); });
    };
    runs = plus(from(0), from(width));
  }
}

Mass stacked(const std::vector<Mass>& masses) {
  const auto gather = [&](Tensor Mass::* field) {
    Tensors columns;
    for (const Mass& each : masses) columns.push_back(expand_dims(each.filled().*field, -1));
    return concatenate_last(columns);
  };
  if (std::ranges::all_of(masses, &Mass::is_plain)) return {gather(&Mass::log)};
  return {gather(&Mass::log), gather(&Mass::factor), gather(&Mass::order)};
}

Tensor log_sum_of(const Mass& a, const Mass& b) {
  if (a.is_plain() && b.is_plain()) return logaddexp(a.log, b.log);
  if (!active_traces().empty() && active_traces().back() == twice_differentiated) {
    return log_sum_to_second_order(a, b);
  }
  const Tensor first = a.logarithm() >= b.logarithm();
  const Tensor top = where(first, a.logarithm(), b.logarithm());
  const Tensor other = where(first, b.log, a.log);
  const Tensor gap = capped_exponent(where(other == top && isinf(top), 0, other - top));
  return top + log1p(tangent_times(where(first, b.factor, a.factor), exp(gap)));
}

Tensor log_sum_of(const Mass& terms) {
  if (terms.is_plain()) return logsumexp(terms.log, -1);
  if (terms.log.shape(-1) == 2) {  // one exponential will do
    const auto half = [&](int i) -> Mass {
      const auto of = [i](const Tensor& x) {
        return x.ndim() == 0 || x.shape(-1) == 1 ? x : slice(x, i, i + 1, {.axis = -1});
      };
      return {of(terms.log), of(terms.factor), of(terms.order)};
    };
    return squeeze(log_sum_of(half(0), half(1)), -1);
  }
  const Tensor shift = terms.log_scale();
  return squeeze(shift, -1) + log(sum(terms.over(shift).value(), -1));
}

AtMostTwoDerivatives::AtMostTwoDerivatives(const Trace& trace)
    : outer_(std::exchange(twice_differentiated, &trace)) {}

AtMostTwoDerivatives::~AtMostTwoDerivatives() { twice_differentiated = outer_; }

}  // namespace credence::detail
