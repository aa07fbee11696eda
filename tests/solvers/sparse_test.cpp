#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

namespace {

Tensor thinned_matrix(int seed, const Shape& shape, double density) {
  return where(random_uniform(Key(seed), shape) < density, random_normal(Key(seed + 1), shape), 0);
}

// Its factor fills in, whatever the order.
Tensor ring_precision(std::int64_t size) {
  const Tensor links = thinned_matrix(1, {size, size}, 2.0 / size) + roll(eye(size), 1, 0);
  const Tensor both = links + transpose(links);
  return both + diag(sum(abs(both), 0) + 0.5);
}

}  // namespace

TEST_CASE("sparse: arithmetic matches dense arithmetic") {
  const Tensor a = thinned_matrix(1, {2, 4, 5}, 0.3);
  const Tensor b = thinned_matrix(3, {5, 3}, 0.4);
  const Tensor c = thinned_matrix(5, {4, 5}, 0.4);
  const SparseMatrix sparse_a = SparseMatrix::from_dense(a);
  const SparseMatrix sparse_b = SparseMatrix::from_dense(b);
  const SparseMatrix sparse_c = SparseMatrix::from_dense(c);
  const Tolerance rounding{1e-13, 1e-15};
  CHECK(sparse_b.values().size() == sum(b != 0).item<std::int64_t>());
  CHECK(same(sparse_a.to_dense(), a));
  CHECK(same(sparse_a.diagonal(), diagonal(slice(a, 0, 4, {.axis = -1}))));
  CHECK(same(transpose(sparse_a).to_dense(), matrix_transpose(a)));
  CHECK(near((sparse_a - 2 * sparse_c).to_dense(), a - 2 * c));
  CHECK(near((sparse_c * tensor({1., 2.})).to_dense(), stack({c, 2 * c})));
  CHECK(near(matvec(sparse_a, c[0]), matvec(a, c[0]), rounding));
  CHECK(near(matvec(sparse_c, c), matvec(c, c), rounding));
  CHECK(near(matmul(sparse_a, b), matmul(a, b), rounding));
  CHECK(near(matmul(transpose(c), sparse_a), matmul(transpose(c), a), rounding));
  CHECK(near(matmul(c[1], sparse_b), matmul(c[1], b), rounding));
  CHECK(near(matmul(sparse_a, sparse_b).to_dense(), matmul(a, b), rounding));
  CHECK(near(kron(sparse_b, sparse_c).to_dense(), kron(b, c)));
  CHECK(same(SparseMatrix::from_diagonal(c).to_dense(), diag(c)));
  CHECK(same(matvec(SparseMatrix::from_dense(zeros({2, 2})), ones({2})), zeros({2})));

  const SparseMatrix repeated(tensor({1, 0, 1}), tensor({0, 1, 0}), tensor({1, 2, 3}), {2, 2});
  CHECK(same(repeated.to_dense(), tensor({{0., 2.}, {4., 0.}})));
  CHECK(same(repeated.with_values(tensor({5., 6., 7.})).to_dense(), tensor({{0., 6.}, {12., 0.}})));
}

TEST_CASE("sparse: a factorisation matches the dense one") {
  for (const std::int64_t size : {1, 2, 60}) {
    const Tensor dense = stack({ring_precision(size), ring_precision(size) + eye(size)});
    const SparseCholesky factor(SparseMatrix::from_dense(dense));
    const Tensor b = random_normal(Key(7), {size, 3});
    const Tolerance rounding{1e-12, 1e-14};
    CHECK(near(factor.logdet(), logdet(dense)));
    CHECK(near(factor.solve(b), solve(dense, b), rounding));
    CHECK(near(factor.solve(take(b, 0, 1)), solve(dense, take(b, 0, 1)), rounding));
    CHECK(near(factor.inverse_diagonal(), diagonal(inv(dense))));
    const Tensor roots = moveaxis(factor.correlate(expand_dims(eye(size), 1)), 0, -1);
    CHECK(near(matmul(roots, matrix_transpose(roots)), inv(dense), rounding));
  }
  const SparseMatrix single = SparseMatrix::from_dense(astype(ring_precision(5), DType::float32));
  CHECK(solve(single, ones({5}, DType::float32)).dtype() == DType::float32);
  CHECK(near(SparseCholesky(SparseMatrix::from_dense(zeros({0, 0}))).logdet(), 0.));
}

TEST_CASE("sparse: derivatives of every order match the dense ones") {
  const Tensor base = ring_precision(9);
  const SparseMatrix pattern = SparseMatrix::from_dense(base);
  const auto matrix_at = [&](const Tensor& x) {
    const Tensor scales = exp(0.2 * x);
    return pattern.with_values(pattern.values() * scales[pattern.rows()] *
                               scales[pattern.columns()]) +
           SparseMatrix::from_diagonal(square(x));
  };
  const Unary by_sparse = [&](const Tensor& x) {
    const SparseCholesky factor(matrix_at(x));
    return factor.solve(x) + factor.inverse_diagonal() + factor.logdet() / 9;
  };
  const Unary by_dense = [&](const Tensor& x) {
    const Tensor matrix = matrix_at(x).to_dense();
    return solve(matrix, x) + diagonal(inv(matrix)) + logdet(matrix) / 9;
  };
  const Tensor x = random_normal(Key(3), {9});
  check_transforms(by_sparse, x);
  const auto third = [&](Unary f) {
    for (int order = 0; order < 3; ++order) {
      f = grad([f](const Tensor& at) { return sum(sin(f(at))); });
    }
    return f(x);
  };
  CHECK(near(third(by_sparse), third(by_dense), {1e-9, 1e-11}));

  const Unary determinant = [&](const Tensor& values) {
    return SparseCholesky(pattern.with_values(values)).logdet();
  };
  CHECK(near(grad(determinant)(pattern.values()), inv(base).at(pattern.rows(), pattern.columns()),
             {1e-12, 1e-15}));
}

TEST_CASE("sparse: the ordering keeps a star from filling in") {
  // In the given order its factor would have 4.5e8 entries, which is refused.
  constexpr std::int64_t leaves = 30'000;
  const SparseMatrix spokes(zeros({leaves}), arange(1, leaves + 1), -1, {leaves + 1, leaves + 1});
  const Tensor own = set_at(full({leaves + 1}, 2), 0, leaves);
  const SparseCholesky factor(spokes + transpose(spokes) + SparseMatrix::from_diagonal(own));
  CHECK(near(factor.logdet(), (leaves * std::log(2.0)) + std::log(leaves / 2.0), {1e-12}));
}

TEST_CASE("sparse: bad input is named") {
  const auto factor = [](const Tensor& x) { return SparseCholesky(SparseMatrix::from_dense(x)); };
  CHECK_ERROR(ValueError, SparseMatrix(tensor({0, 2}), tensor({0, 1}), 1, {2, 2}), "rows",
              "[1] is 2");
  CHECK_ERROR(ShapeError, SparseMatrix(tensor({0}), tensor({0, 1}), 1, {2, 2}), "[1]", "[2]");
  CHECK_ERROR(ShapeError, SparseMatrix::from_dense(eye(2)).with_values(ones({3})), "2 entries");
  CHECK_ERROR(ShapeError, matvec(SparseMatrix::from_dense(eye(2)), ones({3})), "matvec", "[3]");
  CHECK_ERROR(ShapeError, factor(ones({2, 3})), "square");
  CHECK_ERROR(ShapeError, factor(eye(2)).solve(ones({3})), "solve", "2 rows");
  CHECK_ERROR(ValueError, factor(tensor({{2., 1.}, {0., 2.}})), "not symmetric", "[0, 1]");
  CHECK_ERROR(DomainError, factor(tensor({{2., 1.}, {0.5, 2.}})), "[0, 1] is 1", "[1, 0] is 0.5");
  CHECK_ERROR(DomainError, factor(tensor({{1., 2.}, {2., 1.}})), "positive definite");
  CHECK_ERROR(DomainError, factor(tensor({{1., 0.}, {0., inf}})), "finite", "row 1");
  const Tensor links = 0.1 * (roll(eye(50), 1, 0) + roll(eye(50), -1, 0));
  CHECK_ERROR(DomainError, factor(0.2 * eye(50) - links), "singular");
  CHECK_ERROR(GraphError, function([&](const Tensor& x) { return factor(x).logdet(); })(eye(2)),
              "with_values");
}
