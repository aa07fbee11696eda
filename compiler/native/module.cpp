#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/native/loops.hpp>
#include <credence/compiler/native/module.hpp>
#include <credence/compiler/native/parallel_loops.hpp>
#include <credence/compiler/native/small_matrices.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail::ir {
namespace {

using Pointers = std::vector<Pointer>;

const Type* scalar_type(DType dtype) {
  static const std::array<Type, 5> types{{{{}, DType::boolean},
                                          {{}, DType::int32},
                                          {{}, DType::int64},
                                          {{}, DType::float32},
                                          {{}, DType::float64}}};
  return &types.at(static_cast<std::size_t>(dtype));
}

// Those of every function, which returns 0, or 1 as soon as a kernel has failed.
constexpr std::string_view function_parameters =
    "ptr %bound, ptr %inputs, ptr %outputs, ptr noalias %workspace, ptr %caller, ptr %context";

// How to find the memory that a plan reads and writes.
struct PlanMemory {
  std::function<Pointer(std::int64_t)> input;
  std::function<Pointer(std::int64_t)> output;
  Pointer workspace;
};

// Writes one function: the main one, or a piece of a plan.
class FunctionWriter {
 public:
  FunctionWriter(Builder& builder, int vector_bytes, std::vector<KernelSite>& sites)
      : b_(builder), vector_bytes_(vector_bytes), sites_(sites) {}

  // The first `bound_inputs` inputs, and after them the packings, are in the table `%bound`.
  void run(const Plan& plan, std::span<const Loop> loops, int bound_inputs) {
    const auto input = [&](std::int64_t i) {
      return i < bound_inputs ? b_.entry({"%bound"}, i) : b_.entry({"%inputs"}, i - bound_inputs);
    };
    const auto output = [&](std::int64_t i) { return b_.entry({"%outputs"}, i); };
    bound_inputs_ = bound_inputs;
    if (!loops.empty() && loops.front().piece != loops.back().piece) {
      call_pieces(plan, bound_inputs, {"%inputs"}, {"%outputs"}, {"%workspace"});
    } else {
      emit_loops(plan, loops, {input, output, {"%workspace"}});
    }
    b_.statement("ret i32 0");
    b_.start("failed");
    b_.statement("ret i32 1");
  }

 private:
  // An unfused op, with the addresses of what it reads and writes.
  struct UnfusedOp {
    const Op& op;
    const Plan& plan;
    const Program& program;
    Pointers inputs;
    Pointers outputs;
    Pointers scratch;

    const Type& input_type(int i) const { return program.types[op.node->inputs[i]]; }
    std::int64_t output_bytes(std::size_t i) const {
      return static_cast<std::int64_t>(
          program.types[op.node->outputs[static_cast<int>(i)]].bytes());
    }
  };

  Pointer address(const Buffer& buffer, const PlanMemory& memory) {
    switch (buffer.place) {
      case Buffer::Place::input:
        return memory.input(buffer.position);
      case Buffer::Place::packed:
        return b_.entry({"%bound"}, bound_inputs_ + buffer.position);
      case Buffer::Place::output:
        return memory.output(buffer.position);
      case Buffer::Place::workspace:
        return b_.advance(memory.workspace, DType::boolean, b_.index(buffer.position));
      default:
        return b_.stack_array(buffer.dtype, buffer.size);
    }
  }

  void call_pieces(const Plan& plan, int bound_inputs, const Pointer& inputs,
                   const Pointer& outputs, const Pointer& workspace) {
    for (auto first = plan.loops.begin(); first != plan.loops.end();) {
      const auto last = std::find_if(first, plan.loops.end(),
                                     [&](const Loop& loop) { return loop.piece != first->piece; });
      Builder piece = b_.new_function();
      FunctionWriter(piece, vector_bytes_, sites_).run(plan, {first, last}, bound_inputs);
      const Value status = b_.value(
          {DType::int32},
          fmt::format("call i32 {}(ptr %bound, ptr {}, ptr {}, ptr {}, ptr %caller, ptr %context)",
                      b_.add_function(piece, "i32", function_parameters), inputs.name, outputs.name,
                      workspace.name));
      b_.fail_unless(equal(status, status.like(0)));
      first = last;
    }
  }

  // The body of a loop or branch.
  void emit(const Plan& plan, const Pointers& inputs, const Pointers& outputs,
            const Pointer& workspace) {
    if (plan.pieces > 1) {
      const Pointer sources = b_.table_of(inputs);
      return call_pieces(plan, 0, sources, b_.table_of(outputs), workspace);
    }
    emit_loops(plan, plan.loops,
               {[&](std::int64_t i) { return inputs[i]; },
                [&](std::int64_t i) { return outputs[i]; }, workspace});
  }

  void emit_loops(const Plan& plan, std::span<const Loop> loops, const PlanMemory& memory) {
    const auto report_overflow = [&](Builder& b, const Node& node, DType operands,
                                     const Pointers& elements) {
      const DType result = plan.program->types[node.outputs[0]].dtype;
      call_site(b,
                {&node, TypeRefs(node.inputs.size(), scalar_type(operands)),
                 TypeRefs(1, scalar_type(result))},
                elements);
    };
    EmitContext context{b_, plan, {}, vector_bytes_, report_overflow};
    const auto locate = [&](const Access& access) {
      const Buffer& buffer = plan.buffers[access.buffer];
      if (buffer.is_in_memory() && !context.addresses.contains(access.buffer)) {
        context.addresses[access.buffer] = address(buffer, memory);
      }
    };
    for (const Loop& loop : loops) {
      for_each_op(loop, [&](const Op& op) { for_each_access(op, locate); });
      if (const Op* op = loop.unfused()) {
        emit_unfused(context, *op);
        continue;
      }
      emit_initializers(context, loop);
      if (loop.blocks.count > 0) {
        emit_parallel_loop(context, loop);
      } else {
        emit_loop(context, loop);
      }
    }
  }

  void emit_unfused(const EmitContext& context, const Op& op) {
    const auto addresses = [&](const std::vector<Access>& accesses) {
      Pointers found;
      for (const Access& access : accesses) {
        found.push_back(b_.advance(context.addresses.at(access.buffer),
                                   context.plan.buffers[access.buffer].dtype,
                                   b_.index(access.at.offset)));
      }
      return found;
    };
    const Node& node = *op.node;
    const Pointers written = addresses(op.writes);
    const UnfusedOp unfused{op,
                            context.plan,
                            *context.plan.program,
                            addresses(op.reads),
                            part(written, 0, node.outputs.size()),
                            part(written, node.outputs.size())};
    if (node.is(scan_p)) return emit_scan(unfused);
    if (node.is(while_p)) return emit_while(unfused);
    if (node.is(cond_p)) return emit_cond(unfused);
    if ((node.is(check_p) || node.is(check_index_p)) && unfused.input_type(0).size() == 1) {
      return emit_scalar_check(unfused);
    }
    if (!is_small_matrix_node(unfused.program, node)) return emit_kernel_call(unfused);
    const std::optional<Value> done = emit_small_matrix_node(
        b_, unfused.program, node, unfused.inputs, unfused.outputs[0], vector_bytes_);
    if (done) b_.unless(*done, [&] { emit_kernel_call(unfused); });
  }

  void copy_carries(const UnfusedOp& loop, const Pointers& to, const Pointers& from) {
    for (std::size_t i = 0; i < to.size(); ++i) b_.copy(to[i], from[i], loop.output_bytes(i));
  }

  // Runs a step, and leaves the next carries where it found the last. A large carry that the step
  // does not update in place trades places with its successor instead, if `is_odd` tells the turn.
  void emit_step(const UnfusedOp& loop, const Pointers& before, const Pointers& after,
                 const Pointers& results, const std::optional<Value>& is_odd) {
    const Plan& step = *loop.op.bodies.back();
    const std::size_t count = step.updates_in_place.size();
    Pointers carries = part(loop.scratch, 0, count);
    Pointers next = part(loop.scratch, count, count);
    std::vector<std::size_t> copied;
    for (std::size_t i = 0; i < count; ++i) {
      if (is_odd && alternates(loop, i)) {
        const Pointer current = b_.choose(*is_odd, next[i], carries[i]);
        next[i] = b_.choose(*is_odd, carries[i], next[i]);
        carries[i] = current;
      } else if (!step.updates_in_place[i]) {
        copied.push_back(i);
      }
    }
    emit(step, joined(before, carries, after), joined(next, results), loop.scratch.back());
    for (const std::size_t i : copied) b_.copy(carries[i], next[i], loop.output_bytes(i));
  }

  static bool alternates(const UnfusedOp& loop, std::size_t carry) {
    const Buffer& buffer = loop.plan.buffers[loop.op.writes[loop.outputs.size() + carry].buffer];
    return buffer.place == Buffer::Place::workspace &&
           !loop.op.bodies.back()->updates_in_place[carry];
  }

  void emit_scan(const UnfusedOp& unfused) {
    const auto& scan = unfused.op.node->get<Scan>();
    const Program& body = *scan.body;
    const Pointers carries = part(unfused.scratch, 0, scan.carries);
    const Pointers next = part(unfused.scratch, scan.carries, scan.carries);
    const auto rows = [&](const Pointers& arrays, const std::vector<ValueId>& ids, int first,
                          const Value& row) {
      Pointers found;
      for (std::size_t i = first; i < arrays.size(); ++i) {
        const Type& type = body.types[ids[i]];
        found.push_back(b_.advance(arrays[i], type.dtype, row * b_.index(type.size())));
      }
      return found;
    };
    copy_carries(unfused, carries, part(unfused.inputs, scan.captures));
    b_.repeat(scan.length, 1, [&](const Value& step) {
      const Value row = scan.reverse ? b_.index(scan.length - 1) - step : step;
      const Pointers sequences =
          rows(unfused.inputs, body.inputs, scan.captures + scan.carries, row);
      const Pointers results = rows(unfused.outputs, body.outputs, scan.carries, row);
      emit_step(unfused, part(unfused.inputs, 0, scan.captures), sequences, results,
                convert("trunc", step, DType::boolean));
    });
    for (int i = 0; i < scan.carries; ++i) {
      const bool is_swapped = scan.length % 2 == 1 && alternates(unfused, i);
      b_.copy(unfused.outputs[i], (is_swapped ? next : carries)[i], unfused.output_bytes(i));
    }
  }

  void emit_while(const UnfusedOp& unfused) {
    const int captures = unfused.op.node->get<While>().captures;
    const Pointers carries = part(unfused.scratch, 0, unfused.outputs.size());
    const Pointers inputs = joined(part(unfused.inputs, 0, captures), carries);
    const Pointer holds = b_.stack_slot("i8");
    const std::array labels{b_.new_label(), b_.new_label(), b_.new_label()};
    const auto& [test, body, after] = labels;

    copy_carries(unfused, carries, part(unfused.inputs, captures));
    b_.jump(test);
    b_.start(test);
    emit(*unfused.op.bodies[0], inputs, {holds}, unfused.scratch.back());
    b_.branch(b_.load(holds, {DType::boolean}), body, after);
    b_.start(body);
    emit_step(unfused, part(unfused.inputs, 0, captures), {}, {}, std::nullopt);
    b_.jump(test);
    b_.start(after);
    copy_carries(unfused, unfused.outputs, carries);
  }

  void emit_cond(const UnfusedOp& unfused) {
    const std::array branches{b_.new_label(), b_.new_label()};
    const std::string after = b_.new_label();
    b_.branch(b_.load(unfused.inputs[0], {DType::boolean}), branches[0], branches[1]);
    for (std::size_t i = 0; i < branches.size(); ++i) {
      b_.start(branches[i]);
      emit(*unfused.op.bodies[i], part(unfused.inputs, 1), unfused.outputs, unfused.scratch.back());
      b_.jump(after);
    }
    b_.start(after);
  }

  // Tests in line, and leaves only the wording of a failure to the kernel.
  void emit_scalar_check(const UnfusedOp& unfused) {
    const Node& node = *unfused.op.node;
    const Value x = b_.load(unfused.inputs[0], {unfused.input_type(0).dtype});
    Value holds = x;
    if (node.is(check_index_p)) {
      const bool real = x.kind.is_floating();
      const Value index =
          real ? b_.intrinsic({DType::int64}, "fptosi.sat.i64." + x.kind.suffix(), {x})
               : convert("sext", x, DType::int64);
      holds = compare("", "ult", index, b_.index(node.get<IndexBound>().size[0]));
      if (real) holds = holds & equal(call("floor", {x}), x);
      b_.store(unfused.outputs[0], index);
    }
    const std::string report = b_.new_label();
    const std::string after = b_.new_label();
    b_.branch(holds, after, report);
    b_.start(report);
    emit_kernel_call(unfused);
    b_.jump("failed");
    b_.start(after);
  }

  void emit_kernel_call(const UnfusedOp& unfused) {
    const Node& node = *unfused.op.node;
    call_site(
        b_, {&node, unfused.program.types_of(node.inputs), unfused.program.types_of(node.outputs)},
        joined(unfused.inputs, unfused.outputs));
  }

  void call_site(Builder& b, KernelSite site, const Pointers& addresses) {
    const Pointer table = b.table_of(addresses);
    const Value status =
        b.value({DType::int32}, fmt::format("call i32 %caller(ptr %context, i32 {}, ptr {}) ; {}",
                                            sites_.size(), table.name, site.node->primitive->name));
    sites_.push_back(std::move(site));
    b.fail_unless(equal(status, status.like(0)));
  }

  Builder& b_;
  int vector_bytes_;
  std::vector<KernelSite>& sites_;
  int bound_inputs_ = 0;
};

}  // namespace

Module write_module(const Plan& plan, int bound_inputs, int vector_bytes) {
  Builder main;
  std::vector<KernelSite> sites;
  FunctionWriter(main, vector_bytes, sites).run(plan, plan.loops, bound_inputs);
  const std::string attributes = fmt::format(
      R"(nounwind "prefer-vector-width"="{0}" "min-legal-vector-width"="{0}")", 8 * vector_bytes);
  return {main.finish(fmt::format("i32 @main({})", function_parameters), attributes),
          std::move(sites)};
}

}  // namespace credence::detail::ir
