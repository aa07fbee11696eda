#include <algorithm>
#include <cmath>
#include <credence/tensor/kernels/accumulation.hpp>
#include <credence/tensor/kernels/blas.hpp>
#include <credence/tensor/kernels/gemm.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/kernels/wide_gemm.hpp>
#include <credence/tensor/runtime/run_blocks.hpp>
#include <exception>
#include <limits>
#include <vector>

namespace credence::detail {
namespace {

// BLAS adds up float32 in float32, so it gets this many terms of each sum at a time.
constexpr std::int64_t single_precision_terms = 512;

// Up to this many multiplications, waking other threads costs more than it saves.
constexpr double longest_serial_product = 3e7;

// A larger matrix times a vector waits for memory, which OpenBLAS is better at reading ahead.
constexpr double largest_cached_matrix = 2e5;

// A rectangle of the result.
struct Tile {
  std::int64_t row;
  std::int64_t column;
  std::int64_t rows;
  std::int64_t columns;
};

// out[m, n] = a[m, k] b[k, n], where either operand may be stored transposed.
struct Product {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  Transposed transposed;

  template <class T>
  void run(const T* a, const T* b, T* out) const {
    if constexpr (std::is_floating_point_v<T>) {
      const bool fits_blas = std::max({m, n, k}) <= std::numeric_limits<int>::max();
      if (fits_blas && m * n > 0 && k > 256 / (m * n)) return run_blas(a, b, out);
    }
    for (std::int64_t i = 0; i < m; ++i) {
      for (std::int64_t j = 0; j < n; ++j) out[(i * n) + j] = dot(a, b, i, j);
    }
  }

  template <class T>
  T dot(const T* a, const T* b, std::int64_t row, std::int64_t column) const {
    Total<T> total = 0;
    for (std::int64_t i = 0; i < k; ++i) {
      const Total<T> left = a[transposed.left ? (i * m) + row : (row * k) + i];
      const Total<T> term = left * b[transposed.right ? (column * k) + i : (i * n) + column];
      if constexpr (std::is_integral_v<T>) {
        // One term has at most 126 bits, but several can overflow even the total.
        if (__builtin_add_overflow(total, term, &total)) fail_to_hold("matmul", term, dtype_of<T>);
      } else {
        total += term;
      }
    }
    return narrowed<T>("matmul", total);
  }

  double work() const { return static_cast<double>(m * n) * static_cast<double>(k); }

  bool is_for_openblas() const {
    if (n == 1) return work() > largest_cached_matrix;
    return work() > longest_serial_product && Blas::has_wide_kernels();
  }

  // The shape alone decides the tiles, so that the result is the same for any number of threads.
  // Each tile packs its own operands, so they grow with the product.
  std::vector<Tile> tiles() const {
    constexpr std::int64_t shortest_edge = 48;
    const double wanted = std::min(64.0, 2 * std::sqrt(work() / longest_serial_product));
    std::int64_t down = 1;
    std::int64_t across = 1;
    while (static_cast<double>(2 * down * across) <= wanted &&
           std::max(m / down, n / across) >= 2 * shortest_edge) {
      (m / down >= n / across ? down : across) *= 2;
    }
    const auto edge = [](std::int64_t size, std::int64_t parts) {
      return (((size - 1) / parts / 16) + 1) * 16;  // whole vectors
    };
    const std::int64_t rows = edge(m, down);
    const std::int64_t columns = edge(n, across);
    std::vector<Tile> all;
    for (std::int64_t i = 0; i < m; i += rows) {
      for (std::int64_t j = 0; j < n; j += columns) {
        all.push_back({i, j, std::min(rows, m - i), std::min(columns, n - j)});
      }
    }
    return all;
  }

  template <class T>
  void run_blas(const T* a, const T* b, T* out) const {
    if (work() <= longest_serial_product) return fill({0, 0, m, n}, a, b, out);
    const std::vector<Tile> all = tiles();
    std::vector<std::exception_ptr> failures(all.size());
    auto fill_one = [&](int i) {
      try {
        fill(all[i], a, b, out);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    };
    run_blocks([](void* f, int i) { (*static_cast<decltype(fill_one)*>(f))(i); }, &fill_one,
               static_cast<int>(all.size()));
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

  template <class T>
  void fill(const Tile& tile, const T* a, const T* b, T* out) const {
    a += tile.row * (transposed.left ? 1 : k);
    b += tile.column * (transposed.right ? k : 1);
    out += (tile.row * n) + tile.column;
    if (std::is_same_v<T, double> || k <= single_precision_terms) {
      return sum_terms(tile, a, b, out, k);
    }
    std::vector<double> totals(tile.rows * tile.columns);
    const auto for_each_element = [&](const auto& visit) {
      for (std::int64_t i = 0; i < tile.rows; ++i) {
        for (std::int64_t j = 0; j < tile.columns; ++j) {
          visit(out[(i * n) + j], totals[(i * tile.columns) + j]);
        }
      }
    };
    for (std::int64_t first = 0; first < k; first += single_precision_terms) {
      sum_terms(tile, a + (first * (transposed.left ? m : 1)),
                b + (first * (transposed.right ? 1 : n)), out,
                std::min(single_precision_terms, k - first));
      for_each_element([](T element, double& total) { total += element; });
    }
    for_each_element([](T& element, double total) { element = static_cast<T>(total); });
  }

  // The first `count` terms of every sum of a tile, at whose corner the pointers stand.
  template <class T>
  void sum_terms(const Tile& tile, const T* a, const T* b, T* out, std::int64_t count) const {
    if (!is_for_openblas() &&
        run_with_wide_vectors(Gemm<T>{tile.rows,
                                      tile.columns,
                                      count,
                                      {a, transposed.left ? 1 : k, transposed.left ? m : 1},
                                      {b, transposed.right ? 1 : n, transposed.right ? k : 1},
                                      {out, n, 1}})) {
      return;
    }
    const Blas blas(work());
    const auto [gemm, gemv] = std::get<std::is_same_v<T, float> ? 0 : 1>(Blas::routines());
    const auto order = [](bool flipped) { return flipped ? CblasTrans : CblasNoTrans; };
    const auto rows = static_cast<int>(tile.rows);
    const auto columns = static_cast<int>(tile.columns);
    const auto depth = static_cast<int>(count);
    const auto a_width = static_cast<int>(transposed.left ? m : k);
    const auto b_width = static_cast<int>(transposed.right ? k : n);
    if (n == 1) {
      std::fill_n(out, rows, 0);  // some gemv kernels scale what is there by 0, which keeps a NaN
      gemv(CblasRowMajor, order(transposed.left), transposed.left ? depth : rows,
           transposed.left ? rows : depth, 1, a, a_width, b, 1, 0, out, 1);
    } else {
      gemm(CblasRowMajor, order(transposed.left), order(transposed.right), rows, columns, depth, 1,
           a, a_width, b, b_width, 0, out, static_cast<int>(n));
    }
  }
};

}  // namespace

void matmul_kernel(const KernelCall& call) {
  const auto& transposed = call.get<Transposed>();
  const Shape& shape = call.output().shape;
  const Product product{shape[-2], shape[-1], call.input(0).shape[transposed.left ? -2 : -1],
                        transposed};
  dispatch(call.output().dtype, [&]<class T>(T) {
    if (shape.ndim() == 2) return product.run(call.read<T>(0), call.read<T>(1), call.write<T>());
    for_each_matrix_pair(call, [&](std::int64_t a, std::int64_t b, std::int64_t out) {
      product.run(call.read<T>(0) + (a * product.m * product.k),
                  call.read<T>(1) + (b * product.k * product.n),
                  call.write<T>() + (out * product.m * product.n));
    });
  });
}

}  // namespace credence::detail
