#pragma once

#include <credence/nn/activations.hpp>
#include <credence/nn/initializers.hpp>
#include <credence/nn/module.hpp>
#include <optional>

namespace credence::nn {

struct DenseOptions {
  Activation activation = Activation::identity;
  bool use_bias = true;
  Initializer initializer = glorot_uniform();
  Initializer bias_initializer = constant(0);
  DType dtype = DType::float64;
  std::string name = "dense";
};

/// activation(x kernel + bias), from [..., inputs] to [..., outputs].
class Dense : public Module {
 public:
  Dense(const Key& key, std::int64_t inputs, std::int64_t outputs,
        const DenseOptions& options = {});

  Tensor operator()(const Tensor& x) const;

  /// [inputs, outputs], with any mask applied.
  Tensor kernel() const;
  /// [outputs]; zeros if there is none.
  Tensor bias() const;
  Activation activation() const { return activation_; }
  bool has_mask() const { return mask_.has_value(); }

 protected:
  void set_mask(const Tensor& mask) { mask_ = mask; }

 private:
  Activation activation_;
  Variable kernel_;
  std::optional<Variable> bias_;
  std::optional<Tensor> mask_;
};

/// A `Dense` in which input i reaches output j only if the matrix `mask` is true at [i, j].
class MaskedDense final : public Dense {
 public:
  MaskedDense(const Key& key, const Tensor& mask,
              const DenseOptions& options = {.name = "masked_dense"});
};

}  // namespace credence::nn
