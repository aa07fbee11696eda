#include <algorithm>
#include <credence/inference/detail/model_variants.hpp>
#include <credence/tensor/conversion.hpp>

namespace credence::detail {
namespace {

constexpr std::size_t most_kept = 32;

const TensorImpl* address_of(const Tensor& x) { return &x.impl(); }

}  // namespace

TensorMap widened(const TensorMap& data) {
  const auto is_exact = [](std::int64_t x) { return x >= -(1LL << 53) && x <= 1LL << 53; };
  return tree_map(
      [&](const Tensor& given) {
        const Tensor& x = read_value(given, "the model's data");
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
  const TensorMap data = tree_map([](const Tensor& x) { return read_value(x, "bind"); }, given);
  const TensorMap wide = widened(data);
  const auto find_either = [&] {
    std::optional<BoundModel> found = find(wide);
    return found ? found : find(data);
  };
  if (std::optional<BoundModel> found = find_either()) return *found;
  const std::scoped_lock lock(source_->mutex);
  if (std::optional<BoundModel> found = find_either()) return *found;
  return on_widened(data, [&](const TensorMap& each) { return compile(each); });
}

std::optional<BoundModel> ModelVariants::find(const TensorMap& data) {
  std::unique_lock lock(mutex_);
  const std::vector<Variant> candidates(variants_.begin(), variants_.end());
  lock.unlock();
  for (const Variant& variant : candidates) {
    if (!variant->traced->accepts(data)) continue;
    lock.lock();
    if (const auto place = std::ranges::find(variants_, variant); place != variants_.end()) {
      variants_.splice(variants_.begin(), variants_, place);
    }
    lock.unlock();
    const Tensors leaves = tree_leaves(data);
    if (std::ranges::equal(tree_leaves(variant->data), leaves, {}, address_of, address_of)) {
      return *variant;
    }
    return BoundModel{source_, variant->traced, data, variant->gradient.bind(leaves),
                      variant->values.bind(leaves)};
  }
  return std::nullopt;
}

BoundModel ModelVariants::compile(const TensorMap& data) {
  const auto traced = std::make_shared<const TracedModel>(source_->model, data);
  const Tensors leaves = tree_leaves(data);
  const auto variant = std::make_shared<const BoundModel>(BoundModel{
      source_, traced, data, Executable(traced->gradient_program(), leaves, source_->backend),
      Executable(traced->values_program(), leaves, source_->backend)});
  const std::scoped_lock lock(mutex_);
  variants_.push_front(variant);
  if (variants_.size() > most_kept) variants_.pop_back();
  return *variant;
}

}  // namespace credence::detail
