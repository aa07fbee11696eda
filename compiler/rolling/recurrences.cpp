#include <algorithm>
#include <credence/compiler/rolling/digraph.hpp>
#include <credence/compiler/rolling/limits.hpp>
#include <credence/compiler/rolling/recurrences.hpp>
#include <credence/compiler/rolling/schedule.hpp>
#include <map>
#include <unordered_map>

namespace credence::detail::rolling {
namespace {

// Two statements are of one class if the expressions that they end agree to some depth. After its
// first few steps a recurrence then repeats the same classes, which form a cycle. A small depth
// confuses different parts of a step, and a large one leaves many first steps out.
class CycleSearch {
 public:
  CycleSearch(const Dataflow& flow, Packing& packing)
      : flow_(flow), packing_(packing), is_chained_(flow.size()) {}

  // Returns whether some long chain is left.
  bool search(int depth, bool is_strict) {
    bool is_any_left = false;
    for (auto& [members, schedule] : chains(depth, is_strict)) {
      for (const int member : members) is_chained_[member] = true;
      is_any_left = is_any_left || schedule.verdict == Schedule::Verdict::irregular;
      if (schedule.verdict == Schedule::Verdict::rolled) accept(std::move(schedule.recurrence));
    }
    return is_any_left;
  }

  // The lanes that a search which is not strict would take up. A statement that it leaves as it is
  // counts as many, since it needs code of its own.
  std::int64_t masked_cost(int depth) {
    constexpr std::int64_t each_unrolled = 16;
    std::int64_t cost = 0;
    for (const auto& [members, schedule] : chains(depth, false)) {
      std::int64_t left = std::ssize(members);
      for (const Pack& pack : schedule.recurrence) {
        cost += std::ssize(pack.cells);
        for_each_member(pack, [&](int /*cell*/, int /*member*/) { --left; });
      }
      cost += each_unrolled * left;
    }
    return cost;
  }

  const std::vector<bool>& is_chained() const { return is_chained_; }

 private:
  struct Chain {
    std::vector<int> members;
    Schedule schedule;
  };

  std::vector<Chain> chains(int depth, bool is_strict) {
    const int count = classify(depth);
    Edges edges;
    std::vector<bool> is_cyclic(count);
    for (int statement = 0; statement < flow_.size(); ++statement) {
      for (const Use& use : flow_.uses_of(statement)) {
        if (use.maker >= 0) edges.emplace_back(classes_[statement], classes_[use.maker]);
      }
    }
    const std::vector<int> components = strong_components(count, edges);
    for (const auto& [from, to] : edges) {
      if (components[from] == components[to]) is_cyclic[components[from]] = true;
    }
    std::map<int, std::vector<int>> cycles;
    for (int statement = 0; statement < flow_.size(); ++statement) {
      const int component = components[classes_[statement]];
      if (is_cyclic[component]) cycles[component].push_back(statement);
    }
    std::vector<Chain> found;
    for (auto& [component, members] : cycles) {
      if (members.size() < fewest_lanes) continue;
      // A recurrence runs as a whole, so nothing can both feed it and need it.
      if (std::ranges::any_of(members, [&](int member) { return is_rolled(member); })) continue;
      Schedule schedule = schedule_cycle(flow_, members, classes_, is_strict);
      if (schedule.verdict == Schedule::Verdict::no_chain) continue;
      found.push_back({std::move(members), std::move(schedule)});
    }
    return found;
  }

  bool is_rolled(int statement) const { return packing_.places[statement].recurrence >= 0; }

  // Returns the number of classes. Each recurrence that is already rolled is one.
  int classify(int depth) {
    std::vector<std::uint64_t> hashes(flow_.size());
    for (int statement = 0; statement < flow_.size(); ++statement) {
      const Place& place = packing_.places[statement];
      hashes[statement] = is_rolled(statement) ? mixed(~place.recurrence, place.pack)
                                               : flow_.statements[statement].label;
    }
    const auto key = [&](const Use& use) {
      return use.maker < 0 ? use.kind : mixed(use.kind, hashes[use.maker]);
    };
    for (int level = 0; level < depth; ++level) {
      for (int statement = flow_.size() - 1; statement >= 0; --statement) {
        if (!is_rolled(statement)) hashes[statement] = signature(flow_, statement, key);
      }
    }
    int count = static_cast<int>(packing_.recurrences.size());
    std::unordered_map<std::uint64_t, std::pair<int, int>> known;  // a class and its label
    classes_.clear();
    for (int statement = 0; statement < flow_.size(); ++statement) {
      if (is_rolled(statement)) {
        classes_.push_back(packing_.places[statement].recurrence);
        continue;
      }
      const int label = flow_.statements[statement].label;
      const auto [entry, is_new] = known.try_emplace(hashes[statement], count, label);
      classes_.push_back(is_new || entry->second.second != label ? count++ : entry->second.first);
    }
    return count;
  }

  void accept(Recurrence recurrence) {
    const int number = static_cast<int>(packing_.recurrences.size());
    for (int pack = 0; pack < std::ssize(recurrence); ++pack) {
      for_each_member(recurrence[pack], [&](int cell, int member) {
        packing_.places[member] = {number, pack, cell};
        ++packing_.rolled;
      });
    }
    packing_.recurrences.push_back(std::move(recurrence));
  }

  const Dataflow& flow_;
  Packing& packing_;
  std::vector<bool> is_chained_;
  std::vector<int> classes_;
};

}  // namespace

std::vector<bool> find_recurrences(const Dataflow& flow, Packing& packing) {
  constexpr int least_depth = 4;
  constexpr int greatest_depth = 64;
  CycleSearch cycles(flow, packing);
  if (!cycles.search(least_depth, true)) return cycles.is_chained();
  for (int depth = 2 * least_depth; depth <= greatest_depth; depth *= 2) {
    if (!cycles.search(depth, true)) break;
  }
  // Where the data chooses between branches, each history of choices within the depth is a class.
  // At a great depth none repeats, so a search that finds no chain there does not settle it.
  std::vector<std::pair<std::int64_t, int>> costs;
  for (int depth = least_depth; depth > 0; depth /= 2) {
    costs.emplace_back(cycles.masked_cost(depth), depth);
  }
  std::ranges::stable_sort(costs, {}, [](const auto& each) { return each.first; });
  for (const auto& [cost, depth] : costs) {
    if (!cycles.search(depth, false)) break;
  }
  return cycles.is_chained();
}

}  // namespace credence::detail::rolling
