#pragma once

#include <credence/tensor/detail/primitive.hpp>

namespace credence::detail {

/// The kernel of `matmul_p`.
void matmul_kernel(const KernelCall& call);

/// While any of these lives, BLAS keeps each product on the thread that calls it.
class SerialBlas {
 public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
};

}  // namespace credence::detail
