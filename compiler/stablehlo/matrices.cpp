#include <credence/autodiff/control/control_flow.hpp>
#include <credence/compiler/stablehlo/decompositions.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/products.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <limits>
#include <map>

namespace credence::detail::hlo {
namespace {

constexpr ReduceOptions kept{.keepdims = true};

double epsilon_of(DType dtype) {
  return dtype == DType::float32 ? std::numeric_limits<float>::epsilon()
                                 : std::numeric_limits<double>::epsilon();
}

Tensor mirrored(const Tensor& matrices) { return moveaxis(matrices, -1, -2); }

Tensor row_numbers(const Tensor& matrices) { return expand_dims(arange(matrices.shape(-2)), 1); }

// Row or column `k`, with its axis kept.
Tensor line(const Tensor& matrices, const Tensor& k, int axis) {
  return take(matrices, expand_dims(k, 0), axis);
}

// The power of two that brings `size` near 1, and rounds nothing.
Tensor power_of_two_for(const Tensor& size) {
  const int most = size.dtype() == DType::float32 ? 126 : 1022;
  return where(size > 0 && isfinite(size), pow(2.0, -clip(floor(log2(size)), -most, most)), 1);
}

// The state after `step(state, k)` for each k below `count`.
template <class State, class Step>
State repeat_steps(std::int64_t count, const State& first, const Step& step, bool reverse = false) {
  const auto body = [&](const State& state, const Tensor& k) {
    return std::pair(step(state, k), std::tuple());
  };
  return scan(body, first, arange(count), {.reverse = reverse}).carry;
}

// Gaussian elimination with partial pivoting, of rows that are scaled first.
struct LuFactors {
  explicit LuFactors(const Tensor& matrices)
      : scales(power_of_two_for(max(abs(matrices), -1, kept))) {
    const Tensor rows = row_numbers(matrices);
    const Tensor columns = arange(matrices.shape(-1));
    using State = std::tuple<Tensor, Tensor, Tensor>;
    const auto eliminate = [&](const State& state, const Tensor& k) {
      const auto& [before, old_order, old_sign] = state;
      const Tensor sizes = where(rows >= k, abs(line(before, k, -1)), -1);
      const Tensor best = min(where(sizes == max(sizes, -2, kept), rows, rows.size()), -2, kept);
      const Tensor chosen = where(best < rows.size(), best, k);  // a column with NaN has none
      const Tensor swap = where(rows == k, chosen, where(rows == chosen, k, rows));
      const Tensor a = take_along_axis(before, swap, -2);
      const Tensor pivot = line(line(a, k, -1), k, -2);
      const Tensor factors = line(a, k, -1) / where(pivot == 0, 1, pivot);
      const Tensor below = where(columns == k, factors, a - factors * line(a, k, -2));
      return State(where(rows > k && columns >= k, below, a), take_along_axis(old_order, swap, -2),
                   where(chosen == k, old_sign, -old_sign));
    };
    const State first(matrices * scales, broadcast_to(rows, scales.shape()),
                      ones(scales.shape().with(-2, 1), scales.dtype()));
    std::tie(lu, order, parity) = repeat_steps(rows.size(), first, eliminate);
  }

  // Whether a pivot is no more than `margin` times the rounding of the terms that cancelled in it.
  Tensor is_singular(double margin) const {
    const Tensor cancelled = sum(abs(tril(lu, -1) * mirrored(triu(lu, 1))), -1);
    const Tensor pivots = diagonal(lu);
    return any(isfinite(pivots) && abs(pivots) <= 4 * margin * epsilon_of(lu.dtype()) * cancelled,
               -1);
  }

  // So near the limit that another order of rounding may decide otherwise.
  Tensor is_doubtful() const { return is_singular(64); }

  Tensor scales;
  Tensor lu;
  Tensor order;
  Tensor parity;
};

Tensors solve_by_elimination(const Node& node, const Tensors& operands, DType widest) {
  const Tensor& given = operands[1];
  const Shape batch =
      broadcast_for("solve", drop_last(operands[0].shape(), 2), drop_last(given.shape(), 2));
  const Tensor b = broadcast_to(astype(given, widest), batch + given.shape().last(2));
  if (b.size() == 0) return {astype(b, given.dtype())};
  const LuFactors factors(astype(operands[0], widest));
  const Tensor is_regular = !factors.is_doubtful();
  check(is_regular, is_regular, "solve: the matrix", "is singular.");
  const Tensor order = broadcast_to(factors.order, b.shape().with(-1, 1));
  const Tensor lower = tril(factors.lu, -1) + eye(b.shape(-2), widest);
  const Tensor half = solve_triangular(lower, take_along_axis(b * factors.scales, order, -2));
  Tensor x = solve_triangular(factors.lu, half, {.lower = false});
  if (solves_for_cotangent(*node.primitive)) x = where(all(b == 0, -2, kept), 0, x);
  return {astype(x, given.dtype())};
}

Tensors slogdet_by_elimination(const Node& /*node*/, const Tensors& operands, DType widest) {
  const Tensor& matrices = operands[0];
  const Shape batch = drop_last(matrices.shape(), 2);
  if (matrices.size() == 0) return {ones(batch, matrices.dtype()), zeros(batch, matrices.dtype())};
  const LuFactors factors(astype(matrices, widest));
  const Tensor is_singular = factors.is_singular(1);
  const Tensor is_clear = is_singular || !factors.is_doubtful();
  check(is_clear, is_clear, "slogdet: the matrix", "is all but singular.");
  const Tensor pivots = diagonal(factors.lu);
  const Tensor size = sum(log(abs(pivots)) - log(squeeze(factors.scales, -1)), -1);
  const Tensor sign =
      reshape(factors.parity, batch) * astype(1 - 2 * remainder(sum(pivots < 0, -1), 2), widest);
  return {astype(where(is_singular, 0, where(isnan(size), size, sign)), matrices.dtype()),
          astype(where(is_singular, -infinity, size), matrices.dtype())};
}

// Householder's reflections.
Tensors qr_by_reflections(const Node& /*node*/, const Tensors& operands, DType widest) {
  const DType dtype = operands[0].dtype();
  const Shape shape = operands[0].shape();
  const std::int64_t rank = std::min(shape[-2], shape[-1]);
  if (shape.element_count() == 0) {
    return {zeros(shape.with(-1, rank), dtype), zeros(shape.with(-2, rank), dtype)};
  }
  const Tensor matrices = astype(operands[0], widest);
  const Tensor rows = row_numbers(matrices);
  const Tensor scales = power_of_two_for(max(abs(matrices), -2, kept));
  const auto reflected = [](const Tensor& a, const Tensor& v) {
    return a - 2 * v * sum(v * a, -2, kept);
  };
  const auto reduce = [&](const Tensor& a, const Tensor& k) {
    const Tensor column = line(a, k, -1);
    const Tensor head = line(column, k, -2);
    const Tensor tail = where(rows > k, column, 0);
    const Tensor rest = sum(square(tail), -2, kept);
    const Tensor lead = head + where(head < 0, -1, 1) * sqrt(square(head) + rest);
    const Tensor v = where(rest == 0, 0, where(rows == k, lead, tail) / sqrt(square(lead) + rest));
    return std::pair(reflected(a, v), v);
  };
  const auto [upper, normals] = scan(reduce, matrices * scales, arange(rank));
  const Tensor thin = broadcast_to(astype(rows == arange(rank), widest), shape.with(-1, rank));
  const Tensor q = repeat_steps(
      rank, thin,
      [&, &all = normals](const Tensor& a, const Tensor& k) { return reflected(a, take(all, k)); },
      true);
  const Tensor r = slice(upper, 0, rank, {.axis = -2}) / scales;
  const Tensor signs = astype(where(diagonal(r) < 0, -1, 1), widest);
  return {astype(q * expand_dims(signs, -2), dtype),
          astype(triu(r * expand_dims(signs, -1)), dtype)};
}

// A matrix and the rows of its eigenvectors so far.
using Rotated = std::pair<Tensor, Tensor>;

// Jacobi's rotations, at once for all the pairs of indices whose sum is `round` modulo the size.
Rotated rotate_pairs(const Rotated& state, const Tensor& round) {
  const Tensor& a = state.first;
  const Tensor own = arange(a.shape(-1));
  const Tensor partner = remainder(round - own, own.size());
  const Tensor is_pair = row_numbers(a) != own && expand_dims(partner, 1) == own;
  const Tensor entry = sum(where(is_pair, a, 0), -1);
  const Tensor off = entry + take(entry, partner, -1);
  const Tensor gap = take(diagonal(a), partner, -1) - diagonal(a);
  const Tensor slope = off / (abs(gap) + hypot(gap, off));
  const Tensor tangent =
      where(off == 0, 0, where(gap > 0 || (gap == 0 && own < partner), slope, -slope));
  const Tensor cosine = 1 / sqrt(1 + square(tangent));
  const auto rotated = [&](const Tensor& x, int axis) {
    const int other = -3 - axis;
    return expand_dims(cosine, other) * x -
           expand_dims(tangent * cosine, other) * take(x, partner, axis);
  };
  return {where(is_pair, 0, rotated(rotated(a, -2), -1)), rotated(state.second, -2)};
}

Tensors eigh_by_rotations(const Node& /*node*/, const Tensors& operands, DType widest) {
  const DType dtype = operands[0].dtype();
  const Tensor matrices = astype(operands[0], widest);
  if (matrices.size() == 0) return {zeros(drop_last(matrices.shape(), 1), dtype), operands[0]};
  check_symmetric(matrices, dtype == DType::float32 ? 1e-6 : 2e-15);
  const Tensor scale = power_of_two_for(max(abs(matrices), {-2, -1}, kept));
  const Tensor identity = eye(matrices.shape(-1), widest);
  // The largest entry was near 1.
  const auto is_unfinished = [&](const Tensor& a) {
    return any(where(identity == 0, abs(a), 0) > epsilon_of(widest) / 16);
  };
  // The convergence is quadratic, and takes about ten sweeps.
  constexpr int most_sweeps = 60;
  using Sweeps = std::pair<Rotated, Tensor>;
  const Tensor scaled = matrices * scale;
  const auto [a, rows] =
      while_loop(
          [&](const Sweeps& s) { return s.second < most_sweeps && is_unfinished(s.first.first); },
          [&](const Sweeps& s) {
            return Sweeps(repeat_steps(identity.shape(0), s.first, rotate_pairs), s.second + 1);
          },
          Sweeps({0.5 * (scaled + mirrored(scaled)), broadcast_to(identity, matrices.shape())},
                 zeros({}, DType::int64)))
          .first;
  const Tensor has_converged = !is_unfinished(a);
  check(has_converged, has_converged, "eigh: the iteration", "must converge.");
  const Tensor values = diagonal(a) / squeeze(scale, -1);
  const Tensor order = argsort(values, -1);
  const Tensor vectors = take_along_axis(rows, expand_dims(order, -1), -2);
  const Tensor largest = take_along_axis(vectors, expand_dims(argmax(abs(vectors), -1), -1), -1);
  return {astype(take_along_axis(values, order, -1), dtype),
          astype(mirrored(where(largest < 0, -vectors, vectors)), dtype)};
}

Tensors resolved_tangent(const Node& /*node*/, const Tensors& operands, DType /*widest*/) {
  check(!(abs(operands[1]) > operands[2]), operands[1], "eigh: the error of a derivative",
        "must be small.");
  Shape shape;
  for (const Tensor& x : operands) shape = broadcast_for("eigh", shape, x.shape());
  return {broadcast_to(operands[0], shape)};
}

}  // namespace

void check_symmetric(const Tensor& matrices, double noise) {
  if (matrices.size() == 0) return;
  const Tensor units = sqrt(abs(diagonal(matrices)));
  const Tensor sizes = maximum(expand_dims(units, -1) * expand_dims(units, -2), abs(matrices));
  const Tensor allowed = maximum(1e-3 * sizes, noise * max(abs(matrices), {-2, -1}, kept));
  check(isfinite(matrices) && abs(matrices - mirrored(matrices)) <= 0.99 * allowed, matrices,
        "the matrix", "must be finite and symmetric.");
}

Decomposition matrix_decomposition(const Node& node) {
  static const std::map<std::string_view, Decomposition> table{
      {"eigenvectors", [](const Node&, const Tensors& x, DType) { return Tensors{x[2]}; }},
      {"eigh", eigh_by_rotations},
      {"qr", qr_by_reflections},
      {"resolved", resolved_tangent},
      {"slogdet", slogdet_by_elimination},
      {"solve", solve_by_elimination}};
  const auto found = table.find(node.primitive->name);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace credence::detail::hlo
