#include <algorithm>
#include <cmath>
#include <credence/flows/training/rows.hpp>
#include <credence/io/formats/checksum.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/train/data/dataset.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t longest_chunk = 131'072;
constexpr std::int64_t sample_size = 4096;

Key key_of_chunk(std::uint64_t seed, int epoch, std::int64_t first) {
  const Key key = Key(seed).fold_in(epoch);
  return first == 0 ? key : key.fold_in(first);
}

TensorMap joined_rows(const std::vector<TensorMap>& parts) {
  TensorMap all;
  for (const std::string& name : parts[0].names()) {
    Tensors pieces;
    for (const TensorMap& part : parts) pieces.push_back(part[name]);
    all.set(name, concatenate(pieces));
  }
  return all;
}

// Systematic resampling: `count` of the rows, which then have equal weights with the same total.
TensorMap resampled(const TensorMap& rows, std::int64_t count) {
  if (count == 0) return rows;
  const Tensor totals = cumsum(rows["weights"], 0);
  const std::span<const double> bounds = totals.data<double>();
  const double each = bounds.back() / static_cast<double>(count);
  std::vector<std::int64_t> chosen(count);
  for (std::int64_t i = 0; i < count; ++i) {
    chosen[i] =
        std::ranges::lower_bound(bounds, (static_cast<double>(i) + 0.5) * each) - bounds.begin();
  }
  const Tensor order = take(tensor(chosen), random_permutation(Key(0), count));
  TensorMap drawn = tree_map([&](const Tensor& x) { return take(x, order); }, rows);
  drawn.set("weights", full({count}, each));
  return drawn;
}

// One feature keeps its shape, unless that is a column where a matrix is due.
Tensor side_by_side(const char* function, const Batch& batch, const std::vector<std::string>& names,
                    bool are_vectors) {
  Tensors parts;
  for (const std::string& name : names) {
    if (!batch.features.contains(name) && batch.text.contains(name)) {
      fail<TypeError>("{}: the feature '{}' is text, but must be numbers.", function, name);
    }
    const Tensor& feature = batch.features[name];
    if (names.size() == 1 && (feature.ndim() > 1 || !are_vectors)) return feature;
    parts.push_back(
        reshape(feature, {feature.shape(0), drop_first(feature.shape(), 1).element_count()}));
  }
  return concatenate(parts, 1);
}

}  // namespace

TensorMap RowChunk::at(const Tensor& positions) const {
  return tree_map([&](const Tensor& x) { return take(x, positions); }, rows);
}

Tensor RowChunk::shuffled(std::uint64_t seed, int epoch) const {
  return take(training, random_permutation(key_of_chunk(seed, epoch, first), training.size()));
}

RowSource::RowSource(const char* function, const Flow& flow, const flows::FitOptions& options,
                     const Tensor& data, const std::optional<Tensor>& context)
    : function_(function), flow_(flow), options_(options) {
  TensorMap rows{{"data", data}};
  if (context) rows.set("context", *context);
  if (options.weights) rows.set("weights", *options.weights);
  whole_ = split(validated(std::move(rows), 0), 0);
  survey(1);
}

RowSource::RowSource(const char* function, const Flow& flow, const flows::FitOptions& options,
                     const Dataset& dataset, const flows::DatasetColumns& columns)
    : function_(function), flow_(flow), options_(options) {
  if (dataset.is_endless()) {
    fail<ValueError>("{}: the dataset has no end, so an epoch would have none. Leave out repeat.",
                     function);
  }
  if (columns.data.empty() || options.weights) {
    fail<ValueError>(
        "{}: with a dataset, name the features that hold the data and any weights, as in {{.data = "
        "{{\"x\", \"y\"}}, .weights = \"w\"}}.",
        function);
  }
  const Dataset batches = dataset.is_batched() ? dataset : dataset.batch(sample_size);
  const auto rows_of = [=, &flow](const Batch& batch) {
    TensorMap rows{
        {"data", side_by_side(function, batch, columns.data, flow.event_shape().ndim() > 0)}};
    if (!columns.context.empty()) {
      rows.set("context", side_by_side(function, batch, columns.context, true));
    }
    if (!columns.weights.empty()) {
      rows.set("weights", side_by_side(function, batch, {columns.weights}, false));
    }
    return rows;
  };
  std::int64_t total = 0;
  for (const Batch& batch : batches) total += batch.rows();
  const std::int64_t count = (total + longest_chunk - 1) / longest_chunk;
  // The chunks are equally long, so that none is too short for a batch.
  read_ = [=, this](const Visit& visit) {
    std::vector<TensorMap> pending;
    std::int64_t done = 0;
    std::int64_t seen = 0;
    std::int64_t chunk = 1;
    for (const Batch& batch : batches) {
      pending.push_back(rows_of(batch));
      for (seen += batch.rows(); chunk <= count && seen >= total * chunk / count; ++chunk) {
        const TensorMap all = joined_rows(pending);
        const auto part = [&](std::int64_t start, std::int64_t stop) {
          return tree_map([&](const Tensor& x) { return slice(x, start - done, stop - done); },
                          all);
        };
        const std::int64_t end = total * chunk / count;
        visit(split(validated(part(done, end), done), done));
        pending = {part(end, seen)};
        done = end;
      }
    }
    if (seen != total) {
      fail<ValueError>("{}: the dataset had {} rows, and now has {}.", function, total, seen);
    }
  };
  if (count == 1) read_([&](const RowChunk& chunk) { whole_ = chunk; });
  survey(count);
}

void RowSource::for_each_chunk(const Visit& visit) const { whole_ ? visit(*whole_) : read_(visit); }

TensorMap RowSource::validated(TensorMap rows, std::int64_t first) const {
  const Tensor data = rows["data"];
  if (flow_.is_conditional() != rows.contains("context")) {
    fail<ValueError>(
        "{}: {}", function_,
        rows.contains("context")
            ? "a context is given, but the flow takes none. Build it with the option context."
            : "the flow is conditional, and must be given a context: fit(flow, data, context).");
  }
  if (data.ndim() == 0 || drop_first(data.shape(), 1) != flow_.event_shape() ||
      flow_.batch_shape().ndim() > 0) {
    fail<ShapeError>(
        "{}: the data has shape {}, but must list events of shape {} along its first axis, for a "
        "flow without a batch.",
        function_, data.shape(), flow_.event_shape());
  }
  const std::int64_t count = data.shape(0);
  if (const auto context = rows.optional("context");
      context && (context->ndim() < 2 || context->shape(0) != count)) {
    fail<ShapeError>(
        "{}: the context has shape {}, but must be a matrix with a row for each of the data's {}.",
        function_, context->shape(), count);
  }
  if (const auto weights = rows.optional("weights"); weights && weights->shape() != Shape{count}) {
    fail<ShapeError>(
        "{}: the weights have shape {}, but must be a vector with one for each of the data's {} "
        "rows.",
        function_, weights->shape(), count);
  }
  const auto subject = [&](const std::string& name) {
    return first == 0 ? fmt::format("{}: {}", function_, name)
                      : fmt::format("{}: counting from row {}, {}", function_, first, name);
  };
  const Tensor weights = read_value(rows.optional("weights").value_or(ones({count})), function_);
  check(!(weights < 0), weights, subject("weights"), "must not be negative.");
  for (const auto& [name, given] : TensorMap(rows)) {
    rows.set(name, astype(read_value(given, function_),
                          name == "weights" ? DType::float64 : flow_.dtype()));
    const Tensor is_unused = reshape(weights == 0, Shape{count} + unit_shape(given.ndim() - 1));
    check(isfinite(rows[name]) || is_unused, given, subject(name),
          "must be finite in the flow's dtype. Leave out or fill in missing values.");
  }
  return rows;
}

// A row that weighs as much as many stands for many, and so is shared between the two sides. If it
// were on one alone, they would have different distributions.
RowChunk RowSource::split(TensorMap rows, std::int64_t first) const {
  const std::int64_t count = rows["data"].shape(0);
  std::vector<std::int64_t> order =
      random_permutation(key_of_chunk(options_.seed, 0, first), count).to_vector<std::int64_t>();
  const Tensor all_weights = rows.optional("weights").value_or(ones({count}));
  const std::span<const double> weights = all_weights.data<double>();
  std::erase_if(order, [&](std::int64_t row) { return weights[row] == 0; });
  const double share = options_.validation_fraction;
  const double heavy =
      sum(all_weights).item<double>() *
      std::max(share / 30, 10 / static_cast<double>(std::max(count, std::int64_t{1})));
  const std::int64_t n =
      std::ranges::stable_partition(order, [&](std::int64_t row) { return weights[row] <= heavy; })
          .begin() -
      order.begin();
  const std::int64_t held =
      share == 0 || n < 2 ? 0 : std::clamp<std::int64_t>(std::llround(share * n), 1, n - 1);
  const Tensor all = tensor(order);
  const Tensor own = slice(all, 0, held);
  const Tensor shared = slice(all, held > 0 ? n : all.size(), all.size());
  return {std::move(rows), first, slice(all, held, all.size()), concatenate({own, shared}),
          concatenate({take(all_weights, own), share * take(all_weights, shared)})};
}

void RowSource::survey(std::int64_t chunks) {
  std::vector<std::int64_t> sizes;
  std::vector<TensorMap> samples;
  std::int64_t used = 0;
  std::int64_t trained = 0;
  double weight = 0;
  double spread = 0;
  for_each_chunk([&](const RowChunk& chunk) {
    sizes.push_back(chunk.training.size());
    trained += sizes.back();
    used += sizes.back() + chunk.validation.size();
    has_validation_ = has_validation_ || chunk.validation.size() > 0;
    const std::optional<Tensor> weights = chunk.rows.optional("weights");
    weight += weights ? sum(take(*weights, chunk.training)).item<double>()
                      : static_cast<double>(sizes.back());
    const std::int64_t drawn = std::min(sizes.back(), (sample_size + chunks - 1) / chunks);
    samples.push_back(weights ? resampled(chunk.at(chunk.training), drawn)
                              : chunk.at(slice(chunk.training, 0, drawn)));
    if (weights) spread = std::hypot(spread, norm(*weights).item<double>());
    for (const auto& [name, x] : options_.checkpoint.empty() ? TensorMap() : chunk.rows) {
      const std::uint32_t own =
          crc32c({static_cast<const char*>(x.impl().data), type_of(x).bytes()});
      checksum_ = crc32c(fmt::format("{} {} {}", checksum_, name, own));
    }
  });
  if (used < 2) {
    fail<ValueError>(
        "{}: the data has {} rows, but needs at least 2. Those of weight 0 do not count.",
        function_, used);
  }
  batch_size_ = std::min(options_.batch_size, std::ranges::max(sizes));
  for (const std::int64_t size : sizes) steps_ += size / batch_size_;
  mean_weight_ = weight / static_cast<double>(trained);
  sample_ = joined_rows(samples);
  if (!sample_.contains("weights")) return;
  sample_ = resampled(sample_, sample_["weights"].size());
  constexpr double fewest_effective_rows = 100;
  const double effective = std::pow(weight / spread, 2);
  if (effective >= std::min(fewest_effective_rows, 0.25 * static_cast<double>(trained))) return;
  log_message(LogKind::warning,
              fmt::format("{}: the weights leave an effective sample size of only {:.3g}, among {} "
                          "rows, so the flow will follow those few.",
                          function_, effective, trained));
}

}  // namespace credence::detail
