// Attention between sequences [..., length, features] (Vaswani et al. 2017).
#pragma once

#include <credence/nn/dense.hpp>
#include <optional>

namespace credence::nn {

struct AttentionMask {
  /// True where a query may see a key. It broadcasts to [..., queries, keys]. A key that no query
  /// sees may be NaN, and so may its value.
  std::optional<Tensor> mask{};
  bool causal = false;  ///< query i sees only the keys up to i
};

/// softmax(query key' / sqrt(features)) value. A query that sees no key gives zeros.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionMask& options = {});

struct MultiHeadAttentionOptions {
  std::int64_t heads = 1;                         ///< which must divide `features`
  std::optional<std::int64_t> source_features{};  ///< by default `features`
  DType dtype = DType::float64;
  std::string name = "attention";
};

/// `attention` between learned projections, in each head apart, and then a projection of all heads.
class MultiHeadAttention final : public Module {
 public:
  MultiHeadAttention(const Key& key, std::int64_t features,
                     const MultiHeadAttentionOptions& options = {});

  /// Each element of `x` attends to all of `x`.
  Tensor operator()(const Tensor& x, const AttentionMask& options = {}) const;
  /// Each element of `x` attends to `source`, which gives the keys and the values.
  Tensor operator()(const Tensor& x, const Tensor& source, const AttentionMask& options = {}) const;

 private:
  std::int64_t heads_;
  Dense query_, key_, value_, output_;
};

}  // namespace credence::nn
