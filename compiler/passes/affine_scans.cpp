#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/transforms/batching.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/scans.hpp>
#include <credence/compiler/passes/sensitivity.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

// Fewer steps do not pay for the call of a kernel.
constexpr std::int64_t fewest_steps_to_look_ahead = 48;
// A product of four factors of at least this size does not underflow.
constexpr double least_factor = 1e-75;

// The carry before each step of c = a c + b, from its first value. `a` may be a scalar. A step must
// wait for a product and a sum, so this waits once for four steps, and fills in the others
// meanwhile.
template <int Direction>
void look_ahead_kernel(const KernelCall& call) {
  const std::int64_t length = call.output().shape[0];
  const std::int64_t a_stride = call.input(1).shape.ndim();
  const auto* a = call.read<double>(1);
  const auto* b = call.read<double>(2);
  auto* before = call.write<double>();
  double c = *call.read<double>(0);
  std::int64_t i = Direction > 0 ? 0 : length - 1;
  for (std::int64_t left = length / 4; left > 0; --left) {
    const std::int64_t j = i + Direction;
    const std::int64_t k = j + Direction;
    const std::int64_t l = k + Direction;
    const double a0 = a[i * a_stride], a1 = a[j * a_stride];
    const double a2 = a[k * a_stride], a3 = a[l * a_stride];
    const double b0 = b[i], b2 = b[k];
    const double early = (a1 * b0) + b[j], late = (a3 * b2) + b[l];
    const double middle = (a1 * a0 * c) + early;
    before[i] = c;
    before[j] = (a0 * c) + b0;
    before[k] = middle;
    before[l] = (a2 * middle) + b2;
    c = ((a1 * a0) * (a3 * a2) * c) + ((a3 * a2 * early) + late);
    i = l + Direction;
  }
  for (std::int64_t left = length % 4; left > 0; --left, i += Direction) {
    before[i] = c;
    c = (a[i * a_stride] * c) + b[i];
  }
}

// It is made after differentiation and batching, and so needs no rules for them.
template <int Direction>
constexpr Primitive look_ahead_p{.name = Direction > 0 ? "affine_scan" : "reverse_affine_scan",
                                 .infer = [](const InferCall& call) -> Types { return {call[2]}; },
                                 .kernel = look_ahead_kernel<Direction>};

bool is_product(const Node& node) {
  return node.is(multiply_p) || node.is(tangent_times_p) || node.is(tangents_times_p) ||
         node.primitive->name == "chain_times";
}

// Whether all that differs from step to step is work on single numbers.
bool has_plain_steps(const Scan& scan) {
  const Program& body = *scan.body;
  std::vector<bool> varies(body.types.size());
  for (const ValueId id : part(body.inputs, scan.captures)) varies[id] = true;
  varies = dependents(body, std::move(varies));
  return std::ranges::all_of(body.nodes, [&](const Node& node) {
    if (node.has_effect() || node.is_opaque()) return false;
    if (!any_marked(varies, node.inputs)) return true;
    const bool is_map = node.primitive->elementwise && node.primitive->batch != nullptr;
    return (is_map || node.is(slice_p) || node.is(reshape_p)) &&
           body.types[node.outputs[0]].size() == 1;
  });
}

// A node on the way from the carry to its next value, and which operand the carry comes through.
struct Link {
  const Node* node;
  int side;
};

// The way, if it has only factors and at most one sum. With more sums, or with several ways, the
// terms of a c + b could cancel where those of the step do not.
std::optional<std::vector<Link>> affine_path(const Scan& scan) {
  const Program& body = *scan.body;
  if (scan.carries != 1) return std::nullopt;
  const ValueId carry = body.inputs[scan.captures];
  const Type& type = body.types[carry];
  if (type.dtype != DType::float64 || type.shape.ndim() > 0) return std::nullopt;
  if (!has_plain_steps(scan)) return std::nullopt;
  std::vector<bool> follows(body.types.size());
  follows[carry] = true;
  follows = dependents(body, std::move(follows));

  std::vector<Link> path;
  int sums = 0;
  ValueId id = body.outputs[0];
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
    if (node->outputs.size() != 1 || node->outputs[0] != id) continue;
    if (!follows[id]) return std::nullopt;
    const int side = follows[node->inputs[0]] ? 0 : node->inputs.size() - 1;
    const bool is_sum = node->is(add_p) || node->is(subtract_p);
    const bool is_binary = is_sum || is_product(*node) || (node->is(divide_p) && side == 0);
    const bool is_affine =
        is_binary ? !follows[node->inputs[1 - side]] : node->is(negative_p) || node->is(cast_p);
    if (!is_affine || body.types[id].dtype != DType::float64) return std::nullopt;
    sums += is_sum ? 1 : 0;
    path.insert(path.begin(), {&*node, side});
    id = node->inputs[side];
  }
  if (id != carry || sums > 1) return std::nullopt;
  return path;
}

class AffineScan {
 public:
  AffineScan(const Scan& scan, const Tensors& operands) : scan_(scan), operands_(operands) {}

  Tensors run(const std::vector<Link>& path) const {
    Tensor a = ones({});
    Tensor b = zeros({});
    for (const auto& [node, side] : path) {
      if (node->is(negative_p) || (node->is(subtract_p) && side == 1)) {
        a = -a;
        b = -b;
      }
      if (node->inputs.size() == 1) continue;
      const Tensor other = value_of(node->inputs[1 - side]);
      if (node->is(add_p) || node->is(subtract_p)) {
        b = node->is(subtract_p) && side == 0 ? -other : other;
      } else {
        a = node->is(divide_p) ? a / other : a * other;
        b = node->is(divide_p) ? b / other : b * other;
      }
    }
    const Tensor quick =
        apply(scan_.reverse ? look_ahead_p<-1> : look_ahead_p<1>,
              {astype(first(), DType::float64), a, broadcast_to(b, {scan_.length})});
    // Infinities, NaN and underflow come out as they do step by step.
    const Tensor doubt = where(abs(a) < least_factor && a != 0, infinity, quick);
    const Tensors before = flat_cond(
        isfinite(sum(doubt)), [&](const Tensors&) { return Tensors{quick}; },
        [&](const Tensors&) { return Tensors{step_by_step()}; });
    Tensors results = for_all_steps(*scan_.body, before[0]);
    results[0] = results[0][scan_.reverse ? 0 : scan_.length - 1];
    return results;
  }

 private:
  const Tensor& first() const { return operands_[scan_.captures]; }

  Program body_for(std::vector<ValueId> outputs) const {
    Program body = *scan_.body;
    body.outputs = std::move(outputs);
    return remove_dead_code(std::move(body));
  }

  Tensors for_all_steps(const Program& body, const Tensor& before) const {
    Tensors inputs = operands_;
    inputs[scan_.captures] = before;
    std::vector<bool> is_batched(inputs.size(), true);
    std::fill_n(is_batched.begin(), scan_.captures, false);
    return run_batched(body, inputs, is_batched, scan_.length);
  }

  // What does not depend on the carry, as a scalar if it is the same at every step.
  Tensor value_of(ValueId id) const {
    const Program body = body_for({id});
    const std::vector<bool> is_read = dependencies(body, body.outputs);
    const bool varies = std::any_of(body.inputs.begin() + scan_.captures, body.inputs.end(),
                                    [&](ValueId input) { return is_read[input]; });
    if (varies) return for_all_steps(body, broadcast_to(first(), {scan_.length}))[0];
    Tensors inputs = part(operands_, 0, scan_.captures);
    for (std::size_t i = inputs.size(); i < operands_.size(); ++i) {
      inputs.push_back(zeros_of(body.types[body.inputs[i]]));
    }
    return interpret(body, inputs)[0];
  }

  Tensor step_by_step() const {
    Scan carries = scan_;
    carries.body = as_body(body_for({scan_.body->outputs[0], scan_.body->inputs[scan_.captures]}));
    return astype(apply_all(scan_p, operands_, carries)[1], DType::float64);
  }

  const Scan& scan_;
  const Tensors& operands_;
};

std::optional<std::vector<Link>> worthwhile_path(const Node& node) {
  if (!node.is(scan_p) || node.get<Scan>().length < fewest_steps_to_look_ahead) return std::nullopt;
  return affine_path(node.get<Scan>());
}

}  // namespace

Program look_ahead_in_scans(Program program) {
  const auto has_path = [](const Node& node) { return worthwhile_path(node).has_value(); };
  if (std::ranges::none_of(program.nodes, has_path)) return program;
  const std::vector<Sensitivity> sensitivity = sensitivities(program);
  const auto step = [&](const Node& node, const Tensors& operands) {
    const auto path = worthwhile_path(node);
    if (!path || sensitivity_of_bodies(node, sensitivity) == Sensitivity::discontinuous) {
      return replay(node, operands);
    }
    Tensors results = AffineScan(node.get<Scan>(), operands).run(*path);
    for (int i = 0; i < node.outputs.size(); ++i) {
      const Type& type = program.types[node.outputs[i]];
      results[i] = cast(results[i], type.dtype, type.weak);
    }
    return results;
  };
  return remove_dead_code(
      record(Trace::Kind::body, "look_ahead_in_scans", program.types_of(program.inputs),
             [&](const Tensors& inputs) { return Interpreter(program).run(inputs, step); }));
}

}  // namespace credence::detail
