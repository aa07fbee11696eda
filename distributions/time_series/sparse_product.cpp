#include <credence/distributions/time_series/sparse_product.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace {

// Smaller dense products are as quick.
constexpr std::int64_t smallest_sparse_size = 12;
// A row that is summed apart from the others costs about as much as this many dense ones.
constexpr std::int64_t rows_for_each_long_one = 6;

// A row whose entries lie from `start` up to `stop`.
struct LongRow {
  std::int64_t index, start, stop;
};

// The product that gathers `depth` terms for every row, and sums the rows that have more apart.
MatrixProduct gathering_product(const Tensor& is_entry, int depth) {
  const std::int64_t n = is_entry.shape(0);
  const Tensor places = arange(n);
  const Tensor counts = sum(is_entry, -1, {.keepdims = true});
  const Tensor columns = argsort(!is_entry);  // the entries of each row first
  std::vector<LongRow> long_rows;
  for (std::int64_t i = 0; i < n; ++i) {
    const auto count = counts[i].item<std::int64_t>();
    if (count <= depth) continue;
    long_rows.push_back(
        {i, columns[i][0].item<std::int64_t>(), columns[i][count - 1].item<std::int64_t>() + 1});
  }
  return [=](const Tensor& left, const Tensor& right) {
    const auto nth_term = [&](int nth) {
      const Tensor column = take(columns, nth, -1);
      const Tensor is_used = expand_dims(column, -1) == places && counts > nth;
      return sum(where(is_used, left, 0), -1, {.keepdims = true}) * take(right, column, -2);
    };
    Tensor total = nth_term(0);
    for (int nth = 1; nth < depth; ++nth) total += nth_term(nth);
    for (const auto& [i, start, stop] : long_rows) {
      const Tensor weights = matrix_transpose(slice(left, i, i + 1, {.axis = -2}));
      const Tensor terms =
          slice(weights, start, stop, {.axis = -2}) * slice(right, start, stop, {.axis = -2});
      total = where(expand_dims(places, -1) == i, sum(terms, -2, {.keepdims = true}), total);
    }
    return total;
  };
}

}  // namespace

std::optional<MatrixProduct> sparse_product(const Tensor& pattern) {
  if (!is_concrete(pattern) || pattern.ndim() != 2 || pattern.shape(0) < smallest_sparse_size) {
    return std::nullopt;
  }
  const Tensor is_entry = pattern != 0;
  for (const int depth : {1, 2}) {
    const auto long_rows = sum(sum(is_entry, -1) > depth).item<std::int64_t>();
    if (long_rows * rows_for_each_long_one <= pattern.shape(0)) {
      return gathering_product(is_entry, depth);
    }
  }
  return std::nullopt;
}

}  // namespace credence::detail
