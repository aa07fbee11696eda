#include <cmath>
#include <tests/support/testing.hpp>

TEST_CASE("reduction: over axes") {
  const Tensor x = reshape(arange(24), {2, 3, 4});
  CHECK(sum(x).item<int>() == 276);
  CHECK(same(sum(x, {0, -1}), tensor({60, 92, 124})));
  CHECK(sum(x, 1, {.keepdims = true}).shape() == Shape{2, 1, 4});
  CHECK(same(max(x, {1, 2}), tensor({11, 23})));
  CHECK(same(min(x, {0, 1}), tensor({0, 1, 2, 3})));
  CHECK(same(mean(x, {1, 2}), tensor({5.5, 17.5})));
  CHECK(same(prod(tensor({{1, 2, 3}, {4, 5, 6}}), 1), tensor({6, 120})));
  CHECK(same(all(x > 0, {1, 2}), tensor({false, true})));
  CHECK(same(any(x == 0, {1, 2}), tensor({true, false})));
  CHECK_ERROR(ShapeError, sum(x, 3), "sum", "3", "[2, 3, 4]");
  CHECK_ERROR(ShapeError, mean(x, {0, -3}), "mean");
}

TEST_CASE("reduction: spread and length keep their digits") {
  const Tensor x = 1e9 + tensor({1., 2., 3., 4.});
  CHECK(near(var(x), 1.25));
  CHECK(near(stddev(x, 0, {.ddof = 1}), std::sqrt(5.0 / 3)));
  CHECK(near(norm(tensor({{3e200, 4e200}, {3e-200, 4e-200}, {0., 0.}}), 1),
             tensor({5e200, 5e-200, 0.})));
  CHECK(near(sum(full({1 << 22}, 0.1, DType::float32)), 0.1 * (1 << 22), {1e-6}));
}

TEST_CASE("reduction: NaN wins") {
  const Tensor x = tensor({1., not_a_number, 3.});
  CHECK(near(max(x), not_a_number));
  CHECK(near(min(x), not_a_number));
  CHECK(argmax(x).item<int>() == 1);
  CHECK(same(sort(x), tensor({1., 3., not_a_number})));
  CHECK(near(quantile(x, 0.1), not_a_number));
}

TEST_CASE("reduction: running sums and order") {
  const Tensor x = tensor({{3, 1, 3}, {0, 5, 2}});
  CHECK(same(cumsum(x), tensor({{3, 4, 7}, {0, 5, 7}})));
  CHECK(same(cumsum(x, 0), tensor({{3, 1, 3}, {3, 6, 5}})));
  CHECK(same(argsort(x), tensor({{1, 0, 2}, {0, 2, 1}})));
  CHECK(same(sort(x, 0), tensor({{0, 1, 2}, {3, 5, 3}})));
  CHECK(same(argmax(x, 1), tensor({0, 1})));
  CHECK(argmin(x).item<int>() == 3);
  CHECK(near(quantile(x, tensor({0., 0.5, 0.9, 1.})), tensor({0., 2.5, 4., 5.})));
  CHECK_ERROR(ValueError, quantile(x, 1.5), "1.5");
}
