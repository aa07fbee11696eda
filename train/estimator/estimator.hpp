#pragma once

#include <credence/compiler/devices.hpp>
#include <credence/nn/module.hpp>
#include <credence/optim/optimizer.hpp>
#include <credence/replicas/strategy.hpp>
#include <credence/train/data/columns.hpp>
#include <credence/train/data/dataset.hpp>
#include <credence/train/estimator/hooks.hpp>
#include <credence/train/estimator/metrics.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace credence {

struct RunConfig {
  /// For checkpoints and summaries. By default a new temporary folder, which is reported and stays.
  std::string model_dir{};
  /// A checkpoint is saved when either of these is due, and at the end of `train`.
  std::optional<std::int64_t> save_checkpoints_steps{};
  std::optional<double> save_checkpoints_seconds = 600;
  int keep_checkpoints = 5;
  std::int64_t save_summary_steps = 100;  ///< 0 for none
  std::int64_t log_steps = 0;             ///< 0 for none
  /// How many steps pass between runs of the hooks, for which all replicas wait. On an accelerator
  /// they are one call.
  int iterations_per_loop = 1;
  Strategy strategy{};
  /// These three are as in `Placement`. A strategy that is on an accelerator sets the device.
  std::string device = "cpu";
  bool allow_soft_placement = false;
  bool log_device_placement = false;
};

enum class EstimatorMode : std::uint8_t { train, evaluate, predict };

/// For layers such as `nn::Dropout`.
inline nn::Mode layer_mode(EstimatorMode mode) {
  return mode == EstimatorMode::train ? nn::Mode::training : nn::Mode::inference;
}

/// What a model function gives. Each mode reads only its own parts, and computes no others.
struct EstimatorSpec {
  std::optional<Tensor> loss{};  ///< to train and evaluate: the mean over the rows that were given
  TensorMap predictions{};       ///< to predict: each with the rows along its first axis
  std::map<std::string, metrics::Metric> metrics{};  ///< to evaluate
  TensorMap summaries{};  ///< to train: their shapes must not depend on the rows
};

/// It is traced, on one replica's shard of a batch. It makes its layers and variables as it goes,
/// and gets the same ones by name at each call. There are no labels in prediction. `params` also
/// holds "batch_size", the rows of the whole batch; "shard_size", those of this replica; and
/// "device_one", a 1 in the widest floating dtype of the device, to which features are narrowed.
using ModelFunction =
    std::function<EstimatorSpec(const TensorMap& features, const std::optional<Tensor>& labels,
                                EstimatorMode mode, const TensorMap& params)>;

struct EstimatorOptions {
  /// Each replica trains with a new one like this. By default Adam.
  std::optional<Optimizer> optimizer{};
  std::vector<columns::Column> columns{};  ///< are encoded and added to the features
  TensorMap params{};
  RunConfig config{};
};

struct TrainOptions {
  /// It stops after this many more steps, at this global step, or at the end of the dataset.
  std::optional<std::int64_t> steps{};
  std::optional<std::int64_t> max_steps{};
  /// They run after the guard against NaN, and before summaries and checkpoints.
  std::vector<Hook> hooks{};
  bool nan_guard = true;
};

struct EvaluateOptions {
  std::optional<std::int64_t> steps{};  ///< at most this many batches
};

namespace detail {
class EstimatorState;
}  // namespace detail

/// Trains a model function on datasets of batches, alike under every strategy. Its state is the
/// newest whole checkpoint in `model_dir`; one of another model is an `IoError`, and is left alone.
class Estimator {
 public:
  explicit Estimator(ModelFunction model, EstimatorOptions options = {});

  /// Each batch is the global one, which the replicas share out. If the checkpoint was saved part
  /// of the way through a dataset of the same stages, it goes on from there.
  void train(const Dataset& batches, const TrainOptions& options = {}) const;

  /// The model's metrics, with "loss" and "global_step". Each process runs this and `predict`
  /// alone.
  TensorMap evaluate(const Dataset& batches, const EvaluateOptions& options = {}) const;
  /// For all rows together.
  TensorMap predict(const Dataset& batches) const;

  /// 0 before any training.
  std::int64_t global_step() const;
  /// The model's variables by name.
  TensorMap variables() const;
  /// On a worker other than the chief, it is empty unless it was given.
  const std::string& model_dir() const;

 private:
  friend Compatibility check_compatibility(const Estimator&, const Dataset&, const std::string&);

  std::shared_ptr<detail::EstimatorState> state_;
};

/// Every op of the replicated training step that cannot go to the device `target`, for the shapes
/// of the first batch. It trains nothing.
Compatibility check_compatibility(const Estimator& estimator, const Dataset& batches,
                                  const std::string& target);

}  // namespace credence
