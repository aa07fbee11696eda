// The gradient of a step that reads all of a carry may need all of it again. An undo log is enough
// for that if the step only adds to one row, or shifts the rows along: it holds what is
// overwritten.
#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/scans.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <map>

namespace credence::detail {
namespace {

// A history of up to this many elements stays in the cache, and is quicker to read than to undo.
constexpr std::int64_t largest_kept_history = 4096;
// The log must be this many times smaller than the history.
constexpr std::int64_t least_saving = 4;

const Node* node_making(const Program& program, ValueId id) {
  const auto found = std::ranges::find_if(program.nodes, [&](const Node& node) {
    return std::count(node.outputs.begin(), node.outputs.end(), id) > 0;
  });
  return found != program.nodes.end() ? &*found : nullptr;
}

// How a step changes a carry along `axis`.
struct Change {
  int axis = 0;
  std::optional<ValueId> index;  // of the one row that it adds to
  std::int64_t shift = 0;        // or by how many rows it moves the others towards the end

  // What `undo` needs.
  Tensors log(const Tensor& before, const Tensor& row) const {
    if (index) return {apply(gather_p, {before, row}, OnAxis{axis}), row};
    const std::int64_t size = before.shape(axis);
    return {shift > 0 ? slice(before, size - shift, size, {axis})
                      : slice(before, 0, -shift, {axis})};
  }

  Tensor undo(const Tensor& after, const Tensors& entry) const {
    const std::int64_t size = after.shape(axis);
    if (index) {
      const Tensor rows = reshape(arange(size), unit_shape(after.ndim()).with(axis, size));
      return where(rows == entry[1], entry[0], after);
    }
    if (shift > 0) return concatenate({slice(after, shift, size, {axis}), entry[0]}, axis);
    return concatenate({entry[0], slice(after, 0, size + shift, {axis})}, axis);
  }
};

std::optional<Change> change_of(const Program& body, ValueId before, ValueId after) {
  const Node* last = node_making(body, after);
  if (last == nullptr || last->inputs.size() != 2) return std::nullopt;
  const Shape& shape = body.types[before].shape;
  for (const int side : {0, 1}) {
    const Node* operand = node_making(body, last->inputs[side]);
    if (operand == nullptr) continue;
    if (last->is(add_p) && last->inputs[1 - side] == before && operand->is(scatter_p)) {
      const auto& [axis, into] = operand->get<ScatterInto>();
      const ValueId index = operand->inputs[1];
      if (into == shape && body.types[index].shape[axis] == 1 && shape[axis] >= 2 * least_saving) {
        return Change{axis, index};
      }
    }
    if (last->is(concatenate_p) && operand->is(slice_p) && operand->inputs[0] == before) {
      const int axis = last->get<OnAxis>().axis;
      const Window& kept = operand->get<Window>();
      const std::int64_t fresh = shape[axis] - kept.shape[axis];
      if (kept.steps == Dims(shape.ndim(), 1) && kept.starts[axis] == (side == 1 ? 0 : fresh) &&
          fresh * least_saving <= shape[axis]) {
        return Change{.axis = axis, .shift = side == 1 ? fresh : -fresh};
      }
    }
  }
  return std::nullopt;
}

// A stacked carry of the scan `writer`, which only the scan `reader` reads.
struct History {
  const Node* writer;
  int carry;
  const Node* reader;
  int operand;
  Change change;
};

std::optional<History> find_history(const Program& program) {
  std::vector<int> uses(program.types.size());
  for (const ValueId id : program.outputs) ++uses[id];
  for (const Node& node : program.nodes) {
    for (const ValueId id : node.inputs) ++uses[id];
  }
  for (const Node& reader : program.nodes) {
    if (!reader.is(scan_p)) continue;
    const auto& back = reader.get<Scan>();
    for (int operand = back.captures + back.carries; operand < reader.inputs.size(); ++operand) {
      const ValueId id = reader.inputs[operand];
      if (uses[id] != 1 || program.types[id].size() <= largest_kept_history) continue;
      const Node* writer = node_making(program, id);
      if (writer == nullptr || !writer->is(scan_p)) continue;
      const auto& forth = writer->get<Scan>();
      const Program& body = *forth.body;
      const auto output =
          std::find(writer->outputs.begin(), writer->outputs.end(), id) - writer->outputs.begin();
      if (forth.reverse == back.reverse || output < forth.carries) continue;
      for (int carry = 0; carry < forth.carries; ++carry) {
        const ValueId before = body.inputs[forth.captures + carry];
        if (body.outputs[output] != before) continue;
        if (const std::optional<Change> change = change_of(body, before, body.outputs[carry])) {
          return History{writer, carry, &reader, operand, *change};
        }
      }
    }
  }
  return std::nullopt;
}

// The results of the writer, and after them its log.
Tensors write_with_log(const History& history, const Tensors& operands) {
  const auto& scan = history.writer->get<Scan>();
  const auto step = [&](const Tensors& in) {
    // The old row is read ahead of the sum that ends the step, which can then be in place.
    Tensors entry;
    const auto visit = [&](const Node& node, const Tensors& inputs) {
      if (node.is(scatter_p) && node.inputs[1] == history.change.index) {
        entry = history.change.log(in[history.carry], inputs[1]);
      }
      return replay(node, inputs);
    };
    const Tensors results =
        Interpreter(*scan.body).run(joined(part(operands, 0, scan.captures), in), visit);
    return joined(results, entry.empty() ? history.change.log(in[history.carry], {}) : entry);
  };
  return record_scan(step, part(operands, scan.captures, scan.carries),
                     part(operands, scan.captures + scan.carries), {scan.length, scan.reverse});
}

Tensors read_by_undoing(const History& history, const Tensors& operands, const Tensor& last,
                        const Tensors& log) {
  const auto& scan = history.reader->get<Scan>();
  const auto step = [&](const Tensors& in) {
    const Tensor before = history.change.undo(in[0], part(in, in.size() - log.size()));
    Tensors inputs =
        joined(part(operands, 0, scan.captures), part(in, 1, in.size() - 1 - log.size()));
    inputs[history.operand] = before;
    return joined(Tensors{before}, interpret(*scan.body, inputs));
  };
  return part(record_scan(step, joined(Tensors{last}, part(operands, scan.captures, scan.carries)),
                          joined(part(operands, scan.captures + scan.carries), log),
                          {scan.length, scan.reverse}),
              1);
}

}  // namespace

Program undo_histories(Program program) {
  while (const std::optional<History> history = find_history(program)) {
    Tensors written;
    const auto step = [&](const Node& node, const Tensors& operands) {
      if (&node == history->writer) return written = write_with_log(*history, operands);
      if (&node != history->reader) return replay(node, operands);
      return read_by_undoing(*history, operands, written[history->carry],
                             part(written, history->writer->outputs.size()));
    };
    program = remove_dead_code(
        record(Trace::Kind::body, "undo_histories", program.types_of(program.inputs),
               [&](const Tensors& inputs) { return Interpreter(program).run(inputs, step); }));
  }
  return program;
}

}  // namespace credence::detail
