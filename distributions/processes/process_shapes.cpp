#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/bijectors/parameters/event_shapes.hpp>
#include <credence/distributions/processes/process_shapes.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

Parameter as_rows(const char* owner, const char* name, const Parameter& points) {
  vector_event(owner, name, points);
  return points.map([](const Tensor& x) { return x.ndim() == 1 ? expand_dims(x, 1) : x; });
}

// Traces the kernel and throws the program away, so that no kernel has to state its shapes.
DistributionInfo describe_process(const char* owner, const Kernel& kernel, const Parameter& points,
                                  const std::function<Tensor(const Tensor&)>& mean) {
  Probe probe(owner);
  const Tensor x = probe.input({points.shape(), points.dtype()});
  const Tensor covariance = kernel.matrix(x, x);
  const Shape event{points.shape()[-2]};
  const Shape means = mean ? mean(x).shape() : Shape();
  const std::optional<Shape> whole = try_broadcast(means, drop_last(covariance.shape(), 1));
  if (!whole || whole->last(1) != event) {
    fail<ShapeError>("{}: the mean has shape {}, which does not fit points of shape {}.", owner,
                     means, points.shape());
  }
  return {owner, drop_last(*whole, 1), event, covariance.dtype()};
}

}  // namespace credence::detail
