// Chooses the groups of rows within which an expression is affine in the data, at the least cost.
#pragma once

#include <credence/compiler/structure/groups.hpp>
#include <credence/compiler/structure/row_form.hpp>

namespace credence::detail {

/// What is to be summed.
enum class Summand : std::uint8_t {
  value,
  square,
  crossed_square,  ///< for which lookups may become indicator columns that all groups share
};

/// Above what is constant in each group, the expression has only sums, negations, products and
/// quotients with a constant or a column, and choices by a constant column. A lookup that is not
/// constant stands for a product with indicator columns.
struct LinearPlan {
  Grouping grouping;
  std::vector<bool> is_constant;  ///< by `RowId`
  std::vector<bool> is_column;
  bool has_indicators = false;

  /// The affine operand of a product or quotient, and its factor.
  std::pair<RowId, RowId> scaling(const RowValue& x) const;
};

/// The plan for `id`, under which `constants` are constant too. None unless it halves the work.
std::optional<LinearPlan> plan_linear(const RowForm& form, RowId id,
                                      const std::vector<RowId>& constants, Summand summand);

}  // namespace credence::detail
