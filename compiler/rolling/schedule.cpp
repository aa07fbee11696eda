#include <algorithm>
#include <credence/compiler/rolling/digraph.hpp>
#include <credence/compiler/rolling/limits.hpp>
#include <credence/compiler/rolling/schedule.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace credence::detail::rolling {
namespace {

using Verdict = Schedule::Verdict;

constexpr int fewest_steps = 8;
// Unrolled, a chain of this many operations compiles in some 20 ms, and runs no slower than a loop.
constexpr std::size_t longest_unrolled_chain = 200;
// A loop has more to lose where it does work in vain, and more still where it stacks large
// operands.
constexpr std::size_t longest_irregular_chain = 400;
constexpr std::size_t longest_chain_of_arrays = 2000;
// With up to this many statements of each class in a step, the step is scalar code in registers.
constexpr int widest_scalar_step = 16;
// How many lanes a statement may take up, with holes. Vector code wins back about that much.
constexpr std::int64_t most_lanes_for_each = 8;

// Whether `node` can run on any operands at all, and passes on no derivative unless it gets one.
bool is_total(const Program& program, const Node& node) {
  static const std::set<const Primitive*> harmless{&add_p, &subtract_p,    &sum_p,      &max_p,
                                                   &min_p, &concatenate_p, &broadcast_p};
  const Primitive* primitive = node.primitive;
  return harmless.contains(primitive) ||
         (primitive->elementwise && !is_integer(program.types[node.outputs[0]].dtype));
}

class Scheduler {
 public:
  Scheduler(const Dataflow& flow, const std::vector<int>& statements,
            const std::vector<int>& classes, bool is_strict)
      : flow_(flow), is_strict_(is_strict) {
    for (const int statement : statements) {
      Member member{statement, classes[statement]};
      for (const Use& use : flow.uses_of(statement)) {
        const auto found = std::ranges::lower_bound(statements, use.maker);
        if (found != statements.end() && *found == use.maker) {
          member.inputs.push_back(static_cast<int>(found - statements.begin()));
        }
      }
      members_.push_back(std::move(member));
    }
  }

  Schedule run() {
    for (const std::vector<int>& chain : chains()) drop_transients(chain);
    order_classes();
    assign_steps();
    std::vector<std::vector<int>> long_chains;
    for (std::vector<int>& chain : chains()) {
      if (renumber_steps(chain) >= fewest_steps) long_chains.push_back(std::move(chain));
    }
    if (long_chains.empty()) return {Verdict::no_chain};
    std::size_t longest = 0;
    std::int64_t largest = 0;
    for (const std::vector<int>& chain : long_chains) {
      longest = std::max(longest, chain.size());
      for (const int i : chain) largest = std::max(largest, size_of(members_[i]));
    }
    std::size_t limit = is_strict_ ? longest_unrolled_chain : longest_irregular_chain;
    if (largest > most_unrolled * most_unrolled) limit = longest_chain_of_arrays;
    if (longest <= limit) return {Verdict::too_short};
    for (std::vector<int>& chain : long_chains) {
      if (is_strict_ && !make_regular(chain)) return {Verdict::irregular};
    }
    if (is_strict_ && !have_one_form(long_chains)) return {Verdict::irregular};
    for (const bool side_by_side : {true, false}) {
      if (std::optional<Recurrence> packs = lay_out(long_chains, side_by_side)) {
        return {Verdict::rolled, std::move(*packs)};
      }
    }
    return {Verdict::irregular};
  }

 private:
  struct Member {
    int statement;
    int kind;  // its class; once they are ordered, that class's place in a step
    SmallVector<int, 3> inputs{};
    bool is_kept = true;
    int step = 0;
    int rank = 0;  // among those of its class, chain and step
  };

  std::int64_t size_of(const Member& member) const { return flow_.largest_value(member.statement); }

  template <class Visit>
  void for_each_input(const Member& member, Visit visit) {
    for (const int input : member.inputs) {
      if (members_[input].is_kept) visit(input);
    }
  }

  // The sets of members that are connected, such as the steps of one subject's series.
  std::vector<std::vector<int>> chains() {
    const int count = static_cast<int>(members_.size());
    DisjointSets sets(count);
    for (int i = 0; i < count; ++i) {
      if (members_[i].is_kept) for_each_input(members_[i], [&](int input) { sets.join(i, input); });
    }
    std::vector<std::vector<int>> found;
    std::vector<std::size_t> numbers(count);
    for (int i = 0; i < count; ++i) {
      if (!members_[i].is_kept) continue;
      if (sets.find(i) == i) {
        numbers[i] = found.size();
        found.emplace_back();
      }
      found[numbers[sets.find(i)]].push_back(i);
    }
    return found;
  }

  // Classes that occur only near the start belong to the first steps, as does all that they need.
  void drop_transients(const std::vector<int>& chain) {
    const std::size_t start = chain.size() / (is_strict_ ? 2 : 16);
    std::set<int> lasting;
    for (std::size_t i = start; i < chain.size(); ++i) lasting.insert(members_[chain[i]].kind);
    for (std::size_t i = start; i-- > 0;) {
      Member& member = members_[chain[i]];
      if (member.is_kept && lasting.contains(member.kind)) continue;
      member.is_kept = false;
      for (const int input : member.inputs) members_[input].is_kept = false;
    }
  }

  // A step runs the classes in the order of their last members. That is the order of the loop's
  // body, rotated to begin with what the last iteration had no use for. A member that repeats
  // an earlier one does not count, as with the second q[k] in q[k] + rate * (reward - q[k]).
  void order_classes() {
    std::unordered_set<Words, WordsHash> seen;
    std::vector<int> kinds;
    for (const Member& member : members_) {
      Words key(member.inputs.begin(), member.inputs.end());
      key.push_back(member.kind);
      if (member.is_kept && (seen.insert(std::move(key)).second || member.inputs.empty())) {
        kinds.push_back(member.kind);
      }
    }
    std::unordered_map<int, int> from_last;
    for (auto kind = kinds.rbegin(); kind != kinds.rend(); ++kind) {
      from_last.try_emplace(*kind, from_last.size());
    }
    kinds_ = static_cast<int>(from_last.size());
    for (Member& member : members_) {
      if (member.is_kept) member.kind = kinds_ - 1 - from_last[member.kind];
    }
  }

  // As early as can be, and then as late as its readers allow, so that a sum's terms are made in
  // the step that adds them.
  void assign_steps() {
    const auto delay = [&](int input, const Member& reader) {
      return members_[input].kind < reader.kind ? 0 : 1;
    };
    for (Member& member : members_) {
      if (!member.is_kept) continue;
      for_each_input(member, [&](int input) {
        member.step = std::max(member.step, members_[input].step + delay(input, member));
      });
    }
    constexpr int unread = std::numeric_limits<int>::max();
    std::vector<int> latest(members_.size(), unread);
    for (std::size_t i = members_.size(); i-- > 0;) {
      Member& member = members_[i];
      if (!member.is_kept) continue;
      if (latest[i] != unread) member.step = latest[i];
      for_each_input(member, [&](int input) {
        latest[input] = std::min(latest[input], member.step - delay(input, member));
      });
    }
  }

  // Counts the steps of `chain` from 0, and returns their number.
  int renumber_steps(const std::vector<int>& chain) {
    const auto [first, last] =
        std::ranges::minmax(chain, {}, [&](int i) { return members_[i].step; });
    const int start = members_[first].step;
    const int count = members_[last].step - start + 1;
    for (const int i : chain) members_[i].step -= start;
    return count;
  }

  template <class Test>
  void drop_if(std::vector<int>& chain, Test test) {
    std::vector<int> dropped;
    std::ranges::copy_if(chain, std::back_inserter(dropped),
                         [&](int i) { return test(members_[i]); });
    for (const int i : dropped) members_[i].is_kept = false;
    std::erase_if(chain, [&](int i) { return !members_[i].is_kept; });
  }

  // Drops the first and last steps that are unlike their neighbours, and tells whether the others
  // all have every class.
  bool make_regular(std::vector<int>& chain) {
    const std::int64_t steps = renumber_steps(chain);
    if (steps * kinds_ > 2 * std::ssize(chain)) return false;
    std::vector<std::vector<int>> widths(steps, std::vector<int>(kinds_));
    for (const int i : chain) ++widths[members_[i].step][members_[i].kind];
    const auto is_typical = [&](std::int64_t step, int inwards) {
      for (int kind = 0; kind < kinds_; ++kind) {
        const int own = widths[step][kind];
        const int next = widths[step + inwards][kind];
        if (own == 0 || (own != next && next == widths[step + (2 * inwards)][kind])) return false;
      }
      return true;
    };
    std::int64_t first = 0;
    std::int64_t last = steps - 1;
    while (last - first > 2 && !is_typical(first, 1)) ++first;
    while (last - first > 2 && !is_typical(last, -1)) --last;
    if (2 * (last - first + 1) < steps) return false;
    for (std::int64_t step = first; step <= last; ++step) {
      if (std::ranges::count(widths[step], 0) > 0) return false;
    }
    drop_if(chain, [&](const Member& member) { return member.step < first || member.step > last; });
    // In a sum over the whole past, the terms from before the first step are better made outside.
    drop_if(chain, [&](const Member& member) {
      return widths[first][member.kind] != widths[last][member.kind] &&
             std::ranges::none_of(member.inputs, [&](int i) { return members_[i].is_kept; });
    });
    return true;
  }

  // Whether the members of each class read the same classes, once the chain is under way.
  bool have_one_form(const std::vector<std::vector<int>>& all) {
    std::vector<std::optional<std::uint64_t>> forms(kinds_);
    for (const std::vector<int>& chain : all) {
      const int steps = renumber_steps(chain);
      for (const int i : chain) {
        const Member& member = members_[i];
        if (2 * member.step < steps) continue;
        const int* input = member.inputs.begin();
        const std::uint64_t form = signature(flow_, member.statement, [&](const Use& use) {
          if (input == member.inputs.end() || members_[*input].statement != use.maker) return -1;
          const Member& source = members_[*input++];
          return source.is_kept ? source.kind : -1;
        });
        if (forms[member.kind].value_or(form) != form) return false;
        forms[member.kind] = form;
      }
    }
    return true;
  }

  // Where a chain starts, in a grid of steps and lanes.
  struct Slot {
    std::int64_t step;
    std::int64_t lane;
  };

  // Each chain has a lane of its own, unless that would leave most of them idle. Returns the
  // corner after the last.
  Slot place_chains(const std::vector<std::vector<int>>& all, bool side_by_side,
                    std::vector<Slot>& slots) {
    std::vector<std::int64_t> lengths;
    for (const std::vector<int>& chain : all) lengths.push_back(renumber_steps(chain));
    const std::int64_t full =
        std::reduce(lengths.begin(), lengths.end()) / std::ranges::max(lengths);
    std::int64_t width = 2 * full >= std::ssize(all) ? std::ssize(all) : full;
    if (!side_by_side) width = 1;
    std::set<std::pair<std::int64_t, std::int64_t>> ends;
    for (std::int64_t lane = 0; lane < width; ++lane) ends.emplace(0, lane);
    for (const std::int64_t length : lengths) {
      const auto [step, lane] = ends.extract(ends.begin()).value();
      slots.push_back({step, lane});
      ends.emplace(step + length, lane);
    }
    return {ends.rbegin()->first, width};
  }

  // Returns the most members that each class has in one step of one chain.
  std::vector<int> assign_ranks(const std::vector<std::vector<int>>& all) {
    std::vector<int> widths(kinds_);
    for (const std::vector<int>& chain : all) {
      std::unordered_map<std::int64_t, int> counts;
      for (const int i : chain) {
        Member& member = members_[i];
        member.rank = counts[(std::int64_t{member.step} * kinds_) + member.kind]++;
        widths[member.kind] = std::max(widths[member.kind], member.rank + 1);
      }
    }
    return widths;
  }

  std::optional<Recurrence> lay_out(const std::vector<std::vector<int>>& all, bool side_by_side) {
    std::vector<Slot> slots;
    const auto [steps, lanes] = place_chains(all, side_by_side, slots);
    const std::vector<int> widths = assign_ranks(all);
    std::int64_t count = 0;
    for (const std::vector<int>& chain : all) count += std::ssize(chain);
    if (steps * lanes * std::reduce(widths.begin(), widths.end()) > most_lanes_for_each * count) {
      return std::nullopt;
    }
    const bool is_scalar = std::ranges::max(widths) <= widest_scalar_step;
    Recurrence packs;
    std::vector<std::size_t> first_packs;
    for (const int width : widths) {
      first_packs.push_back(packs.size());
      Shape shape{steps};
      if (!is_scalar && width > 1) shape = shape + Shape{width};
      if (lanes > 1) shape = shape + Shape{lanes};
      packs.resize(packs.size() + (is_scalar ? width : std::min(width, 1)),
                   {shape, std::vector(shape.element_count(), hole)});
    }
    for (std::size_t chain = 0; chain < all.size(); ++chain) {
      for (const int i : all[chain]) {
        const Member& member = members_[i];
        const std::int64_t step = slots[chain].step + member.step;
        const std::int64_t row = is_scalar ? step : (step * widths[member.kind]) + member.rank;
        Pack& pack = packs[first_packs[member.kind] + (is_scalar ? member.rank : 0)];
        pack.cells[(row * lanes) + slots[chain].lane] = member.statement;
      }
    }
    if (!std::ranges::all_of(packs, [&](const Pack& pack) { return can_run(pack); })) {
      return std::nullopt;
    }
    return packs;
  }

  bool can_run(const Pack& pack) const {
    std::vector<int> statements;
    bool is_scattered = false;
    for_each_member(pack, [&](int /*cell*/, int statement) {
      statements.push_back(statement);
      for (const Use& use : flow_.uses_of(statement)) is_scattered |= use.target >= 0;
    });
    return !is_scattered && can_batch(flow_, statements) &&
           (statements.size() == pack.cells.size() ||
            is_total(flow_.program, *flow_.statements[statements[0]].node));
  }

  const Dataflow& flow_;
  bool is_strict_;
  std::vector<Member> members_;
  int kinds_ = 0;
};

}  // namespace

Schedule schedule_cycle(const Dataflow& flow, const std::vector<int>& members,
                        const std::vector<int>& classes, bool is_strict) {
  return Scheduler(flow, members, classes, is_strict).run();
}

}  // namespace credence::detail::rolling
