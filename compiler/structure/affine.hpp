// Sums over rows of an affine function of the parameters, and of its square, in a time that depends
// on the number of groups of rows alone. The coefficients may be anything that is the same
// throughout each group. A result that is not finite says nothing about the sum as written.
#pragma once

#include <credence/compiler/structure/row_form.hpp>

namespace credence::detail {

/// The sum of all of `each`, and `shared`.
struct GroupTotals {
  Tensor each;
  std::optional<Tensor> shared;
  bool is_exact;  ///< equal rows were merely counted, so that infinities and NaN mean the same
};

/// The sum of the float64 `id` where the data `mask` holds. None unless that saves work.
std::optional<GroupTotals> totals_by_group(const RowForm& form, RowId id,
                                           const std::optional<Tensor>& mask);

/// A product or quotient with `value`.
struct Factor {
  const Primitive* operation;
  RowId value;
};

/// The terms outer(inner(root)^2), where the data `mask` holds.
struct Squares {
  RowId root = 0;
  std::vector<Factor> inner;
  std::vector<Factor> outer;
  std::optional<Tensor> mask;
};

/// Their sum, with the root X b as R b, where X = Q R is the QR factorisation of the data. These
/// are the sufficient statistics of least squares. None unless that saves work.
std::optional<Tensor> sum_of_squares(const RowForm& form, const Squares& squares);

}  // namespace credence::detail
