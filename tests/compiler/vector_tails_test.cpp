// The incomplete gamma and beta functions in compiled code, against Boost.Math in long double, and
// their derivatives against the eager kernels.
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/graph/function.hpp>
#include <credence/tensor/special/functions.hpp>
#include <tests/support/testing.hpp>

namespace {

using credence::detail::Magnitude;

const std::vector<double> tail_shapes{1e-9, 0.02, 0.29, 0.31, 0.5,  1,   2.5,      3,
                                      9.9,  45,   99,   101,  1500, 3e5, 4e6 + 0.5};
const std::vector<double> tail_scores{-30, -9, -4, -1, -0.1, 0, 0.3, 0.7, 2.5, 5, 8, 40};

// Columns of a shape and a point.
std::vector<Tensor> gamma_grid() {
  std::vector<double> shapes;
  std::vector<double> points;
  for (const double a : tail_shapes) {
    for (const double z : tail_scores) {
      shapes.push_back(a);
      points.push_back((a + 0.5) * std::exp(z / std::sqrt(a + 1)));
    }
  }
  return {tensor(shapes), tensor(points)};
}

// Columns of two shapes and a point.
std::vector<Tensor> beta_grid() {
  std::array<std::vector<double>, 3> columns;
  for (const double a : tail_shapes) {
    for (const double b : tail_shapes) {
      for (const double z : tail_scores) {
        const double odds =
            (a + 0.5) / (b + 0.5) * std::exp(z * std::sqrt((1 / (a + 1)) + (1 / (b + 1))));
        columns[0].push_back(a);
        columns[1].push_back(b);
        columns[2].push_back(odds / (1 + odds));
      }
    }
  }
  return {tensor(columns[0]), tensor(columns[1]), tensor(columns[2])};
}

// Rounding an argument by one unit moves a result by about |log(result)| + sqrt(size) of them.
Verdict near_tail(const Tensor& got, long double wanted, double size) {
  const auto value = static_cast<double>(wanted);
  if (value < 1e-300) return near(got, value, {0, 1e-299});
  const double logarithm = std::abs(std::log(value));
  return near(got, value, {2e-15 * (10 + logarithm + std::sqrt(size * (1 + logarithm)))});
}

// The value of an elementwise `f`, and its slope in each argument.
template <class F>
auto with_slopes(F f) {
  return [f](const std::vector<Tensor>& x) {
    std::vector<Tensor> all = grad([&](const std::vector<Tensor>& at) { return sum(f(at)); })(x);
    all.push_back(f(x));
    return stack(all);
  };
}

}  // namespace

TEST_CASE("vector tails: the incomplete gamma function over every region") {
  const std::vector<Tensor> grid = gamma_grid();
  const auto both = function(
      [](const Tensor& a, const Tensor& x) { return stack({gammainc(a, x), gammaincc(a, x)}, 1); });
  const Tensor got = both(grid[0], grid[1]);
  for (std::int64_t i = 0; i < got.shape(0); ++i) {
    const long double a = grid[0][i].item<double>();
    const long double x = grid[1][i].item<double>();
    CAPTURE(a, x);
    CHECK(near_tail(got[i][0], boost::math::gamma_p(a, x), static_cast<double>(a)));
    CHECK(near_tail(got[i][1], boost::math::gamma_q(a, x), static_cast<double>(a)));
  }
  if (has_native_backend()) {
    CHECK(mentions(both.explain(grid[0], grid[1]).llvm_ir, {"; vector log_gamma_tail\n"}));
  }
}

TEST_CASE("vector tails: the incomplete beta function over every region") {
  const std::vector<Tensor> grid = beta_grid();
  const Tensor got = function(betainc)(grid[0], grid[1], grid[2]);
  for (std::int64_t i = 0; i < got.shape(0); ++i) {
    const long double a = grid[0][i].item<double>();
    const long double b = grid[1][i].item<double>();
    const long double x = grid[2][i].item<double>();
    CAPTURE(a, b, x);
    CHECK(near_tail(got[i], boost::math::ibeta(a, b, x), static_cast<double>(std::min(a, b))));
  }
}

TEST_CASE("vector tails: logarithms and their slopes match the eager kernels") {
  using Args = const std::vector<Tensor>&;
  const auto lower = with_slopes([](Args x) { return log_gamma_lower(x[0], Magnitude::of(x[1])); });
  const auto upper = with_slopes([](Args x) { return log_gamma_upper(x[0], Magnitude::of(x[1])); });
  const auto beta = with_slopes(
      [](Args x) { return log_beta_lower(x[0], x[1], Magnitude::ratio(x[2], 1 - x[2])); });
  CHECK(near(function(lower)(gamma_grid()), lower(gamma_grid()), {1e-10, 1e-290}));
  CHECK(near(function(upper)(gamma_grid()), upper(gamma_grid()), {1e-10, 1e-290}));
  CHECK(near(function(beta)(beta_grid()), beta(beta_grid()), {1e-9, 1e-14}));
}

TEST_CASE("vector tails: ends, invalid arguments and float32 are as in eager code") {
  const Tensor values = tensor({-1., 0., 1e-310, 1e-70, 0.4, 1., 7., 1e70, inf, not_a_number});
  const Tensor column = expand_dims(values, 1);
  const auto all = [](const Tensor& a, const Tensor& x) {
    return stack({gammainc(a, x), gammaincc(a, x), betainc(a, 2.5, x), betainc(0.7, a, x)});
  };
  CHECK(near(function(all)(column, values), all(column, values), {1e-12}));
  const Tensor shapes = astype(linspace(0.1, 30, 45), DType::float32);
  const Tensor points = astype(linspace(0.05, 0.9, 45), DType::float32);
  CHECK(function(all)(shapes, points).dtype() == DType::float32);
  CHECK(near(function(all)(shapes, points), all(shapes, points), {2e-5, 1e-37}));
}

TEST_CASE("vector tails: an element does not depend on its neighbours") {
  const auto tails = function([](const Tensor& a, const Tensor& x) {
    return stack({gammainc(a, x), betainc(a, 1.5 * a, x / (x + a))}, 1);
  });
  const Tensor a = exp(3 * random_normal(Key(1), {128}));
  const Tensor x = a * exp(random_normal(Key(2), {128}));
  const Tensor order = random_permutation(Key(3), 128);
  CHECK(same(tails(take(a, order), take(x, order)), take(tails(a, x), order)));
}

TEST_CASE("vector tails: the formulas for small whole shapes match the kernels") {
  const Tensor x = concatenate({exp(linspace(-12, 8, 120)), tensor({1e-200, 1e-60, 1e60, 1e200})});
  const Tensor other = exp(3 * random_normal(Key(1), x.shape()));
  const Tensor ends = tensor({-2., -0.5, 0., inf, not_a_number});
  for (const int n : {1, 2, 8}) {
    CAPTURE(n);
    const auto tails = [](const Tensor& whole, const Tensor& shape, const Tensor& at) {
      const Magnitude point = Magnitude::of(at);
      return std::vector{log_gamma_lower(whole, point), log_gamma_upper(whole, point),
                         log_beta_lower(whole, shape, point), log_beta_lower(shape, whole, point)};
    };
    for (std::size_t i = 0; i < 4; ++i) {
      CAPTURE(i);
      const auto of = [&](const Tensor& whole) {
        return with_slopes(
            [=](const std::vector<Tensor>& v) { return tails(whole, v[0], v[1])[i]; });
      };
      // Only a single number is taken as a whole shape.
      const Tensor got = of(n)({other, x});
      CHECK(near(got, of(full({1}, n))({other, x}), {1e-10, 1e-290}));
    }
    const auto values = [&](const Tensor& shape, const Tensor& at) {
      return stack(tails(n, shape, at));
    };
    CHECK(near(function(values)(other, x), values(other, x), {2e-13, 1e-300}));
    CHECK(near(function(values)(0.7, ends), values(0.7, ends)));
  }
}
