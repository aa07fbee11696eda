#include <algorithm>
#include <cmath>
#include <credence/distributions/spatial/car_determinant.hpp>
#include <credence/solvers/sparse/sparse_cholesky.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitive.hpp>
#include <numbers>

namespace credence::detail {
namespace {

constexpr double piece_width = 4;

void piece_kernel(const KernelCall& call) {
  const auto& determinant = call.payload<CarDeterminant>();
  double* out = call.write<double>();
  for (const double number : std::span(call.read<double>(0), call.input(0).size())) {
    const int piece = std::isnan(number) ? 0 : static_cast<int>(number);
    out = std::ranges::copy(determinant.coefficients(piece), out).out;
  }
}

// From the numbers of pieces to their coefficients.
constexpr Primitive piece_p{.name = "car_determinant_piece",
                            .infer = [](const InferCall& call) -> Types {
                              return {{call[0].shape + Shape{CarDeterminant::terms}}};
                            },
                            .kernel = piece_kernel,
                            .batch = batch_by_broadcasting};

// Clenshaw's recurrence.
Tensor chebyshev_series(const Tensor& coefficients, const Tensor& x) {
  const Tensors each = unstack(coefficients, -1);
  const Tensor twice = 2 * x;
  Tensor next = 0.0;
  Tensor after = 0.0;
  for (std::size_t k = each.size() - 1; k > 0; --k) {
    after = std::exchange(next, twice * next + (each[k] - after));
  }
  return x * next - after + each[0];
}

}  // namespace

// Near rho = 1 a component's last pivot would cancel. With that region r pinned, the matrix Q is
// well conditioned, and the determinant is det(Q) (1 - rho) (Q^-1 degrees)[r], in which nothing
// does. A bipartite component has the same determinant at -rho.
double CarDeterminant::smooth_part(double correlation) const {
  const Tensor rho = where(regions_.is_bipartite, std::abs(correlation), correlation);
  const SparseCholesky factor(regions_.pinned(-take(regions_.by_region(rho), regions_.from)));
  const Tensor lasts = take(factor.solve(regions_.degrees), regions_.last_regions);
  const Tensor mirrored = where(regions_.is_bipartite, std::log1p(std::abs(correlation)), 0);
  return (factor.logdet() + sum(log(lasts) - mirrored)).item<double>();
}

const std::array<double, CarDeterminant::terms>& CarDeterminant::coefficients(int number) const {
  Piece& piece = pieces_.at(number + last_piece);
  const std::scoped_lock lock(piece.mutex);
  if (piece.coefficients) return *piece.coefficients;
  std::array<double, terms> series{};
  double level = 0;  // is left out of the sums, to keep their rounding errors small
  for (int node = 0; node < terms; ++node) {
    const double angle = std::numbers::pi * (node + 0.5) / terms;
    const double value = smooth_part(std::tanh(piece_width * (number + (std::cos(angle) / 2)) / 2));
    if (node == 0) level = value;
    for (int k = 0; k < terms; ++k) series[k] += (value - level) * std::cos(k * angle) * 2 / terms;
  }
  series[0] = (series[0] / 2) + level;
  return piece.coefficients.emplace(series);
}

Tensor CarDeterminant::log_determinant(const Tensor& correlation) const {
  const Tensor rho = astype(correlation, DType::float64);
  const Tensor above = log1p(rho);
  const Tensor below = log1p(-rho);
  const Tensor place = clip((above - below) / piece_width, -last_piece, last_piece);
  const Tensor number = round(stop_gradient(place));
  const Tensor series = apply(piece_p, {number}, Payload{"regions", shared_from_this()});
  return chebyshev_series(series, 2 * (place - number)) + regions_.counts.size() * below +
         sum(regions_.is_bipartite) * above;
}

}  // namespace credence::detail
