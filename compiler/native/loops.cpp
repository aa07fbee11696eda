#include <algorithm>
#include <credence/compiler/native/accumulators.hpp>
#include <credence/compiler/native/conditional_regions.hpp>
#include <credence/compiler/native/loops.hpp>
#include <credence/compiler/native/lowerings.hpp>
#include <credence/compiler/native/math/vector_shapes.hpp>
#include <credence/compiler/native/transposing_stage.hpp>
#include <credence/tensor/program/chain_rule.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <set>

namespace credence::detail::ir {
namespace {

using Place = Buffer::Place;

// LLVM keeps a small buffer in registers only if each access to it is at a fixed place.
constexpr std::int64_t most_unrolled_stores = 16;
// The float64 lanes of an AVX-512 register.
constexpr int permuted_lanes = 8;

// For a reduction along inner loops: from which of those in its total stays in registers.
std::optional<int> level_of_total(const Loop& loop, const Op& op) {
  const Access& write = op.writes[0];
  if (op.kind != Op::Kind::reduce || op.in_place || !loop.outer.empty() ||
      write.lane_stride() == 0) {
    return std::nullopt;
  }
  int level = op.domain.size() - 1;
  while (level > 0 && write.at.strides[level - 1] == 0) --level;
  return level;
}

// Whether such a total is complete when it is stored, so that its output needs no first value.
bool stores_once(const Loop& loop, const Op& op) {
  const std::optional<int> level = level_of_total(loop, op);
  const Dims& strides = op.writes[0].at.strides;
  return level && std::count(strides.begin(), strides.begin() + *level, 0) == 0;
}

// Stores `lanes` copies of `x` at every multiple of `pitch` below `stop`.
void fill(Builder& b, const Pointer& to, const Tensor& x, int lanes, std::int64_t pitch,
          std::int64_t stop) {
  b.repeat(
      stop, pitch,
      [&](const Value& i) { b.store(b.advance(to, x.dtype(), i), b.literal(x, lanes)); },
      stop <= most_unrolled_stores * pitch);
}

// The entries at `indices` of the table whose two halves are given.
Value permute(const Value& low, const Value& high, const Value& indices) {
  const int lanes = indices.kind.lanes;
  if (lanes == permuted_lanes) {
    return low.builder->intrinsic(low.kind, "x86.avx512.vpermi2var.pd.512", {low, indices, high});
  }
  const Value first = permute(low, high, some_lanes(indices, 0, lanes / 2));
  const Value second = permute(low, high, some_lanes(indices, lanes / 2, lanes / 2));
  return both(first, second);
}

class LoopWriter {
 public:
  LoopWriter(const EmitContext& context, const Loop& loop, const std::optional<Span>& span)
      : context_(context), b_(context.builder), loop_(loop), span_(span) {
    for (const Stage& stage : loop.stages) regions_.emplace_back(context.plan, stage.ops);
    for_each_op(loop, [&](const Op& op) {
      if (op.kind == Op::Kind::reduce) reduced_.insert(op.reads[0].buffer);
      if (op.initial && op.kind != Op::Kind::copy && !stores_once(loop, op)) {
        accumulated_.insert(op.writes[0].buffer);
      }
      plan_totals(op);
    });
  }

  void run() { emit_level(0); }

 private:
  // Totals across the lanes, which run over the outer loops from this level in.
  struct Totals {
    const Op* op;
    int level;
    Accumulators slots;
  };

  const Buffer& buffer(const Access& access) const { return context_.plan.buffers[access.buffer]; }
  DType dtype(const Access& access) const { return buffer(access).dtype; }
  const Tensor& initial(const Op& op) const {
    return context_.plan.buffers[op.initial.value()].value;
  }

  void plan_totals(const Op& op) {
    const Access& write = op.writes[0];
    const bool reduces = op.kind == Op::Kind::reduce;
    if (reduces ? write.lane_stride() != 0
                : op.kind != Op::Kind::scatter || op.lookup < Op::Lookup::replicated) {
      return;
    }
    int level = loop_.outer.size();
    while (level > 0 && write.at.strides[level - 1] == 0) --level;
    const bool is_single = reduces && (!loop_.outer.empty() || write.is_one_column());
    const bool widens = op.node->is(sum_p) && dtype(write) == DType::float32;
    const DType total = widens ? DType::float64 : dtype(write);
    // One register for each, since there may be dozens.
    const int lanes =
        std::min(loop_.pitch(), context_.vector_bytes / static_cast<int>(itemsize(total)));
    totals_.push_back({&op,
                       level,
                       {b_, *op.node->primitive, initial(op), Kind{total, lanes},
                        is_single ? 1 : buffer(write).size}});
  }

  const Accumulators& totals_of(const Op& op) const {
    return std::ranges::find(totals_, &op, &Totals::op)->slots;
  }

  // Calls `body` for the positions along `axis`, which are a multiple of `step`, and gives the
  // rest.
  Span along(int axis, std::int64_t size, int step, const std::function<void(const Value&)>& body) {
    const Span whole = span_ && loop_.blocks.axis == axis ? *span_ : Span{b_.index(0), size};
    const std::int64_t rest = whole.length % step;
    b_.repeat(
        whole.length - rest, step, [&](const Value& i) { body(offset_by(whole.first, i)); },
        loop_.is_unrolled);
    return {offset_by(whole.first, b_.index(whole.length - rest)), rest};
  }

  void emit_level(int level) {
    for (const Totals& totals : totals_) {
      if (totals.level == level) totals.slots.begin();
    }
    if (level < loop_.outer.size()) {
      along(level, loop_.outer[level], 1, [&](const Value& i) {
        indices_.push_back(i);
        emit_level(level + 1);
        indices_.pop_back();
      });
    } else {
      emit_rows();
    }
    for (const auto& [op, own_level, slots] : totals_) {
      if (own_level != level) continue;
      const bool overwrites = level == 0 && op->kind == Op::Kind::reduce && !op->in_place;
      slots.end(address(op->writes[0]), dtype(op->writes[0]), overwrites);
    }
  }

  void emit_rows() {
    // Loop-invariant loads are hoisted here, as LLVM cannot tell that no store aliases them.
    uniforms_.clear();
    std::set<int> written;
    for_each_op(loop_, [&](const Op& op) {
      for (const Access& read : op.reads) {
        if (read.lane_stride() == 0 && &read != op.table() && !written.contains(read.buffer) &&
            (!loop_.outer.empty() || read.is_one_column())) {
          uniforms_[&read] = load(read, address(read), 1);
        }
      }
      written.insert(op.writes[0].buffer);
    });
    const Span rest = along(loop_.outer.size(), loop_.rows, loop_.lanes,
                            [&](const Value& row) { emit_strip(row, loop_.lanes); });
    if (rest.length > 0) emit_strip(rest.first, static_cast<int>(rest.length));
  }

  void emit_strip(const Value& row, int lanes) {
    row_ = row;
    lanes_ = lanes;
    tiles_.clear();
    for_each_op(loop_, [&](const Op& op) {
      const Buffer& tile = buffer(op.writes[0]);
      if (tile.place != Place::tile || tiles_.contains(op.writes[0].buffer)) return;
      const Pointer& start = tiles_[op.writes[0].buffer] = b_.aligned_array(tile.dtype, tile.size);
      b_.begin_lifetime(start);
      if (op.initial && !stores_once(loop_, op)) {
        fill(b_, start, initial(op), padded_lanes(lanes), loop_.pitch(), tile.size);
      }
    });
    for (stage_ = 0; stage_ < loop_.stages.size(); ++stage_) emit_inner(0);
    for (const auto& entry : tiles_) b_.end_lifetime(entry.second);
    row_.reset();
  }

  void emit_transposition(const Op& op) {
    const bool loads = buffer(op.writes[0]).place == Place::tile;
    const Access& tile = loads ? op.writes[0] : op.reads[0];
    const Access& rows = loads ? op.reads[0] : op.writes[0];
    const auto at = [&](const Access& access, const Value& lane) {
      return b_.advance(address(access), dtype(access), scaled(lane, access.lane_stride()));
    };
    const auto row = [&](const Value& lane) {
      if (op.table() == nullptr) return at(rows, lane);
      const Value index = b_.load(at(op.reads[1], lane), {DType::int64});
      return b_.advance(at(rows, lane), dtype(rows), scaled(index, op.index_stride));
    };
    const TransposingStage stage{b_,           context_.vector_bytes, dtype(tile),   lanes_,
                                 op.domain[0], address(tile),         loop_.pitch(), row};
    loads ? stage.load_tile() : stage.store_tile(op.kind == Op::Kind::scatter);
  }

  void emit_inner(int level) {
    const Stage& stage = loop_.stages[stage_];
    if (stage.transposes) return emit_transposition(stage.ops[0]);
    for (const Op& op : stage.ops) {
      if (level_of_total(loop_, op) != level) continue;
      row_totals_.insert_or_assign(&op, Cell(b_.literal(initial(op), lanes_)));
    }
    if (level == stage.sizes.size()) {
      registers_.clear();
      emit_region(0);
    } else {
      const auto body = [&](const Value& i) {
        indices_.push_back(i);
        emit_inner(level + 1);
        indices_.pop_back();
      };
      b_.repeat(stage.sizes[level], 1, body, stage.is_unrolled);
    }
    for (const Op& op : stage.ops) {
      if (level_of_total(loop_, op) != level) continue;
      const Value total = row_totals_.at(&op).get();
      stores_once(loop_, op) ? store(op.writes[0], address(op.writes[0]), total)
                             : combine_into(op, total);
    }
  }

  // What operand `index` of a `where` alone needs.
  void emit_arm(const Op& choice, int index, int region) {
    if (!regions_[stage_].all[region].is_worth_a_branch()) return emit_region(region);
    const Access& made = choice.reads[index];
    const Value condition = operand(choice, 0);
    const Value unused = index == 1 ? equal(condition, condition.like(0)) : condition;
    const Value result =
        b_.replace_unless(all_lanes(unused), b_.constant({dtype(made), lanes_}, 0), [&] {
          emit_region(region);
          return registers_.at(made.buffer);
        });
    registers_[made.buffer] = result;
  }

  void emit_region(int region) {
    const ConditionalRegions& regions = regions_[stage_];
    for (const int position : regions.all[region].members) {
      const Op& op = loop_.stages[stage_].ops[position];
      if (const auto arms = regions.arms.find(position); arms != regions.arms.end()) {
        for (const int i : {0, 1}) emit_arm(op, i + 1, arms->second.at(i));
      }
      const Access& write = op.writes[0];
      if (op.kind == Op::Kind::scatter) {
        scatter(op);
      } else if (op.kind == Op::Kind::reduce) {
        accumulate(op, operand(op, 0));
      } else {
        const Value result = element(op);
        registers_[write.buffer] = result;
        if (buffer(write).place != Place::registers) store(write, address(write), result);
      }
    }
  }

  Value element(const Op& op) {
    if (op.kind == Op::Kind::gather) return gather(op);
    std::vector<Value> operands;
    for (int i = 0; i < std::ssize(op.reads); ++i) operands.push_back(operand(op, i));
    if (op.kind == Op::Kind::copy) return convert("fptrunc", operands[0], dtype(op.writes[0]));
    const Node& node = *op.node;
    if (may_overflow(node, operands[0].kind.dtype)) check_overflow(node, operands);
    const auto lowered = [&] { return lower(node, operands, rounding_of(op)); };
    const bool tests_for_zero =
        node.is(tangent_times_p) || node.is(tangents_times_p) || node.is(chain_times_p);
    if (!tests_for_zero || !context_.plan.is_step || loop_.rows > 1) return lowered();
    // Each step of a recurrence waits for the last. The test matters only if the plain product is
    // NaN, and as a branch it is not waited for.
    const Value product = operands[0] * operands[1];
    return b_.replace_unless(equal(product, product), product, lowered, Odds::nearly_never);
  }

  // FMA contraction leaves a product unrounded. So no other reader may see it, and nothing may
  // depend on whether its sum is exactly 0 or exactly whole.
  Rounding rounding_of(const Op& op) const {
    // Among the scalars of a huge program, a call compiles many times faster than a polynomial.
    const bool prefers_calls = context_.plan.pieces > 1 && loop_.rows == 1;
    if (op.sensitivity == Sensitivity::discontinuous || prefers_calls) return Rounding::eager;
    const Buffer& result = buffer(op.writes[0]);
    if (op.sensitivity > Sensitivity::smooth || result.readers != 1 ||
        result.place == Place::output) {
      return Rounding::separate;
    }
    // Fusing makes a tangent's product wait for its test, which pays only in a running total.
    const bool is_profitable =
        !op.node->is(tangent_times_p) || reduced_.contains(op.writes[0].buffer);
    return is_profitable ? Rounding::fused : Rounding::separate;
  }

  void check_overflow(const Node& node, const std::vector<Value>& operands) {
    b_.unless(all_lanes(in_range(node, operands)), [&] {
      const Kind kind = operands[0].kind;
      std::vector<Pointer> arrays;
      for (const Value& x : operands) {
        b_.store(arrays.emplace_back(b_.stack_array(kind.dtype, kind.lanes)), x);
      }
      const Pointer unused = b_.stack_slot("i64");
      b_.repeat(kind.lanes, 1, [&](const Value& i) {
        std::vector<Pointer> elements;
        elements.reserve(arrays.size() + 1);
        for (const Pointer& array : arrays) elements.push_back(b_.advance(array, kind.dtype, i));
        elements.push_back(unused);
        context_.report_overflow(b_, node, kind.dtype, elements);
      });
    });
  }

  // How far the loops that are open, other than that over the rows, have moved `access`.
  Value column(const Access& access) const {
    Value offset = b_.index(access.at.offset);
    for (int axis = 0; axis < std::ssize(indices_); ++axis) {
      offset = offset_by(offset, scaled(indices_[axis], access.at.strides[axis]));
    }
    return offset;
  }

  // Of the first lane.
  Pointer address(const Access& access) const {
    const Buffer& source = buffer(access);
    if (source.place == Place::literal) return {};
    if (source.place == Place::tile) {
      return b_.advance(tiles_.at(access.buffer), source.dtype, column(access));
    }
    const Pointer& start = context_.addresses.at(access.buffer);
    if (!row_) return b_.advance(start, source.dtype, column(access));
    const Value down = scaled(*row_, access.row_stride);
    const Value across = column(access);
    // Whichever changes less often goes first, so that it can be hoisted.
    const bool rows_are_outside = loop_.outer.empty();
    return b_.advance(b_.advance(start, source.dtype, rows_are_outside ? down : across),
                      source.dtype, rows_are_outside ? across : down);
  }

  Pointer at_lane(const Access& access, const Pointer& first, int i) {
    return b_.advance(first, dtype(access), b_.index(i * access.lane_stride()));
  }

  // Whether to move a vector at once. LLVM keeps a small buffer in registers only if each access is
  // to a single element at a fixed place, and then makes shuffles of those.
  bool is_contiguous(const Access& access) const {
    return access.lane_stride() == 1 &&
           !(loop_.is_unrolled && buffer(access).place == Place::stack);
  }

  // A masked store cannot forward its value to a load, nor can LLVM keep that in a register.
  bool is_soon_reread(const Access& access) const {
    const Buffer& target = buffer(access);
    return target.place == Place::stack || target.size <= loop_.lanes ||
           accumulated_.contains(access.buffer);
  }

  Value load(const Access& access, const Pointer& from, int lanes) {
    const Buffer& source = buffer(access);
    if (source.place == Place::literal) return b_.literal(source.value, lanes);
    if (access.lane_stride() == 0) return splat(b_.load(from, {source.dtype}), lanes);
    if (is_contiguous(access)) {
      if (source.place == Place::tile) {
        return some_lanes(b_.load(from, {source.dtype, padded_lanes(lanes)}), 0, lanes);
      }
      return is_soon_reread(access)
                 ? b_.load(from, {source.dtype, lanes})
                 : load_masked(b_, from, {source.dtype, lanes}, context_.vector_bytes);
    }
    return from_lanes(lanes,
                      [&](int i) { return b_.load(at_lane(access, from, i), {source.dtype}); });
  }

  void store(const Access& access, const Pointer& to, const Value& x) {
    if (is_contiguous(access)) {
      if (buffer(access).place == Place::tile) {
        return b_.store(to, widened(x, x.like(0), padded_lanes(x.kind.lanes)));
      }
      return is_soon_reread(access) ? b_.store(to, x) : store_masked(to, x, context_.vector_bytes);
    }
    for (int i = 0; i < x.kind.lanes; ++i) {
      const Value part = lane(x, i);
      b_.store(at_lane(access, to, i), part);
    }
  }

  Value operand(const Op& op, int index) {
    const Access& read = op.reads[index];
    if (const auto made = registers_.find(read.buffer); made != registers_.end()) {
      return made->second;
    }
    if (buffer(read).place == Place::literal) return load(read, {}, lanes_);
    const auto uniform = uniforms_.find(&read);
    return uniform != uniforms_.end() ? splat(uniform->second, lanes_)
                                      : load(read, address(read), lanes_);
  }

  // For each lane of a gather or scatter, how far its index moves the table.
  std::function<Value(int)> jumps(const Op& op) {
    const Access& read = op.reads[1];
    if (registers_.contains(read.buffer) || read.lane_stride() == 0) {
      return [&op, all = operand(op, 1)](int i) { return scaled(lane(all, i), op.index_stride); };
    }
    return [this, &op, &read, first = address(read)](int i) {
      return scaled(load(read, at_lane(read, first, i), 1), op.index_stride);
    };
  }

  Value gather(const Op& op) {
    const Access& table = op.reads[0];
    if (buffer(table).place == Place::literal) return load(table, {}, lanes_);
    const Pointer first = address(table);
    if (op.lookup == Op::Lookup::by_entry && lanes_ >= permuted_lanes &&
        lanes_ == padded_lanes(lanes_)) {
      const auto half = [&](int start) {
        return from_lanes(permuted_lanes, [&](int i) {
          if (start + i >= op.index_bound) return b_.constant({}, 0);
          const Value offset = b_.index((start + i) * op.index_stride);
          return b_.load(b_.advance(first, DType::float64, offset), {});
        });
      };
      const Value low = half(0);
      const Value high = half(permuted_lanes);
      return permute(low, high, operand(op, 1));
    }
    const auto jump = jumps(op);
    const auto entry = [&](int i) {
      const Value offset = jump(i);
      return b_.advance(at_lane(table, first, i), dtype(table), offset);
    };
    if (op.lookup == Op::Lookup::by_vector) return load(table, entry(0), lanes_);
    return from_lanes(lanes_, [&](int i) { return load(table, entry(i), 1); });
  }

  void scatter(const Op& op) {
    const Access& table = op.writes[0];
    const Value updates = convert("fpext", operand(op, 0), dtype(table));
    if (op.lookup == Op::Lookup::by_entry) {
      const Value indices = operand(op, 1);
      for (std::int64_t i = 0; i < op.index_bound; ++i) {
        const Value own =
            select(equal(indices, b_.integer(indices.kind, i)), updates, updates.like(0));
        totals_of(op).add(offset_by(column(table), b_.index(i * op.index_stride)), own);
      }
      return;
    }
    const auto jump = jumps(op);
    if (op.lookup == Op::Lookup::replicated) {
      const Value first = column(table);
      for (int i = 0; i < lanes_; ++i) {
        const Value entry = offset_by(first, jump(i));
        totals_of(op).add_to_lane(entry, i, lane(updates, i));
      }
      return;
    }
    const Pointer first = address(table);
    const auto add = [&](int first_lane, const Value& x) {
      const Value offset = jump(first_lane);
      const Pointer entry = b_.advance(at_lane(table, first, first_lane), dtype(table), offset);
      store(table, entry, load(table, entry, x.kind.lanes) + x);
    };
    if (op.lookup == Op::Lookup::by_vector) return add(0, updates);
    for (int i = 0; i < lanes_; ++i) add(i, lane(updates, i));  // lanes may share an entry
  }

  void accumulate(const Op& op, const Value& x) {
    const Access& write = op.writes[0];
    if (write.lane_stride() == 0) {
      const bool is_single = !loop_.outer.empty() || write.is_one_column();
      return totals_of(op).add(is_single ? b_.index(0) : column(write), x);
    }
    const Value wide = convert("fpext", x, dtype(write));
    if (!level_of_total(loop_, op)) return combine_into(op, wide);
    const Cell& total = row_totals_.at(&op);
    total.set(combine(*op.node->primitive, total.get(), wide));
  }

  void combine_into(const Op& op, const Value& x) {
    const Access& write = op.writes[0];
    const Pointer at = address(write);
    store(write, at, combine(*op.node->primitive, load(write, at, lanes_), x));
  }

  const EmitContext& context_;
  Builder& b_;
  const Loop& loop_;
  const std::optional<Span>& span_;
  std::vector<ConditionalRegions> regions_;  // by stage
  std::set<int> reduced_;                    // the buffers that reductions read
  std::set<int> accumulated_;                // those that they and scatters write
  std::vector<Totals> totals_;

  // Where the code that is being written stands.
  std::vector<Value> indices_;  // of the outer or inner loops
  std::optional<Value> row_;
  int lanes_ = 1;
  std::size_t stage_ = 0;
  std::map<const Access*, Value> uniforms_;
  std::map<int, Pointer> tiles_;  // by buffer
  std::map<const Op*, Cell> row_totals_;
  std::map<int, Value> registers_;  // by buffer
};

}  // namespace

void emit_initializer(const EmitContext& context, const Op& op) {
  Builder& b = context.builder;
  const Buffer& output = context.plan.buffers[op.writes[0].buffer];
  const Pointer& to = context.addresses.at(op.writes[0].buffer);
  const Tensor& value = context.plan.buffers[op.initial.value()].value;
  const bool is_tiny = output.place == Place::stack && output.size <= most_unrolled_stores;
  const int lanes = is_tiny ? 1 : context.vector_bytes / static_cast<int>(itemsize(output.dtype));
  const auto rest = static_cast<int>(output.size % lanes);
  fill(b, to, value, lanes, lanes, output.size - rest);
  if (rest == 0) return;
  b.store(b.advance(to, output.dtype, b.index(output.size - rest)), b.literal(value, rest));
}

void emit_initializers(const EmitContext& context, const Loop& loop) {
  for_each_op(loop, [&](const Op& op) {
    if (op.initial && !op.in_place && !stores_once(loop, op) &&
        context.plan.buffers[op.writes[0].buffer].place != Place::tile) {
      emit_initializer(context, op);
    }
  });
}

void emit_loop(const EmitContext& context, const Loop& loop, const std::optional<Span>& span) {
  LoopWriter(context, loop, span).run();
}

}  // namespace credence::detail::ir
