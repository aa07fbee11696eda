#pragma once

#include <credence/autodiff/state/stored_value.hpp>
#include <credence/compiler/devices.hpp>
#include <credence/compiler/passes/passes.hpp>

namespace credence::detail {

/// A program after the passes, with the results of its prelude on `data`.
struct PreparedProgram {
  PreparedProgram(const Program& program, const Tensors& data);

  Staged stages;
  Tensors bound;
};

/// A program that runs on an accelerator, as an `Executable` does on the CPU. The host does the
/// work on data alone, once, and then only those ops that the device lacks. Each replica uses its
/// own device. Copies share their code, and any thread may run them.
class AcceleratedProgram {
 public:
  /// The first inputs of `program` are `data`, and its constants are all concrete.
  AcceleratedProgram(const Program& program, const Tensors& data, const Device& device);

  /// It returns when the device has finished, but leaves the results there. It throws what the CPU
  /// would, or a `DeviceError`.
  StoredValues operator()(const StoredValues& inputs) const;

  Explanation explain() const;

 private:
  class Placed;

  std::string prelude_;
  StoredValues bound_;
  std::shared_ptr<Placed> main_;
};

}  // namespace credence::detail
