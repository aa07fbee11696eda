#include <algorithm>
#include <credence/compiler/structure/row_form.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <set>

namespace credence::detail {
namespace {

using RowKind = RowValue::Kind;

// A reduction over up to this many elements is written out, term by term.
constexpr std::int64_t longest_reduction_in_form = 32;
// A longer one fills vectors by itself, and is better left so unless the rows become far fewer.
constexpr std::int64_t longest_reduction_by_row = 8;
// Nothing more is written out in a form of this size, which takes LLVM about a second.
constexpr std::size_t most_form_values = 1500;
// In segments, a product of up to this many columns is taken one by one, to join their loop.
constexpr std::int64_t most_segment_columns = 32;

// In multiplications: a gather with its scatter, and a function such as exp.
constexpr std::int64_t lookup_cost = 6;
constexpr std::int64_t function_cost = 10;

// The primitives of `maximum` and `minimum` are private, so their nodes are found by recording one.
Node node_of(Tensor (*operation)(const Tensor&, const Tensor&), const Tensor& like) {
  return producer_of(operation(like, like)).value().node;
}

}  // namespace

std::optional<Tensor> RowValue::key() const {
  if (kind == Kind::column) return value;
  return kind == Kind::lookup || kind == Kind::product ? std::optional(data) : std::nullopt;
}

bool has_key(const Tensors& keys, const Tensor& key) {
  return std::ranges::any_of(keys, [&](const Tensor& each) { return is_same_tensor(each, key); });
}

void add_key(Tensors& keys, const Tensor& key) {
  if (!has_key(keys, key)) keys.push_back(key);
}

RowForm::RowForm(const Tensor& x, DataValues& data)
    : rows_(x.size()),
      data_(data),
      indexer_(rows_, data),
      root_(elements(x, indexer_.in_order())) {}

RowId RowForm::push(RowValue value) {
  values_.push_back(std::move(value));
  return static_cast<RowId>(values_.size()) - 1;
}

RowId RowForm::add(const Tensor& x) {
  return push({x.ndim() == 0 ? RowKind::scalar : RowKind::column, x});
}

RowId RowForm::map(const Primitive& primitive, const std::vector<RowId>& operands) {
  return map(Node{.primitive = &primitive}, operands);
}

// A mask that hides nothing, and the column of ones in a design matrix.
RowForm::Found RowForm::without_idle_data(const Node& node, const std::vector<RowId>& operands) {
  const auto is = [&](int i, RowKind kind) { return values_[operands[i]].kind == kind; };
  if (node.is(where_p) && is(0, RowKind::column)) {
    const Tensor& condition = values_[operands[0]].value;
    if (data_.holds(condition)) return operands[1];
    if (data_.holds(!condition)) return operands[2];
  }
  for (int i = 0; i < 2 && node.is(multiply_p); ++i) {
    if (is(i, RowKind::column) && data_.holds(values_[operands[i]].value == 1)) {
      return operands[1 - i];
    }
  }
  return std::nullopt;
}

RowId RowForm::map(const Node& node, const std::vector<RowId>& operands) {
  Tensors values;
  std::optional<RowId> lookup;
  bool are_plain = true;
  bool are_tables = true;
  bool are_data = true;
  for (const RowId id : operands) {
    const RowValue& x = values_[id];
    values.push_back(x.value);
    are_data = are_data && x.kind <= RowKind::column && is_data(x.value);
    if (x.kind == RowKind::scalar) continue;
    are_plain = false;
    if (x.kind == RowKind::lookup && !lookup) lookup = id;
    are_tables = are_tables && x.kind == RowKind::lookup && 2 * x.value.size() <= rows_ &&
                 x.value.size() == values_[*lookup].value.size() &&
                 is_same_tensor(x.data, values_[*lookup].data);
  }
  if (are_plain || are_data) return add(replay(node, values)[0]);
  // An integer could overflow in an entry that no row reads.
  if (are_tables && !is_integer(infer(*node.primitive, values, node.attributes())[0].dtype)) {
    return push({RowKind::lookup, replay(node, values)[0], values_[*lookup].data});
  }
  if (const Found same = without_idle_data(node, operands)) return *same;
  return push({.kind = RowKind::map, .node = node, .operands = operands});
}

RowId RowForm::elements(const Tensor& x, const Positions& at) {
  const std::pair<const void*, std::int64_t> name =
      is_concrete(x) ? std::pair<const void*, std::int64_t>(x.impl().data, x.size())
                     : std::pair<const void*, std::int64_t>(nullptr, x.impl().id);
  for (auto [visit, end] = visits_.equal_range(name); visit != end; ++visit) {
    if (visit->second.at.same_as(at)) return visit->second.id;
  }
  // What is smaller than the rows is computed as it was written, and then looked up.
  const std::optional<Producer> producer = x.size() >= rows_ ? producer_of(x) : std::nullopt;
  Found found;
  if (producer && producer->node.outputs.size() == 1) {
    found = budget_.spend([&] { return follow(*producer, x.shape(), at); });
  }
  if (!found) found = leaf(x, at);
  visits_.emplace(name, Visit{x, at, *found});
  return *found;
}

RowId RowForm::leaf(const Tensor& x, const Positions& at) {
  if (x.size() == 1) return add(reshape(x, {}));
  if (is_data(x) || at.is_fixed()) return add(Indexer::read(x, at));
  const Tensor window = at.window_of(flatten(x));
  if (!at.index) return push({RowKind::opaque, window});
  is_slower_by_row_ = is_slower_by_row_ || at.was_strided;
  return push({RowKind::lookup, window, *at.index});
}

RowForm::Found RowForm::follow(const Producer& op, const Shape& shape, const Positions& at) {
  const Primitive& primitive = *op.node.primitive;
  if (op.is(reshape_p)) return elements(op[0], at);
  const auto along = [&] { return indexer_.split(at, shape); };
  const auto broadcast = [&](const Tensor& x) {
    if (x.size() == 1) return elements(x, {});
    return elements(x,
                    x.size() == shape.element_count() ? at : indexer_.combine(along(), x.shape()));
  };
  if (op.is(broadcast_p)) return broadcast(op[0]);
  if (op.is(slice_p) || op.is(transpose_p)) {
    const Strided whole = row_major(op[0].shape());
    const Strided layout = op.is(slice_p) ? whole.windowed(op.node.get<Window>())
                                          : whole.permuted(op.node.get<OnAxes>().axes);
    return elements(op[0], indexer_.combine(along(), layout, op[0].size()));
  }
  if (op.is(gather_p) && is_data(op[1])) return follow_gather(op, along());
  if (op.is(concatenate_p)) return follow_concatenation(op, along());
  if (at.is_fixed()) return std::nullopt;
  if (op.is(sum_p) || op.is(max_p) || op.is(min_p)) return follow_reduction(op, along());
  if (op.is(matmul_p)) return follow_product(op, along());
  if (!primitive.elementwise || primitive.effect || primitive.opaque) return std::nullopt;
  std::vector<RowId> operands;
  std::ranges::transform(op.operands, std::back_inserter(operands), broadcast);
  return map(op.node, operands);
}

RowForm::Found RowForm::follow_gather(const Producer& op, Coordinate along) {
  const int axis = op.node.get<OnAxis>().axis;
  const Positions at = indexer_.combine(along, op[1].shape());
  const Tensor index = Indexer::read(op[1], at);
  if (at.is_fixed() && is_concrete(index)) {
    along[axis] = {index.item<std::int64_t>()};
  } else {
    along[axis] = indexer_.from_index(broadcast_to(index, {rows_}), op[0].shape(axis));
    along[axis].was_strided = at.was_strided || at.is_fixed();
  }
  return elements(op[0], indexer_.combine(along, op[0].shape()));
}

RowForm::Found RowForm::follow_concatenation(const Producer& op, Coordinate along) {
  const int axis = op.node.get<OnAxis>().axis;
  Positions& at = along[axis];
  for (const Tensor& piece : op.operands) {
    if (std::min(at.start, at.last()) < 0) break;
    if (std::max(at.start, at.last()) < piece.shape(axis)) {
      return elements(piece, indexer_.combine(along, piece.shape()));
    }
    at.start -= piece.shape(axis);
  }
  return std::nullopt;
}

bool RowForm::may_unroll(std::int64_t count) {
  if (count == 0 || count > longest_reduction_in_form || values_.size() > most_form_values) {
    return false;
  }
  is_slower_by_row_ = is_slower_by_row_ || count > longest_reduction_by_row;
  return true;
}

RowForm::Found RowForm::follow_reduction(const Producer& op, const Coordinate& along) {
  const Tensor& x = op[0];
  const std::vector<int>& axes = op.node.get<OnAxes>().axes;
  std::int64_t count = 1;
  for (const int axis : axes) count *= x.shape(axis);
  // Maxima taken in pairs would share a gradient unequally among three that tie.
  const std::optional<Producer> source = producer_of(x);
  const bool has_ties = !op.is(sum_p) && count > 2 && !(source && source->is(stop_gradient_p));
  if (x.dtype() != DType::float64 || has_ties || !may_unroll(count)) return std::nullopt;
  const Node combine =
      op.is(sum_p) ? Node{.primitive = &add_p} : node_of(op.is(max_p) ? maximum : minimum, x);
  Found total;
  for (std::int64_t term = 0; term < count; ++term) {
    Coordinate inner(x.ndim());
    auto kept = along.rbegin();
    std::int64_t rest = term;
    for (int axis = x.ndim() - 1; axis >= 0; --axis) {
      if (std::ranges::count(axes, axis) == 0) {
        inner[axis] = *kept++;
      } else {
        inner[axis].start = rest % x.shape(axis);
        rest /= x.shape(axis);
      }
    }
    const RowId next = elements(x, indexer_.combine(inner, x.shape()));
    total = total ? map(combine, {*total, next}) : next;
  }
  return total;
}

RowForm::Found RowForm::follow_product(const Producer& op, const Coordinate& along) {
  const auto [left, right] = op.node.get<Transposed>();
  const std::int64_t depth = op[0].shape(left ? -2 : -1);
  if (op[0].dtype() != DType::float64 || depth == 0) return std::nullopt;
  // Whether an operand has the axis that is summed over last.
  const auto is_tall = [&, first = !left, second = right](int side) {
    return side == 0 ? first : second;
  };
  for (int side = 0; side < 2 && along.size() == 2; ++side) {
    if (!is_data(op[side]) || along[side].is_fixed() || !along[1 - side].is_fixed()) continue;
    const auto rows_of = [&](int i) {
      return along[i].window_of(is_tall(i) ? op[i] : transpose(op[i]));
    };
    const std::optional<Tensor>& index = along[side].index;
    is_slower_by_row_ = is_slower_by_row_ || op[1 - side].size() > depth;
    return push({RowKind::product, flatten(rows_of(1 - side)),
                 index ? rows_at(rows_of(side), *index) : rows_of(side)});
  }
  if (!may_unroll(depth)) return std::nullopt;
  const auto entry = [&](int side, std::int64_t k) {
    Coordinate inner = along;
    inner[along.size() - (is_tall(side) ? 2 : 1)] = along[along.size() - 2 + side];
    inner[along.size() - (is_tall(side) ? 1 : 2)] = {k};
    return elements(op[side], indexer_.combine(inner, op[side].shape()));
  };
  Found total;
  for (std::int64_t k = 0; k < depth; ++k) {
    const RowId next = map(multiply_p, {entry(0, k), entry(1, k)});
    total = total ? map(add_p, {*total, next}) : next;
  }
  return total;
}

std::vector<RowId> RowForm::parts_of(RowId id) const {
  std::vector<RowId> parts;
  for (std::set<RowId> pending{id}; !pending.empty();) {
    parts.push_back(pending.extract(std::prev(pending.end())).value());
    const std::vector<RowId>& operands = values_[parts.back()].operands;
    pending.insert(operands.begin(), operands.end());
  }
  std::ranges::reverse(parts);
  return parts;
}

std::optional<Tensors> RowForm::keys_of(RowId id) const {
  Tensors keys;
  for (const RowId part : parts_of(id)) {
    if (values_[part].kind == RowKind::opaque) return std::nullopt;
    if (const std::optional<Tensor> key = values_[part].key()) add_key(keys, *key);
  }
  return keys;
}

std::int64_t RowForm::cost_of(RowId id) const {
  std::int64_t cost = 0;
  for (const RowId part : parts_of(id)) {
    const RowValue& x = values_[part];
    if (x.kind == RowKind::lookup) cost += is_slower_by_row_ ? 1 : lookup_cost;
    if (x.kind == RowKind::product) cost += x.value.size();
    if (x.kind == RowKind::map) cost += x.node.primitive->scalar != nullptr ? function_cost : 1;
  }
  return cost;
}

Tensor RowReader::operator()(RowId id) {
  for (const RowId part : form_.parts_of(id)) {
    if (!made_.contains(part)) made_.emplace(part, recorded(form_[part]));
  }
  return made_.at(id);
}

Tensor RowReader::chosen(const Tensor& data) const {
  if (!choice_.rows) return data;
  return rows_at(data, has_key(choice_.shared, data) ? (*choice_.rows)[0] : *choice_.rows);
}

Tensor RowReader::recorded(const RowValue& x) const {
  if (x.kind == RowKind::scalar) return x.value;
  if (x.kind == RowKind::map) {
    Tensors operands;
    for (const RowId operand : x.operands) operands.push_back(made_.at(operand));
    return replay(x.node, operands)[0];
  }
  if (x.kind == RowKind::lookup) {
    const bool is_whole = choice_.identity && is_same_tensor(*choice_.identity, x.data) &&
                          x.value.size() == choice_.rows.value().size();
    return is_whole ? x.value : rows_at(x.value, chosen(x.data));
  }
  if (x.kind != RowKind::product) return chosen(x.value);
  if (!choice_.rows || choice_.rows->ndim() == 1 || x.value.size() > most_segment_columns) {
    return matmul(chosen(x.data), x.value);
  }
  const Tensors columns = unstack(x.data, 1);
  const Tensors weights = unstack(x.value);
  Tensor total = chosen(columns[0]) * weights[0];
  for (std::size_t j = 1; j < columns.size(); ++j) total += chosen(columns[j]) * weights[j];
  return total;
}

}  // namespace credence::detail
