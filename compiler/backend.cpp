#include <credence/compiler/backend.hpp>
#include <credence/compiler/runner.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <ostream>

namespace credence {

bool has_native_backend() { return CREDENCE_LLVM != 0; }

std::unique_ptr<const detail::Runner> detail::make_runner(const Program& program, int bound_inputs,
                                                          Backend backend) {
  if (backend == Backend::interpreter) {
    return make_interpreting_runner(program, bound_inputs, "Backend::interpreter was chosen");
  }
#if CREDENCE_LLVM
  return make_native_runner(program, bound_inputs);
#else
  if (backend == Backend::native) {
    fail<ValueError>(
        "Backend::native: this build of credence has no LLVM. Use Backend::automatic.");
  }
  return make_interpreting_runner(program, bound_inputs, "this build of credence has no LLVM");
#endif
}

std::ostream& operator<<(std::ostream& out, const Explanation& explanation) {
  out << "# Traced\n" << explanation.traced << "\n# Run once\n" << explanation.prelude;
  out << "\n# Run at each call\n" << explanation.optimized;
  return explanation.loops.empty() ? out : out << "\n# Fused loops\n" << explanation.loops;
}

}  // namespace credence
