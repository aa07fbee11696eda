// Sums that differ only in their data and scalars, such as those of one site for each group.
#pragma once

#include <credence/compiler/structure/sums.hpp>

namespace credence::detail {

/// Marks the results of the sums that are merely added into the first output of `program`.
std::vector<bool> added_sums(const Program& program);

/// The total of all the elements of the float64 `terms`. The rows of like terms are joined, with
/// their scalars in tables, where the sum of those reduces.
Tensor total_of_terms(const Tensors& terms, RowSums& sums, DataValues& data);

}  // namespace credence::detail
