#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/transforms/batching.hpp>
#include <credence/autodiff/transforms/linearize.hpp>
#include <credence/autodiff/transforms/selection.hpp>
#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <cstring>

namespace credence::detail {
namespace {

// One entry for each operand of a scan, by role.
template <class T>
struct Operands {
  template <class Range>
  Operands(const Scan& scan, const Range& all)
      : captures(part(all, 0, scan.captures)),
        carries(part(all, scan.captures, scan.carries)),
        sequences(part(all, scan.captures + scan.carries)) {}

  std::vector<T> captures;
  std::vector<T> carries;
  std::vector<T> sequences;
};

Type row_type(const Tensor& sequence) {
  return type_of(sequence).with_shape(drop_first(sequence.shape(), 1));
}

Types infer_scan(const InferCall& call) {
  const auto& scan = call.get<Scan>();
  for (int i = scan.captures + scan.carries; i < std::ssize(scan.body->inputs); ++i) {
    if (may_equal(call[i].shape[0], scan.length)) continue;
    fail<ShapeError>(
        "scan: sequence {} has shape {}, but all must have the same number of rows, which is {}.",
        i - scan.captures - scan.carries, call[i].shape, scan.length);
  }
  Types types = result_types(scan.body);
  for (int i = scan.carries; i < types.size(); ++i) {
    types[i] = {Shape{scan.length} + types[i].shape, types[i].dtype};
  }
  return types;
}

Tensors evaluate_scan(const Call& call, std::span<const Tensor> inputs) {
  const auto& scan = call.get<Scan>();
  std::vector<Fresh> stacked;
  for (const Type& type : part(infer(call.primitive, inputs, call.attributes), scan.carries)) {
    stacked.push_back(allocate(type));
  }
  const Interpreter body(*scan.body);
  Tensors arguments(inputs.begin(), inputs.end());
  for (std::int64_t step = 0; step < scan.length; ++step) {
    const std::int64_t row = scan.reverse ? scan.length - 1 - step : step;
    for (std::size_t i = scan.captures + scan.carries; i < inputs.size(); ++i) {
      const Type& type = scan.body->types[scan.body->inputs[i]];
      arguments[i] = share(inputs[i], type, row * type.size());
    }
    const Tensors results = body.run(arguments);
    std::copy_n(results.begin(), scan.carries, arguments.begin() + scan.captures);
    for (std::size_t i = 0; i < stacked.size(); ++i) {
      const TensorImpl& output = results[scan.carries + i].impl();
      const std::size_t bytes = output.type.bytes();
      std::memcpy(static_cast<char*>(stacked[i].data) + (row * bytes), output.data, bytes);
    }
  }
  Tensors results = part(arguments, scan.captures, scan.carries);
  for (const Fresh& output : stacked) results.push_back(output.tensor);
  return results;
}

// The values by which a step reads a little of a large carry, such as one row or a weighted sum.
std::vector<ValueId> small_reads(const Scan& scan) {
  constexpr std::int64_t smallest_large_carry = 16;
  constexpr std::int64_t least_shrinkage = 4;
  const Program& body = *scan.body;
  const auto size_of = [&](ValueId id) {
    return has_symbol(body.types[id].shape) ? 0 : body.types[id].size();
  };
  std::vector<bool> is_large(body.types.size());
  for (const ValueId id : part(body.inputs, scan.captures, scan.carries)) {
    is_large[id] = size_of(id) >= smallest_large_carry;
  }
  std::vector<ValueId> reads;
  for (const Node& node : body.nodes) {
    std::int64_t largest = 0;
    for (const ValueId id : node.inputs) {
      largest = std::max(largest, is_large[id] ? size_of(id) : 0);
    }
    for (const ValueId id : node.outputs) {
      if (largest == 0 || size_of(id) == 0) continue;
      is_large[id] = size_of(id) * least_shrinkage > largest;
      if (!is_large[id]) reads.push_back(id);
    }
  }
  return reads;
}

// Also stacks the small reads of each step and the carries that go into it, from which a derivative
// recomputes that step. A large carry is then seldom needed, and the compiler drops its history.
Attributes keep_history(const Attributes& attributes) {
  Scan scan = std::get<Scan>(attributes);
  Program body = *scan.body;
  body.outputs =
      joined(body.outputs, small_reads(scan), part(body.inputs, scan.captures, scan.carries));
  scan.body = as_body(std::move(body));
  return scan;
}

// A second scan, whose carries are the first one's tangents.
Tangents scan_jvp(const JvpCall& call) {
  const auto& scan = call.get<Scan>();
  const Operands<Tensor> values(scan, call.inputs);
  const Operands<Tangent> tangents(scan, call.tangents);
  const Tensors history = part(call.outputs, call.outputs.size() - scan.carries);
  const std::vector<ValueId> reads = small_reads(scan);
  const Tensors saved =
      part(call.outputs, call.outputs.size() - scan.carries - reads.size(), reads.size());
  const Tensors rows = joined(history, values.sequences, saved);
  const Selection carried = Selection::floating(values.carries);
  const Selection moving = Selection::present(tangents.sequences);
  const Selection results = Selection::floating(call.outputs);

  const auto step = [&](const Tensors& in) {
    const Tensors point =
        joined(values.captures, part(in, carried.size(), rows.size() - saved.size()));
    std::map<ValueId, Tensor> known;
    for (std::size_t i = 0; i < reads.size(); ++i) {
      const Type& type = scan.body->types[reads[i]];
      known[reads[i]] =
          cast(in[carried.size() + rows.size() - saved.size() + i], type.dtype, type.weak);
    }
    const Tangents seeds = joined(tangents.captures, carried.unpack(in),
                                  moving.unpack(in, carried.size() + rows.size()));
    return results.pack(push_through(*scan.body, point, seeds, known),
                        scan.body->types_of(scan.body->outputs));
  };
  return results.unpack(record_scan(step, carried.pack(tangents.carries, types_of(values.carries)),
                                    joined(rows, moving.pack(tangents.sequences)),
                                    {scan.length, scan.reverse}));
}

// A scan in the other direction. It also carries the running cotangents of the captures.
Tangents scan_transpose(const TransposeCall& call) {
  const auto& scan = call.get<Scan>();
  const Operands<Tangent> known(scan, call.known);
  const Operands<Type> types(scan, scan.body->types_of(scan.body->inputs));
  const Tangents upstream_rows = part(call.cotangents, scan.carries);
  const Tangents no_carries(scan.carries);
  const Selection carried = Selection::absent(no_carries);
  const Selection summed = Selection::absent(known.captures);
  const Selection known_rows = Selection::present(known.sequences);
  const Selection linear_rows = Selection::absent(known.sequences);
  const Selection seeded = Selection::present(upstream_rows);
  // A long sum in float32 carries along what rounding has added to it (Kahan 1965).
  Tangents first_errors(scan.captures);
  for (int i = 0; i < scan.captures; ++i) {
    const bool is_long = scan.length > 256 || is_symbol(scan.length);
    if (is_long && !known.captures[i] && types.captures[i].dtype == DType::float32) {
      first_errors[i] = zeros_of(types.captures[i]);
    }
  }
  const Selection compensated = Selection::present(first_errors);
  const std::size_t totals = carried.size() + summed.size();
  const std::size_t carries = totals + compensated.size();

  const auto step = [&](const Tensors& in) {
    Operands<Tangent> pulled(
        scan, transpose_program(
                  *scan.body, joined(known.captures, no_carries, known_rows.unpack(in, carries)),
                  joined(carried.unpack(in), seeded.unpack(in, carries + known_rows.size()))));
    const Tangents sums = summed.unpack(in, carried.size());
    Tangents errors = compensated.unpack(in, totals);
    for (int i = 0; i < scan.captures; ++i) {
      Tangent& term = pulled.captures[i];
      Tangent& error = errors[i];
      if (!term || !error) {
        term = add_tangents(sums[i], term);
        continue;
      }
      const Tensor corrected = *term - *error;
      term = sums[i].value() + corrected;
      error = where(isfinite(*term), (*term - sums[i].value()) - corrected, 0);
    }
    return joined(carried.pack(pulled.carries, types.carries), summed.pack(pulled.captures),
                  compensated.pack(errors), linear_rows.pack(pulled.sequences, types.sequences));
  };
  const Tensors results =
      record_scan(step,
                  joined(carried.pack(call.cotangents, types.carries),
                         summed.pack(Tangents(scan.captures), types.captures),
                         compensated.pack(first_errors, types.captures)),
                  joined(known_rows.pack(known.sequences), seeded.pack(upstream_rows)),
                  {scan.length, !scan.reverse});
  return joined(summed.unpack(results, carried.size()), carried.unpack(results),
                linear_rows.unpack(results, carries));
}

Tensors scan_batch(const BatchCall& call) {
  const auto& scan = call.get<Scan>();
  Operands<Tensor> operands(scan, call.inputs);
  std::vector<bool> batched = call.batched;
  for (int i = 0; i < scan.carries; ++i) {
    operands.carries[i] = call.repeated(scan.captures + i);
    batched[scan.captures + i] = true;
  }
  for (std::size_t i = 0; i < operands.sequences.size(); ++i) {
    Tensor& sequence = operands.sequences[i];
    if (batched[scan.captures + scan.carries + i]) sequence = moveaxis(sequence, 0, 1);
  }
  const auto step = [&](const Tensors& in) {
    return run_batched(*scan.body, joined(operands.captures, in), batched, call.size);
  };
  Tensors results =
      record_scan(step, operands.carries, operands.sequences, {scan.length, scan.reverse});
  for (std::size_t i = scan.carries; i < results.size(); ++i) {
    results[i] = moveaxis(results[i], 1, 0);
  }
  return results;
}

}  // namespace

constinit const Primitive scan_p{.name = "scan",
                                 .infer = infer_scan,
                                 .jvp = scan_jvp,
                                 .transpose = scan_transpose,
                                 .batch = scan_batch,
                                 .evaluate = evaluate_scan,
                                 .keep_residuals = keep_history};

Tensors record_scan(const FlatFunction& step, Tensors carries, const Tensors& sequences,
                    const ScanPlan& plan) {
  std::vector<Type> rows;
  for (const Tensor& sequence : sequences) rows.push_back(row_type(sequence));
  Program body = record_step("scan", plan.kind, step, carries, rows);
  const Tensors captures = lift_constants(body);
  return apply_all(scan_p, joined(captures, carries, sequences),
                   Scan{as_body(std::move(body)), static_cast<int>(captures.size()),
                        static_cast<int>(carries.size()), plan.length, plan.reverse});
}

Tensors flat_scan(const FlatFunction& step, const Tensors& carries, const Tensors& sequences,
                  bool reverse) {
  if (sequences.empty()) {
    fail<ValueError>("scan: there is no tensor to scan over. To repeat a step, scan over arange.");
  }
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    const Shape& shape = sequences[i].shape();
    if (shape.ndim() == 0) fail<ShapeError>("scan: sequence {} is a scalar, and has no rows.", i);
    if (!may_equal(shape[0], sequences[0].shape(0))) {
      fail<ShapeError>(
          "scan: sequence {} has shape {} and sequence 0 has shape {}, but all must have the same "
          "number of rows.",
          i, shape, sequences[0].shape());
    }
  }
  return record_scan(step, carries, sequences, {sequences[0].shape(0), reverse});
}

}  // namespace credence::detail
