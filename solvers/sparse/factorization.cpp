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
#include <credence/tensor/indexing.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

// Works on one column at a time, spread out by row in `dense_`.
class ColumnSweep {
 public:
  explicit ColumnSweep(const FactorPattern& pattern)
      : pattern_(pattern), rows_(pattern.rows.data()), dense_(dense_column(pattern.size)) {}

  // Gives the first column whose pivot is no more than rounding error, if any.
  std::optional<int> factor(const double* a, double* l) {
    const double rounding = pattern_.size * std::numeric_limits<double>::epsilon();
    for (int j = 0; j < pattern_.size; ++j) {
      const auto [top, end] = spread(j, a);
      for (const auto [first, last] : pattern_.tails[j]) {
        const double across = l[first];
        for (int q = first; q < last; ++q) dense_[rows_[q]] -= l[q] * across;
      }
      if (!(dense_[j] > rounding * std::abs(a[top]))) return j;
      const double root = l[top] = std::sqrt(dense_[j]);
      for (int q = top + 1; q < end; ++q) l[q] = dense_[rows_[q]] / root;
    }
    return std::nullopt;
  }

  void product(const double* x, const double* y, double* out) {
    for (int j = 0; j < pattern_.size; ++j) {
      const Tail own = column(j);
      for (int q = own.first; q < own.end; ++q) dense_[rows_[q]] = 0;
      add_product(own, 1, x, y);
      for (const Tail tail : pattern_.tails[j]) add_product(tail, 1, x, y);
      for (int q = own.first; q < own.end; ++q) out[q] = dense_[rows_[q]];
    }
  }

  void solve_product(const double* l, const double* a, double* y) {
    for (int j = 0; j < pattern_.size; ++j) {
      const auto [top, end] = spread(j, a);
      for (const Tail tail : pattern_.tails[j]) add_product(tail, -1, l, y);
      y[top] = 0.5 * dense_[j] / l[top];
      for (int q = top + 1; q < end; ++q) y[q] = (dense_[rows_[q]] - (l[q] * y[top])) / l[top];
    }
  }

  void adjoint(const double* x, const double* c, double* out) {
    std::fill_n(out, pattern_.rows.size(), 0.0);
    for (int j = 0; j < pattern_.size; ++j) {
      add_adjoint(spread(j, c), 1, x, out);
      for (const Tail tail : pattern_.tails[j]) add_adjoint(tail, 1, x, out);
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
      for (const Tail tail : pattern_.tails[j]) add_adjoint(tail, -1, l, c);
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

  static double* dense_column(int size) {
    thread_local std::vector<double> column;  // kept, so that repeated calls do not allocate
    if (std::ssize(column) < size) column.resize(size);
    return column.data();
  }

  Tail column(int j) const { return {pattern_.starts[j], pattern_.starts[j + 1]}; }

  Tail spread(int j, const double* values) {
    const Tail own = column(j);
    for (int q = own.first; q < own.end; ++q) dense_[rows_[q]] = values[q];
    return own;
  }

  void add_product(Tail tail, double sign, const double* x, const double* y) {
    const double x_across = sign * x[tail.first];
    const double y_across = sign * y[tail.first];
    for (int q = tail.first; q < tail.end; ++q) {
      dense_[rows_[q]] += (x[q] * y_across) + (y[q] * x_across);
    }
  }

  void add_adjoint(Tail tail, double sign, const double* x, double* out) const {
    const double across = sign * x[tail.first];
    double total = 0;
    for (int q = tail.first; q < tail.end; ++q) {
      const double weight = dense_[rows_[q]];
      out[q] += weight * across;
      total += weight * x[q];
    }
    out[tail.first] += sign * total;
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

Payload as_attribute(const SharedPattern& pattern) { return {"pattern", pattern}; }

}  // namespace

Tensor sparse_factor(const SharedPattern& pattern, const Tensor& lower) {
  return apply(sparse_factor_p, {lower}, as_attribute(pattern));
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
