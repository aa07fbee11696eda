#include <credence/compiler/detail/structure/affine.hpp>
#include <credence/compiler/detail/structure/groups.hpp>
#include <credence/tensor/detail/lists.hpp>
#include <credence/tensor/detail/primitives.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t most_columns = 512;
// Up to this many columns, the triangular product is written out, and fuses into one loop.
constexpr std::int64_t most_unrolled = 8;

struct Term {
  std::optional<Tensor> columns;  // data [rows, k]; none stands for one column of ones
  Tensor coefficients;            // [k, 1], or [1, groups]
};

using Terms = std::vector<Term>;
using Found = std::optional<Terms>;

// Writes a tensor as a sum of terms, with its elements as the rows.
class Matcher {
 public:
  explicit Matcher(std::int64_t rows) : rows_(rows) {}

  const std::optional<Grouping>& grouping() const { return grouping_; }

  Found match(const Tensor& x, const Shape& shape) {
    if (x.size() == 1) return Terms{{{}, reshape(x, {1, 1})}};
    if (is_data(x)) return Terms{{column(x, shape), ones({1, 1})}};
    if (x.size() < rows_) {  // broadcasting is a lookup too
      const Tensor index = broadcast_to(reshape(arange(x.size()), x.shape()), shape);
      return grouped({flatten(x), {flatten(index), x.size()}});
    }
    const std::optional<Origin> origin = origin_of(x);
    return origin ? allowance_.spend([&] { return match_node(*origin, x.shape()); }) : std::nullopt;
  }

 private:
  Tensor column(const Tensor& data, const Shape& shape) const {
    return reshape(broadcast_to(data, shape), {rows_, 1});
  }

  Found grouped(const Lookup& lookup) {
    if (grouping_ && !grouping_->same_as(lookup.grouping)) return std::nullopt;
    grouping_ = lookup.grouping;
    return Terms{{{}, reshape(lookup.table, {1, -1})}};
  }

  Found match_node(const Origin& of, const Shape& shape) {
    if (of.is(reshape_p)) return match(of[0], of[0].shape());
    if (of.is(broadcast_p) || (of.is(cast_p) && of[0].dtype() == DType::float64)) {
      return match(of[0], shape);
    }
    if (of.is(negative_p)) return scaled(of[0], multiply_p, -1.0, shape);
    if (of.is(add_p) || of.is(subtract_p)) {
      const Found left = match(of[0], shape);
      if (!left || std::ssize(*left) > most_columns) return std::nullopt;
      const Found right =
          of.is(add_p) ? match(of[1], shape) : scaled(of[1], multiply_p, -1.0, shape);
      return right ? Found(joined(*left, *right)) : std::nullopt;
    }
    if (of.is(multiply_p) || of.is(divide_p)) {
      const auto is_factor = [](const Tensor& x) { return x.size() == 1 || is_data(x); };
      if (is_factor(of[1])) return scaled(of[0], *of.node.primitive, of[1], shape);
      if (is_factor(of[0]) && of.is(multiply_p)) return scaled(of[1], multiply_p, of[0], shape);
    }
    if (const std::optional<Lookup> lookup = as_lookup(of)) return grouped(*lookup);
    return of.is(matmul_p) ? match_product(of) : match_row_sums(of);
  }

  Found scaled(const Tensor& x, const Primitive& how, const Tensor& factor, const Shape& shape) {
    Found terms = match(x, shape);
    if (!terms) return terms;
    for (auto& [columns, coefficients] : *terms) {
      if (factor.size() == 1) {
        coefficients = apply(how, {coefficients, reshape(factor, {})});
      } else {
        columns = apply(how, {columns.value_or(1.0), column(factor, shape)});
      }
    }
    return terms;
  }

  Found match_product(const Origin& of) const {
    const auto& [left, right] = of.node.get<Transposed>();
    if (of[0].ndim() != 2 || of[1].ndim() != 2) return std::nullopt;
    const int side = is_data(of[0]) ? 0 : 1;
    const Tensor& weights = of[1 - side];
    if (!is_data(of[side]) || of[side].size() != rows_ * weights.size()) return std::nullopt;
    const bool is_tall = side == 0 ? !left : right;
    if (of[side].shape(is_tall ? 0 : 1) != rows_) return std::nullopt;
    return Terms{{is_tall ? of[side] : transpose(of[side]), reshape(weights, {-1, 1})}};
  }

  // sum(matrix * weights, 1).
  Found match_row_sums(const Origin& of) const {
    if (!of.is(sum_p) || of.node.get<OnAxes>().axes != std::vector{1}) return std::nullopt;
    const std::optional<Origin> product = origin_of(of[0]);
    if (!product || !product->is(multiply_p) || of[0].ndim() != 2) return std::nullopt;
    const int side = is_data((*product)[0]) ? 0 : 1;
    const Tensor& matrix = (*product)[side];
    const Tensor& weights = (*product)[1 - side];
    const bool fits = is_data(matrix) && matrix.shape() == of[0].shape() && weights.ndim() > 0 &&
                      weights.size() == matrix.shape(1) && weights.shape(-1) == matrix.shape(1);
    return fits ? Found(Terms{{matrix, reshape(weights, {-1, 1})}}) : std::nullopt;
  }

  std::int64_t rows_;
  std::optional<Grouping> grouping_;
  Allowance allowance_;
};

// R times the level and the coefficients, each of which has an entry for each group.
Tensors rotate_few(const ReducedRows& reduced, Tensor level, const Tensors& blocks) {
  Tensors coefficients;
  for (const Tensor& block : blocks) coefficients = joined(coefficients, unstack(block));
  for (int j = 0; j < std::ssize(coefficients); ++j) level += reduced.means[j] * coefficients[j];
  coefficients.insert(coefficients.begin(), level);
  Tensors parts;
  for (int i = 0; i < std::ssize(coefficients); ++i) {
    parts.push_back(reduced.triangles[i][i] * coefficients[i]);
    for (int j = i + 1; j < std::ssize(coefficients); ++j) {
      parts.back() += reduced.triangles[i][j] * coefficients[j];
    }
  }
  return parts;
}

Tensors rotate_many(const ReducedRows& reduced, Tensor level, Tensors blocks) {
  const std::int64_t width = reduced.triangles.shape(0);
  for (Tensor& block : blocks) {
    block = broadcast_to(block, {block.shape(0), reduced.means.shape(1)});
  }
  const Tensor coefficients = concatenate(blocks);
  level += sum(reduced.means * coefficients, 0);
  const Tensor rotated = sum(slice(reduced.triangles, 1, width, {.axis = 1}) * coefficients, 1);
  return {rotated[0] + reduced.triangles[0][0] * level, slice(rotated, 1, width)};
}

}  // namespace

std::optional<Rotated> rotate_affine(const Tensor& x, const std::optional<Tensor>& mask) {
  Matcher matcher(x.size());
  const Found terms = matcher.match(x, x.shape());
  if (!terms) return std::nullopt;
  Tensors blocks;
  std::int64_t width = 0;
  for (const Term& term : *terms) {
    if (!term.columns) continue;
    if (term.columns->size() == 0) return std::nullopt;
    blocks.push_back(*term.columns);
    width += term.columns->shape(1);
  }
  Grouping grouping = matcher.grouping().value_or(Grouping{zeros({x.size()}, DType::int64)});
  if (width > most_columns || 2 * grouping.count * (width + 1) > x.size()) return std::nullopt;
  if (mask) grouping.index = where(flatten(*mask), grouping.index, grouping.count);
  const ReducedRows reduced = reduce_rows(grouping, blocks);

  // The entry of a group with no rows was never read, and may be anything.
  const Tensor root_counts = reduced.triangles[0][0];
  Tensor level = 0.0;
  Tensors coefficients;
  for (const Term& term : *terms) {
    const bool may_be_unread = mask || term.coefficients.shape(1) > 1;
    const Tensor used =
        may_be_unread ? where(root_counts != 0, term.coefficients, 0) : term.coefficients;
    if (term.columns) {
      coefficients.push_back(used);
    } else {
      level += used[0];
    }
  }
  Tensors parts = width <= most_unrolled ? rotate_few(reduced, level, coefficients)
                                         : rotate_many(reduced, level, coefficients);
  const Tensor total = sum(root_counts * parts[0]);
  return Rotated{std::move(parts), total};
}

}  // namespace credence::detail
