#pragma once

#include <credence/nn/mlp.hpp>
#include <optional>

namespace credence::nn {

struct SetEncoderOptions {
  std::vector<std::int64_t> hidden = {64, 64};  ///< of each of the two networks
  std::int64_t pooled = 64;                     ///< how many numbers are averaged over the set
  Activation activation = Activation::relu;
  DType dtype = DType::float64;
  std::string name = "set_encoder";
};

/// From sets [..., members, inputs] to [..., outputs], whatever the order of the members (Zaheer et
/// al. 2017). One network maps each member. Another takes the mean of those, and log(1 + members).
class SetEncoder final : public Module {
 public:
  SetEncoder(const Key& key, std::int64_t inputs, std::int64_t outputs,
             const SetEncoderOptions& options = {});

  /// `mask` [..., members] is true for those that are present. The others may be NaN.
  Tensor operator()(const Tensor& x, const std::optional<Tensor>& mask = {}) const;

  const MLP& member_network() const { return member_; }
  const MLP& set_network() const { return set_; }

 private:
  MLP member_;
  MLP set_;
};

}  // namespace credence::nn
