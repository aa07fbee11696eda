#pragma once

#include <credence/compiler/native/ir.hpp>

namespace credence::detail::ir {

/// Moves rows of adjacent elements, one for each lane of a strip, to or from a tile. It takes
/// squares of a register's width, and transposes them by shuffles.
struct TransposingStage {
  Builder& builder;
  int vector_bytes;
  DType dtype;
  int lanes;
  std::int64_t columns;
  Pointer tile;
  int pitch;
  std::function<Pointer(const Value& lane)> row;

  void load_tile() const;
  /// Overwrites the rows, or adds to them one after another.
  void store_tile(bool adds) const;
};

}  // namespace credence::detail::ir
