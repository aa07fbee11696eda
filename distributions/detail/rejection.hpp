#pragma once

#include <credence/tensor/random.hpp>
#include <functional>

namespace credence::detail {

struct Proposal {
  Tensor value;
  Tensor accepted;
};

/// For each element, the first proposal that is accepted. Each attempt has its own key, so an
/// element's draw does not depend on the others. The attempts are bounded: an element that is never
/// accepted, as happens with NaN parameters, is NaN. No derivative passes through. The draws
/// are quickest if `rejected_share` is just above the share of proposals that are rejected.
Tensor first_accepted(const Key& key, const Shape& shape,
                      const std::function<Proposal(const Key&)>& propose,
                      double rejected_share = 0.3);

/// `draws()`, of float64 and this shape, if any element is `needed`; otherwise zeros.
Tensor if_any(const Tensor& needed, const Shape& shape, const std::function<Tensor()>& draws);

}  // namespace credence::detail
