#include <algorithm>
#include <cmath>
#include <credence/flows/training/rows.hpp>
#include <credence/io/formats/checksum.hpp>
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
  for (const auto& [name, given] : TensorMap(rows)) {
    const std::string subject =
        first == 0 ? fmt::format("{}: {}", function_, name)
                   : fmt::format("{}: counting from row {}, {}", function_, first, name);
    rows.set(name, astype(read_value(given, function_),
                          name == "weights" ? DType::float64 : flow_.dtype()));
    check(isfinite(rows[name]), given, subject,
          "must be finite in the flow's dtype. Leave out or fill in missing values.");
    if (name == "weights") check(rows[name] >= 0, given, subject, "must not be negative.");
  }
  return rows;
}

RowChunk RowSource::split(TensorMap rows, std::int64_t first) const {
  std::vector<std::int64_t> order =
      random_permutation(key_of_chunk(options_.seed, 0, first), rows["data"].shape(0))
          .to_vector<std::int64_t>();
  if (rows.contains("weights")) {
    std::erase_if(order, [weights = rows["weights"].data<double>()](std::int64_t row) {
      return weights[row] == 0;
    });
  }
  const std::int64_t n = std::ssize(order);
  const double share = options_.validation_fraction;
  const std::int64_t held =
      share == 0 || n < 2 ? 0 : std::clamp<std::int64_t>(std::llround(share * n), 1, n - 1);
  const Tensor all = tensor(order);
  return {std::move(rows), first, slice(all, held, n), slice(all, 0, held)};
}

void RowSource::survey(std::int64_t chunks) {
  std::vector<std::int64_t> sizes;
  std::vector<TensorMap> samples;
  std::int64_t used = 0;
  std::int64_t trained = 0;
  double weight = 0;
  for_each_chunk([&](const RowChunk& chunk) {
    sizes.push_back(chunk.training.size());
    trained += sizes.back();
    used += sizes.back() + chunk.validation.size();
    has_validation_ = has_validation_ || chunk.validation.size() > 0;
    const std::optional<Tensor> weights = chunk.rows.optional("weights");
    weight += weights ? sum(take(*weights, chunk.training)).item<double>()
                      : static_cast<double>(sizes.back());
    samples.push_back(chunk.at(
        slice(chunk.training, 0, std::min(sizes.back(), (sample_size + chunks - 1) / chunks))));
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
}

}  // namespace credence::detail
