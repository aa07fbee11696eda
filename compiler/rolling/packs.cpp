#include <algorithm>
#include <credence/compiler/rolling/digraph.hpp>
#include <credence/compiler/rolling/limits.hpp>
#include <credence/compiler/rolling/operands.hpp>
#include <credence/compiler/rolling/packs.hpp>
#include <credence/compiler/rolling/recurrences.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <map>
#include <numeric>
#include <unordered_map>

namespace credence::detail::rolling {
namespace {

// A class is split among at most about this many readers. Smaller parts stay together.
constexpr std::size_t most_parts = 128;
// Large values are not packed into arrays of more elements than this, which could fill the memory.
constexpr std::int64_t most_packed_elements = std::int64_t{1} << 24;

// Statements that end the same expression, but for positions and literals; or one recurrence.
struct Class {
  int stage;
  int depth;
  std::vector<int> members{};
  std::vector<Pack> requests{};  // members that some operand reads, in its order
};

class Packer {
 public:
  explicit Packer(const Dataflow& flow) : flow_(flow), class_of_(flow.size()) {
    packing_.places.resize(flow.size());
    packing_.keys.resize(flow.uses.size());
  }

  // Readers are packed before what they read, which can then be laid out as they need it.
  Packing run() {
    classify(find_recurrences(flow_, packing_));
    std::vector<int> order(classes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](int i) { return std::tuple(classes_[i].stage, -classes_[i].depth, i); });
    positions_.resize(flow_.size());
    for (const int i : order) {
      if (i >= std::ssize(packing_.recurrences)) {
        split(std::exchange(classes_[i], {}));
        continue;
      }
      for (const Pack& pack : packing_.recurrences[i]) request_operands(pack);
    }
    return std::move(packing_);
  }

 private:
  // The statements in an order that keeps each recurrence together.
  std::vector<int> statement_order(const std::vector<int>& units) const {
    std::vector<int> order(flow_.size());
    std::iota(order.begin(), order.end(), 0);
    if (packing_.recurrences.empty()) return order;
    std::vector<int> ranks(flow_.size());
    int next = 0;
    for (const int unit : in_running_order(flow_, units)) ranks[unit] = next++;
    std::ranges::stable_sort(order, {}, [&](int statement) { return ranks[units[statement]]; });
    return order;
  }

  // Each step of a chain ends a longer expression than the last. So expressions are compared only
  // within a stage: the stretch of the program between one chain and the next. Equal depths within
  // a stage keep the members of a class independent.
  void classify(const std::vector<bool>& is_chained) {
    const std::vector<int> units = leaders(packing_);
    const std::vector<int> order = statement_order(units);
    std::vector<int> stages(flow_.size());
    for (auto statement = order.rbegin(); statement != order.rend(); ++statement) {
      for (const Use& use : flow_.uses_of(*statement)) {
        if (use.maker < 0) continue;
        const int gap = is_chained[use.maker] && !is_chained[*statement] ? 1 : 0;
        int& stage = stages[units[use.maker]];
        stage = std::max(stage, stages[units[*statement]] + gap);
      }
    }

    classes_.resize(packing_.recurrences.size());
    std::vector<int> depths(flow_.size());
    std::vector<std::uint64_t> hashes(flow_.size());
    std::unordered_map<std::uint64_t, int> known;
    for (const int statement : order) {
      const int unit = units[statement];
      const std::uint64_t hash = signature(flow_, statement, [&](const Use& use) {
        std::uint64_t& key = packing_.keys[&use - flow_.uses.data()] = use.kind;
        const int source = use.maker < 0 ? unit : units[use.maker];
        if (source == unit || stages[source] != stages[unit]) return key;
        depths[unit] = std::max(depths[unit], depths[source] + 1);
        return key = mixed(key, hashes[use.maker]);
      });
      if (const Place& place = packing_.places[statement]; place.recurrence >= 0) {
        hashes[statement] = mixed(~place.recurrence, place.pack);
        classes_[class_of_[statement] = place.recurrence] = {stages[unit], depths[unit]};
        continue;
      }
      hashes[statement] = hash;
      int& number = known.try_emplace(mixed(hash, stages[unit]), classes_.size()).first->second;
      if (number < std::ssize(classes_) && !belongs(statement, depths[unit], classes_[number])) {
        number = static_cast<int>(classes_.size());
      }
      if (number == std::ssize(classes_)) classes_.push_back({stages[unit], depths[unit]});
      classes_[class_of_[statement] = number].members.push_back(statement);
    }
  }

  // What a pack relies on is not left to a hash.
  bool belongs(int statement, int depth, const Class& to) const {
    return to.depth == depth &&
           flow_.statements[to.members[0]].label == flow_.statements[statement].label;
  }

  void request_operands(const Pack& pack) {
    for (const Operand& operand : operands_of(flow_, packing_, pack)) {
      const auto count = std::ssize(operand.uses.cells);
      if (count == 1) continue;
      if (pack.cells.size() == 1) packing_.rolled += count;
      std::map<int, std::vector<std::int64_t>> by_class;
      for (const std::int64_t use : operand.uses.cells) {
        const int maker = use < 0 ? -1 : flow_.uses[use].maker;
        if (maker < 0 || packing_.places[maker].recurrence >= 0) continue;
        by_class[class_of_[maker]].push_back(maker);
      }
      for (auto& [number, makers] : by_class) {
        const Shape lanes =
            std::ssize(makers) == count ? operand.uses.lanes : Shape{std::ssize(makers)};
        classes_[number].requests.push_back({lanes, std::move(makers)});
      }
    }
  }

  // Members that one operand reads stay together, so that a[0] * x[i] and a[1] * z[i] part ways.
  void split(Class whole) {
    std::vector<int>& members = whole.members;
    const int count = static_cast<int>(members.size());
    if (count < fewest_lanes) return leave_alone(members);
    std::ranges::sort(members);
    for (int i = 0; i < count; ++i) positions_[members[i]] = i;
    DisjointSets sets(count);
    for (const Pack& request : whole.requests) {
      for (const std::int64_t member : request.cells) {
        sets.join(positions_[request.cells[0]], positions_[member]);
      }
    }
    std::vector<std::size_t> sizes(count);
    for (int i = 0; i < count; ++i) ++sizes[sets.find(i)];
    const std::size_t least = std::max<std::size_t>(fewest_lanes, members.size() / most_parts);
    const auto part_of = [&](int member) {
      const int set = sets.find(positions_[member]);
      return sizes[set] < least ? -1 : set;
    };
    std::map<int, std::vector<int>> parts;
    for (const int member : members) parts[part_of(member)].push_back(member);
    std::map<int, Pack> layouts;
    for (Pack& request : whole.requests) {
      const int part = part_of(static_cast<int>(request.cells[0]));
      if (is_layout_of(request, parts[part])) layouts.try_emplace(part, std::move(request));
    }
    for (const auto& [number, part] : parts) {
      if (!is_worthwhile(part)) {
        leave_alone(part);
        continue;
      }
      const Pack in_order{{std::ssize(part)}, {part.begin(), part.end()}};
      add(std::move(layouts.try_emplace(number, in_order).first->second));
    }
  }

  static bool is_layout_of(const Pack& request, const std::vector<int>& part) {
    if (request.cells.size() != part.size()) return false;
    std::vector<std::int64_t> sorted = request.cells;
    std::ranges::sort(sorted);
    return std::ranges::equal(sorted, part);
  }

  bool is_worthwhile(const std::vector<int>& part) const {
    const auto count = std::ssize(part);
    if (!is_worth_packing(count, flow_.largest_value(part[0]))) return false;
    // An operand that the lanes share is not copied for each.
    std::int64_t size = 0;
    for (const ValueId id : flow_.statements[part[0]].node->outputs) {
      size = std::max(size, flow_.program.types[id].size());
    }
    const std::span<const Use> first = flow_.uses_of(part[0]);
    for (const int member : part) {
      const std::span<const Use> own = flow_.uses_of(member);
      for (std::size_t i = 0; i < std::min(first.size(), own.size()); ++i) {
        if (flow_.views[own[i].value] == flow_.views[first[i].value]) continue;
        size = std::max(size, flow_.size_of(own[i].value));
      }
    }
    const bool fits = size <= most_unrolled * most_unrolled || count * size <= most_packed_elements;
    return fits && can_batch(flow_, part);
  }

  void leave_alone(const std::vector<int>& members) {
    for (const int member : members) {
      if (flow_.statements[member].use_count >= fewest_lanes) request_operands({{}, {member}});
    }
  }

  void add(Pack pack) {
    const int number = static_cast<int>(packing_.packs.size());
    for_each_member(pack,
                    [&](int cell, int member) { packing_.places[member] = {-1, number, cell}; });
    packing_.rolled += std::ssize(pack.cells);
    request_operands(packing_.packs.emplace_back(std::move(pack)));
  }

  const Dataflow& flow_;
  Packing packing_;
  std::vector<Class> classes_;
  std::vector<int> class_of_;
  std::vector<int> positions_;  // of each statement in its class
};

}  // namespace

std::vector<int> leaders(const Packing& packing) {
  std::vector<int> of_recurrences(packing.recurrences.size(), -1);
  std::vector<int> of_packs(packing.packs.size(), -1);
  std::vector<int> all;
  for (const auto& [recurrence, pack, cell] : packing.places) {
    int alone = -1;
    int& leader = recurrence >= 0 ? of_recurrences[recurrence] : pack >= 0 ? of_packs[pack] : alone;
    if (leader < 0) leader = static_cast<int>(all.size());
    all.push_back(leader);
  }
  return all;
}

std::vector<int> in_running_order(const Dataflow& flow, const std::vector<int>& units) {
  Edges edges;
  for (int statement = 0; statement < flow.size(); ++statement) {
    for (const Use& use : flow.uses_of(statement)) {
      if (use.maker >= 0) edges.emplace_back(units[statement], units[use.maker]);
    }
  }
  return postorder(flow.size(), edges, units);
}

Packing find_packs(const Dataflow& flow) { return Packer(flow).run(); }

}  // namespace credence::detail::rolling
