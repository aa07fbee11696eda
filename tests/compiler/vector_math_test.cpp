// The inlined functions, against long double.
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <credence/graph/function.hpp>
#include <numbers>
#include <tests/support/testing.hpp>

namespace {

using Wide = long double;

struct Case {
  const char* name;
  Tensor (*f)(const Tensor&);
  Wide (*exact)(Wide);
  double most_ulps;
};

Wide wide_erfcx(Wide x) {
  if (x < 100) {
    const Wide square = x * x;
    return x < -100 ? inf : std::exp(square) * (1 + std::fma(x, x, -square)) * std::erfc(x);
  }
  Wide series = 1;
  for (int k = 8; k > 0; --k) series = 1 - ((2 * k - 1) * series / (2 * x * x));
  return series * std::numbers::inv_sqrtpi_v<Wide> / x;
}

Wide wide_log_ndtr(Wide x) {
  const Wide scaled = x / std::numbers::sqrt2_v<Wide>;
  return x > 0 ? std::log1p(-std::erfc(scaled) / 2)
               : std::log(wide_erfcx(-scaled) / 2) - (x * x / 2);
}

Wide wide_ndtri(Wide p) {
  if (p == 0 || p == 1) return p == 0 ? -inf : inf;
  return p > 0 && p < 1 ? -std::numbers::sqrt2_v<Wide> * boost::math::erfc_inv(2 * p)
                        : not_a_number;
}

Wide wide_digamma(Wide x) {
  if (x == 0) return -inf;
  return std::isfinite(x) ? boost::math::digamma(std::abs(x)) : std::abs(x);
}

Wide wide_trigamma(Wide x) {
  if (x == 0) return inf;
  return std::isfinite(x) ? boost::math::trigamma(std::abs(x)) : 1 / std::abs(x);
}

// Both signs of every magnitude, a dense band around the origin, and the special values.
Tensor arguments(DType dtype) {
  const double top = dtype == DType::float32 ? 104 : 746;
  const Tensor u = 2 * random_uniform(Key(1), {20001}) - 1;
  const Tensor sizes = exp(top * u);
  const Tensor special = tensor({0., -0., 1., -1., inf, -inf, not_a_number, 709.78, -745.1, 88.72,
                                 710.4, 1.4616321449683622});
  // Near the roots and poles of the trigonometric functions, and of digamma.
  const Tensor right_angles = round(exp(30 * abs(u))) * (std::numbers::pi / 2);
  const Tensor near_root = 1.4616321449683622 + u / 1024;
  return astype(concatenate({sizes, -sizes, top * u, 3 * u, 30 * u, u, 2 + u / 1024, 1 + u / 1024,
                             right_angles, near_root, special}),
                dtype);
}

template <class T>
double ulps(T got, Wide exact) {
  const auto rounded = static_cast<T>(exact);
  if (got == rounded || (std::isnan(got) && std::isnan(rounded))) return 0;
  const T size = std::min(std::abs(rounded), std::numeric_limits<T>::max());
  const T spacing =
      std::max(size - std::nextafter(size, T{0}), std::numeric_limits<T>::denorm_min());
  const auto error = static_cast<double>(std::abs(got - exact) / spacing);
  return std::isnan(error) ? inf : error;
}

template <class T>
void check_accuracy(const Case& each) {
  const Tensor x = arguments(dtype_of<T>);
  const Tensor y = function(each.f)(x);
  const std::span<const T> at = x.data<T>();
  const std::span<const T> got = y.data<T>();
  std::pair<double, T> worst{0, 0};
  for (std::size_t i = 0; i < at.size(); ++i) {
    worst = std::max(worst, {ulps(got[i], each.exact(at[i])), at[i]});
  }
  INFO(each.name << " in " << dtype_of<T> << " at " << worst.second);
  CHECK(worst.first <= each.most_ulps);
}

struct BinaryCase {
  const char* name;
  Tensor (*f)(const Tensor&, const Tensor&);
  Wide (*exact)(Wide, Wide);
  double most_ulps;
};

// Pairs of special values, of any magnitudes, and of a base with exponents that keep its power in
// range.
std::pair<Tensor, Tensor> pairs_of_arguments(DType dtype) {
  const double top = dtype == DType::float32 ? 104 : 746;
  const Tensor sizes =
      tensor({0., 1e-310, 0.5, 1., 2., 2.5, 3., 1e15 + 1, 1e300, inf, not_a_number});
  const Tensor special = concatenate({sizes, -sizes});
  const Shape grid{special.size(), special.size()};
  const Tensor u = 2 * random_uniform(Key(1), {20001}) - 1;
  const Tensor v = 2 * random_uniform(Key(2), {20001}) - 1;
  const Tensor first =
      concatenate({flatten(broadcast_to(special, grid)), exp(top * u), exp(top * u), exp(u), exp(u),
                   1 + u * 1e-6, 3 * u, 3 * u, exp(30 * u)});
  const Tensor second =
      concatenate({flatten(transpose(broadcast_to(special, grid))), -exp(top * v), v / u,
                   top * v / u, 6 * v, 1e6 * top * v, round(40 * v), 3 * v, 6 * v});
  return {astype(first, dtype), astype(second, dtype)};
}

template <class T>
void check_accuracy(const BinaryCase& each) {
  const auto [x, y] = pairs_of_arguments(dtype_of<T>);
  const Tensor z = function(each.f)(x, y);
  const std::span<const T> first = x.template data<T>();
  const std::span<const T> second = y.template data<T>();
  const std::span<const T> got = z.data<T>();
  std::tuple<double, T, T> worst{0, 0, 0};
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Wide exact = each.exact(first[i], second[i]);
    const bool has_sign = std::isnan(exact) || std::signbit(exact) == std::signbit(got[i]);
    worst = std::max(worst, {has_sign ? ulps(got[i], exact) : inf, first[i], second[i]});
  }
  INFO(each.name << " in " << dtype_of<T> << " at " << get<1>(worst) << ", " << get<2>(worst));
  CHECK(get<0>(worst) <= each.most_ulps);
}

}  // namespace

TEST_CASE("inlined functions are right to a few ulps") {
  if (!runs_natively()) return;
  const std::vector<Case> cases{
      {"exp", exp, [](Wide x) { return std::exp(x); }, 1.5},
      {"expm1", expm1, [](Wide x) { return std::expm1(x); }, 2.5},
      {"log", log, [](Wide x) { return std::log(x); }, 1.5},
      {"log1p", log1p, [](Wide x) { return std::log1p(x); }, 2},
      {"tanh", tanh, [](Wide x) { return std::tanh(x); }, 3.5},
      {"sigmoid", sigmoid, [](Wide x) { return 1 / (1 + std::exp(-x)); }, 3},
      {"softplus", softplus, [](Wide x) { return x > 100 ? x : std::log1p(std::exp(x)); }, 3},
      {"erf", erf, [](Wide x) { return std::erf(x); }, 2},
      {"erfc", erfc, [](Wide x) { return std::erfc(x); }, 5},
      {"erfcx", erfcx, wide_erfcx, 5},
      {"log_ndtr", log_ndtr, wide_log_ndtr, 6},
      {"ndtri", ndtri, wide_ndtri, 5},
      // Below 0 it is the C library's, whose error near the roots is larger.
      {"lgamma", [](const Tensor& x) { return lgamma(abs(x)); },
       [](Wide x) {
         int sign = 0;
         return lgammal_r(std::abs(x), &sign);
       },
       6},
      {"digamma", [](const Tensor& x) { return digamma(abs(x)); }, wide_digamma, 4},
      {"trigamma", [](const Tensor& x) { return polygamma(1, abs(x)); }, wide_trigamma, 4},
      {"log2", log2, [](Wide x) { return std::log2(x); }, 1},
      {"log10", log10, [](Wide x) { return std::log10(x); }, 1},
      {"sin", sin, [](Wide x) { return std::sin(x); }, 1.5},
      {"cos", cos, [](Wide x) { return std::cos(x); }, 1.5},
      {"tan", tan, [](Wide x) { return std::tan(x); }, 3},
      {"asin", asin, [](Wide x) { return std::asin(x); }, 2.5},
      {"acos", acos, [](Wide x) { return std::acos(x); }, 2.5},
      {"atan", atan, [](Wide x) { return std::atan(x); }, 2},
      {"sinh", sinh, [](Wide x) { return std::sinh(x); }, 2.5},
      {"cosh", cosh, [](Wide x) { return std::cosh(x); }, 2},
      {"asinh", asinh, [](Wide x) { return std::asinh(x); }, 2},
      {"acosh", acosh, [](Wide x) { return std::acosh(x); }, 2.5},
      {"atanh", atanh, [](Wide x) { return std::atanh(x); }, 2}};
  for (const Case& each : cases) {
    check_accuracy<double>(each);
    check_accuracy<float>(each);
  }
}

TEST_CASE("inlined functions of two arguments are right to a few ulps") {
  if (!runs_natively()) return;
  const std::vector<BinaryCase> cases{
      {"pow", pow, [](Wide x, Wide p) { return std::pow(x, p); }, 2.5},
      {"atan2", atan2, [](Wide y, Wide x) { return std::atan2(y, x); }, 2},
      {"hypot", hypot, [](Wide a, Wide b) { return std::hypot(a, b); }, 1.5}};
  for (const BinaryCase& each : cases) {
    check_accuracy<double>(each);
    check_accuracy<float>(each);
  }
}

TEST_CASE("inlined functions keep exact results and the sign of zero") {
  const Tensor whole = astype(arange(-1000, 1000), DType::float64);
  const auto power = function([](const Tensor& x, const Tensor& p) { return pow(x, p); });
  CHECK(same(power(whole, 3.0), whole * whole * whole));
  CHECK(same(power(whole * whole, 0.5), abs(whole)));
  const Tensor digits = astype(arange(23), DType::float64);
  CHECK(same(power(10.0, digits), pow(10.0, digits)));
  CHECK(same(function([](const Tensor& x) { return log10(x); })(pow(10.0, digits)), digits));
  CHECK(same(function([](const Tensor& x) { return log2(x); })(pow(2.0, whole)), whole));

  const auto odd = [](const Tensor& x) {
    return 1 / stack({sin(x), tan(x), asin(x), atan(x), sinh(x), asinh(x), atanh(x)});
  };
  const Tensor zeros = tensor({0., -0., -0., 0., 0., -0., 0., -0.});
  CHECK(same(function(odd)(zeros), odd(zeros)));
  // These are left to the eager functions.
  const auto slopes = [](const Tensor& x) {
    return stack({digamma(-x), polygamma(1, -x), polygamma(2, x)});
  };
  CHECK(same(function(slopes)(linspace(0, 20, 81)), slopes(linspace(0, 20, 81))));
}
