// Learns a posterior from simulations alone: a conditional flow of the parameters, given summaries
// of the data that they led to. The simulator is a noisy Ricker model of a population, whose
// likelihood has no closed form.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

// From [..., 2], a growth rate and the log of a capacity, to [..., 3].
Tensor simulate(const cr::Key& key, const Tensor& parameters) {
  const std::vector<Tensor> each = unstack(parameters, -1);
  const auto year = [&](const Tensor& size, const cr::Key& own) {
    const Tensor shock = 0.15 * random_normal(own.fold_in(0), size.shape());
    const Tensor next = size * exp(each[0] * (1 - size / exp(each[1])) + shock);
    return std::pair(next, log1p(cr::Poisson(next).sample(own.fold_in(1))));
  };
  const Tensor counts = cr::scan(year, exp(each[1]), key.batch(60)).outputs;
  const Tensor centred = counts - mean(counts, 0);
  const Tensor memory = mean(slice(centred, 0, -1) * slice(centred, 1, 60), 0) / var(counts, 0);
  return cr::stack({mean(counts, 0) - 5, 10 * stddev(counts, 0) - 2, memory}, -1);
}

}  // namespace

int main() try {
  // The simulator takes a whole batch, so the simulations are made first.
  const cr::Uniform prior(cr::tensor({0.2, 4.}), cr::tensor({1.8, 6.}));
  const Tensor parameters = prior.sample(cr::Key(1), {10'000});
  const auto [posterior, history, coverage, failed] =
      cr::npe(prior, parameters, simulate(cr::Key(2), parameters),
              {.flow = cr::flows::maf(
                   cr::Key(3), {.features = 2, .context = 3, .layers = 3, .hidden = {32, 32}}),
               .training = {.epochs = 40}});
  std::cout << history << '\n' << coverage.value() << '\n';

  const Tensor truth = cr::tensor({1.3, 5.2});
  const Tensor draws = posterior.given(simulate(cr::Key(4), truth)).sample(cr::Key(5), {4000});
  std::cout << "Truth:          " << truth << "\nPosterior mean: " << mean(draws, 0)
            << "\nPosterior sd:   " << stddev(draws, 0) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
