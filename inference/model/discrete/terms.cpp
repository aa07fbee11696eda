#include <credence/inference/model/discrete/terms.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

Tensor for_all_elements(const Tensor& each, const Shape& whole) {
  const Shape cases = each.shape().first(1);
  const Shape aligned =
      cases + unit_shape(whole.ndim() + 1 - each.ndim()) + drop_first(each.shape(), 1);
  return broadcast_to(reshape(astype(each, DType::float64), aligned), cases + whole);
}

Tensor Term::arranged(const Tensor& each, const Shape& whole, std::int64_t count) const {
  const std::int64_t cases = each.shape(0);
  if (run == 1 && each.size() == cases) {
    return reshape(for_all_elements(each, unit_shape(whole.ndim())), {cases, 1});
  }
  return reshape(for_all_elements(each, whole),
                 run > 1 ? Shape{cases, count, run} : Shape{cases, whole.element_count()});
}

Tensor Term::by_site_element(const Tensor& each, std::int64_t count) const {
  if (run == 1) return each;
  if (run > 0) return sum(reshape(each, {each.shape(0), count, run}), 2);
  return scatter_add(zeros({each.shape(0), count}), site_indices, each, 1);
}

Mass Term::mass_by_site_element(std::int64_t count) const {
  if (mass.is_plain() || run == 1) {
    return {by_site_element(mass.log, count), mass.factor, mass.order};
  }
  // The factors of the zeros add nothing to their count but slopes, so one sum serves for both.
  const Tensor both = by_site_element(where(mass.order == 0, 0, mass.order + mass.factor), count);
  const Tensor order = stop_gradient(both);
  return {by_site_element(mass.log, count), where(order == 1, both - 1, order == 0), order};
}

// An element is not taken back out of a total that it dominates, which would leave only its
// rounding error.
Tensor Term::others(std::int64_t count) const {
  if (run == 1) return 0.0;
  const auto total = [&](const Tensor& each) {
    return take(by_site_element(each, count), site_indices, 1);
  };
  const Tensor vetoes = astype(values == -infinity, DType::float64);
  const Tensor finite = where(values == -infinity, 0, values);
  const Tensor dominates = abs(finite) > 0.75 * total(abs(finite));
  return where(total(vetoes) > vetoes, -infinity,
               where(dominates, total(where(dominates, 0, finite)), total(finite) - finite));
}

Tensor log_marginal(const Mass& cases) {
  if (cases.is_plain()) return logsumexp(cases.log, 0);
  if (cases.log.shape(0) == 2) {
    const auto row = [&](int i) { return Mass{cases.log[i], cases.factor[i], cases.order[i]}; };
    return log_sum_of(row(0), row(1));
  }
  const Tensor top = max(stop_gradient(cases.logarithm()), 0);
  const Tensor shift = where(isfinite(top), top, 0);
  return shift + log(sum(cases.over(shift).value(), 0));
}

}  // namespace credence::detail
