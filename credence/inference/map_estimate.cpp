#include <credence/inference/detail/mode.hpp>
#include <credence/inference/map_estimate.hpp>
#include <credence/tensor/log.hpp>

namespace credence {

MapEstimate find_map(const CompiledModel& model, const MapOptions& options) {
  const auto [point, summary] = detail::highest_mode(model, options, "find_map");
  if (!summary.converged) {
    log_message(LogKind::warning,
                "find_map did not converge, since in minimising the negative log density " +
                    summary.reason + ". A hierarchical model often has no mode.");
  }
  return {model.constrain(detail::span_of(point.position)), -point.value, summary};
}

}  // namespace credence
