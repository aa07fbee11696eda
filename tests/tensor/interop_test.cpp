#include <credence/tensor/eigen.hpp>
#include <credence/tensor/xtensor.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("interop: Eigen views share memory") {
  const Tensor x = tensor({{1., 2., 3.}, {4., 5., 6.}});
  CHECK(as_eigen(x).data() == x.data<double>().data());
  CHECK(as_eigen(x)(1, 0) == 4);

  const Eigen::MatrixXd by_columns = as_eigen(x);
  const Tensor viewed = view_eigen(by_columns.transpose());
  CHECK(viewed.data<double>().data() == by_columns.data());
  CHECK(same(viewed, transpose(x)));
  CHECK(same(from_eigen(2 * by_columns), 2 * x));
  CHECK(same(view_eigen(by_columns.col(1)), tensor({2., 5.})));
  CHECK_ERROR(ValueError, view_eigen(by_columns.row(1)), "gaps");
  CHECK_ERROR(TypeError, as_eigen<float>(x), "float32");
}

TEST_CASE("interop: xtensor views share memory") {
  const Tensor x = reshape(arange(6), {1, 2, 3});
  const auto viewed = as_xtensor<std::int64_t>(x);
  CHECK(viewed.data() == x.data<std::int64_t>().data());
  CHECK(viewed(0, 1, 1) == 4);

  const xt::xarray<std::int64_t> copy = viewed;
  CHECK(view_xtensor(copy).data<std::int64_t>().data() == copy.data());
  CHECK(same(view_xtensor(copy), x));
  CHECK(same(from_xtensor(copy + copy), 2 * x));
}
