#include <cmath>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/custom.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/transforms/linearize.hpp>
#include <credence/autodiff/transforms/selection.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/solvers/detail/closure.hpp>
#include <credence/solvers/driver.hpp>
#include <credence/solvers/ode/adjoint.hpp>
#include <credence/solvers/ode/events.hpp>
#include <credence/solvers/ode/mapped.hpp>
#include <credence/solvers/ode/stiff.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t most_sensitivities = 128;
// The stiff method has no adjoint, and solves for every sensitivity.
constexpr std::int64_t most_stiff_sensitivities = 4096;

// An initial value problem. Its inputs are the equation's values. A node takes those and then the
// times, and holds the problem as its rule.
struct Problem : CustomRule {
  std::vector<Type> inputs;
  Type times;
  std::vector<int> moving;  // the inputs that may be differentiated
  OdeOptions options;
  int order = 0;      // of the derivatives that follow the state
  Body start;         // from the inputs to the first state
  Equation equation;  // without values

  Equation equation_at(const Tensors& operands) const {
    return equation.at(part(operands, 0, inputs.size()));
  }

  OdeSolution solve(const Tensors& operands, bool keeps_starts = false) const {
    const Equation bound = equation_at(operands);
    OdeSolution solution = solve_ode(bound, interpret(*start, bound.values), bound.values.back(),
                                     operands.back(), operands[0], options, keeps_starts);
    solution.states = unless_stiff(
        solution, [&](const Tensors&) { return solution.states; },
        [problem = *this](const Tensors& in) {
          return problem.stiff_states(part(in, 0, in.size() - 1), in.back());
        },
        types_of(solution.states), operands);
    return solution;
  }

  Tensors stiff_states(const Tensors& operands, const Tensor& tried = not_a_number) const {
    const Equation bound = equation_at(operands);
    return solve_stiff(bound, interpret(*start, bound.values), bound.values.back(), operands.back(),
                       operands[0], tried, options);
  }

  // `usual({})`, or else `stiff`, which costs nothing unless the explicit method gave up. That
  // takes `operands`, which begin with the node's, and then the time at which it did.
  Tensors unless_stiff(const OdeSolution& solution, const FlatFunction& usual,
                       const FlatFunction& stiff, const std::vector<Type>& results,
                       const Tensors& operands) const {
    if (options.method != OdeMethod::automatic) return usual({});
    const auto lazily = [&](const Tensors& in) {
      return call_lazily("odeint", stiff, results, *equation.plain, in);
    };
    const Tensor is_short = solution.reached != operands[inputs.size()];
    const auto again = [&](const Tensors&) {
      return unless_exported(
          lazily, joined(operands, Tensors{max(where(is_short, solution.reached, -infinity))}));
    };
    return flat_cond(any(is_short), again, usual);
  }

  // The problem for the state alone.
  Problem following(Switches which) const {
    Problem plain = *this;
    const std::size_t leaves = equation.leaves();
    plain.order = 0;
    plain.start = as_body(record(Trace::Kind::body, "odeint", inputs, [&](const Tensors& in) {
      return part(in, in.size() - 1 - leaves, leaves);
    }));
    plain.equation = {.plain = equation.plain,
                      .held = hold_switches(*equation.plain, inputs.size(),
                                            options.locate_switches ? which : Switches::none)};
    return plain;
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
             [&](const Tensors& operands) {
               return problem.options.method == OdeMethod::stiff ? problem.stiff_states(operands)
                                                                 : problem.solve(operands).states;
             });
  return {as_body(std::move(body)), 0, std::make_shared<const Problem>(std::move(problem))};
}

Tensors pushed(const Program& program, const Tensors& inputs, const Tangents& tangents) {
  const Tangents results = push_through(program, inputs, tangents);
  return Selection::absent(Tangents(results.size()))
      .pack(results, program.types_of(program.outputs));
}

Tensors pushed(const FlatFunction& f, const Tensors& inputs, const Tangents& tangents) {
  return pushed(record(Trace::Kind::body, "odeint", types_of(inputs), f), inputs, tangents);
}

// `f` of each direction, and of that direction's part of `more`.
Tensors each_direction(const Problem& problem, const FlatFunction& f, const Tensors& more) {
  const Tensors mapped = joined(Tensors{eye(problem.direction_count())}, more);
  return flat_vmap(f, mapped, std::vector<std::optional<int>>(mapped.size(), -1), -1);
}

// The state of `given` after a flip, followed by its derivatives. To delay the flip is to follow
// the slope before it for longer, in place of that after it (Hiskens and Pai 2000).
Tensors reset_with_sensitivities(const Problem& given, const Tensors& values, const Crossing& whole,
                                 const Flip& flip, const Tensors& extended) {
  const std::size_t leaves = extended.size() / 2;
  const std::size_t inputs = values.size();
  const Equation equation = given.equation.at(values);
  Crossing crossing = whole;
  crossing.state.resize(leaves);
  const Tensors state = part(extended, 0, leaves);
  // Of the values, the time, the state on arrival, and the state before this flip.
  const Tensors point = joined(values, Tensors{crossing.time}, crossing.state, state);
  const FlatFunction reset = [&](const Tensors& in) {
    if (!equation.reset) return part(in, inputs + 1 + leaves);
    Crossing shifted = crossing;
    shifted.time = in[inputs];
    shifted.state = part(in, inputs + 1, leaves);
    return equation.reset(part(in, 0, inputs), shifted, flip, part(in, inputs + 1 + leaves));
  };
  const auto own = [&](const Tensor& all) { return sum(where(flip.chosen, all, 0)); };
  const FlatFunction margin = [&](const Tensors& in) {
    const Equation other = equation.at(part(in, 0, inputs));
    return Tensors{own(other.watch(in[inputs], crossing.before, part(in, inputs + 1)).margins)};
  };

  const Tensors after = reset(point);
  const Tensors motion =
      joined(Tensors{ones({})}, equation.slope_at(crossing, crossing.before, crossing.state),
             equation.slope_at(crossing, flip.before, state));
  const Tensors jump =
      tree_map(std::minus(), pushed(reset, point, joined(Tangents(inputs), motion)),
               equation.slope_at(crossing, flip.after, after));
  const Tensor rate = own(equation.margin_rates(crossing));
  const auto change = [&](const Tensors& in) {
    const Tangents seeds = joined(given.seeds(in[0]), Tangents(1), part(in, 1));
    const Tensor delay = tangent_times(pushed(margin, point, seeds)[0], -1 / rate);
    Tensors changes = pushed(reset, point, seeds);
    for (std::size_t i = 0; i < leaves; ++i) {
      changes[i] += tangent_times(jump[i], astype(delay, jump[i].dtype()));
    }
    return changes;
  };
  return joined(after, each_direction(given, change,
                                      joined(part(whole.state, leaves), part(extended, leaves))));
}

// The problem whose state is followed by its derivatives, with a last axis for the directions.
Problem extended(const Problem& given) {
  const std::size_t inputs = given.inputs.size();
  const std::size_t leaves = given.start->outputs.size();
  const Program& given_slope = *given.equation.held.slope;
  const auto start = [&](const Tensors& values) {
    const Tensors state = interpret(*given.start, values);
    const auto change = [&](const Tensors& in) {
      const Tangents seeds = given.seeds(in[0]);
      Tensors changes = pushed(*given.start, values, seeds);
      if (!seeds.back()) return changes;
      const Tensors slopes = given.equation.at(values).first_slope(state);
      for (std::size_t i = 0; i < leaves; ++i) {
        changes[i] -= slopes[i] * astype(*seeds.back(), slopes[i].dtype());
      }
      return changes;
    };
    return joined(state, each_direction(given, change, {}));
  };
  const auto slope = [&](const Tensors& all) {
    const Tensors point = part(all, 0, given_slope.inputs.size());
    const auto change = [&](const Tensors& in) {
      return pushed(given_slope, point, joined(given.seeds(in[0]), Tangents(2), part(in, 1)));
    };
    return joined(interpret(given_slope, point),
                  each_direction(given, change, part(all, point.size())));
  };
  Problem larger = given;
  ++larger.order;
  larger.start = as_body(record(Trace::Kind::body, "odeint", given.inputs, start));
  const std::vector<Type> arguments =
      joined(part(given_slope.types_of(given_slope.inputs), 0, inputs + 2),
             larger.start->types_of(larger.start->outputs));
  larger.equation.held.slope = as_body(record(Trace::Kind::body, "odeint", arguments, slope));
  larger.equation.reset = std::bind_front(reset_with_sensitivities, given);
  return larger;
}

void require_few_sensitivities(const Problem& problem) {
  if (problem.direction_count() <= most_stiff_sensitivities) return;
  fail<ValueError>(
      "odeint: a stiff equation can be differentiated in at most {} numbers, but this one has {}. "
      "Solve independent systems under vmap.",
      most_stiff_sensitivities, problem.direction_count());
}

// A kink in the slope is a jump in that of the sensitivities, so second derivatives must follow it.
Attributes with_sensitivities(const Attributes& attributes) {
  const Problem& given = problem_of(attributes);
  if (given.options.method == OdeMethod::stiff) require_few_sensitivities(given);
  return node_for(extended(given.order == 1 ? extended(given.following(Switches::all)) : given));
}

// Each state's slope at its time, with the times along the first axis. At a switch it is the slope
// on the side from which the solver came.
Tensors slopes_along(const Problem& problem, const Tensors& operands, const Tensors& states) {
  const Equation equation = problem.equation_at(operands);
  const Tensor& times = operands.back();
  Tensor earlier = times;
  if (equation.held.count > 0) {
    earlier = slice(concatenate({expand_dims(equation.values.back(), 0), times}), 0, times.size());
    earlier = where(earlier == times, equation.values[1], earlier);
  }
  const Tensors mapped = joined(Tensors{earlier, times}, states);
  const auto slope = [&](const Tensors& row) {
    const Tensors state = part(row, 2);
    return equation.slope(row[1], equation.modes_on_arrival(row[0], row[1], state), state);
  };
  return flat_vmap(slope, mapped, std::vector<std::optional<int>>(mapped.size(), 0), 0);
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

// Whether no derivative in `x` will be asked for: it is a constant, or a model's data.
bool is_fixed(const Tensor& x) {
  const Tensor* level = &x;
  for (; !is_concrete(*level); level = &*level->impl().value) {
    if (level->impl().trace->is_tape || !level->impl().value) return false;
  }
  return true;
}

// Each example takes its own steps. Only now is it known which mapped inputs are data.
Tensors odeint_batch(const BatchCall& call) {
  Problem problem = problem_of(call.attributes);
  if (problem.order > 0) return batch_keeping_residuals(call);
  std::erase_if(problem.moving, [&](int i) { return call.batched[i] && is_fixed(call.inputs[i]); });
  const Attributes narrowed =
      Custom{call.get<Custom>().body, 0, std::make_shared<const Problem>(std::move(problem))};
  return batch_keeping_residuals(
      {{call.primitive, narrowed}, call.inputs, call.batched, call.size});
}

constexpr Primitive odeint_p{
    .name = "odeint",
    .infer = [](const InferCall& call) { return result_types(call.get<Custom>().body); },
    .jvp = odeint_jvp,
    .batch = odeint_batch,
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

Tensors adjoint_gradient(const Problem& problem, const Tensors& operands,
                         const OdeSolution& solution, const Tensors& upstream) {
  const Equation equation = problem.equation_at(operands);
  const std::size_t leaves = equation.leaves();
  const std::size_t captures = equation.values.size() - leaves - 1;
  std::vector<int> captured = problem.moving;
  std::erase_if(captured, [&](std::size_t i) { return i >= captures; });
  const Tensors totals =
      pull_back_ode(equation, captured, solution, operands.back(), upstream, problem.options);

  Tensors gradients(captures, 0);
  for (std::size_t i = 0; i < captured.size(); ++i) gradients[captured[i]] = totals[leaves + i];
  const Tensors in_start = part(totals, 0, leaves);
  const Tensors first_slope = equation.first_slope(part(equation.values, captures, leaves));
  return joined(
      gradients, in_start,
      Tensors{-inner_product(in_start, first_slope, 0),
              inner_product(upstream, slopes_along(problem, operands, solution.states), 1)});
}

// What `adjoint_gradient` gives, from the sensitivities that the stiff method solves for.
Tensors stiff_gradient(const Problem& problem, const Tensors& operands, const Tensors& upstream) {
  const Tensors solved = extended(problem).stiff_states(operands);
  const std::size_t leaves = upstream.size();
  Tensor totals = zeros({});
  for (std::size_t i = 0; i < leaves; ++i) {
    const Tensor terms = tangent_times(expand_dims(upstream[i], -1), solved[leaves + i]);
    totals += sum(reshape(terms, {upstream[i].size(), problem.direction_count()}), 0);
  }
  Tensors gradients;
  for (const Tangent& total : problem.seeds(totals)) gradients.push_back(total.value_or(0));
  const Tensors slopes = slopes_along(problem, operands, part(solved, 0, leaves));
  return joined(gradients, Tensors{inner_product(upstream, slopes, 1)});
}

// `gradients` with the types of `operands`, but with a floating 0 for any that is not floating.
Tensors like_operands(Tensors gradients, const Tensors& operands) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const DType dtype = is_floating(operands[i].dtype()) ? operands[i].dtype() : DType::float64;
    gradients[i] = broadcast_to(astype(gradients[i], dtype), operands[i].shape());
  }
  return gradients;
}

// `operands`, behind a derivative that says why there is none.
Tensors without_derivatives(const Tensors& operands) {
  const auto refuse = [](const Tensors&, const Tensors&, const Tensors&) -> Tensors {
    fail<GraphError>(
        "odeint: the adjoint method, which is the default for over {} parameters, gives first "
        "derivatives in reverse mode only. Pass {{.gradient = OdeGradient::forward}}.",
        most_sensitivities);
  };
  return flat_custom("odeint", [](const Tensors& in) { return in; }, false, refuse, operands);
}

// The checkpoints reach the derivative as further results.
Tensors solve_for_adjoint(const Problem& problem, const Tensors& operands) {
  const auto like = std::make_shared<OdeSolution>();
  const auto solve = [&](const Tensors& in) {
    const OdeSolution solution = problem.solve(in, true);
    *like = tree_map([](const Tensor&) { return Tensor(); }, solution);
    return tree_leaves(solution);
  };
  const std::size_t leaves = problem.equation.leaves();
  const auto rule = [=](const Tensors& in, const Tensors& results, const Tensors& seeds) {
    const Tensors point = without_derivatives(in);
    const OdeSolution solution = tree_unflatten(*like, results);
    const Tensors upstream = part(seeds, 0, leaves);
    const auto usual = [&](const Tensors&) {
      return like_operands(adjoint_gradient(problem, point, solution, upstream), in);
    };
    const auto stiff = [problem, count = in.size()](const Tensors& all) {
      const Tensors own = part(all, 0, count);
      return like_operands(stiff_gradient(problem, own, part(all, count, all.size() - count - 1)),
                           own);
    };
    return problem.unless_stiff(solution, usual, stiff,
                                types_of(like_operands(Tensors(in.size(), 0), in)),
                                joined(point, upstream));
  };
  return part(flat_custom("odeint with OdeGradient::adjoint", solve, true, rule, operands), 0,
              leaves);
}

void validate(const Tensor& t0, const Tensor& times, const OdeOptions& options) {
  if (t0.ndim() != 0 || times.ndim() != 1) {
    fail<ShapeError>(
        "odeint: t0 has shape {} and times has shape {}, but they must be a scalar and a vector.",
        t0.shape(), times.shape());
  }
  if (options.rtol < 0 || !std::isfinite(options.rtol)) {
    fail<ValueError>("odeint: rtol is {}, but must be finite and at least 0.", options.rtol);
  }
  if (options.atol && (*options.atol <= 0 || !std::isfinite(*options.atol))) {
    fail<ValueError>("odeint: atol is {}, but must be finite and positive.", *options.atol);
  }
  if (options.max_steps < 1) {
    fail<ValueError>("odeint: max_steps is {}, but must be at least 1.", options.max_steps);
  }
  check(isfinite(t0), t0, "odeint: t0", "must be finite.");
  check(isfinite(times), times, "odeint: times", "must be finite.");
}

// `slope`, for a float64 time, and with results of the state's own types.
Closure record_slope(const FlatFunction& slope, const Tensors& state) {
  const auto checked = [&](Tensors in) {
    // A weak time keeps its digits until it meets a float32 tensor.
    if (common_dtype(state, AtLeast::floating) == DType::float32) {
      in[0] = cast(in[0], DType::float64, true);
    }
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
  return close_over("odeint", joined(std::vector{Type()}, types_of(state)), checked);
}

// The method that was asked for, or the explicit one if the stiff one is out of reach.
OdeMethod possible_method(const Problem& problem, const Tensors& state) {
  const OdeMethod wanted = problem.options.method;
  if (wanted == OdeMethod::nonstiff) return wanted;
  if (has_open_size(*problem.equation.plain) || has_symbol(problem.times.shape)) {
    if (wanted != OdeMethod::stiff) return OdeMethod::nonstiff;
    fail<GraphError>(
        "odeint: the stiff method cannot take a tensor whose size is left open. Give the "
        "placeholder a size.");
  }
  std::int64_t size = 0;
  for (const Tensor& x : state) size += x.size();
  const bool has_few = problem.direction_count() <= most_stiff_sensitivities;
  if (size <= most_stiff_elements && (has_few || wanted == OdeMethod::stiff)) return wanted;
  if (wanted != OdeMethod::stiff) return OdeMethod::nonstiff;
  fail<ValueError>(
      "odeint: the state has {} elements, but the stiff method takes at most {}. Solve independent "
      "systems under vmap.",
      size, most_stiff_elements);
}

// The times are float64, and the state is floating.
Tensors solve_problem(const FlatFunction& slope, const Tensors& state, const Tensor& t0,
                      const Tensor& times, const Tensor& span, const Tensor& origin,
                      const OdeOptions& options) {
  const Closure traced = record_slope(slope, state);
  const Tensors inputs =
      joined(Tensors{span, stop_gradient(origin)}, traced.captures, state, Tensors{t0});
  const Tensors operands = joined(inputs, Tensors{times});

  Problem problem{{.name = "odeint"}, types_of(inputs), type_of(times)};
  problem.options = options;
  problem.moving = positions_where(inputs, [](const Tensor& x) {
    return is_floating(x.dtype()) && !is_fixed(live(x, "odeint"));
  });
  std::erase_if(problem.moving, [](int i) { return i < 2; });
  problem.equation.plain = as_body(record(
      Trace::Kind::body, "odeint", joined(problem.inputs, std::vector{Type()}, types_of(state)),
      [&](const Tensors& in) {
        return interpret(*traced.program,
                         joined(part(in, 2, traced.captures.size()), part(in, inputs.size())));
      }));
  problem.options.method = possible_method(problem, state);
  problem = problem.following(Switches::jumps);

  const bool adjoint = options.gradient == OdeGradient::automatic
                           ? problem.direction_count() > most_sensitivities
                           : options.gradient != OdeGradient::forward;
  if (adjoint && !problem.moving.empty() && options.method != OdeMethod::stiff) {
    return solve_for_adjoint(problem, operands);
  }
  return apply_all(odeint_p, operands, node_for(std::move(problem)));
}

}  // namespace

Tensors flat_odeint(const FlatFunction& slope, const Tensors& start, const Tensor& t0,
                    const Tensor& times, const OdeOptions& options) {
  return flat_odeint(slope, start, t0, times, {zeros({0}), nullptr}, options);
}

Tensors flat_odeint(const FlatFunction& slope, const Tensors& start, const Tensor& t0,
                    const Tensor& times, const Events<FlatFunction>& events,
                    const OdeOptions& options) {
  validate(t0, times, options);
  if (start.empty()) fail<ValueError>("odeint: the state has no tensor.");
  const Tensors state =
      tree_map([](const Tensor& x) { return astype(x, floating(x).dtype()); }, start);
  const Tensor first = astype(t0, DType::float64);
  const Tensor outputs = astype(times, DType::float64);
  if (events.times.shape() == Shape{0}) {
    const Tensor span = stop_gradient(max(abs(outputs - first)));
    return solve_problem(slope, state, first, outputs, span, first, options);
  }
  const auto advance = [&](const Tensors& z, const Tensor& from, const Tensor& to,
                           const Tensor& span) {
    return tree_map([](const Tensor& rows) { return squeeze(rows, 0); },
                    solve_problem(slope, z, from, expand_dims(to, 0), span, first, options));
  };
  return solve_with_events(advance, state, first, outputs,
                           {astype(events.times, DType::float64), events.jump});
}

}  // namespace credence::detail
