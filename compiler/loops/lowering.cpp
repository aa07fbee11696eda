// From the nodes of a program to ops on strided views of buffers.
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/loops/scheduling.hpp>
#include <credence/tensor/kernels/accumulation.hpp>
#include <credence/tensor/kernels/reducers.hpp>
#include <credence/tensor/program/operands.hpp>
#include <set>
#include <utility>

namespace credence::detail {
namespace {

using Place = Buffer::Place;

// Fewer terms than this, each within the range of int32, cannot overflow int64.
constexpr std::int64_t fewest_terms_to_overflow = std::int64_t{1} << 32;

// An array is updated in place if it has this many elements for each that changes. With fewer, it
// is better that the updates need not wait for the array.
constexpr std::int64_t fewest_elements_per_update = 4;

// The entries of `values` along the axes of `shape` whose size is not 1.
Dims without_unit_axes(const Dims& values, const Shape& shape) {
  Dims kept;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    if (shape[axis] != 1) kept.push_back(values[axis]);
  }
  return kept;
}

Dims domain_of(const Shape& shape) { return without_unit_axes(sizes_of(shape), shape); }

// A value's elements within a buffer.
struct View {
  int buffer = 0;
  Shape shape;
  Strided at;

  bool is_row_major() const {
    return without_unit_axes(at.strides, shape) ==
           without_unit_axes(row_major_strides(shape), shape);
  }

  View broadcast(const Shape& to) const {
    Dims strides = at.strides;
    for (int axis = 0; axis < shape.ndim(); ++axis) {
      if (shape[axis] == 1) strides[axis] = 0;
    }
    return {buffer, to, {at.offset, pad_strides(strides, to.ndim())}};
  }

  Access over(const Shape& domain) const {
    return {buffer, {at.offset, without_unit_axes(broadcast(domain).at.strides, domain)}};
  }
};

// What a program is to the one around it.
struct Setting {
  int bound_inputs = 0;
  Sensitivity of_outputs = Sensitivity::smooth;
  // A step may overwrite its carries, which are these inputs and become its first outputs.
  int first_carry = 0;
  int carries = 0;
};

Plan plan_for(const Program& program, const Target& target, const Setting& setting);

class Planner {
 public:
  Planner(const Program& program, const Target& target, const Setting& setting)
      : program_(program),
        target_(target),
        setting_(setting),
        sensitivities_(sensitivities(program, setting.of_outputs)),
        views_(program.types.size()),
        last_use_(program.types.size(), -1),
        updates_(program.types.size()) {
    plan_.program = &program;
    plan_.is_step = setting.carries > 0;
    find_updates();
  }

  Plan run() && {
    for (std::size_t i = 0; i < program_.inputs.size(); ++i) {
      place(define(program_.inputs[i]), Place::input, i);
      plan_.buffers.back().is_bound = std::cmp_less(i, setting_.bound_inputs);
      note_use(program_.inputs[i]);
    }
    for (const Constant& constant : program_.constants) {
      views_[constant.id] = literal(constant.value);
    }
    for (const Node& node : program_.nodes) {
      if (!node.outputs.empty() && updates_[node.outputs[0]] != nullptr) continue;
      if (!add_view(node) && !add_update(node) && !add_loop(node)) add_unfused(node);
      for (const ValueId id : node.outputs) note_use(id);
    }
    for (int i = 0; i < std::ssize(program_.outputs); ++i) {
      const View& view = views_[program_.outputs[i]];
      if (i < setting_.carries) {
        plan_.updates_in_place.push_back(is_whole(view) && carry_of(view) == i);
        if (plan_.updates_in_place.back()) continue;
      }
      const bool is_free = plan_.buffers[view.buffer].place == Place::registers;
      place(is_free && is_whole(view) ? view : copied(view), Place::output, i);
    }
    schedule(plan_, std::move(ops_), target_);
    cut_into_pieces(plan_);
    assign_buffers(plan_);
    return std::move(plan_);
  }

 private:
  int position_of(const Node& node) const {
    return static_cast<int>(&node - program_.nodes.data());
  }

  // Finds the small changes to large arrays: a scatter or an embedding that only one sum reads.
  // That sum then does its work.
  void find_updates() {
    std::vector<int> uses(program_.types.size());
    std::vector<const Node*> sparse(program_.types.size());
    for (const Node& node : program_.nodes) {
      for (const ValueId id : node.inputs) {
        ++uses[id];
        last_use_[id] = position_of(node);
      }
      if (!node.is(scatter_p) && !node.is(embed_p)) continue;
      const Type& type = program_.types[node.outputs[0]];
      const std::int64_t changed = program_.types[node.inputs[0]].size();
      const bool needs_wide_totals = type.dtype == DType::float32 && changed > short_sum;
      if (is_floating(type.dtype) && !needs_wide_totals && changed > 0 &&
          changed * fewest_elements_per_update <= type.size()) {
        sparse[node.outputs[0]] = &node;
      }
    }
    for (const ValueId id : program_.outputs) {
      ++uses[id];
      last_use_[id] = static_cast<int>(program_.nodes.size());
    }
    for (const Node& node : program_.nodes) {
      if (!node.is(add_p) || sensitivities_[node.outputs[0]] == Sensitivity::discontinuous) {
        continue;
      }
      for (const ValueId id : {node.inputs[1], node.inputs[0]}) {
        if (sparse[id] == nullptr || uses[id] != 1 ||
            program_.types[id].shape != program_.types[node.outputs[0]].shape) {
          continue;
        }
        updates_[id] = sparse[id];
        for (const ValueId operand : sparse[id]->inputs) {
          last_use_[operand] = std::max(last_use_[operand], position_of(node));
        }
        break;
      }
    }
  }

  void note_use(ValueId id) {
    needed_until_.resize(plan_.buffers.size(), -1);
    int& until = needed_until_[views_[id].buffer];
    until = std::max(until, last_use_[id]);
  }

  bool is_whole(const View& view) const {
    return view.is_row_major() && plan_.buffers[view.buffer].size == view.shape.element_count();
  }

  // Which carry holds `view`, or a negative number.
  std::int64_t carry_of(const View& view) const {
    const Buffer& buffer = plan_.buffers[view.buffer];
    const std::int64_t carry = buffer.position - setting_.first_carry;
    return buffer.place == Place::input && carry < setting_.carries ? carry : -1;
  }

  bool add_update(const Node& node) {
    if (!node.is(add_p)) return false;
    const int side = updates_[node.inputs[1]] != nullptr ? 1 : 0;
    const Node* update = updates_[node.inputs[side]];
    if (update == nullptr) return false;
    const std::vector<View> in = pick(views_, update->inputs);
    View out = views_[node.inputs[1 - side]].broadcast(program_.types[node.outputs[0]].shape);
    const bool is_ours = plan_.buffers[out.buffer].place == Place::registers || carry_of(out) >= 0;
    if (!is_ours || !is_whole(out) || needed_until_[out.buffer] > position_of(node) ||
        std::ranges::count(in, out.buffer, &View::buffer) > 0) {
      out = copied(out);
    }
    views_[node.outputs[0]] = out;
    Op op{.kind = Op::Kind::reduce,
          .node = &node,
          .initial = literal(identity_of(sum_p, plan_.buffers[out.buffer].dtype)).buffer,
          .in_place = true};
    if (update->is(embed_p)) {
      out = {out.buffer, in[0].shape, out.at.windowed(update->get<Window>())};
    } else {
      op.kind = Op::Kind::scatter;
      op.node = update;
      index_along(op, out, update->get<ScatterInto>().axis);
    }
    add(std::move(op), in[0].shape, in, out);
    return true;
  }

  View fresh(const Type& type) {
    plan_.buffers.push_back({.dtype = type.dtype, .size = type.size()});
    return {static_cast<int>(plan_.buffers.size()) - 1, type.shape, row_major(type.shape)};
  }

  View define(ValueId id) { return views_[id] = fresh(program_.types[id]); }

  void place(const View& view, Place place, std::size_t position) {
    plan_.buffers[view.buffer].place = place;
    plan_.buffers[view.buffer].position = static_cast<std::int64_t>(position);
  }

  View literal(const Tensor& value) {
    const View view = fresh(type_of(value));
    place(view, Place::literal, 0);
    plan_.buffers.back().value = value;
    return view;
  }

  // Adds `op` over `domain`. With no elements to visit, only its output's first value is left.
  void add(Op op, const Shape& domain, const std::vector<View>& reads, const View& write) {
    if (domain.element_count() == 0) {
      if (!op.initial) return;
      const Shape all{plan_.buffers[write.buffer].size};
      return add({}, all, {{*op.initial}}, {write.buffer, all, row_major(all)});
    }
    op.domain = domain_of(domain);
    for (const View& read : reads) op.reads.push_back(read.over(domain));
    op.writes.push_back(write.over(domain));
    ops_.push_back(std::move(op));
  }

  View copied(const View& view) {
    const View copy = fresh({view.shape, plan_.buffers[view.buffer].dtype});
    add({}, view.shape, {view}, copy);
    return copy;
  }

  View packed(const View& view) {
    const bool in_memory = plan_.buffers[view.buffer].place != Place::literal;
    return in_memory && view.is_row_major() ? view : copied(view);
  }

  View reshaped(const View& view, const Shape& shape) {
    if (domain_of(shape) != domain_of(view.shape)) {
      const View source = packed(view);
      return {source.buffer, shape, {source.at.offset, row_major_strides(shape)}};
    }
    const Dims moving = without_unit_axes(view.at.strides, view.shape);
    Dims strides;
    int next = 0;
    for (const std::int64_t size : shape) strides.push_back(size == 1 ? 0 : moving[next++]);
    return {view.buffer, shape, {view.at.offset, strides}};
  }

  bool add_view(const Node& node) {
    if (node.inputs.size() != 1 || node.outputs.size() != 1) return false;
    const View in = views_[node.inputs[0]];
    const Shape& shape = program_.types[node.outputs[0]].shape;
    View& out = views_[node.outputs[0]];
    if (node.is(reshape_p)) {
      out = reshaped(in, shape);
    } else if (node.is(broadcast_p)) {
      out = in.broadcast(shape);
    } else if (node.is(transpose_p)) {
      out = {in.buffer, shape, in.at.permuted(node.get<OnAxes>().axes)};
    } else if (node.is(slice_p)) {
      out = {in.buffer, shape, in.at.windowed(node.get<Window>())};
    } else {
      return false;
    }
    return true;
  }

  // Makes `table` stand still along `axis`, where the indices move it instead.
  static void index_along(Op& op, View& table, int axis) {
    op.index_bound = table.shape[axis];
    op.index_stride = op.index_bound == 1 ? 0 : table.at.strides[axis];
    table.shape = table.shape.with(axis, 1);
  }

  // Whether a sum of `terms` might pass the range of its integers, which only a kernel can tell.
  bool may_overflow(const View& terms) const {
    return is_integer(plan_.buffers[terms.buffer].dtype) &&
           (!widened_.contains(terms.buffer) ||
            terms.shape.element_count() >= fewest_terms_to_overflow);
  }

  // Calls `accumulate` with the place for the totals of `node`, each of up to `terms` terms.
  template <class Accumulate>
  void add_totals(const Node& node, std::int64_t terms, Accumulate accumulate) {
    const Type& type = program_.types[node.outputs[0]];
    if (type.dtype != DType::float32 || terms <= short_sum) {
      return accumulate(define(node.outputs[0]));
    }
    const View totals = fresh({type.shape, DType::float64});
    accumulate(totals);
    add({}, type.shape, {totals}, define(node.outputs[0]));
  }

  bool add_loop(const Node& node) {
    const Primitive& primitive = *node.primitive;
    std::vector<View> in = pick(views_, node.inputs);
    const auto starting_from = [&](const Primitive& reduction, const View& out) {
      return literal(identity_of(reduction, plan_.buffers[out.buffer].dtype)).buffer;
    };
    if ((node.is(sum_p) || node.is(scatter_p)) && may_overflow(in[0])) return false;
    if (primitive.elementwise && target_.is_inlinable(primitive)) {
      const View out = define(node.outputs[0]);
      add({.kind = Op::Kind::map, .node = &node, .sensitivity = sensitivities_[node.outputs[0]]},
          out.shape, in, out);
      if (node.is(cast_p) && plan_.buffers[in[0].buffer].dtype <= DType::int32 &&
          plan_.buffers[out.buffer].dtype == DType::int64) {
        widened_.insert(out.buffer);
      }
    } else if (node.is(sum_p) || node.is(max_p) || node.is(min_p)) {
      // The kernel adds in the order of eager code.
      if (node.is(sum_p) && sensitivities_[node.outputs[0]] == Sensitivity::discontinuous) {
        return false;
      }
      const Shape kept = with_unit_axes(in[0].shape, node.get<OnAxes>().axes);
      const std::int64_t terms =
          in[0].shape.element_count() / std::max<std::int64_t>(kept.element_count(), 1);
      add_totals(node, node.is(sum_p) ? terms : 1, [&](const View& out) {
        add({.kind = Op::Kind::reduce, .node = &node, .initial = starting_from(primitive, out)},
            in[0].shape, in, {out.buffer, kept, row_major(kept)});
      });
    } else if (node.is(gather_p)) {
      const View out = define(node.outputs[0]);
      Op op{.kind = Op::Kind::gather, .node = &node};
      index_along(op, in[0], node.get<OnAxis>().axis);
      add(std::move(op), out.shape, in, out);
    } else if (node.is(scatter_p)) {
      const auto& [axis, shape] = node.get<ScatterInto>();
      const std::int64_t lanes = std::max<std::int64_t>(shape.with(axis, 1).element_count(), 1);
      add_totals(node, in[0].shape.element_count() / lanes, [&](View out) {
        Op op{.kind = Op::Kind::scatter, .node = &node, .initial = starting_from(sum_p, out)};
        index_along(op, out, node.get<ScatterInto>().axis);
        add(std::move(op), in[0].shape, in, out);
      });
    } else if (node.is(embed_p)) {
      const View out = define(node.outputs[0]);
      add({.initial = starting_from(sum_p, out)}, in[0].shape, in,
          {out.buffer, in[0].shape, out.at.windowed(node.get<Window>())});
    } else if (node.is(concatenate_p)) {
      View out = define(node.outputs[0]);
      const int axis = node.get<OnAxis>().axis;
      for (const View& piece : in) {
        add({}, piece.shape, {piece}, {out.buffer, piece.shape, out.at});
        out.at.offset += piece.shape[axis] * out.at.strides[axis];
      }
    } else {
      return false;
    }
    return true;
  }

  void add_unfused(const Node& node) {
    Op op{.kind = Op::Kind::unfused, .node = &node};
    for (const ValueId id : node.inputs) {
      const View view = packed(views_[id]);
      op.reads.push_back({view.buffer, {view.at.offset, {}}});
    }
    for (const ValueId id : node.outputs) op.writes.push_back({define(id).buffer, {}});

    // Scratch: the carries before and after a step, then the workspace that the bodies share.
    int carries = node.is(while_p) ? node.outputs.size() : 0;
    int captures = node.is(while_p) ? node.get<While>().captures : 0;
    if (node.is(scan_p)) {
      carries = node.get<Scan>().carries;
      captures = node.get<Scan>().captures;
    }
    for (int i = 0; i < 2 * carries; ++i) {
      op.writes.push_back({fresh(program_.types[node.outputs[i % carries]]).buffer, {}});
    }
    std::int64_t workspace = 0;
    for (const Body& body : bodies_of(node.attributes())) {
      const bool is_condition = node.is(while_p) && op.bodies.empty();
      const Setting setting{.of_outputs = sensitivity_of_bodies(node, sensitivities_),
                            .first_carry = captures,
                            .carries = is_condition ? 0 : carries};
      op.bodies.push_back(std::make_shared<const Plan>(plan_for(*body, target_, setting)));
      workspace = std::max(workspace, op.bodies.back()->workspace_bytes);
    }
    if (!op.bodies.empty()) op.writes.push_back({fresh({{workspace}, DType::boolean}).buffer, {}});
    ops_.push_back(std::move(op));
  }

  const Program& program_;
  const Target& target_;
  Setting setting_;
  std::vector<Sensitivity> sensitivities_;
  std::vector<View> views_;
  std::vector<int> last_use_;         // for each value, the last node that reads it
  std::vector<const Node*> updates_;  // for each value that a sum applies in place, its node
  std::vector<int> needed_until_;     // for each buffer, the last node that reads a view of it
  std::vector<Op> ops_;
  std::set<int> widened_;  // the int64 buffers that hold truth values or int32
  Plan plan_;
};

Plan plan_for(const Program& program, const Target& target, const Setting& setting) {
  return Planner(program, target, setting).run();
}

}  // namespace

Plan make_plan(const Program& program, const Target& target, int bound_inputs) {
  return plan_for(program, target, {.bound_inputs = bound_inputs});
}

}  // namespace credence::detail
