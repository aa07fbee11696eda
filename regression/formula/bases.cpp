#include <algorithm>
#include <credence/regression/formula/bases.hpp>
#include <credence/tensor/operations.hpp>
#include <utility>

namespace credence::detail {

// Its rows are the centre, and the a and b of b[k] p[k] = (x - centre - a[k]) p[k-1] - b[k-1]
// p[k-2].
Tensor polynomial_recurrence(const Tensor& x, std::int64_t degree) {
  const Tensor centre = mean(x);
  const Tensor centred = x - centre;
  Tensors a{zeros({})};
  Tensors b{norm(ones_like(x))};
  Tensor before = zeros_like(x);
  Tensor latest = ones_like(x) / b[0];
  for (std::int64_t k = 1; k <= degree; ++k) {
    a.push_back(sum(centred * square(latest)));
    const Tensor next = ((centred - a.back()) * latest) - (b.back() * before);
    b.push_back(norm(next));
    before = std::exchange(latest, next / b.back());
  }
  return stack({full({degree + 1}, centre), stack(a), stack(b)});
}

Tensor orthogonal_polynomials(const Tensor& x, const Tensor& recurrence) {
  const Tensor centred = x - recurrence[0][0];
  const Tensor a = recurrence[1];
  const Tensor b = recurrence[2];
  Tensors columns{zeros_like(x), ones_like(x) / b[0]};
  for (std::int64_t k = 1; k < a.size(); ++k) {
    columns.push_back((((centred - a[k]) * columns[k]) - (b[k - 1] * columns[k - 1])) / b[k]);
  }
  return stack({columns.begin() + 2, columns.end()}, 1);
}

// By the recursion of Cox and de Boor, on the splines that are not 0 in each point's interval.
Tensor b_splines(const Tensor& x, const std::vector<double>& knots, int degree) {
  const std::int64_t count = std::ssize(knots) - degree - 1;
  const auto after = [&](double point) {
    return std::ranges::upper_bound(knots, point) - knots.begin();
  };
  const std::int64_t first = after(knots[degree]) - 1;
  const std::int64_t last = std::ranges::lower_bound(knots, knots[count]) - knots.begin() - 1;
  const std::vector<double> points = x.to_vector<double>();
  std::vector<double> basis(points.size() * count);
  for (std::int64_t row = 0; row < std::ssize(points); ++row) {
    const double point = points[row];
    const std::int64_t interval = std::clamp<std::int64_t>(after(point) - 1, first, last);
    double* const values = &basis[(row * count) + interval - degree];
    values[0] = 1;
    for (int order = 1; order <= degree; ++order) {
      double carried = 0;
      for (int i = 0; i < order; ++i) {
        const double right = knots[interval + i + 1];
        const double left = knots[interval + i + 1 - order];
        const double share = values[i] / (right - left);
        values[i] = carried + ((right - point) * share);
        carried = (point - left) * share;
      }
      values[order] = carried;
    }
  }
  return tensor(basis, {std::ssize(points), count});
}

PenalizedSpline::PenalizedSpline(const Tensor& x, std::int64_t size)
    : low_(min(x).item<double>()), high_(max(x).item<double>()), size_(size) {
  const Tensor basis = splines(x);
  // Coefficients are sums of sums of their second differences. Those in a line give a line.
  const Tensor place = expand_dims(arange(0., size), 1);
  const Tensor summing = maximum(place - arange(1., size - 1), 0);
  const Tensor lines = concatenate({ones_like(place), place}, 1);
  const auto [q, r] = qr(matmul(basis, lines));
  const Tensor trend =
      solve_triangular(r, matmul(matmul(transpose(q), basis), summing), {.lower = false});
  const Tensor bends = summing - matmul(lines, trend);
  const Tensor curves = matmul(basis, bends);
  const auto [variances, directions] = eigh(matmul(transpose(curves), curves) / x.size());
  mixing_ = matmul(bends, flip(directions, 1)) / sqrt(sum(variances));
}

Tensor PenalizedSpline::splines(const Tensor& x) const {
  const std::int64_t intervals = size_ - 3;
  const Tensor position = (x - low_) / (high_ - low_) * intervals;
  const Tensor inside = clip(position, 0, intervals);
  const std::vector<double> knots = arange(-3., size_ + 1).to_vector<double>();
  const Tensor quadratics = b_splines(inside, {knots.begin() + 1, knots.end() - 1}, 2);
  const Tensor slopes = pad(quadratics, 1, 0, {.axis = 1}) - pad(quadratics, 0, 1, {.axis = 1});
  return b_splines(inside, knots, 3) + (expand_dims(position - inside, 1) * slopes);
}

std::vector<double> PenalizedSpline::samples() const {
  return (*this)(low_ + ((high_ - low_) * tensor({0., 0.382, 1.}))).to_vector<double>();
}

Tensor PenalizedSpline::operator()(const Tensor& x) const { return matmul(splines(x), mixing_); }

}  // namespace credence::detail
