// Nanoseconds, as in cost.cpp. They were chosen with bench/loop_shapes.cpp on a CPU with AVX-512.
#include <algorithm>
#include <cmath>
#include <credence/compiler/loops/cost.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>
#include <set>

namespace credence::detail {
namespace {

// `element_cost` is for one of this many lanes.
constexpr double costed_lanes = 8;
// Truth values come from comparing numbers, so a loop over them has no more lanes than for float32.
constexpr std::size_t narrowest_lane_bytes = 4;

// To load or store a register, within the first-level cache and beyond it.
constexpr double near_access_cost = 0.15;
constexpr double far_access_cost = 0.6;
constexpr std::int64_t near_bytes = 32 << 10;
// More columns than this, each far from the next, defeat the prefetchers.
constexpr std::int64_t most_prefetched_columns = 32;
constexpr double unprefetched_access_cost = 2;
// To move one lane by itself, at a fixed stride, from an index, and adding at an index.
constexpr double strided_lane_cost = 0.3;
constexpr double gathered_lane_cost = 0.35;
constexpr double scattered_lane_cost = 0.6;
// An addition to memory that must wait for the one before, as where an index repeats.
constexpr double dependent_update_cost = 2;
// To combine the lanes of a register.
constexpr double horizontal_cost = 2;
// Its share of the shuffles that transpose a square of registers.
constexpr double transposed_register_cost = 0.6;
// To start a loop.
constexpr double loop_entry_cost = 0.7;
// A register that is only partly filled is put together from several parts.
constexpr double partial_register_cost = 1.5;
// Tiles and the lanes of totals are on the stack, which may be small on a host's threads.
constexpr std::int64_t most_strip_bytes = 256 << 10;

// Loops in line do not block for the cache, as kernels do from about these sizes.
constexpr std::int64_t largest_inlined_product = 64;
constexpr std::int64_t largest_inlined_triangle = 256;

// LLVM IR instructions for each nanosecond of `element_cost`: `exp` has some 25.
constexpr double instructions_per_cost = 20;
constexpr std::int64_t most_instructions = 30;

const Primitive& primitive_of(const Op& op) {
  return op.node != nullptr ? *op.node->primitive : add_p;
}

double elements_of(const Op& op) { return static_cast<double>(Shape(op.domain).element_count()); }

class LoopCost {
 public:
  LoopCost(const Plan& plan, const Loop& loop, const Target& target)
      : plan_(plan), loop_(loop), target_(target), width_(register_lanes(plan, loop, target)) {
    const std::int64_t whole = loop.rows / width_;
    registers_ = static_cast<double>(whole) + (loop.rows % width_ > 0 ? partial_register_cost : 0);
  }

  double total() {
    const std::int64_t bytes = strip_bytes();
    tile_cost_ = bytes <= near_bytes ? near_access_cost : far_access_cost;
    double cost = loop_entry_cost * static_cast<double>(Shape(loop_.outer).element_count());
    for (const Stage& stage : loop_.stages) {
      if (stage.transposes) {
        cost += of_transposition(stage.ops[0]);
        continue;
      }
      std::set<int> written;
      for (const Op& op : stage.ops) {
        cost += of_op(op);
        for (const Access& read : op.reads) {
          if (!written.contains(read.buffer)) cost += of_access(op, read);
        }
        cost += op.kind == Op::Kind::reduce ? of_totals(op) : of_access(op, op.writes[0]);
        written.insert(op.writes[0].buffer);
      }
    }
    return bytes > most_strip_bytes ? HUGE_VAL : cost;
  }

  // Infinite for a method that does not apply.
  double of_lookup(const Op& op, Op::Lookup method) const {
    const Access& table = *op.table();
    const Buffer& buffer = plan_.buffers[table.buffer];
    const bool is_scatter = op.kind == Op::Kind::scatter;
    const bool has_one_index = op.reads[1].lane_stride() == 0;
    const bool is_shared = table.lane_stride() == 0 && loop_.lanes >= width_ &&
                           buffer.dtype == DType::float64 && !op.in_place && !has_one_index &&
                           (loop_.outer.empty() || table.is_one_column());
    const double totals = horizontal_cost * static_cast<double>(buffer.size);
    const bool has_room = buffer.bytes() * width_ <= near_bytes;
    switch (method) {
      case Op::Lookup::by_vector:
        if (!has_one_index || (is_scatter && table.lane_stride() == 0)) return HUGE_VAL;
        if (table.lane_stride() > 1) return elements_of(op) * strided_lane_cost;
        return vectors_of(op) * (is_scatter ? dependent_update_cost : far_access_cost);
      case Op::Lookup::replicated:
        if (!is_scatter || !is_shared || !has_room) return HUGE_VAL;
        return (elements_of(op) * scattered_lane_cost) + totals;
      case Op::Lookup::by_entry:
        if (!is_shared) return HUGE_VAL;
        if (is_scatter) {
          const double each = 2 * near_access_cost * static_cast<double>(op.index_bound);
          return has_room ? (vectors_of(op) * each) + totals : HUGE_VAL;
        }
        // AVX-512 picks from two registers in one instruction.
        if (target_.vector_bytes < 64 || op.index_bound > 2 * width_) return HUGE_VAL;
        return vectors_of(op) * far_access_cost;
      default:
        if (!is_scatter) return elements_of(op) * gathered_lane_cost;
        // The smaller the table, the likelier an index is to repeat.
        return elements_of(op) *
               (scattered_lane_cost + (table.lane_stride() == 0
                                           ? dependent_update_cost * static_cast<double>(width_) /
                                                 static_cast<double>(op.index_bound + width_)
                                           : 0));
    }
  }

 private:
  double vectors_of(const Op& op) const {
    return elements_of(op) / static_cast<double>(loop_.rows) * registers_;
  }

  std::int64_t strip_bytes() const {
    std::int64_t bytes = tile_bytes(plan_, loop_);
    for_each_op(loop_, [&](const Op& op) {
      const Buffer& buffer = plan_.buffers[op.writes[0].buffer];
      if (op.kind == Op::Kind::reduce && loop_.outer.empty() && op.writes[0].lane_stride() == 0 &&
          !op.writes[0].is_one_column()) {
        bytes += buffer.size * target_.vector_bytes;
      }
    });
    return bytes;
  }

  double of_transposition(const Op& op) const {
    const std::int64_t moves = (op.domain[0] + width_ - 1) / width_;
    const double each_move =
        op.kind == Op::Kind::scatter ? 2 * scattered_lane_cost : strided_lane_cost;
    return (static_cast<double>(loop_.rows * moves) * each_move) +
           (vectors_of(op) * transposed_register_cost);
  }

  double of_op(const Op& op) const {
    if (op.table() != nullptr) return of_lookup(op, op.lookup);
    if (op.kind == Op::Kind::copy) return 0;
    return vectors_of(op) * costed_lanes * element_cost(primitive_of(op));
  }

  double of_access(const Op& op, const Access& access) const {
    const Buffer& buffer = plan_.buffers[access.buffer];
    const bool is_stored = buffer.place != Buffer::Place::registers || &access != op.writes.data();
    if (!is_stored || &access == op.table() || access.lane_stride() == 0) return 0;
    if (buffer.place == Buffer::Place::tile) return vectors_of(op) * tile_cost_;
    const bool is_near = buffer.bytes() <= near_bytes;
    double each = is_near ? near_access_cost : far_access_cost;
    if (access.lane_stride() != 1) {
      return elements_of(op) * (strided_lane_cost + (each / costed_lanes));
    }
    if (!is_near && loop_.outer.empty() && buffer.place != Buffer::Place::packed &&
        buffer.size > most_prefetched_columns * loop_.rows) {
      each = unprefetched_access_cost;
    }
    return vectors_of(op) * each;
  }

  double of_totals(const Op& op) const {
    const Access& write = op.writes[0];
    if (write.lane_stride() != 0) {
      double stores = elements_of(op) / static_cast<double>(loop_.rows);
      const double each = of_access(op, write) / stores;
      if (!loop_.outer.empty()) return stores * std::max(2 * each, dependent_update_cost);
      // The total stays in registers along the innermost loops that it reduces.
      for (int axis = op.domain.size() - 2; axis >= 0 && write.at.strides[axis] == 0; --axis) {
        stores /= static_cast<double>(op.domain[axis]);
      }
      return stores * 2 * each;
    }
    const auto size = static_cast<double>(plan_.buffers[write.buffer].size);
    if (write.is_one_column()) return horizontal_cost;
    if (loop_.outer.empty()) return (vectors_of(op) * tile_cost_) + (size * horizontal_cost);
    const bool is_per_row = write.at.strides[loop_.outer.size() - 1] != 0;
    return horizontal_cost *
           (is_per_row ? elements_of(op) / static_cast<double>(loop_.rows) : size);
  }

  const Plan& plan_;
  const Loop& loop_;
  const Target& target_;
  std::int64_t width_;  // the lanes of one register
  double registers_;    // how many of those the rows take
  double tile_cost_ = near_access_cost;
};

}  // namespace

int register_lanes(const Plan& plan, const Loop& loop, const Target& target) {
  std::size_t widest = narrowest_lane_bytes;
  for_each_op(loop, [&](const Op& op) {
    const bool adds_up = op.kind == Op::Kind::reduce || op.kind == Op::Kind::scatter;
    const Access& access = adds_up ? op.reads[0] : op.writes[0];
    widest = std::max(widest, itemsize(plan.buffers[access.buffer].dtype));
  });
  return target.vector_bytes / static_cast<int>(widest);
}

double loop_cost(const Plan& plan, const Loop& loop, const Target& target) {
  return LoopCost(plan, loop, target).total();
}

double work_of(const Loop& loop) {
  double work = 0;
  for_each_op(loop,
              [&](const Op& op) { work += elements_of(op) * element_cost(primitive_of(op)); });
  return work;
}

Op::Lookup cheapest_lookup(const Plan& plan, const Loop& loop, const Op& op, const Target& target) {
  using enum Op::Lookup;
  const LoopCost cost(plan, loop, target);
  return std::ranges::min({by_vector, by_lane, replicated, by_entry}, {},
                          [&](Op::Lookup method) { return cost.of_lookup(op, method); });
}

bool beats_kernel(const Node& node, std::int64_t rows, std::int64_t columns) {
  return std::max(rows, columns) <=
         (as_matrix_product(*node.primitive) ? largest_inlined_product : largest_inlined_triangle);
}

std::int64_t tile_bytes(const Plan& plan, const Loop& loop) {
  std::set<int> seen;
  std::int64_t bytes = 0;
  for_each_op(loop, [&](const Op& op) {
    const Buffer& buffer = plan.buffers[op.writes[0].buffer];
    if (buffer.place != Buffer::Place::tile) return;
    if (seen.insert(op.writes[0].buffer).second) bytes += buffer.bytes();
  });
  return bytes;
}

std::int64_t accesses_by_lane(const Plan& plan, const Stage& stage) {
  if (stage.transposes) return 0;
  std::int64_t count = 0;
  for (const Op& op : stage.ops) {
    for_each_access(op, [&](const Access& access) {
      const Buffer& buffer = plan.buffers[access.buffer];
      const bool is_strided = access.lane_stride() != 0 && access.lane_stride() != 1;
      if (&access == op.table() ? op.reads[1].lane_stride() != 0
                                : is_strided && buffer.is_in_memory() && !buffer.is_bound) {
        ++count;
      }
    });
  }
  return count;
}

std::int64_t code_size(const Op& op) {
  const auto own =
      static_cast<std::int64_t>(instructions_per_cost * element_cost(primitive_of(op)));
  std::int64_t size = std::clamp<std::int64_t>(own, 1, most_instructions);
  if (op.kind == Op::Kind::unfused) size = most_instructions;
  for (const auto& body : op.bodies) size += body->pieces > 1 ? body->pieces : code_size(*body);
  return size;
}

std::int64_t code_size(const Plan& plan) {
  std::int64_t size = 0;
  for (const Loop& loop : plan.loops) {
    for_each_op(loop, [&](const Op& op) { size += code_size(op); });
  }
  return size;
}

}  // namespace credence::detail
