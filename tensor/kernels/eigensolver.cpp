#include <algorithm>
#include <cmath>
#include <credence/tensor/kernels/eigensolver.hpp>
#include <limits>
#include <numeric>
#include <vector>

namespace credence::detail {
namespace {

using Size = std::int64_t;

// Two or three suffice for nearly every eigenvalue.
constexpr Size most_sweeps_each = 30;

// The results are the same for any number of `lanes`. That must be what a register holds, since
// wider vectors pass through memory at every operation.
template <Size lanes>
class Eigensolver {
 public:
  bool load(Size n, const double* matrix) {
    n_ = n;
    width_ = (n + lanes - 1) / lanes;
    rows_.assign(((2 * n) + 1) * width_, Lanes{});
    diagonal_.assign(n, 0);
    beside_.assign(n, 0);
    betas_.assign(n, 0);
    double largest = 0;
    for (Size j = 0; j < n; ++j) {
      for (Size i = j; i < n; ++i) {
        if (!std::isfinite(matrix[(j * n) + i])) return false;
        largest = std::max(largest, std::abs(matrix[(j * n) + i]));
      }
    }
    // A power of two scales exactly, and keeps squares within range.
    unit_ = largest > 0 ? std::ldexp(1.0, std::max(std::ilogb(largest), -1022)) : 1;
    const double scale = 1 / unit_;
    for (Size j = 0; j < n; ++j) {
      for (Size i = j; i < n; ++i) entries(i)[j] = entries(j)[i] = matrix[(j * n) + i] * scale;
    }
    return true;
  }

  [[gnu::always_inline]] bool solve() {
    for (Size k = 0; k < n_; ++k) reduce_row(k);
    multiply_reflections();
    Size sweeps = 0;
    for (Size first = 0; first < n_;) {
      Size last = first;
      while (last + 1 < n_ && !is_negligible(last)) ++last;
      if (last == first) {
        ++first;
      } else {
        if (++sweeps > most_sweeps_each * n_) return false;
        sweep(first, last);
      }
    }
    return true;
  }

  void store(double* matrix, double* values) {
    order_.resize(n_);
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](Size i) { return std::pair(diagonal_[i], i); });
    for (Size j = 0; j < n_; ++j) {
      values[j] = diagonal_[order_[j]] * unit_;
      std::copy_n(entries(order_[j]), n_, matrix + (j * n_));
    }
  }

 private:
  using Vector [[gnu::vector_size(lanes * sizeof(double))]] = double;
  struct alignas(lanes * sizeof(double)) Lanes {
    Vector all;
  };

  // The first n rows are the matrix, the next n are Q, and the last is work space.
  Lanes* row(Size i) { return rows_.data() + (i * width_); }
  double* entries(Size i) { return reinterpret_cast<double*>(row(i)); }

  // Row k of the reflection, times the rows after k of the matrix that starts at row `first`.
  [[gnu::always_inline]] void combine_rows(Size k, Size first) {
    const double* v = entries(k);
    for (Size part = (k + 1) / lanes; part < width_; ++part) {
      Vector even{};
      Vector odd{};
      Size j = k + 1;
      for (; j + 1 < n_; j += 2) {
        even += v[j] * row(first + j)[part].all;
        odd += v[j + 1] * row(first + j + 1)[part].all;
      }
      if (j < n_) even += v[j] * row(first + j)[part].all;
      row(2 * n_)[part].all = betas_[k] * (even + odd);
    }
  }

  // Makes row k tridiagonal by the reflection I - beta v v', and leaves v in its place.
  [[gnu::always_inline]] void reduce_row(Size k) {
    double* v = entries(k);
    diagonal_[k] = v[k];
    if (k + 1 == n_) return;
    const double head = beside_[k] = v[k + 1];
    const double tail = std::inner_product(v + k + 2, v + n_, v + k + 2, 0.0);
    if (tail < 1e-290) return;
    beside_[k] = -std::copysign(std::sqrt((head * head) + tail), head);
    std::fill_n(v, k + 1, 0);
    v[k + 1] -= beside_[k];
    betas_[k] = -1 / (beside_[k] * v[k + 1]);

    combine_rows(k, 0);
    double* w = entries(2 * n_);
    const double along = 0.5 * betas_[k] * std::inner_product(v + k + 1, v + n_, w + k + 1, 0.0);
    const Size start = (k + 1) / lanes;
    for (Size part = start; part < width_; ++part) {
      row(2 * n_)[part].all -= along * row(k)[part].all;
    }
    for (Size part = start; part < width_; ++part) {
      const Vector v_part = row(k)[part].all;
      const Vector w_part = row(2 * n_)[part].all;
      for (Size j = k + 1; j < n_; ++j) row(j)[part].all -= (v[j] * w_part) + (w[j] * v_part);
    }
  }

  // Leaves the transpose of their product Q in the first rows.
  [[gnu::always_inline]] void multiply_reflections() {
    for (Size i = 0; i < n_; ++i) entries(n_ + i)[i] = 1;
    for (Size k = n_ - 1; k >= 0; --k) {
      if (betas_[k] == 0) continue;
      combine_rows(k, n_);
      const double* v = entries(k);
      for (Size part = (k + 1) / lanes; part < width_; ++part) {
        const Vector change = row(2 * n_)[part].all;
        for (Size j = k + 1; j < n_; ++j) row(n_ + j)[part].all -= v[j] * change;
      }
    }
    for (Size i = 0; i < n_; ++i) {
      for (Size j = 0; j < n_; ++j) entries(i)[j] = entries(n_ + j)[i];
    }
  }

  bool is_negligible(Size i) const {
    constexpr double epsilon = std::numeric_limits<double>::epsilon() / 2;
    const double size = std::abs(diagonal_[i]) + std::abs(diagonal_[i + 1]);
    return beside_[i] * beside_[i] <= epsilon * epsilon * size * std::max(size, 1e-2);
  }

  // One QL step with Wilkinson's shift, which chases a bulge from row `last` up to `first`.
  [[gnu::always_inline]] void sweep(Size first, Size last) {
    double* d = diagonal_.data();
    double* e = beside_.data();
    const double half_gap = (d[first + 1] - d[first]) / 2;
    const double spread = std::copysign(length(half_gap, e[first]), half_gap);
    double g = d[last] - d[first] + (e[first] * (e[first] / (half_gap + spread)));
    double sine = 1;
    double cosine = 1;
    double moved = 0;
    for (Size i = last - 1; i >= first; --i) {
      const double f = sine * e[i];
      const double b = cosine * e[i];
      const double r = e[i + 1] = length(f, g);
      if (r == 0) {  // the matrix has split here
        d[i + 1] -= moved;
        e[last] = 0;
        return;
      }
      sine = f / r;
      cosine = g / r;
      const double below = d[i + 1] - moved;
      const double t = ((d[i] - below) * sine) + (2 * b * cosine);
      moved = sine * t;
      d[i + 1] = below + moved;
      g = (cosine * t) - b;
      Lanes* upper = row(i);
      Lanes* lower = row(i + 1);
      for (Size part = 0, count = width_; part < count; ++part) {
        const Vector x = upper[part].all;
        const Vector y = lower[part].all;
        lower[part].all = (sine * x) + (cosine * y);
        upper[part].all = (cosine * x) - (sine * y);
      }
    }
    d[first] -= moved;
    e[first] = g;
    e[last] = 0;
  }

  [[gnu::always_inline]] static double length(double x, double y) {
    const double squares = (x * x) + (y * y);
    return squares > 1e-290 ? std::sqrt(squares) : std::hypot(x, y);
  }

  Size n_ = 0;
  Size width_ = 0;
  double unit_ = 1;
  std::vector<Lanes> rows_;
  std::vector<double> diagonal_;
  std::vector<double> beside_;
  std::vector<double> betas_;
  std::vector<Size> order_;
};

template <Size lanes>
[[gnu::always_inline]] inline bool diagonalize(Size n, double* matrix, double* values) {
  thread_local Eigensolver<lanes> solver;  // so that repeated calls of one size do not allocate
  if (!solver.load(n, matrix) || !solver.solve()) return false;
  solver.store(matrix, values);
  return true;
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] bool diagonalize_in_avx512(Size n, double* matrix, double* values) {
  return diagonalize<8>(n, matrix, values);
}

[[gnu::target("avx2")]] bool diagonalize_in_avx2(Size n, double* matrix, double* values) {
  return diagonalize<4>(n, matrix, values);
}
#endif

}  // namespace

bool diagonalize_symmetric(std::int64_t n, double* matrix, double* values) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return diagonalize_in_avx512(n, matrix, values);
  if (__builtin_cpu_supports("avx2")) return diagonalize_in_avx2(n, matrix, values);
#endif
  return diagonalize<2>(n, matrix, values);
}

}  // namespace credence::detail
