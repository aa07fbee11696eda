#pragma once

#include <credence/flows/layer.hpp>
#include <credence/nn/mlp.hpp>
#include <optional>

namespace credence::detail {

/// What a `NetworkLayer` does, on one batch axis.
class LayerCore {
 public:
  virtual ~LayerCore() = default;

  /// `x` is [n] + event, and `context` is [n, context size], both in the dtype of the results.
  virtual Mapped run(bool forwards, const Tensor& x,
                     const std::optional<Tensor>& context) const = 0;

  /// Whether new units would undo nothing that it has learned. Until it learns, its last layer is
  /// 0.
  virtual bool is_untrained() const;

  virtual flows::LayerSpec described() const { return spec; }

  std::string name;
  int event_ndims = 1;
  bool is_circular = false;     ///< whether its features are angles
  flows::LayerOptions options;  ///< `features` is the size of the last axis
  flows::LayerSpec spec;
  std::vector<Variable> variables;

 protected:
  /// Validates the options, and starts `spec` with them and the map.
  LayerCore(std::string layer, flows::LayerOptions given, const flows::ScalarMap* map);

  /// What a network reads of the features along `axis`: themselves, or cosines and then sines.
  Tensor encoded(const Tensor& x, int axis) const;
  std::int64_t encoded_size(std::int64_t count) const { return is_circular ? 2 * count : count; }

  /// One whose outputs start at 0.
  nn::MLP make_network(const Key& key, std::int64_t inputs, std::int64_t outputs,
                       Tensors masks = {});
};

flows::LayerOptions options_in(const flows::LayerSpec& spec);

/// `network` on inputs [features, n], giving [outputs, n]. With the batch last, each output is a
/// row that vector code reads straight through.
/// For each of `cuts`, the first `cut[i]` units of hidden layer i read only the first `cut[i - 1]`
/// of the one before. The cuts ascend.
Tensor run_on_columns(const nn::MLP& network, nn::Activation activation, const Tensor& inputs,
                      const std::vector<std::vector<std::int64_t>>& cuts = {});

/// The map at `x`, with `raw` as [parameter_count] + x's shape.
Mapped apply_map(const flows::ScalarMap& map, bool forwards, const Tensor& x, const Tensor& raw);

}  // namespace credence::detail
