// Vectors that do not fill their registers, and the transposition of several.
#pragma once

#include <credence/compiler/native/ir.hpp>

namespace credence::detail::ir {

/// The next power of two.
int padded_lanes(std::int64_t lanes);
/// `count` lanes of `x` from `start` on.
Value some_lanes(const Value& x, int start, int count);
/// `x` followed by lanes of `filler`, which is of its kind, up to `lanes` in all.
Value widened(const Value& x, const Value& filler, int lanes);
/// The lanes of `a` and then those of `b`, which is of its kind.
Value both(const Value& a, const Value& b);

/// `Builder::load` and `Builder::store`, but under a mask where the CPU has masks and the last
/// register would otherwise be moved in several parts.
Value load_masked(Builder& builder, const Pointer& from, Kind kind, int vector_bytes);
void store_masked(const Pointer& to, const Value& x, int vector_bytes);

/// A value that loops change. It is padded, since LLVM keeps only whole vectors in registers.
class Cell {
 public:
  explicit Cell(const Value& first);

  Value get() const;
  void set(const Value& x) const;
  /// For a truth value: makes it false unless all of `truths` hold.
  void require(const Value& truths) const { set(get() & all_lanes(truths)); }

 private:
  Builder* b_;
  Kind kind_;
  Pointer slot_;
};

/// The columns of the matrix that has these rows. Both of its sizes are powers of two.
std::vector<Value> transposed(const std::vector<Value>& rows);

}  // namespace credence::detail::ir
