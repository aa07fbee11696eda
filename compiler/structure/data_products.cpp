#include <algorithm>
#include <array>
#include <bit>
#include <credence/compiler/structure/data_products.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {
namespace {

// A lookup costs about as much as this many columns, or twice as many in a product of matrices.
constexpr std::int64_t columns_per_lookup = 4;
// With fewer rows, any product is a few vector instructions for each column.
constexpr std::int64_t fewest_product_rows = 16;
constexpr int most_lookups = 64;
constexpr std::int64_t dense_column = -1;

// Greedy colouring: gives each column the first lookup that none of its non-zero rows uses yet.
void assign_lookups_kernel(const KernelCall& call) {
  const std::int64_t rows = call.input(0).shape[0];
  const std::int64_t columns = call.input(0).shape[1];
  const std::int64_t fewest_columns = call.get<ToShape>().shape[0];
  const auto* matrix = call.read<double>(0);
  const std::span<std::int64_t> lookups(call.write<std::int64_t>(), columns);
  std::ranges::fill(lookups, dense_column);
  if (2 * std::count(matrix, matrix + (rows * columns), 0.0) < rows * columns) return;

  std::vector<std::vector<std::int64_t>> non_zero(columns);
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    if (matrix[i] != 0) non_zero[i % columns].push_back(i / columns);
  }
  std::vector<std::uint64_t> used(rows);
  std::array<std::int64_t, most_lookups> sizes{};
  for (std::int64_t j = 0; j < columns; ++j) {
    std::uint64_t taken = 0;
    for (const std::int64_t row : non_zero[j]) taken |= used[row];
    const int free = std::countr_one(taken);
    if (free == most_lookups || std::ssize(non_zero[j]) == rows) continue;
    for (const std::int64_t row : non_zero[j]) used[row] |= std::uint64_t{1} << free;
    lookups[j] = free;
    ++sizes.at(free);
  }
  std::int64_t saved = 0;
  for (const std::int64_t size : sizes) saved += size >= fewest_columns ? size : 0;
  for (std::int64_t& lookup : lookups) {
    if (lookup == dense_column) continue;
    if (sizes.at(lookup) < fewest_columns || 2 * saved < columns) lookup = dense_column;
  }
}

constexpr Primitive assign_lookups_p{
    .name = "assign_lookups",
    .infer = [](const InferCall& call) -> Types { return {{{call[0].shape[1]}, DType::int64}}; },
    .kernel = assign_lookups_kernel};

// `x` at the ascending `places` along an axis.
Tensor selected(const Tensor& x, const std::vector<std::int64_t>& places, int axis) {
  const bool is_run = places.back() - places.front() + 1 == std::ssize(places);
  if (is_run) return slice(x, places.front(), places.back() + 1, {.axis = axis});
  return take(x, tensor(places), axis);
}

std::optional<DataProduct> as_row_sums(const Node& node, const Tensor& x) {
  const std::vector<int>& axes = node.get<OnAxes>().axes;
  const std::optional<Producer> product = producer_of(x);
  if (axes.size() != 1 || x.ndim() != 2 || !product || !product->is(multiply_p)) {
    return std::nullopt;
  }
  const int side = is_data((*product)[0]) ? 0 : 1;
  const Tensor& matrix = (*product)[side];
  const Tensor& weights = (*product)[1 - side];
  const std::int64_t depth = x.shape(axes[0]);
  const int from_end = axes[0] - 2;
  if (!is_data(matrix) || matrix.shape() != x.shape() || weights.ndim() < -from_end ||
      weights.size() != depth || weights.shape(from_end) != depth) {
    return std::nullopt;
  }
  return DataProduct{axes[0] == 1 ? matrix : transpose(matrix), reshape(weights, {depth, 1})};
}

}  // namespace

std::optional<DataProduct> as_data_product(const Node& node, const Tensors& operands) {
  if (!node.is(sum_p) && !node.is(matmul_p)) return std::nullopt;
  if (operands[0].dtype() != DType::float64 || operands[0].size() == 0) return std::nullopt;
  std::optional<DataProduct> found;
  if (node.is(sum_p)) {
    found = as_row_sums(node, operands[0]);
  } else if (operands[0].ndim() == 2 && operands[1].ndim() == 2 &&
             is_data(operands[0]) != is_data(operands[1])) {
    const auto [left, right] = node.get<Transposed>();
    const auto turned = [&](int i, bool turn) {
      return turn ? transpose(operands[i]) : operands[i];
    };
    found = is_data(operands[0]) ? DataProduct{turned(0, left), turned(1, right)}
                                 : DataProduct{turned(1, !right), turned(0, !left), true};
  }
  return found && found->matrix.shape(0) >= fewest_product_rows ? found : std::nullopt;
}

std::optional<Tensor> product_by_lookups(const DataProduct& product, DataValues& data,
                                         FiniteTotal& finite, bool may_reorder) {
  const auto& [matrix, weights, is_transposed] = product;
  const std::int64_t fewest_columns = columns_per_lookup * (weights.shape(1) == 1 ? 1 : 2);
  if (matrix.shape(1) < fewest_columns) return std::nullopt;
  const Tensor lookups = data.decide(apply(assign_lookups_p, {matrix}, ToShape{{fewest_columns}}));
  std::map<std::int64_t, std::vector<std::int64_t>> columns;
  for (std::int64_t j = 0; j < lookups.size(); ++j) {
    columns[lookups.data<std::int64_t>()[j]].push_back(j);
  }
  if (columns.rbegin()->first == dense_column || (columns.size() > 1 && !may_reorder)) {
    return std::nullopt;
  }

  std::optional<Tensor> total;
  for (const auto& [lookup, places] : columns) {
    const Tensor block = selected(matrix, places, 1);
    const Tensor table = selected(weights, places, 0);
    Tensor term;
    if (lookup == dense_column) {
      term = matmul(block, table);
    } else {
      term = rows_at(table, argmax(block != 0, 1));
      const Tensor entries = sum(block, 1, {.keepdims = true});
      if (!data.holds(entries == 1)) term *= entries;
    }
    total = total ? *total + term : term;
  }
  finite.require(sum(weights));
  return is_transposed ? transpose(total.value()) : total.value();
}

}  // namespace credence::detail
