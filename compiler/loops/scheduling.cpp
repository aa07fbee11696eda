#include <algorithm>
#include <credence/compiler/loops/cost.hpp>
#include <credence/compiler/loops/scheduling.hpp>
#include <map>
#include <set>

namespace credence::detail {
namespace {

// A domain this small is unrolled, and has nothing to gain from strips.
constexpr std::int64_t largest_unstriped_domain = 16;
// Each length that is tried costs a scheduling of all the ops, so only the busiest are.
constexpr std::size_t most_lengths_tried = 8;

// In the units of `code_size`. Up to the first, one function compiles in well under a second.
constexpr std::int64_t largest_single_function = 8000;
constexpr std::int64_t smallest_piece = 1000;

bool is_whole_run(const Op& op, const Access& access) {
  return &access != op.table() && access.at.strides == row_major_strides(Shape(op.domain));
}

// A reshape leaves one op with a flat domain and its neighbour with several axes. The flat one can
// as well take those axes, and the two then fuse.
void unflatten_domains(std::vector<Op>& ops, std::size_t buffers) {
  std::vector<const Op*> shaped(buffers);
  const auto visit = [&](Op& op) {
    if (op.kind == Op::Kind::unfused) return;
    for_each_access(op, [&](const Access& access) {
      const Op* other = shaped[access.buffer];
      if (op.domain.size() != 1 || other == nullptr || !is_whole_run(op, access) ||
          Shape(other->domain).element_count() != op.domain[0]) {
        return;
      }
      op.domain = other->domain;
      for_each_access(op, [&](Access& each) {
        const std::int64_t step = each.at.strides[0];
        each.at.strides = row_major_strides(Shape(op.domain));
        for (std::int64_t& stride : each.at.strides) stride *= step;
      });
    });
    for_each_access(op, [&](const Access& access) {
      if (op.domain.size() > 1 && is_whole_run(op, access)) shaped[access.buffer] = &op;
    });
  };
  std::for_each(ops.begin(), ops.end(), visit);
  std::for_each(ops.rbegin(), ops.rend(), visit);
}

bool may_be_striped(const Op& op) {
  return op.domain.size() > 1 && Shape(op.domain).element_count() > largest_unstriped_domain;
}

// The lengths of the axes that could be rows, the longest first.
std::vector<std::int64_t> candidate_lengths(const std::vector<Op>& ops) {
  std::map<std::int64_t, std::int64_t> elements;
  for (const Op& op : ops) {
    if (!may_be_striped(op)) continue;
    for (const std::int64_t size : op.domain) elements[size] += Shape(op.domain).element_count();
  }
  std::vector<std::int64_t> lengths;
  lengths.reserve(elements.size());
  for (const auto& entry : elements) lengths.push_back(entry.first);
  std::ranges::stable_sort(lengths, std::greater(), [&](std::int64_t n) { return elements[n]; });
  lengths.resize(std::min(lengths.size(), most_lengths_tried));
  std::ranges::sort(lengths, std::greater());
  return lengths;
}

// For each op, the axis that has the first of `lengths` to occur in its domain, or -1.
std::vector<int> row_axes(const std::vector<Op>& ops, const std::vector<std::int64_t>& lengths) {
  const auto row_axis = [&](const Op& op) {
    if (!may_be_striped(op)) return op.domain.size() == 1 ? 0 : -1;
    for (const std::int64_t length : lengths) {
      for (int axis = op.domain.size() - 1; axis >= 0; --axis) {
        if (op.domain[axis] == length) return axis;
      }
    }
    return -1;
  };
  std::vector<int> axes(ops.size());
  std::ranges::transform(ops, axes.begin(), row_axis);
  return axes;
}

Plan with_rows_along(Plan plan, std::vector<Op> ops, const std::vector<int>& axes,
                     const Target& target) {
  std::vector<bool> striped(ops.size());
  for (std::size_t i = 0; i < ops.size(); ++i) {
    striped[i] = axes[i] >= 0;
    if (!striped[i]) continue;
    const auto move_last = [&](Dims& values) {
      std::rotate(values.begin() + axes[i], values.begin() + axes[i] + 1, values.end());
    };
    move_last(ops[i].domain);
    for_each_access(ops[i], [&](Access& access) { move_last(access.at.strides); });
  }
  plan.loops = fuse(plan.buffers, std::move(ops), striped);
  order_axes(plan, target);
  choose_layouts(plan);
  transpose_through_tiles(plan);
  vectorize(plan, target);
  fit_layouts_to_lanes(plan);
  return plan;
}

double loops_cost(const Plan& plan, const Target& target) {
  double total = 0;
  for (const Loop& loop : plan.loops) {
    if (loop.unfused() == nullptr) total += loop_cost(plan, loop, target);
  }
  return total;
}

}  // namespace

void schedule(Plan& plan, std::vector<Op> ops, const Target& target) {
  unflatten_domains(ops, plan.buffers.size());
  const std::vector<std::int64_t> candidates = candidate_lengths(ops);
  if (candidates.empty()) {  // a huge program is often of this kind, and is spared a copy
    const std::vector<int> axes = row_axes(ops, {});
    plan = with_rows_along(std::move(plan), std::move(ops), axes, target);
    return;
  }
  const Plan blank = plan;
  std::vector<std::int64_t> chosen;
  std::set<std::vector<int>> tried;
  std::optional<double> least;
  const auto attempt = [&](const std::vector<std::int64_t>& lengths) {
    const auto [axes, is_new] = tried.insert(row_axes(ops, lengths));
    if (!is_new) return;
    Plan trial = with_rows_along(blank, ops, *axes, target);
    const double cost = loops_cost(trial, target);
    if (least && cost >= *least) return;
    least = cost;
    chosen = lengths;
    plan = std::move(trial);
  };
  attempt({});
  for (const std::int64_t length : candidates) {
    std::vector<std::int64_t> lengths = chosen;
    lengths.push_back(length);
    attempt(lengths);
    std::rotate(lengths.begin(), lengths.end() - 1, lengths.end());
    attempt(lengths);
  }
}

void cut_into_pieces(Plan& plan) {
  if (code_size(plan) <= largest_single_function) return;
  std::int64_t size = 0;
  for (Loop& loop : plan.loops) {
    if (size >= smallest_piece) {
      ++plan.pieces;
      size = 0;
    }
    loop.piece = plan.pieces - 1;
    for_each_op(loop, [&](const Op& op) { size += code_size(op); });
  }
}

}  // namespace credence::detail
