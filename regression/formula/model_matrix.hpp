#pragma once

#include <credence/regression/formula/frame.hpp>
#include <credence/regression/formula/terms.hpp>
#include <string>
#include <vector>

namespace credence::detail {

struct ModelMatrix {
  std::vector<std::string> columns;
  Tensor values;  ///< float64 [rows, columns]
};

/// As R's `model.matrix`, with treatment contrasts, and polynomial ones for ordered factors.
ModelMatrix model_matrix(const Terms& terms, Frame& frame);

/// The sum of the offsets, as [rows].
Tensor total_offset(const Terms& terms, Frame& frame);

/// For each column, the root mean square of what the others leave unexplained of it. A column that
/// they explain fully, or a name that two have, is a `ValueError` in the name of `function`.
Tensor partial_scales(const ModelMatrix& matrix, const char* function);

}  // namespace credence::detail
