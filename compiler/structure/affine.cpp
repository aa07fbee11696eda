#include <credence/compiler/structure/affine.hpp>
#include <credence/compiler/structure/linear_plan.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {
namespace {

// Up to this many columns, the product with R is unrolled, and fuses into one loop. Its code grows
// with the square of the width, and has 36 multiplications here.
constexpr std::int64_t most_unrolled_columns = 8;
// Up to this many, a loop over R costs less than the calls for a product and its transpose.
constexpr std::int64_t most_fused_columns = 64;
// By how much a subtraction that the model did not write may magnify rounding errors.
constexpr double most_cancellation = 1e3;

struct Term {
  Tensor columns;       // data [rows, k]
  Tensor coefficients;  // [k, 1], or [k, groups]
};

// Each row as the intercept of its group, plus its offset, plus its terms.
struct Affine {
  Tensor intercept;              // a scalar, or [groups]
  std::optional<Tensor> offset;  // data [rows, 1]
  std::vector<Term> terms;
};

// The data of each group is centred on one of its rows. The intercept is the expression at that
// reference row, evaluated as written, so that a large offset in the data costs no further digits.
class ReferenceRows {
 public:
  // `kept` leaves out the masked rows of `all`.
  ReferenceRows(Grouping all, Grouping kept, Tensor weights)
      : all_(std::move(all)),
        kept_(std::move(kept)),
        weights_(std::move(weights)),
        rows_(heaviest_rows(kept_, weights_)) {}

  // For an expression that is then scaled row by row. A light row may be far from all the others.
  ReferenceRows weighted(const Primitive& operation, const Tensor& column) const {
    return {all_, kept_, apply(operation, {weights_, abs(flatten(column))})};
  }

  const Tensor& rows() const { return rows_; }
  // The data [rows, k] at each reference row, as [k, groups].
  Tensor at(const Tensor& data) const { return transpose(rows_at(data, rows_)); }
  // For each row, the data at its group's reference row.
  Tensor at_each_row(const Tensor& data) const {
    return rows_at(data, all_.count == 1 ? rows_ : rows_at(rows_, all_.index));
  }
  Tensor centred(const Tensor& data) const { return data - at_each_row(data); }

 private:
  Grouping all_;
  Grouping kept_;
  Tensor weights_;
  Tensor rows_;
};

Affine combined(const Primitive& operation, Affine left, const Affine& right) {
  left.intercept = apply(operation, {left.intercept, right.intercept});
  if (right.offset) {
    left.offset = apply(operation, {left.offset.value_or(zeros({})), *right.offset});
  }
  for (const auto& [columns, coefficients] : right.terms) {
    left.terms.push_back({columns, &operation == &add_p ? coefficients : -coefficients});
  }
  return left;
}

// By a scalar, or by one for each group.
Affine scale_by_group(Affine x, const Primitive& operation, const Tensor& scalar) {
  if (x.offset && (!is_data(scalar) || scalar.ndim() > 0)) {
    x.terms.push_back({*x.offset, ones({1, 1})});
    x.offset.reset();
  }
  x.intercept = apply(operation, {x.intercept, scalar});
  if (x.offset) x.offset = apply(operation, {*x.offset, scalar});
  for (Term& term : x.terms) term.coefficients = apply(operation, {term.coefficients, scalar});
  return x;
}

// `x` is centred on `own`, and the result on `reference`.
Affine scale_by_column(Affine x, const Primitive& operation, const Tensor& column,
                       const ReferenceRows& own, const ReferenceRows& reference) {
  if (x.offset) x.offset = apply(operation, {*x.offset, column});
  for (Term& term : x.terms) term.columns = apply(operation, {term.columns, column});
  Tensor factor = column;
  if (&operation == &divide_p) {  // by ratios to the least divisor, as its reciprocal may overflow
    const Tensor least = own.at_each_row(column);
    factor = where(column == least, 1, least / column);
    x.intercept = x.intercept / own.at(column)[0];
  }
  x.terms.push_back({reference.centred(factor), reshape(x.intercept, {1, -1})});
  x.intercept = x.intercept * reference.at(factor)[0];
  return x;
}

// The data `matrix` [rows, k] times k `weights`.
Affine linear(const Tensor& matrix, const Tensor& weights, const ReferenceRows& reference) {
  return {matmul(transpose(reference.at(matrix)), weights),
          std::nullopt,
          {{reference.centred(matrix), reshape(weights, {-1, 1})}}};
}

// Writes the rows of an expression as its plan says.
class AffineBuilder {
 public:
  AffineBuilder(const RowForm& form, const LinearPlan& plan, const std::optional<Tensor>& mask)
      : form_(form),
        plan_(plan),
        kept_{mask ? where(*mask, plan.grouping.index, plan.grouping.count) : plan.grouping.index,
              plan.grouping.count},
        reference_(plan.grouping, kept_, ones({form.rows()})),
        in_groups_(form, {.rows = reference_.rows(), .identity = plan.grouping.index}) {}

  const Grouping& kept() const { return kept_; }
  /// Of what is the same throughout each group.
  Tensor value_in_groups(RowId id) { return in_groups_(id); }

  /// Its offset is among its terms.
  Affine build(RowId id) {
    Affine x = build(id, reference_);
    if (x.offset) x.terms.push_back({*std::exchange(x.offset, std::nullopt), ones({1, 1})});
    return x;
  }

 private:
  Tensor column(RowId id) const { return reshape(form_[id].value, {-1, 1}); }

  Affine build(RowId id, const ReferenceRows& reference) {
    if (plan_.is_constant[id]) return {in_groups_(id), std::nullopt, {}};
    const RowValue& x = form_[id];
    if (x.kind == RowValue::Kind::column) {
      return {reference.at(column(id))[0], reference.centred(column(id)), {}};
    }
    if (x.kind == RowValue::Kind::product) return linear(x.data, x.value, reference);
    if (x.kind == RowValue::Kind::lookup) return indicators(x, reference);
    if (x.is(negative_p)) return scale_by_group(build(x.operands[0], reference), multiply_p, -1.0);
    if (x.is(where_p)) return chosen(x, reference);
    const Primitive& operation = *x.node.primitive;
    if (x.is(add_p) || x.is(subtract_p)) {
      Affine left = build(x.operands[0], reference);
      return combined(operation, std::move(left), build(x.operands[1], reference));
    }
    const auto [core, factor] = plan_.scaling(x);
    if (plan_.is_constant[factor]) {
      return scale_by_group(build(core, reference), operation, in_groups_(factor));
    }
    const ReferenceRows own = reference.weighted(operation, column(factor));
    return scale_by_column(build(core, own), operation, column(factor), own, reference);
  }

  // A column for each entry of the table. One that no row reads may be anything.
  static Affine indicators(const RowValue& x, const ReferenceRows& reference) {
    const Tensor is_read = expand_dims(x.data, 1) == arange(x.value.size());
    return {rows_at(x.value, rows_at(x.data, reference.rows())),
            std::nullopt,
            {{reference.centred(astype(is_read, DType::float64)),
              reshape(where(any(is_read, 0), x.value, 0), {-1, 1})}}};
  }

  // The condition is the same throughout each group.
  Affine chosen(const RowValue& x, const ReferenceRows& reference) {
    const Tensor condition = column(x.operands[0]);
    const auto side = [&](int i, const Tensor& taken) {
      Affine own = build(x.operands[i], reference);
      if (own.offset) own.offset = where(taken, *own.offset, 0);
      for (Term& term : own.terms) term.columns = where(taken, term.columns, 0);
      return own;
    };
    const Affine first = side(1, condition);
    const Affine second = side(2, !condition);
    Affine both = combined(add_p, first, second);
    both.intercept = where(in_groups_(x.operands[0]), first.intercept, second.intercept);
    return both;
  }

  const RowForm& form_;
  const LinearPlan& plan_;
  Grouping kept_;
  ReferenceRows reference_;
  RowReader in_groups_;
};

// The blocks of coefficients [k, 1] as one vector.
Tensor shared_vector(const Tensors& blocks) { return flatten(concatenate(blocks)); }

Tensors rows_of_blocks(const Tensors& blocks) {
  Tensors rows;
  for (const Tensor& block : blocks) rows = joined(std::move(rows), unstack(block));
  return rows;
}

// The upper triangular `r` [rows, columns, ...] times one coefficient for each column.
Tensors unrolled_product(const Tensor& r, const Tensors& coefficients) {
  Tensors parts;
  for (int i = 0; i < r.shape(0); ++i) {
    parts.push_back(r[i][i] * coefficients[i]);
    for (int j = i + 1; j < std::ssize(coefficients); ++j) {
      parts.back() += r[i][j] * coefficients[j];
    }
  }
  return parts;
}

// Vectors [groups] or matrices [any, groups], whose squares add up to those of each group's rows,
// but for what the shared factor holds.
Tensors own_product(const Tensor& r, const Tensor& intercept, Tensors own, const Tensors& shared) {
  const std::int64_t count = r.shape(0);
  const std::int64_t groups = r.shape(2);
  const bool is_narrow = r.shape(1) - count <= most_unrolled_columns;
  const auto from_shared = [&] {
    const Tensor matrix = matrix_transpose(slice(r, count, r.shape(1), {.axis = 1}));
    return matmul(matrix, shared_vector(shared));
  };
  if (count <= most_unrolled_columns) {
    const Tensors coefficients = rows_of_blocks(is_narrow ? joined(own, shared) : own);
    Tensors parts = unrolled_product(r, joined(Tensors{intercept}, coefficients));
    if (is_narrow) return parts;
    const Tensor more = from_shared();
    for (int i = 0; i < count; ++i) parts[i] += more[i];
    return parts;
  }
  for (Tensor& block : own) block = broadcast_to(block, {block.shape(0), groups});
  Tensor product = sum(slice(r, 1, count, {.axis = 1}) * concatenate(own), 1);
  if (!shared.empty()) product += from_shared();
  return {product[0] + r[0][0] * intercept, slice(product, 1, count)};
}

Tensors shared_product(const Tensor& r, const Tensors& shared) {
  if (r.shape(0) <= most_unrolled_columns) return unrolled_product(r, rows_of_blocks(shared));
  const Tensor coefficients = shared_vector(shared);
  return {r.shape(0) <= most_fused_columns ? vecdot(r, coefficients) : matmul(r, coefficients)};
}

// None if it would lose digits.
std::optional<Tensor> planned_squares(const RowForm& form, const Squares& squares,
                                      const LinearPlan& plan) {
  AffineBuilder builder(form, plan, squares.mask);
  const Affine x = builder.build(squares.root);

  const auto is_scalar = [&](RowId id) { return form[id].kind == RowValue::Kind::scalar; };
  const bool is_pooled =
      std::ranges::all_of(joined(squares.inner, squares.outer), is_scalar, &Factor::value);
  Tensors own_columns;
  Tensors shared_columns;
  Tensors own;
  Tensors shared;
  std::int64_t own_width = 1;
  for (const auto& [columns, coefficients] : x.terms) {
    const bool is_own = !is_pooled || coefficients.shape(1) > 1;
    (is_own ? own_columns : shared_columns).push_back(columns);
    (is_own ? own : shared).push_back(coefficients);
    own_width += is_own ? columns.shape(1) : 0;
  }
  const TriangularFactors r =
      reduce_rows(builder.kept(), joined(own_columns, shared_columns), own_width);
  // Indicators take the levels of their groups out of the last column, the offset, by subtraction.
  if (plan.has_indicators) {
    const Tensor last = transpose(r.shared)[-1];
    if (form.data().holds(most_cancellation * abs(last[-1]) < norm(last))) return std::nullopt;
  }

  // Inner factors are applied after the product with R: before it they would round what then
  // cancels, and after the squares those might overflow.
  const auto scaled = [&](Tensor value, const std::vector<Factor>& by) {
    for (const auto& [operation, factor] : by) {
      value = apply(*operation, {value, builder.value_in_groups(factor)});
    }
    return value;
  };
  std::vector<Factor> of_groups;
  std::vector<Factor> of_all;
  for (const Factor& factor : squares.outer) {
    (is_scalar(factor.value) ? of_all : of_groups).push_back(factor);
  }
  const auto squared = [&](const Tensors& parts) {
    std::optional<Tensor> all;
    for (const Tensor& part : parts) {
      const Tensor each = scaled(part, squares.inner);
      const Tensor more = each.ndim() > 1 ? sum(each * each, 0) : each * each;
      all = all ? *all + more : more;
    }
    return all.value();
  };
  Tensor each = scaled(squared(own_product(r.own, x.intercept, own, shared)), of_groups);
  // The entry of a group with no rows was never read, and may be anything.
  if (plan.grouping.count > 1) each = where(r.own[0][0] != 0, each, 0);
  Tensor total = sum(each);
  if (!shared.empty()) total += sum(squared(shared_product(r.shared, shared)));
  return scaled(total, of_all);
}

}  // namespace

std::optional<GroupTotals> totals_by_group(const RowForm& form, RowId id,
                                           const std::optional<Tensor>& mask) {
  const std::optional<LinearPlan> plan = plan_linear(form, id, {}, Summand::value);
  if (!plan) return std::nullopt;
  AffineBuilder builder(form, *plan, mask);
  const Affine x = builder.build(id);
  const Tensor counts = sums_by_group(builder.kept(), ones({form.rows(), 1}))[0];
  GroupTotals totals{counts * x.intercept, std::nullopt, x.terms.empty()};
  for (const auto& [columns, coefficients] : x.terms) {
    const Tensor sums = sums_by_group(builder.kept(), columns);
    if (coefficients.shape(1) > 1) {
      totals.each += sum(sums * coefficients, 0);
    } else {
      const Tensor more = sum(sum(sums, 1) * flatten(coefficients));
      totals.shared = totals.shared ? *totals.shared + more : more;
    }
  }
  // The entry of a group with no rows was never read, and may be anything.
  totals.each = where(counts > 0, totals.each, 0);
  return totals;
}

std::optional<Tensor> sum_of_squares(const RowForm& form, const Squares& squares) {
  std::vector<RowId> factors;
  for (const Factor& factor : joined(squares.inner, squares.outer)) factors.push_back(factor.value);
  for (const Summand summand : {Summand::crossed_square, Summand::square}) {
    const std::optional<LinearPlan> plan = plan_linear(form, squares.root, factors, summand);
    if (!plan) break;
    if (std::optional<Tensor> total = planned_squares(form, squares, *plan)) return total;
  }
  return std::nullopt;
}

}  // namespace credence::detail
