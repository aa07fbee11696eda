// Which statements are done together.
#pragma once

#include <credence/compiler/rolling/dataflow.hpp>
#include <credence/compiler/rolling/grid.hpp>
#include <vector>

namespace credence::detail::rolling {

/// Statements of one label, one in each lane. None depends on another in the same step.
using Pack = Grid;

/// Packs that depend on each other's earlier steps, in the order in which a step runs them. The
/// first axis of each is the steps.
using Recurrence = std::vector<Pack>;

struct Place {
  int recurrence = -1;
  int pack = -1;  ///< in that recurrence, or else in `Packing::packs`; none if it stands alone
  int cell = 0;
};

struct Packing {
  std::vector<Recurrence> recurrences;
  std::vector<Pack> packs;
  std::vector<Place> places;  ///< of each statement
  /// For each use, a hash of the expression that it reads. A sum adds terms of one key together.
  std::vector<std::uint64_t> keys;
  std::int64_t rolled = 0;  ///< how many statements and terms no longer stand alone
};

Packing find_packs(const Dataflow& flow);

/// For each statement, the first of its recurrence or pack, or else itself.
std::vector<int> leaders(const Packing& packing);

/// The distinct `units`, which are `leaders`. Each follows what it reads, and otherwise they keep
/// their order.
std::vector<int> in_running_order(const Dataflow& flow, const std::vector<int>& units);

/// Calls `visit(cell, statement)` for each lane of `pack` that is no hole.
template <class Visit>
void for_each_member(const Pack& pack, Visit visit) {
  for (int cell = 0; cell < std::ssize(pack.cells); ++cell) {
    if (pack.cells[cell] != hole) visit(cell, static_cast<int>(pack.cells[cell]));
  }
}

/// One of the statements in `pack`.
inline int any_member(const Pack& pack) {
  return static_cast<int>(
      *std::ranges::find_if(pack.cells, [](auto cell) { return cell != hole; }));
}

}  // namespace credence::detail::rolling
