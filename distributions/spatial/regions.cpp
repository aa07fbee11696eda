#include <algorithm>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/spatial/regions.hpp>
#include <credence/tensor/arrays/elements.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t most_regions = std::int64_t{1} << 26;

void require_regions(const char* owner, std::span<const double> ends, std::int64_t size) {
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const double end = ends[i];
    if (!(end >= 0 && end < static_cast<double>(size) && end == std::floor(end))) {
      fail<ValueError>(
          "{}: edges[{}, {}] is {}, which is out of range: it must be a whole number from 0 to "
          "{}.{}",
          owner, i / 2, i % 2, end, size - 1,
          end == static_cast<double>(size) ? " If the regions count from 1, subtract 1." : "");
    }
    if (i % 2 == 1 && end == ends[i - 1]) {
      fail<ValueError>("{}: edges[{}] joins region {} to itself.", owner, i / 2, end);
    }
  }
}

}  // namespace

SparseMatrix adjacency_of(const char* owner, const Tensor& edges,
                          std::optional<std::int64_t> size) {
  if (edges.ndim() != 2 || edges.shape(1) != 2) {
    fail<ShapeError>("{}: edges has shape {}, but must have a row of two regions for each edge.",
                     owner, edges.shape());
  }
  if (size ? *size < 1 || *size > most_regions : edges.size() == 0) {
    fail<ValueError>("{}: size is {}, but must be from 1 to 2^26.", owner, size.value_or(0));
  }
  const std::vector<double> ends = read_value(edges, owner).to_vector<double>();
  require_regions(owner, ends, size.value_or(most_regions));
  const std::int64_t count = size ? *size : static_cast<std::int64_t>(std::ranges::max(ends)) + 1;
  std::vector<std::int64_t> places;
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    const auto [low, high] = std::minmax(ends[i], ends[i + 1]);
    places.push_back((static_cast<std::int64_t>(low) * count) + static_cast<std::int64_t>(high));
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return {floor_divide(tensor(places), count), remainder(tensor(places), count), 1, {count, count}};
}

Regions::Regions(const SparseMatrix& adjacency)
    : size(adjacency.shape()[0]),
      from(adjacency.rows()),
      to(adjacency.columns()),
      degrees(scatter_add(zeros({size}), concatenate({from, to}), 1)),
      own_weights(maximum(degrees, 1)) {
  std::vector<std::vector<std::int64_t>> neighbours(size);
  const std::span<const std::int64_t> lows = from.data<std::int64_t>();
  const std::span<const std::int64_t> highs = to.data<std::int64_t>();
  for (std::size_t i = 0; i < lows.size(); ++i) {
    neighbours[lows[i]].push_back(highs[i]);
    neighbours[highs[i]].push_back(lows[i]);
  }
  // A breadth-first search from each component's last region, which gives neighbours opposite
  // sides.
  std::vector<std::int64_t> labels(size, -1);
  std::vector<bool> sides(size);
  std::vector<std::int64_t> lasts;
  std::vector<bool> two_sided;
  for (std::int64_t last = size - 1; last >= 0; --last) {
    if (labels[last] >= 0 || neighbours[last].empty()) continue;
    labels[last] = std::ssize(lasts);
    lasts.push_back(last);
    two_sided.push_back(true);
    std::vector<std::int64_t> queue{last};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const std::int64_t region = queue[next];
      for (const std::int64_t other : neighbours[region]) {
        if (std::exchange(labels[other], labels[last]) < 0) {
          sides[other] = !sides[region];
          queue.push_back(other);
        }
        if (sides[other] == sides[region]) two_sided.back() = false;
      }
    }
  }
  std::ranges::replace(labels, -1, std::ssize(lasts));
  components = tensor(labels);
  last_regions = tensor(lasts);
  is_bipartite = tensor(two_sided);
  counts = totals(ones({size}));
}

SparseMatrix Regions::matrix(const Tensor& diagonal, const Tensor& across) const {
  return {concatenate({arange(size), from, to}),
          concatenate({arange(size), to, from}),
          concatenate_last({diagonal, across, across}),
          {size, size}};
}

SparseMatrix Regions::pinned(const Tensor& across) const {
  return matrix(scatter_add(own_weights, last_regions, take(own_weights, last_regions)), across);
}

Tensor Regions::totals(const Tensor& x) const {
  return without_last(segment_sum(x, components, last_regions.size() + 1, -1));
}

Tensor Regions::by_region(const Tensor& x) const {
  return take(pad(x, 0, 1, {.axis = -1}), components, -1);
}

}  // namespace credence::detail
