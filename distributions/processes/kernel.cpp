#include <cmath>
#include <credence/autodiff/vmap.hpp>
#include <credence/distributions/processes/kernel.hpp>
#include <credence/distributions/processes/kernel_spectrum.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <numbers>

namespace credence {

using detail::fail;
using detail::floating;
using detail::unit_shape;
using std::numbers::pi;

namespace {

// `formula(a, b, parameters)`, whose parameters have axes for the two points.
template <std::size_t N, class Formula>
Kernel kernel_with(const detail::ParameterSet& parameters, Formula formula) {
  const auto covariance = [parameters, formula](const Tensor& a, const Tensor& b) {
    std::array<Tensor, N> values = parameters.first<N>();
    for (Tensor& value : values) value = reshape(value, value.shape() + unit_shape(2));
    return parameters.mark(formula(a, b, values), 2);
  };
  return Kernel(covariance, parameters.variables());
}

std::vector<NamedParameter> amplitude_and_length(const Parameter& amplitude,
                                                 const Parameter& length_scale) {
  return {{"amplitude", amplitude, Constraint::nonnegative},
          {"length_scale", length_scale, Constraint::positive}};
}

Tensor offsets_between(const Tensor& a, const Tensor& b) {
  return expand_dims(a, -2) - expand_dims(b, -3);
}

// Matern's correlation at the scaled distance `r`, whose square is `squared`. The derivatives of
// the closed form cancel near 0, and a distance has none at 0, so a series takes over there.
Tensor matern_correlation(double smoothness, const Tensor& r, const Tensor& squared) {
  if (smoothness < 1) return exp(-r);
  const auto coefficient = [&](int power) {
    const double polynomial = smoothness < 2 ? 1 - power : (power - 1) * (power - 3) / 3.0;
    return (power % 2 == 0 ? polynomial : -polynomial) / std::tgamma(power + 1);
  };
  Tensor even = coefficient(8);
  Tensor odd = coefficient(9);
  for (int power = 6; power >= 0; power -= 2) {
    even = coefficient(power) + squared * even;
    odd = coefficient(power + 1) + squared * odd;
  }
  // Beyond this the correlation is 0, and the polynomial could overflow.
  const Tensor near = minimum(r, 800);
  const Tensor polynomial = smoothness < 2 ? 1 + near : 1 + near + square(near) / 3;
  return where(r < 0.02, even + r * odd, polynomial * exp(-near));
}

}  // namespace

Kernel::Kernel(Function function, const std::vector<Variable>& variables)
    : function_(std::move(function)) {
  add_variables(variables);
  if (!function_) fail<ValueError>("Kernel: the function is empty.");
}

Kernel Kernel::with_spectrum(detail::KernelSpectrum spectrum) && {
  spectrum_ = std::make_shared<const detail::KernelSpectrum>(std::move(spectrum));
  return std::move(*this);
}

template <std::size_t N, class Formula, class LogSpectrum>
Kernel Kernel::stationary(const char* name, std::vector<NamedParameter> given, Formula formula,
                          LogSpectrum log_spectrum) {
  const detail::ParameterSet parameters(name, std::move(given));
  const auto log_density = [parameters, log_spectrum](const Tensor& frequencies) {
    std::array<Tensor, N> p = parameters.first<N>();
    for (Tensor& value : p) value = expand_dims(astype(value, DType::float64), -1);
    const auto features = static_cast<double>(frequencies.shape(-1));
    const Tensor unit = log_spectrum(square(p[1]) * sum(square(frequencies), -1), features, p);
    return parameters.mark(unit + (2 * log(p[0]) + features * log(p[1])), 1);
  };
  Kernel kernel = kernel_with<N>(parameters, formula);
  const detail::KernelSpectrum::Continuous part{kernel.function_, log_density};
  return std::move(kernel).with_spectrum({part, {}});
}

Kernel Kernel::squared_exponential(const Parameter& amplitude, const Parameter& length_scale) {
  return stationary<2>(
      "Kernel::squared_exponential", amplitude_and_length(amplitude, length_scale),
      [](const Tensor& a, const Tensor& b, const auto& p) {
        return square(p[0]) * exp(sum(square(offsets_between(a, b)), -1) * (-0.5 / square(p[1])));
      },
      [](const Tensor& squares, double features, const auto& /*p*/) {
        return detail::squared_exponential_log_spectrum(squares, features);
      });
}

Kernel Kernel::rational_quadratic(const Parameter& amplitude, const Parameter& length_scale,
                                  const Parameter& scale_mixture) {
  std::vector<NamedParameter> given = amplitude_and_length(amplitude, length_scale);
  given.push_back({"scale_mixture", scale_mixture, Constraint::positive});
  return stationary<3>(
      "Kernel::rational_quadratic", given,
      [](const Tensor& a, const Tensor& b, const auto& p) {
        const Tensor squared = sum(square(offsets_between(a, b)), -1);
        return square(p[0]) * exp(-p[2] * log1p(squared * (0.5 / (p[2] * square(p[1])))));
      },
      [](const Tensor& squares, double features, const auto& p) {
        return detail::rational_quadratic_log_spectrum(p[2], squares, features);
      });
}

Kernel Kernel::matern(double smoothness, const Parameter& amplitude,
                      const Parameter& length_scale) {
  if (smoothness != 0.5 && smoothness != 1.5 && smoothness != 2.5) {
    fail<ValueError>("Kernel::matern: smoothness is {}, but must be 0.5, 1.5 or 2.5.", smoothness);
  }
  return stationary<2>(
      "Kernel::matern", amplitude_and_length(amplitude, length_scale),
      [smoothness](const Tensor& a, const Tensor& b, const auto& p) {
        const Tensor offsets = offsets_between(a, b);
        const Tensor rate = std::sqrt(2 * smoothness) / p[1];
        const Tensor squared = sum(square(offsets * expand_dims(rate, -1)), -1);
        return square(p[0]) * matern_correlation(smoothness, norm(offsets, -1) * rate, squared);
      },
      [smoothness](const Tensor& squares, double features, const auto& /*p*/) {
        return detail::matern_log_spectrum(smoothness, squares, features);
      });
}

Kernel Kernel::periodic(const Parameter& amplitude, const Parameter& length_scale,
                        const Parameter& period) {
  std::vector<NamedParameter> given = amplitude_and_length(amplitude, length_scale);
  given.push_back({"period", period, Constraint::positive});
  const detail::ParameterSet parameters("Kernel::periodic", given);
  const auto formula = [](const Tensor& a, const Tensor& b, const auto& p) {
    const Tensor sines = sin(offsets_between(a, b) * (pi / expand_dims(p[2], -1)));
    return square(p[0]) * exp(sum(square(sines), -1) * (-2 / square(p[1])));
  };
  const auto cycle = [parameters] {
    const std::array<Tensor, 3> p = parameters.first<3>();
    return detail::KernelSpectrum::Cycle{parameters.mark(p[0], 0), p[1], expand_dims(p[2], -1)};
  };
  return kernel_with<3>(parameters, formula).with_spectrum({std::nullopt, {cycle}});
}

Kernel Kernel::linear(const Parameter& bias_amplitude, const Parameter& slope_amplitude) {
  return kernel_with<2>({"Kernel::linear",
                         {{"bias_amplitude", bias_amplitude, Constraint::nonnegative},
                          {"slope_amplitude", slope_amplitude, Constraint::nonnegative}}},
                        [](const Tensor& a, const Tensor& b, const auto& p) {
                          return square(p[0]) + square(p[1]) * matmul(a, matrix_transpose(b));
                        });
}

Kernel Kernel::with_length_scales(const Parameter& length_scales) const {
  const detail::ParameterSet parameters(
      "Kernel::with_length_scales", {{"length_scales", length_scales, Constraint::positive, 1}});
  const auto scales = [parameters] { return parameters.mark(parameters.first<1>()[0], 1); };
  const auto covariance = [inner = function_, scales](const Tensor& a, const Tensor& b) {
    const Tensor each = scales();
    if (each.shape(-1) != a.shape(-1)) {
      fail<ShapeError>("Kernel: length_scales has shape {}, but the points have {} features.",
                       each.shape(), a.shape(-1));
    }
    return inner(a / expand_dims(each, -2), b / expand_dims(each, -2));
  };
  Kernel kernel(covariance, detail::joined(variables(), parameters.variables()));
  if (!spectrum_) return kernel;
  return std::move(kernel).with_spectrum(detail::stretched(*spectrum_, scales));
}

Tensor Kernel::variances(const Tensor& points) const {
  if (points.ndim() == 0) fail<ShapeError>("Kernel::variances: the points must have an axis.");
  const Tensor rows = points.ndim() == 1 ? expand_dims(points, 1) : points;
  const auto own = [&](const Tensor& point) { return squeeze(matrix(point, point), {-2, -1}); };
  return moveaxis(vmap(own)(moveaxis(expand_dims(rows, -2), -3, 0)), 0, -1);
}

Tensor Kernel::matrix(const Tensor& a, const Tensor& b) const {
  const auto rows = [](const Tensor& x) { return floating(x.ndim() == 1 ? expand_dims(x, 1) : x); };
  if (a.ndim() == 0 || b.ndim() == 0 || rows(a).shape(-1) != rows(b).shape(-1)) {
    fail<ShapeError>(
        "Kernel: the points have shapes {} and {}, but must be rows with the same number of "
        "features.",
        a.shape(), b.shape());
  }
  return function_(rows(a), rows(b));
}

Kernel operator+(const Kernel& a, const Kernel& b) {
  Kernel both([a, b](const Tensor& x, const Tensor& y) { return a.matrix(x, y) + b.matrix(x, y); },
              detail::joined(a.variables(), b.variables()));
  if (!a.spectrum_ || !b.spectrum_) return both;
  return std::move(both).with_spectrum(*a.spectrum_ + *b.spectrum_);
}

Kernel operator*(const Kernel& a, const Kernel& b) {
  return Kernel(
      [a, b](const Tensor& x, const Tensor& y) { return a.matrix(x, y) * b.matrix(x, y); },
      detail::joined(a.variables(), b.variables()));
}

}  // namespace credence
