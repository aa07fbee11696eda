#include <credence/tensor/kernels/wide_gemm.hpp>

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <type_traits>

#define CREDENCE_WIDE [[gnu::target("avx512f")]]
#define CREDENCE_WIDE_INLINE [[gnu::target("avx512f"), gnu::always_inline]] inline

// NOLINTBEGIN(portability-simd-intrinsics, *-avoid-c-arrays): vector types lose their attributes as
// template arguments
namespace credence::detail {
namespace {

using Size = std::int64_t;

template <class T>
constexpr int lanes = 64 / sizeof(T);

// A panel of `b`, of this many rows and up to four vectors across, takes 32 KB of the L1 cache.
constexpr Size panel_depth = 128;
constexpr int panel_vectors = 4;
// The rows of `a` that meet one panel, and then stay in the L2 cache for the next.
constexpr Size block_rows = 384;
// With fewer rows than this, a panel is read too few times to repay a copy.
constexpr Size fewest_rows_to_pack = 48;

// The first `count` lanes.
template <class T>
unsigned first_lanes(Size count) {
  return (1U << std::clamp<Size>(count, 0, lanes<T>)) - 1;
}

CREDENCE_WIDE_INLINE __m512 load(const float* x, unsigned mask) {
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>(mask), x);
}
CREDENCE_WIDE_INLINE __m512d load(const double* x, unsigned mask) {
  return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask), x);
}
CREDENCE_WIDE_INLINE void store(float* to, __m512 x, unsigned mask) {
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>(mask), x);
}
CREDENCE_WIDE_INLINE void store(double* to, __m512d x, unsigned mask) {
  _mm512_mask_storeu_pd(to, static_cast<__mmask8>(mask), x);
}
CREDENCE_WIDE_INLINE __m512 splat(float x) { return _mm512_set1_ps(x); }
CREDENCE_WIDE_INLINE __m512d splat(double x) { return _mm512_set1_pd(x); }
CREDENCE_WIDE_INLINE __m512 multiply_add(__m512 a, __m512 b, __m512 c) {
  return _mm512_fmadd_ps(a, b, c);
}
CREDENCE_WIDE_INLINE __m512d multiply_add(__m512d a, __m512d b, __m512d c) {
  return _mm512_fmadd_pd(a, b, c);
}

// The lanes of the lower or the upper halves of `a` and `b`, in turn.
template <int half>
CREDENCE_WIDE_INLINE __m512 interleave(__m512 a, __m512 b) {
  constexpr int i = 8 * half;
  return __builtin_shufflevector(a, b, i, i + 16, i + 1, i + 17, i + 2, i + 18, i + 3, i + 19,
                                 i + 4, i + 20, i + 5, i + 21, i + 6, i + 22, i + 7, i + 23);
}
template <int half>
CREDENCE_WIDE_INLINE __m512d interleave(__m512d a, __m512d b) {
  constexpr int i = 4 * half;
  return __builtin_shufflevector(a, b, i, i + 8, i + 1, i + 9, i + 2, i + 10, i + 3, i + 11);
}

template <class T>
constexpr unsigned all_lanes = (1U << lanes<T>)-1;

// Transposes a square of vectors, by a perfect shuffle for each bit of a lane's number.
template <class Vector, int count>
CREDENCE_WIDE_INLINE void transpose_square(Vector (&rows)[count]) {
#pragma GCC unroll 4
  for (int bit = 1; bit < count; bit *= 2) {
    Vector next[count];
#pragma GCC unroll 8
    for (Size i = 0; i < count / 2; ++i) {
      next[2 * i] = interleave<0>(rows[i], rows[i + (count / 2)]);
      next[(2 * i) + 1] = interleave<1>(rows[i], rows[i + (count / 2)]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < count; ++i) rows[i] = next[i];
  }
}

// Copies b[depth, width] into rows of `stride` elements, which it fills up with zeros.
template <class T>
CREDENCE_WIDE void pack(MatrixView<const T> b, Size depth, Size width, T* panel, Size stride) {
  for (Size j = 0; j < width; j += lanes<T>) {
    if (b.across == 1) {
      const unsigned mask = first_lanes<T>(width - j);
      for (Size i = 0; i < depth; ++i) {
        store(panel + (i * stride) + j, load(b.from(i, j).data, mask), all_lanes<T>);
      }
      continue;
    }
    for (Size i = 0; i < depth; i += lanes<T>) {
      const unsigned mask = first_lanes<T>(depth - i);
      decltype(splat(T{})) square[lanes<T>];
#pragma GCC unroll 16
      for (int lane = 0; lane < lanes<T>; ++lane) {
        square[lane] = j + lane < width ? load(b.from(i, j + lane).data, mask) : splat(T{});
      }
      transpose_square(square);
#pragma GCC unroll 16
      for (int lane = 0; lane < lanes<T>; ++lane) {
        store(panel + ((i + lane) * stride) + j, square[lane], all_lanes<T>);
      }
    }
  }
}

// `rows` rows of the product `p` from `first` on, in registers. It is `vectors` wide.
template <int rows, int vectors, class T>
CREDENCE_WIDE_INLINE void multiply_tile(const Gemm<T>& p, Size first, bool accumulates) {
  using Vector = decltype(splat(T{}));
  const unsigned last = first_lanes<T>(p.n - (Size{vectors - 1} * lanes<T>));
  const auto mask = [last](Size j) { return j + 1 < vectors ? all_lanes<T> : last; };
  const Size down = p.a.down;
  const T* a = p.a.from(first, 0).data;
  const T* b = p.b.data;
  Vector totals[rows][vectors] = {};
  for (Size step = p.k; step > 0; --step, a += p.a.across, b += p.b.down) {
    Vector row[vectors];
#pragma GCC unroll 4
    for (Size j = 0; j < vectors; ++j) row[j] = load(b + (j * lanes<T>), mask(j));
#pragma GCC unroll 8
    for (Size i = 0; i < rows; ++i) {
      const Vector entry = splat(a[i * down]);
#pragma GCC unroll 4
      for (Size j = 0; j < vectors; ++j) totals[i][j] = multiply_add(entry, row[j], totals[i][j]);
    }
  }
  const MatrixView<T> out = p.out.from(first, 0);
#pragma GCC unroll 8
  for (Size i = 0; i < rows; ++i) {
#pragma GCC unroll 4
    for (Size j = 0; j < vectors; ++j) {
      T* to = out.data + (i * out.down) + (j * lanes<T>);
      store(to, accumulates ? totals[i][j] + load(to, mask(j)) : totals[i][j], mask(j));
    }
  }
}

// Tiles of up to 24 registers, and then smaller ones for the rows that are left.
template <int vectors, class T>
CREDENCE_WIDE void multiply_panel(const Gemm<T>& p, bool accumulates) {
  constexpr int most = vectors == panel_vectors ? 6 : 8;
  Size i = 0;
  for (; i + most <= p.m; i += most) multiply_tile<most, vectors>(p, i, accumulates);
  for (; i + 4 <= p.m; i += 4) multiply_tile<4, vectors>(p, i, accumulates);
  for (; i + 2 <= p.m; i += 2) multiply_tile<2, vectors>(p, i, accumulates);
  if (i < p.m) multiply_tile<1, vectors>(p, i, accumulates);
}

// The loops of Goto and van de Geijn (2008), with `a` read in place.
template <class T>
CREDENCE_WIDE void multiply_by_panels(const Gemm<T>& p) {
  constexpr Size widest = panel_vectors * lanes<T>;
  constexpr std::array kernels{multiply_panel<1, T>, multiply_panel<2, T>, multiply_panel<3, T>,
                               multiply_panel<4, T>};
  alignas(64) T panel[panel_depth * widest];
  const bool packs = p.b.across != 1 || (p.m >= fewest_rows_to_pack && p.b.down > widest);
  for (Size i = 0; i < p.m; i += block_rows) {
    for (Size inner = 0; inner < p.k; inner += panel_depth) {
      for (Size j = 0; j < p.n; j += widest) {
        Gemm<T> part{std::min(block_rows, p.m - i),
                     std::min(widest, p.n - j),
                     std::min(panel_depth, p.k - inner),
                     p.a.from(i, inner),
                     p.b.from(inner, j),
                     p.out.from(i, j)};
        const Size vectors = (part.n + lanes<T> - 1) / lanes<T>;
        if (packs) {
          pack(part.b, part.k, part.n, panel, vectors * lanes<T>);
          part.b = {panel, vectors * lanes<T>, 1};
        }
        kernels.at(vectors - 1)(part, inner > 0);
      }
    }
  }
}

// A matrix with contiguous rows times a contiguous vector. The totals of a vector's worth of rows
// are transposed, so that one sum of vectors adds up the lanes of them all.
template <class T>
CREDENCE_WIDE void multiply_by_rows(MatrixView<const T> a, const T* x, Size m, Size k, T* out) {
  for (Size first = 0; first < m; first += lanes<T>) {
    const T* rows[lanes<T>];
    for (int i = 0; i < lanes<T>; ++i) rows[i] = a.from(std::min(first + i, m - 1), 0).data;
    decltype(splat(T{})) totals[lanes<T>] = {};
    for (Size j = 0; j < k; j += lanes<T>) {
      const unsigned mask = first_lanes<T>(k - j);
      const auto part = load(x + j, mask);
#pragma GCC unroll 16
      for (int i = 0; i < lanes<T>; ++i) {
        totals[i] = multiply_add(load(rows[i] + j, mask), part, totals[i]);
      }
    }
    transpose_square(totals);
#pragma GCC unroll 16
    for (int i = 1; i < lanes<T>; ++i) totals[0] += totals[i];
    store(out + first, totals[0], first_lanes<T>(m - first));
  }
}

// Whether over a third of the lanes would be idle, for long enough to repay two transpositions.
template <class T>
bool is_narrow(const Gemm<T>& p) {
  const Size filled = (p.n + lanes<T> - 1) / lanes<T> * lanes<T>;
  return 3 * p.n < 2 * filled && p.m >= panel_vectors * lanes<T> && p.k >= 4 * lanes<T>;
}

// A tall product whose rows would leave much of each vector empty, by way of its transpose.
template <class T>
CREDENCE_WIDE void multiply_narrow(const Gemm<T>& p) {
  constexpr Size height = panel_vectors * lanes<T>;
  alignas(64) T turned[2 * lanes<T> * height];
  alignas(64) T rows[height * 2 * lanes<T>];
  for (Size i = 0; i < p.m; i += height) {
    const Size count = std::min(height, p.m - i);
    multiply_by_panels<T>(
        {p.n, count, p.k, p.b.transposed(), p.a.from(i, 0).transposed(), {turned, height, 1}});
    pack<T>({turned, 1, height}, count, p.n, rows, 2 * lanes<T>);
    for (Size row = 0; row < count; ++row) {
      for (Size j = 0; j < p.n; j += lanes<T>) {
        store(p.out.from(i + row, j).data, load(rows + (row * 2 * lanes<T>)+j, all_lanes<T>),
              first_lanes<T>(p.n - j));
      }
    }
  }
}

template <class T>
bool run_product(Gemm<T> p) {
  static const bool has_wide_vectors = __builtin_cpu_supports("avx512f") != 0;
  if (!has_wide_vectors) return false;
  if (p.n == 1 && p.out.down == 1) {  // as one row, which fills the vectors
    p = {1, p.m, p.k, p.b.transposed(), p.a.transposed(), {p.out.data, p.m, 1}};
  }
  if (p.m == 1 && p.a.across == 1 && p.b.down == 1 && p.k > 1) {
    multiply_by_rows(p.b.transposed(), p.a.data, p.n, p.k, p.out.data);
  } else if (is_narrow(p)) {
    multiply_narrow(p);
  } else {
    multiply_by_panels(p);
  }
  return true;
}

}  // namespace

bool run_with_wide_vectors(const Gemm<float>& product) { return run_product(product); }
bool run_with_wide_vectors(const Gemm<double>& product) { return run_product(product); }

}  // namespace credence::detail
// NOLINTEND(portability-simd-intrinsics, *-avoid-c-arrays)

#else

bool credence::detail::run_with_wide_vectors(const Gemm<float>& /*product*/) { return false; }
bool credence::detail::run_with_wide_vectors(const Gemm<double>& /*product*/) { return false; }

#endif
