// Which of three regressions predicts best? The data are simulated, with heavy-tailed noise.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;

int main() try {
  const cr::Tensor x = cr::linspace(-2, 2, 150);
  const cr::Tensor y = cr::StudentT(3, 1 + 0.8 * x, 0.5).sample(cr::Key(1));

  const auto regression = [&](bool has_slope, bool is_robust) {
    return [&, has_slope, is_robust](cr::Model& m) {
      cr::Tensor mean = m.sample("intercept", cr::Normal(0, 3));
      if (has_slope) mean += m.sample("slope", cr::Normal(0, 3)) * x;
      const cr::Tensor scale = m.sample("scale", cr::HalfNormal(2));
      if (is_robust) {
        m.observe("y", cr::StudentT(m.sample("df", cr::Gamma(2, 0.1)), mean, scale), y);
      } else {
        m.observe("y", cr::Normal(mean, scale), y);
      }
    };
  };

  std::vector<std::pair<std::string, cr::Elpd>> estimates;
  for (const auto& [name, model] :
       {std::pair("flat", regression(false, false)), std::pair("line", regression(true, false)),
        std::pair("robust line", regression(true, true))}) {
    const cr::CompiledModel compiled = cr::compile(model);
    estimates.emplace_back(name, cr::loo(model, cr::nuts(compiled, {.seed = 1})));
    // Unlike cross-validation, the evidence depends strongly on the priors.
    const cr::Approximation tempered = cr::smc(compiled, {.particles = 300}).approximation();
    std::cout << "log evidence of " << name << ": " << tempered.log_evidence << " (standard error "
              << tempered.log_evidence_se << ")\n";
  }
  std::cout << "\nA difference is clear when it is several times its standard error.\n"
            << cr::compare(estimates);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
