#include <credence/compiler/executable.hpp>
#include <credence/compiler/native/subroutines.hpp>
#include <credence/solvers/driver.hpp>

namespace credence::detail::ir {
namespace {

class CompiledSubroutine final : public Subroutine {
 public:
  explicit CompiledSubroutine(const Program& program) : code_(program, {}, Backend::automatic) {}

  std::size_t workspace_bytes() const override { return code_.workspace_bytes(); }

  void run(const void* const* inputs, void* const* outputs, void* workspace) const override {
    code_.run(inputs, outputs, workspace);
  }

 private:
  Executable code_;
};

}  // namespace

void run_kernel(const KernelCall& call) {
  if (!is_driver(call.primitive)) return call.primitive.kernel(call);
  run_driver(call, [](const Body& program) -> std::unique_ptr<const Subroutine> {
    return std::make_unique<CompiledSubroutine>(*program);
  });
}

}  // namespace credence::detail::ir
