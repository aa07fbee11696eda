#include <algorithm>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/compiler/placement.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/train/estimator/model_replica.hpp>

namespace credence::detail {
namespace {

std::string type_text(const Tensor& x) { return fmt::format("{} {}", x.dtype(), x.shape()); }

DType widest_real(const RunConfig& config) {
  const bool has_double =
      config.device == "cpu" || config.allow_soft_placement ||
      std::ranges::count(device_named(config.device).dtypes, DType::float64) > 0;
  return has_double ? DType::float64 : DType::float32;
}

FunctionOptions placed(const RunConfig& config) {
  return {.name = "the model function",
          .placement = {config.device, config.allow_soft_placement, config.log_device_placement}};
}

}  // namespace

Shard::Shard(const Batch& batch, const EstimatorOptions& options, EstimatorMode mode, int id,
             int count, bool has_legacy_categories)
    : real(widest_real(options.config)), batch_rows(batch.rows()) {
  // The first replicas take the odd rows, so the chief always has one.
  const auto start = [&](std::int64_t replica) {
    return (replica * (batch_rows / count)) + std::min(replica, batch_rows % count);
  };
  Batch own = count == 1 ? batch : batch.slice(start(id), start(id + 1));
  own.has_legacy_categories = has_legacy_categories;
  rows = start(id + 1) - start(id);
  const auto narrowed = [&](const Tensor& x) {
    return x.dtype() == DType::float64 && real != x.dtype() ? astype(x, real) : x;
  };
  features = columns::encode(options.columns, own);
  if (real != DType::float64) features = tree_map(narrowed, features);
  if (own.labels && mode != EstimatorMode::predict) labels.push_back(narrowed(*own.labels));
}

ModelReplica::ModelReplica(const ModelFunction& model, const EstimatorOptions& options,
                           EstimatorMode mode, const Shard& first)
    : model_(model),
      options_(options),
      mode_(mode),
      optimizer_(options.optimizer.value().restarted()),
      compiled_([this](const Shard& shard) { return step(shard); }, placed(options.config)),
      compiled_loop_([this](const Shard& shards) { return loop(shards); }, placed(options.config)) {
  Trace probe(Trace::Kind::body, "the model function");
  const VariableFrame frame(VariableFrame::Kind::session);
  call(tree_map([&](const Tensor& x) { return probe.add_input(type_of(x)); }, first));
  for (const Variable& read : frame.inputs()) {
    const auto own = store_.variables().find(read.name());
    if (mode != EstimatorMode::train || !read.trainable() ||
        (own != store_.variables().end() && own->second.identity() == read.identity())) {
      continue;
    }
    fail<GraphError>(
        "Estimator: the model function uses the variable '{}', which was made outside it, and "
        "would be neither trained nor saved. Make its layers inside it. To keep a weight fixed, "
        "capture its value, or make it with trainable = false.",
        read.name());
  }
  store_.close();
}

EstimatorSpec ModelReplica::call(const Shard& shard) {
  TensorMap params = options_.params;
  params.set("batch_size", shard.batch_rows);
  params.set("shard_size", shard.rows);
  params.set("device_one", ones({}, shard.real));
  const VariableStore::Run run(store_);
  EstimatorSpec spec =
      model_(shard.features, shard.labels.empty() ? std::nullopt : std::optional(shard.labels[0]),
             mode_, params);
  if (mode_ == EstimatorMode::predict) return spec;
  if (!spec.loss) {
    fail<ValueError>("Estimator: the model function gave no loss{}.",
                     shard.labels.empty() ? ", and the dataset has no labels" : "");
  }
  if (spec.loss->ndim() > 0 || !is_floating(spec.loss->dtype())) {
    fail<ShapeError>(
        "Estimator: the loss is {}, but must be a floating scalar: the mean over the rows.",
        type_text(*spec.loss));
  }
  return spec;
}

std::vector<Variable> ModelReplica::trainable() const {
  std::vector<Variable> variables;
  for (const auto& entry : store_.variables()) {
    if (entry.second.trainable()) variables.push_back(entry.second);
  }
  return variables;
}

StepResult ModelReplica::step(const Shard& shard) {
  if (mode_ == EstimatorMode::predict) return {0.0, call(shard).predictions};
  StepResult result;
  if (mode_ == EstimatorMode::evaluate) {
    EstimatorSpec spec = call(shard);
    for (const auto& [name, metric] : spec.metrics) result.values.set(name, metric.sums);
    metrics_ = std::move(spec.metrics);
    return {*spec.loss, result.values};
  }
  if (trainable().empty()) {
    fail<ValueError>(
        "Estimator: the model function makes no trainable variable. Make its layers inside it, so "
        "that each replica has its own.");
  }
  const auto loss = [&] {
    EstimatorSpec spec = call(shard);
    result.values = std::move(spec.summaries);
    return *spec.loss;
  };
  result.loss = optimizer_.minimize(loss, trainable(), shard.rows, {.zero_if_unconnected = true});
  const double share = static_cast<double>(shard.rows) / static_cast<double>(shard.batch_rows);
  const TensorMap weighted =
      tree_map([&](const Tensor& x) { return where(share > 0, x * share, 0); }, result.values);
  result.values = tree_unflatten(weighted, cross_replica_sum(tree_leaves(weighted)));
  return result;
}

StepResult ModelReplica::loop(const Shard& shards) const {
  const auto one = [&](const std::tuple<>& none, const Shard& shard) {
    return std::pair(none, compiled_(shard));
  };
  const auto [none, steps] = scan(one, std::tuple(), shards);
  return {sum(steps.loss), tree_map([](const Tensor& x) { return x[-1]; }, steps.values)};
}

Graph ModelReplica::graph(Shard shard) const {
  {  // Under a graph, scopes and so variables get other names, so the step is traced before it.
    Probe probe("the model function");
    compiled_(tree_map([&](const Tensor& x) { return probe.input(type_of(x)); }, shard));
  }
  Graph graph;
  const auto building = graph.as_default();
  const TensorMap features = shard.features;
  for (const auto& [name, x] : features) {
    shard.features.set(name, placeholder(x.dtype(), x.shape(), "features/" + name));
  }
  for (Tensor& x : shard.labels) x = placeholder(x.dtype(), x.shape(), "labels");
  if (!functions_run_eagerly()) compiled_(shard);  // or else nothing has been traced
  return graph;
}

TensorMap ModelReplica::variables() const {
  TensorMap values;
  for (const auto& [name, variable] : store_.variables()) values.set(name, variable);
  return values;
}

Snapshot ModelReplica::outline() const {
  return {.variables = variables(),
          .columns = join(options_.columns, "; ",
                          [](const columns::Column& each) { return each.description; }),
          .optimizer = optimizer_.optimizer().name()};
}

std::string ModelReplica::signature() const {
  const Snapshot own = outline();
  return fmt::format(
      "the variables {{{}}}, the columns {{{}}} and the optimizer {}",
      join(own.variables, ", ",
           [](const auto& entry) { return entry.first + " " + type_text(entry.second); }),
      own.columns, own.optimizer);
}

Snapshot ModelReplica::snapshot() const {
  const Optimizer& optimizer = optimizer_.optimizer();
  Snapshot snapshot = outline();
  snapshot.step = optimizer.iterations();
  for (const Variable& variable : trainable()) {
    for (const std::string& slot : optimizer.initial_slots(variable).names()) {
      snapshot.slots.set(variable.name() + "/" + slot, optimizer.slot(variable, slot));
    }
  }
  return snapshot;
}

void ModelReplica::restore(Snapshot snapshot, const std::string& folder) const {
  const bool trains = mode_ == EstimatorMode::train;
  for (const auto& [name, variable] : store_.variables()) {
    const std::optional<Tensor> saved = snapshot.variables.optional(name);
    if (!saved && variable.state().is_optional) {
      snapshot.variables.set(name, zeros(variable.shape(), variable.dtype()));
    } else if (saved && !trains && is_floating(saved->dtype()) && is_floating(variable.dtype())) {
      snapshot.variables.set(name, astype(*saved, variable.dtype()));  // from another device
    }
  }
  const auto refuse = [&](const std::string& difference) {
    fail<IoError>(
        "The model_dir '{}' holds another model: {}. It is left as it is; choose another "
        "model_dir.",
        folder, difference);
  };
  const auto require_all = [&](const TensorMap& own, const TensorMap& saved) {
    for (const auto& [name, value] : own) {
      if (!saved.contains(name)) refuse(fmt::format("it has no '{}'", name));
      if (type_text(saved[name]) != type_text(value)) {
        refuse(
            fmt::format("its '{}' is {}, not {}", name, type_text(saved[name]), type_text(value)));
      }
    }
  };
  const Snapshot own = trains ? this->snapshot() : outline();
  require_all(own.variables, snapshot.variables);
  if (own.columns != snapshot.columns) {
    refuse(fmt::format("its columns are {:.400}, not {:.400}", snapshot.columns, own.columns));
  }
  if (trains) {
    for (const auto& entry : snapshot.variables) {
      if (!own.variables.contains(entry.first)) {
        refuse(fmt::format("it has a variable '{}' too", entry.first));
      }
    }
    if (own.optimizer != snapshot.optimizer) {
      refuse(fmt::format("its optimizer is {}, not {}", snapshot.optimizer, own.optimizer));
    }
    require_all(own.slots, snapshot.slots);
    const Optimizer& optimizer = optimizer_.optimizer();
    optimizer.step_variable().assign(snapshot.step);
    for (const Variable& variable : trainable()) {
      for (const std::string& slot : optimizer.initial_slots(variable).names()) {
        optimizer.slot(variable, slot).assign(snapshot.slots[variable.name() + "/" + slot]);
      }
    }
  }
  for (const auto& [name, variable] : store_.variables()) variable.assign(snapshot.variables[name]);
}

}  // namespace credence::detail
