// Training a flow on data: by maximum likelihood, by flow matching, or by a loss of your own.
#pragma once

#include <concepts>
#include <credence/compiler/devices.hpp>
#include <credence/flows/flow.hpp>
#include <credence/optim/optimizer.hpp>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace credence {
class Dataset;
}  // namespace credence

namespace credence::flows {

/// Losses are means over the rows, one for each epoch: by default of the negative log density. What
/// a row's loss has beyond that of an outlier counts by its logarithm, unless the loss is your own.
struct History {
  std::vector<double> training_loss;
  std::vector<double> validation_loss;
  /// From 1: the one whose weights the flow has; 0 if none improved on the first weights.
  int best_epoch = 0;
  bool stopped_early = false;
};

/// What a loss of your own is given. It is traced, so it must be written in tensor operations.
struct Minibatch {
  Flow flow;       ///< given the context, if it takes one
  Tensor data;     ///< [rows] + event
  Tensor context;  ///< [rows, ...], which is [rows, 0] if there is none
  Key key;         ///< new at each step, and in validation the same at each epoch
};

/// A function of the `History` so far. If it returns a bool, false stops the training.
class EpochCallback {
 public:
  EpochCallback() = default;
  template <std::invocable<const History&> F>
    requires(!std::same_as<F, EpochCallback>)
  EpochCallback(F f) {
    if constexpr (std::is_void_v<std::invoke_result_t<F, const History&>>) {
      call_ = [f](const History& history) mutable { return f(history), true; };
    } else {
      call_ = std::move(f);
    }
  }

  bool operator()(const History& history) const { return !call_ || call_(history); }

 private:
  std::function<bool(const History&)> call_;
};

/// How `fit` finds the divergence of a `Continuous` layer. `log_prob` is always exact.
enum class Divergence : std::uint8_t {
  automatic,  ///< `exact` for events of up to 4 numbers
  exact,
  hutchinson,  ///< as `estimate_log_prob` does
};

/// Which draw of noise `fit_by_matching` leads to each row.
enum class Pairing : std::uint8_t {
  independent,
  /// Those that make the squared distances within a batch least (Tong et al. 2024), which makes the
  /// paths straighter. It takes no context and no weights, with which it would be biased.
  transport,
};

struct FitOptions {
  int epochs = 100;  ///< at most
  /// Each epoch takes the rows in a new order, and leaves out those that do not fill a batch.
  std::int64_t batch_size = 256;
  std::uint64_t seed = 0;  ///< decides the split, the orders and any noise
  /// Of the default optimizer: Adam with gradients clipped to a norm of 10, and a rate that falls
  /// from this to 0 over `epochs` along half a cosine.
  double learning_rate = 3e-3;
  std::optional<Optimizer> optimizer{};
  /// The share of rows held out. With 0 there is no early stopping, and the last weights stay.
  double validation_fraction = 0.1;
  int patience = 20;      ///< it stops after this many epochs without a lower validation loss
  std::string log_dir{};  ///< if not empty, a folder for TensorBoard's event file
  bool progress = true;
  std::optional<Tensor> weights{};  ///< one for each row, none negative; only their ratios matter
  /// The `width` with which each step calls `dequantize` on the data.
  std::optional<Tensor> dequantize{};
  /// In place of the negative log density: one number for each row, or their mean.
  std::function<Tensor(const Minibatch&)> loss{};
  std::vector<Variable> also_train{};  ///< what such a loss learns beside the flow
  /// Above 0, the decay at each step of a moving average of the weights, such as 0.999. The average
  /// is what is validated and kept.
  double averaging = 0;
  /// A file that is written after each epoch. If it exists, training goes on from it, exactly as an
  /// unbroken run would.
  std::string checkpoint{};
  EpochCallback on_epoch{};  ///< called while the flow has the weights that were just validated
  Divergence divergence = Divergence::automatic;
  Pairing pairing = Pairing::independent;
  Placement placement{};  ///< of the steps and the validation
};

/// Which features of a `Dataset` a flow trains on. Several are laid side by side, in this order.
struct DatasetColumns {
  std::vector<std::string> data{};
  std::vector<std::string> context{};
  std::string weights{};
};

/// Trains the flow's weights on `data` [rows] + event. A loss or gradient that is not finite is a
/// `DomainError` that names the step and the layer; the flow then has the last weights that gave a
/// finite one.
History fit(const Flow& flow, const Tensor& data, const FitOptions& options = {});
/// The same for a conditional flow, with a row of `context` for each row of the data.
History fit(const Flow& flow, const Tensor& data, const Tensor& context,
            const FitOptions& options = {});
/// The same for a dataset that ends. A long one is read at each epoch, and is shuffled only within
/// stretches of up to 131,072 rows.
History fit(const Flow& flow, const Dataset& dataset, const DatasetColumns& columns,
            const FitOptions& options = {});

/// Flow matching (Lipman et al. 2023), for a flow with one `Continuous` layer. Its field learns the
/// velocities of straight paths from noise to data, so that no step solves an equation. The loss is
/// half the squared error. Other layers and the base stay as they are, but an embedding learns.
History fit_by_matching(const Flow& flow, const Tensor& data, const FitOptions& options = {});
History fit_by_matching(const Flow& flow, const Tensor& data, const Tensor& context,
                        const FitOptions& options = {});
History fit_by_matching(const Flow& flow, const Dataset& dataset, const DatasetColumns& columns,
                        const FitOptions& options = {});

std::ostream& operator<<(std::ostream& out, const History& history);

}  // namespace credence::flows
