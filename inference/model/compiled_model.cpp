#include <credence/inference/model/compiled_model.hpp>
#include <credence/inference/model/evaluator.hpp>
#include <credence/inference/model/initial_points.hpp>
#include <credence/inference/model/model_variants.hpp>
#include <credence/inference/model/site_blocks.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence {

using detail::BoundModel;
using detail::fail;
using detail::TracedSite;

CompiledModel::CompiledModel(std::shared_ptr<detail::ModelVariants> variants, const TensorMap& data)
    : variants_(std::move(variants)), bound_(std::make_shared<BoundModel>(variants_->bind(data))) {}

CompiledModel CompiledModel::bind(const TensorMap& data) const { return {variants_, data}; }

std::int64_t CompiledModel::dimension() const { return bound_->traced->dimension(); }

LogDensity CompiledModel::log_density() const {
  return detail::log_density_of(*bound_, detail::Density::joint);
}

TensorMap CompiledModel::constrain(std::span<const double> point,
                                   const std::optional<Key>& key) const {
  detail::require_size("point", point.size(), dimension());
  if (key && key->bits().ndim() > 0) fail<ShapeError>("constrain: give one key, not a batch.");
  const detail::Tensors stacks = bound_->values(
      detail::joined(detail::PointBlocks(*bound_->traced).split(point),
                     detail::Tensors{detail::read_value(key.value_or(Key()).bits(), "constrain"),
                                     key ? 1.0 : 0.0}));
  const detail::Tensors results = detail::ValueStacks(*bound_->traced).to_sites(stacks);
  TensorMap values;
  for (const TracedSite& site : bound_->traced->sites()) {
    if (site.is_kept()) values.set(site.name, results[values.size()]);
  }
  return values;
}

std::vector<double> CompiledModel::unconstrain(const TensorMap& values) const {
  for (const TracedSite& site : bound_->traced->sites()) {
    if (site.is_latent() && !values.contains(site.name)) {
      fail<ValueError>("unconstrain: there is no value for the site '{}'.", site.name);
    }
  }
  std::vector<double> point(dimension());
  detail::place_values(*bound_, values, "unconstrain: the value", point);
  return point;
}

Explanation CompiledModel::explain() const {
  Explanation explanation = bound_->gradient.explain();
  explanation.traced = to_string(bound_->traced->gradient_program(bound_->data));
  return explanation;
}

CompiledModel compile(const AnyModel& model, const TensorMap& data, CompileOptions options) {
  return {std::make_shared<detail::ModelVariants>(model, options.backend), data};
}

}  // namespace credence
