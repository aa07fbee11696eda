#include <algorithm>
#include <credence/compiler/structure/data_values.hpp>
#include <credence/inference/model/model_variants.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence::detail {
namespace {

constexpr std::size_t most_kept = 32;

// `model`, seeing its data with the dtypes of `like`.
AnyModel with_dtypes(const AnyModel& model, const TensorMap& like) {
  return [&](Model& m, const TensorMap& data) {
    TensorMap seen;
    for (const auto& [name, value] : data) {
      seen.set(name, cast(value, like[name].dtype(), value.is_weak()));
    }
    model(m, seen);
  };
}

}  // namespace

TensorMap concrete(const TensorMap& data) {
  return tree_map([](const Tensor& x) { return read_value(x, "the model's data"); }, data);
}

TensorMap widened(const TensorMap& data) {
  const auto is_exact = [](std::int64_t x) { return x >= -(1LL << 53) && x <= 1LL << 53; };
  return tree_map(
      [&](const Tensor& x) {
        if (x.dtype() != DType::int64 || !std::ranges::all_of(x.data<std::int64_t>(), is_exact)) {
          return x;
        }
        return x.is_weak() ? Tensor(x.item<double>()) : astype(x, DType::float64);
      },
      data);
}

ModelVariants::ModelVariants(const AnyModel& model, Backend backend)
    : source_(new ModelSource{model, backend, {}}) {}

BoundModel ModelVariants::bind(const TensorMap& given) {
  const DefaultFloatingPoint arithmetic;
  const TensorMap data = concrete(given);
  Traced traced;
  if (std::optional<BoundModel> found = find(data, traced)) return *found;
  const std::scoped_lock lock(source_->mutex);
  if (std::optional<BoundModel> found = find(data, traced)) return *found;
  return compile(traced ? traced : trace(data), data);
}

std::optional<BoundModel> ModelVariants::find(const TensorMap& data, Traced& traced) {
  std::unique_lock lock(mutex_);
  const std::vector<Variant> candidates(variants_.begin(), variants_.end());
  lock.unlock();
  for (const Variant& variant : candidates) {
    if (variant->traced != traced && !variant->traced->accepts(data)) continue;
    traced = variant->traced;
    const Tensors leaves = tree_leaves(data);
    std::optional<Executable> gradient;
    try {
      gradient = variant->gradient.bind(leaves);
    } catch (const OtherStructure&) {
      continue;
    }
    lock.lock();
    if (const auto place = std::ranges::find(variants_, variant); place != variants_.end()) {
      variants_.splice(variants_.begin(), variants_, place);
    }
    lock.unlock();
    return BoundModel{
        source_,
        traced,
        data,
        *gradient,
        variant->values.bind(leaves),
        variant->centring ? std::optional(variant->centring->bind(leaves)) : std::nullopt};
  }
  return std::nullopt;
}

ModelVariants::Traced ModelVariants::trace(const TensorMap& data) const {
  return on_widened(data, [&](const TensorMap& like) {
    const bool is_widened = types_of(tree_leaves(like)) != types_of(tree_leaves(data));
    if (!is_widened) return std::make_shared<const TracedModel>(source_->model, data);
    return std::make_shared<const TracedModel>(with_dtypes(source_->model, like), data);
  });
}

BoundModel ModelVariants::compile(const Traced& traced, const TensorMap& data) {
  const Tensors leaves = tree_leaves(data);
  const auto variant = std::make_shared<const BoundModel>(
      BoundModel{source_, traced, data,
                 Executable(traced->checked_gradient_program(data), leaves, source_->backend),
                 Executable(traced->values_program(), leaves, source_->backend),
                 CentringCode::of(*traced, leaves, source_->backend)});
  const std::scoped_lock lock(mutex_);
  variants_.push_front(variant);
  if (variants_.size() > most_kept) variants_.pop_back();
  return *variant;
}

}  // namespace credence::detail
