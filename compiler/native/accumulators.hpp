// Running totals that keep their lanes apart, and combine them only at the end of a loop.
#pragma once

#include <credence/compiler/native/ir.hpp>
#include <credence/tensor/program/primitive.hpp>

namespace credence::detail::ir {

/// `count` totals on the stack, each with the lanes of `kind`, which are a power of two.
class Accumulators {
 public:
  Accumulators(Builder& builder, const Primitive& reduction, Tensor identity, Kind kind,
               std::int64_t count);

  /// Starts every total at the identity.
  void begin() const;
  /// Combines `x`, of any number of lanes, into a total.
  void add(const Value& total, const Value& x) const;
  /// Adds the scalar `x` to one lane of a total; `lane` wraps round.
  void add_to_lane(const Value& total, int lane, const Value& x) const;
  /// Writes the totals to the array `to` of this dtype, or combines them with what is there.
  void end(const Pointer& to, DType dtype, bool overwrites) const;

 private:
  Value identity(int lanes) const;
  Value fold(Value x, int lanes) const;
  Pointer address(const Value& total) const;
  void for_each_total(const std::function<void(const Value&)>& body) const;

  Builder& b_;
  const Primitive& reduction_;
  Tensor identity_;
  Kind kind_;
  std::int64_t count_;
  Pointer slots_;
};

}  // namespace credence::detail::ir
