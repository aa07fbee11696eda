// What the tails of the gamma and beta distributions, and of counts, have in common.
#pragma once

#include <credence/tensor/special/kernel_function.hpp>
#include <functional>
#include <optional>

namespace credence::detail {

/// `tail` of `arguments` and of one more, which is `normalizer` of `shapes` as a constant. That is
/// computed once for each set of shapes, however many points there are, and in float64.
Tensor apply_normalized(const KernelFunction& tail, Tensors arguments,
                        const KernelFunction& normalizer, Tensors shapes);

/// The value of `terms`, if that is one known whole number from 1 to 8. A tail of so few masses
/// costs less as a formula than as a kernel function, as near the bound of a truncated count.
std::optional<int> few_terms(const Tensor& terms);

/// log(sum(exp(`logs`))) of a few tensors, element by element.
Tensor log_total(const Tensors& logs);

/// The logarithm of a tail from `log_sum`, a formula for that tail or for its `complement`. Where
/// the formula is NaN, or too near 0 to have all its digits, `exact` takes over. It gets a mask of
/// those elements, and should pass NaN to its kernel function for the others, which then cost
/// nothing.
Tensor tail_from_sum(const Tensor& log_sum, bool complement,
                     const std::function<Tensor(const Tensor& needed)>& exact);

}  // namespace credence::detail
