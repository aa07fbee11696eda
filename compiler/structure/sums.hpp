// Sums over rows of data, in the cheapest way that their normal form allows.
#pragma once

#include <credence/compiler/structure/row_form.hpp>

namespace credence::detail {

/// What the rewritten program relies on being finite, as one total.
class FiniteTotal {
 public:
  /// Notes the scalar `x`, and gives it back.
  Tensor require(const Tensor& x);
  Tensor total() const;

 private:
  std::optional<Tensor> total_;
};

class RowSums {
 public:
  RowSums(DataValues& data, FiniteTotal& finite) : data_(data), finite_(finite) {}

  /// The sum of all the elements of the float64 `x`, if there is a better way than as written.
  std::optional<Tensor> improved(const Tensor& x);
  /// The same, if work on the rows can be done once for all: affine functions and their squares
  /// are reduced to sufficient statistics, and equal rows are counted.
  std::optional<Tensor> reduced(const Tensor& x);
  /// The sum in the best way.
  Tensor total(const Tensor& x);

 private:
  std::optional<Tensor> improved(const Tensor& x, TraversalBudget& budget);
  std::optional<Tensor> of_parts(const Tensor& x, TraversalBudget& budget);

  DataValues& data_;
  FiniteTotal& finite_;
};

}  // namespace credence::detail
