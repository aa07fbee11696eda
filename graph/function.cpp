#include <algorithm>
#include <atomic>
#include <credence/autodiff/state/graph_state.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/compiler/executable.hpp>
#include <credence/compiler/lru_cache.hpp>
#include <credence/compiler/pjrt/accelerated_program.hpp>
#include <credence/compiler/placement.hpp>
#include <credence/compiler/rolling/rolling.hpp>
#include <credence/graph/function.hpp>
#include <credence/replicas/collectives.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <mutex>

namespace credence {
namespace {

std::atomic<bool> eager_functions = false;

}  // namespace

void run_functions_eagerly(bool on) { eager_functions = on; }

bool functions_run_eagerly() { return eager_functions.load(std::memory_order_relaxed); }

}  // namespace credence

namespace credence::detail {

// One signature's program. It is compiled only once it is called on concrete tensors.
class TracedFunction {
 public:
  TracedFunction(Program program, std::shared_ptr<const void> like, const VariableFrame& frame,
                 const Placement& placement)
      : program_(std::move(program)),
        like_(std::move(like)),
        read_(frame.inputs()),
        written_(frame.written()),
        opaque_(std::ranges::any_of(program_.nodes, &Node::is_opaque) ||
                std::ranges::any_of(program_.types, has_symbol, &Type::shape)),
        closed_(std::ranges::all_of(program_.constants, is_concrete, &Constant::value)),
        accelerator_(accelerator_for(placement)) {}

  const Program& program() const { return program_; }
  const std::shared_ptr<const void>& like() const { return like_; }
  /// Whether it captured no tensor of an enclosing trace, and so outlives that.
  bool is_closed() const { return closed_; }

  /// The variables that it reads follow the arguments, and those that it writes follow the results.
  Tensors run(Tensors inputs, const FunctionOptions& options) {
    const EffectGroup group(written_);
    WriteLock lock;
    lock_variables(lock, written_);
    const bool may_run = closed_ && !(opaque_ && symbolic_trace() != nullptr);
    if (may_run && accelerator_) {
      if (std::optional<Tensors> results = run_accelerated(inputs, options)) {
        return group.attach(std::move(*results));
      }
    }
    for (const Variable& variable : read_) inputs.push_back(variable.read());
    const bool now = may_run && std::ranges::all_of(inputs, is_concrete);
    Tensors results = now ? executable(options)(inputs) : interpret(program_, inputs);
    const std::size_t count = results.size() - written_.size();
    for (std::size_t i = 0; i < written_.size(); ++i) {
      write_variable(written_[i], now ? results[count + i] : stop_gradient(results[count + i]));
    }
    results.resize(count);
    return group.attach(std::move(results));
  }

  Explanation explain(const FunctionOptions& options) {
    return accelerator_ ? accelerated(options).explain() : executable(options).explain();
  }

 private:
  // None if some input belongs to a trace.
  std::optional<Tensors> run_accelerated(const Tensors& arguments, const FunctionOptions& options) {
    StoredValues inputs(arguments.begin(), arguments.end());
    for (const Variable& variable : read_) inputs.push_back(read_stored(variable));
    const auto is_traced = [](const StoredValue& x) {
      return !x.array() && !is_concrete(x.tensor());
    };
    if (std::ranges::any_of(inputs, is_traced)) return std::nullopt;
    const StoredValues outputs = accelerated(options)(inputs);
    const std::size_t count = outputs.size() - written_.size();
    Tensors results = tensors_of(part(outputs, 0, count));  // which may fail, and so comes first
    for (std::size_t i = 0; i < written_.size(); ++i) write_stored(written_[i], outputs[count + i]);
    return results;
  }

  const AcceleratedProgram& accelerated(const FunctionOptions& options) {
    const std::scoped_lock lock(mutex_);
    if (!accelerated_) {
      place(program_, options.placement, options.backend, options.name);
      accelerated_.emplace(roll_loops(program_, 0), Tensors(), accelerator_.value());
    }
    return *accelerated_;
  }

  const Executable& executable(const FunctionOptions& options) {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (!executable_) {
        const Backend backend = place(program_, options.placement, options.backend, options.name);
        executable_ = std::make_unique<Executable>(roll_loops(program_, 0), Tensors(), backend);
      }
      ready_.store(true, std::memory_order_release);
    }
    return *executable_;
  }

  Program program_;
  std::shared_ptr<const void> like_;
  std::vector<Variable> read_;
  std::vector<Variable> written_;
  bool opaque_;  // whether it depends on more than its inputs
  bool closed_;
  std::optional<Device> accelerator_;
  std::mutex mutex_;
  std::atomic<bool> ready_ = false;
  std::unique_ptr<const Executable> executable_;
  std::optional<AcceleratedProgram> accelerated_;
};

namespace {

template <class T>
void append_bytes(std::string& key, T value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void write_signature(std::string& key, const std::type_info& type, const Flattened& arguments) {
  key.clear();
  append_bytes(key, reinterpret_cast<std::uintptr_t>(&type));
  append_bytes(key, arguments.leaves.size());
  append_bytes(key, replica_count());
  for (const Tensor& leaf : arguments.leaves) {
    const Type& own = type_of(leaf);
    append_bytes(key,
                 (own.shape.ndim() * 16) + (2 * static_cast<int>(own.dtype)) + (own.weak ? 1 : 0));
    for (const std::int64_t size : own.shape) append_bytes(key, size);
  }
  key += arguments.structure;
}

}  // namespace

struct TraceCache::State {
  explicit State(FunctionOptions given) : options(std::move(given)), programs(options.cache_size) {}

  std::shared_ptr<TracedFunction> find(const std::type_info& type, Flattened& arguments,
                                       const Tracer& tracer) {
    for (Tensor& leaf : arguments.leaves) {
      if (!is_concrete(leaf)) leaf = Tensor(live(leaf, options.name));
    }
    thread_local std::string reused_key;
    write_signature(reused_key, type, arguments);
    if (std::shared_ptr<TracedFunction> traced = programs.find(reused_key)) return traced;

    std::string key = reused_key;  // tracing may call other functions
    Trace trace(Trace::Kind::body, options.name);
    const VariableFrame frame(VariableFrame::Kind::function);
    const Results results = tracer(trace.add_inputs(types_of(arguments.leaves)));
    auto traced = std::make_shared<TracedFunction>(
        trace.finish(joined(results.leaves, frame.written_values())), results.like, frame,
        options.placement);
    ++trace_count;
    if (traced->is_closed()) programs.insert(std::move(key), traced);
    return traced;
  }

  FunctionOptions options;
  LruCache<TracedFunction> programs;
  std::atomic<std::size_t> trace_count = 0;
};

TraceCache::TraceCache(FunctionOptions options) {
  if (options.cache_size < 1) {
    fail<ValueError>("function: cache_size is {}, but must be at least 1.", options.cache_size);
  }
  if (options.placement.device != "cpu") require_runnable(options.placement.device);
  state_ = std::make_shared<State>(std::move(options));
}

TraceCache::Results TraceCache::call(const std::type_info& type, Flattened arguments,
                                     const Tracer& tracer) const {
  const std::shared_ptr<TracedFunction> traced = state_->find(type, arguments, tracer);
  return {traced->run(std::move(arguments.leaves), state_->options), traced->like()};
}

Explanation TraceCache::explain(const std::type_info& type, Flattened arguments,
                                const Tracer& tracer) const {
  const std::shared_ptr<TracedFunction> traced = state_->find(type, arguments, tracer);
  Explanation explanation;
  if (traced->is_closed()) explanation = traced->explain(state_->options);
  explanation.traced = to_string(traced->program());
  return explanation;
}

std::size_t TraceCache::trace_count() const { return state_->trace_count; }

}  // namespace credence::detail
