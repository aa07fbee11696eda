#include <cmath>
#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/gradient_check.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/promotion.hpp>
#include <credence/tensor/detail/trace.hpp>
#include <credence/tensor/operations.hpp>
#include <ostream>

namespace credence {
namespace detail {
namespace {

// The derivative of each result in one element of one argument.
Tensors central_differences(const FlatFunction& f, Tensors x, std::size_t argument,
                            std::int64_t element, std::optional<double> given_step) {
  const Tensor point = x[argument];
  const auto at = flatten(point)[element].item<double>();
  const double precision = point.dtype() == DType::float32 ? 0x1p-23 : 0x1p-52;
  // Near 0, the step stays short of that point, at which many functions end.
  const double size = at == 0 ? 1 : std::max(std::abs(at), std::min(0.01, 1e3 * std::abs(at)));
  const double step = given_step.value_or(std::cbrt(precision) * size);
  const Tensor chosen = reshape(arange(point.size()) == element, point.shape());
  const auto shifted = [&](double by) {
    x[argument] = where(chosen, at + by, point);
    return std::pair(flatten(x[argument])[element].item<double>(), f(x));
  };
  auto [high, slopes] = shifted(step);
  const auto [low, below] = shifted(-step);
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    slopes[i] = (astype(slopes[i], DType::float64) - below[i]) / (high - low);
  }
  return slopes;
}

std::string label(const char* role, const Tensors& all, std::size_t which, std::int64_t element) {
  return role + (all.size() > 1 ? fmt::format(" {}", which) : "") +
         index_text(all[which].shape(), element);
}

}  // namespace

GradientCheck flat_check_gradient(const FlatFunction& f, const Tensors& x,
                                  const GradientCheckOptions& options) {
  if (options.step && !(*options.step > 0)) {
    fail<ValueError>("check_gradient: step is {}, but must be positive.", *options.step);
  }
  const SuspendRecording suspended;
  Tensors point;
  for (const Tensor& each : x) point.push_back(floating(read_value(each, "check_gradient")));
  const std::vector<Tensors> blocks = flat_jacobian(f, point);

  GradientCheck worst{.max_error = -1};
  bool single = false;
  for (std::size_t argument = 0; argument < point.size(); ++argument) {
    const std::int64_t size = point[argument].size();
    single = single || point[argument].dtype() == DType::float32;
    std::vector<std::vector<double>> analytic;
    for (const Tensors& row : blocks) analytic.push_back(row[argument].to_vector<double>());
    for (std::int64_t element = 0; element < size; ++element) {
      const Tensors slopes = central_differences(f, point, argument, element, options.step);
      for (std::size_t result = 0; result < slopes.size(); ++result) {
        for (std::int64_t i = 0; i < slopes[result].size(); ++i) {
          const double exact = analytic[result][(i * size) + element];
          const double numeric = slopes[result].data<double>()[i];
          const double error = std::isfinite(exact - numeric)
                                   ? std::abs(exact - numeric) / std::max(1.0, std::abs(numeric))
                                   : infinity;
          if (error <= worst.max_error) continue;
          worst = {false, error, exact, numeric,
                   fmt::format("d {} / d {}", label("result", slopes, result, i),
                               label("argument", point, argument, element))};
        }
      }
    }
  }
  if (worst.max_error < 0) {
    fail<ValueError>(
        "check_gradient: the argument or the result is empty, so there is nothing to check.");
  }
  worst.passed = worst.max_error <= options.tolerance.value_or(single ? 1e-2 : 1e-6);
  return worst;
}

}  // namespace detail

std::ostream& operator<<(std::ostream& out, const GradientCheck& check) {
  return out << fmt::format(
             "The gradient {}. The worst entry is {}, which is {} but {} by finite differences "
             "(error {:.2g}).",
             check.passed ? "is right" : "is WRONG", check.entry, check.analytic, check.numeric,
             check.max_error);
}

}  // namespace credence
