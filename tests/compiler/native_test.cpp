// The native back end's special forms, against the eager kernels.
#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

namespace {

using Arg = const Tensor&;

bool calls_kernel(const Explanation& stages, const std::string& name) {
  return stages.llvm_ir.find("; " + name) != std::string::npos;
}

}  // namespace

TEST_CASE("small matrices: inlined factors, solves and products match the kernels") {
  for (const std::int64_t n : {1, 2, 5, 11, 16, 17, 38, 70}) {
    CAPTURE(n);
    const Tensor root = random_normal(Key(n), {2, n, (2 * n) + 2});
    const Tensor a = matmul(root, matrix_transpose(root));
    const Tensor b = random_normal(Key(1), {n, n > 17 ? 35 : 7});
    const auto f = [](Arg matrix, Arg right) {
      const Tensor lower = cholesky(matrix);
      const Tensor upper = matrix_transpose(lower);
      return std::vector{lower,
                         solve_triangular(lower, right),
                         solve_triangular(lower[0], right, {.transposed = true}),
                         solve_triangular(upper, right, {.lower = false}),
                         solve_triangular(upper, right, {.lower = false, .transposed = true}),
                         matmul(matrix, lower[1])};
    };
    const auto compiled = function(f);
    const std::vector<Tensor> got = compiled(a, b);
    const std::vector<Tensor> wanted = f(a, b);
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(near(got[i], wanted[i], {1e-11, 1e-12}));
    if (has_native_backend()) CHECK_FALSE(calls_kernel(compiled.explain(a, b), "solve"));
  }
  const auto slope = grad([](Arg m) { return sum(sin(cholesky(m))); });
  for (const std::int64_t n : {9, 19, 45}) {
    const Tensor dense = eye(n) + 0.1;
    CHECK(near(function(slope)(dense), slope(dense), {1e-11, 1e-13}));
  }
}

TEST_CASE("small matrices: a nearly singular one is factored, and a bad one is refused") {
  const auto factor = function(cholesky);
  const Tensor hilbert = 1.0 / (arange(10) + expand_dims(arange(10), 1) + 1);
  const Tensor lower = factor(hilbert);
  CHECK(near(matmul(lower, transpose(lower)), hilbert, {1e-15}));
  CHECK(near(factor(tensor({{1e-9, 1e-8}, {0., 1.}})), cholesky(tensor({{1e-9, 1e-8}, {0., 1.}}))));
  CHECK_ERROR(DomainError, factor(tensor({{1., 2.}, {2., 1.}})), "not positive definite");
  CHECK_ERROR(DomainError, factor(tensor({{1., 0.5}, {0., 1.}})), "not symmetric");
  CHECK_ERROR(DomainError, factor(tensor({{1., 0.}, {0., inf}})), "not finite");
  const Tensor corner = outer(one_hot(39, 40), one_hot(2, 40));
  CHECK_ERROR(DomainError, factor(eye(40) + 2 * (corner + transpose(corner))),
              "not positive definite");
  CHECK_ERROR(DomainError, factor(eye(40) + 0.5 * corner), "not symmetric");
  CHECK_ERROR(DomainError, factor(where(corner == 1, not_a_number, eye(40))), "not finite");
}

TEST_CASE("long loops: give the same bits on any number of threads") {
  const Tensor x = random_normal(Key(1), {100'003, 3});
  const Tensor index = astype(5 * random_uniform(Key(2), {x.shape(0)}), DType::int64);
  const auto f = [&](Arg w) {
    const Tensor each = softplus(matmul(x, w));
    const Tensor wide = tanh(x * w);
    return std::vector{each,         sum(each),    max(each),
                       sum(wide, 0), min(wide, 1), scatter_add(zeros({5}), index, log(each))};
  };
  const auto compiled = function(f);
  const Tensor w = tensor({0.5, -1., 0.2});
  const std::vector<Tensor> shared = compiled(w);
  const std::vector<Tensor> eager = f(w);
  const ThreadLimit one_thread(1);
  const std::vector<Tensor> alone = compiled(w);
  for (std::size_t i = 0; i < eager.size(); ++i) {
    CHECK(same(shared[i], alone[i]));
    CHECK(near(shared[i], eager[i], {1e-11, 1e-14}));
  }
  if (has_native_backend()) CHECK(calls_kernel(compiled.explain(w), "blocks"));
  CHECK_ERROR(ValueError, ThreadLimit(0), "threads is 0");
}

TEST_CASE("casts: every int64 rounds to the nearest float64 in vector code") {
  const Tensor ends = tensor({std::numeric_limits<std::int64_t>::min(), std::int64_t{-1},
                              std::int64_t{0}, std::numeric_limits<std::int64_t>::max()});
  const Tensor whole = concatenate({ends, random_bits(Key(1), {1000})});
  CHECK(same(function([](Arg x) { return astype(x, DType::float64); })(whole),
             astype(whole, DType::float64)));
}

TEST_CASE("rejection: an element's draw does not depend on how many are made") {
  for (const AnyDistribution& d :
       std::vector<AnyDistribution>{Gamma(1.01, 1), Poisson(10.5), Binomial(40, 0.4), Zipf(2)}) {
    CAPTURE(d.name());
    const auto draw = [&](const Key& key) { return d.sample(key, {6000}); };
    const Tensor many = draw(Key(4));
    CHECK(near(function(draw)(Key(4)), many, {1e-13}));
    if (d.name() != "Zipf") CHECK(same(slice(many, 0, 700), d.sample(Key(4), {700})));
  }
  const Tensor shapes = linspace(0.5, 9, 3000);
  CHECK(same(slice(Gamma(shapes, 1).sample(Key(5)), 0, 700),
             Gamma(slice(shapes, 0, 700), 1).sample(Key(5))));
}
