#pragma once

#include <credence/io/table/table.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

/// The design matrix of one of R's formulas, such as "~ a * b + poly(x, 2)". It keeps the levels,
/// knots and scales of its first table, and so encodes new rows as it did those.
class Design {
 public:
  /// A mistake in the formula, a missing value or collinear columns is a `ValueError`.
  Design(std::string_view formula, const Table& table);

  /// With the names and order of R's `model.matrix`.
  const std::vector<std::string>& columns() const;
  /// float64 [rows, columns]. A missing value or an unseen level is a `ValueError`.
  Tensor matrix(const Table& table) const;
  /// The sum of the `offset` terms, as [rows].
  Tensor offset(const Table& table) const;
  /// The left side of the formula, as [rows]: numbers, or the positions of levels.
  Tensor response(const Table& table) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace credence
