#include <algorithm>
#include <credence/autodiff/state/operation_token.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/compiler/executable.hpp>
#include <credence/compiler/lru_cache.hpp>
#include <credence/compiler/pjrt/accelerated_program.hpp>
#include <credence/compiler/placement.hpp>
#include <credence/compiler/rolling/rolling.hpp>
#include <credence/graph/detail/extraction.hpp>
#include <credence/graph/session.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <unordered_map>

namespace credence {

using detail::fail;
using detail::GraphState;
using detail::Tensors;
using detail::ValueId;

namespace {

thread_local const Session* default_session = nullptr;

// A tensor that was made under a tape is the graph's own tensor in a wrapping.
const Tensor& unwrapped(const Tensor& x) {
  const Tensor* level = &x;
  while (level->impl().value) level = &*level->impl().value;
  return *level;
}

ValueId id_in(const GraphState& graph, const Tensor& x, const char* role) {
  const Tensor& inner = unwrapped(x);
  if (GraphState::of(inner) == &graph) return inner.impl().id;
  if (detail::is_concrete(inner)) {
    fail<GraphError>(
        "Session::run: a {} is a tensor of type {} that has a value, and is no part of the graph. "
        "Feeds are {{placeholder, value}}.",
        role, to_string(detail::type_of(x)));
  }
  fail<GraphError>(
      "Session::run: the {} '{}' belongs to another Graph than this session's, or to none.", role,
      inner.name());
}

Tensor fed_value(const Tensor& target, const Tensor& given) {
  const Tensor& value = detail::read_value(given, "Session::run");
  const Shape& shape = target.shape();
  if (!std::equal(shape.begin(), shape.end(), value.shape().begin(), value.shape().end(),
                  detail::may_equal)) {
    fail<ShapeError>("Session::run: the value fed to '{}' has shape {}, but must have shape {}.",
                     target.name(), value.shape(), shape);
  }
  if (value.dtype() == target.dtype()) return value;
  Tensor converted = astype(value, target.dtype());
  if (!is_floating(target.dtype()) && converted.to_vector<double>() != value.to_vector<double>()) {
    fail<TypeError>("Session::run: the value fed to '{}' is {}, and does not fit in {}.",
                    target.name(), value.dtype(), target.dtype());
  }
  return converted;
}

std::vector<detail::Given> given_values(const GraphState& graph, const Feeds& feeds) {
  std::vector<detail::Given> given;
  for (const auto& [target, value] : feeds) {
    const ValueId id = id_in(graph, target, "feed");
    if (std::ranges::count(given, id, &detail::Given::id) > 0) {
      fail<ValueError>("Session::run: '{}' is fed twice.", target.name());
    }
    given.push_back({id, value.shape()});
  }
  return given;
}

// The tensor of the graph that a fetch needs computed, if any.
const Tensor* computed_part(const Fetch& fetch) {
  if (const auto* operation = std::get_if<Operation>(&fetch)) {
    if (!detail::OperationToken::of(*operation)) {
      fail<GraphError>(
          "Session::run: this operation was not recorded in a Graph, and has happened already.");
    }
    return &*detail::OperationToken::of(*operation);
  }
  const auto* x = std::get_if<Tensor>(&fetch);
  return x != nullptr && !x->has_value() ? x : nullptr;
}

std::string name_of(const Fetch& fetch) {
  return std::visit([](const auto& each) -> std::string { return each.name(); }, fetch);
}

}  // namespace

class Session::State {
 public:
  State(Graph given, const SessionOptions& options)
      : graph(std::move(given)),
        backend_(options.backend),
        placement_(options.placement),
        plans_(options.cache_size) {}

  struct WriteLock : detail::WriteLock {
    explicit WriteLock(State& state) { acquire(state.shared, "state of", "Session"); }
  };

  Tensors run(std::span<const Fetch> fetches, const Feeds& feeds) {
    const detail::SuspendRecording suspended;
    const WriteLock lock(*this);
    detail::StoredValues inputs;
    inputs.reserve(feeds.size() + 2);
    for (const auto& [target, value] : feeds) inputs.emplace_back(fed_value(target, value));
    const std::shared_ptr<const Plan> plan = plan_for(fetches, feeds);
    const detail::Extracted& part = plan->extracted;
    detail::WriteLock writing;
    detail::lock_variables(writing, plan->written_outside);
    if (plan->update) shared.claim("variable", plan->update->name());
    for (std::size_t i = 0; i < part.read.size(); ++i) {
      inputs.push_back(stored(part.read[i], part.read_for[i]));
    }
    for (const Fetch& fetch : fetches) {  // before anything is written
      const auto* variable = std::get_if<Variable>(&fetch);
      if (variable != nullptr &&
          std::ranges::count(part.written, variable->identity(), &Variable::identity) == 0) {
        stored(*variable, variable->name());
      }
    }

    const detail::StoredValues computed = plan->run(inputs);
    const std::size_t first_written = computed.size() - part.written.size();
    const Tensors fetched = detail::tensors_of(detail::part(computed, 0, first_written));
    for (std::size_t i = 0; i < part.written.size(); ++i) {
      store(part.written[i], computed[first_written + i]);
    }
    Tensors results;
    results.reserve(fetches.size());
    auto next = fetched.begin();
    for (const Fetch& fetch : fetches) {
      if (const auto* variable = std::get_if<Variable>(&fetch)) {
        results.push_back(value_of(*variable, variable->name()));
      } else {
        const Tensor value = computed_part(fetch) != nullptr ? *next++ : std::get<Tensor>(fetch);
        results.push_back(std::holds_alternative<Operation>(fetch) ? Tensor() : value);
      }
    }
    return results;
  }

  Tensor value_of(const Variable& variable, const std::string& fetch) const {
    return stored(variable, fetch).tensor();
  }

  detail::StoredValue stored(const Variable& variable, const std::string& fetch) const {
    if (!variable.state().in_graph) return detail::read_stored(variable);
    if (const auto found = values.find(variable.identity()); found != values.end()) {
      return found->second;
    }
    require_own(variable);
    fail<GraphError>(
        "Session::run: the variable '{}' of type {} is not initialized in this session, but the "
        "fetch '{}' needs "
        "it. Call session.initialize(), which leaves other variables alone, or run "
        "graph.initializer().",
        variable.name(), to_string(variable.state().type), fetch);
  }

  void require_own(const Variable& variable) const {
    if (!variable.state().in_graph || variable.state().graph.lock().get() == &graph.state()) return;
    fail<GraphError>("Session: the variable '{}' belongs to another Graph than this session's.",
                     variable.name());
  }

  void store(const Variable& variable, const detail::StoredValue& value) {
    if (variable.state().in_graph) {
      values[variable.identity()] = value;
    } else {
      detail::write_stored(variable, value);
    }
  }

  Graph graph;
  detail::Lockable shared;
  std::unordered_map<std::uint64_t, detail::StoredValue> values;

 private:
  using Code = std::function<detail::StoredValues(const detail::StoredValues&)>;

  struct Plan {
    detail::Extracted extracted;
    Code run;
    std::vector<Variable> written_outside{};  // those that have values of their own
    std::optional<Variable> update{};  // one that a second run would change again, and is no key
  };

  std::shared_ptr<const Plan> plan_for(std::span<const Fetch> fetches, const Feeds& feeds) {
    key_.clear();
    const auto add = [&](std::int64_t number) {
      key_.append(reinterpret_cast<const char*>(&number), sizeof number);
    };
    add(std::ssize(feeds));
    for (const auto& [target, value] : feeds) {
      add(id_in(graph.state(), target, "feed"));
      for (const std::int64_t size : value.shape()) add(size);
    }
    for (const Fetch& fetch : fetches) {
      if (const Tensor* x = computed_part(fetch)) add(id_in(graph.state(), *x, "fetch"));
    }
    if (std::shared_ptr<const Plan> plan = plans_.find(key_)) return plan;

    std::string key = key_;
    std::vector<detail::Wanted> wanted;
    for (const Fetch& fetch : fetches) {
      if (const Tensor* x = computed_part(fetch)) {
        wanted.push_back({id_in(graph.state(), *x, "fetch"), name_of(fetch)});
      }
    }
    detail::Extracted extracted =
        extract(graph.state(), wanted, given_values(graph.state(), feeds));
    const bool is_constant = extracted.read.empty() && feeds.empty();
    Code code = compile(extracted.program, is_constant);
    const auto plan = std::make_shared<Plan>(Plan{std::move(extracted), std::move(code)});
    for (const Variable& each : plan->extracted.written) {
      if (!each.state().in_graph) {
        plan->written_outside.push_back(each);
      } else if (!each.state().is_key && !is_constant) {
        plan->update = each;
      }
    }
    plans_.insert(std::move(key), plan);
    return plan;
  }

  Code compile(const detail::Program& program, bool is_constant) const {
    Backend backend = detail::place(program, placement_, backend_, "Session::run");
    const detail::Program rolled = detail::roll_loops(program, 0);
    if (const std::optional<Device> accelerator = detail::accelerator_for(placement_)) {
      return detail::AcceleratedProgram(rolled, {}, *accelerator);
    }
    // Initial values are needed once, which is too seldom to pay for compiling them.
    if (is_constant && backend == Backend::automatic) backend = Backend::interpreter;
    return [code = detail::Executable(rolled, {}, backend)](const detail::StoredValues& inputs) {
      Tensors results = code(detail::tensors_of(inputs));
      return detail::StoredValues(std::move_iterator(results.begin()),
                                  std::move_iterator(results.end()));
    };
  }

  Backend backend_;
  Placement placement_;
  detail::LruCache<const Plan> plans_;
  std::string key_;
};

Session::Session(Graph graph, const SessionOptions& options) {
  if (options.cache_size < 1) {
    fail<ValueError>("Session: cache_size is {}, but must be at least 1.", options.cache_size);
  }
  detail::require_runnable(options.placement.device);
  state_ = std::make_shared<State>(std::move(graph), options);
}

std::vector<Tensor> Session::run(const std::vector<Fetch>& fetches, const Feeds& feeds) const {
  return state_->run(fetches, feeds);
}

std::vector<Tensor> Session::run(std::initializer_list<Fetch> fetches, const Feeds& feeds) const {
  return state_->run(fetches, feeds);
}

Tensor Session::run(const Tensor& fetch, const Feeds& feeds) const {
  return std::move(run({Fetch(fetch)}, feeds)[0]);
}

Tensor Session::run(const Variable& fetch) const {
  const detail::SuspendRecording suspended;
  const State::WriteLock lock(*state_);
  return state_->value_of(fetch, fetch.name());
}

void Session::run(const Operation& fetch, const Feeds& feeds) const { run({Fetch(fetch)}, feeds); }

void Session::initialize() const {
  const State::WriteLock lock(*state_);
  std::vector<int> positions;
  for (const Variable& variable : graph().variables()) {
    if (!state_->values.contains(variable.identity())) {
      positions.push_back(variable.state().initializer);
    }
  }
  if (positions.empty()) return;
  const detail::SuspendRecording suspended;
  const detail::Extracted part = extract(graph().state(), {}, {}, positions);
  Tensors inputs;
  for (const Variable& variable : part.read) {
    inputs.push_back(state_->value_of(variable, "initializer"));
  }
  const Tensors results = detail::interpret(part.program, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) state_->store(part.written[i], results[i]);
}

void Session::assign(const Variable& variable, const Tensor& value) const {
  const detail::SuspendRecording suspended;
  const State::WriteLock lock(*state_);
  state_->require_own(variable);
  state_->store(variable, detail::fit_to_variable("Session::assign", variable,
                                                  detail::read_value(value, "Session::assign")));
}

ScopeHandle Session::as_default() const {
  struct Default {
    explicit Default(Session given)
        : session(std::move(given)), outer(std::exchange(default_session, &session)) {}
    ~Default() { default_session = outer; }
    Default(const Default&) = delete;
    Default& operator=(const Default&) = delete;

    Session session;
    const Session* outer;
  };
  return ScopeHandle(std::make_shared<Default>(*this));
}

const Graph& Session::graph() const { return state_->graph; }

Tensor eval(const Tensor& fetch, const Feeds& feeds) {
  if (fetch.has_value()) return fetch;
  if (default_session == nullptr) {
    fail<GraphError>(
        "eval: there is no default session to run '{}' in. Keep the result of "
        "session.as_default(), or call session.run.",
        fetch.name());
  }
  return default_session->run(fetch, feeds);
}

namespace {

// `x` is a tensor of the graph or a variable, which stands at `at` in each of its reads.
GradientCheck check_in_graph(const Tensor& y, const std::variant<Tensor, Variable>& x,
                             const Tensor& at, const Feeds& feeds,
                             const GradientCheckOptions& options) {
  GraphState* state = GraphState::of(unwrapped(y));
  if (state == nullptr) {
    fail<GraphError>(
        "check_gradient: y is not a tensor of a Graph. Pass a function and a point instead.");
  }
  const detail::SuspendRecording suspended;
  const auto* variable = std::get_if<Variable>(&x);
  const Feeds all =
      variable != nullptr ? feeds : detail::joined(Feeds{{std::get<Tensor>(x), at}}, feeds);
  Tensors inputs;
  for (const auto& [target, value] : all) inputs.push_back(fed_value(target, value));
  const detail::Extracted part =
      extract(*state, {{id_in(*state, y, "fetch"), y.name()}}, given_values(*state, all));
  const Session session{Graph(state->shared_from_this())};
  if (!part.read.empty()) session.initialize();
  for (const Variable& each : part.read) inputs.push_back(session.run(each));
  std::size_t moving = 0;
  if (variable != nullptr) {
    const auto read = std::ranges::find(part.read, variable->identity(), &Variable::identity);
    if (read == part.read.end()) {
      fail<GraphError>("check_gradient: y does not depend on the variable '{}'.", variable->name());
    }
    moving = all.size() + (read - part.read.begin());
    inputs[moving] = detail::fit_to_variable(
        "check_gradient", *variable,
        astype(detail::read_value(at, "check_gradient"), variable->dtype()));
  }
  const Tensor start = inputs[moving];
  const auto f = [&](const Tensors& point) {
    if (point[0].dtype() != start.dtype()) fail<TypeError>("A graph's dtypes are fixed.");
    inputs[moving] = point[0];
    return Tensors{detail::interpret(part.program, inputs)[0]};
  };
  return detail::flat_check_gradient(f, {start}, options);
}

}  // namespace

GradientCheck check_gradient(const Tensor& y, const Tensor& x, const Tensor& at, const Feeds& feeds,
                             const GradientCheckOptions& options) {
  // Each use of a variable is a read of its own, so one read stands for them all.
  if (GraphState* graph = GraphState::of(unwrapped(x))) {
    const detail::Node* node = graph->trace().producer(unwrapped(x).impl().id);
    if (node != nullptr && node->is(detail::read_variable_p)) {
      return check_in_graph(y, node->payload<Variable>(), at, feeds, options);
    }
  }
  return check_in_graph(y, x, at, feeds, options);
}

GradientCheck check_gradient(const Tensor& y, const Variable& x, const Tensor& at,
                             const Feeds& feeds, const GradientCheckOptions& options) {
  return check_in_graph(y, x, at, feeds, options);
}

}  // namespace credence
