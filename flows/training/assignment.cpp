#include <algorithm>
#include <credence/flows/training/assignment.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numeric>

namespace credence::detail {

// Shortest augmenting paths (Jonker and Volgenant 1987). Each row in turn finds the nearest free
// column by Dijkstra's method, on costs that the columns' prices keep from being negative.
Tensor cheapest_assignment(const Tensor& costs) {
  check(isfinite(costs), costs, "the squared distance", "must be finite.");
  const Tensor wide = astype(costs, DType::float64);
  const std::int64_t n = costs.shape(0);
  const auto cost = [all = wide.data<double>(), n](std::int64_t row, std::int64_t column) {
    return all[(row * n) + column];
  };
  constexpr std::int64_t nobody = -1;
  std::vector<double> prices = min(wide, 0).to_vector<double>();
  std::vector<std::int64_t> column_of(n, nobody);
  std::vector<std::int64_t> row_of(n, nobody);
  std::vector<std::int64_t> reached_from(n);
  std::vector<std::int64_t> columns(n);  // the first `settled` have their distances
  std::vector<double> distances(n);
  for (std::int64_t start = 0; start < n; ++start) {
    std::iota(columns.begin(), columns.end(), 0);
    std::ranges::fill(distances, infinity);
    std::int64_t settled = 0;
    std::int64_t end = nobody;
    double so_far = 0;
    for (std::int64_t row = start; row != nobody; row = row_of[end]) {
      if (row != start) so_far = distances[end] - cost(row, end) + prices[end];
      std::int64_t nearest = settled;
      double least = infinity;
      for (std::int64_t k = settled; k < n; ++k) {
        const std::int64_t column = columns[k];
        if (const double through = so_far + cost(row, column) - prices[column];
            through < distances[column]) {
          distances[column] = through;
          reached_from[column] = row;
        }
        if (distances[column] < least) std::tie(least, nearest) = std::pair(distances[column], k);
      }
      end = columns[nearest];
      std::swap(columns[nearest], columns[settled++]);
    }
    for (std::int64_t k = 0; k < settled; ++k) {
      prices[columns[k]] += distances[columns[k]] - distances[end];
    }
    while (end != nobody) {
      const std::int64_t row = row_of[end] = reached_from[end];
      std::swap(end, column_of[row]);
    }
  }
  return tensor(column_of);
}

}  // namespace credence::detail
