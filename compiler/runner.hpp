// What a back end makes of a program.
#pragma once

#include <credence/compiler/backend.hpp>
#include <credence/tensor/program/program.hpp>
#include <memory>
#include <string>

namespace credence::detail {

/// The addresses of the row-major elements that one run reads and writes. None may overlap an
/// output or the workspace.
struct Frame {
  const void* const* bound;   ///< the program's first inputs, after `Runner::lay_out`
  const void* const* inputs;  ///< the rest
  void* const* outputs;
  void* workspace;  ///< `workspace_bytes()` from `allocate_bytes`
};

/// Runs one program, from any number of threads. The program must outlive it.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual std::size_t workspace_bytes() const = 0;
  /// Throws what the program would throw eagerly.
  virtual void run(const Frame& frame) const = 0;
  /// Fills in the stages that belong to the back end.
  virtual void explain(Explanation& explanation) const = 0;
  /// What `Frame::bound` must point to, given the program's first inputs.
  virtual Tensors lay_out(Tensors bound) const { return bound; }
  /// Which part of the program does not run as native code, and why. Empty if all of it does.
  virtual std::string why_not_native() const = 0;
};

std::unique_ptr<const Runner> make_runner(const Program& program, int bound_inputs,
                                          Backend backend);
std::unique_ptr<const Runner> make_interpreting_runner(const Program& program, int bound_inputs,
                                                       std::string reason);
std::unique_ptr<const Runner> make_native_runner(const Program& program, int bound_inputs);

}  // namespace credence::detail
