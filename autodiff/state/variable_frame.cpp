#include <algorithm>
#include <credence/autodiff/state/graph_state.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/tensor/program/elementwise.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <exception>
#include <utility>

namespace credence::detail {
namespace {

thread_local const StandIns* innermost_stand_ins = nullptr;

VariableFrame* frame_of(const Trace* trace) {
  return dynamic_cast<VariableFrame*>(trace->context());
}

// The graph in which an access outside any frame is recorded, or null if it happens at once.
std::shared_ptr<GraphState> graph_for(const Variable& variable) {
  GraphState* current = GraphState::current();
  if (!variable.state().in_graph) return current != nullptr ? current->shared_from_this() : nullptr;
  std::shared_ptr<GraphState> own = variable.state().graph.lock();
  if (!own) {
    fail<GraphError>("The variable '{}' belongs to a Graph that no longer exists.",
                     variable.name());
  }
  if (current != nullptr && current != own.get()) {
    fail<GraphError>("The variable '{}' belongs to another Graph than the default one.",
                     variable.name());
  }
  return own;
}

Tensor read_outside_frames(const Variable& variable) {
  if (const std::shared_ptr<GraphState> graph = graph_for(variable)) return graph->read(variable);
  const std::scoped_lock lock(variable.state().mutex);
  return variable.state().value.tensor();
}

// Whether the variable's own value is what this thread reads and writes.
bool is_direct(const Variable& variable) {
  return active_traces().empty() && !StandIns::find(variable, 0, 0) && !graph_for(variable);
}

void replace_value(const Variable& variable, StoredValue value) {
  if (!variable.state().is_key) variable.state().shared.claim("variable", variable.name());
  const std::scoped_lock lock(variable.state().mutex);
  std::swap(variable.state().value, value);
}

// The variable as the outermost `depth` traces see it.
Tensor read_at_depth(const Variable& variable, std::size_t depth) {
  const std::vector<Trace*>& stack = active_traces();
  std::size_t inner = depth;
  while (inner > 0 && frame_of(stack[inner - 1]) == nullptr) --inner;
  Tensor value;
  if (const auto stand_in = StandIns::find(variable, inner, depth)) {
    value = stand_in->value;
    inner = stand_in->depth;
  } else {
    value = inner > 0 ? frame_of(stack[inner - 1])->read(variable) : read_outside_frames(variable);
  }
  for (; inner < depth; ++inner) {
    if (auto* watcher = dynamic_cast<VariableWatcher*>(stack[inner]->context())) {
      value = watcher->observe(variable, value);
    }
  }
  return value;
}

}  // namespace

constinit const Primitive reread_p{
    .name = "reread",
    .infer = infer_elementwise,
    .jvp = [](const JvpCall& call) -> Tangents { return {call.tangents[1]}; },
    .batch = [](const BatchCall& call) -> Tensors {
      return {apply(reread_p, {call.repeated(0), call.repeated(1)})};
    },
    .evaluate = [](const Call&, std::span<const Tensor> inputs) { return Tensors{inputs[0]}; }};

VariableFrame::VariableFrame(Kind kind)
    : kind_(kind),
      trace_(*active_traces().back()),
      depth_(active_traces().size() - 1),
      exceptions_(std::uncaught_exceptions()) {
  trace_.set_context(this);
}

VariableFrame::~VariableFrame() {
  trace_.set_context(nullptr);
  if (std::uncaught_exceptions() == exceptions_) return;
  for (const std::function<void()>& undo : undo_) undo();
}

Tensors VariableFrame::written_values() const {
  Tensors values;
  for (const Variable& variable : written_) {
    values.push_back(entries_.at(variable.identity()).last.value());
  }
  return values;
}

Tensor VariableFrame::read(const Variable& variable) {
  Entry& entry = entries_[variable.identity()];
  if (entry.last && (kind_ == Kind::session || !is_floating(variable.dtype()))) return *entry.last;
  if (!entry.first && kind_ == Kind::body) entry.first = read_at_depth(variable, depth_);
  if (!entry.first) {
    entry.first = trace_.add_input(variable.state().type);
    inputs_.push_back(variable);
  }
  if (!entry.last) return *entry.first;
  return trace_.append({reread_p, no_attributes}, Tensors{*entry.last, *entry.first})[0];
}

void VariableFrame::write(const Variable& variable, const Tensor& value) {
  Entry& entry = entries_[variable.identity()];
  if (!entry.last) written_.push_back(variable);
  entry.last = value;
}

void VariableFrame::on_failure(std::function<void()> undo) {
  const std::vector<Trace*>& stack = active_traces();
  for (std::size_t i = stack.size(); i-- > 0;) {
    VariableFrame* frame = frame_of(stack[i]);
    if (frame != nullptr && frame->kind_ == Kind::function) {
      return frame->undo_.push_back(std::move(undo));
    }
  }
}

StandIns::StandIns(std::unordered_map<std::uint64_t, Tensor> values)
    : values_(std::move(values)), outer_(std::exchange(innermost_stand_ins, this)) {
  for (const Trace* trace : active_traces()) traces_.push_back(trace->link());
}

StandIns::~StandIns() { innermost_stand_ins = outer_; }

std::optional<StandIns::Found> StandIns::find(const Variable& variable, std::size_t least,
                                              std::size_t most) {
  for (const StandIns* each = innermost_stand_ins; each != nullptr; each = each->outer_) {
    const auto entry = each->values_.find(variable.identity());
    if (entry == each->values_.end()) continue;
    // A tape may have ended since, and recording may have been suspended.
    const auto depth =
        static_cast<std::size_t>(std::ranges::count_if(active_traces(), [&](const Trace* trace) {
          return std::ranges::count(each->traces_, trace->link()) > 0;
        }));
    if (depth >= least && depth <= most) return Found{entry->second, depth};
  }
  return std::nullopt;
}

Tensor read_variable(const Variable& variable) {
  return read_at_depth(variable, active_traces().size());
}

Operation write_variable(const Variable& variable, const Tensor& value) {
  if (StandIns::find(variable, 0, active_traces().size())) {
    fail<GraphError>(
        "assign: the variable '{}' cannot be changed inside call_with, which gives it another "
        "value.",
        variable.name());
  }
  const Trace* trace = symbolic_trace();
  if (trace != nullptr && trace->kind() != Trace::Kind::graph) {
    VariableFrame* frame = frame_of(trace);
    if (frame == nullptr) {
      fail<GraphError>(
          "assign: the variable '{}' cannot be changed inside {}. Return the new value, and assign "
          "it outside.",
          variable.name(), trace->link()->name);
    }
    frame->write(variable, value);
    return {};
  }
  if (const std::shared_ptr<GraphState> graph = graph_for(variable)) {
    return graph->assign(variable, value);
  }
  replace_value(variable, read_value(value, "assign"));
  return {};
}

StoredValue read_stored(const Variable& variable) {
  if (!is_direct(variable)) return read_variable(variable);
  const std::scoped_lock lock(variable.state().mutex);
  return variable.state().value;
}

void write_stored(const Variable& variable, const StoredValue& value) {
  if (is_direct(variable)) return replace_value(variable, value);
  write_variable(variable, value.tensor());
}

}  // namespace credence::detail
