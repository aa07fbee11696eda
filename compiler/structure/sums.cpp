#include <credence/compiler/structure/affine.hpp>
#include <credence/compiler/structure/segments.hpp>
#include <credence/compiler/structure/sums.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {
namespace {

using Found = std::optional<Tensor>;

// Below this many rows, the sum as written is at most two AVX-512 vectors long.
constexpr std::int64_t fewest_rows_to_improve = 16;
// The pieces of a concatenation are summed apart, each with code of its own, if they are this few.
constexpr std::size_t most_pieces_apart = 32;

// Row by row, if the normal form has lookups, which it has composed and moved to their tables.
Found sum_row_by_row(const RowForm& form, RowId id) {
  const auto is_lookup = [&](RowId part) { return form[part].kind == RowValue::Kind::lookup; };
  if (form.is_slower_by_row() || std::ranges::none_of(form.parts_of(id), is_lookup)) {
    return std::nullopt;
  }
  const Found in_segments = sum_by_segments(form, id);
  return in_segments ? in_segments : sum(RowReader(form, {})(id));
}

// A sum as that of the squares among its terms, and the elements that are left without those.
struct SquaresAndRest {
  Tensor squares;
  std::optional<RowId> rest;
};

class Reducer {
 public:
  Reducer(RowForm& form, FiniteTotal& finite) : form_(form), finite_(finite) {}

  Found reduced() {
    const std::optional<SquaresAndRest> parts = split(form_.root(), {});
    if (!parts) return by_groups(form_.root(), std::nullopt);
    finite_.require(parts->squares);
    if (!parts->rest) return parts->squares;
    Found rest = by_groups(*parts->rest, std::nullopt);
    if (!rest) rest = sum_row_by_row(form_, *parts->rest);
    return parts->squares + (rest ? *rest : sum(RowReader(form_, {})(*parts->rest)));
  }

 private:
  using Kind = RowValue::Kind;

  bool is_choice_by_data(const RowValue& x) const {
    return x.is(where_p) && form_[x.operands[0]].kind == Kind::column;
  }

  // The rows of `mask` that take operand `side` of the choice `x`.
  Tensor taking(const RowValue& x, int side, const Found& mask) const {
    const Tensor& condition = form_[x.operands[0]].value;
    const Tensor chosen = side == 1 ? condition : !condition;
    return mask ? *mask && chosen : chosen;
  }

  // A scalar that no row reads may be NaN.
  static Tensor unless_empty(const Tensor& total, const Found& mask) {
    return mask ? where(any(*mask), total, 0) : total;
  }

  Found by_groups(RowId id, const Found& mask) {
    const RowValue& x = form_[id];
    if (x.kind == Kind::column) return sum(mask ? where(*mask, x.value, 0) : x.value);
    if (x.kind == Kind::scalar) {
      if (!mask) return x.value * form_.rows();
      return tangent_times(astype(sum(*mask), DType::float64), x.value);
    }
    for (int side = 1; side <= 2 && is_choice_by_data(x); ++side) {
      const RowId other = x.operands[3 - side];
      if (form_[other].kind > Kind::column) continue;
      const Found found =
          budget_.spend([&] { return by_groups(x.operands[side], taking(x, side, mask)); });
      return found ? Found(*found + by_groups(other, taking(x, 3 - side, mask)).value()) : found;
    }
    const std::optional<GroupTotals> totals = totals_by_group(form_, id, mask);
    if (!totals) return std::nullopt;
    Found total;
    if (!is_data(totals->each) && totals->each.size() >= fewest_rows_to_improve) {
      const RowForm groups(totals->each, form_.data());
      if (!groups.is_slower_by_row()) total = sum_by_segments(groups, groups.root());
    }
    if (!total) total = sum(totals->each);
    if (totals->shared) *total += unless_empty(*totals->shared, mask);
    return totals->is_exact ? *total : finite_.require(*total);
  }

  // The ways to see `id` as a value under a factor.
  std::vector<std::pair<RowId, Factor>> scalings(RowId id) {
    const RowValue x = form_[id];
    if (x.is(negative_p)) return {{x.operands[0], {&multiply_p, form_.add(-ones({}))}}};
    if (x.is(divide_p)) return {{x.operands[0], {&divide_p, x.operands[1]}}};
    if (!x.is(multiply_p)) return {};
    return {{x.operands[0], {&multiply_p, x.operands[1]}},
            {x.operands[1], {&multiply_p, x.operands[0]}}};
  }

  // Only squares are summed apart. They round in any case, and cannot cancel among themselves,
  // whereas two other terms may be exact, huge and nearly opposite in each row.
  std::optional<SquaresAndRest> split(RowId id, const Squares& around) {
    if (form_[id].kind != Kind::map) return std::nullopt;
    return budget_.spend([&] { return split_map(id, around); });
  }

  std::optional<SquaresAndRest> split_map(RowId id, const Squares& around) {
    const RowValue x = form_[id];
    if (const std::optional<Squares> square = as_square(x, around)) {
      const Found found = summed(*square);
      return found ? std::optional(SquaresAndRest{*found, std::nullopt}) : std::nullopt;
    }
    if (x.is(add_p) || x.is(subtract_p)) return split_terms(x, around);
    if (is_choice_by_data(x)) return split_choice(x, around);
    for (const auto& [core, factor] : scalings(id)) {
      Squares inside = around;
      inside.outer.insert(inside.outer.begin(), factor);
      std::optional<SquaresAndRest> parts = split(core, inside);
      if (!parts) continue;
      if (parts->rest) parts->rest = form_.map(*factor.operation, {*parts->rest, factor.value});
      return parts;
    }
    return std::nullopt;
  }

  std::optional<SquaresAndRest> split_terms(const RowValue& x, const Squares& around) {
    std::optional<SquaresAndRest> left = split(x.operands[0], around);
    std::optional<SquaresAndRest> right = split(x.operands[1], around);
    if (!left && !right) return std::nullopt;
    const Primitive& operation = *x.node.primitive;
    const std::optional<RowId> first = left ? left->rest : x.operands[0];
    const std::optional<RowId> second = right ? right->rest : x.operands[1];
    std::optional<RowId> rest = first;
    if (first && second) {
      rest = form_.map(operation, {*first, *second});
    } else if (second) {
      rest = x.is(add_p) ? *second : form_.map(negative_p, {*second});
    }
    if (!right) return SquaresAndRest{left->squares, rest};
    const Tensor more = x.is(add_p) ? right->squares : -right->squares;
    return SquaresAndRest{left ? left->squares + more : more, rest};
  }

  std::optional<SquaresAndRest> split_choice(const RowValue& x, const Squares& around) {
    Found squares;
    std::vector<RowId> rest = x.operands;
    for (const int side : {1, 2}) {
      Squares inside = around;
      inside.mask = taking(x, side, around.mask);
      const std::optional<SquaresAndRest> own = split(x.operands[side], inside);
      if (!own) continue;
      squares = squares ? *squares + own->squares : own->squares;
      rest[side] = own->rest ? *own->rest : form_.add(zeros({}));
    }
    if (!squares) return std::nullopt;
    return SquaresAndRest{*squares, form_.map(where_p, rest)};
  }

  // Whether `id` is `core` under some factors, which it appends.
  bool is_multiple(RowId id, RowId core, std::vector<Factor>& factors) {
    if (id <= core) return id == core;
    for (const auto& [inner, factor] : scalings(id)) {
      const auto within = [&, next = inner] { return is_multiple(next, core, factors); };
      if (!budget_.spend(within)) continue;
      factors.push_back(factor);
      return true;
    }
    return false;
  }

  // pow(x, 2), or x under any factors times x.
  std::optional<Squares> as_square(const RowValue& x, Squares square) {
    if (x.is(pow_p)) {
      const RowValue& power = form_[x.operands[1]];
      const bool is_two =
          power.kind == Kind::scalar && is_literal(power.value) && power.value.item<double>() == 2;
      square.root = x.operands[0];
      return is_two ? std::optional(square) : std::nullopt;
    }
    for (int side = 0; side < 2 && x.is(multiply_p); ++side) {
      square.root = x.operands[1 - side];
      if (form_[square.root].kind > Kind::column &&
          is_multiple(x.operands[side], square.root, square.outer)) {
        return square;
      }
    }
    return std::nullopt;
  }

  Found summed(Squares square) {
    take_out_inner_factors(square);
    std::vector<Factor> outer;
    bool is_negated = false;
    for (const Factor& factor : square.outer) {
      const int sign = form_[factor.value].kind == Kind::column ? sign_of(factor, square.mask) : 0;
      if (sign == 0) {
        outer.push_back(factor);
        continue;
      }
      const RowId root = form_.add(sqrt(abs(form_[factor.value].value)));
      square.root = form_.map(*factor.operation, {square.root, root});
      is_negated = is_negated != (sign < 0);
    }
    square.outer = std::move(outer);
    const Found total = sum_of_squares(form_, square);
    if (!total) return std::nullopt;
    return unless_empty(is_negated ? -*total : *total, square.mask);
  }

  // Weights of one sign go under the square, as their roots. For any others it is 0.
  int sign_of(const Factor& weights, const Found& mask) const {
    const Tensor& all = form_[weights.value].value;
    const Tensor used = mask ? where(*mask, all, 0) : all;
    if (form_.data().holds(used >= 0)) return 1;
    return form_.data().holds(used <= 0) ? -1 : 0;
  }

  // Scalars, lookups that multiply more than a column, and divisors other than columns.
  void take_out_inner_factors(Squares& square) {
    const auto is_inner = [&](const std::pair<RowId, Factor>& scaling) {
      const Kind kind = form_[scaling.second.value].kind;
      if (scaling.second.operation == &divide_p) return kind != Kind::column;
      return kind == Kind::scalar ||
             (kind == Kind::lookup && form_[scaling.first].kind == Kind::map);
    };
    for (;;) {
      const std::vector<std::pair<RowId, Factor>> ways = scalings(square.root);
      const auto found = std::ranges::find_if(ways, is_inner);
      if (found == ways.end()) return;
      square.root = found->first;
      square.inner.insert(square.inner.begin(), found->second);
    }
  }

  RowForm& form_;
  FiniteTotal& finite_;
  TraversalBudget budget_;
};

}  // namespace

Tensor FiniteTotal::require(const Tensor& x) {
  total_ = total_ ? *total_ + x : x;
  return x;
}

Tensor FiniteTotal::total() const { return total_.value_or(zeros({})); }

std::optional<Tensor> RowSums::reduced(const Tensor& x) {
  if (is_data(x) || x.size() < fewest_rows_to_improve) return std::nullopt;
  RowForm form(x, data_);
  return Reducer(form, finite_).reduced();
}

std::optional<Tensor> RowSums::improved(const Tensor& x) {
  TraversalBudget budget;
  return improved(x, budget);
}

std::optional<Tensor> RowSums::improved(const Tensor& x, TraversalBudget& budget) {
  if (is_data(x)) return std::nullopt;
  if (x.size() >= fewest_rows_to_improve) {
    RowForm form(x, data_);
    Found found = Reducer(form, finite_).reduced();
    if (!found && form.keys_of(form.root())) found = sum_row_by_row(form, form.root());
    if (!found) found = of_parts(x, budget);
    return found ? found : sum_row_by_row(form, form.root());
  }
  return of_parts(x, budget);
}

// A sum of sums, of segment sums or of a concatenation is that of what they were made from.
std::optional<Tensor> RowSums::of_parts(const Tensor& x, TraversalBudget& budget) {
  std::optional<Producer> op = producer_of(x);
  while (op && (op->is(reshape_p) || op->is(transpose_p))) op = producer_of(Tensor((*op)[0]));
  if (!op) return std::nullopt;
  const auto of = [&](const Tensor& part) {
    return budget.spend([&] { return improved(part, budget); });
  };
  const auto of_parts_within = [&](const Tensor& part) {
    return budget.spend([&] { return of_parts(part, budget); });
  };
  if (op->is(sum_p) || op->is(scatter_p)) return of((*op)[0]);
  if (op->is(negative_p)) {
    const Found found = of_parts_within((*op)[0]);
    return found ? Found(-*found) : found;
  }
  for (int side = 0; side < 2 && op->is(multiply_p); ++side) {
    const Found found = (*op)[side].size() == 1 ? of_parts_within((*op)[1 - side]) : std::nullopt;
    if (found) return finite_.require(*found * reshape((*op)[side], {}));
  }
  for (int side = 0; side < 2 && op->is(add_p); ++side) {  // as `scatter_add` leaves it
    const Tensor& other = (*op)[1 - side];
    const std::optional<Producer> source = producer_of((*op)[side]);
    if (!is_concrete(other) || !source || !source->is(scatter_p)) continue;
    if ((*op)[side].size() == x.size() && !any(other).item<bool>()) return of((*source)[0]);
  }
  if (!op->is(concatenate_p) || op->operands.size() > most_pieces_apart) return std::nullopt;
  Tensor all = zeros({});
  bool is_improved = false;
  for (const Tensor& piece : op->operands) {
    const Found found = of(piece);
    is_improved = is_improved || found;
    all += found ? *found : sum(piece);
  }
  return is_improved ? Found(all) : std::nullopt;
}

Tensor RowSums::total(const Tensor& x) {
  const Found found = improved(x);
  return found ? *found : sum(x);
}

}  // namespace credence::detail
