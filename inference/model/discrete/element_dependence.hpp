// Which element of a discrete site each element of a later value depends on.
#pragma once

#include <credence/tensor/program/trace.hpp>
#include <unordered_map>
#include <vector>

namespace credence::detail {

/// For each element of a value, the highest and the lowest element of the site that it may depend
/// on. Both are counted so that they merge by their maximum, and so that 0 stands for none: element
/// i of n is i + 1 going up, and n - i going down. They are tensors of the trace, since an index
/// that is bound data moves them.
struct ElementDependence {
  Tensor up;
  Tensor down;

  /// Of the site itself.
  static ElementDependence of_site(const Shape& shape);
  /// Whether no element depends on two of the site's `count`.
  Tensor are_single(std::int64_t count) const;
  /// The site's element that each depends on, as an int64 vector, with 0 for none.
  Tensor indices() const;
};

using Dependences = std::unordered_map<ValueId, ElementDependence>;

/// Propagates the dependences that are `known` through some `nodes` of `program`, which `trace` has
/// recorded.
void propagate_dependence(const Trace& trace, const Program& program,
                          const std::vector<const Node*>& nodes, Dependences& known);

}  // namespace credence::detail
