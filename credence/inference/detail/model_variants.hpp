#pragma once

#include <credence/inference/detail/traced_model.hpp>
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

  std::optional<BoundModel> find(const TensorMap& data);
  BoundModel compile(const TensorMap& data);

  std::shared_ptr<ModelSource> source_;
  std::mutex mutex_;
  std::list<Variant> variants_;  // the last used first
};

/// `data` without its traces, and with int64 tensors as float64 where that is exact, so that
/// whether a file happens to hold whole numbers does not matter.
TensorMap widened(const TensorMap& data);

/// `trace(widened(data))`, or `trace(data)` if the model turns out to need integers.
template <class F>
auto on_widened(const TensorMap& data, const F& trace) {
  const TensorMap wide = widened(data);
  try {
    return trace(wide);
  } catch (const TypeError&) {
    if (types_of(tree_leaves(wide)) == types_of(tree_leaves(data))) throw;
    return trace(data);
  }
}

}  // namespace credence::detail
