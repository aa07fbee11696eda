#include <cmath>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/flows/dequantization.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::flows {
namespace {

Tensor widths_for(const char* function, const Tensor& width, const Tensor& x) {
  if (!broadcasts_to(width.shape(), x.shape())) {
    detail::fail<ShapeError>("{}: width has shape {}, which does not broadcast to {}.", function,
                             width.shape(), x.shape());
  }
  Tensor real = astype(width, detail::floating(x).dtype());
  check(real >= 0 && isfinite(real), real, std::string(function) + ": width",
        "must be finite and at least 0.");
  return real;
}

}  // namespace

Tensor dequantize(const Tensor& x, const Key& key, const Tensor& width) {
  const Tensor widths = widths_for("dequantize", width, x);
  return x + widths * random_uniform(key, x.shape(), widths.dtype());
}

Tensor quantize(const Tensor& x, const Tensor& width, const Tensor& origin) {
  const Tensor widths = widths_for("quantize", width, x);
  // A value that is on the grid but for rounding, as 0.3 is for a width of 0.1, stays in its cell.
  const double rounding = widths.dtype() == DType::float32 ? 0x1p-22 : 0x1p-51;
  const Tensor slack = minimum(rounding * (abs(x) + abs(origin)) / widths, 0.25);
  return where(widths > 0, origin + floor((x - origin) / widths + slack) * widths, x);
}

MonteCarloEstimate log_mass(const Flow& flow, const Tensor& x, const Key& key,
                            const LogMassOptions& options) {
  detail::Settings{"log_mass"}.require(options.draws >= 2, "draws", options.draws, "at least 2");
  const Tensor cells = is_floating(x.dtype()) ? x : astype(x, flow.dtype());
  const Tensor widths = broadcast_to(widths_for("log_mass", options.width, cells), cells.shape());
  const auto at_one_draw = [&](std::tuple<>, const Key& own) {
    return std::pair(std::tuple(), flow.log_prob(dequantize(cells, own, options.width)));
  };
  const Tensor densities = scan(at_one_draw, std::tuple(), key.batch(options.draws)).outputs;
  const auto count = static_cast<double>(options.draws);
  const Tensor mean_density = logsumexp(densities, 0) - std::log(count);
  const Tensor volume =
      sum(log(where(widths > 0, widths, 1)), Axes::last(flow.event_shape().ndim()));
  const Tensor error = stddev(exp(densities - mean_density), 0, {.ddof = 1}) / std::sqrt(count);
  return {mean_density + volume, where(isinf(mean_density), 0, error)};
}

}  // namespace credence::flows
