#include <credence/compiler/native/lowerings.hpp>
#include <credence/compiler/native/parallel_loops.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/run_blocks.hpp>
#include <map>

namespace credence::detail::ir {
namespace {

class ParallelLoopWriter {
 public:
  ParallelLoopWriter(const EmitContext& context, const Loop& loop)
      : context_(context),
        b_(context.builder),
        loop_(loop),
        blocks_(loop.blocks.count),
        length_(loop.blocks.length) {
    for_each_op(loop, [&](const Op& op) {
      if (op.initial && loop.is_shared_by_blocks(op.writes[0])) reductions_.push_back(&op);
    });
  }

  void run() {
    const std::int64_t done = blocks_ * length_;
    const std::int64_t size =
        loop_.blocks.axis < loop_.outer.size() ? loop_.outer[loop_.blocks.axis] : loop_.rows;
    if (size > done) emit_loop(context_, loop_, Span{b_.index(done), size - done});
    std::map<int, Pointer> used;
    for_each_op(loop_, [&](const Op& op) {
      for_each_access(op, [&](const Access& access) {
        const auto found = context_.addresses.find(access.buffer);
        if (found != context_.addresses.end()) used.insert(*found);
      });
    });
    for (const Op* op : reductions_) {
      used[op->writes[0].buffer] = b_.stack_array(output(*op).dtype, blocks_ * output(*op).size);
    }
    const Pointer succeeded = b_.stack_slot("i8");
    b_.store(succeeded, b_.integer({DType::boolean}, 1));
    std::vector<Pointer> addresses{{"%caller"}, {"%context"}, succeeded};
    for (const auto& entry : used) addresses.push_back(entry.second);
    const std::string function = outline_block(used);
    b_.statement(fmt::format("call void inttoptr (i64 {} to ptr)(ptr {}, ptr {}, i32 {}) ; blocks",
                             reinterpret_cast<std::uintptr_t>(run_blocks), function,
                             b_.table_of(addresses).name, blocks_));
    b_.fail_unless(b_.load(succeeded, {DType::boolean}));
    for (const Op* op : reductions_) add_totals(*op, used.at(op->writes[0].buffer));
  }

 private:
  const Buffer& output(const Op& op) const { return context_.plan.buffers[op.writes[0].buffer]; }

  std::string outline_block(const std::map<int, Pointer>& used) const {
    Builder inner = b_.new_function();
    EmitContext context{inner, context_.plan, {}, context_.vector_bytes, context_.report_overflow};
    int position = 0;
    for (const char* name : {"%caller", "%context"}) {
      inner.statement(fmt::format("{} = bitcast ptr {} to ptr", name,
                                  inner.entry({"%table"}, position++).name));
    }
    const Pointer succeeded = inner.entry({"%table"}, position++);
    for (const auto& entry : used) {
      context.addresses[entry.first] = inner.entry({"%table"}, position++);
    }
    const Value block = convert("zext", {&inner, {DType::int32}, "%block"}, DType::int64);
    for (const Op* op : reductions_) {
      Pointer& own = context.addresses[op->writes[0].buffer];
      own = inner.advance(own, output(*op).dtype, block * inner.index(output(*op).size));
      emit_initializer(context, *op);
    }
    emit_loop(context, loop_, Span{block * inner.index(length_), length_});
    inner.statement("ret void");
    inner.start("failed");
    inner.statement(fmt::format("store atomic i8 0, ptr {} monotonic, align 1", succeeded.name));
    inner.statement("ret void");
    return b_.add_function(inner, "void", "ptr %table, i32 %block");
  }

  void add_totals(const Op& op, const Pointer& totals) const {
    const Buffer& buffer = output(op);
    b_.repeat(blocks_ * buffer.size, buffer.size, [&](const Value& start) {
      b_.repeat(buffer.size, 1, [&](const Value& i) {
        const Pointer to = b_.advance(context_.addresses.at(op.writes[0].buffer), buffer.dtype, i);
        const Value next = b_.load(b_.advance(totals, buffer.dtype, start + i), {buffer.dtype});
        b_.store(to, combine(*op.node->primitive, b_.load(to, next.kind), next));
      });
    });
  }

  const EmitContext& context_;
  Builder& b_;
  const Loop& loop_;
  std::vector<const Op*> reductions_;  // each block has a private copy of their results
  int blocks_;
  std::int64_t length_;
};

}  // namespace

void emit_parallel_loop(const EmitContext& context, const Loop& loop) {
  ParallelLoopWriter(context, loop).run();
}

}  // namespace credence::detail::ir
