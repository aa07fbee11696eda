// Population pharmacokinetics in a simulated trial. Each subject swallows a dose every four
// hours, which is absorbed from the gut and then cleared from the blood at the subject's own rate.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

int main() try {
  constexpr std::int64_t subjects = 6;
  const Tensor dose_times = cr::tensor({0., 4., 8.});
  const Tensor sample_times = cr::tensor({0.5, 3., 9., 14.});
  const Tensor doses = cr::linspace(100, 400, subjects);

  // A row of concentrations for each subject. The state is the amounts in the gut and the blood.
  const auto concentrations = [&](const Tensor& absorption, const Tensor& volume,
                                  const Tensor& clearances) {
    const auto one_subject = [&](const Tensor& clearance, const Tensor& dose) {
      const Tensor elimination = clearance / volume;
      const auto slope = [&](const Tensor& /*t*/, const Tensor& z) {
        return cr::stack({-absorption * z[0], absorption * z[0] - elimination * z[1]});
      };
      const auto swallow = [&](const Tensor& /*event*/, const Tensor& z) {
        return cr::stack({z[0] + dose, z[1]});
      };
      const Tensor amounts =
          cr::odeint(slope, cr::zeros({2}), 0, sample_times, cr::Events{dose_times, swallow});
      return take(amounts, 1, 1) / volume;
    };
    return cr::vmap(one_subject)(clearances, doses);
  };
  const Tensor true_clearances = cr::LogNormal(std::log(6), 0.3).sample(cr::Key(1), {subjects});
  const Tensor measured =
      cr::LogNormal(log(concentrations(0.6, 30, true_clearances)), 0.1).sample(cr::Key(2));

  const auto model = [&](cr::Model& m) {
    const Tensor absorption = m.sample("absorption", cr::LogNormal(0, 0.5));
    const Tensor volume = m.sample("volume", cr::LogNormal(std::log(40), 0.5));
    const Tensor typical = m.sample("typical_clearance", cr::LogNormal(std::log(5), 0.5));
    const Tensor spread = m.sample("spread", cr::HalfNormal(0.5));
    const Tensor clearances =
        m.sample("clearance", cr::LogNormal(log(typical), spread), {subjects});
    const Tensor noise = m.sample("noise", cr::HalfNormal(0.5));
    m.observe("measured", cr::LogNormal(log(concentrations(absorption, volume, clearances)), noise),
              measured);
  };
  std::cout
      << "Truly, the absorption is 0.6, the volume 30, the typical clearance 6, its spread 0.3 "
         "and the noise 0.1.\nThe subjects' clearances are "
      << true_clearances << ".\n\n"
      << cr::nuts(model).summary();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
