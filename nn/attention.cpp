#include <cmath>
#include <credence/nn/arguments.hpp>
#include <credence/nn/attention.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::nn {
namespace {

void require_sequences(const std::string& function, const Tensor& query, const Tensor& key) {
  if (query.ndim() >= 2 && key.ndim() >= 2) return;
  detail::fail<ShapeError>(
      "{}: the queries have shape {} and the keys {}, but each must be [..., length, features].",
      function, query.shape(), key.shape());
}

// [..., queries, keys], or none if every query sees every key.
std::optional<Tensor> visible_keys(const std::string& function, const Tensor& query,
                                   const Tensor& key, const AttentionMask& options) {
  if (!options.mask && !options.causal) return std::nullopt;
  const Tensor in_order = expand_dims(arange(query.shape(-2)), 1) >= arange(key.shape(-2));
  const Tensor mask = detail::truth_values(function, options.mask.value_or(true));
  detail::broadcast_for(function + ": the mask", mask.shape(), in_order.shape());
  return mask && (in_order || !options.causal);
}

Tensor without_unseen(const Tensor& x, const Tensor& visible) {
  return where(expand_dims(any(visible, -2), -1), x, 0);
}

Dense projection(const Key& key, std::int64_t inputs, std::int64_t features, const char* part,
                 const MultiHeadAttentionOptions& options) {
  // The softmax ignores a bias of the keys.
  return {key,
          inputs,
          features,
          {.use_bias = std::string_view(part) != "key",
           .dtype = options.dtype,
           .name = options.name + "/" + part}};
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionMask& options) {
  require_sequences("attention", query, key);
  if (value.ndim() < 2 || query.shape(-1) != key.shape(-1) || value.shape(-2) != key.shape(-2)) {
    detail::fail<ShapeError>(
        "attention: the queries, keys and values have shapes {}, {} and {}, but the first two must "
        "have the same features, and the last two the same length.",
        query.shape(), key.shape(), value.shape());
  }
  const double scale = 1 / std::sqrt(static_cast<double>(key.shape(-1)));
  const std::optional<Tensor> visible = visible_keys("attention", query, key, options);
  if (!visible) return matmul(softmax(matmul(query * scale, matrix_transpose(key))), value);
  const Tensor scores = matmul(query * scale, matrix_transpose(without_unseen(key, *visible)));
  const Tensor sees_any = any(*visible, -1, {.keepdims = true});
  const Tensor shares = softmax(where(*visible || !sees_any, scores, -detail::infinity));
  return matmul(where(sees_any, shares, 0), without_unseen(value, *visible));
}

MultiHeadAttention::MultiHeadAttention(const Key& key, std::int64_t features,
                                       const MultiHeadAttentionOptions& options)
    : Module(options.name),
      heads_(detail::positive_size(name(), "heads", options.heads)),
      query_(add_module("query", projection(key.fold_in(0), features, features, "query", options))),
      key_(add_module("key", projection(key.fold_in(1), options.source_features.value_or(features),
                                        features, "key", options))),
      value_(
          add_module("value", projection(key.fold_in(2), options.source_features.value_or(features),
                                         features, "value", options))),
      output_(
          add_module("output", projection(key.fold_in(3), features, features, "output", options))) {
  if (features % heads_ == 0) return;
  detail::fail<ValueError>("{}: heads is {}, but must divide the {} features.", name(), heads_,
                           features);
}

Tensor MultiHeadAttention::operator()(const Tensor& x, const AttentionMask& options) const {
  return (*this)(x, x, options);
}

Tensor MultiHeadAttention::operator()(const Tensor& x, const Tensor& source,
                                      const AttentionMask& options) const {
  require_sequences(name(), x, source);
  const auto by_head = [&](const Tensor& all) {
    const Shape split = detail::drop_last(all.shape(), 1) + Shape{heads_, all.shape(-1) / heads_};
    return moveaxis(reshape(all, split), -2, -3);
  };
  AttentionMask each;
  Tensor seen = source;
  if (const std::optional<Tensor> visible = visible_keys(name(), x, source, options)) {
    each.mask = expand_dims(*visible, -3);
    seen = without_unseen(source, *visible);
  }
  const Tensor heads = moveaxis(
      attention(by_head(query_(x)), by_head(key_(seen)), by_head(value_(seen)), each), -3, -2);
  return output_(reshape(heads, detail::drop_last(heads.shape(), 2) + x.shape().last(1)));
}

}  // namespace credence::nn
