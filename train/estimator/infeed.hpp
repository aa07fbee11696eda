#pragma once

#include <credence/train/estimator/model_replica.hpp>

namespace credence::detail {

/// The shards for one call of the compiled step, or for several.
struct Feed {
  /// If `steps` is more than their number, there is one, with the steps along a first axis.
  std::vector<Shard> shards;
  std::int64_t steps = 0;
  Shard last;       ///< that of the last step, on its own
  Tensor position;  ///< in the dataset, of the first step's batch
};

/// Turns a dataset's batches into this replica's shards. One batch is always read ahead, so that a
/// checkpoint knows whether the dataset has ended. For an accelerator, a feed lasts until the hooks
/// are next due, and is sent while the one before it runs.
class Infeed {
 public:
  /// Reads the first batch from where `iterator` stands. An empty dataset is a `ValueError`.
  Infeed(DatasetIterator iterator, const EstimatorOptions& options, bool has_legacy_categories);

  /// The shard of the first batch that is in no feed yet.
  Shard upcoming() const;
  bool has_more() const { return ahead_ || pending_; }
  /// Where a later run should go on, unless the dataset has ended.
  std::optional<Tensor> position() const;
  /// For the steps after `step`, but not after `last`.
  Feed take(std::int64_t step, std::int64_t last);

 private:
  void read_batch();
  Feed gather(std::int64_t step, std::int64_t last);

  DatasetIterator iterator_;
  const EstimatorOptions& options_;
  bool has_legacy_categories_;
  std::shared_ptr<Client> client_;  // or null
  std::optional<Batch> pending_;
  Tensor position_;  // of that
  std::optional<Feed> ahead_;
};

}  // namespace credence::detail
