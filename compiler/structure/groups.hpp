// Rows of data that an index sorts into groups, and what the prelude makes of them.
#pragma once

#include <credence/compiler/structure/data_values.hpp>

namespace credence::detail {

struct Grouping {
  Tensor index;  ///< int64 data, with the group of each row
  std::int64_t count = 1;
};

/// A group for each distinct row of the data `keys`, each of which is [rows] or [rows, k]. None if
/// there are over `most`. Some empty groups are added, so that similar data gives the same count.
std::optional<Grouping> distinct_rows(const Tensors& keys, std::int64_t most, DataValues& data);

/// For each group, the row with the greatest of the float64 `weights`, or 0 if it has no rows.
/// Here and below, a row whose index is `grouping.count` is left out.
Tensor heaviest_rows(const Grouping& grouping, const Tensor& weights);

/// The sums of the data [rows, k] in each group, as [k, groups].
Tensor sums_by_group(const Grouping& grouping, const Tensor& columns);

/// R of the QR factorisation of a design matrix, in which each group has columns of its own, and
/// then all share the others.
struct TriangularFactors {
  Tensor own;     ///< [own, own + shared, groups]
  Tensor shared;  ///< [shared, shared]
};

/// The columns are one of ones, then those of `blocks`, which are float64 data [rows, any].
TriangularFactors reduce_rows(const Grouping& grouping, const Tensors& blocks, std::int64_t own);

/// The rows, arranged so that those of one column belong to one group.
struct Segments {
  Tensor rows;    ///< [length, columns]; padding repeats a row of its column
  Tensor inside;  ///< false for padding
};

Segments segment_rows(const Grouping& grouping, std::int64_t length);

}  // namespace credence::detail
