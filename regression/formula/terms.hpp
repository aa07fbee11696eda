// The algebra of formulas, after Wilkinson and Rogers (1973), with R's order of terms.
#pragma once

#include <credence/regression/formula/expression.hpp>
#include <string>
#include <vector>

namespace credence::detail {

/// The limit on terms, and on the columns of a design matrix.
constexpr std::size_t most_design_columns = 5000;

/// The variables of a main effect or an interaction, as ascending positions in `Terms::variables`.
using Interaction = std::vector<std::size_t>;

struct Terms {
  bool has_intercept = true;
  std::vector<Expression> variables;  ///< in order of first appearance
  std::vector<Interaction> terms;     ///< main effects, then interactions of two, and so on
  std::vector<Expression> offsets;    ///< each a call of `offset`
  std::vector<Expression> groups;     ///< each `effects | factors` or `effects || factors`
  std::vector<Expression> smooths;    ///< each a call of `s`, whose linear part is among `terms`

  /// Such as "a:b".
  std::string name_of(const Interaction& term) const;
};

/// A dot stands for `other_columns`.
Terms expand(const Expression& sum, const std::vector<std::string>& other_columns = {});

/// The right side of `formula`, in which a dot stands for those of `columns` that the left lacks.
Terms expand(const Formula& formula, std::vector<std::string> columns);

}  // namespace credence::detail
