#include <tests/support/testing.hpp>

TEST_CASE("manipulation: shapes") {
  const Tensor x = reshape(arange(6), {2, -1});
  CHECK(same(transpose(x), tensor({{0, 3}, {1, 4}, {2, 5}})));
  CHECK(expand_dims(x, -2).shape() == Shape{2, 1, 3});
  CHECK(same(squeeze(expand_dims(x, 0), 0), x));
  CHECK(moveaxis(zeros({2, 3, 4}), 0, -1).shape() == Shape{3, 4, 2});
  CHECK(transpose(reshape(arange(24), {2, 3, 4}), {1, 2, 0})[2][1][1].item<int>() == 21);
  CHECK(same(broadcast_to(tensor({{1}, {2}}), {2, 2}), tensor({{1, 1}, {2, 2}})));
  CHECK_ERROR(ShapeError, reshape(x, {4, -1}), "reshape", "[2, 3]");
  CHECK_ERROR(ShapeError, squeeze(x, 0), "squeeze");
  CHECK_ERROR(ShapeError, broadcast_to(x, {3}), "broadcast_to", "[2, 3]", "[3]");
  CHECK_ERROR(ShapeError, transpose(x, {0}), "transpose");
}

TEST_CASE("manipulation: cutting and joining") {
  const Tensor x = reshape(arange(8), {2, 4});
  CHECK(same(slice(x, 1, 4, {.axis = 1, .step = 2}), tensor({{1, 3}, {5, 7}})));
  CHECK(same(slice(x, -1, 2), tensor({{4, 5, 6, 7}})));
  CHECK(same(flip(x, 1)[0], tensor({3, 2, 1, 0})));
  CHECK(same(stack(unstack(x, 1), 1), x));
  CHECK(same(concatenate({tensor({1}), tensor({2.5, 3.})}), tensor({1., 2.5, 3.})));
  CHECK(same(pad(tensor({1., 2.}), 1, 2, {.value = 9}), tensor({9., 1., 2., 9., 9.})));
  CHECK_ERROR(ValueError, slice(x, 0, 3), "slice", "3");
  CHECK_ERROR(ShapeError, concatenate({x, zeros({2, 3})}), "concatenate", "[2, 3]");
  CHECK_ERROR(ShapeError, stack({x, zeros({2})}), "stack", "[2]");
  CHECK_ERROR(Error, stack({}), "stack");
}

TEST_CASE("manipulation: indices") {
  const Tensor x = tensor({{10, 11, 12}, {20, 21, 22}});
  CHECK(same(take(x, tensor({2., 0.}), 1), tensor({{12, 10}, {22, 20}})));
  CHECK(take(x, tensor({{0}, {1}, {0}})).shape() == Shape{3, 1, 3});
  CHECK(same(take_along_axis(x, tensor({{2}, {0}}), 1), tensor({{12}, {20}})));
  CHECK(
      same(scatter_add(zeros({3}), tensor({2, 0, 2}), tensor({1., 2., 4.})), tensor({2., 0., 5.})));
  CHECK(same(one_hot(tensor({1, 0}), 2), tensor({{0., 1.}, {1., 0.}})));
  CHECK_ERROR(ValueError, take(x, tensor({0, 2})), "take", "index[1] is 2", "subtract 1");
  CHECK_ERROR(ValueError, take(x, tensor({-1})), "-1", "out of range");
  CHECK_ERROR(ValueError, take(x, tensor({0.5})), "0.5", "whole");
  CHECK_ERROR(ValueError, take(x, tensor({not_a_number})), "nan");
  CHECK_ERROR(ValueError, scatter_add(zeros({3}), 3, 1.0), "scatter_add", "3");
  CHECK_ERROR(TypeError, take(x, x > 0), "bool", "where");
}
