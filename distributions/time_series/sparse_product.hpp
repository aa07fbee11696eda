#pragma once

#include <credence/tensor/tensor.hpp>
#include <functional>
#include <optional>

namespace credence::detail {

/// The product of a matrix [..., n, n] and another [..., n, any].
using MatrixProduct = std::function<Tensor(const Tensor& left, const Tensor& right)>;

/// One that gathers rows, for left matrices that are 0 wherever `pattern` [n, n] is. There is none
/// unless the pattern is known, and all but a few of its rows have at most two entries, as in a
/// seasonal model.
std::optional<MatrixProduct> sparse_product(const Tensor& pattern);

}  // namespace credence::detail
