#include <credence/inference/model/model_variants.hpp>
#include <credence/inference/stochastic/guides.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence {
namespace {

void validate_svi(const SviOptions& options) {
  const detail::Settings settings{"svi"};
  settings.positive("batch_size", options.batch_size);
  settings.positive("draws", options.draws);
  settings.positive("tolerance", options.tolerance);
  settings.positive("max_steps", options.max_steps);
  settings.positive("learning_rate", options.learning_rate.value_or(1));
  if (options.guide.written() ? !options.init.empty() : !options.also_train.empty()) {
    detail::fail<ValueError>(
        "svi: also_train needs a guide of your own, and init one of the library's.");
  }
}

}  // namespace

Guide Guide::low_rank(std::int64_t rank) {
  detail::Settings{"Guide::low_rank"}.positive("rank", rank);
  Guide guide(Family::low_rank);
  guide.rank_ = rank;
  return guide;
}

Guide Guide::flow(std::optional<Flow> flow) {
  Guide guide(Family::flow);
  guide.flow_ = std::move(flow);
  return guide;
}

Fit detail::svi(const AnyModel& model, const TensorMap& data, const SviOptions& options) {
  validate_svi(options);
  if (!options.guide.written()) return credence::svi(compile(model, data), options);
  const DefaultFloatingPoint arithmetic;
  const TensorMap values = concrete(data);
  const SuspendRecording suspended;
  return fit_written_guide(model, values, options);
}

Fit svi(const CompiledModel& model, const SviOptions& options) {
  const detail::BoundModel& bound = model.impl();
  if (options.guide.written()) {
    const std::scoped_lock lock(bound.source->mutex);
    return detail::svi(bound.source->model, bound.data, options);
  }
  validate_svi(options);
  const detail::DefaultFloatingPoint arithmetic;
  const detail::SuspendRecording suspended;
  return detail::fit_automatic_guide(model, options);
}

}  // namespace credence
