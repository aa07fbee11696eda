#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace credence {

/// What runs a traced program.
enum class Backend : std::uint8_t {
  automatic,    ///< native code where the library has it
  native,       ///< the same, but a `ValueError` in a build without LLVM
  interpreter,  ///< the eager kernels, one node after another
};

/// Whether the library was built with LLVM.
bool has_native_backend();

/// A program at each stage of compilation, as text for people to read.
struct Explanation {
  std::string traced;     ///< as it was recorded
  std::string prelude;    ///< the work on data and constants alone, which runs once
  std::string optimized;  ///< what is left to do at each call, after the passes
  std::string loops;      ///< what of that is not native code and why, then how it is fused
  std::string llvm_ir;    ///< empty for the interpreter
};

/// Prints every stage but the LLVM IR.
std::ostream& operator<<(std::ostream& out, const Explanation& explanation);

}  // namespace credence
