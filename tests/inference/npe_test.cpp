#include <credence/credence.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("npe: a conjugate posterior, despite simulations that fail") {
  if (!runs_natively()) return;
  const auto simulate = [](const Key& key, const Tensor& rate) {
    const Tensor total = Gamma(5, rate).sample(key);
    return where(total > 20, not_a_number, log(total));
  };
  const AmortizedPosterior found =
      npe(Gamma(3, 2), simulate,
          {.simulations = 5000,
           .flow = flows::maf(Key(1), {.features = 1, .context = 1, .layers = 2, .hidden = {16}}),
           .training = {.epochs = 30, .batch_size = 128}});
  CHECK(found.failed_simulations > 0);
  CHECK_FALSE(found.coverage.value().is_overconfident);
  const ScratchFolder folder;
  found.flow.save(folder.path() + "/flow");
  const Tensor draws =
      Flow::load(folder.path() + "/flow").given(log(tensor({3.}))).sample(Key(2), {4000});
  const Gamma exact(8, 5);
  CHECK(min(draws).item<double>() > 0);
  CHECK(
      near(stack({mean(draws), stddev(draws)}), stack({exact.mean(), exact.stddev()}), {0, 0.07}));
  CHECK_ERROR(TypeError, npe(Poisson(1), simulate), "Poisson is discrete");
  CHECK_ERROR(ValueError, npe(Dirichlet(ones({3})), simulate), "free numbers");
  CHECK_ERROR(DomainError, npe(Gamma(3, 2), tensor({1., -1.}), ones({2})), "parameters[1]");
}

TEST_CASE("expected_coverage tells a right posterior from a narrow one") {
  class Narrowed final : public Bijector {
   public:
    explicit Narrowed(double scale)
        : Bijector({.name = "Narrowed", .is_conditional = true}), scale_(scale) {}

   private:
    Mapped do_forward(const Tensor& x) const override { return {x, 0}; }
    Mapped do_inverse(const Tensor& y) const override { return {y, 0}; }
    AnyBijector do_given(const Tensor& data) const override {
      return Chain({Shift(data / 2), Scale(scale_)});
    }
    double scale_;
  };
  const Tensor truths = random_normal(Key(1), {400, 1});
  const Tensor data = truths + random_normal(Key(2), {400, 1});
  const auto coverage = [&](double scale) {
    return expected_coverage(Flow(Shape{1}, Narrowed(scale)), truths, data, Key(3), {.draws = 200});
  };
  const Coverage right = coverage(std::sqrt(0.5));
  CHECK(right.p_value > 0.001);
  CHECK_FALSE(right.is_overconfident);
  const Coverage narrow = coverage(std::sqrt(0.125));
  CHECK(narrow.is_overconfident);
  CHECK(near(narrow.at(0.95), erf(0.98 / std::sqrt(2)), {0, 4 * std::sqrt(0.22 / 400)}));
}
