// Lets a pass choose by the values of the data, and keeps the result right when data is bound anew.
#pragma once

#include <credence/compiler/structure/producer.hpp>
#include <credence/tensor/error.hpp>
#include <unordered_map>

namespace credence::detail {

/// Thrown by the prelude of a program when new data would have led to another program.
class OtherStructure : public Error {
 public:
  OtherStructure() : Error("The data has another structure than the program was compiled for.") {}
};

/// The values of the bound inputs of a trace.
class DataValues {
 public:
  /// `data` are those of the first inputs of `trace`.
  DataValues(const Trace& trace, const Tensors& data);

  /// The concrete value of the data `x`. It records a guard, which throws `OtherStructure` if that
  /// changes. So the code is a function of the data alone, and not of what was bound before.
  Tensor decide(const Tensor& x);
  /// Whether the truth values `x` all hold, decided likewise.
  bool holds(const Tensor& x);

 private:
  Tensor evaluated(ValueId wanted);

  const Trace& trace_;
  std::unordered_map<ValueId, Tensor> values_;
  std::unordered_map<ValueId, Tensor> decided_;
};

}  // namespace credence::detail
