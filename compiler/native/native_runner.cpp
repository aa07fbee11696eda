#include <atomic>
#include <credence/compiler/loops/cost.hpp>
#include <credence/compiler/native/jit.hpp>
#include <credence/compiler/native/lowerings.hpp>
#include <credence/compiler/native/module.hpp>
#include <credence/compiler/native/process_state.hpp>
#include <credence/compiler/native/subroutines.hpp>
#include <credence/compiler/runner.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <exception>

namespace credence::detail {
namespace {

class NativeRunner final : public Runner {
 public:
  NativeRunner(const Program& program, int bound_inputs)
      : plan_(make_plan(program, {ir::is_inlinable, ir::host_vector_bytes()}, bound_inputs)),
        module_(ir::write_module(plan_, bound_inputs, ir::host_vector_bytes())),
        code_(ir::load_module(module_.text)) {}

  bool is_loaded() const { return code_ != nullptr; }

  std::size_t workspace_bytes() const override { return plan_.workspace_bytes; }

  void run(const Frame& frame) const override {
    const DefaultFloatingPoint arithmetic;
    Context context{module_.sites, nullptr};
    const auto entry = reinterpret_cast<ir::Entry>(code_.get());
    if (entry(frame.bound, frame.inputs, frame.outputs, frame.workspace, call_kernel, &context) !=
        0) {
      std::rethrow_exception(context.failure);
    }
  }

  void explain(Explanation& explanation) const override {
    explanation.loops = to_string(plan_);
    explanation.llvm_ir = module_.text;
  }

  Tensors lay_out(Tensors bound) const override {
    for (const Packing& packing : plan_.packings) {
      bound.push_back(pack(packing, bound[packing.input]));
    }
    return bound;
  }

  std::string why_not_native() const override { return describe_slow_calls(plan_); }

 private:
  struct Context {
    const std::vector<ir::KernelSite>& sites;
    std::exception_ptr failure;
    std::atomic_flag has_failed{};  // the blocks of a loop may fail on several threads
  };

  static int call_kernel(void* opaque, int number, void* const* addresses) noexcept {
    Context& context = *static_cast<Context*>(opaque);
    const auto& [node, inputs, outputs] = context.sites[number];
    try {
      ir::run_kernel({{*node->primitive, node->attributes()},
                      inputs,
                      outputs,
                      addresses,
                      addresses + inputs.size()});
      return 0;
    } catch (...) {
      if (!context.has_failed.test_and_set()) context.failure = std::current_exception();
      return 1;
    }
  }

  Plan plan_;
  ir::Module module_;
  std::shared_ptr<void> code_;
};

}  // namespace

std::unique_ptr<const Runner> make_native_runner(const Program& program, int bound_inputs) {
  auto runner = std::make_unique<NativeRunner>(program, bound_inputs);
  if (runner->is_loaded()) return runner;
  return make_interpreting_runner(program, bound_inputs,
                                  ir::why_no_code().value_or("no code could be made"));
}

}  // namespace credence::detail
