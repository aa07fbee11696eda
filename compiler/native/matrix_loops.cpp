#include <credence/compiler/native/math/vector_shapes.hpp>
#include <credence/compiler/native/matrix_loops.hpp>

namespace credence::detail::ir {
namespace {

// A row of a panel takes an eighth of the registers, of which AVX-512 has 32 and other CPUs 16. So
// this many rows take half, and have enough running totals to keep two multipliers busy.
constexpr int rows_in_block = 4;

// Adjacent columns, of any matrix that is not transposed.
struct Panel {
  Value first;
  int width;
  int vector_bytes;

  Value row(const Matrix& m, const Value& i) const {
    return load_masked(m.builder, m.address(i, first), {DType::float64, width}, vector_bytes);
  }
  void set_row(const Matrix& m, const Value& i, const Value& x) const {
    store_masked(m.address(i, first), x, vector_bytes);
  }
};

void for_each_panel(Builder& b, int columns, int vector_bytes,
                    const std::function<void(const Panel&)>& body) {
  const int registers = vector_bytes == 64 ? 4 : 2;
  const int width = registers * vector_bytes / static_cast<int>(sizeof(double));
  const int rest = columns % width;
  b.repeat(columns - rest, width, [&](const Value& first) { body({first, width, vector_bytes}); });
  if (rest > 0) body({b.index(columns - rest), rest, vector_bytes});
}

// Calls `body` with the positions of each block of rows, of which there are `whole` + `rest`.
// `whole` is a multiple of the block's size.
void for_each_block(const Value& whole, int rest,
                    const std::function<void(const std::vector<Value>&)>& body) {
  Builder& b = *whole.builder;
  const auto block = [&](const Value& first, int count) {
    std::vector<Value> positions;
    positions.reserve(count);
    for (int i = 0; i < count; ++i) positions.push_back(offset_by(first, b.index(i)));
    body(positions);
  };
  const Value blocks = (whole + b.index(rest)) / b.index(rows_in_block);
  b.repeat_below(blocks, [&](const Value& i) { block(scaled(i, rows_in_block), rows_in_block); });
  if (rest % rows_in_block > 0) block(scaled(blocks, rows_in_block), rest % rows_in_block);
}

using Factor = std::function<Value(const Value& i, const Value& k)>;
using Row = std::function<Value(const Value& i)>;

Value plus_row(const Value& total, const Value& factor, const Value& row) {
  return call("fmuladd", {splat(factor, row.kind.lanes), row, total});
}

// For each i in `block`, start(i) plus the sum of factor(i, k) row(k) over k below `count`.
std::vector<Value> add_multiples(const std::vector<Value>& block, const Row& start,
                                 const Value& count, const Factor& factor, const Row& row) {
  std::vector<Cell> cells;
  cells.reserve(block.size());
  for (const Value& i : block) cells.emplace_back(start(i));
  count.builder->repeat_below(count, [&](const Value& k) {
    const Value shared = row(k);
    for (std::size_t i = 0; i < block.size(); ++i) {
      cells[i].set(plus_row(cells[i].get(), factor(block[i], k), shared));
    }
  });
  std::vector<Value> totals;
  totals.reserve(cells.size());
  for (const Cell& cell : cells) totals.push_back(cell.get());
  return totals;
}

// Forward substitution for a block. Row i is made by finish(i, x), where x is start(i) plus the sum
// of factor(i, k) row(k) over the rows before it.
void substitute(const std::vector<Value>& block, const Row& start, const Factor& factor,
                const Row& row, const std::function<Value(const Value&, const Value&)>& finish) {
  std::vector<Value> totals = add_multiples(block, start, block[0], factor, row);
  for (std::size_t k = 0; k < block.size(); ++k) {
    const Value done = finish(block[k], totals[k]);
    for (std::size_t i = k + 1; i < block.size(); ++i) {
      totals[i] = plus_row(totals[i], factor(block[i], block[k]), done);
    }
  }
}

}  // namespace

Pointer Matrix::address(const Value& i, const Value& j) const {
  const Value offset = offset_by(scaled(transposed ? j : i, stored_columns), transposed ? i : j);
  return builder.advance(start, DType::float64, offset);
}

Value emit_product_loops(const Matrix& a, const Matrix& b, const Matrix& result, int vector_bytes) {
  Builder& builder = a.builder;
  const Pointer start =
      b.transposed ? builder.aligned_array(DType::float64, std::int64_t{b.rows()} * b.columns())
                   : b.start;
  const Matrix right{builder, start, b.rows(), b.columns()};
  if (b.transposed) {
    builder.begin_lifetime(start);
    builder.repeat(b.rows(), 1, [&](const Value& i) {
      builder.repeat(b.columns(), 1,
                     [&](const Value& j) { builder.store(right.address(i, j), b.at(i, j)); });
    });
  }
  const Cell are_numbers(builder.integer({DType::boolean}, 1));
  for_each_panel(builder, b.columns(), vector_bytes, [&](const Panel& panel) {
    for_each_block(builder.index(0), a.rows(), [&](const std::vector<Value>& block) {
      const std::vector<Value> totals = add_multiples(
          block, [&](const Value&) { return builder.constant({DType::float64, panel.width}, 0); },
          builder.index(b.rows()), [&](const Value& i, const Value& k) { return a.at(i, k); },
          [&](const Value& k) { return panel.row(right, k); });
      for (std::size_t i = 0; i < block.size(); ++i) {
        panel.set_row(result, block[i], totals[i]);
        are_numbers.require(equal(totals[i], totals[i]));
      }
    });
  });
  if (b.transposed) builder.end_lifetime(start);
  return are_numbers.get();
}

Value emit_solve_loops(const Matrix& a, bool lower, const Matrix& b, const Matrix& result,
                       int vector_bytes) {
  Builder& builder = a.builder;
  const auto nth = [&](const Value& step) {
    return lower ? step : builder.index(a.rows() - 1) - step;
  };
  const Cell are_numbers(builder.integer({DType::boolean}, 1));
  for_each_panel(builder, b.columns(), vector_bytes, [&](const Panel& panel) {
    const auto finish = [&](const Value& step, const Value& rest) {
      const Value i = nth(step);
      Value solved = rest / splat(a.at(i, i), panel.width);
      panel.set_row(result, i, solved);
      are_numbers.require(equal(solved, solved));
      return solved;
    };
    for_each_block(builder.index(0), a.rows(), [&](const std::vector<Value>& steps) {
      substitute(
          steps, [&](const Value& i) { return panel.row(b, nth(i)); },
          [&](const Value& i, const Value& k) { return -a.at(nth(i), nth(k)); },
          [&](const Value& k) { return panel.row(result, nth(k)); }, finish);
    });
  });
  return are_numbers.get();
}

// The upper factor is made row by row, and then transposed.
Value emit_cholesky_loops(const Matrix& a, const Matrix& factor, int vector_bytes) {
  Builder& b = a.builder;
  const auto for_lower_triangle = [&](const std::function<void(const Value&, const Value&)>& body) {
    b.repeat(a.rows(), 1, [&](const Value& i) {
      b.repeat_below(i + b.index(1), [&](const Value& j) { body(i, j); });
    });
  };
  const Value zero = b.constant({}, 0);
  const Cell holds(b.integer({DType::boolean}, 1));
  for_lower_triangle([&](const Value& i, const Value& j) {
    const Value entry = a.at(i, j);
    const Value gap = a.at(j, i) - entry;
    const Value limit = a.at(i, i) * squared_symmetry_tolerance;
    holds.require(less(gap * gap, a.at(j, j) * limit));
    b.store(factor.address(i, j), zero);
    b.store(factor.address(j, i), entry + gap * 0.5);
  });
  for_each_panel(b, a.rows(), vector_bytes, [&](const Panel& panel) {
    const Pointer lanes = b.aligned_array(DType::float64, panel.width);
    const auto finish = [&](const Value& i, const Value& rest) {
      const Value root = b.replace_unless(less(i, panel.first), factor.at(i, i), [&] {
        b.store(lanes, rest);
        const Value pivot = b.load(b.advance(lanes, DType::float64, i - panel.first), {});
        holds.require(less(zero, pivot));
        return call("sqrt", {pivot});
      });
      Value row = rest / splat(root, panel.width);
      panel.set_row(factor, i, row);
      b.store(factor.address(i, i), root);
      return row;
    };
    const auto row = [&](const Value& i) { return panel.row(factor, i); };
    for_each_block(panel.first, panel.width, [&](const std::vector<Value>& block) {
      substitute(
          block, row, [&](const Value& i, const Value& k) { return -factor.at(k, i); }, row,
          finish);
    });
  });
  for_lower_triangle([&](const Value& i, const Value& j) {
    const Value entry = factor.at(j, i);
    b.store(factor.address(j, i), zero);
    b.store(factor.address(i, j), entry);
  });
  return holds.get();
}

}  // namespace credence::detail::ir
