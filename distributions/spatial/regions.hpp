#pragma once

#include <credence/solvers/sparse/sparse_matrix.hpp>
#include <cstdint>
#include <optional>

namespace credence::detail {

/// The upper triangle of the adjacency matrix, with each pair of neighbours once. `owner` names the
/// caller in messages. Without a `size`, the last region is the last that an edge names.
SparseMatrix adjacency_of(const char* owner, const Tensor& edges, std::optional<std::int64_t> size);

/// Regions and their borders. A *component* is a connected set of two or more regions, and an
/// *island* is a region without neighbours.
struct Regions {
  explicit Regions(const SparseMatrix& adjacency);

  /// The symmetric matrix with `diagonal` [..., regions], and `across` [..., edges] for neighbours.
  SparseMatrix matrix(const Tensor& diagonal, const Tensor& across) const;
  /// That with `own_weights` on the diagonal, doubled at each component's last region. This keeps
  /// it well conditioned where it would be singular.
  SparseMatrix pinned(const Tensor& across) const;

  /// The sum of `x` [..., regions] over each component.
  Tensor totals(const Tensor& x) const;
  /// For each region, its component's entry of `x` [..., components], and 0 for an island.
  Tensor by_region(const Tensor& x) const;

  std::int64_t size;
  Tensor from;  ///< the two ends of each edge
  Tensor to;
  Tensor degrees;
  Tensor own_weights;   ///< the degrees, but 1 for an island
  Tensor components;    ///< that of each region; islands have one past the last
  Tensor counts;        ///< of regions in each component, in float64
  Tensor last_regions;  ///< of each component
  Tensor is_bipartite;  ///< for each component
};

}  // namespace credence::detail
