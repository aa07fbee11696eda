#pragma once

#include <credence/tensor/program/primitive.hpp>
#include <vector>

namespace credence::detail {

extern const Primitive check_rows_p;

/// A `check` of each row, which fails as that would alone. `messages` are those checks' attributes.
void check_rows(const Tensor& conditions, const Tensor& values, std::vector<Attributes> messages);

}  // namespace credence::detail
