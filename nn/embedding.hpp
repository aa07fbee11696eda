#pragma once

#include <credence/nn/initializers.hpp>
#include <credence/nn/module.hpp>

namespace credence::nn {

struct EmbeddingOptions {
  Initializer initializer = normal(1);
  DType dtype = DType::float64;
  std::string name = "embedding";
};

/// A learned vector for each whole number from 0 to `count` - 1: from [...] to [..., features]. Any
/// other number is a `ValueError`.
class Embedding final : public Module {
 public:
  Embedding(const Key& key, std::int64_t count, std::int64_t features,
            const EmbeddingOptions& options = {});

  Tensor operator()(const Tensor& indices) const;

 private:
  Variable table_;
};

}  // namespace credence::nn
