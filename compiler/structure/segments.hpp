#pragma once

#include <credence/compiler/structure/row_form.hpp>

namespace credence::detail {

/// The sum of `id`, with its rows sorted into segments that each share their entries of some
/// tables. A gather and its scatter then run once for each segment, and not for each row. None
/// unless it has lookups with large groups, and nothing opaque.
std::optional<Tensor> sum_by_segments(const RowForm& form, RowId id);

}  // namespace credence::detail
