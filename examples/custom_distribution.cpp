// Writes a bijector and a distribution, and uses both in a model.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

// y = sinh(x). Each direction gives its value and its own log-determinant.
class Sinh final : public cr::Bijector {
 public:
  Sinh() : Bijector({.name = "Sinh"}) {}

 private:
  cr::Mapped do_forward(const Tensor& x) const override { return {sinh(x), log(cosh(x))}; }
  cr::Mapped do_inverse(const Tensor& y) const override { return {asinh(y), -log(hypot(1, y))}; }
};

// The survival function (1 + x)^-shape. The base class validates and broadcasts the parameter.
class Lomax final : public cr::Distribution {
 public:
  explicit Lomax(const cr::Parameter& shape)
      : Distribution("Lomax", {{"shape", shape, cr::Constraint::positive}}) {}

  cr::Support support() const override { return cr::Support::positive(); }

 private:
  Tensor do_log_prob(const Tensor& x) const override {
    const auto [shape] = parameters<1>();
    return log(shape) - (shape + 1) * log1p(x);
  }
  Tensor do_sample(const cr::Key& key, const cr::Shape& whole_shape) const override {
    return expm1(-log(random_uniform(key, whole_shape, dtype())) / parameter("shape"));
  }
  Tensor do_log_cdf(const Tensor& x) const override {
    return log1mexp(-parameter("shape") * log1p(x));
  }
};

int main() try {
  const Tensor waits = cr::Truncated(Lomax(2.5), 0, 4).sample(cr::Key(1), {500});
  const auto model = [&](cr::Model& m) {
    const Tensor shape = m.sample("shape", cr::TransformedDistribution(cr::HalfNormal(2), Sinh()));
    m.observe("waits", cr::Truncated(Lomax(shape), 0, 4), waits);
  };
  std::cout << "The median of Lomax(2.5) is " << Lomax(2.5).quantile(0.5) << "\n\n"
            << cr::nuts(model).summary();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
