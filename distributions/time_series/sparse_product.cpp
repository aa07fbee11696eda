#include <credence/distributions/time_series/sparse_product.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {

std::optional<MatrixProduct> sparse_product(const Tensor& pattern) {
  // Smaller products run in line, and each full row costs about as much as this many do in a call.
  constexpr std::int64_t smallest_size = 17;
  constexpr std::int64_t rows_for_each_full_one = 8;
  if (!is_concrete(pattern) || pattern.ndim() != 2 || pattern.shape(0) < smallest_size) return {};
  const std::int64_t n = pattern.shape(0);
  const Tensor is_entry = pattern != 0;
  const Tensor counts = sum(is_entry, -1, {.keepdims = true});
  const Tensor is_full = counts > 2;
  const auto full_count = sum(is_full).item<std::int64_t>();
  if (full_count * rows_for_each_full_one > n) return {};
  const auto full_rows = slice(argsort(flatten(!is_full)), 0, full_count).to_vector<std::int64_t>();
  const Tensor columns = argsort(!is_entry);  // the entries of each row first

  return [=](const Tensor& left, const Tensor& right) {
    const auto nth_term = [&](int nth) {
      const Tensor column = take(columns, nth, -1);
      const Tensor is_used = expand_dims(column, -1) == arange(n) && counts > nth && !is_full;
      return sum(where(is_used, left, 0), -1, {.keepdims = true}) * take(right, column, -2);
    };
    Tensor total = nth_term(0) + nth_term(1);
    for (const std::int64_t i : full_rows) {
      const Tensor weights = matrix_transpose(slice(left, i, i + 1, {.axis = -2}));
      total = where(expand_dims(arange(n), -1) == i, sum(weights * right, -2, {.keepdims = true}),
                    total);
    }
    return total;
  };
}

}  // namespace credence::detail
