#include <credence/compiler/stablehlo/lowerings.hpp>
#include <credence/tensor/kernels/accumulation.hpp>
#include <credence/tensor/kernels/reducers.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <numeric>

namespace credence::detail::hlo {
namespace {

using In = const Site&;
using Numbers = std::vector<std::int64_t>;

Numbers first_axes(int count) {
  Numbers axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Value filled(In x, const Kind& kind, const Tensor& scalar) {
  return Value{&x.builder, kind}.like(scalar);
}

Value one_op(In x, std::string_view name, const Values& operands, const std::string& attributes,
             const std::vector<std::string>& regions = {}) {
  return x.builder.op(name, operands, {x.result()}, attributes, regions)[0];
}

Value lower_slice(In x) {
  const auto& [starts, steps, shape] = x.node.get<Window>();
  if (shape.element_count() == 0) return filled(x, x.result(), 0);
  Numbers limits;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    limits.push_back(starts[axis] + ((shape[axis] - 1) * steps[axis]) + 1);
  }
  return one_op(x, "slice", x.operands,
                fmt::format("start_indices = {}, limit_indices = {}, strides = {}",
                            array_of(starts), array_of(limits), array_of(steps)));
}

Value lower_embed(In x) {
  const auto& [starts, steps, shape] = x.node.get<Window>();
  if (x[0].shape().element_count() == 0) return filled(x, x.result(), 0);
  Numbers after;
  Numbers between;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    after.push_back(shape[axis] - starts[axis] - ((x[0].shape()[axis] - 1) * steps[axis]) - 1);
    between.push_back(steps[axis] - 1);
  }
  return one_op(x, "pad", {x[0], filled(x, {{}, x[0].dtype()}, 0)},
                fmt::format("edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}",
                            array_of(starts), array_of(after), array_of(between)));
}

// A window may run backwards, which StableHLO's cannot.
Value windowed(In x, Value (*lower)(In), bool is_slice) {
  Window window = x.node.get<Window>();
  const Shape& inner = is_slice ? window.shape : x[0].shape();
  Numbers backwards;
  for (int axis = 0; axis < inner.ndim(); ++axis) {
    if (window.steps[axis] >= 0) continue;
    window.starts[axis] += (inner[axis] - 1) * window.steps[axis];
    window.steps[axis] *= -1;
    backwards.push_back(axis);
  }
  if (backwards.empty()) return lower(x);
  const auto reversed = [&](const Value& y) {
    return x.builder.op("reverse", {y}, {y.kind}, "dimensions = " + array_of(backwards))[0];
  };
  const Node forwards{x.node.primitive, std::make_shared<const Attributes>(window)};
  const Value result = lower({x.builder, forwards, {is_slice ? x[0] : reversed(x[0])}, x.results});
  return is_slice ? reversed(result) : result;
}

Value lower_reduction(In x, std::string_view name) {
  const std::vector<int>& axes = x.node.get<OnAxes>().axes;
  Numbers kept;
  for (int axis = 0; axis < x[0].shape().ndim(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(x[0].shape()[axis]);
  }
  const DType dtype = x[0].dtype();
  const Value start = x.builder.constant(identity_of(*x.node.primitive, dtype));
  return reshape(
      x.builder.op("reduce", {x[0], start}, {{Shape(kept), dtype}},
                   "dimensions = " + array_of(axes), {combiner(x.builder, name, dtype)})[0],
      x.result().shape);
}

Value lower_cumsum(In x) {
  const auto& [axis, reverse] = x.node.get<OnAxis>();
  const Shape& shape = x[0].shape();
  if (shape.element_count() == 0) return x[0];
  std::vector<std::string> padding(shape.ndim(), "[0, 0]");
  padding[axis] =
      reverse ? fmt::format("[0, {}]", shape[axis] - 1) : fmt::format("[{}, 0]", shape[axis] - 1);
  return one_op(x, "reduce_window", {x[0], filled(x, {{}, x[0].dtype()}, 0)},
                fmt::format("window_dimensions = {}, padding = dense<[{}]> : tensor<{}x2xi64>",
                            array_of(unit_shape(shape.ndim()).with(axis, shape[axis])),
                            join(padding), shape.ndim()),
                {combiner(x.builder, "add", x[0].dtype())});
}

Value lower_argsort(In x) {
  const int axis = x.node.get<OnAxis>().axis;
  const Kind element{{}, x[0].dtype()};
  const Kind position{{}, DType::int64};
  const std::string is_before =
      x.builder.region({element, element, position, position}, [](const Values& v) {
        return Values{compare("LT", v[0], v[1]) | (is_nan(v[1]) & map("not", {is_nan(v[0])}))};
      });
  return x.builder.op("sort", {x[0], iota(x.builder, x.result(), axis)}, {x[0].kind, x.result()},
                      fmt::format("dimension = {} : i64, is_stable = true", axis), {is_before})[1];
}

// How `indices` pick `rows` from a table along `axis`. Along an axis on which the indices do not
// vary, whole slices move. Along each other, the position joins the index.
struct Lookup {
  Lookup(In x, const Shape& table, const Shape& rows, int axis) {
    const Shape given = unit_shape(rows.ndim() - x[1].shape().ndim()) + x[1].shape();
    Numbers batch;
    for (int each = 0; each < rows.ndim(); ++each) {
      const bool is_whole = each != axis && given[each] == 1 && table[each] == rows[each];
      (is_whole ? whole : indexed).push_back(each);
      slice_sizes.push_back(is_whole ? table[each] : 1);
      if (!is_whole) batch.push_back(rows[each]);
    }
    Shape spread = rows;
    for (const std::int64_t each : whole) spread = spread.with(each, 1);
    const Kind column{Shape(batch) + Shape{1}, DType::int64};
    Values columns;
    for (int i = 0; i < std::ssize(indexed); ++i) {
      columns.push_back(indexed[i] == axis       ? reshape(broadcast(x[1], spread), column.shape)
                        : table[indexed[i]] == 1 ? filled(x, column, 0)
                                                 : iota(x.builder, column, i));
    }
    starts = x.builder.op("concatenate", columns,
                          {{column.shape.with(-1, std::ssize(columns)), DType::int64}},
                          fmt::format("dimension = {} : i64", batch.size()))[0];
  }

  Numbers whole;
  Numbers indexed;
  Numbers slice_sizes;
  Value starts;
};

Value lower_gather(In x) {
  if (x.result().shape.element_count() == 0 || x[0].shape().element_count() == 0) {
    return filled(x, x.result(), 0);
  }
  const Lookup lookup(x, x[0].shape(), x.result().shape, x.node.get<OnAxis>().axis);
  return one_op(x, "gather", {x[0], lookup.starts},
                fmt::format("dimension_numbers = #stablehlo.gather<offset_dims = [{0}], "
                            "collapsed_slice_dims = [{1}], "
                            "start_index_map = [{1}], index_vector_dim = {2}>, slice_sizes = {3}",
                            join(lookup.whole), join(lookup.indexed), lookup.indexed.size(),
                            array_of(lookup.slice_sizes)));
}

Value lower_scatter(In x) {
  Value blank = filled(x, x.result(), 0);
  if (x[0].shape().element_count() == 0 || blank.shape().element_count() == 0) return blank;
  const Lookup lookup(x, x.result().shape, x[0].shape(), x.node.get<ScatterInto>().axis);
  return one_op(x, "scatter", {blank, lookup.starts, x[0]},
                fmt::format("scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = "
                            "[{0}], inserted_window_dims = [{1}], "
                            "scatter_dims_to_operand_dims = [{1}], index_vector_dim = {2}>",
                            join(lookup.whole), join(lookup.indexed), lookup.indexed.size()),
                {combiner(x.builder, "add", x[0].dtype())});
}

// Long float32 totals are kept in the widest dtype, as the kernels keep them.
Value totalled(In x, Value (*lower)(In)) {
  if (x[0].dtype() != DType::float32 || x[0].shape().element_count() <= short_sum) return lower(x);
  Values operands = x.operands;
  operands[0] = convert(x[0], x.builder.weak_real());
  const Kinds wide{{x.result().shape, operands[0].dtype()}};
  return convert(lower({x.builder, x.node, operands, wide}), DType::float32);
}

Value lower_sum(In x) { return lower_reduction(x, "add"); }

// An operand, with the batch axes of the result.
Value matrices(In x, int operand) {
  return broadcast(x[operand], drop_last(x.result().shape, 2) + x[operand].shape().last(2));
}

// Whether `matrices` are 0 all along `axis`, which is -2 or -1 and is dropped.
Value are_zero_along(const Value& matrices, int axis) {
  Builder& builder = *matrices.builder;
  const Shape& shape = matrices.shape();
  const Kind kind{drop_last(shape, 2) + Shape{shape[-3 - axis]}, DType::boolean};
  return builder.op("reduce", {equals(matrices, 0), builder.constant(true)}, {kind},
                    "dimensions = " + array_of(Numbers{shape.ndim() + axis}),
                    {combiner(builder, "and", DType::boolean)})[0];
}

// An operand of a product. What is not finite in it becomes 0 where it meets only the zeros of a
// cotangent.
Value product_operand(In x, int operand) {
  const Transposed transposed = x.node.get<Transposed>();
  const ZerosWin zeros = as_matrix_product(*x.node.primitive).value();
  Value own = matrices(x, operand);
  if (!(operand == 0 ? zeros.right : zeros.left)) return own;
  const auto free_axis = [&](int i) {
    return (i == 0 ? transposed.left : !transposed.right) ? -1 : -2;
  };
  const Value unused = are_zero_along(matrices(x, 1 - operand), free_axis(1 - operand));
  const Value aligned = reshape(unused, own.shape().with(free_axis(operand), 1));
  return select(map("abs", {own}) < infinity, own,
                select(broadcast(aligned, own.shape()), own.like(0), own));
}

Value lower_matmul(In x) {
  const auto& [left, right] = x.node.get<Transposed>();
  const int batch = x.result().shape.ndim() - 2;
  // Accelerators would otherwise round float32 operands to fewer digits.
  return one_op(
      x, "dot_general", {product_operand(x, 0), product_operand(x, 1)},
      fmt::format(
          "dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [{0}], "
          "rhs_batching_dimensions = [{0}], "
          "lhs_contracting_dimensions = [{1}], rhs_contracting_dimensions = [{2}]>, "
          "precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]",
          join(first_axes(batch)), batch + (left ? 0 : 1), batch + (right ? 1 : 0)));
}

Value lower_cholesky(In x) {
  const int ndim = x[0].shape().ndim();
  Numbers swapped = first_axes(ndim);
  std::swap(swapped[ndim - 1], swapped[ndim - 2]);
  const Value symmetric =
      x[0] * 0.5 + one_op(x, "transpose", x.operands, "permutation = " + array_of(swapped)) * 0.5;
  const Value factor = one_op(x, "cholesky", {symmetric}, "lower = true");
  const Kind positions{x[0].shape(), DType::int32};
  const Value is_lower =
      compare("GE", iota(x.builder, positions, ndim - 2), iota(x.builder, positions, ndim - 1));
  return select(is_lower, factor, factor.like(0));
}

Value lower_triangular_solve(In x) {
  const auto& [lower, transposed] = x.node.get<Triangle>();
  Value solved =
      one_op(x, "triangular_solve", {matrices(x, 0), matrices(x, 1)},
             fmt::format("left_side = true, lower = {}, unit_diagonal = false, transpose_a = "
                         "#stablehlo<transpose {}>",
                         lower, transposed ? "TRANSPOSE" : "NO_TRANSPOSE"));
  if (x.node.is(solve_triangular_p)) return solved;
  // That of a cotangent, whose columns of zeros stay so.
  const Value unused = reshape(are_zero_along(matrices(x, 1), -2), solved.shape().with(-2, 1));
  return select(broadcast(unused, solved.shape()), solved.like(0), solved);
}

}  // namespace

Lowerings array_lowerings() {
  const std::map<std::string_view, Value (*)(In)> single{
      {"argsort", lower_argsort},
      {"broadcast_to", [](In x) { return broadcast(x[0], x.result().shape); }},
      {"cholesky", lower_cholesky},
      {"cholesky_or_nan", lower_cholesky},
      {"concatenate",
       [](In x) {
         return one_op(x, "concatenate", x.operands,
                       fmt::format("dimension = {} : i64", x.node.get<OnAxis>().axis));
       }},
      {"cumsum", [](In x) { return totalled(x, lower_cumsum); }},
      {"embed", [](In x) { return windowed(x, lower_embed, false); }},
      {"gather", lower_gather},
      {"matmul", lower_matmul},
      {"max", [](In x) { return lower_reduction(x, "maximum"); }},
      {"min", [](In x) { return lower_reduction(x, "minimum"); }},
      {"reshape", [](In x) { return reshape(x[0], x.result().shape); }},
      {"scatter", [](In x) { return totalled(x, lower_scatter); }},
      {"slice", [](In x) { return windowed(x, lower_slice, true); }},
      {"solve_triangular", lower_triangular_solve},
      {"sum", [](In x) { return totalled(x, lower_sum); }},
      {"transpose", [](In x) {
         return one_op(x, "transpose", x.operands,
                       "permutation = " + array_of(x.node.get<OnAxes>().axes));
       }}};
  Lowerings table;
  for (const auto& entry : single) {
    table[entry.first] = [f = entry.second](In x) { return Values{f(x)}; };
  }
  return table;
}

}  // namespace credence::detail::hlo
