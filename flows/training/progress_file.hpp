// The checkpoint from which a flow's training goes on. It is an ordinary `Checkpoint`.
#pragma once

#include <credence/flows/fit.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {

/// What a run has come to, apart from its variables and its optimizer.
struct TrainingProgress {
  flows::History history;
  Tensors best;  ///< the values of the variables at the best epoch
  double lowest_loss = 0;
  double outlying_loss = 0;
};

struct ProgressFile {
  const char* function;
  std::string path;
  TensorMap recipe;  ///< all that must be the same for a run to go on, by the name that users know
  std::vector<Variable> variables;
  std::vector<Variable> averages;
  Optimizer optimizer;

  void save(const TrainingProgress& progress) const;
  /// Sets the variables and the optimizer. A file of another run is an error, which changes
  /// nothing.
  TrainingProgress load() const;
};

}  // namespace credence::detail
