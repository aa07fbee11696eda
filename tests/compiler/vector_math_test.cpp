// The inlined functions, against long double.
#include <cmath>
#include <credence/graph/function.hpp>
#include <tests/support/testing.hpp>

namespace {

using Wide = long double;

struct Case {
  const char* name;
  Tensor (*f)(const Tensor&);
  Wide (*exact)(Wide);
  double most_ulps;
};

// Both signs of every magnitude, a dense band around the origin, and the special values.
Tensor arguments(DType dtype) {
  const double top = dtype == DType::float32 ? 104 : 746;
  const Tensor u = 2 * random_uniform(Key(1), {20001}) - 1;
  const Tensor sizes = exp(top * u);
  const Tensor special = tensor({0., -0., 1., -1., inf, -inf, not_a_number, 709.78, -745.1, 88.72});
  return astype(concatenate({sizes, -sizes, top * u, 3 * u, 1 + u / 1024, special}), dtype);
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

TEST_CASE(
    "compiled elementary functions are right to a few units in the last "
    "place") {
  const std::vector<Case> cases{
      {"exp", exp, [](Wide x) { return std::exp(x); }, 1.5},
      {"expm1", expm1, [](Wide x) { return std::expm1(x); }, 2.5},
      {"log", log, [](Wide x) { return std::log(x); }, 1.5},
      {"log1p", log1p, [](Wide x) { return std::log1p(x); }, 2},
      {"tanh", tanh, [](Wide x) { return std::tanh(x); }, 3.5},
      {"sigmoid", sigmoid, [](Wide x) { return 1 / (1 + std::exp(-x)); }, 3},
      {"softplus", softplus, [](Wide x) { return x > 100 ? x : std::log1p(std::exp(x)); }, 3}};
  for (const Case& each : cases) {
    check_accuracy<double>(each);
    check_accuracy<float>(each);
  }
}
