#include <credence/compiler/loops/cost.hpp>
#include <credence/compiler/native/matrix_loops.hpp>
#include <credence/compiler/native/small_matrices.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>

namespace credence::detail::ir {
namespace {

// Up to this size the code is straight-line, with a vector operation for each pair of rows. A row
// is then two AVX-512 registers, and a factorisation's rows fit in the 32 that there are.
constexpr std::int64_t largest_unrolled_matrix = 16;

Value row_of(const Matrix& m, int i) {
  if (!m.transposed) return m.builder.load(m.address(i, 0), {DType::float64, m.columns()});
  return from_lanes(m.columns(), [&](int j) { return m.at(i, j); });
}

Value plus_multiple(const Value& total, const Value& factor, const Value& row) {
  return call("fmuladd", {splat(factor, row.kind.lanes), row, total});
}

// Tells whether the result is free of NaN.
Value emit_product(const Matrix& a, const Matrix& b, const Matrix& result) {
  std::vector<Value> rows;
  for (int k = 0; k < b.rows(); ++k) rows.push_back(row_of(b, k));
  Value are_numbers = a.builder.integer({DType::boolean, b.columns()}, 1);
  for (int i = 0; i < a.rows(); ++i) {
    Value total = splat(a.at(i, 0), b.columns()) * rows[0];
    for (int k = 1; k < b.rows(); ++k) total = plus_multiple(total, a.at(i, k), rows[k]);
    a.builder.store(result.address(i, 0), total);
    are_numbers = are_numbers & equal(total, total);
  }
  return all_lanes(are_numbers);
}

// Tells whether the result is free of NaN, which would reach the last row to be solved.
Value emit_solve(const Matrix& a, bool lower, const Matrix& b, const Matrix& result) {
  const int n = a.rows();
  const auto nth = [&](int step) { return lower ? step : n - 1 - step; };
  std::vector<Value> solved;
  for (int step = 0; step < n; ++step) {
    const int i = nth(step);
    Value rest = row_of(b, i);
    for (int k = 0; k < step; ++k) rest = plus_multiple(rest, -a.at(i, nth(k)), solved[k]);
    solved.push_back(rest / splat(a.at(i, i), b.columns()));
    a.builder.store(result.address(i, 0), solved.back());
  }
  return all_lanes(equal(solved.back(), solved.back()));
}

// What is left stays symmetric, so each row of it is also a column of the factor.
Value emit_cholesky(const Matrix& a, const Matrix& factor) {
  Builder& b = a.builder;
  const int n = a.rows();
  const Value diagonal = from_lanes(n, [&](int i) { return a.at(i, i); });
  Value symmetric = b.integer({DType::boolean, n}, 1);
  std::vector<Value> rows;
  for (int i = 0; i < n; ++i) {
    const Value row = row_of(a, i);
    const Value gap = row_of(a.flipped(true), i) - row;
    symmetric =
        symmetric & less(gap * gap, diagonal * splat(a.at(i, i) * squared_symmetry_tolerance, n));
    rows.push_back(row + gap * 0.5);
    b.store(factor.address(i, 0), row.like(0));
  }
  Value holds = all_lanes(symmetric);
  for (int k = 0; k < n; ++k) {
    const Value pivot = lane(rows[k], k);
    holds = holds & less(pivot.like(0), pivot);
    const Value root = call("sqrt", {pivot});
    const Value column = rows[k] / splat(root, n);
    b.store(factor.address(k, k), root);
    for (int i = k + 1; i < n; ++i) {
      const Value entry = lane(column, i);
      b.store(factor.address(i, k), entry);
      rows[i] = plus_multiple(rows[i], -entry, column);
    }
  }
  return holds;
}

bool is_cholesky(const Node& node) { return node.is(cholesky_p) || node.is(cholesky_or_nan_p); }

std::int64_t matrix_count(const Type& type) { return batch_of(type.shape).element_count(); }

}  // namespace

bool is_small_matrix_node(const Program& program, const Node& node) {
  const bool is_solve = node.primitive->name == solve_triangular_p.name;
  if (!is_cholesky(node) && !is_solve && !as_matrix_product(*node.primitive)) return false;
  const std::int64_t count = matrix_count(program.types[node.outputs[0]]);
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) {
    const Type& type = program.types[id];
    return type.dtype == DType::float64 && type.size() > 0 &&
           beats_kernel(node, type.shape[-2], type.shape[-1]) &&
           (matrix_count(type) == 1 || matrix_count(type) == count);
  });
}

std::optional<Value> emit_small_matrix_node(Builder& builder, const Program& program,
                                            const Node& node, const std::vector<Pointer>& inputs,
                                            const Pointer& output, int vector_bytes) {
  const bool is_unrolled = std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) {
    const Shape& shape = program.types[id].shape;
    return std::max(shape[-2], shape[-1]) <= largest_unrolled_matrix;
  });
  const Pointer holds = builder.stack_slot("i8");
  builder.store(holds, builder.integer({DType::boolean}, 1));
  builder.repeat(matrix_count(program.types[node.outputs[0]]), 1, [&](const Value& number) {
    const auto matrix = [&](const Pointer& first, ValueId id) {
      const Type& type = program.types[id];
      const auto rows = static_cast<int>(type.shape[-2]);
      const auto columns = static_cast<int>(type.shape[-1]);
      const Value offset = number * builder.index(matrix_count(type) == 1 ? 0 : rows * columns);
      return Matrix{builder, builder.advance(first, DType::float64, offset), rows, columns};
    };
    const Matrix a = matrix(inputs[0], node.inputs[0]);
    const Matrix result = matrix(output, node.outputs[0]);
    const auto require = [&](const Value& truth) {
      builder.store(holds, builder.load(holds, {DType::boolean}) & truth);
    };
    if (is_cholesky(node)) {
      return require(is_unrolled ? emit_cholesky(a, result)
                                 : emit_cholesky_loops(a, result, vector_bytes));
    }
    const Matrix b = matrix(inputs[1], node.inputs[1]);
    if (as_matrix_product(*node.primitive)) {
      const auto& [left, right] = node.get<Transposed>();
      return require(is_unrolled ? emit_product(a.flipped(left), b.flipped(right), result)
                                 : emit_product_loops(a.flipped(left), b.flipped(right), result,
                                                      vector_bytes));
    }
    const auto& [lower, transposed] = node.get<Triangle>();
    const Matrix triangle = a.flipped(transposed);
    require(is_unrolled ? emit_solve(triangle, lower != transposed, b, result)
                        : emit_solve_loops(triangle, lower != transposed, b, result, vector_bytes));
  });
  if (node.is(matmul_p) || node.is(solve_triangular_p)) return std::nullopt;
  return builder.load(holds, {DType::boolean});
}

}  // namespace credence::detail::ir
