#include <credence/flows/guarded_training.hpp>
#include <credence/flows/training/progress_file.hpp>
#include <credence/graph/checkpoint.hpp>
#include <credence/io/formats/safetensors.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

// A checkpoint holds variables, so the rest goes in variables that are made for it.
struct ProgressVariables {
  ProgressVariables(const ProgressFile& file, const TensorMap& numbers, const Tensors& best_values)
      : checkpoint(
            {{"flow", file.variables}, {"average", file.averages}, {"optimizer", file.optimizer}}) {
    for (const auto& [name, value] : numbers) {
      checkpoint.add(name, Variable(value, {name, false}));
    }
    for (const Tensor& value : best_values) {
      best.emplace_back(value, VariableOptions{"best", false});
    }
    checkpoint.add("best", best);
  }

  Checkpoint checkpoint;
  std::vector<Variable> best;
};

}  // namespace

void ProgressFile::save(const TrainingProgress& progress) const {
  const flows::History& history = progress.history;
  TensorMap numbers{{"progress/training_loss", tensor(history.training_loss)},
                    {"progress/validation_loss", tensor(history.validation_loss)},
                    {"progress/best_epoch", history.best_epoch},
                    {"progress/lowest_loss", progress.lowest_loss},
                    {"progress/outlying_loss", progress.outlying_loss}};
  for (const auto& [name, value] : recipe) numbers.set("recipe/" + name, value);
  ProgressVariables(*this, numbers, progress.best).checkpoint.save(path);
}

TrainingProgress ProgressFile::load() const {
  TensorMap numbers;
  for (const auto& [name, value] : read_safetensors(path).tensors) {
    if (name.starts_with("progress/") || name.starts_with("recipe/")) numbers.set(name, value);
  }
  for (const char* name :
       {"training_loss", "validation_loss", "best_epoch", "lowest_loss", "outlying_loss"}) {
    if (numbers.contains(std::string("progress/") + name)) continue;
    fail<IoError>("{}: '{}' is not a checkpoint of a flow's training. Give another path.", function,
                  path);
  }
  for (const auto& [name, value] : recipe) {
    const std::optional<Tensor> saved = numbers.optional("recipe/" + name);
    if (saved && saved->shape() == value.shape() && all(*saved == value).item<bool>()) continue;
    fail<ValueError>(
        "{}: the checkpoint '{}' is of a run that differs from this one in its {}. Repeat that "
        "run's, or to start anew, remove the file.",
        function, path, name);
  }
  const ProgressVariables loaded(*this, numbers, values_of(variables));
  loaded.checkpoint.load(path);
  return {{numbers["progress/training_loss"].to_vector<double>(),
           numbers["progress/validation_loss"].to_vector<double>(),
           numbers["progress/best_epoch"].item<int>()},
          values_of(loaded.best),
          numbers["progress/lowest_loss"].item<double>(),
          numbers["progress/outlying_loss"].item<double>()};
}

}  // namespace credence::detail
