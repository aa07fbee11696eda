#include <credence/nn/arguments.hpp>
#include <credence/nn/embedding.hpp>
#include <credence/tensor/indexing.hpp>

namespace credence::nn {

Embedding::Embedding(const Key& key, std::int64_t count, std::int64_t features,
                     const EmbeddingOptions& options)
    : Module(options.name),
      table_(add_weight(
          "table", detail::initial_weights(name(), options.initializer, key,
                                           {detail::positive_size(name(), "count", count),
                                            detail::positive_size(name(), "features", features)},
                                           options.dtype))) {}

Tensor Embedding::operator()(const Tensor& indices) const { return take(table_, indices); }

}  // namespace credence::nn
