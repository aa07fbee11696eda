#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/graph/function.hpp>
#include <tests/support/derivatives.hpp>

namespace testing {

Tensor finite_difference(const Unary& f, const Tensor& x, const Tensor& direction, double step) {
  const auto across = [&](double h) { return f(x + h * direction) - f(x - h * direction); };
  return (8 * across(step) - across(2 * step)) / (12 * step);
}

void check_transforms(const Unary& f, const Tensor& x) {
  // The stencil's error is of the order of step^4 = 1e-12, times a fifth derivative.
  constexpr Tolerance stencil{1e-7, 1e-8};
  constexpr Tolerance rounding{1e-11, 1e-12};
  const Tensor direction = random_uniform(Key(1), x.shape()) - 0.5;
  const Tensor weights = random_normal(Key(2), f(x).shape());
  // Squaring makes second derivatives pass through linear primitives too.
  const Unary loss = [&](const Tensor& at) { return sum(weights * square(f(at))); };
  const Unary gradient = grad(loss);

  CHECK(near(jvp(f, x, direction).tangent, finite_difference(f, x, direction), stencil));
  CHECK(near(sum(gradient(x) * direction), finite_difference(loss, x, direction), stencil));
  const Tensor curvature = finite_difference(gradient, x, direction);
  CHECK(near(jvp(gradient, x, direction).tangent, curvature, stencil));
  CHECK(near(vjp(gradient, x).pullback(direction), curvature, stencil));

  const Tensor other = x + 0.01 * direction;
  CHECK(near(vmap(f)(stack({x, other})), stack({f(x), f(other)}), rounding));
  CHECK(near(vmap(gradient)(stack({x, other})), stack({gradient(x), gradient(other)}), rounding));

  const auto both = function([&](const Tensor& at) { return std::pair(f(at), gradient(at)); })(x);
  CHECK(near(both.first, f(x), rounding));
  CHECK(near(both.second, gradient(x), rounding));
}

}  // namespace testing
