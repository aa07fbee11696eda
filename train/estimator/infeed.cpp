#include <algorithm>
#include <credence/compiler/pjrt/transfers.hpp>
#include <credence/compiler/placement.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/train/estimator/infeed.hpp>

namespace credence::detail {
namespace {

// Whether one program takes them all, on every replica.
bool are_alike(const std::vector<Shard>& shards) {
  const auto is_like_first = [&](const Shard& shard) {
    return shard.batch_rows == shards[0].batch_rows &&
           shard.features.names() == shards[0].features.names() &&
           types_of(tree_leaves(shard)) == types_of(tree_leaves(shards[0]));
  };
  return Replica::current().maximum(std::ranges::all_of(shards, is_like_first) ? 0 : 1) == 0;
}

Shard stacked(const std::vector<Shard>& shards) {
  std::vector<Tensors> columns(tree_leaves(shards[0]).size());
  for (const Shard& shard : shards) {
    const Tensors leaves = tree_leaves(shard);
    for (std::size_t i = 0; i < leaves.size(); ++i) columns[i].push_back(leaves[i]);
  }
  Tensors stacks;
  for (const Tensors& column : columns) stacks.push_back(stack(column));
  return tree_unflatten(shards[0], stacks);
}

}  // namespace

Infeed::Infeed(DatasetIterator iterator, const EstimatorOptions& options,
               bool has_legacy_categories)
    : iterator_(std::move(iterator)),
      options_(options),
      has_legacy_categories_(has_legacy_categories),
      client_(device_named(options.config.device).client) {
  read_batch();
  if (!pending_) fail<ValueError>("Estimator::train: the dataset is empty.");
}

void Infeed::read_batch() {
  position_ = iterator_.variables()[0];
  pending_ = iterator_.next();
}

Shard Infeed::upcoming() const {
  const Replica& replica = Replica::current();
  return {pending_.value(), options_,        EstimatorMode::train,
          replica.id(),     replica.count(), has_legacy_categories_};
}

std::optional<Tensor> Infeed::position() const {
  if (ahead_) return ahead_->position;
  return pending_ ? std::optional(position_) : std::nullopt;
}

Feed Infeed::take(std::int64_t step, std::int64_t last) {
  std::optional<Feed> ready = std::exchange(ahead_, std::nullopt);
  Feed feed = ready ? std::move(*ready) : gather(step, last);
  if (client_ && pending_ && step + feed.steps < last) ahead_ = gather(step + feed.steps, last);
  return feed;
}

Feed Infeed::gather(std::int64_t step, std::int64_t last) {
  const std::int64_t loop = client_ ? options_.config.iterations_per_loop : 1;
  const Tensor first_position = position_;
  std::vector<Shard> shards;
  do {
    shards.push_back(upcoming());
    read_batch();
    ++step;
  } while (step < last && pending_ && step % loop != 0);
  Feed feed{shards, std::ssize(shards), shards.back(), first_position};
  if (!client_) return feed;
  // Each length would be compiled anew, so a loop that is cut short runs step by step.
  if (loop > 1 && feed.steps == loop && are_alike(shards)) feed.shards = {stacked(shards)};
  for (Shard& shard : feed.shards) {
    shard = tree_map([&](const Tensor& x) { return send_ahead(x, *client_); }, shard);
  }
  return feed;
}

}  // namespace credence::detail
