#include <cmath>
#include <credence/autodiff/control_flow.hpp>
#include <credence/autodiff/custom.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/detail/bodies.hpp>
#include <credence/autodiff/detail/dormand_prince.hpp>
#include <credence/autodiff/detail/linearize.hpp>
#include <credence/autodiff/detail/selection.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/interpreter.hpp>
#include <credence/tensor/detail/promotion.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t most_sensitivities = 128;

// An initial value problem. Its inputs are what the slope captures, the first state, and t0. A node
// takes those and then the times, and holds the problem as its rule.
struct Problem : CustomRule {
  std::vector<Type> inputs;
  Type times;
  Body start;               // from the inputs to the first state
  Body slope;               // from the inputs, the time and the state
  std::vector<int> moving;  // the inputs that may be differentiated
  OdeOptions options;

  FlatFunction slope_at(const Tensors& values) const {
    return
        [body = slope, values](const Tensors& in) { return interpret(*body, joined(values, in)); };
  }

  Tensors solve(const Tensors& operands) const {
    const Tensors values = part(operands, 0, inputs.size());
    return dormand_prince(slope_at(values), interpret(*start, values), values.back(),
                          operands.back(), options);
  }

  std::int64_t direction_count() const {
    std::int64_t count = 0;
    for (const int i : moving) count += inputs[i].size();
    return count;
  }

  // The tangents of the inputs for one vector with an entry for each direction.
  Tangents seeds(const Tensor& direction) const {
    Tangents all(inputs.size());
    std::int64_t first = 0;
    for (const int i : moving) {
      const Tensor own = slice(direction, first, first + inputs[i].size());
      all[i] = astype(reshape(own, inputs[i].shape), inputs[i].dtype);
      first += inputs[i].size();
    }
    return all;
  }
};

const Problem& problem_of(const Attributes& attributes) {
  return static_cast<const Problem&>(*std::get<Custom>(attributes).rule);
}

Custom node_for(Problem problem) {
  Program body =
      record(Trace::Kind::body, "odeint", joined(problem.inputs, std::vector{problem.times}),
             [&](const Tensors& operands) { return problem.solve(operands); });
  return {as_body(std::move(body)), 0, std::make_shared<const Problem>(std::move(problem))};
}

Tensors pushed(const Program& program, const Tensors& inputs, const Tangents& tangents) {
  const Tangents results = push_through(program, inputs, tangents);
  return Selection::absent(Tangents(results.size()))
      .pack(results, program.types_of(program.outputs));
}

// The problem whose state is followed by its derivatives, with a last axis for the directions.
Attributes with_sensitivities(const Attributes& attributes) {
  const Problem& given = problem_of(attributes);
  const std::size_t inputs = given.inputs.size();
  const std::size_t leaves = given.start->outputs.size();
  const auto each_direction = [&](const FlatFunction& f, const Tensors& more) {
    const Tensors mapped = joined(Tensors{eye(given.direction_count())}, more);
    return flat_vmap(f, mapped, std::vector<std::optional<int>>(mapped.size(), -1), -1);
  };
  const auto start = [&](const Tensors& values) {
    const Tensors state = interpret(*given.start, values);
    const auto change = [&](const Tensors& in) {
      const Tangents seeds = given.seeds(in[0]);
      Tensors changes = pushed(*given.start, values, seeds);
      if (!seeds.back()) return changes;
      const Tensors slopes = given.slope_at(values)(joined(Tensors{values.back()}, state));
      for (std::size_t i = 0; i < leaves; ++i) {
        changes[i] -= slopes[i] * astype(*seeds.back(), slopes[i].dtype());
      }
      return changes;
    };
    return joined(state, each_direction(change, {}));
  };
  const auto slope = [&](const Tensors& all) {
    const Tensors point = part(all, 0, inputs + 1 + leaves);
    const auto change = [&](const Tensors& in) {
      return pushed(*given.slope, point, joined(given.seeds(in[0]), Tangents(1), part(in, 1)));
    };
    return joined(interpret(*given.slope, point), each_direction(change, part(all, point.size())));
  };
  Problem larger = given;
  larger.start = as_body(record(Trace::Kind::body, "odeint", given.inputs, start));
  const std::vector<Type> arguments =
      joined(given.inputs, std::vector{Type()}, larger.start->types_of(larger.start->outputs));
  larger.slope = as_body(record(Trace::Kind::body, "odeint", arguments, slope));
  return node_for(std::move(larger));
}

// Each state's slope at its time, with the times along the first axis.
Tensors slopes_along(const Problem& problem, const Tensors& operands, const Tensors& states) {
  const Tensors mapped = joined(Tensors{operands.back()}, states);
  return flat_vmap(problem.slope_at(part(operands, 0, problem.inputs.size())), mapped,
                   std::vector<std::optional<int>>(mapped.size(), 0), 0);
}

Tangents odeint_jvp(const JvpCall& call) {
  const Problem& problem = problem_of(call.attributes);
  const std::size_t leaves = call.outputs.size() / 2;
  Tensors directions{zeros({0})};
  for (const int i : problem.moving) {
    directions.push_back(flatten(or_zeros(call.tangents[i], problem.inputs[i])));
  }
  const Tensor direction = concatenate(directions);
  const Tangent& shift = call.tangents.back();
  const Tensors slopes = shift ? slopes_along(problem, call.inputs, call.outputs) : Tensors();
  Tangents results(call.outputs.size());
  for (std::size_t i = 0; i < leaves; ++i) {
    const Tensor& state = call.outputs[i];
    results[i] = sum(call.outputs[leaves + i] * astype(direction, state.dtype()), -1);
    if (!shift) continue;
    const Tensor column = reshape(*shift, shift->shape() + unit_shape(state.ndim() - 1));
    results[i] = *results[i] + slopes[i] * astype(column, state.dtype());
  }
  return results;
}

constexpr Primitive odeint_p{
    .name = "odeint",
    .infer = [](const InferCall& call) { return result_types(call.get<Custom>().body); },
    .jvp = odeint_jvp,
    .batch = batch_in_turn,
    .evaluate =
        [](const Call& call, std::span<const Tensor> inputs) {
          return interpret(*call.get<Custom>().body, inputs);
        },
    .keep_residuals = with_sensitivities};

Tensor inner_product(const Tensors& a, const Tensors& b, int first_axis) {
  Tensor total = zeros({});
  for (std::size_t i = 0; i < a.size(); ++i) {
    total += sum(a[i] * b[i], Axes::last(a[i].ndim() - first_axis));
  }
  return total;
}

// Chen et al. (2018), "Neural ordinary differential equations". The state is solved backwards too,
// afresh from each of the times.
Tensors adjoint_gradient(const Problem& problem, const Tensors& operands, const Tensors& states,
                         const Tensors& upstream) {
  const std::size_t leaves = states.size();
  const Tensors values = part(operands, 0, problem.inputs.size());
  const std::size_t captures = values.size() - leaves - 1;
  std::vector<int> captured = problem.moving;
  std::erase_if(captured, [&](std::size_t i) { return i >= captures; });

  // Of the state, its cotangent, and the cotangents of what is captured.
  const auto backward_slope = [&](const Tensors& in) {
    const auto slope = [&](const Tensors& watched) {
      Tensors all = values;
      for (std::size_t i = 0; i < captured.size(); ++i) all[captured[i]] = watched[leaves + i];
      return problem.slope_at(all)(joined(Tensors{in[0]}, part(watched, 0, leaves)));
    };
    const auto [value, pullback] =
        flat_vjp(slope, joined(part(in, 1, leaves), pick(values, captured)));
    return joined(value, tree_map(std::negate(), pullback(part(in, 1 + leaves, leaves))));
  };
  const auto interval = [&](Tensors cotangents, const Tensors& row) {
    for (std::size_t i = 0; i < leaves; ++i) cotangents[i] += row[2 + leaves + i];
    const Tensors ends = dormand_prince(backward_slope, joined(part(row, 2, leaves), cotangents),
                                        row[0], expand_dims(row[1], 0), problem.options);
    const auto only_row = [](const Tensor& x) { return x[0]; };
    return std::pair(tree_map(only_row, part(ends, leaves)), std::tuple());
  };
  const Tensor& times = operands.back();
  const Tensor earlier =
      slice(concatenate({expand_dims(values.back(), 0), times}), 0, times.size());
  const Tensors first = part(values, captures, leaves);
  const auto nothing = [](const Tensor& x) { return zeros_like(x); };
  const Tensors totals = scan(interval, tree_map(nothing, joined(first, pick(values, captured))),
                              joined(Tensors{times, earlier}, states, upstream), {.reverse = true})
                             .carry;

  Tensors gradients(captures, 0);
  for (std::size_t i = 0; i < captured.size(); ++i) gradients[captured[i]] = totals[leaves + i];
  const Tensors in_start = part(totals, 0, leaves);
  const Tensors first_slope = problem.slope_at(values)(joined(Tensors{values.back()}, first));
  return joined(gradients, in_start,
                Tensors{-inner_product(in_start, first_slope, 0),
                        inner_product(upstream, slopes_along(problem, operands, states), 1)});
}

// Whether no derivative in `x` will be asked for: it is a constant, or a model's data.
bool is_fixed(const Tensor& x) {
  const Tensor* level = &x;
  for (; !is_concrete(*level); level = &*level->impl().value) {
    if (level->impl().trace->is_tape || !level->impl().value) return false;
  }
  return true;
}

void validate(const Tensor& t0, const Tensor& times, const OdeOptions& options) {
  if (t0.ndim() != 0 || times.ndim() != 1) {
    fail<ShapeError>(
        "odeint: t0 has shape {} and times has shape {}, but they must be a scalar and a vector.",
        t0.shape(), times.shape());
  }
  if (!(options.rtol >= 0 && options.atol > 0 && std::isfinite(options.rtol + options.atol))) {
    fail<ValueError>(
        "odeint: rtol is {} and atol is {}, but they must be finite, rtol at least 0 and atol "
        "positive.",
        options.rtol, options.atol);
  }
  if (options.max_steps < 1) {
    fail<ValueError>("odeint: max_steps is {}, but must be at least 1.", options.max_steps);
  }
  check(isfinite(t0), t0, "odeint: t0", "must be finite.");
  check(isfinite(times), times, "odeint: times", "must be finite.");
}

// `slope`, for a float64 time, and with results of the state's own types.
Program record_slope(const FlatFunction& slope, const Tensors& state) {
  const auto checked = [&](Tensors in) {
    in[0] = astype(in[0], common_dtype(state, AtLeast::floating));
    Tensors changes = slope(in);
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (changes[i].ndim() > 0 && changes[i].shape() != state[i].shape()) {
        fail<ShapeError>("odeint: tensor {} of the state has shape {}, but its slope has shape {}.",
                         i, state[i].shape(), changes[i].shape());
      }
      changes[i] = broadcast_to(astype(changes[i], state[i].dtype()), state[i].shape());
    }
    return changes;
  };
  return record(Trace::Kind::body, "odeint", joined(std::vector{Type()}, types_of(state)), checked);
}

}  // namespace

Tensors flat_odeint(const FlatFunction& slope, const Tensors& start, const Tensor& t0,
                    const Tensor& times, const OdeOptions& options) {
  validate(t0, times, options);
  if (start.empty()) fail<ValueError>("odeint: the state has no tensor.");
  const Tensors state =
      tree_map([](const Tensor& x) { return astype(x, floating(x).dtype()); }, start);
  Program body = record_slope(slope, state);
  const Tensors captures = lift_constants(body);
  const Tensors inputs = joined(captures, state, Tensors{astype(t0, DType::float64)});
  const Tensors operands = joined(inputs, Tensors{astype(times, DType::float64)});

  Problem problem{{.name = "odeint"}, types_of(inputs), type_of(operands.back())};
  problem.options = options;
  problem.moving = positions_where(inputs, [](const Tensor& x) {
    return is_floating(x.dtype()) && !is_fixed(live(x, "odeint"));
  });
  problem.start =
      as_body(record(Trace::Kind::body, "odeint", problem.inputs,
                     [&](const Tensors& in) { return part(in, captures.size(), state.size()); }));
  problem.slope = as_body(record(
      Trace::Kind::body, "odeint", joined(problem.inputs, std::vector{Type()}, types_of(state)),
      [&](const Tensors& in) {
        return interpret(body, joined(part(in, 0, captures.size()), part(in, inputs.size())));
      }));

  const bool adjoint = options.gradient == OdeGradient::automatic
                           ? problem.direction_count() > most_sensitivities
                           : options.gradient == OdeGradient::adjoint;
  if (!adjoint) return apply_all(odeint_p, operands, node_for(std::move(problem)));
  return flat_custom(
      "odeint with OdeGradient::adjoint", [&](const Tensors& in) { return problem.solve(in); },
      true, std::bind_front(adjoint_gradient, problem), operands);
}

}  // namespace credence::detail
