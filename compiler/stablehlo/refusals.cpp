#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/rolling/check_rows.hpp>
#include <credence/compiler/stablehlo/decompositions.hpp>
#include <credence/compiler/stablehlo/refusals.hpp>
#include <credence/solvers/driver.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <set>

namespace credence::detail::hlo {
namespace {

// Whether an integer result may be too large for its dtype, or undefined.
bool may_overflow(const Program& program, const Node& node) {
  static const std::set<std::string_view> exact{
      "abs",          "add",      "cast",     "cross_replica_sum", "cumsum",
      "floor_divide", "matmul",   "multiply", "negative",          "remainder",
      "scatter",      "subtract", "sum"};
  const auto is_whole = [&](ValueId id) { return is_integer(program.types[id].dtype); };
  if (!exact.contains(node.primitive->name) || std::ranges::none_of(node.outputs, is_whole)) {
    return false;
  }
  const DType from = program.types[node.inputs[0]].dtype;
  return !node.is(cast_p) || is_floating(from) ||
         itemsize(from) > itemsize(program.types[node.outputs[0]].dtype);
}

bool node_may_refuse(const Program& program, const Node& node) {
  return is_refusal(node) || node.is(cholesky_p) || matrix_decomposition(node) != nullptr ||
         may_overflow(program, node) ||
         std::ranges::any_of(bodies_of(node.attributes()),
                             [](const Body& body) { return may_refuse(*body); });
}

// After a refusal, such a loop might never end.
bool has_while_loop(const Node& node) {
  return node.is(while_p) ||
         std::ranges::any_of(bodies_of(node.attributes()), [](const Body& body) {
           return std::ranges::any_of(body->nodes, has_while_loop);
         });
}

// Records a program again, and gathers what its nodes would insist on.
class Verdict {
 public:
  // The results of `program`, and last the verdict on it and on what came `before`.
  static Tensors of(const Program& program, const Tensors& inputs, const Tensor& before) {
    Verdict verdict(before);
    const Tensors results = verdict.follow(program, inputs);
    return joined(results, Tensors{verdict.holds_});
  }

 private:
  explicit Verdict(Tensor before) : holds_(std::move(before)) {}

  void require(const Tensor& condition) { holds_ = holds_ && all(condition); }

  Tensors follow(const Program& program, const Tensors& inputs) {
    return Interpreter(program).run(inputs, [&](const Node& node, const Tensors& operands) {
      return node_may_refuse(program, node) || has_while_loop(node)
                 ? refusing(program, node, operands)
                 : replay(node, operands);
    });
  }

  Tensors refusing(const Program& program, const Node& node, const Tensors& x) {
    if (node.is(check_p) || node.is(check_rows_p)) return require(x[0]), Tensors();
    if (node.is(check_index_p)) return {index(x[0], node.get<IndexBound>().size[0])};
    if (node.is(cholesky_p)) return {cholesky_factor(x[0])};
    if (node.is(scan_p)) return scanned(node.get<Scan>(), x);
    if (node.is(while_p)) return looped(node.get<While>(), x);
    if (node.is(cond_p)) return branched(node.get<Branches>(), x);
    if (is_refusal(node)) {
      require(false);
      Tensors nothing;
      for (const ValueId id : node.outputs) nothing.push_back(zeros_of(program.types[id]));
      return nothing;
    }
    if (const auto* custom = std::get_if<Custom>(&node.attributes())) {
      return follow(*custom->body, x);
    }
    if (matrix_decomposition(node) != nullptr) {
      return follow(decomposed(node, detail::types_of(x), DType::float64), x);
    }
    return within_range(program, node, x);
  }

  Tensor index(const Tensor& x, std::int64_t size) {
    Tensor is_valid = x >= 0 && x < size;
    if (is_floating(x.dtype())) is_valid = is_valid && x == floor(x);
    require(is_valid);
    return astype(where(is_valid, x, 0), DType::int64);
  }

  // A matrix on the very edge of definiteness is left to the CPU's own rounding.
  Tensor cholesky_factor(const Tensor& matrices) {
    const auto factor = [](const Tensors& x) {
      check_symmetric(x[0]);
      const Tensor lower = cholesky_or_nan(astype(x[0], DType::float64));
      const Tensor pivots = square(diagonal(lower));
      check(pivots > 0x1p-46 * diagonal(x[0]), pivots, "cholesky: a pivot", "must be positive.");
      return Tensors{astype(lower, x[0].dtype())};
    };
    return follow(record(Trace::Kind::body, "cholesky", {type_of(matrices)}, factor),
                  {matrices})[0];
  }

  // The same work in float64 shows whether the integers came anywhere near their limits.
  Tensors within_range(const Program& program, const Node& node, const Tensors& x) {
    Tensors wide = x;
    for (std::size_t i = 0; i < (node.is(scatter_p) ? 1 : x.size()); ++i) {
      wide[i] = astype(x[i], DType::float64);
    }
    if (!node.is(cast_p)) wide = replay(node, wide);
    for (int i = 0; i < node.outputs.size(); ++i) {
      const DType dtype = program.types[node.outputs[i]].dtype;
      if (is_integer(dtype)) require(abs(wide[i]) < (dtype == DType::int32 ? 0x1p31 : 0x1.ffffp62));
    }
    return replay(node, x);
  }

  Tensors scanned(const Scan& scan, const Tensors& x) {
    const auto step = [&](const Tensors& in) {
      Tensors out = of(*scan.body, joined(part(x, 0, scan.captures), part(in, 1)), in[0]);
      std::rotate(out.begin(), out.end() - 1, out.end());
      return out;
    };
    const Tensors results =
        record_scan(step, joined(Tensors{holds_}, part(x, scan.captures, scan.carries)),
                    part(x, scan.captures + scan.carries), {scan.length, scan.reverse});
    holds_ = results[0];
    return part(results, 1);
  }

  // The condition may refuse too, so each step finds it for the next. The state is the carries,
  // whether to go on, and the verdict.
  Tensors looped(const While& loop, const Tensors& x) {
    const Tensors captures = part(x, 0, loop.captures);
    const std::size_t count = x.size() - captures.size();
    const auto tested = [&](const Tensors& carries, const Tensor& before) {
      return joined(carries, of(*loop.condition, joined(captures, carries), before));
    };
    const auto step = [&](const Tensors& state) {
      const Tensors next = of(*loop.body, joined(captures, part(state, 0, count)), state.back());
      return tested(part(next, 0, count), next.back());
    };
    const Tensors last =
        record_while([&](const Tensors& state) { return Tensors{state[count] && state.back()}; },
                     step, tested(part(x, loop.captures), holds_), loop.most_iterations);
    holds_ = last.back();
    return part(last, 0, count);
  }

  Tensors branched(const Branches& branches, const Tensors& x) {
    const auto branch = [&](const Body& body) {
      return [&](const Tensors&) { return of(*body, part(x, 1), holds_); };
    };
    const Tensors results = flat_cond(x[0], branch(branches.if_true), branch(branches.if_false));
    holds_ = results.back();
    return part(results, 0, results.size() - 1);
  }

  Tensor holds_;
};

}  // namespace

bool is_refusal(const Node& node) {
  return node.is(check_p) || node.is(check_rows_p) || node.is(check_index_p) || is_lazy_call(node);
}

bool may_refuse(const Program& program) {
  return std::ranges::any_of(program.nodes,
                             [&](const Node& node) { return node_may_refuse(program, node); });
}

Program with_verdict(const Program& program) {
  const SuspendRecording suspended;
  return remove_dead_code(record(
      Trace::Kind::body, "the device's program", program.types_of(program.inputs),
      [&](const Tensors& in) { return Verdict::of(program, in, ones({}, DType::boolean)); }));
}

}  // namespace credence::detail::hlo
