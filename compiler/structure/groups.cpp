#include <Eigen/Core>
#include <bit>
#include <credence/compiler/structure/groups.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <numeric>

namespace credence::detail {
namespace {

using Rows = std::span<const std::int64_t>;

// A batch of this many rows of the widest data still fits in an L2 cache.
constexpr std::int64_t batch_rows = 128;

// Calls `visit(group, rows)` for each group below `count`, whose rows keep their order.
template <class Visit>
void for_each_group(const KernelCall& call, std::int64_t count, const Visit& visit) {
  const Rows index(call.read<std::int64_t>(0), call.input(0).size());
  std::vector<std::int64_t> starts(count + 1);
  for (const std::int64_t group : index) ++starts[group];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::int64_t> order(index.size());
  for (std::int64_t row = std::ssize(index); row-- > 0;) order[--starts[index[row]]] = row;
  for (std::int64_t group = 0; group < count; ++group) {
    visit(group, Rows(order).subspan(starts[group], starts[group + 1] - starts[group]));
  }
}

// Among equals it is the middle row, since sorted data has its outliers at the ends.
void heaviest_kernel(const KernelCall& call) {
  const auto* weights = call.read<double>(1);
  for_each_group(call, call.output().size(), [&](std::int64_t group, Rows rows) {
    std::int64_t best = rows.empty() ? 0 : rows[rows.size() / 2];
    for (const std::int64_t row : rows) {
      if (weights[row] > weights[best]) best = row;
    }
    call.write<std::int64_t>()[group] = best;
  });
}

constexpr Primitive heaviest_rows_p{.name = "heaviest_rows",
                                    .infer = [](const InferCall& call) -> Types {
                                      return {{call.get<ToShape>().shape, DType::int64}};
                                    },
                                    .kernel = heaviest_kernel};

// Folds the first `count` rows of `batch` into the upper triangle `r`, by a Householder reflection
// for each row of that. What it leaves in the later columns of `batch` is orthogonal to the
// earlier.
void absorb_rows(Eigen::MatrixXd& r, Eigen::Ref<Eigen::MatrixXd> batch, Eigen::Index count) {
  for (Eigen::Index j = 0; j < r.rows(); ++j) {
    auto tail = batch.col(j).head(count);
    const double below = tail.squaredNorm();
    if (below <= std::numeric_limits<double>::min()) continue;
    const double top = r(j, j);
    r(j, j) = -std::copysign(std::sqrt((top * top) + below), top);
    tail /= top - r(j, j);
    const double tau = (r(j, j) - top) / r(j, j);
    for (Eigen::Index k = j + 1; k < r.cols(); ++k) {
      auto other = batch.col(k).head(count);
      const double step = tau * (r(j, k) + tail.dot(other));
      r(j, k) -= step;
      other -= step * tail;
    }
  }
}

// Takes the rows a batch at a time: first against their group's columns, then against the shared.
class BatchedQr {
 public:
  explicit BatchedQr(const KernelCall& call)
      : call_(call), own_(call.output().shape[0]), width_(call.output().shape[1]) {}

  void run() {
    const std::int64_t groups = call_.output().shape[2];
    std::vector<std::int64_t> kept;
    for (std::int64_t row = 0; row < call_.input(0).size(); ++row) {
      if (call_.read<std::int64_t>(0)[row] < groups) kept.push_back(row);
    }
    const Row overall = scales_of(kept);
    for_each_group(call_, groups, [&](std::int64_t group, Rows rows) {
      Row scales = overall;
      scales.head(own_) = scales_of(rows).head(own_);
      store(reduce(rows, scales), scales, call_.write<double>(0) + group, groups);
    });
    store(shared_, overall.tail(width_ - own_), call_.write<double>(1), 1);
  }

 private:
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

  // Powers of two scale exactly, and keep squares within range.
  Row scales_of(Rows rows) {
    Row scales = Row::Zero(width_);
    for (const std::int64_t row : rows) scales = scales.max(read(row).abs());
    for (double& x : scales) x = std::isnormal(x) ? std::ldexp(1.0, std::ilogb(x)) : 1;
    return scales;
  }

  Eigen::MatrixXd reduce(Rows rows, const Row& scales) {
    Eigen::MatrixXd r = Eigen::MatrixXd::Zero(own_, width_);
    for (std::int64_t first = 0; first < std::ssize(rows); first += batch_rows) {
      const std::int64_t count = std::min(batch_rows, std::ssize(rows) - first);
      for (std::int64_t i = 0; i < count; ++i) batch_.row(i) = read(rows[first + i]) / scales;
      absorb_rows(r, batch_, count);
      absorb_rows(shared_, batch_.rightCols(width_ - own_), count);
    }
    return r;
  }

  static void store(const Eigen::MatrixXd& r, const Row& scales, double* to, std::int64_t stride) {
    for (Eigen::Index i = 0; i < r.rows(); ++i) {
      for (Eigen::Index j = 0; j < r.cols(); ++j) {
        to[((i * r.cols()) + j) * stride] = r(i, j) * scales[j];
      }
    }
  }

  const Row& read(std::int64_t row) {
    double* next = row_.data() + 1;
    for (int block = 1; block < call_.input_types.size(); ++block) {
      const std::int64_t columns = call_.input(block).shape[1];
      next = std::copy_n(call_.read<double>(block) + (row * columns), columns, next);
    }
    return row_;
  }

  const KernelCall& call_;
  std::int64_t own_;
  std::int64_t width_;
  Row row_ = Row::Ones(width_);
  Eigen::MatrixXd batch_{batch_rows, width_};
  Eigen::MatrixXd shared_ = Eigen::MatrixXd::Zero(width_ - own_, width_ - own_);
};

constexpr Primitive reduce_rows_p{.name = "reduce_rows",
                                  .infer = [](const InferCall& call) -> Types {
                                    const Shape& own = call.get<ToShape>().shape;
                                    return {Type{own}, Type{{own[1] - own[0], own[1] - own[0]}}};
                                  },
                                  .kernel = [](const KernelCall& call) { BatchedQr(call).run(); }};

// Counts within an eighth of each other mostly become the same.
std::int64_t rounded_count(std::int64_t count) {
  const auto unit = std::max<std::int64_t>(
      8, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)) / 8));
  return (count + unit - 1) / unit * unit;
}

// Numbers the rows by their bytes, in the order of first appearance. With too many, the count is 0.
void distinct_kernel(const KernelCall& call) {
  const std::int64_t rows = call.output().size();
  const std::int64_t most = call.get<ToShape>().shape[0];
  std::vector<std::size_t> widths;
  for (const Type* key : call.input_types) widths.push_back(key->bytes() / rows);
  const auto bytes = [&](int key, std::int64_t row) {
    return std::string_view(call.read<char>(key) + (row * widths[key]), widths[key]);
  };
  const auto are_equal = [&](std::int64_t a, std::int64_t b) {
    int key = 0;
    while (key < std::ssize(widths) && bytes(key, a) == bytes(key, b)) ++key;
    return key == std::ssize(widths);
  };
  auto* groups = call.write<std::int64_t>(0);
  std::fill_n(groups, rows, 0);
  std::vector<std::int64_t> first_rows(std::bit_ceil(2 * static_cast<std::size_t>(most + 1)), -1);
  std::int64_t count = 0;
  for (std::int64_t row = 0; row < rows && count <= most; ++row) {
    std::size_t slot = 0;
    for (int key = 0; key < std::ssize(widths); ++key) {
      slot = (31 * slot) + std::hash<std::string_view>()(bytes(key, row));
    }
    slot %= first_rows.size();
    while (first_rows[slot] >= 0 && !are_equal(first_rows[slot], row)) {
      slot = (slot + 1) % first_rows.size();
    }
    groups[row] = first_rows[slot] < 0 ? count++ : groups[first_rows[slot]];
    first_rows[slot] = row;
  }
  *call.write<std::int64_t>(1) = rounded_count(count) <= most ? rounded_count(count) : 0;
}

constexpr Primitive distinct_rows_p{.name = "distinct_rows",
                                    .infer = [](const InferCall& call) -> Types {
                                      return {{{call[0].shape[0]}, DType::int64},
                                              {{}, DType::int64}};
                                    },
                                    .kernel = distinct_kernel};

void segment_kernel(const KernelCall& call) {
  const std::int64_t length = call.output().shape[0];
  const std::int64_t columns = call.output().shape[1];
  std::fill_n(call.write<std::int64_t>(0), length * columns, 0);
  std::fill_n(call.write<bool>(1), length * columns, false);
  std::int64_t column = 0;
  const auto place = [&](std::int64_t /*group*/, Rows rows) {
    for (std::int64_t first = 0; first < std::ssize(rows); first += length, ++column) {
      for (std::int64_t i = 0; i < length; ++i) {
        const bool inside = first + i < std::ssize(rows);
        call.write<std::int64_t>(0)[(i * columns) + column] = rows[inside ? first + i : first];
        call.write<bool>(1)[(i * columns) + column] = inside;
      }
    }
  };
  for_each_group(call, columns - (call.input(0).size() / length), place);
}

constexpr Primitive segment_rows_p{.name = "segment_rows",
                                   .infer = [](const InferCall& call) -> Types {
                                     const Shape& shape = call.get<ToShape>().shape;
                                     return {{shape, DType::int64}, {shape, DType::boolean}};
                                   },
                                   .kernel = segment_kernel};

}  // namespace

std::optional<Grouping> distinct_rows(const Tensors& keys, std::int64_t most, DataValues& data) {
  if (most < rounded_count(1)) return std::nullopt;
  const Tensors results = apply_all(distinct_rows_p, keys, ToShape{{most}});
  const auto count = data.decide(results[1]).item<std::int64_t>();
  return count > 0 ? std::optional(Grouping{results[0], count}) : std::nullopt;
}

Tensor heaviest_rows(const Grouping& grouping, const Tensor& weights) {
  return apply(heaviest_rows_p, {grouping.index, weights}, ToShape{{grouping.count}});
}

Tensor sums_by_group(const Grouping& grouping, const Tensor& columns) {
  const Tensor all = apply(scatter_p, {columns, reshape(grouping.index, {-1, 1})},
                           ScatterInto{0, {grouping.count + 1, columns.shape(1)}});
  return transpose(slice(all, 0, grouping.count));
}

TriangularFactors reduce_rows(const Grouping& grouping, const Tensors& blocks, std::int64_t own) {
  std::int64_t width = 1;
  for (const Tensor& block : blocks) width += block.shape(1);
  const Tensors results = apply_all(reduce_rows_p, joined(Tensors{grouping.index}, blocks),
                                    ToShape{{own, width, grouping.count}});
  return {results[0], results[1]};
}

Segments segment_rows(const Grouping& grouping, std::int64_t length) {
  // Enough for any index, so that new data needs no new code.
  const std::int64_t columns = (grouping.index.size() / length) + grouping.count;
  const Tensors results =
      apply_all(segment_rows_p, Tensors{grouping.index}, ToShape{{length, columns}});
  return {results[0], results[1]};
}

}  // namespace credence::detail
