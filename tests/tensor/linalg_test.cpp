#include <cmath>
#include <tests/support/testing.hpp>

namespace {

constexpr Tolerance backward_error{0, 1e-11};

Tensor product_by_sums(const Tensor& a, const Tensor& b) {
  return sum(expand_dims(a, -1) * expand_dims(b, -3), -2);
}

Tensor positive_definite(std::int64_t size) {
  const Tensor x = random_normal(Key(size), {2, size, size});
  return matmul(x, matrix_transpose(x)) + eye(size);
}

}  // namespace

TEST_CASE("linalg: products") {
  for (const auto& [a, b] : {std::pair<Shape, Shape>{{2, 3}, {3, 4}},
                             {{70, 33}, {33, 65}},
                             {{70, 33}, {33, 1}},
                             {{1, 90}, {90, 80}},
                             {{2, 1, 5, 3}, {4, 3, 2}}}) {
    const Tensor left = random_normal(Key(1), a);
    const Tensor right = random_normal(Key(2), b);
    const Tensor wanted = product_by_sums(left, right);
    CHECK(near(matmul(left, right), wanted, backward_error));
    CHECK(near(matmul(astype(left, DType::float32), astype(right, DType::float32)), wanted,
               {0, 1e-4}));
  }
  const Tensor m = tensor({{1, 2}, {3, 4}});
  const Tensor v = tensor({1, -1});
  CHECK(same(matmul(v, m), tensor({-2, -2})));
  CHECK(matmul(v, v).item<int>() == 2);
  CHECK(same(matvec(m, m), tensor({{5, 11}, {11, 25}})));
  CHECK(same(vecdot(m, v), tensor({-1, -1})));
  CHECK(same(outer(v, m[0]), tensor({{1, 2}, {-1, -2}})));
  CHECK(same(scale_rows(v, m), tensor({{1, 2}, {-3, -4}})));
  CHECK_ERROR(ShapeError, matmul(zeros({2, 3}), zeros({2, 3})), "matmul", "[2, 3]");
  CHECK_ERROR(ShapeError, matvec(m, zeros({1})), "matvec", "[1]");
}

TEST_CASE("linalg: parts of matrices") {
  const Tensor m = tensor({{1., inf}, {3., 4.}});
  CHECK(same(tril(m), tensor({{1., 0.}, {3., 4.}})));
  CHECK(same(triu(m, 1), tensor({{0., inf}, {0., 0.}})));
  CHECK(same(diag(diagonal(m)), tensor({{1., 0.}, {0., 4.}})));
  CHECK(trace(m).item<double>() == 5);
}

TEST_CASE("linalg: factors multiply back") {
  for (const std::int64_t size : {1, 4, 70}) {
    const Tensor a = positive_definite(size);
    const Tensor identity = broadcast_to(eye(size), a.shape());
    const Tensor l = cholesky(a);
    CHECK(same(l, tril(l)));
    CHECK(near(matmul(l, matrix_transpose(l)), a, backward_error));
    CHECK(near(logdet(a), 2 * sum(log(diagonal(l)), -1)));
    CHECK(near(matmul(a, inv(a)), identity, backward_error));

    const auto [values, vectors] = eigh(a);
    CHECK(same(values, sort(values)));
    CHECK(near(matmul(a, vectors), vectors * expand_dims(values, -2), backward_error));
    CHECK(near(matmul(matrix_transpose(vectors), vectors), identity, backward_error));
  }
  for (const Shape& shape : {Shape{5, 3}, Shape{3, 5}}) {
    const Tensor a = random_normal(Key(3), shape);
    const auto [q, r] = qr(a);
    CHECK(near(matmul(q, r), a, backward_error));
    CHECK(near(matmul(transpose(q), q), eye(3), backward_error));
    CHECK(same(r, triu(r)));
    CHECK(all(diagonal(r) > 0).item<bool>());
  }
}

TEST_CASE("linalg: solves read one triangle") {
  for (const std::int64_t size : {3, 70}) {
    const Tensor a = positive_definite(size);
    const Tensor b = random_normal(Key(4), {size, 2});
    const Tensor both = broadcast_to(b, {2, size, 2});
    const Tensor skewed = a + triu(a, 1);
    CHECK(near(matmul(skewed, solve(skewed, b)), both, backward_error));
    for (const bool lower : {true, false}) {
      for (const bool transposed : {true, false}) {
        const Tensor read = lower ? tril(skewed) : triu(skewed);
        const Tensor x = solve_triangular(skewed, b, {lower, transposed});
        CHECK(near(matmul(transposed ? matrix_transpose(read) : read, x), both, backward_error));
      }
    }
  }
}

TEST_CASE("linalg: determinants keep their sign") {
  const auto [sign, size] = slogdet(tensor({{{0., 2.}, {3., 0.}}, {{1., 2.}, {2., 4.}}}));
  CHECK(near(sign, tensor({-1, 0})));
  CHECK(near(size, tensor({std::log(6), -inf})));
  CHECK(near(logdet(tensor({{-1.}})), not_a_number));
}

TEST_CASE("linalg: matrices that do not suit") {
  CHECK_ERROR(DomainError, cholesky(tensor({{1., 2.}, {2., 1.}})), "not positive definite");
  CHECK_ERROR(DomainError, cholesky(tensor({{1., 0.}, {0., not_a_number}})), "cholesky");
  CHECK_ERROR(DomainError, cholesky(tensor({{2., 0.}, {1., 2.}})), "symmetric");
  CHECK_ERROR(DomainError, solve(ones({2, 2}), ones({2})), "singular");
  CHECK_ERROR(ShapeError, cholesky(ones({2, 3})), "cholesky", "[2, 3]");
  CHECK_ERROR(ShapeError, solve(eye(2), ones({3})), "solve", "[3]");
}
