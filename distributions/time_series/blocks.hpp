// A matrix as a grid of tensors: one for the whole, or one for each entry. Arithmetic on separate
// entries compiles to scalar code, or to loops over the batch, and leaves out the products with
// entries that are known to be 0.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <functional>
#include <tuple>
#include <vector>

namespace credence::detail {

struct Blocks {
  std::vector<Tensors> grid;  ///< of matrices, by row
  auto fields() { return std::tie(grid); }

  static Blocks of(const Tensor& matrix, bool by_entry);

  Tensor whole() const;
  Blocks map(const std::function<Tensor(const Tensor&)>& f) const;
  /// `f` of each block and the same one of `other`.
  Blocks zip(const Blocks& other, Tensor (*f)(const Tensor&, const Tensor&)) const;
  Blocks transposed() const;
  /// With the blocks above the diagonal taken from those below it.
  Blocks mirrored() const;
  /// As a column.
  Blocks diagonal() const;
};

Blocks operator+(const Blocks& a, const Blocks& b);
Blocks operator-(const Blocks& a, const Blocks& b);
/// The matrix product.
Blocks operator*(const Blocks& a, const Blocks& b);

}  // namespace credence::detail
