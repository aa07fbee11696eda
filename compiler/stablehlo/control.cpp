#include <credence/compiler/stablehlo/lowerings.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <numeric>

namespace credence::detail::hlo {
namespace {

using In = const Site&;

// A region may read the values around it, so captures need no passing.
Values loop(Builder& builder, const Values& first, const Block& condition, const Block& body) {
  const Kinds kinds = kinds_of(first);
  const std::string test = builder.region(kinds, condition);
  return builder.op("while", first, kinds, "", {test, builder.region(kinds, body)});
}

Values at_row(const Value& rows, const Value& index) {
  Values starts(rows.shape().ndim(), index.like(0));
  starts[0] = index;
  return starts;
}

// The state is the step, the carries, then the outputs so far.
Values lower_scan(In x) {
  const auto& scan = x.node.get<Scan>();
  Builder& b = x.builder;
  Values first = joined(Values{b.constant(zeros({}, DType::int32))},
                        part(x.operands, scan.captures, scan.carries));
  for (const Kind& kind : part(x.results, scan.carries)) first.push_back(Value{&b, kind}.like(0));
  if (scan.length == 0) return part(first, 1);
  const auto step = [&](const Values& state) {
    const Value index = scan.reverse ? state[0].like(scan.length - 1) - state[0] : state[0];
    Values inputs = joined(part(x.operands, 0, scan.captures), part(state, 1, scan.carries));
    for (const Value& rows : part(x.operands, scan.captures + scan.carries)) {
      const Shape one = rows.shape().with(0, 1);
      const Value row = b.op("dynamic_slice", joined(Values{rows}, at_row(rows, index)),
                             {{one, rows.dtype()}}, "slice_sizes = " + array_of(one))[0];
      inputs.push_back(reshape(row, drop_first(one, 1)));
    }
    Values next = joined(Values{state[0] + 1}, lower_program(b, *scan.body, inputs));
    for (std::size_t i = 1 + scan.carries; i < next.size(); ++i) {
      const Value row = reshape(next[i], state[i].shape().with(0, 1));
      next[i] = b.op("dynamic_update_slice", joined(Values{state[i], row}, at_row(row, index)),
                     {state[i].kind})[0];
    }
    return next;
  };
  return part(
      loop(
          b, first,
          [&](const Values& state) { return Values{state[0] < static_cast<double>(scan.length)}; },
          step),
      1);
}

Values lower_while(In x) {
  const auto& own = x.node.get<While>();
  const auto block = [&](const Body& body) {
    return [&](const Values& state) {
      return lower_program(x.builder, *body, joined(part(x.operands, 0, own.captures), state));
    };
  };
  return loop(x.builder, part(x.operands, own.captures), block(own.condition), block(own.body));
}

Values lower_cond(In x) {
  std::vector<std::string> branches;
  for (const Body& body : {x.node.get<Branches>().if_true, x.node.get<Branches>().if_false}) {
    branches.push_back(x.builder.region(
        {}, [&](const Values&) { return lower_program(x.builder, *body, part(x.operands, 1)); }));
  }
  return x.builder.op("if", {x[0]}, x.results, "", branches);
}

Values lower_body(In x) { return lower_program(x.builder, *x.node.get<Custom>().body, x.operands); }

Values lower_replica_sum(In x) {
  std::vector<int> group(x.builder.replicas());
  std::iota(group.begin(), group.end(), 0);
  const std::string groups =
      fmt::format("replica_groups = dense<[[{}]]> : tensor<1x{}xi64>", join(group), group.size());
  Values sums;
  for (const Value& each : x.operands) {
    sums.push_back(x.builder.op("all_reduce", {each}, {each.kind}, groups,
                                {combiner(x.builder, "add", each.dtype())})[0]);
  }
  return sums;
}

Values lower_replica_id(In x) {
  if (x.builder.replicas() == 1) {
    return {Value{&x.builder, x.result()}.like(x.builder.lone_replica())};
  }
  const std::string id = x.builder.raw("\"stablehlo.replica_id\"() : () -> tensor<ui32>");
  return {{&x.builder, x.result(),
           x.builder.raw(
               fmt::format("\"stablehlo.convert\"({}) : (tensor<ui32>) -> tensor<i64>", id))}};
}

}  // namespace

Lowerings control_lowerings() {
  return {{"cond", lower_cond},
          {"cross_replica_sum", lower_replica_sum},
          {"custom", lower_body},
          {"odeint", lower_body},
          {"replica_id", lower_replica_id},
          {"scan", lower_scan},
          {"while_loop", lower_while},
          {"matrix_exp_tangent", lower_body},
          {"unless_exported", lower_body}};
}

}  // namespace credence::detail::hlo
