#include <algorithm>
#include <credence/compiler/loops/scheduling.hpp>

namespace credence::detail {
namespace {

// Hardware prefetchers follow this many contiguous columns as well as they do one packed array.
constexpr std::int64_t most_unpacked_columns = 8;

struct Use {
  Loop* loop;
  const Stage* stage;
  Op* op;
  Access* access;
};

// Moves every use of a buffer to the layout [columns, pitch], if each touches only its own rows.
bool arrange_by_columns(const std::vector<Use>& uses, const Buffer& buffer, std::int64_t pitch,
                        std::int64_t row_stride) {
  std::vector<Columns> found;
  for (const Use& use : uses) {
    if (use.loop->unfused() != nullptr || !use.loop->outer.empty() ||
        use.loop->rows != uses[0].loop->rows ||
        use.access->lane_stride() != uses[0].access->lane_stride()) {
      return false;
    }
    std::optional<Columns> columns = columns_of(*use.op, *use.access, buffer);
    if (!columns) return false;
    found.push_back(std::move(*columns));
  }
  for (std::size_t i = 0; i < uses.size(); ++i) {
    Strided at{found[i].at.offset * pitch, {}};
    for (const std::int64_t stride : found[i].at.strides) at.strides.push_back(stride * pitch);
    at.strides.push_back(1);
    uses[i].access->at = std::move(at);
    uses[i].access->row_stride = row_stride;
    if (uses[i].access == uses[i].op->table()) {
      uses[i].op->index_stride = found[i].index_stride * pitch;
    }
  }
  return true;
}

void lay_out_temporary(Buffer& buffer, const std::vector<Use>& uses) {
  const Use& first = uses[0];
  const auto stays_in_registers = [&](const Use& use) {
    const bool is_write = use.op->writes.data() == use.access;
    return use.stage == first.stage && use.loop->unfused() == nullptr &&
           (!is_write || use.op->yields_elements());
  };
  if (first.access == first.op->writes.data() && std::ranges::all_of(uses, stays_in_registers)) {
    return;
  }
  const Loop& loop = *first.loop;
  if (uses.back().loop == &loop && arrange_by_columns(uses, buffer, 1, 0)) {
    buffer.place = Buffer::Place::tile;
    buffer.size /= loop.rows;
    return;
  }
  buffer.place = Buffer::Place::workspace;
  arrange_by_columns(uses, buffer, loop.rows, 1);
}

class Packer {
 public:
  explicit Packer(Plan& plan) : plan_(plan), first_buffer_(static_cast<int>(plan.buffers.size())) {}

  void pack_if_scattered(const Loop& loop, const Op& op, Access& access) {
    if (loop.unfused() != nullptr || !loop.outer.empty() || loop.is_unrolled ||
        &access == op.table() || access.lane_stride() == 0) {
      return;
    }
    const Buffer source = plan_.buffers[access.buffer];
    Packing packing{static_cast<int>(source.position), {access.at.offset, {}}, {}, loop.lanes};
    Dims strides(access.at.strides.size(), 0);
    std::int64_t columns = 1;
    for (int axis = strides.size() - 2; axis >= 0; --axis) {
      if (access.at.strides[axis] == 0) continue;
      strides[axis] = columns * loop.lanes;
      columns *= op.domain[axis];
    }
    if (access.lane_stride() == 1 && columns <= most_unpacked_columns) return;
    for (int axis = 0; axis < strides.size(); ++axis) {
      if (access.at.strides[axis] == 0) continue;
      packing.at.strides.push_back(access.at.strides[axis]);
      packing.domain.push_back(op.domain[axis]);
    }
    strides.back() = 1;
    const auto position = std::ranges::find(plan_.packings, packing) - plan_.packings.begin();
    if (position == std::ssize(plan_.packings)) {
      plan_.packings.push_back(std::move(packing));
      plan_.buffers.push_back({source.dtype, columns * loop.rows, Buffer::Place::packed, position});
    }
    access = {first_buffer_ + static_cast<int>(position), {0, strides}, columns};
  }

 private:
  Plan& plan_;
  int first_buffer_;
};

}  // namespace

std::optional<Columns> columns_of(const Op& op, const Access& access, const Buffer& buffer) {
  const std::int64_t rows = op.domain.back();
  const std::int64_t width = access.lane_stride();
  const std::int64_t period = rows * width;
  if (width <= 0 || buffer.size % period != 0) return std::nullopt;
  std::int64_t lowest = access.at.offset % period;
  std::int64_t highest = lowest;
  Columns columns{{(access.at.offset / period * width) + lowest, {}}};
  const auto in_columns = [&](std::int64_t stride, std::int64_t size) {
    if (stride % period == 0) return stride / rows;
    (stride < 0 ? lowest : highest) += stride * (size - 1);
    return stride;
  };
  for (int axis = 0; axis + 1 < op.domain.size(); ++axis) {
    columns.at.strides.push_back(in_columns(access.at.strides[axis], op.domain[axis]));
  }
  if (&access == op.table()) columns.index_stride = in_columns(op.index_stride, op.index_bound);
  if (lowest < 0 || highest >= width) return std::nullopt;
  return columns;
}

void choose_layouts(Plan& plan) {
  std::vector<std::vector<Use>> uses(plan.buffers.size());
  for (Loop& loop : plan.loops) {
    for (Stage& stage : loop.stages) {
      for (Op& op : stage.ops) {
        for (const Access& read : op.reads) ++plan.buffers[read.buffer].readers;
        for_each_access(op, [&](Access& access) {
          if (op.kind != Op::Kind::unfused) access.row_stride = access.lane_stride();
          uses[access.buffer].push_back({&loop, &stage, &op, &access});
        });
      }
    }
  }
  for (std::size_t index = 0; index < uses.size(); ++index) {
    if (plan.buffers[index].place == Buffer::Place::registers && !uses[index].empty()) {
      lay_out_temporary(plan.buffers[index], uses[index]);
    }
  }
}

void fit_layouts_to_lanes(Plan& plan) {
  Packer packer(plan);
  std::vector<bool> is_widened(plan.buffers.size());
  for (Loop& loop : plan.loops) {
    for_each_op(loop, [&](Op& op) {
      for_each_access(op, [&](Access& access) {
        Buffer& buffer = plan.buffers[access.buffer];
        if (buffer.is_bound) return packer.pack_if_scattered(loop, op, access);
        if (buffer.place != Buffer::Place::tile) return;
        access.at.offset *= loop.pitch();
        for (std::int64_t& stride : access.at.strides) stride *= loop.pitch();
        access.at.strides.back() = 1;
        if (&access == op.table()) op.index_stride *= loop.pitch();
        if (!is_widened[access.buffer]) buffer.size *= loop.pitch();
        is_widened[access.buffer] = true;
      });
    });
  }
}

Tensor pack(const Packing& packing, const Tensor& source) {
  const std::int64_t rows = packing.domain.back();
  const std::int64_t strips = (rows + packing.lanes - 1) / packing.lanes;
  Dims strip = packing.domain;
  strip.back() = packing.lanes;
  const Shape full(strip);
  const Fresh packed = allocate({Shape{strips} + full, source.dtype()});
  Strided from = packing.at;
  Strided to = row_major(full);
  for (std::int64_t first = 0; first < rows; first += packing.lanes) {
    strip.back() = std::min<std::int64_t>(packing.lanes, rows - first);
    copy_strided(source.dtype(), Shape(strip), source.impl().data, from, packed.data, to);
    from.offset += packing.lanes * from.strides.back();
    to.offset += full.element_count();
  }
  return packed.tensor;
}

}  // namespace credence::detail
