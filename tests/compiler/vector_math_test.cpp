// The inlined functions, against long double.
#include <boost/math/special_functions/erf.hpp>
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

// Both signs of every magnitude, a dense band around the origin, and the special values.
Tensor arguments(DType dtype) {
  const double top = dtype == DType::float32 ? 104 : 746;
  const Tensor u = 2 * random_uniform(Key(1), {20001}) - 1;
  const Tensor sizes = exp(top * u);
  const Tensor special = tensor({0., -0., 1., -1., inf, -inf, not_a_number, 709.78, -745.1, 88.72});
  return astype(
      concatenate({sizes, -sizes, top * u, 3 * u, 30 * u, u, 2 + u / 1024, 1 + u / 1024, special}),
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

}  // namespace

TEST_CASE("inlined functions are right to a few ulps") {
  if (!has_native_backend()) return;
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
       6}};
  for (const Case& each : cases) {
    check_accuracy<double>(each);
    check_accuracy<float>(each);
  }
}
