#include <credence/flows/fit.hpp>
#include <credence/flows/training/loop.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <ostream>

namespace credence::flows {
namespace {

using detail::FlowObjective;
using detail::RowSource;

void validate_options(const char* function, const FitOptions& options) {
  const detail::Settings settings{function};
  settings.positive("epochs", options.epochs);
  settings.positive("batch_size", options.batch_size);
  settings.positive("learning_rate", options.learning_rate);
  settings.positive("patience", options.patience);
  settings.decay("averaging", options.averaging);
  const double held = options.validation_fraction;
  settings.require(held >= 0 && held < 1, "validation_fraction", held, "at least 0 and below 1");
}

template <class... Source>
History fit_to(const FlowObjective& objective, const Flow& flow, const FitOptions& options,
               const Source&... source) {
  const detail::DefaultFloatingPoint arithmetic;
  validate_options(objective.function, options);
  return detail::train_flow(flow, objective,
                            RowSource(objective.function, flow, options, source...), options);
}

}  // namespace

History fit(const Flow& flow, const Tensor& data, const FitOptions& options) {
  return fit_to(detail::likelihood_objective(flow, options), flow, options, data);
}

History fit(const Flow& flow, const Tensor& data, const Tensor& context,
            const FitOptions& options) {
  return fit_to(detail::likelihood_objective(flow, options), flow, options, data, context);
}

History fit(const Flow& flow, const Dataset& dataset, const DatasetColumns& columns,
            const FitOptions& options) {
  return fit_to(detail::likelihood_objective(flow, options), flow, options, dataset, columns);
}

History fit_by_matching(const Flow& flow, const Tensor& data, const FitOptions& options) {
  return fit_to(detail::matching_objective(flow, options, options.weights.has_value()), flow,
                options, data);
}

History fit_by_matching(const Flow& flow, const Tensor& data, const Tensor& context,
                        const FitOptions& options) {
  return fit_to(detail::matching_objective(flow, options, options.weights.has_value()), flow,
                options, data, context);
}

History fit_by_matching(const Flow& flow, const Dataset& dataset, const DatasetColumns& columns,
                        const FitOptions& options) {
  return fit_to(detail::matching_objective(flow, options, !columns.weights.empty()), flow, options,
                dataset, columns);
}

std::ostream& operator<<(std::ostream& out, const History& history) {
  out << fmt::format("{} after {} epochs", history.stopped_early ? "Stopped early" : "Done",
                     history.training_loss.size());
  if (history.best_epoch == 0) return out << "; none improved on the first weights.";
  out << fmt::format("; kept epoch {}, with a training loss of {:.4f}", history.best_epoch,
                     history.training_loss[history.best_epoch - 1]);
  if (history.validation_loss.empty()) return out << '.';
  return out << fmt::format(" and a validation loss of {:.4f}.",
                            history.validation_loss[history.best_epoch - 1]);
}

}  // namespace credence::flows
