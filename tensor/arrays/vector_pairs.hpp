// What the primitives on two batches of vectors share.
#pragma once

#include <credence/tensor/kernels/strides.hpp>
#include <credence/tensor/program/primitive.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

/// The type of a result that has a vector of `size` for each pair of the two operands' vectors.
inline Types vector_for_each_pair(const InferCall& call, std::int64_t size) {
  const Shape batch =
      broadcast_for(call.primitive.name, drop_last(call[0].shape, 1), drop_last(call[1].shape, 1));
  return {{batch + Shape{size}, call[0].dtype}};
}

/// Calls `visit(a, b, out)` with the starts of the operands' vectors for each of the result's.
template <class T, class Visit>
void for_each_vector_pair(const KernelCall& call, Visit visit) {
  const Shape batch = drop_last(call.output().shape, 1);
  const Shape& a = call.input(0).shape;
  const Shape& b = call.input(1).shape;
  T* out = call.write<T>();
  for_each_row(
      batch, {broadcast_strides(drop_last(a, 1), batch), broadcast_strides(drop_last(b, 1), batch)},
      [&](const std::int64_t* at, const std::int64_t* step, std::int64_t count) {
        for (std::int64_t i = 0; i < count; ++i, out += call.output().shape[-1]) {
          visit(call.read<T>(0) + ((at[0] + (i * step[0])) * a[-1]),
                call.read<T>(1) + ((at[1] + (i * step[1])) * b[-1]), out);
        }
      });
}

}  // namespace credence::detail
