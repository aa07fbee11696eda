#include <algorithm>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/flows/dequantization.hpp>
#include <credence/flows/detail/architecture.hpp>
#include <credence/flows/guarded_training.hpp>
#include <credence/flows/training/loop.hpp>
#include <credence/flows/training/progress_file.hpp>
#include <credence/graph/function.hpp>
#include <credence/graph/tensorboard/summary_writer.hpp>
#include <credence/io/formats/checksum.hpp>
#include <credence/io/progress.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <filesystem>

namespace credence::detail {
namespace {

using flows::History;

class Training {
 public:
  Training(const Flow& flow, const FlowObjective& objective, const RowSource& source,
           const flows::FitOptions& options)
      : flow_(flow),
        objective_(objective),
        source_(source),
        options_(options),
        optimizer_(options.optimizer ? *options.optimizer
                                     : default_flow_optimizer(options.learning_rate,
                                                              options.epochs * source.steps())) {
    // A conditional flow lists what it has captured only once it is given a context.
    variables_ = minibatch(source.sample(), 0).flow.variables();
    for (const Variable& variable : options.also_train) {
      if (std::ranges::count(variables_, variable.identity(), &Variable::identity) == 0) {
        variables_.push_back(variable);
      }
    }
    std::ranges::copy_if(variables_, std::back_inserter(trained_), &Variable::trainable);
    if (trained_.empty()) {
      fail<ValueError>("{}: the flow has no trainable variables.", objective.function);
    }
    for (const Variable& variable : options.averaging > 0 ? trained_ : std::vector<Variable>()) {
      averages_.emplace_back(variable.read(), VariableOptions{variable.name() + "/average", false});
    }
    if (!options.checkpoint.empty()) checkpoint_.emplace(progress_file());
  }

  History run() {
    const Step step = function([&](const TensorMap& rows, const Tensor& number,
                                   const Tensor& limit) { return take_step(rows, number, limit); },
                               {.name = objective_.function, .placement = options_.placement});
    const Step evaluate = function([&](const TensorMap& rows, const Tensor& number,
                                       const Tensor& limit) { return losses(rows, number, limit); },
                                   {.name = objective_.function, .placement = options_.placement});
    begin(evaluate);
    History& history = progress_.history;
    std::optional<SummaryWriter> writer;
    if (!options_.log_dir.empty()) writer.emplace(options_.log_dir);
    if (options_.progress) {
      bar_.emplace("fitting",
                   std::max<std::int64_t>(options_.epochs - epochs_done(), 0) * source_.steps());
    }
    for (bool goes_on = true; epochs_done() < options_.epochs;) {
      history.stopped_early = !goes_on || epochs_done() - history.best_epoch >= options_.patience;
      if (history.stopped_early) break;
      history.training_loss.push_back(run_epoch(step));
      with_averages([&] { judge_epoch(evaluate); });
      if (writer) writer->scalar("loss/training", history.training_loss.back(), epochs_done());
      if (writer && source_.has_validation()) {
        writer->scalar("loss/validation", history.validation_loss.back(), epochs_done());
      }
      if (checkpoint_) checkpoint_->save(progress_);
      with_averages([&] { goes_on = options_.on_epoch(history); });
    }
    restore(variables_, progress_.best);
    warn_of_outliers(evaluate);
    return history;
  }

 private:
  using Step =
      std::function<Tensor(const TensorMap& rows, const Tensor& number, const Tensor& limit)>;

  int epochs_done() const { return static_cast<int>(progress_.history.training_loss.size()); }

  StoredValues stored_values() const {
    StoredValues values(variables_.size());
    std::ranges::transform(variables_, values.begin(), read_stored);
    return values;
  }

  // Is made before training, which changes those settings that a layer reads from its variables.
  ProgressFile progress_file() const {
    const TensorMap recipe{{"rows", source_.checksum()},
                           {"architecture", std::int64_t{architecture_checksum(flow_)}},
                           {"objective", std::int64_t{crc32c(objective_.name)}},
                           {"seed", Key(options_.seed).bits()},
                           {"batch_size", source_.batch_size()},
                           {"validation_fraction", options_.validation_fraction},
                           {"learning_rate", options_.optimizer ? 0 : options_.learning_rate},
                           {"dequantize", astype(options_.dequantize.value_or(0), DType::float64)},
                           {"averaging", options_.averaging}};
    return {objective_.function, options_.checkpoint, recipe, variables_, averages_, optimizer_};
  }

  void begin(const Step& evaluate) {
    if (checkpoint_ && std::filesystem::exists(checkpoint_->path)) {
      progress_ = checkpoint_->load();
      last_good_ = stored_values();
      taken_ = epochs_done() * source_.steps();
      return;
    }
    const flows::Minibatch first = minibatch(source_.sample(), 0);
    first.flow.initialize(first.data);
    restore(averages_, values_of(options_.averaging > 0 ? trained_ : averages_));
    progress_.outlying_loss = objective_.is_in_nats ? find_outlying_loss(evaluate) : infinity;
    progress_.best = values_of(variables_);
    last_good_ = stored_values();
    progress_.lowest_loss = source_.has_validation() ? validation_loss(evaluate) : infinity;
    if (checkpoint_) checkpoint_->save(progress_);
  }

  // Steps are numbered from 1, and the batches of validation from -1 down.
  flows::Minibatch minibatch(const TensorMap& rows, const Tensor& number) const {
    const auto [for_cells, for_loss] = Key(options_.seed).fold_in(-1).fold_in(number).split();
    const Tensor& data = rows["data"];
    const std::optional<Tensor> context = rows.optional("context");
    return {context ? flow_.given(*context) : flow_,
            options_.dequantize ? flows::dequantize(data, for_cells, *options_.dequantize) : data,
            context.value_or(zeros({data.shape(0), 0}, data.dtype())), for_loss};
  }

  // Past `limit` a row's loss grows as its logarithm, as under heavy tails. Otherwise one
  // wild row would decide the weights, or the epoch that is kept.
  Tensor losses(const TensorMap& rows, const Tensor& number, const Tensor& limit) const {
    const Tensor own = objective_.loss(minibatch(rows, number));
    const Shape each = rows["data"].shape().first(1);
    if (own.shape() != each && (own.ndim() > 0 || rows.contains("weights"))) {
      fail<ShapeError>(
          "{}: the loss has shape {}, but must have shape {}, one for each row. Without weights it "
          "may be a scalar.",
          objective_.function, own.shape(), each);
    }
    return broadcast_to(where(own > limit, limit + log1p(own - limit), own), each);
  }

  Tensor weighted(const TensorMap& rows, const Tensor& each) const {
    if (!rows.contains("weights")) return each;
    return each * astype(rows["weights"] / source_.mean_weight(), each.dtype());
  }

  // The average forgets its start sooner than its decay alone would.
  Tensor take_step(const TensorMap& rows, const Tensor& number, const Tensor& limit) const {
    Tensor loss = guarded_step(
        optimizer_, [&] { return mean(weighted(rows, losses(rows, number, limit))); }, trained_);
    for (std::size_t i = 0; i < averages_.size(); ++i) {
      const Tensor share = maximum(1 - options_.averaging, 9.0 / (9 + number));
      averages_[i].assign_add(astype(share, averages_[i].dtype()) * (trained_[i] - averages_[i]));
    }
    return loss;
  }

  void with_averages(const std::function<void()>& work) const {
    if (averages_.empty()) return work();
    const Tensors own = values_of(trained_);
    restore(trained_, values_of(averages_));
    work();
    restore(trained_, own);
  }

  // Of the sample, in whole batches.
  Tensor sample_losses(const Step& evaluate) const {
    const TensorMap& sample = source_.sample();
    const std::int64_t size = std::min(source_.batch_size(), sample["data"].shape(0));
    Tensors parts;
    for (std::int64_t end = size; end <= sample["data"].shape(0); end += size) {
      const auto batch = [&](const Tensor& x) { return slice(x, end - size, end); };
      parts.push_back(evaluate(tree_map(batch, sample), -end, infinity));
    }
    return concatenate(parts);
  }

  // Rows that are more than a few are part of the data, however far off they lie.
  double find_outlying_loss(const Step& evaluate) const {
    const Tensor sorted = sort(sample_losses(evaluate));
    constexpr double margin = 50;
    return sorted[(sorted.size() - 1) * 98 / 100].item<double>() + margin +
           static_cast<double>(flow_.event_shape().element_count());
  }

  void warn_of_outliers(const Step& evaluate) const {
    if (!objective_.is_in_nats) return;
    const Tensor each = sample_losses(evaluate);
    const auto count = sum(each > progress_.outlying_loss).item<std::int64_t>();
    if (count == 0) return;
    log_message(LogKind::warning,
                fmt::format("{}: {} of {} rows tried are outliers, which the flow does not cover. "
                            "They count only by their logarithms in the losses of its History.",
                            objective_.function, count, each.size()));
  }

  // What `call` gives for these rows, which must be finite.
  Tensor guarded(const Step& call, const RowChunk& chunk, const Tensor& positions,
                 std::int64_t number) {
    const TensorMap rows = chunk.at(positions);
    StoredValues weights = stored_values();
    try {
      Tensor result = call(rows, number, progress_.outlying_loss);
      check(all(isfinite(result)), sum(result), "the loss", "must be finite.");
      last_good_ = std::move(weights);
      return result;
    } catch (const DomainError& error) {
      std::string blame;
      try {
        const flows::Minibatch batch = minibatch(rows, number);
        blame = blame_layer(batch.flow.bijector(), false, batch.data, positions + chunk.first,
                            [&] { return mean(losses(rows, number, progress_.outlying_loss)); });
      } catch (const DomainError&) {
        blame = "No one layer is to blame.";
      }
      restore(variables_, tensors_of(last_good_));
      fail<DomainError>(
          "{}: {} step {}, {} {} The flow has its last good weights. Check that row, or lower "
          "learning_rate.",
          objective_.function, number > 0 ? "at" : "in validation after", taken_, error.what(),
          blame);
    }
  }

  double run_epoch(const Step& step) {
    const std::int64_t size = source_.batch_size();
    double total = 0;
    source_.for_each_chunk([&](const RowChunk& chunk) {
      const Tensor order = chunk.shuffled(options_.seed, epochs_done() + 1);
      for (std::int64_t end = size; end <= order.size(); end += size) {
        total += guarded(step, chunk, slice(order, end - size, end), ++taken_).item<double>();
        if (bar_) bar_->advance();
      }
    });
    return total / static_cast<double>(source_.steps());
  }

  // The last batch overlaps the one before it, so that one shape is compiled.
  double validation_loss(const Step& evaluate) {
    double total = 0;
    double weight = 0;
    std::int64_t number = 0;
    source_.for_each_chunk([&](const RowChunk& chunk) {
      const std::int64_t n = chunk.validation.size();
      const std::int64_t size = std::min(n, source_.batch_size());
      const Tensor& weights = chunk.validation_weights;
      for (int draw = 0; draw < objective_.validation_draws; ++draw) {
        weight += sum(weights).item<double>();
        for (std::int64_t done = 0; done < n; done += size) {
          const std::int64_t start = std::min(done, n - size);
          const Tensor each =
              guarded(evaluate, chunk, slice(chunk.validation, start, start + size), --number);
          total += sum(slice(each, done - start, size) * slice(weights, done, start + size))
                       .item<double>();
        }
      }
    });
    return total / weight;
  }

  void judge_epoch(const Step& evaluate) {
    History& history = progress_.history;
    if (source_.has_validation()) {
      history.validation_loss.push_back(validation_loss(evaluate));
      if (!(history.validation_loss.back() < progress_.lowest_loss)) return;
      progress_.lowest_loss = history.validation_loss.back();
    }
    progress_.best = values_of(variables_);
    history.best_epoch = epochs_done();
  }

  const Flow& flow_;
  const FlowObjective& objective_;
  const RowSource& source_;
  const flows::FitOptions& options_;
  Optimizer optimizer_;
  std::vector<Variable> variables_;
  std::vector<Variable> trained_;
  std::vector<Variable> averages_;  // of those, or none
  std::optional<ProgressFile> checkpoint_;
  TrainingProgress progress_;
  std::int64_t taken_ = 0;
  StoredValues last_good_;
  std::optional<ProgressBar> bar_;
};

}  // namespace

History train_flow(const Flow& flow, const FlowObjective& objective, const RowSource& source,
                   const flows::FitOptions& options) {
  return Training(flow, objective, source, options).run();
}

}  // namespace credence::detail
