#include <credence/distributions/kl_divergence.hpp>
#include <credence/distributions/kl_forms.hpp>
#include <credence/distributions/kl_formulas.hpp>
#include <credence/distributions/kl_terms.hpp>
#include <credence/distributions/multivariate/multivariate_normal_base.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <mutex>

namespace credence {

using detail::broadcast_for;
using detail::fail;
using detail::floating;
using detail::unit_shape;

namespace {

struct KlRegistry {
  std::mutex mutex;
  detail::KlTable formulas = detail::closed_form_divergences();
};

KlRegistry& kl_registry() {
  static KlRegistry registry;
  return registry;
}

const Distribution& unwrapped(const Distribution& given) {
  const auto* holder = dynamic_cast<const AnyDistribution*>(&given);
  return *(holder != nullptr ? &holder->held() : &given);
}

// Empty if there is none.
detail::KlFormula find_formula(const Distribution& p, const Distribution& q) {
  const std::scoped_lock lock(kl_registry().mutex);
  const detail::KlTable& formulas = kl_registry().formulas;
  const auto family = [](const Distribution& d) -> std::type_index {
    return dynamic_cast<const MultivariateNormalBase*>(&d) != nullptr
               ? typeid(MultivariateNormalBase)
               : typeid(d);
  };
  using Key = detail::KlTable::key_type;
  for (const Key& key : {Key(typeid(p), typeid(q)), Key(family(p), family(q))}) {
    if (formulas.contains(key)) return formulas.at(key);
  }
  return nullptr;
}

Shape paired_batch(const char* function, const Distribution& p, const Distribution& q) {
  if (p.event_shape() != q.event_shape()) {
    fail<ShapeError>("{}: the {} has events of shape {}, but the {} has {}.", function, p.name(),
                     p.event_shape(), q.name(), q.event_shape());
  }
  return broadcast_for(function, p.batch_shape(), q.batch_shape());
}

}  // namespace

void detail::register_kl(std::type_index p, std::type_index q, KlFormula formula) {
  const std::scoped_lock lock(kl_registry().mutex);
  kl_registry().formulas.insert_or_assign({p, q}, std::move(formula));
}

std::optional<Tensor> detail::closed_form_kl(const Distribution& p, const Distribution& q) {
  const Shape batch = paired_batch("kl_divergence", p, q);
  const KlFormula formula = find_formula(unwrapped(p), unwrapped(q));
  const std::optional<Tensor> value =
      formula ? formula(unwrapped(p), unwrapped(q)) : kl_of_other_forms(p, q);
  if (!value) return std::nullopt;
  return broadcast_to(p.mark_invalid(q.mark_invalid(floating(*value))), batch);
}

Tensor kl_divergence(DistributionRef p, DistributionRef q) {
  if (const std::optional<Tensor> value = detail::closed_form_kl(*p, *q)) return *value;
  fail<TypeError>(
      "kl_divergence: there is no closed form from {} to {}. Use monte_carlo_kl_divergence, or add "
      "one with register_kl_divergence.",
      p->name(), q->name());
}

MonteCarloEstimate monte_carlo_kl_divergence(DistributionRef p, DistributionRef q, const Key& key,
                                             std::int64_t count) {
  const Shape batch = paired_batch("monte_carlo_kl_divergence", *p, *q);
  if (count < 1) {
    fail<ValueError>("monte_carlo_kl_divergence: count is {}, but must be at least 1.", count);
  }
  const Coordinates own = p->support().coordinates();
  if (own != q->support().coordinates()) {
    fail<TypeError>("monte_carlo_kl_divergence: the {} is over {}, but the {} is over {}.",
                    p->name(), to_string(own), q->name(), to_string(q->support().coordinates()));
  }
  const auto [x, density] = p->sample_and_log_prob(
      key, Shape{count} + unit_shape(batch.ndim() - p->batch_shape().ndim()));
  const Tensor ratios = density - q->log_prob(x);
  return {detail::at_least_zero(mean(ratios, 0)), stddev(ratios, 0, {.ddof = 1}) / sqrt(count)};
}

}  // namespace credence
