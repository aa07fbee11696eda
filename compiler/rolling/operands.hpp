// What the lanes of a pack read, as arrays.
#pragma once

#include <credence/compiler/rolling/packs.hpp>
#include <vector>

namespace credence::detail::rolling {

/// Marks a term that one sum of a pack lacks and another has.
inline constexpr std::int64_t absent = -2;

struct Operand {
  /// Positions in `Dataflow::uses`. The lanes are the pack's, unless one of the next two says more.
  Grid uses;
  /// A further axis, along which lie many terms of each sum, or parts of each concatenation.
  int block_axis = -1;
  /// For terms that are scattered, the pack's cell that each goes to. The lanes are then a list.
  std::vector<std::int64_t> owners{};
  int first_use = 0;  ///< any one of them; they agree in sign and type
};

/// The operands of `pack`, in order. A statement that stands alone is a pack without axes.
std::vector<Operand> operands_of(const Dataflow& flow, const Packing& packing, const Pack& pack);

}  // namespace credence::detail::rolling
