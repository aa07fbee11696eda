#include <credence/compiler/placement.hpp>
#include <credence/graph/export.hpp>
#include <credence/optim/optimizers.hpp>
#include <credence/optim/settings.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/train/estimator/model_replica.hpp>
#include <credence/train/estimator/training_loop.hpp>
#include <filesystem>
#include <mutex>

namespace credence {

using detail::fail;
using detail::ModelReplica;
using detail::Shard;
using detail::Snapshot;

namespace {

// The program may change directory, and would then seem to have lost its model.
EstimatorOptions with_absolute_dir(EstimatorOptions options) {
  std::error_code error;
  std::string absolute = std::filesystem::absolute(options.config.model_dir, error);
  if (!error) options.config.model_dir = std::move(absolute);
  return options;
}

void require_batches(const char* function, const Dataset& dataset, bool has_limit) {
  if (!dataset.is_batched()) {
    fail<ValueError>("Estimator::{}: the dataset is not batched. Call batch(size) on it.",
                     function);
  }
  if (dataset.is_endless() && !has_limit) {
    fail<ValueError>(
        "Estimator::{}: the dataset repeats without end. Limit the steps, or leave out repeat.",
        function);
  }
}

void validate_config(const RunConfig& config) {
  const detail::Settings settings{"RunConfig"};
  settings.positive("save_checkpoints_steps", config.save_checkpoints_steps.value_or(1));
  settings.positive("save_checkpoints_seconds", config.save_checkpoints_seconds.value_or(1));
  settings.positive("keep_checkpoints", config.keep_checkpoints);
  settings.nonnegative("save_summary_steps", config.save_summary_steps);
  settings.nonnegative("log_steps", config.log_steps);
  settings.positive("iterations_per_loop", config.iterations_per_loop);
  detail::require_runnable(config.device);
}

}  // namespace

class detail::EstimatorState {
 public:
  EstimatorState(ModelFunction function, EstimatorOptions given)
      : model(std::move(function)),
        given_dir(given.config.model_dir),
        options(with_absolute_dir(std::move(given))) {}

  // A worker that cannot see the chief's folder still has what it trained.
  std::optional<Snapshot> newest() {
    const std::scoped_lock lock(mutex_);
    if (!options.config.strategy.is_chief() && trained_) return trained_;
    return options.config.model_dir.empty() ? std::nullopt
                                            : ModelFolder(options.config.model_dir).newest();
  }

  Snapshot require_trained(const char* function) {
    std::optional<Snapshot> snapshot = newest();
    if (!snapshot) {
      fail<ValueError>("Estimator::{}: there is no checkpoint in '{}'. Call train first.", function,
                       options.config.model_dir);
    }
    return std::move(*snapshot);
  }

  void remember(std::optional<Snapshot> snapshot) {
    const std::scoped_lock lock(mutex_);
    trained_ = std::move(snapshot);
  }

  // Calls `use(model, result, rows)` for each batch, and gives the step of the checkpoint.
  template <class Use>
  std::int64_t for_each_result(const char* function, EstimatorMode mode, const Dataset& batches,
                               const Use& use) {
    const Snapshot snapshot = require_trained(function);
    std::optional<ModelReplica> replica;
    Strategy::one_device().run([&] {
      for (const Batch& batch : batches) {
        const Shard shard(batch, options, mode, 0, 1, snapshot.has_legacy_categories);
        if (!replica) {
          replica.emplace(model, options, mode, shard).restore(snapshot, options.config.model_dir);
        }
        use(*replica, replica->run(shard), shard.rows);
      }
    });
    if (!replica) fail<ValueError>("Estimator::{}: the dataset is empty.", function);
    return snapshot.step;
  }

  const ModelFunction model;
  const std::string given_dir;
  const EstimatorOptions options;

 private:
  std::mutex mutex_;
  std::optional<Snapshot> trained_;
};

Estimator::Estimator(ModelFunction model, EstimatorOptions options) {
  if (!model) fail<ValueError>("Estimator: the model function is empty.");
  validate_config(options.config);
  for (const char* name : {"batch_size", "shard_size", "device_one"}) {
    if (options.params.contains(name)) {
      fail<ValueError>("Estimator: params must not hold '{}', which it sets itself.", name);
    }
  }
  if (const std::string& accelerator = options.config.strategy.accelerator();
      !accelerator.empty()) {
    if (options.config.device != "cpu" && options.config.device != accelerator) {
      fail<ValueError>("RunConfig: device is '{}', but the strategy is on '{}'.",
                       options.config.device, accelerator);
    }
    options.config.device = accelerator;
  }
  if (!options.optimizer) options.optimizer.emplace(Adam());
  if (options.config.model_dir.empty() && options.config.strategy.is_chief()) {
    options.config.model_dir = detail::make_temporary_folder();
    log_message(LogKind::info,
                fmt::format("Estimator: no model_dir was given, so the model goes in '{}'.",
                            options.config.model_dir));
  }
  state_ = std::make_shared<detail::EstimatorState>(std::move(model), std::move(options));
}

void Estimator::train(const Dataset& batches, const TrainOptions& options) const {
  if (options.steps && options.max_steps) {
    fail<ValueError>("Estimator::train: give steps or max_steps, but not both.");
  }
  detail::Settings{"Estimator::train"}.positive(
      options.steps ? "steps" : "max_steps", options.steps.value_or(options.max_steps.value_or(1)));
  require_batches("train", batches, options.steps || options.max_steps || !options.hooks.empty());
  const Strategy& strategy = state_->options.config.strategy;
  strategy.run([&] {
    std::optional<Snapshot> last =
        detail::train_replica(state_->model, state_->options, batches, options);
    if (!strategy.is_chief()) state_->remember(std::move(last));
  });
}

TensorMap Estimator::evaluate(const Dataset& batches, const EvaluateOptions& options) const {
  detail::Settings{"Estimator::evaluate"}.positive("steps", options.steps.value_or(1));
  require_batches("evaluate", batches, options.steps.has_value());
  double loss = 0;
  std::int64_t count = 0;
  std::map<std::string, metrics::Metric> totals;
  const std::int64_t step = state_->for_each_result(
      "evaluate", EstimatorMode::evaluate, options.steps ? batches.take(*options.steps) : batches,
      [&](const ModelReplica& model, const detail::StepResult& result, std::int64_t rows) {
        loss += result.loss.item<double>() * static_cast<double>(rows);
        count += rows;
        for (const auto& [name, sums] : result.values) {
          if (!totals.contains(name)) totals[name] = {0.0, model.metrics().at(name).value};
          totals[name].sums += astype(sums, DType::float64);
        }
      });
  TensorMap results{{"loss", full({}, loss / static_cast<double>(count))},
                    {"global_step", full({}, step, DType::int64)}};
  for (const auto& [name, metric] : totals) {
    if (results.contains(name) || !metric.value) {
      fail<ValueError>(
          "Estimator::evaluate: the metric '{}' needs a name of its own, and a function for its "
          "value.",
          name);
    }
    results.set(name, metric.value(metric.sums));
  }
  return results;
}

TensorMap Estimator::predict(const Dataset& batches) const {
  require_batches("predict", batches, false);
  std::vector<Batch> parts;
  state_->for_each_result(
      "predict", EstimatorMode::predict, batches,
      [&](const ModelReplica&, const detail::StepResult& result, std::int64_t rows) {
        if (parts.emplace_back(Batch{result.values}).rows() == rows) return;
        fail<ShapeError>(
            "Estimator::predict: the model function gave predictions for {} of {} rows.",
            parts.back().rows(), rows);
      });
  return Batch::concatenate(parts).features;
}

std::int64_t Estimator::global_step() const { return state_->newest().value_or(Snapshot()).step; }

TensorMap Estimator::variables() const { return state_->require_trained("variables").variables; }

const std::string& Estimator::model_dir() const { return state_->given_dir; }

Compatibility check_compatibility(const Estimator& estimator, const Dataset& batches,
                                  const std::string& target) {
  require_batches("check_compatibility", batches, true);
  const std::optional<Batch> first = batches.iterator().next();
  if (!first) fail<ValueError>("check_compatibility: the dataset is empty.");
  EstimatorOptions options = estimator.state_->options;
  options.config.device = target;
  options.config.allow_soft_placement = false;
  const int replicas = options.config.strategy.replicas();
  detail::LoneReplica chief(replicas);
  const detail::ReplicaScope scope(chief);
  const Shard shard(*first, options, EstimatorMode::train, 0, replicas);
  ModelReplica model(estimator.state_->model, estimator.state_->options, EstimatorMode::train,
                     shard);
  return check_compatibility([&](const Shard& each) { return model.step(each); }, {shard}, target,
                             {replicas});
}

}  // namespace credence
