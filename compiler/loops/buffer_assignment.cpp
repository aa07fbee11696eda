#include <algorithm>
#include <credence/compiler/loops/scheduling.hpp>
#include <map>

namespace credence::detail {
namespace {

// Buffers of up to this size, four AVX-512 registers, go on the stack, from where LLVM can promote
// them to registers. Larger ones would not stay there, and go in the workspace.
constexpr std::int64_t most_stack_bytes = 256;
// A cache line, and the widest vector. `allocate_bytes` aligns the workspace itself likewise.
constexpr std::int64_t alignment = 64;

// The loops between which a buffer holds its value.
struct LiveRange {
  int first = -1;
  int last = -1;
};

std::vector<LiveRange> live_ranges(const Plan& plan) {
  std::vector<LiveRange> live(plan.buffers.size());
  for (int index = 0; index < std::ssize(plan.loops); ++index) {
    for_each_op(plan.loops[index], [&](const Op& op) {
      for_each_access(op, [&](const Access& access) {
        LiveRange& range = live[access.buffer];
        range = {range.first < 0 ? index : range.first, index};
      });
    });
  }
  return live;
}

// First-fit allocation.
class Arena {
 public:
  std::int64_t take(std::int64_t bytes) {
    auto gap = std::ranges::find_if(
        gaps_, [&](const auto& each) { return each.second - each.first >= bytes; });
    if (gap == gaps_.end()) {
      const bool extends = !gaps_.empty() && gaps_.rbegin()->second == size_;
      gap = extends ? std::prev(gaps_.end()) : gaps_.emplace(size_, size_).first;
      size_ = gap->second = gap->first + bytes;
    }
    const auto [start, stop] = *gap;
    gaps_.erase(gap);
    if (start + bytes < stop) gaps_.emplace(start + bytes, stop);
    return start;
  }

  void give_back(std::int64_t start, std::int64_t bytes) {
    std::int64_t stop = start + bytes;
    if (const auto after = gaps_.extract(stop)) stop = after.mapped();
    const auto next = gaps_.lower_bound(start);
    if (next != gaps_.begin() && std::prev(next)->second == start) start = std::prev(next)->first;
    gaps_[start] = stop;
  }

  std::int64_t size() const { return size_; }

 private:
  std::map<std::int64_t, std::int64_t> gaps_;  // from where each starts to where it stops
  std::int64_t size_ = 0;
};

}  // namespace

void assign_buffers(Plan& plan) {
  const std::vector<LiveRange> live = live_ranges(plan);
  std::vector<int> large;
  std::vector<int> between_pieces;
  for (int index = 0; index < std::ssize(plan.buffers); ++index) {
    Buffer& buffer = plan.buffers[index];
    if (buffer.place != Buffer::Place::workspace) continue;
    if (buffer.bytes() > most_stack_bytes) {
      large.push_back(index);
    } else if (plan.loops[live[index].first].piece != plan.loops[live[index].last].piece) {
      between_pieces.push_back(index);
    } else {
      buffer.place = Buffer::Place::stack;
    }
  }
  std::ranges::stable_sort(large, {}, [&](int index) { return live[index].first; });

  const auto padded = [&](int index, std::int64_t multiple) {
    return (plan.buffers[index].bytes() + multiple - 1) / multiple * multiple;
  };
  Arena arena;
  std::multimap<int, int> taken;  // the live buffers, by the last loop that needs them
  for (const int index : large) {
    while (!taken.empty() && taken.begin()->first < live[index].first) {
      const int dead = taken.extract(taken.begin()).mapped();
      arena.give_back(plan.buffers[dead].position, padded(dead, alignment));
    }
    plan.buffers[index].position = arena.take(padded(index, alignment));
    taken.emplace(live[index].last, index);
  }
  plan.workspace_bytes = arena.size();
  for (const int index : between_pieces) {
    plan.buffers[index].position = plan.workspace_bytes;
    plan.workspace_bytes += padded(index, sizeof(double));
  }
}

}  // namespace credence::detail
