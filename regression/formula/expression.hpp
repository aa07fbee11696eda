// The syntax of formulas, which is that of R's expressions.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace credence::detail {

struct Expression {
  /// A chain is two or more operands with operators of one precedence between them, so that a long
  /// sum is not a deep tree.
  enum class Kind : std::uint8_t { number, name, string, call, parentheses, unary, chain };

  Kind kind = Kind::number;
  std::string text{};  ///< the name, string, function or unary operator
  double number = 0;
  std::vector<Expression> operands{};
  /// For each operand, the operator before it in a chain, or its keyword in a call; or else empty.
  std::vector<std::string> tags{};
  std::shared_ptr<const std::string> source{};  ///< the whole formula
  std::size_t at = 0;                           ///< where in that it starts, in bytes

  bool is_call(std::string_view function) const { return kind == Kind::call && text == function; }
  /// Whether it is a chain whose first operator is `first`.
  bool is_chain(std::string_view first) const { return kind == Kind::chain && tags[1] == first; }
  /// Whether it stands for a column, where a column is due.
  bool is_name() const { return kind == Kind::name || kind == Kind::string; }

  /// Throws a `ValueError` that points at this place in the formula.
  [[noreturn]] void reject(const std::string& problem) const;

  /// The arguments of a call in the order of `parameters`, matched by keyword and then by position.
  /// The first `required` must be given, and any other that is not is null.
  std::vector<const Expression*> arguments(const std::vector<std::string_view>& parameters,
                                           std::size_t required = 1) const;
};

struct Formula {
  std::optional<Expression> response;
  Expression predictors;
};

/// The limits are a million bytes, and 50 levels of nesting.
Formula parse_formula(std::string_view text);

/// As R would print it, which is how it names columns.
std::string to_string(const Expression& expression);

/// Each name in it, in order, with repeats.
std::vector<std::string> names_in(const Expression& expression);

}  // namespace credence::detail
