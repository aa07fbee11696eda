#include <algorithm>
#include <cmath>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/transforms/linearize.hpp>
#include <credence/autodiff/transforms/selection.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/solvers/driver.hpp>
#include <credence/solvers/integrate.hpp>
#include <credence/solvers/quadrature/adaptive.hpp>
#include <credence/solvers/quadrature/breaks.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// A node takes what the integrand captures, and then the range: its low and high ends, and its
// breaks. Its tangent and its transpose are integrals too, each under its own error control.
constexpr std::size_t range_operands = 3;

struct Integral : CustomRule {
  Body integrand;  // from the captures and a point to float64 tensors
  IntegrateOptions options;

  std::size_t captures() const { return integrand->inputs.size() - 1; }
  std::vector<Type> results() const { return integrand->types_of(integrand->outputs); }

  // Along a first axis.
  Tensors values_at(const Tensors& operands, const Tensor& points) const {
    const auto one = [&](const Tensors& x) {
      return interpret(*integrand, joined(part(operands, 0, captures()), x));
    };
    return flat_vmap(one, {points}, {0}, 0);
  }
};

const Integral& integral_of(const Call& call) {
  return static_cast<const Integral&>(*call.get<Custom>().rule);
}

// Gives the elements of all the integrals as one vector.
class QuadratureDriver final : public Driver {
 public:
  QuadratureDriver(Integral integral, std::int64_t count)
      : Driver({Type{{count}}}), integral_(std::move(integral)) {}

  void run(const DriverCall& call) const override {
    const auto first = static_cast<int>(integral_.captures());
    const double low = *call.read<double>(first);
    const double high = *call.read<double>(first + 1);
    std::vector<double> edges{low, high};
    std::ranges::copy_if(std::span(call.read<double>(first + 2), call.input(first + 2).size()),
                         std::back_inserter(edges), [&](double x) { return low < x && x < high; });
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    SubroutineCaller f(call, 0, first);
    integrate_segments([&](const double* points, double* values) { f({points}, {values}); }, edges,
                       integral_.options, std::span(call.write<double>(), call.output().size()));
  }

 private:
  Program trace_subroutine(int /*index*/) const override {
    std::vector<Type> types = integral_.integrand->types_of(integral_.integrand->inputs);
    types.back() = {{quadrature_points}};
    return record(Trace::Kind::body, "integrate", types, [&](const Tensors& in) {
      Tensors columns = integral_.values_at(in, in.back());
      for (Tensor& x : columns) x = reshape(x, {quadrature_points, x.size() / quadrature_points});
      return Tensors{concatenate(columns, 1)};
    });
  }

  Integral integral_;
};

Tensors run_quadrature(const Integral& integral, const Tensors& operands) {
  std::int64_t count = 0;
  for (const Type& type : integral.results()) count += type.size();
  const Tensor all = drive("integrate", std::make_shared<QuadratureDriver>(integral, count),
                           *integral.integrand, operands)[0];
  Tensors results;
  std::int64_t first = 0;
  for (const Type& type : integral.results()) {
    results.push_back(reshape(slice(all, first, first + type.size()), type.shape));
    first += type.size();
  }
  return results;
}

Closure record_integrand(const FlatFunction& f) {
  return close_over("integrate", {Type()}, [&](const Tensors& x) {
    return tree_map([](const Tensor& y) { return astype(y, DType::float64); }, f(x));
  });
}

Tensors apply_integral(const Closure& f, const Tensors& range, IntegrateOptions options);

// Leibniz's rule. To move a break is to take the value on one side in place of that on the other.
Tangents range_tangents(const Integral& integral, const JvpCall& call) {
  const std::size_t first = integral.captures();
  const Tensor& low = call.inputs[first];
  const Tensor& high = call.inputs[first + 1];
  Tangents totals(call.outputs.size());
  const auto add = [&](const Tensor& shifts, const Tensors& weights) {
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const Tangent column =
          reshape(shifts, Shape{shifts.size()} + unit_shape(weights[i].ndim() - 1));
      totals[i] = add_tangents(totals[i], sum(tangent_times(column, weights[i]).value(), 0));
    }
  };
  for (const std::size_t end : {first, first + 1}) {
    const Tangent& shift = call.tangents[end];
    if (!shift) continue;
    const Tensor is_finite = isfinite(call.inputs[end]);
    const Tensor point = where(is_finite, call.inputs[end], anchor_of(low, high));
    add(end == first ? -*shift : *shift,
        tree_map([&](const Tensor& y) { return where(is_finite, y, 0); },
                 integral.values_at(call.inputs, flatten(point))));
  }
  if (const Tangent& shifts = call.tangents.back()) {
    const Tensor& breaks = call.inputs.back();
    const Tensor gap = stop_gradient(0x1p-45 * abs(breaks) + 0x1p-68);
    const auto jump = [](const Tensor& before, const Tensor& after) {
      return where(abs(before - after) > 1e-11 * abs(before + after), before - after, 0);
    };
    add(*shifts, tree_map(jump, integral.values_at(call.inputs, maximum(breaks - gap, low)),
                          integral.values_at(call.inputs, minimum(breaks + gap, high))));
  }
  return totals;
}

Tangents integral_jvp(const JvpCall& call) {
  const Integral& integral = integral_of(call);
  const std::size_t count = integral.captures();
  Tangents totals = range_tangents(integral, call);
  const Tangents seeds = joined(part(call.tangents, 0, count), Tangents(1));
  if (Selection::present(seeds).size() == 0) return totals;
  const Closure change = record_integrand([&](const Tensors& x) {
    const Tangents pushed =
        push_through(*integral.integrand, joined(part(call.inputs, 0, count), x), seeds);
    return Selection::absent(Tangents(pushed.size())).pack(pushed, integral.results());
  });
  const Tensors changes = apply_integral(change, part(call.inputs, count), integral.options);
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = add_tangents(totals[i], changes[i]);
  return totals;
}

Tangents integral_transpose(const TransposeCall& call) {
  const Integral& integral = integral_of(call);
  const Program& integrand = *integral.integrand;
  const auto count = static_cast<int>(integral.captures());
  const Tangents known = part(call.known, 0, count);
  const Selection linear = Selection::absent(known);
  const Closure pulled = record_integrand([&](const Tensors& x) {
    return linear.pack(transpose_program(integrand, joined(known, x), call.cotangents),
                       integrand.types_of(integrand.inputs));
  });
  const Tensors range{call.constant(count), call.constant(count + 1), call.constant(count + 2)};
  return joined(linear.unpack(apply_integral(pulled, range, integral.options)),
                Tangents(range_operands));
}

constexpr Primitive integral_p{
    .name = "integrate",
    .infer = [](const InferCall& call) { return result_types(call.get<Custom>().body); },
    .jvp = integral_jvp,
    .transpose = integral_transpose,
    .batch = batch_in_turn,
    .evaluate =
        [](const Call& call, std::span<const Tensor> inputs) {
          return interpret(*call.get<Custom>().body, inputs);
        }};

Tensors apply_integral(const Closure& f, const Tensors& range, IntegrateOptions options) {
  if (std::ranges::count(f.program->types, DType::float32, &Type::dtype) > 0) {
    options.rtol = std::max(options.rtol, 1e-5);
  }
  const auto integral =
      std::make_shared<const Integral>(Integral{{.name = "integrate"}, f.program, options});
  const Tensors operands = joined(f.captures, range);
  Program body = record(Trace::Kind::body, "integrate", types_of(operands),
                        [&](const Tensors& in) { return run_quadrature(*integral, in); });
  return apply_all(integral_p, operands, Custom{as_body(std::move(body)), 0, integral});
}

void validate_integral(const Tensor& lower, const Tensor& upper, const IntegrateOptions& options) {
  if (lower.ndim() != 0 || upper.ndim() != 0) {
    fail<ShapeError>(
        "integrate: lower has shape {} and upper has shape {}, but they must be scalars. For many "
        "ranges, use vmap.",
        lower.shape(), upper.shape());
  }
  for (const auto& [name, value] : {std::pair("rtol", options.rtol), {"atol", options.atol}}) {
    if (value < 0 || !std::isfinite(value)) {
      fail<ValueError>("integrate: {} is {}, but must be finite and at least 0.", name, value);
    }
  }
  if (options.max_splits < 0) {
    fail<ValueError>("integrate: max_splits is {}, but must be at least 0.", options.max_splits);
  }
  check(!isnan(lower), lower, "integrate: lower", "must be a number.");
  check(!isnan(upper), upper, "integrate: upper", "must be a number.");
}

}  // namespace
}  // namespace credence::detail

namespace credence {

Tensor integrate(const std::function<Tensor(const Tensor&)>& f, const Tensor& lower,
                 const Tensor& upper, const IntegrateOptions& options) {
  using detail::Tensors;
  detail::validate_integral(lower, upper, options);
  const detail::Closure traced =
      detail::record_integrand([&](const Tensors& x) { return Tensors{f(x[0])}; });
  if (detail::has_open_size(*traced.program)) {
    detail::fail<GraphError>(
        "integrate: the function has a tensor whose size is left open. Give the placeholder a "
        "size.");
  }
  const Tensor from = astype(lower, DType::float64);
  const Tensor to = astype(upper, DType::float64);
  const Tensor rises = from <= to;
  const Tensor low = where(rises, from, to);
  const Tensor high = where(rises, to, from);
  const Tensors range{low, high, detail::find_breaks(traced, low, high)};
  const Tensor total = detail::apply_integral(traced, range, options)[0];
  return where(rises, total, -total);
}

}  // namespace credence
