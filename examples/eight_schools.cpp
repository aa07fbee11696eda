// Coaching effects in eight schools, partially pooled. The data are from Rubin (1981), "Estimation
// in parallel randomized experiments". Usage: eight_schools [REPORT]
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;

int main(int argc, char** argv) try {
  const cr::Tensor effect = cr::tensor({28., 8., -3., 7., -1., 1., 18., 12.});
  const cr::Tensor standard_error = cr::tensor({15., 10., 16., 11., 9., 11., 10., 18.});

  const auto schools = [&](cr::Model& m) {
    const cr::Tensor mu = m.sample("mu", cr::Normal(0, 5));
    const cr::Tensor tau = m.sample("tau", cr::HalfCauchy(5));
    const cr::Tensor theta = m.sample("theta", cr::Normal(mu, tau), {8});
    m.observe("effect", cr::Normal(theta, standard_error), effect);
  };

  const cr::Fit fit = cr::nuts(schools, {.seed = 1});
  std::cout << fit.summary({"mu", "tau", "theta"});
  std::cout << "\nP(school 0 beats school 2) = "
            << cr::mean(cr::take(fit["theta"], 0, -1) > cr::take(fit["theta"], 2, -1)) << '\n';

  const std::string report = argc > 1 ? argv[1] : "eight_schools.html";
  fit.write_report(report, {.title = "Eight schools",
                            .sites = {"mu", "tau", "theta"},
                            .observed = {{"effect", effect}},
                            .predicted = cr::posterior_predictive(schools, fit, cr::Key(2))});
  std::cout << "The report is in " << report << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
