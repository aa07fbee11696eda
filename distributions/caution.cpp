#include <credence/distributions/caution.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {

std::optional<std::string> Caution::warning_for(const Tensor& shares) const {
  const auto worst = max(where(isnan(shares), 0, shares)).item<double>();
  if (worst <= limit) return std::nullopt;
  return fmt::format("{}{:.0f}%{}", before, 100 * std::min(worst, 1.0), after);
}

constinit const Primitive caution_p{
    .name = "caution",
    .infer = [](const InferCall& call) -> Types { return {{call[0].shape, DType::boolean}}; },
    .kernel =
        [](const KernelCall& call) { std::fill_n(call.write<bool>(), call.output().size(), true); },
    .batch = batch_by_broadcasting};

void watch(const std::shared_ptr<const Caution>& caution, const Tensor& shares) {
  // To read a value of a model's data would tie the trace to that data.
  if (!is_concrete(shares) && symbolic_trace() != nullptr) {
    apply(caution_p, {shares}, Payload{"caution", caution});
  } else if (shares.has_value()) {
    const std::optional<std::string> warning = caution->warning_for(shares);
    if (warning && !caution->was_logged.exchange(true)) log_message(LogKind::warning, *warning);
  }
}

}  // namespace credence::detail
