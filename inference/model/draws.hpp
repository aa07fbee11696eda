// Running compiled code on many draws.
#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/compiled_model.hpp>
#include <credence/inference/model/traced_model.hpp>
#include <vector>

namespace credence::detail {

/// An input of the code, for each draw in turn.
struct Rows {
  const void* first;
  std::size_t stride;  ///< in bytes

  /// Of a concrete tensor [chains, draws, ...], which must outlive this.
  static Rows of(const Tensor& draws);
};

/// The results for each draw, each of shape `leading` + its own. It uses the spare cores.
/// With `failed`, a draw for which the code throws is listed there, and its results are 0.
Tensors for_each_draw(const Executable& code, const Shape& leading, const std::vector<Rows>& inputs,
                      std::vector<std::int64_t>* failed = nullptr);

/// Throws `ValueError` unless there is room for `draws` that each take `numbers` in float64.
void require_room_for_draws(const char* function, double draws, std::int64_t numbers);
/// The same for points of `model`, and the sites that a fit keeps of them.
void require_room_for_draws(const char* function, double draws, const CompiledModel& model);

/// The kept sites, in the model's order, at `points` [chains, draws, dimension]. Discrete sites are
/// drawn with `keys`, which are int64 [chains, draws]. A site is NaN where it cannot be computed,
/// and that is added to `failures`.
std::vector<Quantity> quantities_at(const BoundModel& model, const Tensor& points,
                                    const Tensor& keys, std::vector<Failure>& failures);

/// As `CompiledModel::constrain`, but a site that cannot be computed is NaN.
TensorMap values_at(const CompiledModel& model, std::span<const double> point,
                    const std::optional<Key>& key);

}  // namespace credence::detail
