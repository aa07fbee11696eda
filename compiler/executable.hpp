#pragma once

#include <credence/compiler/backend.hpp>
#include <credence/compiler/runner.hpp>
#include <credence/tensor/program/program.hpp>
#include <memory>
#include <span>
#include <vector>

namespace credence::detail {

/// A compiled program, with its data bound. Copies share the code, and any thread may run it.
class Executable {
 public:
  /// Compiles `program`, whose first inputs are `data` and whose constants are all concrete.
  Executable(const Program& program, const Tensors& data, Backend backend);

  /// The same code on other data of the same types. Only the prelude runs again.
  Executable bind(const Tensors& data) const;

  Tensors operator()(std::span<const Tensor> inputs) const;

  /// Runs on the caller's memory, as described for `Frame`.
  void run(const void* const* inputs, void* const* outputs, void* workspace) const {
    runner_->run({bound_addresses_.data(), inputs, outputs, workspace});
  }
  const std::vector<Type>& result_types() const;
  std::size_t workspace_bytes() const;
  /// Roughly how many nanoseconds a call takes as native code.
  double cost() const;

  /// Which part does not run as native code, and why. Empty if all of it does.
  std::string why_not_native() const { return runner_->why_not_native(); }

  /// Every stage but the traced program, which is not kept.
  Explanation explain() const;

 private:
  struct Code;

  Executable(std::shared_ptr<const Code> code, const Tensors& data);

  std::shared_ptr<const Code> code_;
  const Runner* runner_;  // that of `code_`
  Tensors bound_;
  std::vector<const void*> bound_addresses_;
};

}  // namespace credence::detail
