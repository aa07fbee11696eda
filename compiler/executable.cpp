#include <credence/compiler/executable.hpp>
#include <credence/compiler/loops/cost.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/scans.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence::detail {
namespace {

// Borrows this thread's workspace, which grows to fit the largest program that the thread has run.
class Workspace {
 public:
  explicit Workspace(std::size_t bytes) : block_(std::exchange(spare(), {})) {
    if (block_.bytes < bytes) block_ = {allocate_bytes(bytes), bytes};
  }
  ~Workspace() { spare() = std::move(block_); }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  void* get() const { return block_.memory.get(); }

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::size_t bytes = 0;
  };

  static Block& spare() {
    thread_local Block block;
    return block;
  }

  Block block_;
};

}  // namespace

struct Executable::Code {
  Code(const Program& program, int bound_inputs, Backend backend)
      : result_types(program.types_of(program.outputs)) {
    const DefaultFloatingPoint arithmetic;
    const Program lean_scans =
        look_ahead_in_scans(undo_histories(distribute_scans(remove_dead_code(program))));
    Simplified simplified = simplify(lean_scans, bound_inputs);
    arrays = std::move(simplified.arrays);
    stages = split_stages(simplified.program, static_cast<int>(arrays.size()) + bound_inputs);
    runner = make_runner(stages.main, static_cast<int>(stages.prelude.outputs.size()), backend);
  }

  std::vector<Type> result_types;
  Tensors arrays;
  Staged stages;
  std::unique_ptr<const Runner> runner;
};

Executable::Executable(const Program& program, const Tensors& data, Backend backend)
    : Executable(std::make_shared<const Code>(program, static_cast<int>(data.size()), backend),
                 data) {}

Executable::Executable(std::shared_ptr<const Code> code, const Tensors& data)
    : code_(std::move(code)),
      runner_(code_->runner.get()),
      bound_(runner_->lay_out(interpret(code_->stages.prelude, joined(code_->arrays, data)))) {
  for (const Tensor& x : bound_) bound_addresses_.push_back(x.impl().data);
}

Executable Executable::bind(const Tensors& data) const { return {code_, data}; }

Tensors Executable::operator()(std::span<const Tensor> inputs) const {
  // Most functions have fewer inputs and results than this, and their lists then need no heap.
  constexpr int inline_addresses = 8;
  SmallVector<const void*, inline_addresses> sources;
  for (const Tensor& x : inputs) sources.push_back(x.impl().data);
  SmallVector<void*, inline_addresses> targets;
  Tensors results;
  results.reserve(code_->result_types.size());
  for (const Type& type : code_->result_types) {
    Fresh fresh = allocate(type);
    targets.push_back(fresh.data);
    results.push_back(std::move(fresh.tensor));
  }
  run(sources.begin(), targets.begin(), Workspace(workspace_bytes()).get());
  return results;
}

const std::vector<Type>& Executable::result_types() const { return code_->result_types; }

std::size_t Executable::workspace_bytes() const { return code_->runner->workspace_bytes(); }

double Executable::cost() const { return estimated_cost(code_->stages.main); }

Explanation Executable::explain() const {
  Explanation explanation{.prelude = to_string(code_->stages.prelude),
                          .optimized = to_string(code_->stages.main)};
  code_->runner->explain(explanation);
  if (const std::string why = why_not_native(); !why.empty()) {
    explanation.loops.insert(0, why + "\n");
  }
  return explanation;
}

}  // namespace credence::detail
