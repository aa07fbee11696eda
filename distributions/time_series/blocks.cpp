#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/time_series/blocks.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace {

bool is_entry(const Tensor& block) { return block.shape(-1) == 1 && block.shape(-2) == 1; }

bool is_known_entry(const Tensor& block, double value) {
  return is_concrete(block) && block.size() == 1 && block.item<double>() == value;
}

Tensor block_sum(const Tensor& a, const Tensor& b) {
  if (is_known_entry(a, 0)) return b;
  return is_known_entry(b, 0) ? a : a + b;
}

Tensor block_product(const Tensor& a, const Tensor& b) {
  // A product with a vector fuses with the loops around it, where a call would not.
  if (a.shape(-2) == 1 && !is_entry(b)) {
    return sum(matrix_transpose(a) * b, -2, {.keepdims = true});
  }
  if (b.shape(-1) == 1 && !is_entry(a)) {
    return sum(a * matrix_transpose(b), -1, {.keepdims = true});
  }
  if (!is_entry(a) || !is_entry(b)) return matmul(a, b);
  if (is_known_entry(a, 0) || is_known_entry(b, 1)) return a;
  return is_known_entry(b, 0) || is_known_entry(a, 1) ? b : a * b;
}

}  // namespace

Blocks Blocks::of(const Tensor& matrix, bool by_entry) {
  if (!by_entry) return {{{matrix}}};
  Blocks result{std::vector<Tensors>(matrix.shape(-2))};
  for (std::int64_t i = 0; i < matrix.shape(-2); ++i) {
    const Tensor row = slice(matrix, i, i + 1, {.axis = -2});
    for (std::int64_t j = 0; j < matrix.shape(-1); ++j) {
      result.grid[i].push_back(slice(row, j, j + 1, {.axis = -1}));
    }
  }
  return result;
}

Tensor Blocks::whole() const {
  Tensors rows;
  for (const Tensors& row : grid) rows.push_back(concatenate_last(row));
  return concatenate(rows, -2);
}

Blocks Blocks::map(const std::function<Tensor(const Tensor&)>& f) const {
  Blocks result = *this;
  for (Tensors& row : result.grid) {
    for (Tensor& block : row) block = f(block);
  }
  return result;
}

Blocks Blocks::zip(const Blocks& other, Tensor (*f)(const Tensor&, const Tensor&)) const {
  Blocks result = *this;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    for (std::size_t j = 0; j < grid[i].size(); ++j) {
      result.grid[i][j] = f(grid[i][j], other.grid[i][j]);
    }
  }
  return result;
}

Blocks Blocks::transposed() const {
  Blocks result{std::vector<Tensors>(grid[0].size())};
  for (const Tensors& row : grid) {
    for (std::size_t j = 0; j < row.size(); ++j) result.grid[j].push_back(matrix_transpose(row[j]));
  }
  return result;
}

Blocks Blocks::mirrored() const {
  Blocks result = *this;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) result.grid[j][i] = matrix_transpose(grid[i][j]);
  }
  return result;
}

Blocks Blocks::diagonal() const {
  Blocks result;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    result.grid.push_back({expand_dims(credence::diagonal(grid[i][i]), -1)});
  }
  return result;
}

Blocks operator+(const Blocks& a, const Blocks& b) { return a.zip(b, block_sum); }

Blocks operator-(const Blocks& a, const Blocks& b) {
  return a.zip(b, [](const Tensor& x, const Tensor& y) { return x - y; });
}

Blocks operator*(const Blocks& a, const Blocks& b) {
  Blocks result{std::vector<Tensors>(a.grid.size())};
  for (std::size_t i = 0; i < a.grid.size(); ++i) {
    for (std::size_t j = 0; j < b.grid[0].size(); ++j) {
      Tensor total = block_product(a.grid[i][0], b.grid[0][j]);
      for (std::size_t k = 1; k < b.grid.size(); ++k) {
        total = block_sum(total, block_product(a.grid[i][k], b.grid[k][j]));
      }
      result.grid[i].push_back(total);
    }
  }
  return result;
}

}  // namespace credence::detail
