#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/executable.hpp>
#include <credence/compiler/pjrt/accelerated_program.hpp>
#include <credence/compiler/pjrt/device_module.hpp>
#include <credence/compiler/pjrt/segments.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <deque>
#include <map>

namespace credence::detail {
namespace {

struct PlacedBody {
  Types results;
  FlatFunction run;
};

// The whole body of a loop or branch that the host steers.
constexpr Primitive placed_body_p{
    .name = "placed_body",
    .infer = [](const InferCall& call) { return call.payload<PlacedBody>().results; },
    .evaluate =
        [](const Call& call, std::span<const Tensor> inputs) {
          return call.payload<PlacedBody>().run(Tensors(inputs.begin(), inputs.end()));
        },
    .effect = true,
    .opaque = true};

}  // namespace

// A program, cut anew for each replica that runs it.
class AcceleratedProgram::Placed {
 public:
  Placed(Program program, Device device)
      : program_(std::move(program)),
        device_(std::move(device)),
        has_collective_(has_collective(program_)) {}

  const Program& program() const { return program_; }

  StoredValues run(const StoredValues& inputs) {
    StoredValues values(program_.types.size());
    for (const Constant& constant : program_.constants) values[constant.id] = constant.value;
    for (std::size_t i = 0; i < inputs.size(); ++i) values[program_.inputs[i]] = inputs[i];
    for (Stage& stage : plan(agreed_collectives()).stages) {
      const StoredValues results = run(stage, pick(values, stage.segment.inputs));
      for (std::size_t i = 0; i < results.size(); ++i) {
        values[stage.segment.outputs[i]] = results[i];
      }
    }
    return pick(values, program_.outputs);
  }

  std::string listing() {
    std::string text;
    for (const Stage& stage : plan(Collectives::fused).stages) {
      text += stage.module ? fmt::format("On '{}':\n{}", device_.name, stage.module->text())
                           : "On the host:\n" + to_string(stage.segment.program);
    }
    return text;
  }

 private:
  struct Stage {
    explicit Stage(Segment given) : segment(std::move(given)) {}

    Segment segment;
    std::optional<DeviceModule> module;
    std::mutex mutex;
    std::optional<Executable> on_host;  // is compiled when it is first needed
  };

  struct Plan {
    std::deque<Stage> stages;
    std::string fingerprint;  // of where the replicas meet
  };

  StoredValues run(Stage& stage, const StoredValues& inputs) const {
    if (stage.module) {
      if (std::optional<StoredValues> results = stage.module->run(inputs)) return *results;
      ++device_.client->counts.reruns_on_host;
    }
    const Program& program = stage.segment.program;
    const bool is_steered = stage.segment.place == Segment::Place::steered;
    if (const std::scoped_lock lock(stage.mutex); !is_steered && !stage.on_host) {
      stage.on_host.emplace(program, Tensors(), Backend::automatic);
    }
    const Tensors operands = tensors_of(inputs);
    const Tensors results =
        stage.on_host ? (*stage.on_host)(operands) : interpret(program, operands);
    return {results.begin(), results.end()};
  }

  // Replicas whose shards differ in size have different programs, which cannot be one module.
  Collectives agreed_collectives() {
    Replica& replica = Replica::current();
    if (!has_collective_ || replica.count() == 1) return Collectives::fused;
    if (replica.group() == 0 || replica.count() > device_.client->device_count()) {
      return Collectives::on_host;
    }
    using Vote = std::pair<const std::string*, Collectives>;
    Vote own(&plan(Collectives::fused).fingerprint, Collectives::fused);
    const auto count = [&](const std::vector<Vote*>& votes) {
      const auto differs = [&](const Vote* vote) { return *vote->first != *own.first; };
      if (std::ranges::none_of(votes, differs)) return;
      for (Vote* vote : votes) vote->second = Collectives::apart;
    };
    replica.leave_to_chief("a function with cross_replica_sum on '" + device_.name + "'", own,
                           count);
    return own.second;
  }

  Plan& plan(Collectives collectives) {
    const Replica& replica = Replica::current();
    const std::tuple key(replica.id(), replica.count(), collectives);
    const std::scoped_lock lock(mutex_);
    if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
    Plan made;
    for (Segment& segment : segments_of(program_, device_, collectives)) {
      Stage& stage = made.stages.emplace_back(std::move(segment));
      Program& part = stage.segment.program;
      if (stage.segment.place == Segment::Place::steered) place_bodies(part.nodes[0]);
      if (stage.segment.place != Segment::Place::device) continue;
      const bool is_shared = has_collective(part);
      const DeviceModule& module =
          stage.module.emplace(part, *device_.client, is_shared ? replica.count() : 1);
      if (is_shared) made.fingerprint += fmt::format("{:x} ", module.fingerprint());
    }
    return plans_.emplace(key, std::move(made)).first->second;
  }

  void place_bodies(Node& node) const {
    Attributes attributes = node.attributes();
    for (Body* body : bodies_of(attributes)) {
      const auto placed = std::make_shared<Placed>(**body, device_);
      const auto run = [placed](const Tensors& x) {
        return tensors_of(placed->run({x.begin(), x.end()}));
      };
      const Payload payload{"body", std::make_shared<PlacedBody>(result_types(*body), run)};
      *body =
          as_body(record(Trace::Kind::body, "body", (*body)->types_of((*body)->inputs),
                         [&](const Tensors& x) { return apply_all(placed_body_p, x, payload); }));
    }
    node.stored_attributes = std::make_shared<const Attributes>(std::move(attributes));
  }

  const Program program_;
  const Device device_;
  const bool has_collective_;
  std::mutex mutex_;
  std::map<std::tuple<int, int, Collectives>, Plan> plans_;
};

PreparedProgram::PreparedProgram(const Program& program, const Tensors& data) {
  const Simplified simplified = simplify(remove_dead_code(program), static_cast<int>(data.size()));
  const Tensors captured = joined(simplified.arrays, data);
  stages = split_stages(simplified.program, static_cast<int>(captured.size()));
  bound = interpret(stages.prelude, captured);
}

AcceleratedProgram::AcceleratedProgram(const Program& program, const Tensors& data,
                                       const Device& device) {
  const DefaultFloatingPoint arithmetic;
  const SuspendRecording suspended;
  auto [stages, bound] = PreparedProgram(program, data);
  for (const Tensor& x : bound) {
    // With an owner, even a view is sent only once.
    bound_.emplace_back(wrap(type_of(x), x.impl().data, std::make_shared<Tensor>(x)));
  }
  prelude_ = to_string(stages.prelude);
  main_ = std::make_shared<Placed>(std::move(stages.main), device);
}

StoredValues AcceleratedProgram::operator()(const StoredValues& inputs) const {
  const DefaultFloatingPoint arithmetic;
  const SuspendRecording suspended;
  return main_->run(joined(bound_, inputs));
}

Explanation AcceleratedProgram::explain() const {
  const SuspendRecording suspended;
  return {.prelude = prelude_, .optimized = to_string(main_->program()), .loops = main_->listing()};
}

}  // namespace credence::detail
