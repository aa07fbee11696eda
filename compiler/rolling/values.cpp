#include <algorithm>
#include <credence/compiler/rolling/lanes.hpp>
#include <credence/compiler/rolling/values.hpp>
#include <credence/tensor/kernels/strides.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <map>
#include <unordered_map>

namespace credence::detail::rolling {

void Values::define(ValueId id, const Tensor& value) {
  locations_[id] = {static_cast<int>(tensors_.size())};
  tensors_.push_back(value);
}

void Values::define(const Pack& pack, const std::vector<Batch>& results) {
  for (int output = 0; output < std::ssize(results); ++output) {
    const Batch& result = results[output];
    const int tensor = static_cast<int>(tensors_.size());
    tensors_.push_back(result.value);
    const std::int64_t size = result.element().element_count();
    const std::int64_t* member = pack.cells.data();
    for_each_row(pack.lanes, {broadcast_strides(result.lanes, pack.lanes)},
                 [&](const std::int64_t* at, const std::int64_t* step, std::int64_t count) {
                   for (std::int64_t i = 0; i < count; ++i, ++member) {
                     if (*member == hole) continue;
                     const ValueId id = flow_.statements[*member].node->outputs[output];
                     locations_[id] = {tensor, (*at + (i * *step)) * size};
                   }
                 });
  }
}

Batch Values::fetch(Grid ids) {
  // Each cell becomes the number of a source, which is a tensor and a pattern, and an offset in it.
  constexpr int offset_bits = 38;
  std::map<std::pair<int, int>, std::int64_t> numbers;
  std::vector<std::pair<int, int>> sources;
  for (std::int64_t& cell : ids.cells) {
    if (cell == hole) continue;
    const View& view = flow_.views[cell];
    const auto& [tensor, offset] = locations_[view.base];
    const auto [entry, is_new] = numbers.try_emplace({tensor, view.pattern}, sources.size());
    if (is_new) sources.push_back(entry->first);
    cell = (entry->second << offset_bits) + offset + view.offset;
  }
  const auto read = [&](std::size_t source, const Grid& offsets) {
    return reader_.read(tensors_[sources[source].first],
                        flow_.views.pattern(sources[source].second), offsets);
  };
  if (sources.size() == 1) return read(0, ids);

  // What the lanes need of each source is joined into one table, from which they read.
  ids = collapsed(std::move(ids));
  std::vector<std::int64_t> distinct = ids.cells;
  std::erase(distinct, hole);
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  Tensors parts;
  for (auto first = distinct.begin(), last = first; first != distinct.end(); first = last) {
    const std::int64_t source = *first >> offset_bits;
    last = std::lower_bound(first, distinct.end(), (source + 1) << offset_bits);
    Grid offsets{{last - first}, {first, last}};
    for (std::int64_t& offset : offsets.cells) offset -= source << offset_bits;
    const Batch part = read(source, offsets);
    parts.push_back(part.lanes.ndim() > 0 ? part.value
                                          : reshaped(part.value, Shape{1} + part.element()));
  }
  const Pattern& row = flow_.views.pattern(flow_.views.pattern(sources[0].second).type);
  for (std::int64_t& cell : ids.cells) {
    if (cell == hole) continue;
    cell =
        (std::ranges::lower_bound(distinct, cell) - distinct.begin()) * row.shape.element_count();
  }
  if (row.shape.element_count() == 0) return read(0, {{}, {0}});
  return reader_.read(apply_all(concatenate_p, parts, OnAxis{0})[0], row, ids);
}

Batch Values::fetch_uses(Grid uses) {
  for (std::int64_t& cell : uses.cells) cell = cell == hole ? hole : flow_.uses[cell].value;
  return fetch(std::move(uses));
}

Batch Values::fetch(const Pack& pack, const Operand& operand) {
  Batch values = fetch_uses(operand.uses);
  if (!operand.owners.empty()) return scatter(pack, operand, values.filled(operand.uses.lanes));
  if (operand.block_axis < 0) return values;
  return merge_block(flow_.statements[any_member(pack)], values, operand.block_axis,
                     operand.uses.lanes[operand.block_axis]);
}

Batch Values::scatter(const Pack& pack, const Operand& operand, const Tensor& terms) {
  const auto cells = std::ssize(pack.cells);
  const int target = flow_.uses[operand.first_use].target;
  if (target < 0) {
    const Shape element = drop_first(terms.shape(), 1);
    const Tensor rows =
        reshape(reader_.table(operand.owners), terms.shape().first(1) + unit_shape(element.ndim()));
    const Tensor totals = apply(scatter_p, {terms, rows}, ScatterInto{0, Shape{cells} + element});
    return {reshaped(totals, pack.lanes + element), pack.lanes};
  }
  const Shape& element = flow_.program.types[flow_.targets[target].base].shape;
  std::vector<std::int64_t> offsets;
  for (std::size_t i = 0; i < operand.owners.size(); ++i) {
    const View& view = flow_.targets[flow_.uses[operand.uses.cells[i]].target];
    offsets.push_back((operand.owners[i] * element.element_count()) + view.offset);
  }
  const Tensor at = reader_.positions(flow_.views.pattern(flow_.targets[target].pattern), offsets);
  const Tensor totals = apply(scatter_p, {reshaped(terms, {terms.size()}), at},
                              ScatterInto{0, {cells * element.element_count()}});
  return {reshaped(totals, pack.lanes + element), pack.lanes};
}

}  // namespace credence::detail::rolling
