// OpenBLAS, which the library shares with its host.
#pragma once

#include <cblas.h>

#include <tuple>

namespace credence::detail {

/// The right to call OpenBLAS from this thread. While it lives, each product stays on this thread,
/// since the way OpenBLAS shares one out decides how it rounds.
class Blas {
 public:
  /// `work` is the number of multiplications in the largest product to come. Throws `ValueError` if
  /// there is no room for a work space, for which OpenBLAS would wait for ever.
  explicit Blas(double work);
  ~Blas();
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;

  using Single = std::pair<decltype(&cblas_sgemm), decltype(&cblas_sgemv)>;
  using Double = std::pair<decltype(&cblas_dgemm), decltype(&cblas_dgemv)>;

  /// gemm and gemv. They are OpenBLAS's own, even if the host has linked another BLAS first.
  static const std::tuple<Single, Double>& routines();
  /// Whether OpenBLAS has chosen kernels in AVX-512.
  static bool has_wide_kernels();

 private:
  void restore_threads() const;

  bool is_long_;
  int openmp_threads_ = 0;  // the host's for this thread, in an OpenMP build
};

}  // namespace credence::detail
