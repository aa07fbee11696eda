#include <algorithm>
#include <credence/inference/diagnostics/intervals.hpp>
#include <credence/inference/diagnostics/scalar_draws.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence {
namespace {

// `measure` appends `count` numbers for each entry.
template <class F>
Tensor over_pooled_axes(const char* function, const Tensor& draws, const Axes& axes,
                        std::int64_t count, const F& measure) {
  const detail::DefaultFloatingPoint arithmetic;
  const std::vector<int> pooled = axes.resolve(draws.shape(), function);
  std::vector<int> order;
  Shape kept;
  for (int axis = 0; axis < draws.ndim(); ++axis) {
    if (std::ranges::count(pooled, axis) > 0) continue;
    order.push_back(axis);
    kept = kept + Shape{draws.shape(axis)};
  }
  order.insert(order.end(), pooled.begin(), pooled.end());
  const std::int64_t entries = kept.element_count();
  if (entries == 0) return zeros(kept + Shape{count});
  if (draws.size() == 0) {
    detail::fail<ShapeError>("{}: the draws have shape {}, so there are none to pool.", function,
                             draws.shape());
  }
  const Tensor real = astype(detail::read_value(draws, function), DType::float64);
  const Tensor rows = reshape(transpose(real, order), {entries, 1, draws.size() / entries});
  std::vector<double> results;
  for (std::int64_t i = 0; i < entries; ++i) measure(detail::ScalarDraws(rows[i], 0), results);
  return tensor(results, kept + Shape{count});
}

}  // namespace

Tensor hdi(const Tensor& draws, double mass, const Axes& axes) {
  detail::require_mass("hdi", mass);
  return over_pooled_axes("hdi", draws, axes, 2,
                          [&](const detail::ScalarDraws& entry, std::vector<double>& results) {
                            const auto [low, high] = entry.hdi(mass);
                            results.insert(results.end(), {low, high});
                          });
}

Tensor quantiles(const Tensor& draws, const std::vector<double>& probabilities, const Axes& axes) {
  for (const double p : probabilities) detail::require_probability("quantiles", "a quantile", p);
  return over_pooled_axes("quantiles", draws, axes, std::ssize(probabilities),
                          [&](const detail::ScalarDraws& entry, std::vector<double>& results) {
                            for (const double p : probabilities) {
                              results.push_back(entry.quantile(p));
                            }
                          });
}

}  // namespace credence
