#include <algorithm>
#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/distributions/composed/affine_image.hpp>
#include <credence/distributions/not_offered.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// Of one member of the base, in every place of the image's batch.
Shape shape_before(const TransformedDistribution& image) {
  return image.batch_shape() + image.distribution().event_shape();
}

Tensor slopes_along(const TransformedDistribution& image, const Tensor& directions) {
  const auto forward = [&](const Tensor& x) { return image.bijector().forward(x); };
  return jvp(forward, zeros_like(directions), directions).tangent;
}

// Of the base's elements, in row-major order.
Tensor flat_covariance(const TransformedDistribution& image) {
  const Distribution& base = image.distribution();
  if (base.event_shape().ndim() == 1) return base.covariance();
  fail<NotOffered>(
      "{} does not offer variance or covariance, since the events of {} are not vectors.",
      image.name(), base.name());
}

Tensor flat_covariance_of_image(const TransformedDistribution& image) {
  return linear_part_times(image,
                           matrix_transpose(linear_part_times(image, flat_covariance(image))));
}

}  // namespace

bool is_affine_image(const TransformedDistribution& image) {
  // The moments of an angle are those of its direction.
  if (image.distribution().support().info().is_circular) return false;
  Trace trace(Trace::Kind::body, image.name());
  const VariableFrame frame(VariableFrame::Kind::session);
  const Tensors in = trace.add_inputs(std::vector<Type>(2, {shape_before(image), image.dtype()}));
  const auto [value, tangent] =
      jvp([&](const Tensor& x) { return image.bijector().forward(x); }, in[0], in[1]);
  const Program program = trace.finish({value, tangent});
  std::vector<bool> moves(program.types.size());
  moves[program.inputs[0]] = true;
  moves = dependents(program, std::move(moves));
  const std::vector<bool> is_used = dependencies(program, {program.outputs[0]});
  // A constant slope is not enough, since rounding has one too.
  const auto jumps = [&](const Node& node) {
    return any_marked(moves, node.inputs) && any_marked(is_used, node.outputs) &&
           (node.primitive->jvp == nullptr || node.is(stop_gradient_p));
  };
  return !moves[program.outputs[1]] && std::ranges::none_of(program.nodes, jumps);
}

void require_affine(const TransformedDistribution& image, const char* method) {
  if (is_affine_image(image)) return;
  fail<NotOffered>(
      "{} does not offer {}, which needs an affine bijector, and values that are not angles. "
      "Estimate it from draws.",
      image.name(), method);
}

bool is_elementwise(const TransformedDistribution& image) {
  return image.bijector().min_event_ndims() == 0 && image.bijector().inverse_min_event_ndims() == 0;
}

Tensor slopes_of(const TransformedDistribution& image) {
  return slopes_along(image, ones(shape_before(image), image.dtype()));
}

Tensor linear_part_times(const TransformedDistribution& image, const Tensor& matrix) {
  const Shape columns = matrix.shape().last(1);
  const Tensor all =
      broadcast_to(astype(matrix, image.dtype()), image.batch_shape() + matrix.shape().last(2));
  const Tensor mapped =
      slopes_along(image, reshape(moveaxis(all, -1, 0), columns + shape_before(image)));
  return moveaxis(
      reshape(mapped, columns + image.batch_shape() + Shape{image.event_shape().element_count()}),
      0, -1);
}

Tensor variance_of_image(const TransformedDistribution& image) {
  if (is_elementwise(image)) return square(slopes_of(image)) * image.distribution().variance();
  return reshape(diagonal(flat_covariance_of_image(image)),
                 image.batch_shape() + image.event_shape());
}

Tensor covariance_of_image(const TransformedDistribution& image) {
  if (!is_elementwise(image)) return flat_covariance_of_image(image);
  const Tensor slopes = slopes_of(image);
  return expand_dims(slopes, -1) * flat_covariance(image) * expand_dims(slopes, -2);
}

}  // namespace credence::detail
