// Two ways to invent a flow: a scalar map for the library's networks to steer, and a whole layer.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
namespace flows = cr::flows;
using cr::Tensor;

namespace {

// Four numbers choose a location, a scale, a skew and a weight of the tails.
flows::ScalarMap skewed() {
  return flows::scalar_map("skewed", 4, [](const std::vector<Tensor>& raw) {
    return cr::Chain(
        {cr::Shift(raw[0]), cr::Scale(exp(raw[1])), cr::SinhArcsinh(raw[2], exp(tanh(raw[3])))});
  });
}

// Turns the plane by an angle that grows with the radius. That keeps areas.
class Swirl final : public cr::Bijector {
 public:
  Swirl() : Bijector({.name = "Swirl", .min_event_ndims = 1}), rate_(add_variable("rate", 0.0)) {}

 private:
  cr::Mapped do_forward(const Tensor& x) const override { return {turn(x, rate_), 0}; }
  cr::Mapped do_inverse(const Tensor& y) const override { return {turn(y, -rate_), 0}; }

  static Tensor turn(const Tensor& x, const Tensor& rate) {
    const Tensor angle = rate * norm(x, -1, {.keepdims = true});
    return cos(angle) * x + sin(angle) * flip(x, -1) * cr::tensor({-1., 1.});
  }

  cr::Variable rate_;
};

}  // namespace

int main() try {
  const Swirl truth;
  truth.variables()[0].assign(0.6);
  const Tensor data =
      truth.forward(cr::Gumbel(0, cr::tensor({1.2, 0.2})).sample(cr::Key(1), {5000}));

  const Swirl swirl;
  const cr::Flow flow(cr::Shape{2},
                      cr::Chain({swirl, flows::Autoregressive(cr::Key(2), skewed(),
                                                              {.features = 2, .hidden = {}})}));
  std::cout << flows::fit(flow, data, {.learning_rate = 0.02}) << "\nThe swirl's rate is "
            << swirl.variables()[0].read() << ", and truly 0.6.\n";

  flows::register_layer<Swirl>("Swirl");
  flows::register_scalar_map(skewed());
  flow.save("swirl.safetensors");
  std::cout << "A draw from the saved flow: "
            << cr::Flow::load("swirl.safetensors").sample(cr::Key(3)) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
