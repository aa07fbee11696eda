#pragma once

#include <credence/autodiff/state/variable_store.hpp>
#include <credence/graph/function.hpp>
#include <credence/train/estimator/cross_shard_optimizer.hpp>
#include <credence/train/estimator/estimator.hpp>
#include <credence/train/estimator/model_folder.hpp>

namespace credence::detail {

/// One replica's rows of a batch, as the traced step takes them.
struct Shard {
  /// Those of replica `id` among `count`, encoded for the configured device.
  Shard(const Batch& batch, const EstimatorOptions& options, EstimatorMode mode, int id, int count,
        bool has_legacy_categories = false);

  TensorMap features;
  Tensors labels;  ///< one or none
  DType real;      ///< the widest floating dtype that the device has
  std::int64_t rows = 0;
  std::int64_t batch_rows = 0;

  auto fields() { return std::tie(features, labels, rows, batch_rows); }
};

struct StepResult {
  Tensor loss;
  TensorMap values;  ///< summaries, the sums of metrics, or predictions, by the mode
  auto fields() { return std::tie(loss, values); }
};

/// A model function in one mode, with one replica's variables and optimizer.
class ModelReplica {
 public:
  /// Makes the variables, by tracing the model on `first`.
  ModelReplica(const ModelFunction& model, const EstimatorOptions& options, EstimatorMode mode,
               const Shard& first);
  ModelReplica(const ModelReplica&) = delete;
  ModelReplica& operator=(const ModelReplica&) = delete;
  ~ModelReplica() = default;

  /// Compiled, under the configured placement.
  StepResult run(const Shard& shard) const { return compiled_(shard); }
  /// A step for each place along the first axis of `shards`, as one call. It gives the sum of the
  /// losses, and the last values.
  StepResult run_loop(const Shard& shards) const { return compiled_loop_(shards); }
  /// One step, to be traced.
  StepResult step(const Shard& shard);
  /// The step as it was traced for shards like this, with a placeholder for each tensor.
  Graph graph(Shard shard) const;

  const std::map<std::string, metrics::Metric>& metrics() const { return metrics_; }

  /// The names and types of the variables, the columns, and the optimizer.
  std::string signature() const;
  TensorMap variables() const;
  Snapshot snapshot() const;
  /// A snapshot of another model is an `IoError` that names `folder`.
  void restore(Snapshot snapshot, const std::string& folder) const;

 private:
  StepResult loop(const Shard& shards) const;
  EstimatorSpec call(const Shard& shard);
  std::vector<Variable> trainable() const;
  Snapshot outline() const;

  const ModelFunction& model_;
  const EstimatorOptions& options_;
  EstimatorMode mode_;
  VariableStore store_;
  CrossShardOptimizer optimizer_;
  std::map<std::string, metrics::Metric> metrics_;
  Function<std::function<StepResult(const Shard&)>> compiled_;
  Function<std::function<StepResult(const Shard&)>> compiled_loop_;
};

}  // namespace credence::detail
