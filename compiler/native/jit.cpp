#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <atomic>
#include <credence/compiler/lru_cache.hpp>
#include <credence/compiler/native/jit.hpp>
#include <credence/compiler/native/process_state.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/memory_limit.hpp>

namespace credence::detail::ir {
namespace {

// The IR is already vectorised and fused. What remains is to keep small buffers in registers, and
// to clean up after that.
constexpr const char* pipeline =
    "function(sroa,early-cse<memssa>,instsimplify,simplifycfg,loop-mssa(licm),"
    "early-cse<memssa>,dse,adce)";

// The cache spares a program that is traced again its compile time, 0.02 to 0.28 s for the
// benchmark models. Its bound keeps memory flat in a process that compiles and discards thousands.
constexpr std::size_t modules_kept = 64;

// LLVM ends the process if it runs out of memory, so there must be room before it starts. These
// estimate its needs: a fixed part for the target and the passes, and a part for each byte of IR.
constexpr double llvm_fixed_bytes = 16e6;
constexpr double llvm_bytes_per_ir_byte = 100;

template <auto Dispose, class T>
auto owned(T* pointer) {
  return std::unique_ptr<T, decltype([](T* object) { Dispose(object); })>(pointer);
}

std::string take_message(char* message) {
  return message != nullptr ? owned<LLVMDisposeMessage>(message).get() : "";
}

[[noreturn]] void report(const char* stage, const std::string& message) {
  fail<GraphError>(
      "The native back end failed to {}: {}\nThis is a fault in credence or in this machine's "
      "set-up. Backend::interpreter avoids it.",
      stage, message);
}

void require(const char* stage, LLVMErrorRef error) {
  if (error != nullptr) {
    report(stage, owned<LLVMDisposeErrorMessage>(LLVMGetErrorMessage(error)).get());
  }
}

class Jit {
 public:
  Jit()
      : cpu_(take_message(LLVMGetHostCPUName())),
        features_(take_message(LLVMGetHostCPUFeatures())) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    require("start", LLVMOrcCreateLLJIT(&jit_, nullptr));
    // For memcpy, and for rounding functions on CPUs without an instruction for them.
    LLVMOrcDefinitionGeneratorRef process = nullptr;
    require("start", LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
                         &process, LLVMOrcLLJITGetGlobalPrefix(jit_), nullptr, nullptr));
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit_), process);
  }

  int vector_bytes() const {
    const auto has = [&](const char* feature) {
      return features_.find(feature) != std::string::npos;
    };
    if (has("+avx512dq")) return 64;
    return has("+avx2") ? 32 : 16;
  }

  std::shared_ptr<void> load(const std::string& text) {
    if (std::shared_ptr<void> code = cache_.find(text)) return code;
    if (const std::optional<std::string> reason = why_no_code()) return decline(*reason);
    require_room(llvm_fixed_bytes + (llvm_bytes_per_ir_byte * static_cast<double>(text.size())),
                 "compiling a program");
    const std::string name = fmt::format("credence_{}", next_name_++);
    const std::shared_ptr<void> code = link(compile(text, name), name);
    watch_for_exit();
    cache_.insert(text, code);
    return code;
  }

 private:
  std::shared_ptr<void> decline(const std::string& reason) {
    if (!has_declined_.test_and_set()) {
      log_message(LogKind::warning,
                  fmt::format("No native code can be made, since {}. Programs are interpreted, "
                              "which is much slower.",
                              reason));
    }
    return nullptr;
  }

  auto make_machine() const {
    const char* triple = LLVMOrcLLJITGetTripleString(jit_);
    LLVMTargetRef target = nullptr;
    char* message = nullptr;
    if (LLVMGetTargetFromTriple(triple, &target, &message) != 0) {
      report("start", take_message(message));
    }
    return owned<LLVMDisposeTargetMachine>(
        LLVMCreateTargetMachine(target, triple, cpu_.c_str(), features_.c_str(),
                                LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall));
  }

  // Each call has its own context and target machine, so threads compile side by side.
  LLVMMemoryBufferRef compile(const std::string& text, const std::string& name) const {
    const auto context = owned<LLVMContextDispose>(LLVMContextCreate());
    LLVMModuleRef parsed = nullptr;
    char* message = nullptr;
    LLVMMemoryBufferRef source =
        LLVMCreateMemoryBufferWithMemoryRange(text.c_str(), text.size(), "program", 1);
    if (LLVMParseIRInContext(context.get(), source, &parsed, &message) != 0) {
      report("parse its code", take_message(message));
    }
    const auto module = owned<LLVMDisposeModule>(parsed);
    const bool broken = LLVMVerifyModule(parsed, LLVMReturnStatusAction, &message) != 0;
    if (const std::string why = take_message(message); broken) report("verify its code", why);
    LLVMSetValueName2(LLVMGetNamedFunction(parsed, "main"), name.c_str(), name.size());
    LLVMSetTarget(parsed, LLVMOrcLLJITGetTripleString(jit_));
    LLVMSetDataLayout(parsed, LLVMOrcLLJITGetDataLayoutStr(jit_));

    const auto machine = make_machine();
    const auto options = owned<LLVMDisposePassBuilderOptions>(LLVMCreatePassBuilderOptions());
    require("optimise", LLVMRunPasses(parsed, pipeline, machine.get(), options.get()));
    LLVMMemoryBufferRef object = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), parsed, LLVMObjectFile, &message,
                                            &object) != 0) {
      report("generate code", take_message(message));
    }
    return object;
  }

  std::shared_ptr<void> link(LLVMMemoryBufferRef object, const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<LLVMOrcOpaqueResourceTracker> tracker(
        LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit_)),
        [this](LLVMOrcResourceTrackerRef code) { unload(code); });
    require("link", LLVMOrcLLJITAddObjectFileWithRT(jit_, tracker.get(), object));
    LLVMOrcExecutorAddress address = 0;
    require("link", LLVMOrcLLJITLookup(jit_, &address, name.c_str()));
    return {tracker, reinterpret_cast<void*>(address)};  // NOLINT(performance-no-int-to-ptr)
  }

  void unload(LLVMOrcResourceTrackerRef code) {
    if (is_exiting()) return;
    const std::scoped_lock lock(mutex_);
    LLVMConsumeError(LLVMOrcResourceTrackerRemove(code));
    LLVMOrcReleaseResourceTracker(code);
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit_)));
  }

  std::string cpu_;
  std::string features_;
  LLVMOrcLLJITRef jit_ = nullptr;
  std::recursive_mutex mutex_;
  std::atomic<std::uint64_t> next_name_ = 0;
  std::atomic_flag has_declined_;
  LruCache<void> cache_{modules_kept};
};

// Never destroyed, so that a program's static objects may hold compiled code until the very end.
Jit& jit() {
  static Jit& instance = *new Jit();
  return instance;
}

}  // namespace

int host_vector_bytes() { return jit().vector_bytes(); }

std::shared_ptr<void> load_module(const std::string& text) { return jit().load(text); }

}  // namespace credence::detail::ir
