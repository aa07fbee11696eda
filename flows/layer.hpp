#pragma once

#include <credence/bijectors/bijector.hpp>
#include <credence/flows/registry.hpp>
#include <credence/nn/activations.hpp>
#include <credence/tensor/random.hpp>
#include <cstdint>
#include <memory>
#include <vector>

namespace credence::flows {

struct LayerOptions {
  std::int64_t features = 0;
  std::int64_t context = 0;  ///< the size of the vector that `given` takes, if any
  std::vector<std::int64_t> hidden = {64, 64};  ///< the widths of the network's hidden layers
  nn::Activation activation = nn::Activation::relu;
  DType dtype = DType::float64;
};

}  // namespace credence::flows

namespace credence::detail {

class LayerCore;

/// A bijector with a network inside, which may take a context. The network sees both standardised,
/// in units that `Flow::initialize` sets.
class NetworkLayer : public Bijector {
 public:
  flows::LayerSpec spec() const;

 protected:
  explicit NetworkLayer(std::shared_ptr<const LayerCore> core);

 private:
  Mapped do_forward(const Tensor& x) const override;
  Mapped do_inverse(const Tensor& y) const override;
  AnyBijector do_given(const Tensor& context) const override;

  std::shared_ptr<const LayerCore> core_;
  Variable units_;
};

}  // namespace credence::detail
