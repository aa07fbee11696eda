#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/solvers/driver.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

class InterpretedSubroutine final : public Subroutine {
 public:
  explicit InterpretedSubroutine(Body program)
      : program_(std::move(program)), interpreter_(*program_) {}

  std::size_t workspace_bytes() const override { return 0; }

  void run(const void* const* inputs, void* const* outputs, void* /*workspace*/) const override {
    Tensors arguments;
    for (const ValueId id : program_->inputs) {
      arguments.push_back(wrap(program_->types[id], *inputs++, {}));
    }
    for (const Tensor& result : interpreter_.run(arguments)) {
      std::ranges::copy(bytes_of(result), static_cast<char*>(*outputs++));
    }
  }

 private:
  Body program_;
  Interpreter interpreter_;
};

class LazyCall final : public Driver {
 public:
  LazyCall(FlatFunction f, std::vector<Type> operands, std::vector<Type> results)
      : Driver(std::move(results)), f_(std::move(f)), operands_(std::move(operands)) {}

  void run(const DriverCall& call) const override {
    SubroutineCaller(call, 0, operands_.size())({}, call.outputs);
  }

 private:
  Program trace_subroutine(int /*index*/) const override {
    return record(Trace::Kind::body, "subroutine", operands_, f_);
  }

  FlatFunction f_;
  std::vector<Type> operands_;
};

Types driver_types(const InferCall& call) {
  Types types;
  for (const Type& type : call.payload<Driver>().results()) types.push_back(type);
  return types;
}

void interpret_driver(const KernelCall& call) {
  run_driver(call, [](const Body& program) -> std::unique_ptr<const Subroutine> {
    return std::make_unique<InterpretedSubroutine>(program);
  });
}

constexpr Primitive driver_p{
    .name = "solver", .infer = driver_types, .kernel = interpret_driver, .batch = batch_in_turn};

constexpr Primitive opaque_driver_p{.name = "solver",
                                    .infer = driver_types,
                                    .kernel = interpret_driver,
                                    .batch = batch_in_turn,
                                    .effect = true,
                                    .opaque = true};

constexpr Primitive unless_exported_p{
    .name = "unless_exported",
    .infer = [](const InferCall& call) { return result_types(call.get<Custom>().body); },
    .batch = batch_in_turn,
    .evaluate =
        [](const Call& call, std::span<const Tensor> inputs) {
          return interpret(*call.get<Custom>().body, inputs);
        }};

}  // namespace

const Subroutine& Driver::subroutine(int index, SubroutineMaker make) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<const Subroutine>& slot = made_[{index, make}];
  if (!slot) slot = make(as_body(trace_subroutine(index)));
  return *slot;
}

void SubroutineCaller::operator()(std::initializer_list<const void*> arguments,
                                  void* const* results) {
  if (subroutine_ == nullptr) {
    subroutine_ = &call_.payload<Driver>().subroutine(index_, call_.make);
    inputs_.assign(call_.inputs, call_.inputs + fixed_);
    inputs_.resize(fixed_ + arguments.size());
    if (const std::size_t bytes = subroutine_->workspace_bytes(); bytes > 0) {
      workspace_ = allocate_bytes(bytes);
    }
  }
  const void** next = inputs_.data() + fixed_;
  for (const void* argument : arguments) *next++ = argument;
  subroutine_->run(inputs_.data(), results, workspace_.get());
}

Tensors drive(const std::string& name, std::shared_ptr<const Driver> driver, const Program& called,
              const Tensors& operands) {
  const bool is_opaque = std::ranges::any_of(called.nodes, &Node::is_opaque);
  return apply_all(is_opaque ? opaque_driver_p : driver_p, operands,
                   Payload{name, std::move(driver)});
}

Tensors call_lazily(const std::string& name, FlatFunction f, std::vector<Type> results,
                    const Program& called, const Tensors& operands) {
  return drive(name,
               std::make_shared<LazyCall>(std::move(f), types_of(operands), std::move(results)),
               called, operands);
}

bool is_lazy_call(const Node& node) {
  return is_driver(*node.primitive) &&
         dynamic_cast<const LazyCall*>(&node.payload<Driver>()) != nullptr;
}

bool is_driver(const Primitive& primitive) {
  return &primitive == &driver_p || &primitive == &opaque_driver_p;
}

void run_driver(const KernelCall& call, SubroutineMaker make) {
  const SuspendRecording suspended;
  call.payload<Driver>().run({call, make});
}

Tensors unless_exported(const FlatFunction& f, const Tensors& operands) {
  static const auto rule = std::make_shared<const CustomRule>(CustomRule{.name = "solver"});
  Program body = record(Trace::Kind::body, "solver", types_of(operands), f);
  const Tensors captures = lift_constants(body);
  return apply_all(unless_exported_p, joined(captures, operands),
                   Custom{as_body(std::move(body)), 0, rule});
}

Node as_exported(Node node) {
  if (!node.is(unless_exported_p)) return node;
  const SuspendRecording suspended;
  Custom custom = node.get<Custom>();
  const Program& body = *custom.body;
  const auto unknown = [&](const Tensors&) {
    Tensors results;
    for (const Type& type : body.types_of(body.outputs)) {
      results.push_back(full(type.shape, not_a_number, type.dtype));
    }
    return results;
  };
  custom.body = as_body(record(Trace::Kind::body, "solver", body.types_of(body.inputs), unknown));
  node.primitive = &custom_p;
  node.stored_attributes = std::make_shared<const Attributes>(std::move(custom));
  return node;
}

}  // namespace credence::detail
