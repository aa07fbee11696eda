// A program without the details in which the iterations of an unrolled loop differ. Slices and
// reshapes are no longer work, but views of the values that other work makes. A chain of additions
// is one sum, whatever its length.
#pragma once

#include <credence/compiler/rolling/views.hpp>
#include <span>
#include <unordered_set>
#include <vector>

namespace credence::detail::rolling {

/// An operand of a statement.
struct Use {
  ValueId value;
  int maker = -1;          ///< the statement that makes the value's base, if any
  bool negated = false;    ///< whether a sum subtracts it
  int target = -1;         ///< in `Dataflow::targets`, if a sum adds it to some elements only
  std::uint64_t kind = 0;  ///< a hash of all about it but its maker and its position
};

struct Statement {
  const Node* node;  ///< for a sum, the last addition
  bool is_sum;
  int first_use;
  int use_count;
  /// Statements with one label have the same primitive and types, and are not divided by an effect.
  /// They have the same attributes too, if `attributes_may_differ` is false.
  int label = 0;
};

struct Dataflow {
  /// The program must outlive this, and have no symbols. Its first `bound` inputs are bound data.
  Dataflow(const Program& source, int bound);

  int size() const { return static_cast<int>(statements.size()); }
  std::span<const Use> uses_of(int statement) const {
    return {uses.data() + statements[statement].first_use,
            static_cast<std::size_t>(statements[statement].use_count)};
  }
  const Pattern& pattern_of(ValueId id) const { return views.pattern(views[id].pattern); }
  std::int64_t size_of(ValueId id) const { return pattern_of(id).shape.element_count(); }
  /// The most elements in one result or operand of `statement`.
  std::int64_t largest_value(int statement) const;

  const Program& program;
  int bound_inputs;
  Views views;
  std::vector<Statement> statements;  ///< those that are needed, in the program's order
  std::vector<Use> uses;
  std::vector<View> targets;
};

/// Whether statements with one label may differ in attributes such as those of `node`.
bool attributes_may_differ(const Node& node);

/// Whether one call of a batching rule can do the work of `statements`, which have one label.
bool can_batch(const Dataflow& flow, std::span<const int> statements);

/// A hash of a statement's label, and of `key(use)` for its operands. A sum's terms count once for
/// each key, so that sums of different lengths are alike.
template <class Key>
std::uint64_t signature(const Dataflow& flow, int statement, Key key) {
  std::uint64_t hash = flow.statements[statement].label;
  const std::span<const Use> uses = flow.uses_of(statement);
  if (!flow.statements[statement].is_sum) {
    for (const Use& use : uses) hash = mixed(hash, key(use));
    return hash;
  }
  constexpr int few = 8;
  std::array<std::uint64_t, few> first;
  auto* end = first.begin();
  std::unordered_set<std::uint64_t> others;
  for (const Use& use : uses) {
    const std::uint64_t own = key(use);
    if (std::find(first.begin(), end, own) != end) continue;
    if (end != first.end()) {
      *end++ = own;
    } else if (!others.insert(own).second) {
      continue;
    }
    hash = mixed(hash, own);
  }
  return hash;
}

}  // namespace credence::detail::rolling
