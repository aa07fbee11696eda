#pragma once

#include <credence/distributions/processes/kernel.hpp>
#include <optional>
#include <vector>

namespace credence::detail {

/// A kernel as a sum of waves: a part with a spectral density, and periodic parts.
struct KernelSpectrum {
  struct Continuous {
    Kernel::Function covariance;
    /// From angular frequencies [..., m, features] to the log of the Fourier transform of the
    /// covariance, [..., m].
    std::function<Tensor(const Tensor&)> log_density;
  };

  /// The parameters of `Kernel::periodic`.
  struct Cycle {
    Tensor amplitude;
    Tensor length_scale;
    Tensor periods;  ///< [..., features] or [..., 1]
  };

  std::optional<Continuous> continuous;
  std::vector<std::function<Cycle()>> cycles;
};

KernelSpectrum operator+(const KernelSpectrum& a, const KernelSpectrum& b);

/// The spectrum of a kernel whose points are divided by `scales()` [..., features].
KernelSpectrum stretched(const KernelSpectrum& spectrum, const std::function<Tensor()>& scales);

// Log spectral densities at an amplitude and a length scale of 1, from squared frequencies.
Tensor squared_exponential_log_spectrum(const Tensor& squares, double features);
Tensor matern_log_spectrum(double smoothness, const Tensor& squares, double features);
Tensor rational_quadratic_log_spectrum(const Tensor& mixture, const Tensor& squares,
                                       double features);

}  // namespace credence::detail
