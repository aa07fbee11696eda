#include <algorithm>
#include <credence/compiler/rolling/limits.hpp>
#include <credence/compiler/rolling/views.hpp>
#include <credence/tensor/kernels/strides.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <map>

namespace credence::detail::rolling {

Views::Views(const Program& program) : program_(program), views_(program.types.size()) {
  const auto whole = [&](ValueId id) {
    return View{id, row_major_pattern(program.types[id].shape, program.types[id].dtype)};
  };
  for (const ValueId id : program.inputs) views_[id] = whole(id);
  for (const Constant& constant : program.constants) views_[constant.id] = whole(constant.id);
  for (const Node& node : program.nodes) {
    const std::optional<View> view = view_made_by(node);
    for (const ValueId id : node.outputs) views_[id] = view ? *view : whole(id);
    if (node.is(concatenate_p)) find_update(node);
  }
  if (updates_.empty()) return;
  for (const Node& node : program.nodes) {
    if (node.outputs.size() == 1 && views_[node.outputs[0]].base != node.outputs[0]) {
      forward_store(views_[node.outputs[0]]);
    } else if (node.is(concatenate_p) && updates_.contains(node.outputs[0])) {
      read_whole(updates_.at(node.outputs[0]).value);
    } else {
      for (const ValueId id : node.inputs) read_whole(id);
    }
  }
  for (const ValueId id : program.outputs) read_whole(id);
}

int Views::intern(const Shape& shape, Dims strides, DType dtype) {
  words_.assign({static_cast<std::int64_t>(dtype)});
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
    words_.insert(words_.end(), {shape[axis], strides[axis]});
  }
  const int next = static_cast<int>(patterns_.size());
  const auto [entry, is_new] = pattern_numbers_.try_emplace(words_, next);
  if (!is_new) return entry->second;
  patterns_.push_back({shape, strides, dtype});
  const int type = row_major_pattern(shape, dtype);
  patterns_[next].type = type;
  return next;
}

int Views::row_major_pattern(const Shape& shape, DType dtype) {
  return intern(shape, row_major_strides(shape), dtype);
}

View Views::windowed(const View& view, const Window& window, const Shape& shape) {
  const Pattern& from = patterns_[view.pattern];
  const Strided at = Strided{view.offset, from.strides}.windowed(window);
  return {view.base, intern(shape, at.strides, from.dtype), at.offset};
}

std::optional<View> Views::reshaped(const View& view, const Shape& shape) {
  const Pattern& from = patterns_[view.pattern];
  Dims strides = row_major_strides(shape);
  for (int axis = 0, old = 0; axis < shape.ndim() && !is_row_major(view); ++axis) {
    if (shape[axis] == 1) continue;
    while (from.shape[old] == 1) ++old;
    if (from.shape[old] != shape[axis]) return std::nullopt;
    strides[axis] = from.strides[old++];
  }
  return View{view.base, intern(shape, strides, from.dtype), view.offset};
}

std::optional<View> Views::view_made_by(const Node& node) {
  if (!node.is(slice_p) && !node.is(reshape_p)) return std::nullopt;
  const Shape& shape = program_.types[node.outputs[0]].shape;
  if (shape.element_count() == 0) return std::nullopt;
  const View& source = views_[node.inputs[0]];
  return node.is(slice_p) ? windowed(source, node.get<Window>(), shape) : reshaped(source, shape);
}

void Views::find_update(const Node& node) {
  const ValueId id = node.outputs[0];
  const Type& type = program_.types[id];
  if (node.get<OnAxis>().axis != 0 || node.inputs.size() > 3 || type.size() == 0) return;
  const std::int64_t row_size = type.size() / type.shape[0];
  Update update{-1, -1, -1, -1};
  std::int64_t offset = 0;
  for (const ValueId part : node.inputs) {
    const View& view = views_[part];
    const std::int64_t size = program_.types[part].size();
    const bool stays = is_row_major(view) && view.offset == offset &&
                       program_.types[view.base].size() == type.size();
    if (stays && (update.previous < 0 || update.previous == view.base)) {
      update.previous = view.base;
    } else if (size == row_size && update.value < 0) {
      update.row = offset / row_size;
      update.value = part;
    } else {
      return;
    }
    offset += size;
  }
  if (update.previous < 0 || update.value < 0) return;
  if (const auto before = updates_.find(update.previous); before != updates_.end()) {
    const Chain& chain = chains_[before->second.chain];
    const bool continues = chain.latest == update.previous && chain.row_size == row_size;
    if (continues) update.chain = before->second.chain;
    before->second.is_read_whole |= !continues;
  }
  if (update.chain < 0) {
    update.chain = static_cast<int>(chains_.size());
    chains_.push_back({update.previous, row_size});
  }
  chains_[update.chain].latest = id;
  chains_[update.chain].writes[update.row].push_back(id);
  updates_.emplace(id, update);
}

// A read within one row takes what was last written there, and so needs no other update.
void Views::forward_store(View& view) {
  const auto update = updates_.find(view.base);
  if (update == updates_.end() || !is_row_major(view)) return;
  Chain& chain = chains_[update->second.chain];
  const std::int64_t within = view.offset % chain.row_size;
  const Shape shape = patterns_[view.pattern].shape;
  if (within + shape.element_count() > chain.row_size) return;
  const std::vector<ValueId>& writes = chain.writes[view.offset / chain.row_size];
  const auto after = std::ranges::upper_bound(writes, view.base);
  if (after == writes.begin()) {
    view.base = chain.original;
    return;
  }
  const View& written = views_[updates_.at(after[-1]).value];
  if (is_row_major(written)) view = {written.base, view.pattern, written.offset + within};
}

void Views::read_whole(ValueId id) {
  const auto update = updates_.find(views_[id].base);
  if (update == updates_.end()) return;
  update->second.is_read_whole = true;
  if (views_[id].base != id) find_window(id);
}

void Views::find_window(ValueId id) {
  const Chain& chain = chains_[updates_.at(views_[id].base).chain];
  const Pattern& pattern = patterns_[views_[id].pattern];
  const std::int64_t size = pattern.shape.element_count();
  if (size == 1 || chain.writes.size() <= most_unrolled) return;
  int axis = 0;
  while (pattern.shape[axis] == 1) ++axis;
  const std::int64_t count = pattern.shape[axis];
  if (count <= most_unrolled && size / count <= chain.row_size &&
      pattern.strides[axis] % chain.row_size == 0) {
    windows_.emplace(id, axis);
  }
}

std::vector<ValueId> Views::inputs_of(const Node& node) {
  auto update = node.is(concatenate_p) ? updates_.find(node.outputs[0]) : updates_.end();
  if (update == updates_.end()) return {node.inputs.begin(), node.inputs.end()};
  std::map<std::int64_t, ValueId> written;
  ValueId source = -1;
  do {
    written.try_emplace(update->second.row, update->second.value);
    source = update->second.previous;
    update = updates_.find(source);
  } while (update != updates_.end() && !update->second.is_read_whole);

  const Type& type = program_.types[node.outputs[0]];
  std::vector<ValueId> parts;
  std::int64_t next = 0;
  const auto keep_until = [&](std::int64_t row) {
    if (row == next) return;
    parts.push_back(static_cast<ValueId>(views_.size()));
    views_.push_back({source, row_major_pattern(type.shape.with(0, row - next), type.dtype),
                      next * (type.size() / type.shape[0])});
  };
  for (const auto& [row, value] : written) {
    keep_until(row);
    parts.push_back(value);
    next = row + 1;
  }
  keep_until(type.shape[0]);
  return parts;
}

}  // namespace credence::detail::rolling
