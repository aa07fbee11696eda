// In an array of shape [rows, columns], neighbouring lanes are far apart, and a stage would move
// each element by itself. A stage of its own can instead move whole rows to or from a tile. The
// same goes for the rows of a table that a gather or a scatter picks.
#include <algorithm>
#include <credence/compiler/loops/scheduling.hpp>

namespace credence::detail {
namespace {

// With fewer rows, no square of registers is filled.
constexpr std::int64_t fewest_rows_to_transpose = 8;
// Shorter rows are better added lane by lane, into copies of the table.
constexpr std::int64_t shortest_scattered_row = 3;

// How many adjacent elements the inner loops of a stage visit, or 0 if they leave gaps.
std::int64_t run_length(const Access& access, const Dims& sizes) {
  std::vector<std::pair<std::int64_t, std::int64_t>> moves;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (access.at.strides[axis] != 0) moves.emplace_back(access.at.strides[axis], sizes[axis]);
  }
  std::ranges::sort(moves);
  std::int64_t length = 1;
  for (const auto& [stride, size] : moves) {
    if (stride != length) return 0;
    length *= size;
  }
  return length;
}

class Transposer {
 public:
  Transposer(Plan& plan, Loop& loop) : plan_(plan), loop_(loop) {}

  void run() {
    for (Stage& stage : std::exchange(loop_.stages, {})) {
      redirected_.clear();
      for (Op& op : stage.ops) visit(op, stage.sizes);
      loop_.stages.push_back(std::move(stage));
      for (Stage& later : std::exchange(stores_, {})) loop_.stages.push_back(std::move(later));
    }
  }

 private:
  bool holds_rows(const Access& access, const Dims& sizes) const {
    const Buffer& buffer = plan_.buffers[access.buffer];
    return buffer.is_in_memory() && buffer.dtype != DType::boolean && run_length(access, sizes) > 1;
  }

  // A new tile for the elements of `access`, as the stage sees it.
  Access tile_for(const Access& access, const Dims& sizes) {
    plan_.buffers.push_back({.dtype = plan_.buffers[access.buffer].dtype,
                             .size = run_length(access, sizes),
                             .place = Buffer::Place::tile,
                             .readers = plan_.buffers[access.buffer].readers});
    Access tile{static_cast<int>(plan_.buffers.size()) - 1, {0, access.at.strides}};
    tile.at.strides.back() = 1;
    return tile;
  }

  // A stage for `op`, whose accesses are still those of the stage that it serves.
  Stage transposing(Op op, const Access& tile) const {
    const std::int64_t columns = plan_.buffers[tile.buffer].size;
    op.domain = {columns, loop_.rows};
    for_each_access(op, [&](Access& access) {
      access.at.strides = {access.is_one_column() ? 0 : 1, access.lane_stride()};
    });
    return {.sizes = {columns}, .ops = {std::move(op)}, .transposes = true};
  }

  bool picks_rows(const Op& op, const Dims& sizes) const {
    const Access& table = *op.table();
    const Access& index = op.reads[1];
    if (!holds_rows(table, sizes) || !index.is_one_column() || index.lane_stride() == 0) {
      return false;
    }
    if (op.kind == Op::Kind::gather) return true;
    const std::int64_t length = run_length(table, sizes);
    return length >= shortest_scattered_row && length == Shape(sizes).element_count() &&
           plan_.buffers[op.reads[0].buffer].dtype == plan_.buffers[table.buffer].dtype;
  }

  void visit(Op& op, const Dims& sizes) {
    for (Access& read : op.reads) {
      if (&read != op.table()) redirect_read(read, sizes);
    }
    if (op.table() != nullptr && picks_rows(op, sizes)) {
      const Access tile = tile_for(*op.table(), sizes);
      Op lookup =
          std::exchange(op, {.domain = op.domain, .reads = {op.reads[0]}, .writes = op.writes});
      if (lookup.kind == Op::Kind::gather) {
        op.reads[0] = lookup.writes[0] = tile;
        loop_.stages.push_back(transposing(std::move(lookup), tile));
      } else {
        op.writes[0] = lookup.reads[0] = tile;
        stores_.push_back(transposing(std::move(lookup), tile));
      }
    }
    Access& write = op.writes[0];
    if (!op.yields_elements() || write.lane_stride() <= 1 || !holds_rows(write, sizes)) return;
    const Access tile = tile_for(write, sizes);
    stores_.push_back(transposing({.reads = {tile}, .writes = {write}}, tile));
    redirected_.emplace_back(write, tile);
    write = tile;
  }

  void redirect_read(Access& read, const Dims& sizes) {
    auto known = std::ranges::find(redirected_, read, &std::pair<Access, Access>::first);
    if (known == redirected_.end()) {
      if (read.lane_stride() <= 1 || !holds_rows(read, sizes) ||
          plan_.buffers[read.buffer].is_bound) {
        return;
      }
      const Access tile = tile_for(read, sizes);
      loop_.stages.push_back(transposing({.reads = {read}, .writes = {tile}}, tile));
      known = redirected_.emplace(known, read, tile);
    }
    read = known->second;
  }

  Plan& plan_;
  Loop& loop_;
  std::vector<std::pair<Access, Access>> redirected_;  // in this stage, from memory to a tile
  std::vector<Stage> stores_;                          // that must follow it
};

}  // namespace

void transpose_through_tiles(Plan& plan) {
  for (Loop& loop : plan.loops) {
    if (loop.outer.empty() && loop.rows >= fewest_rows_to_transpose) Transposer(plan, loop).run();
  }
}

}  // namespace credence::detail
