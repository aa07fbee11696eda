#include <algorithm>
#include <atomic>
#include <credence/autodiff/state/graph_state.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/autodiff/state/variable_store.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <set>

namespace credence {
namespace detail {
namespace {

// A variable outlives the call that gives it a value, so it cannot go on viewing a user's buffer.
Tensor with_own_elements(const Tensor& x) {
  const TensorImpl& impl = x.impl();
  if (!is_concrete(x) || impl.owner || impl.data == &impl.local) return x;
  return copy_elements(impl.data, x.size(), x.dtype(), x.shape());
}

}  // namespace

std::uint64_t new_identity() {
  static std::atomic<std::uint64_t> next = 1;
  return next++;
}

void lock_variables(WriteLock& lock, std::vector<Variable> variables) {
  if (variables.empty() || symbolic_trace() != nullptr) return;
  std::ranges::sort(variables, {}, &Variable::identity);  // one order for all, so none deadlock
  for (const Variable& each : variables) lock.acquire(each.state().shared, "variable", each.name());
}

void require_untraced(const std::string& variable, const std::string& maker,
                      const std::source_location& where) {
  const Trace* trace = symbolic_trace();
  if (trace == nullptr || trace->kind() == Trace::Kind::graph) return;
  // The outermost trace is the function that the user called.
  for (const Trace* each : active_traces()) {
    if (each->kind() == Trace::Kind::tape || each->kind() == Trace::Kind::graph) continue;
    trace = each;
    break;
  }
  fail<GraphError>(
      "'{}' is being traced, and makes the variable '{}' at {}:{}. It would be made once, and not "
      "at "
      "each call. Build the {} outside the function, and capture it or pass it in. To debug, call "
      "run_functions_eagerly(true).",
      trace->link()->name, variable, where.file_name(), where.line(), maker);
}

Tensor fit_to_variable(const char* function, const Variable& variable, const Tensor& value) {
  if (value.ndim() > 0 && value.shape() != variable.shape()) {
    fail<ShapeError>("{}: the value has shape {}, but the variable '{}' has shape {}.", function,
                     value.shape(), variable.name(), variable.shape());
  }
  const DType dtype = variable.dtype();
  const bool fits =
      value.is_weak() ? common_dtype(std::array{value, zeros({}, dtype)}, AtLeast::boolean) == dtype
                      : promote_types(value.dtype(), dtype) == dtype;
  if (!fits) {
    fail<TypeError>("{}: the value is {}, but the variable '{}' is {}. Convert it with astype.",
                    function, value.dtype(), variable.name(), dtype);
  }
  return with_own_elements(broadcast_to(astype(promote(value, dtype), dtype), variable.shape()));
}

}  // namespace detail

Variable::Variable(const Tensor& initial_value, VariableOptions options, std::source_location where)
    : state_(std::make_shared<detail::VariableState>()) {
  if (auto* run = detail::VariableStore::Run::current()) {
    state_ = run->find_or_make(initial_value, options, where).state_;
    return;
  }
  detail::require_untraced(options.name, "variable", where);
  if (detail::has_symbol(initial_value.shape())) {
    detail::fail<ShapeError>("Variable '{}': its shape {} must be known.", options.name,
                             initial_value.shape());
  }
  // A C++ integer stands for a real number, as in Variable(0), unless the variable is not trained.
  const bool real =
      initial_value.is_weak() && options.trainable && is_integer(initial_value.dtype());
  const DType dtype = real ? DType::float64 : initial_value.dtype();
  state_->name = std::move(options.name);
  state_->type = {initial_value.shape(), dtype};
  state_->trainable = options.trainable && is_floating(dtype);
  state_->identity = detail::new_identity();
  if (detail::GraphState* graph = detail::GraphState::current()) {
    graph->declare(*this, detail::with_own_elements(initial_value));
  } else {
    state_->value = detail::with_own_elements(
        detail::read_value(astype(stop_gradient(initial_value), dtype), "Variable"));
  }
}

const std::string& Variable::name() const { return state_->name; }
const Shape& Variable::shape() const { return state_->type.shape; }
DType Variable::dtype() const { return state_->type.dtype; }
bool Variable::trainable() const { return state_->trainable; }
std::uint64_t Variable::identity() const { return state_->identity; }

Tensor Variable::read() const { return detail::read_variable(*this); }

Operation Variable::assign(const Tensor& value) const {
  return detail::write_variable(*this,
                                stop_gradient(detail::fit_to_variable("assign", *this, value)));
}

Operation Variable::assign_add(const Tensor& change) const {
  detail::WriteLock lock;
  detail::lock_variables(lock, {*this});
  return assign(read() + detail::fit_to_variable("assign_add", *this, change));
}

Operation Variable::assign_sub(const Tensor& change) const {
  detail::WriteLock lock;
  detail::lock_variables(lock, {*this});
  return assign(read() - detail::fit_to_variable("assign_sub", *this, change));
}

std::vector<Variable> VariableOwner::trainable_variables() const {
  std::vector<Variable> trained;
  std::ranges::copy_if(variables_, std::back_inserter(trained), &Variable::trainable);
  return trained;
}

VariableOwner::NamedVariables VariableOwner::named_variables() const {
  NamedVariables named;
  std::set<std::string> taken;
  for (const Variable& variable : variables_) {
    std::string name = variable.name();
    for (int i = 1; !taken.insert(name).second; ++i) {
      name = fmt::format("{}_{}", variable.name(), i);
    }
    named.emplace_back(name, variable);
  }
  return named;
}

TensorMap VariableOwner::weights_among(const NamedVariables& variables) {
  TensorMap weights;
  for (const auto& [name, variable] : variables) {
    if (variable.trainable()) weights.set(name, variable);
  }
  return weights;
}

Variable VariableOwner::add_variable(const std::string& name, const Tensor& initial_value,
                                     bool trainable, std::source_location where) {
  return variables_.emplace_back(initial_value, VariableOptions{name, trainable}, where);
}

void VariableOwner::add_variables(const std::vector<Variable>& variables) {
  for (const Variable& variable : variables) {
    if (std::ranges::count(variables_, variable.identity(), &Variable::identity) == 0) {
      variables_.push_back(variable);
    }
  }
}

}  // namespace credence
