// Replacing, ranking and grouping elements. `Tensor::at` reads them.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <tuple>
#include <vector>

namespace credence {

/// A copy of `x` in which `x.at(indices...)` is `value`, which broadcasts to that. Where an index
/// repeats, the last value wins. The dtype is promoted, so no value is truncated.
Tensor set_at(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& value);
/// `set_at` along the first axis alone.
Tensor set_at(const Tensor& x, const Tensor& index, const Tensor& value);

struct TopK {
  Tensor values;
  Tensor indices;
  auto fields() { return std::tie(values, indices); }
};

/// The `k` largest elements along `axis`, in descending order. Ties keep their order, and NaN
/// counts as largest.
TopK top_k(const Tensor& x, std::int64_t k, int axis = -1);

/// For each of `count` segments, the sum of the sub-tensors of `x` along `axis` that the vector
/// `segments` assigns to it. An empty segment gives 0.
Tensor segment_sum(const Tensor& x, const Tensor& segments, std::int64_t count, int axis = 0);

}  // namespace credence
