#pragma once

#include <credence/inference/model/traced_model.hpp>
#include <list>
#include <memory>
#include <mutex>

namespace credence::detail {

/// The recent traces of one model function. Any thread may bind, and none that finds its trace
/// waits for another to compile.
class ModelVariants {
 public:
  ModelVariants(const AnyModel& model, Backend backend);

  BoundModel bind(const TensorMap& given);

 private:
  using Variant = std::shared_ptr<const BoundModel>;

  using Traced = std::shared_ptr<const TracedModel>;

  /// Sets `traced` to a trace that fits the data, even if no code does.
  std::optional<BoundModel> find(const TensorMap& data, Traced& traced);
  Traced trace(const TensorMap& data) const;
  BoundModel compile(const Traced& traced, const TensorMap& data);

  std::shared_ptr<ModelSource> source_;
  std::mutex mutex_;
  std::list<Variant> variants_;  // the last used first
};

/// `data` without its traces.
TensorMap concrete(const TensorMap& data);

/// `data` with int64 tensors as float64, where that is exact.
TensorMap widened(const TensorMap& data);

/// `trace(data)`. A file may happen to hold whole numbers where the model needs real ones, as for
/// the first carry of a `scan`. After such a `TypeError`, those tensors alone become float64.
template <class F>
auto on_widened(const TensorMap& given, const F& trace) {
  const TensorMap data = concrete(given);
  TensorMap wide;
  try {
    return trace(data);
  } catch (const TypeError&) {
    wide = widened(data);
    if (types_of(tree_leaves(wide)) == types_of(tree_leaves(data))) throw;
  }
  auto result = trace(wide);
  for (const auto& [name, value] : data) {
    if (value.dtype() == wide[name].dtype()) continue;
    const Tensor real = wide[name];
    try {
      wide.set(name, value);
      result = trace(wide);
    } catch (const TypeError&) {
      wide.set(name, real);
    }
  }
  return result;
}

}  // namespace credence::detail
