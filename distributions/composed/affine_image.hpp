// Distributions under a bijector of the form A x + b.
#pragma once

#include <credence/distributions/composed/transformed_distribution.hpp>

namespace credence::detail {

/// Whether a trace of the bijector shows it to be affine, whatever its class.
bool is_affine_image(const TransformedDistribution& image);
/// Otherwise the distribution does not offer `method`.
void require_affine(const TransformedDistribution& image, const char* method);

/// Whether the bijector maps each element by itself.
bool is_elementwise(const TransformedDistribution& image);
/// Then this is its slope at each.
Tensor slopes_of(const TransformedDistribution& image);

/// A `matrix`, for a matrix [..., n, k] and events of n numbers. Other events are flattened.
Tensor linear_part_times(const TransformedDistribution& image, const Tensor& matrix);

Tensor variance_of_image(const TransformedDistribution& image);
Tensor covariance_of_image(const TransformedDistribution& image);

}  // namespace credence::detail
