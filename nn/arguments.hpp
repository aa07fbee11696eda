// Validating what layers are built with and applied to.
#pragma once

#include <credence/nn/initializers.hpp>
#include <credence/tensor/check.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <string>

namespace credence::detail {

inline std::int64_t positive_size(const std::string& layer, const char* name, std::int64_t size) {
  if (size < 1) fail<ValueError>("{}: {} is {}, but must be at least 1.", layer, name, size);
  return size;
}

inline DType weight_dtype(const std::string& layer, DType dtype) {
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: dtype is {}, but must be float32 or float64.", layer, dtype);
  }
  return dtype;
}

inline Tensor initial_weights(const std::string& layer, const nn::Initializer& initializer,
                              const Key& key, const Shape& shape, DType dtype) {
  if (!initializer) fail<ValueError>("{}: the initializer is empty.", layer);
  Tensor values = initializer(key, shape, weight_dtype(layer, dtype));
  if (values.shape() != shape || values.dtype() != dtype) {
    fail<ShapeError>("{}: the initializer gives {} {}, but must give {} {}.", layer, values.dtype(),
                     values.shape(), dtype, shape);
  }
  return values;
}

inline Tensor truth_values(const std::string& layer, const Tensor& mask) {
  if (mask.dtype() == DType::boolean) return mask;
  check(mask == 0 || mask == 1, mask, layer + ": mask", "must be true or false.");
  return mask != 0;
}

inline void require_features(const std::string& layer, const Tensor& x, std::int64_t count) {
  if (x.ndim() > 0 && x.shape(-1) == count) return;
  fail<ShapeError>("{}: the input has shape {}, but its last axis must have size {}.", layer,
                   x.shape(), count);
}

}  // namespace credence::detail
