// Divergences between distributions that are other forms of a pair with a formula.
#pragma once

#include <credence/distributions/distribution.hpp>
#include <optional>

namespace credence::detail {

/// `kl_divergence`, or none where that has no closed form.
std::optional<Tensor> closed_form_kl(const Distribution& p, const Distribution& q);

/// Through the grouping of independent elements, a shared bijector, or the forms of a normal.
std::optional<Tensor> kl_of_other_forms(const Distribution& p, const Distribution& q);

}  // namespace credence::detail
