#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/transforms/selection.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/solvers/ode/mapped.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

struct MappedSolver : CustomRule {
  const Primitive* primitive = nullptr;
  Attributes attributes;  // for one example
  std::vector<Type> operands;
  std::vector<bool> batched;
  std::int64_t size = 0;
};

const MappedSolver& mapped_solver_of(const Attributes& attributes) {
  return static_cast<const MappedSolver&>(*std::get<Custom>(attributes).rule);
}

Attributes mapped_node(MappedSolver mapped) {
  Program body = record(Trace::Kind::body, "odeint", mapped.operands, [&](const Tensors& in) {
    return batch_in_turn({{*mapped.primitive, mapped.attributes}, in, mapped.batched, mapped.size});
  });
  return Custom{as_body(std::move(body)), 0,
                std::make_shared<const MappedSolver>(std::move(mapped))};
}

Attributes mapped_residuals(const Attributes& attributes) {
  MappedSolver mapped = mapped_solver_of(attributes);
  mapped.attributes = mapped.primitive->keep_residuals(mapped.attributes);
  return mapped_node(std::move(mapped));
}

Tangents mapped_jvp(const JvpCall& call) {
  const MappedSolver& mapped = mapped_solver_of(call.attributes);
  const std::size_t inputs = call.inputs.size();
  const std::size_t outputs = call.outputs.size();
  std::vector<std::optional<int>> axes(inputs);
  axes.resize(inputs + outputs, 0);
  for (std::size_t i = 0; i < inputs; ++i) {
    if (mapped.batched[i]) axes[i] = 0;
    const std::optional<int> own = axes[i];
    if (call.tangents[i]) axes.push_back(own);
  }
  const Selection moving = Selection::present(call.tangents);
  Selection moved = moving;
  const auto one = [&](const Tensors& all) {
    const Tangents tangents = mapped.primitive->jvp({{*mapped.primitive, mapped.attributes},
                                                     part(all, 0, inputs),
                                                     part(all, inputs, outputs),
                                                     moving.unpack(all, inputs + outputs)});
    moved = Selection::present(tangents);
    return moved.pack(tangents);
  };
  const Tensors results =
      flat_vmap(one, joined(call.inputs, call.outputs, moving.pack(call.tangents)), axes, 0);
  return moved.unpack(results);
}

constexpr Primitive mapped_solver_p{
    .name = "odeint",
    .infer = [](const InferCall& call) { return result_types(call.get<Custom>().body); },
    .jvp = mapped_jvp,
    .batch = batch_keeping_residuals,
    .evaluate =
        [](const Call& call, std::span<const Tensor> inputs) {
          return interpret(*call.get<Custom>().body, inputs);
        },
    .keep_residuals = mapped_residuals};

}  // namespace

Tensors batch_keeping_residuals(const BatchCall& call) {
  if (is_symbol(call.size)) return batch_in_turn(call);
  return apply_all(mapped_solver_p, call.inputs,
                   mapped_node({{.name = "odeint"},
                                &call.primitive,
                                call.attributes,
                                types_of(call.inputs),
                                call.batched,
                                call.size}));
}

}  // namespace credence::detail
