#include <algorithm>
#include <credence/compiler/loops/cost.hpp>
#include <credence/compiler/native/conditional_regions.hpp>
#include <credence/compiler/native/lowerings.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail::ir {

ConditionalRegions::ConditionalRegions(const Plan& plan, const std::vector<Op>& ops) {
  std::map<int, int> needed_in;  // by buffer, the innermost region that holds all its readers
  const auto need = [&](int buffer, int region) {
    int& known = needed_in.try_emplace(buffer, region).first->second;
    while (known != region) {
      int& later = known > region ? known : region;
      later = all[later].parent;
    }
  };
  for (int position = static_cast<int>(ops.size()) - 1; position >= 0; --position) {
    const Op& op = ops[position];
    const int result = op.writes[0].buffer;
    const bool is_map = op.kind == Op::Kind::map;
    const bool may_skip = is_map && plan.buffers[result].place == Buffer::Place::registers &&
                          !may_overflow(*op.node, plan.buffers[op.reads[0].buffer].dtype);
    const int region = may_skip ? needed_in[result] : 0;
    all[region].members.push_back(position);
    if (is_map) all[region].cost += element_cost(*op.node->primitive);
    for (int i = 0; i < std::ssize(op.reads); ++i) {
      const bool is_arm = is_map && op.node->is(where_p) && i > 0;
      if (is_arm) {
        arms[position].at(i - 1) = static_cast<int>(all.size());
        all.push_back({.parent = region});
      }
      need(op.reads[i].buffer, is_arm ? arms[position].at(i - 1) : region);
    }
  }
  for (std::size_t i = all.size(); i-- > 0;) {
    std::ranges::reverse(all[i].members);
    if (i > 0) all[all[i].parent].cost += all[i].cost;
  }
}

}  // namespace credence::detail::ir
