// The rows that a flow trains on, checked, and split between training and validation.
#pragma once

#include <credence/flows/fit.hpp>
#include <credence/tensor/trees/tensor_map.hpp>

namespace credence::detail {

/// Rows that are in memory together.
struct RowChunk {
  TensorMap rows;      ///< "data", and any "context" and "weights"
  std::int64_t first;  ///< the position of its first row among all
  Tensor training;     ///< positions in the chunk, in random order; none has the weight 0
  Tensor validation;
  Tensor validation_weights;

  TensorMap at(const Tensor& positions) const;
  /// Its training rows in the order of one epoch.
  Tensor shuffled(std::uint64_t seed, int epoch) const;
};

class RowSource {
 public:
  RowSource(const char* function, const Flow& flow, const flows::FitOptions& options,
            const Tensor& data, const std::optional<Tensor>& context = {});
  /// The dataset must outlive it.
  RowSource(const char* function, const Flow& flow, const flows::FitOptions& options,
            const Dataset& dataset, const flows::DatasetColumns& columns);

  using Visit = std::function<void(const RowChunk&)>;
  /// The same chunks at each call.
  void for_each_chunk(const Visit& visit) const;

  std::int64_t batch_size() const { return batch_size_; }
  /// In an epoch.
  std::int64_t steps() const { return steps_; }
  bool has_validation() const { return has_validation_; }
  /// Of the training rows.
  double mean_weight() const { return mean_weight_; }
  /// Up to some thousands of training rows, from all chunks, drawn by their weights.
  const TensorMap& sample() const { return sample_; }
  /// Of all rows, if the options name a checkpoint.
  std::int64_t checksum() const { return checksum_; }

 private:
  TensorMap validated(TensorMap rows, std::int64_t first) const;
  RowChunk split(TensorMap rows, std::int64_t first) const;
  void survey(std::int64_t chunks);

  const char* function_;
  const Flow& flow_;
  const flows::FitOptions& options_;
  std::optional<RowChunk> whole_;
  std::function<void(const Visit&)> read_;  // unless it is all in memory
  std::int64_t batch_size_ = 0;
  std::int64_t steps_ = 0;
  bool has_validation_ = false;
  double mean_weight_ = 1;
  TensorMap sample_;
  std::int64_t checksum_ = 0;
};

}  // namespace credence::detail
