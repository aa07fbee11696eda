// Products of a matrix of data with unknowns.
#pragma once

#include <credence/compiler/structure/sums.hpp>

namespace credence::detail {

/// The data [rows, k] on the left of a product, and the unknowns [k, n] on its right.
struct DataProduct {
  Tensor matrix;
  Tensor weights;
  bool is_transposed = false;  ///< the node that it stands for gives its transpose
};

/// If `node` is such a float64 product, or the sums of a matrix times a vector along one axis.
std::optional<DataProduct> as_data_product(const Node& node, const Tensors& operands);

/// The product, with lookups for the columns that are mostly 0, such as indicators of groups. None
/// unless that saves work. It relies on the weights being finite, as they meet no zeros.
/// Unless it `may_reorder` a sum, each row must have only one term.
std::optional<Tensor> product_by_lookups(const DataProduct& product, DataValues& data,
                                         FiniteTotal& finite, bool may_reorder);

}  // namespace credence::detail
