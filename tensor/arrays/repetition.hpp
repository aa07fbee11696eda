// Repeating and rotating elements.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <optional>

namespace credence {

/// The whole of `x`, `repeats[i]` times along axis i. Whichever has fewer axes gains leading ones.
Tensor tile(const Tensor& x, const Shape& repeats);

/// Each element `repeats` times in a row, along `axis` or else in the flattened tensor. `repeats`
/// is one count or a count for each element. It decides the shape, so its value must be known.
Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis = {});

/// `x` with each element moved `shift` places on, and those that pass the end brought back to the
/// start: along `axis`, or else in row-major order.
Tensor roll(const Tensor& x, const Tensor& shift, std::optional<int> axis = {});

}  // namespace credence
