// A network that summarises the context of a conditional flow, and learns with it.
#pragma once

#include <credence/flows/flow.hpp>
#include <credence/flows/registry.hpp>

namespace credence::flows {

struct EmbeddingOptions {
  /// Of one context. Any size will do for an axis that varies, but a last axis that is standardised
  /// is fixed. It may be left out for `nn::Dense`, `nn::MLP` and `nn::SetEncoder`.
  Shape context_shape{};
  /// Whether `fit` standardises each entry of the last axis. Turn it off for indices, and for a
  /// network that is trained already.
  bool standardize = true;
};

/// The conditional bijector whose `given(context)` is `inner.given(network(context))`. The network
/// is given [n] + the shape of one context, and gives [n, the context size of `inner`].
class Embedded final : public Bijector {
 public:
  Embedded(const AnyBijector& inner, const Network& network, const EmbeddingOptions& options = {},
           DType dtype = DType::float64);

  /// What `inner` is given for `context`.
  Tensor embed(const Tensor& context) const;
  LayerSpec spec() const;

 private:
  struct State;
  class Given;

  Mapped do_forward(const Tensor& x) const override;
  Mapped do_inverse(const Tensor& y) const override;
  AnyBijector do_given(const Tensor& context) const override;

  std::shared_ptr<const State> state_;
};

/// `flow` with an `Embedded` bijector. The two share the weights of its layers.
Flow with_embedding(const Flow& flow, const Network& network, const EmbeddingOptions& options = {});

}  // namespace credence::flows
