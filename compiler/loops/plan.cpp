#include <algorithm>
#include <bit>
#include <credence/compiler/loops/plan.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

std::string op_names(const Stage& stage) {
  return join(stage.ops, ", ", [](const Op& op) {
    const std::string_view name = op.node != nullptr ? op.node->primitive->name : "copy";
    return fmt::format("{}{}", name, op.in_place ? " in place" : "");
  });
}

std::string heading(const Loop& loop) {
  if (const Op* op = loop.unfused()) return op->bodies.empty() ? "call" : "control";
  if (loop.rows == 1) return "scalars";
  Dims domain = loop.outer;
  domain.push_back(loop.rows);
  const std::string text = fmt::format("loop {} by {}", to_string(Shape(domain)), loop.lanes);
  return loop.blocks.count == 0 ? text : fmt::format("{} in {} blocks", text, loop.blocks.count);
}

std::string listing(const Plan& plan, const std::string& indent) {
  std::string text;
  int piece = -1;
  for (const Loop& loop : plan.loops) {
    if (plan.pieces > 1 && std::exchange(piece, loop.piece) != loop.piece) {
      text += fmt::format("{}piece {} of {}\n", indent, piece + 1, plan.pieces);
    }
    const Stage& first = loop.stages[0];
    if (loop.stages.size() == 1 && first.sizes.empty()) {
      text += fmt::format("{}{}: {}\n", indent, heading(loop), op_names(first));
      for (const auto& body : first.ops[0].bodies) text += listing(*body, indent + "    ");
      continue;
    }
    text += fmt::format("{}{}:\n", indent, heading(loop));
    for (const Stage& stage : loop.stages) {
      std::string times = stage.transposes ? "transposing " : "for ";
      times += to_string(Shape(stage.sizes));
      if (stage.sizes.empty()) times = "once";
      text += fmt::format("{}    {}: {}\n", indent, times, op_names(stage));
    }
  }
  return text;
}

}  // namespace

bool Access::is_one_column() const {
  return std::all_of(at.strides.begin(), at.strides.end() - 1,
                     [](std::int64_t stride) { return stride == 0; });
}

const Access* Op::table() const {
  if (kind == Kind::gather) return reads.data();
  return kind == Kind::scatter ? writes.data() : nullptr;
}

int Loop::pitch() const { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes))); }

const Op* Loop::unfused() const {
  const Op& first = stages[0].ops[0];
  return first.kind == Op::Kind::unfused ? &first : nullptr;
}

bool Loop::is_shared_by_blocks(const Access& access) const {
  return (blocks.axis == outer.size() ? access.lane_stride() : access.at.strides[blocks.axis]) == 0;
}

std::string to_string(const Plan& plan) {
  return listing(plan, "") + fmt::format("workspace: {} bytes\n", plan.workspace_bytes);
}

}  // namespace credence::detail
