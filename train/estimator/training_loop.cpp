#include <credence/replicas/groups.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/train/estimator/infeed.hpp>
#include <credence/train/estimator/training_loop.hpp>

namespace credence::detail {
namespace {

class TrainingLoop final : public TrainingRun {
 public:
  TrainingLoop(const ModelFunction& model, const EstimatorOptions& options, const Dataset& batches,
               const TrainOptions& limits)
      : function_(model),
        options_(options),
        limits_(limits),
        batches_(batches),
        folder_(options.config.model_dir) {}

  std::optional<Snapshot> run() {
    std::optional<FolderLock> lock;
    if (replica_.is_chief()) lock.emplace(folder_.path());
    // Only the chief needs the folder.
    std::optional<Snapshot> saved =
        from_chief(replica_.is_chief() ? folder_.newest() : std::nullopt);
    has_legacy_categories_ = saved && saved->has_legacy_categories;
    DatasetIterator iterator = batches_.iterator();
    const bool is_resumed = saved && saved->position && iterator.accepts(*saved->position);
    if (is_resumed) iterator.variables()[0].assign(*saved->position);
    infeed_.emplace(std::move(iterator), options_, has_legacy_categories_);
    model_.emplace(function_, options_, EstimatorMode::train, shard_.emplace(infeed_->upcoming()));
    require_same_everywhere(replica_, "models", model_->signature());
    model_->restore(saved ? *saved : from_chief(model_->snapshot()).value(), folder_.path());
    step_ = previous_step_ = saved_step_ = saved ? saved->step : 0;

    const std::int64_t last = limits_.max_steps.value_or(
        limits_.steps ? step_ + *limits_.steps : std::numeric_limits<std::int64_t>::max());
    if (step_ >= last) return saved;
    if (replica_.is_chief()) gather_hooks();
    run_hooks(&Hook::begin);
    while (infeed_->has_more() && step_ < last && !is_stopping_) run_steps(last);
    run_hooks(&Hook::end);
    return snapshot();
  }

  std::int64_t step() const override { return step_; }
  std::int64_t previous_step() const override { return previous_step_; }
  double loss() const override { return loss_; }
  const TensorMap& summaries() const override { return summaries_; }
  TensorMap variables() const override { return model_->variables(); }
  const std::string& model_dir() const override { return folder_.path(); }
  Graph graph() const override { return model_->graph(shard_.value()); }
  void request_stop() override { is_stopping_ = true; }

  void save_checkpoint() override {
    if (saved_step_ == step_) return;
    // The loss is that before a step, so it cannot vouch for the weights after it.
    for (const auto& [name, value] : limits_.nan_guard ? model_->variables() : TensorMap()) {
      check(isfinite(value), value, fmt::format("At step {}, the variable '{}'", step_, name),
            "must be finite. The checkpoints before that are kept. Lower the learning rate, or "
            "scale the features.");
    }
    folder_.save(snapshot(), options_.config.keep_checkpoints);
    saved_step_ = step_;
  }

 private:
  std::optional<Snapshot> from_chief(const std::optional<Snapshot>& own) const {
    if (replica_.count() == 1) return own;
    const std::string bytes = replica_.gather(own && replica_.is_chief() ? own->to_bytes() : "")[0];
    return bytes.empty() ? std::nullopt : std::optional(Snapshot::from_bytes(bytes));
  }

  Snapshot snapshot() const {
    Snapshot now = model_->snapshot();
    now.has_legacy_categories = has_legacy_categories_;
    now.position = infeed_->position();
    return now;
  }

  void gather_hooks() {
    const RunConfig& config = options_.config;
    if (limits_.nan_guard) hooks_.push_back(hooks::nan_guard());
    hooks_.insert(hooks_.end(), limits_.hooks.begin(), limits_.hooks.end());
    if (config.log_steps > 0) hooks_.push_back(hooks::logging(config.log_steps));
    if (config.save_summary_steps > 0) hooks_.push_back(hooks::summary(config.save_summary_steps));
    hooks_.push_back(
        hooks::checkpoint({config.save_checkpoints_steps, config.save_checkpoints_seconds}));
  }

  void run_hooks(Hook::Action Hook::* action) {
    for (const Hook& hook : hooks_) {
      if (hook.*action) (hook.*action)(*this);
    }
    is_stopping_ = replica_.maximum(is_stopping_ ? 1 : 0) > 0;
  }

  void run_steps(std::int64_t last) {
    previous_step_ = step_;
    double total = 0;
    do {
      Feed feed = infeed_->take(step_, last);
      for (const Shard& shard : feed.shards) {
        StepResult result =
            feed.steps > std::ssize(feed.shards) ? model_->run_loop(shard) : model_->run(shard);
        total += result.loss.item<double>();
        summaries_ = std::move(result.values);
      }
      shard_ = std::move(feed.last);
      step_ += feed.steps;
    } while (step_ < last && infeed_->has_more() &&
             step_ % options_.config.iterations_per_loop != 0);
    loss_ = total / static_cast<double>(step_ - previous_step_);
    run_hooks(&Hook::after_steps);
  }

  const ModelFunction& function_;
  const EstimatorOptions& options_;
  const TrainOptions& limits_;
  Replica& replica_ = Replica::current();
  const Dataset& batches_;
  ModelFolder folder_;
  std::optional<Infeed> infeed_;
  std::optional<Shard> shard_;  // of the latest step
  std::optional<ModelReplica> model_;
  std::vector<Hook> hooks_;
  std::int64_t step_ = 0;
  std::int64_t previous_step_ = 0;
  std::int64_t saved_step_ = 0;
  double loss_ = 0;
  TensorMap summaries_;
  bool is_stopping_ = false;
  bool has_legacy_categories_ = false;
};

}  // namespace

std::optional<Snapshot> train_replica(const ModelFunction& model, const EstimatorOptions& options,
                                      const Dataset& batches, const TrainOptions& limits) {
  return TrainingLoop(model, options, batches, limits).run();
}

}  // namespace credence::detail
