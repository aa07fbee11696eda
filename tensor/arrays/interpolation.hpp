// Looking values up in a sorted table. One that is not sorted is a `DomainError`.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <optional>

namespace credence {

/// Whether a value goes before the elements that equal it, or after them.
enum class SearchSide : std::uint8_t { left, right };

/// The int64 positions at which to insert `values` into the vector `sorted` so that it stays in
/// order. As in `sort`, NaN goes last.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, SearchSide side = SearchSide::left);

struct InterpOptions {
  std::optional<Tensor> left{};   ///< the result below the first knot; by default its value
  std::optional<Tensor> right{};  ///< the same above the last knot
};

/// At `x`, the piecewise linear function that has `values` at the ascending `knots`. At a knot its
/// slope is that of the piece to the right, if there is one.
Tensor interp(const Tensor& x, const Tensor& knots, const Tensor& values,
              const InterpOptions& options = {});

}  // namespace credence
