// A = L L' has the differential dA = P(L, dL), where P(X, Y) is X Y' + Y X' on the pattern. So the
// factor's tangent solves P(L, dL) = dA, and its gradient solves the adjoint equation. P, its
// adjoint and those two solves differentiate into each other, and each is one sweep over the
// columns that costs about two factorisations.
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <credence/solvers/sparse/factorization.hpp>
#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/arrays/elements.hpp>
#include <credence/tensor/arrays/vector_pairs.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/indexing.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

// Works on one column at a time, spread out by row in `dense_`. Tails with the same rows are
// combined in `packed_`, so that most of the arithmetic is on consecutive numbers.
class ColumnSweep {
 public:
  explicit ColumnSweep(const FactorPattern& pattern)
      : pattern_(pattern),
        rows_(pattern.rows.data()),
        dense_(work_space(2 * static_cast<std::size_t>(pattern.size))),
        packed_(dense_ + pattern.size) {}

  // Gives the first column whose pivot is no more than rounding error, if any.
  std::optional<int> factor(const double* a, double* l) {
    const double rounding = pattern_.size * std::numeric_limits<double>::epsilon();
    for (int j = 0; j < pattern_.size; ++j) {
      const auto [top, end] = spread(j, a);
      push_tails(pattern_.tails[j], -1, [l](int first, int q) { return l[first] * l[first + q]; });
      if (!(dense_[j] > rounding * std::abs(a[top]))) return j;
      const double root = l[top] = std::sqrt(dense_[j]);
      for (int q = top + 1; q < end; ++q) l[q] = dense_[rows_[q]] / root;
    }
    return std::nullopt;
  }

  void product(const double* x, const double* y, double* out) {
    for (int j = 0; j < pattern_.size; ++j) {
      const auto [top, end] = column(j);
      for (int q = top; q < end; ++q) dense_[rows_[q]] = (x[q] * y[top]) + (y[q] * x[top]);
      add_products(j, 1, x, y);
      for (int q = top; q < end; ++q) out[q] = dense_[rows_[q]];
    }
  }

  void solve_product(const double* l, const double* a, double* y) {
    for (int j = 0; j < pattern_.size; ++j) {
      const auto [top, end] = spread(j, a);
      add_products(j, -1, l, y);
      y[top] = 0.5 * dense_[j] / l[top];
      for (int q = top + 1; q < end; ++q) y[q] = (dense_[rows_[q]] - (l[q] * y[top])) / l[top];
    }
  }

  void adjoint(const double* x, const double* c, double* out) {
    std::fill_n(out, pattern_.rows.size(), 0.0);
    for (int j = 0; j < pattern_.size; ++j) {
      const auto [top, end] = spread(j, c);
      add_adjoints(std::array{Tail{top, end}}, 1, x, out);
      add_adjoints(pattern_.tails[j], 1, x, out);
    }
  }

  void solve_adjoint(const double* l, const double* g, double* c) {
    std::copy_n(g, pattern_.rows.size(), c);
    for (int j = pattern_.size - 1; j >= 0; --j) {
      const auto [top, end] = column(j);
      for (int q = top + 1; q < end; ++q) {
        c[q] /= l[top];
        c[top] -= c[q] * l[q];
      }
      c[top] /= 2 * l[top];
      spread(j, c);
      add_adjoints(pattern_.tails[j], -1, l, c);
    }
  }

  void solve_lower(const double* l, const double* b, double* x) {
    auto solution = copied(b, x);
    as_matrix(l).triangularView<Eigen::Lower>().solveInPlace(solution);
  }

  void solve_upper(const double* l, const double* b, double* x) {
    auto solution = copied(b, x);
    as_matrix(l).transpose().triangularView<Eigen::Upper>().solveInPlace(solution);
  }

 private:
  using Tail = FactorPattern::Tail;

  static double* work_space(std::size_t size) {
    thread_local std::vector<double> space;  // kept, so that repeated calls do not allocate
    if (space.size() < size) space.resize(size);
    return space.data();
  }

  std::pair<int, int> column(int j) const { return {pattern_.starts[j], pattern_.starts[j + 1]}; }

  std::pair<int, int> spread(int j, const double* values) {
    const auto [top, end] = column(j);
    for (int q = top; q < end; ++q) dense_[rows_[q]] = values[q];
    return {top, end};
  }

  // For each tail and each place q in it, adds `sign` times `term(tail.first, q)` to that row.
  template <class Term>
  void push_tails(std::span<const Tail> tails, double sign, Term term) {
    for (auto tail = tails.begin(); tail != tails.end();) {
      const int* rows = rows_ + tail->first;
      const int count = tail->end - tail->first;
      const auto stop = std::find_if_not(tail + 1, tails.end(), std::mem_fn(&Tail::repeats_rows));
      std::fill_n(packed_, count, 0.0);
      for (; stop - tail >= 4; tail += 4) {
        add_terms(packed_, count, term, tail[0].first, tail[1].first, tail[2].first, tail[3].first);
      }
      for (; tail != stop; ++tail) add_terms(packed_, count, term, tail->first);
      for (int q = 0; q < count; ++q) dense_[rows[q]] += sign * packed_[q];
    }
  }

  template <class Term, class... Firsts>
  [[gnu::noinline]] static void add_terms(double* __restrict totals, int count, Term term,
                                          Firsts... firsts) {
    for (int q = 0; q < count; ++q) totals[q] += (term(firsts, q) + ...);
  }

  void add_products(int j, double sign, const double* x, const double* y) {
    push_tails(pattern_.tails[j], sign, [x, y](int first, int q) {
      return (x[first + q] * y[first]) + (y[first + q] * x[first]);
    });
  }

  void add_adjoints(std::span<const Tail> tails, double sign, const double* x, double* out) {
    using Vector = Eigen::Map<const Eigen::VectorXd>;
    for (const auto [first, end, repeats_rows] : tails) {
      const int count = end - first;
      for (int q = 0; !repeats_rows && q < count; ++q) packed_[q] = sign * dense_[rows_[first + q]];
      const double across = x[first];
      for (int q = 0; q < count; ++q) out[first + q] += packed_[q] * across;
      out[first] += Vector(packed_, count).dot(Vector(x + first, count));
    }
  }

  Eigen::Map<Eigen::VectorXd> copied(const double* from, double* to) const {
    std::copy_n(from, pattern_.size, to);
    return {to, pattern_.size};
  }

  Eigen::Map<const Eigen::SparseMatrix<double>> as_matrix(const double* l) const {
    return {pattern_.size,          pattern_.size, std::ssize(pattern_.rows),
            pattern_.starts.data(), rows_,         l};
  }

  const FactorPattern& pattern_;
  const int* rows_;
  double* dense_;
  double* packed_;
};

// A linear map that a triangle defines. The order pairs each with its adjoint.
enum class FactorMap : std::uint8_t { product, adjoint, lower, upper };

constexpr FactorMap adjoint_of(FactorMap map) {
  return static_cast<FactorMap>(static_cast<unsigned>(map) ^ 1U);
}

Tensor apply_map(FactorMap map, const Call& call, const Tensor& triangle, const Tensor& x);
Tensor solve_map(FactorMap map, const Attributes& pattern, const Tensor& factor, const Tensor& b);

template <void (ColumnSweep::*sweep)(const double*, const double*, double*)>
void sweep_kernel(const KernelCall& call) {
  ColumnSweep columns(call.payload<FactorPattern>());
  for_each_vector_pair<double>(
      call, [&](const double* a, const double* b, double* out) { (columns.*sweep)(a, b, out); });
}

Types infer_sweep(const InferCall& call) { return vector_for_each_pair(call, call[1].shape[-1]); }

template <FactorMap map>
Tangents map_jvp(const JvpCall& call) {
  const Tangents& change = call.tangents;
  return {add_tangents(change[0] ? apply_map(map, call, *change[0], call.inputs[1]) : Tangent(),
                       change[1] ? apply_map(map, call, call.inputs[0], *change[1]) : Tangent())};
}

template <FactorMap map>
Tangents map_transpose(const TransposeCall& call) {
  const Tensor& upstream = call.cotangent();
  if (call.is_linear(1)) return {{}, apply_map(adjoint_of(map), call, call.constant(0), upstream)};
  const Tensor& other = call.constant(1);
  return {map == FactorMap::product ? apply_map(FactorMap::adjoint, call, other, upstream)
                                    : apply_map(FactorMap::adjoint, call, upstream, other),
          {}};
}

template <FactorMap map, auto sweep>
constexpr Primitive factor_map_p{
    .name = map == FactorMap::product ? "sparse_factor_product" : "sparse_factor_product_adjoint",
    .infer = infer_sweep,
    .kernel = sweep_kernel<sweep>,
    .jvp = map_jvp<map>,
    .transpose = map_transpose<map>,
    .batch = batch_by_broadcasting};

template <FactorMap map>
Tangents map_solve_jvp(const JvpCall& call) {
  const Tangent pushed =
      call.tangents[0] ? -apply_map(map, call, *call.tangents[0], call.outputs[0]) : Tangent();
  return {solve_map(map, call.attributes, call.inputs[0],
                    add_tangents(call.tangents[1], pushed).value())};
}

template <FactorMap map>
Tangents map_solve_transpose(const TransposeCall& call) {
  return {{}, solve_map(adjoint_of(map), call.attributes, call.constant(0), call.cotangent())};
}

template <FactorMap map, auto sweep>
constexpr Primitive factor_solve_p{
    .name = map < FactorMap::lower ? "sparse_factor_derivative" : "sparse_solve_triangular",
    .infer = infer_sweep,
    .kernel = sweep_kernel<sweep>,
    .jvp = map_solve_jvp<map>,
    .transpose = map_solve_transpose<map>,
    .batch = batch_by_broadcasting};

Tensor apply_map(FactorMap map, const Call& call, const Tensor& triangle, const Tensor& x) {
  if (map < FactorMap::lower) {
    return apply(map == FactorMap::product
                     ? factor_map_p<FactorMap::product, &ColumnSweep::product>
                     : factor_map_p<FactorMap::adjoint, &ColumnSweep::adjoint>,
                 {triangle, x}, call.attributes);
  }
  const auto& pattern = call.payload<FactorPattern>();
  const bool is_lower = map == FactorMap::lower;
  const Tensor terms = triangle * take(x, is_lower ? pattern.slot_columns : pattern.slot_rows, -1);
  return segment_sum(terms, is_lower ? pattern.slot_rows : pattern.slot_columns, pattern.size, -1);
}

Tensor solve_map(FactorMap map, const Attributes& pattern, const Tensor& factor, const Tensor& b) {
  constexpr std::array solves{&factor_solve_p<FactorMap::product, &ColumnSweep::solve_product>,
                              &factor_solve_p<FactorMap::adjoint, &ColumnSweep::solve_adjoint>,
                              &factor_solve_p<FactorMap::lower, &ColumnSweep::solve_lower>,
                              &factor_solve_p<FactorMap::upper, &ColumnSweep::solve_upper>};
  return apply(*solves[static_cast<std::size_t>(map)], {factor, b}, pattern);
}

void sparse_factor_kernel(const KernelCall& call) {
  const auto& pattern = call.payload<FactorPattern>();
  const std::int64_t slots = std::ssize(pattern.rows);
  ColumnSweep columns(pattern);
  for (std::int64_t start = 0; start < call.output().size(); start += slots) {
    const auto failed = columns.factor(call.read<double>(0) + start, call.write<double>() + start);
    if (!failed) continue;
    fail<DomainError>(
        "SparseCholesky: the matrix{} is not finite and positive definite, as the pivot of row {} "
        "shows. If it is only nearly singular, add a small multiple of the identity.",
        index_text(drop_last(call.output().shape, 1), start / slots),
        pattern.order.data<std::int64_t>()[*failed]);
  }
}

constexpr Primitive sparse_factor_p{.name = "sparse_cholesky",
                                    .infer = same_type,
                                    .kernel = sparse_factor_kernel,
                                    .jvp = [](const JvpCall& call) -> Tangents {
                                      return {solve_map(FactorMap::product, call.attributes,
                                                        call.outputs[0], call.tangents[0].value())};
                                    },
                                    .batch = batch_by_broadcasting};

void lower_triangle_kernel(const KernelCall& call) {
  const auto& pattern = call.payload<FactorPattern>();
  const std::span<const std::int64_t> rows = pattern.entry_rows.data<std::int64_t>();
  const std::span<const std::int64_t> columns = pattern.entry_columns.data<std::int64_t>();
  const std::span<const std::int64_t> slots = pattern.entry_slots.data<std::int64_t>();
  const std::span<const std::int64_t> places = pattern.places.data<std::int64_t>();
  const Shape batch = drop_last(call.output().shape, 1);
  thread_local std::vector<double> gaps;
  gaps.resize(std::max(gaps.size(), pattern.rows.size()));
  std::fill_n(call.write<double>(), call.output().size(), 0.0);
  for (std::int64_t member = 0; member < batch.element_count(); ++member) {
    const double* values = call.read<double>(0) + (member * slots.size());
    double* lower = call.write<double>() + (member * pattern.rows.size());
    for (const std::int64_t slot : slots) gaps[slot] = 0;
    for (std::size_t k = 0; k < slots.size(); ++k) {
      lower[slots[k]] += rows[k] == columns[k] ? values[k] : 0.5 * values[k];
      if (rows[k] != columns[k]) gaps[slots[k]] += rows[k] < columns[k] ? values[k] : -values[k];
    }
    const auto unit = [&](std::int64_t i) {
      return std::sqrt(std::abs(lower[pattern.starts[places[i]]]));
    };
    for (std::size_t k = 0; k < slots.size(); ++k) {
      const double gap = gaps[slots[k]];
      const double mean = lower[slots[k]];
      if (!(std::abs(gap) > 1e-3 * std::abs(mean))) continue;
      if (std::abs(gap) <= 1e-3 * unit(rows[k]) * unit(columns[k])) continue;
      const auto [row, column] = std::minmax(rows[k], columns[k]);
      fail<DomainError>(
          "SparseCholesky: the matrix{0} is not symmetric: entry [{1}, {2}] is {3:g}, but entry "
          "[{2}, {1}] is {4:g}.",
          index_text(batch, member), row, column, mean + (gap / 2), mean - (gap / 2));
    }
  }
}

// A `check` of symmetry would be an effect, and would keep a factor that nothing uses at work.
constexpr Primitive lower_triangle_p{
    .name = "sparse_lower_triangle",
    .infer = [](const InferCall& call) -> Types {
      return {{call[0].shape.with(-1, std::ssize(call.payload<FactorPattern>().rows))}};
    },
    .kernel = lower_triangle_kernel,
    .jvp = [](const JvpCall& call) -> Tangents {
      const auto& pattern = call.payload<FactorPattern>();
      const Tensor shares = where(pattern.entry_rows == pattern.entry_columns, 1.0, 0.5);
      return {segment_sum(call.tangents[0].value() * shares, pattern.entry_slots,
                          std::ssize(pattern.rows), -1)};
    },
    .batch = batch_by_broadcasting};

Payload as_attribute(const SharedPattern& pattern) { return {"pattern", pattern}; }

}  // namespace

Tensor sparse_factor(const SharedPattern& pattern, const Tensor& values) {
  const Attributes attribute = as_attribute(pattern);
  return apply(sparse_factor_p, {apply(lower_triangle_p, {values}, attribute)}, attribute);
}

Tensor solve_with_factor(const SharedPattern& pattern, const Tensor& factor, const Tensor& b,
                         bool transposed) {
  return solve_map(transposed ? FactorMap::upper : FactorMap::lower, as_attribute(pattern), factor,
                   b);
}

Tensor pull_back_factor(const SharedPattern& pattern, const Tensor& factor, const Tensor& slopes) {
  return solve_map(FactorMap::adjoint, as_attribute(pattern), factor, slopes);
}

}  // namespace credence::detail
