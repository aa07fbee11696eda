// Forward mode pushes tangents along a tape. Reverse mode records that push as a linear program,
// and transposes it.
#pragma once

#include <credence/tensor/program/trace.hpp>
#include <map>
#include <string>

namespace credence::detail {

/// One run of a function: its program, and what every value in it came to.
struct Tape {
  Program program;
  Tensors values;

  /// Runs `f`, watching all of `inputs`.
  static Tape record(const std::string& name, const FlatFunction& f, const Tensors& inputs);

  Tensors outputs() const;
  /// The tangents of the outputs, given those of the inputs.
  Tangents push(const Tangents& tangents) const;
};

/// The tangent of every value of `program` that `roots` need. `seeds`, which has an entry for each
/// value, adds to them.
Tangents push_tangents(const Program& program, const Tensors& values, Tangents seeds,
                       const std::vector<ValueId>& roots);

/// The cotangents of the values at `sources`, given that of the one at `target`. They are absent
/// where that does not depend on them.
Tangents pull_cotangents(const Program& program, const Tensors& values,
                         const std::vector<ValueId>& sources, ValueId target,
                         const Tensor& cotangent);

/// The tangents of the outputs of `program` at `inputs`.
Tangents push_through(const Program& program, const Tensors& inputs, const Tangents& tangents);
/// The same where some values are `known` already. The derivative then reads those, and not what
/// they are computed from.
Tangents push_through(const Program& program, const Tensors& inputs, const Tangents& tangents,
                      const std::map<ValueId, Tensor>& known);

/// The cotangents of the inputs of `program`, which is linear in those that `known` leaves out.
Tangents transpose_program(const Program& program, const Tangents& known,
                           const Tangents& cotangents);

}  // namespace credence::detail
