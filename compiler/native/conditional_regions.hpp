// Accurate formulas often compute a costly alternative for a rare case, and choose with `where`. A
// vector none of whose lanes takes an arm can skip the ops that only that arm needs. Vectorisers
// call this a branch on superword condition codes (BOSCC).
#pragma once

#include <array>
#include <credence/compiler/loops/plan.hpp>
#include <map>

namespace credence::detail::ir {

/// The ops of one stage, as a tree by what they are needed for.
struct ConditionalRegions {
  struct Region {
    std::vector<int> members;  ///< positions among the ops, in order
    int parent = 0;
    double cost = 0;  ///< with the regions inside it

    /// In nanoseconds for each element, as from `element_cost`. A test and a branch pay for
    /// themselves by skipping one transcendental function, but not by skipping a few
    /// multiplications.
    static constexpr double least_cost_to_branch = 1;

    bool is_worth_a_branch() const { return cost >= least_cost_to_branch; }
  };

  ConditionalRegions(const Plan& plan, const std::vector<Op>& ops);

  std::vector<Region> all{1};  ///< the first is always needed, and each follows its parent
  /// For each `where`, the regions of its second and third operands.
  std::map<int, std::array<int, 2>> arms;
};

}  // namespace credence::detail::ir
