#include <algorithm>
#include <array>
#include <bit>
#include <credence/compiler/loops/cost.hpp>
#include <credence/compiler/loops/scheduling.hpp>

namespace credence::detail {
namespace {

// A nest of up to this many elements, such as a 4 x 4 matrix, is fully unrolled. Its addresses are
// then constants, which LLVM needs to keep small buffers in registers.
constexpr std::int64_t most_unrolled_elements = 16;
// Unrolling copies each op for each iteration. These bound the copies, and so the compile time.
constexpr std::int64_t most_unrolled_ops = 100;
constexpr std::int64_t most_unrolled_stage_ops = 40;
// The same for the loads and stores of single lanes, on which LLVM spends the most.
constexpr std::int64_t most_lane_accesses = 128;

// Interleaving two or four registers hides the latency of running totals and of polynomials, but
// lengthens the remainder. The width is doubled if the loop has the first of these trip counts, and
// doubled again if it then has the second, which leaves at least 4 and 6 iterations.
constexpr std::array<std::int64_t, 2> trip_counts_to_interleave{8, 12};
constexpr std::int64_t most_interleaved = 4;
// In the units of `code_size`. A longer body has other work to do while it waits.
constexpr std::int64_t longest_latency_bound_body = 60;
// Most of a first-level cache.
constexpr std::int64_t most_tile_bytes = 32 << 10;

// The least work in a block: several times what waking a thread costs.
constexpr double block_nanoseconds = 15'000;
// With fewer, the calling thread would do most of them before another woke. So a loop is shared
// from an estimated 60 microseconds up.
constexpr int fewest_blocks = 4;
// The number of blocks cannot follow the number of cores, or sums would round differently from one
// machine to the next. This many can occupy a large machine, and their totals are quick to combine.
constexpr int most_blocks = 32;
// Four of the widest vectors of float32, so that a block is a whole number of strips on any CPU.
constexpr std::int64_t block_multiple = 64;
// Each block has its own copy of the reductions' results, on the stack: at most 128 KB in all.
constexpr std::int64_t most_private_elements = 512;

// Gives the only stage of `loop` this domain, and each of its accesses the strides in turn.
void set_nest(Loop& loop, const LoopNest& nest) {
  loop.outer = {};
  for (int axis = 0; axis + 1 < nest.sizes.size(); ++axis) loop.outer.push_back(nest.sizes[axis]);
  loop.rows = nest.sizes.back();
  int next = 0;
  for (Op& op : loop.stages[0].ops) {
    op.domain = nest.sizes;
    for_each_access(op, [&](Access& access) { access.at.strides = nest.strides[next++]; });
  }
}

class Vectorizer {
 public:
  Vectorizer(const Plan& plan, const Target& target) : plan_(plan), target_(target) {}

  // The innermost axis is vectorised, so a short one may be better interchanged with the longest.
  void order_axes(Loop& loop) const {
    LoopNest nest{loop.stages[0].ops[0].domain, {}};
    for (const Op& op : loop.stages[0].ops) {
      for_each_access(op, [&](const Access& access) { nest.strides.push_back(access.at.strides); });
    }
    nest = merge_loops(nest);
    set_nest(loop, nest);
    if (loop.outer.empty()) return;
    choose_vectors(loop);
    const auto longest = static_cast<int>(std::max_element(nest.sizes.begin(), nest.sizes.end()) -
                                          nest.sizes.begin());
    if (nest.sizes[longest] == loop.rows || loop.is_unrolled) return;
    std::swap(nest.sizes[longest], nest.sizes.back());
    for (Dims& strides : nest.strides) std::swap(strides[longest], strides.back());
    Loop swapped = loop;
    set_nest(swapped, nest);
    choose_vectors(swapped);
    if (loop_cost(plan_, swapped, target_) < loop_cost(plan_, loop, target_)) {
      loop = std::move(swapped);
    }
  }

  std::int64_t lanes_for(const Loop& loop) const {
    const std::int64_t one_register = register_lanes(plan_, loop, target_);
    std::int64_t lanes = one_register;
    for (const std::int64_t length : trip_counts_to_interleave) {
      if (loop.rows >= length * lanes) lanes *= 2;
    }
    std::int64_t by_lane = 0;
    std::int64_t code = 0;
    bool has_inner_loops = false;
    for (const Stage& stage : loop.stages) {
      by_lane += accesses_by_lane(plan_, stage);
      has_inner_loops = has_inner_loops || !stage.sizes.empty();
      for (const Op& op : stage.ops) code += code_size(op);
    }
    // A total along an inner loop is a chain, which only further lanes can overlap.
    if (has_inner_loops && code <= longest_latency_bound_body) {
      lanes = most_interleaved * one_register;
    }
    const std::int64_t bytes_per_lane = tile_bytes(plan_, loop);
    while (lanes > one_register &&
           (lanes * by_lane > most_lane_accesses || lanes * bytes_per_lane > most_tile_bytes)) {
      lanes /= 2;
    }
    return std::min(lanes, loop.rows);
  }

  void choose_vectors(Loop& loop) const {
    const std::int64_t lanes = lanes_for(loop);
    std::int64_t elements = 0;
    for (Stage& stage : loop.stages) {
      const std::int64_t positions = Shape(stage.sizes).element_count();
      stage.is_unrolled = positions * std::ssize(stage.ops) <= most_unrolled_stage_ops &&
                          positions * lanes * accesses_by_lane(plan_, stage) <= most_lane_accesses;
      elements = std::max(elements, positions * loop.rows * Shape(loop.outer).element_count());
    }
    loop.lanes = static_cast<int>(lanes);
    const std::int64_t trips = elements / loop.rows * ((loop.rows + loop.lanes - 1) / loop.lanes);
    loop.is_unrolled = elements <= most_unrolled_elements &&
                       (trips == 1 || trips * std::ssize(loop.stages[0].ops) <= most_unrolled_ops);
    for (Stage& stage : loop.stages) {
      for (Op& op : stage.ops) {
        if (op.table() == nullptr || stage.transposes) continue;
        op.lookup = cheapest_lookup(plan_, loop, op, target_);
      }
    }
  }

  void choose_blocks(Loop& loop) const {
    Dims sizes = loop.outer;
    sizes.push_back(loop.rows);
    const auto axis =
        static_cast<int>(std::max_element(sizes.begin(), sizes.end()) - sizes.begin());
    const double wanted = std::min<double>(work_of(loop) / block_nanoseconds, most_blocks);
    const auto count = static_cast<int>(std::bit_floor(static_cast<unsigned>(wanted)));
    if (count < fewest_blocks) return;
    const std::int64_t multiple = axis == loop.outer.size() ? block_multiple : 1;
    loop.blocks = {count, axis, sizes[axis] / count / multiple * multiple};
    std::int64_t private_elements = 0;
    bool is_divisible = loop.blocks.length > 0;
    for_each_op(loop, [&](const Op& op) {
      is_divisible = is_divisible && !op.in_place;
      if (op.initial && loop.is_shared_by_blocks(op.writes[0])) {
        private_elements += plan_.buffers[op.writes[0].buffer].size;
      }
    });
    if (!is_divisible || private_elements > most_private_elements) loop.blocks = {};
  }

 private:
  const Plan& plan_;
  const Target& target_;
};

}  // namespace

void order_axes(Plan& plan, const Target& target) {
  for (Loop& loop : plan.loops) {
    if (loop.unfused() == nullptr && loop.stages.size() == 1 && loop.stages[0].sizes.empty()) {
      Vectorizer(plan, target).order_axes(loop);
    }
  }
}

void vectorize(Plan& plan, const Target& target) {
  const Vectorizer vectorizer(plan, target);
  for (Loop& loop : plan.loops) {
    if (loop.unfused() != nullptr) continue;
    vectorizer.choose_vectors(loop);
    vectorizer.choose_blocks(loop);
  }
}

}  // namespace credence::detail
