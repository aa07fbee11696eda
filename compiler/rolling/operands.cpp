#include <algorithm>
#include <credence/compiler/rolling/limits.hpp>
#include <credence/compiler/rolling/operands.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <map>
#include <tuple>

namespace credence::detail::rolling {
namespace {

// Uses that are alike, each with the cell that has it. They are in order of cells.
using Terms = std::vector<std::pair<int, int>>;

class OperandFinder {
 public:
  OperandFinder(const Dataflow& flow, const Packing& packing, const Pack& pack)
      : flow_(flow),
        packing_(packing),
        pack_(pack),
        member_(any_member(pack)),
        statement_(flow.statements[member_]),
        recurrence_(packing.places[member_].recurrence),
        members_(std::ssize(pack.cells) - std::ranges::count(pack.cells, hole)) {}

  std::vector<Operand> find() {
    if (statement_.is_sum && !has_few_like_terms()) {
      for (const Terms& terms : like_terms()) add_terms(terms);
      std::ranges::stable_sort(found_, {}, [](const Operand& each) { return each.first_use; });
      return std::move(found_);
    }
    const std::span<const Use> uses = flow_.uses_of(member_);
    const auto type_at = [&](int slot) { return flow_.pattern_of(uses[slot].value).type; };
    for (int slot = 0, end = 0; slot < statement_.use_count; slot = end) {
      end = slot + 1;
      while (statement_.node->is(concatenate_p) && end < statement_.use_count &&
             type_at(end) == type_at(slot)) {
        ++end;
      }
      Terms run;
      for_each_member(pack_, [&](int cell, int member) {
        const int first = flow_.statements[member].first_use;
        for (int i = slot; i < end; ++i) run.emplace_back(cell, first + i);
      });
      add_evenly(run, end - slot);
    }
    return std::move(found_);
  }

 private:
  // Operands that stay apart each keep their own strides, and a sum keeps its order.
  bool is_worth_a_block(std::int64_t count, int use) const {
    const std::int64_t size = flow_.size_of(flow_.uses[use].value);
    return count > most_unrolled || (count > members_ && is_worth_packing(count, size));
  }

  bool has_few_like_terms() const {
    const auto alike = [&](const Use& a, const Use& b) {
      return a.negated == b.negated &&
             flow_.pattern_of(a.value).type == flow_.pattern_of(b.value).type;
    };
    return !is_worth_a_block(statement_.use_count, statement_.first_use) &&
           std::ranges::all_of(pack_.cells, [&](std::int64_t other) {
             return other == hole ||
                    std::ranges::equal(flow_.uses_of(member_), flow_.uses_of(other), alike);
           });
  }

  // The pack of this recurrence that makes the value, if any.
  int source_of(const Use& use) const {
    if (recurrence_ < 0 || use.maker < 0) return -1;
    const Place& place = packing_.places[use.maker];
    return place.recurrence == recurrence_ ? place.pack : -1;
  }

  std::vector<Terms> like_terms() const {
    std::map<std::tuple<std::uint64_t, int, bool, int, int>, std::size_t> numbers;
    std::vector<Terms> groups;
    for_each_member(pack_, [&](int cell, int member) {
      const Statement& sum = flow_.statements[member];
      for (int i = sum.first_use; i < sum.first_use + sum.use_count; ++i) {
        const Use& use = flow_.uses[i];
        const std::tuple key{source_of(use) < 0 ? packing_.keys[i] : 0, source_of(use), use.negated,
                             flow_.pattern_of(use.value).type,
                             use.target < 0 ? -1 : flow_.targets[use.target].pattern};
        const auto [entry, is_new] = numbers.try_emplace(key, groups.size());
        if (is_new) groups.emplace_back();
        groups[entry->second].emplace_back(cell, i);
      }
    });
    return groups;
  }

  void add_terms(const Terms& terms) {
    std::int64_t most = 0;
    for (std::size_t i = 0, start = 0; i < terms.size(); ++i) {
      if (terms[i].first != terms[start].first) start = i;
      most = std::max<std::int64_t>(most, i + 1 - start);
    }
    const Use& use = flow_.uses[terms[0].second];
    const bool is_even = most * members_ == std::ssize(terms);
    if (source_of(use) >= 0 || (is_even && use.target < 0)) return add_evenly(terms, most);
    Operand& operand = found_.emplace_back(
        Operand{.uses = {{std::ssize(terms)}, {}}, .first_use = terms[0].second});
    for (const auto& [cell, term] : terms) {
      operand.owners.push_back(cell);
      operand.uses.cells.push_back(term);
    }
  }

  // As `count` operands, or as one with an axis of that size. A recurrence has that axis next to
  // the steps, so that its own lanes stay innermost.
  void add_evenly(const Terms& terms, std::int64_t count) {
    const bool is_block = is_worth_a_block(count, terms[0].second);
    const int axis = recurrence_ >= 0 ? 1 : pack_.lanes.ndim();
    const Shape after = drop_first(pack_.lanes, axis);
    const std::int64_t inner = after.element_count();
    const std::size_t first = found_.size();
    if (is_block) {
      const Shape lanes = pack_.lanes.first(axis) + Shape{count} + after;
      found_.push_back({{lanes, std::vector(lanes.element_count(), hole)}, axis});
    } else {
      found_.resize(first + count, {{pack_.lanes, std::vector(pack_.cells.size(), hole)}});
    }
    auto next = terms.begin();
    for_each_member(pack_, [&](int cell, int /*member*/) {
      for (std::int64_t i = 0; i < count; ++i) {
        Operand& operand = found_[is_block ? first : first + i];
        const std::int64_t at = (((cell / inner * count) + i) * inner) + (cell % inner);
        const bool is_present = next != terms.end() && next->first == cell;
        operand.uses.cells[is_block ? at : cell] = is_present ? (next++)->second : absent;
      }
    });
    for (Operand& operand : std::span(found_).subspan(first)) {
      operand.first_use = static_cast<int>(
          *std::ranges::find_if(operand.uses.cells, [](std::int64_t use) { return use >= 0; }));
    }
  }

  const Dataflow& flow_;
  const Packing& packing_;
  const Pack& pack_;
  int member_;
  const Statement& statement_;
  int recurrence_;
  std::int64_t members_;
  std::vector<Operand> found_;
};

}  // namespace

std::vector<Operand> operands_of(const Dataflow& flow, const Packing& packing, const Pack& pack) {
  return OperandFinder(flow, packing, pack).find();
}

}  // namespace credence::detail::rolling
