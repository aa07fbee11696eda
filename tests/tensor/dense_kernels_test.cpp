// Matrix products and eigensystems, at sizes on both sides of each tile and panel.
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/products.hpp>
#include <credence/tensor/random.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("matmul: products of small whole numbers are exact at every size and layout") {
  const std::vector<std::array<std::int64_t, 3>> sizes{
      {1, 300, 9},    {37, 1, 19},  {1, 33, 131}, {7, 9, 11},   {15, 17, 129},
      {50, 81, 33},   {389, 35, 3}, {23, 49, 1},  {3, 70, 530}, {8, 64, 16},
      {101, 10, 140}, {70, 3, 65},  {130, 19, 70}};
  for (const auto& [m, n, k] : sizes) {
    const Tensor a = round(3 * random_normal(Key(1), {m, k}));
    const Tensor b = round(3 * random_normal(Key(2), {k, n}));
    const Tensor wanted = sum(expand_dims(a, 2) * b, 1);
    for (const DType dtype : {DType::float32, DType::float64}) {
      for (const int layout : {0, 1, 2, 3}) {
        const detail::Transposed flip{layout % 2 == 1, layout > 1};
        CAPTURE(m, n, k, layout);
        const Tensor got =
            detail::matrix_product(astype(flip.left ? transpose(a) : a, dtype),
                                   astype(flip.right ? transpose(b) : b, dtype), flip);
        CHECK(near(astype(got, DType::float64), wanted, {0}));
      }
    }
  }
}

TEST_CASE("eigh: clustered, graded and already diagonal matrices are diagonalised") {
  for (const std::int64_t n : {1, 2, 8, 9, 30, 67}) {
    const Tensor i = arange(static_cast<double>(n));
    const Tensor gaps = expand_dims(i, 1) - i;
    const Tensor noise = random_normal(Key(n), {n, n});
    const Tensor any_matrix = noise + transpose(noise);
    const Tensor grades = pow(1e-4, i);
    for (const Tensor& a : {any_matrix, 1e300 * any_matrix, 1e-300 * any_matrix, ones({n, n}),
                            exp(-0.02 * square(gaps)) + 1e-5 * eye(n), diag(-i), zeros({n, n}),
                            any_matrix * outer(grades, grades)}) {
      const auto [values, vectors] = eigh(a);
      const double rounding = 1e-15 * static_cast<double>(n);
      CHECK(near(matmul(a, vectors), vectors * values,
                 {0, rounding * max(abs(values)).item<double>()}));
      CHECK(near(matmul(transpose(vectors), vectors), eye(n), {0, rounding}));
      CHECK(same(values, sort(values)));
    }
    // The path graph has the eigenvalues 2 cos(k pi / (n + 1)).
    CHECK(near(eigh(astype(abs(gaps) == 1, DType::float64)).values,
               -2 * cos((i + 1) * std::numbers::pi / (n + 1)), {0, 1e-14}));
  }
}
