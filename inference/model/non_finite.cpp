#include <credence/inference/model/non_finite.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <optional>

namespace credence::detail {
namespace {

// The first element of `x` that is `bad`, as in "[3] is nan".
std::optional<std::string> first_bad(const Tensor& x, const Tensor& bad) {
  if (!any(bad).item<bool>()) return std::nullopt;
  const auto at = argmax(bad).item<std::int64_t>();
  return fmt::format("{} is {}", index_text(x.shape(), at),
                     element_text(x.dtype(), x.impl().data, at));
}

// Data that is not finite may be meant, and masked; it is suspect only once a result is not finite.
std::optional<std::string> bad_data_in(const Program& program, const TensorMap& data) {
  const std::vector<bool> used = dependencies(program, program.outputs);
  for (const auto test : {isnan, isinf}) {
    std::size_t input = 0;
    for (const auto& [name, value] : data) {
      if (!used[program.inputs[input++]]) continue;
      if (const auto bad = first_bad(value, test(value))) {
        return fmt::format("It depends on data in which '{}'{}.", name, *bad);
      }
    }
  }
  for (const auto& [id, value] : program.constants) {
    const auto bad = value.ndim() > 0 ? first_bad(value, isnan(value)) : std::nullopt;
    if (!bad) continue;
    return fmt::format("It depends on NaN in data: in a captured tensor of shape {}, element {}.",
                       value.shape(), *bad);
  }
  return std::nullopt;
}

std::optional<std::string> bad_density(const BoundModel& model, std::span<const double> point) {
  for (const TracedSite& site : model.traced->sites()) {
    if (site.kind == Site::Kind::record) continue;
    const Program program = model.traced->extract({site.log_density});
    const Tensor density = model.evaluate(program, point)[0];
    const auto bad = first_bad(density, !isfinite(density));
    if (!bad) continue;
    std::string hint = bad_data_in(program, model.data).value_or("");
    if (hint.empty() && any(isnan(density)).item<bool>()) {
      hint = "A parameter of its distribution may be NaN or out of range.";
    }
    return fmt::format("the log density of '{}'{}.{}{}", site.name, *bad, hint.empty() ? "" : " ",
                       hint);
  }
  return std::nullopt;
}

}  // namespace

std::string explain_non_finite(const BoundModel& model, std::span<const double> point) {
  const Program program = model.traced->gradient_program(model.data);
  Tensors results;
  try {
    results = model.evaluate(program, point);
  } catch (const DomainError& error) {
    return fmt::format("the model fails with \"{}\"", error.what());
  }
  if (const auto reason = bad_density(model, point)) return *reason;
  std::size_t next = 1;
  for (const TracedSite& site : model.traced->sites()) {
    if (!site.is_latent()) continue;
    const Tensor& gradient = results[next++];
    if (const auto bad = first_bad(gradient, !isfinite(gradient))) {
      return fmt::format("the gradient in '{}'{}.", site.name, *bad);
    }
  }
  return "the log density overflows.";
}

}  // namespace credence::detail
