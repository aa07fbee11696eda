#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/time_series/linear_system.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

Shape LinearSystem::covariance_batch() const {
  Shape batch = drop_last(start_scale.shape(), 2);
  for (const Stepped* each : {&move, &move_scale, &view, &view_scale}) {
    batch = broadcast_shapes(batch, each->batch_shape());
  }
  return batch;
}

CovarianceRoot LinearSystem::first_spread() const {
  const Tensor scale = broadcast_to(start_scale, covariance_batch() + start_scale.shape().last(2));
  return Narrowed(pad(scale, 0, start.shape(-1), {.axis = -1})).spread(start_rest.value_or(0));
}

Tensor LinearSystem::first_root() const {
  return start_rest ? CovarianceRoot{start_scale, *start_rest}.triangular() : start_scale;
}

LinearSystem LinearSystem::hiding(const Tensor& observed) const {
  const Tensor kept = expand_dims(observed, -1);
  const Tensor substitutes = diag(astype(!observed, DType::float64));
  LinearSystem result = *this;
  result.view = {where(kept, view.rows(), 0), 2, true};
  result.view_scale = {concatenate_last({where(kept, view_scale.rows(), 0), substitutes}), 2, true};
  return result;
}

}  // namespace credence::detail
