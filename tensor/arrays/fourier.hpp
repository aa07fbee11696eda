// Fourier transforms of real signals, in O(n log n) for every length n.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <optional>
#include <tuple>

namespace credence {

/// The complex coefficients of the frequencies 0 to n / 2.
struct Spectrum {
  Tensor real;
  Tensor imag;
  auto fields() { return std::tie(real, imag); }
};

struct FftOptions {
  /// The length of the signal, to which the input is cut or padded with zeros. By default that of
  /// `x` for `rfft`, and 2 (m - 1) for m coefficients in `irfft`.
  std::optional<std::int64_t> size{};
  int axis = -1;
};

/// The sums over j of x[j] exp(-2 pi i j k / n).
Spectrum rfft(const Tensor& x, const FftOptions& options = {});

/// The inverse of `rfft`. It ignores the imaginary parts that are 0 for every real signal.
Tensor irfft(const Spectrum& spectrum, const FftOptions& options = {});

/// The frequency of each coefficient, for a signal of `size` samples that are `spacing` apart.
Tensor rfftfreq(std::int64_t size, const Tensor& spacing = 1);

}  // namespace credence
