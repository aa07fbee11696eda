#include <credence/distributions/processes/kernel_spectrum.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numbers>

namespace credence::detail {

KernelSpectrum operator+(const KernelSpectrum& a, const KernelSpectrum& b) {
  KernelSpectrum both{a.continuous ? a.continuous : b.continuous, joined(a.cycles, b.cycles)};
  if (!a.continuous || !b.continuous) return both;
  const KernelSpectrum::Continuous& p = *a.continuous;
  const KernelSpectrum::Continuous& q = *b.continuous;
  both.continuous = {
      [p, q](const Tensor& x, const Tensor& y) { return p.covariance(x, y) + q.covariance(x, y); },
      [p, q](const Tensor& w) { return logaddexp(p.log_density(w), q.log_density(w)); }};
  return both;
}

KernelSpectrum stretched(const KernelSpectrum& spectrum, const std::function<Tensor()>& scales) {
  KernelSpectrum result;
  if (spectrum.continuous) {
    const KernelSpectrum::Continuous& part = *spectrum.continuous;
    result.continuous = {[part, scales](const Tensor& a, const Tensor& b) {
                           const Tensor row = expand_dims(scales(), -2);
                           return part.covariance(a / row, b / row);
                         },
                         [part, scales](const Tensor& frequencies) {
                           const Tensor row = expand_dims(scales(), -2);
                           return part.log_density(frequencies * row) + sum(log(row), -1);
                         }};
  }
  for (const auto& read : spectrum.cycles) {
    result.cycles.emplace_back([read, scales] {
      KernelSpectrum::Cycle cycle = read();
      cycle.periods *= scales();
      return cycle;
    });
  }
  return result;
}

Tensor squared_exponential_log_spectrum(const Tensor& squares, double features) {
  return (features * half_log_two_pi) - 0.5 * squares;
}

Tensor matern_log_spectrum(double smoothness, const Tensor& squares, double features) {
  const double power = smoothness + (features / 2);
  const Tensor peak =
      lgamma(power) - lgamma(smoothness) + features / 2 * log(2 * std::numbers::pi / smoothness);
  return peak - power * log1p(squares / (2 * smoothness));
}

// The kernel is a squared exponential whose precision e^t has a gamma distribution. The integrand
// in t dies doubly exponentially at both ends, so the trapezoid rule converges at once.
Tensor rational_quadratic_log_spectrum(const Tensor& mixture, const Tensor& squares,
                                       double features) {
  constexpr int nodes = 96;
  constexpr double negligible = 40;  // the fall in the log of the integrand at which to stop
  const Tensor a = expand_dims(mixture, -1);
  const Tensor b = expand_dims(squares / 2, -1);
  const Tensor power = a - (features / 2);
  const Tensor root = sqrt(square(power) + 4 * a * b);
  const Tensor mode = where(power > 0, (power + root) / (2 * a), 2 * b / (root - power));
  // How far to go, where one term grows exponentially and the other at most linearly.
  const auto reach = [](const Tensor& growing, const Tensor& fading) {
    const auto linear = [](const Tensor& y) { return y + sqrt(2 * y); };
    return minimum(log1p(linear(negligible / growing)), linear(negligible / fading));
  };
  const Tensor below = reach(b / mode, a * mode);
  const Tensor step = stop_gradient((below + reach(a * mode, b / mode)) / (nodes - 1));
  const Tensor t = stop_gradient(log(mode) - below) + step * arange(nodes);
  return logsumexp(power * t - a * expm1(t) - b * exp(-t) + log(step), -1) +
         (mixture * (log(mixture) - 1) - lgamma(mixture) + (features * half_log_two_pi));
}

}  // namespace credence::detail
