// Times the gradients of two models with differential equations, for peers/structured/compare.py.
// Usage: equations --list, or equations NAME SCALE DIR, which also writes Stan's inputs in DIR.
#include <fmt/format.h>

#include <bench/timing.hpp>
#include <credence/credence.hpp>
#include <iostream>

namespace {

namespace cr = credence;
using cr::Tensor;

struct Case {
  cr::AnyModel model;
  cr::TensorMap data;
  cr::TensorMap point;
};

// Robertson's reactions, in experiments that start from different amounts.
Tensor reactions(const Tensor& k, const cr::TensorMap& d) {
  const auto experiment = [&](const Tensor& start) {
    const auto slope = [&](const Tensor& /*t*/, const Tensor& y) {
      const Tensor first = k[2] * y[1] * y[2] - k[0] * y[0];
      const Tensor third = k[1] * square(y[1]);
      return cr::stack({first, -first - third, third});
    };
    return take(cr::odeint(slope, start, 0, d["ts"], {.rtol = 1e-6, .atol = 1e-10}), 0, 1);
  };
  return cr::vmap(experiment)(d["start"]);
}

Case stiff(std::int64_t scale) {
  const std::int64_t experiments = 4 * scale;
  const Tensor k = cr::tensor({0.04, 3e7, 1e4});
  cr::TensorMap data{{"N", experiments},
                     {"T", 13},
                     {"start", outer(cr::linspace(0.5, 2, experiments), cr::eye(3)[0])},
                     {"ts", pow(10, cr::linspace(-1, 5, 13))}};
  data.set("y", cr::LogNormal(log(cr::function(reactions)(k, data)), 0.1).sample(cr::Key(1)));
  const auto model = [typical = log(k)](cr::Model& m, const cr::TensorMap& d) {
    const Tensor rates = m.sample("k", cr::LogNormal(typical, 1));
    const Tensor sigma = m.sample("sigma", cr::HalfNormal(1));
    m.observe("y", cr::LogNormal(log(reactions(rates, d)), sigma), d["y"]);
  };
  return {model, data, {{"k", k}, {"sigma", 0.1}}};
}

constexpr std::int64_t doses = 7;
constexpr double interval = 12;

// A drug that is absorbed from the gut, and eliminated by an enzyme that saturates.
Tensor levels(const Tensor& logs, const cr::TensorMap& d) {
  const Tensor dose_times = interval * cr::arange(doses);
  const Tensor times = flatten(expand_dims(dose_times, 1) + d["offsets"]);
  const auto subject = [&](const Tensor& p, const Tensor& amount) {
    const auto slope = [&](const Tensor& /*t*/, const Tensor& z) {
      const Tensor absorbed = p[0] * z[0];
      return cr::stack({-absorbed, absorbed - p[1] * z[1] / (p[2] + z[1])});
    };
    const auto dose = [&](const Tensor& /*event*/, const Tensor& z) {
      return cr::stack({z[0] + amount, z[1]});
    };
    const Tensor z = cr::odeint(slope, cr::zeros({2}), 0, times, cr::Events{dose_times, dose},
                                {.rtol = 1e-6, .atol = 1e-6});
    return take(z, 1, 1);
  };
  return cr::vmap(subject)(exp(logs), d["amount"]);
}

Case dosing(std::int64_t scale) {
  const std::int64_t subjects = 20 * scale;
  const Tensor centre = log(cr::tensor({1., 10., 40.}));
  const Tensor effect = cr::Normal(0, 1).sample(cr::Key(1), {subjects, 3});
  cr::TensorMap data{{"N", subjects},
                     {"D", doses},
                     {"S", 3},
                     {"amount", cr::linspace(30, 80, subjects)},
                     {"interval", interval},
                     {"offsets", cr::tensor({1., 4., 11.})}};
  const Tensor truth = cr::function(levels)(centre + 0.2 * effect, data);
  data.set("y", cr::LogNormal(log(truth), 0.1).sample(cr::Key(2)));
  const auto model = [=](cr::Model& m, const cr::TensorMap& d) {
    const Tensor typical = m.sample("typical", cr::Normal(centre, 1));
    const Tensor spread = m.sample("spread", cr::HalfNormal(0.5), {3});
    const Tensor own = m.sample("effect", cr::Normal(0, 1), {subjects, 3});
    const Tensor sigma = m.sample("sigma", cr::HalfNormal(1));
    m.observe("y", cr::LogNormal(log(levels(typical + spread * own, d)), sigma), d["y"]);
  };
  return {
      model,
      data,
      {{"typical", centre}, {"spread", cr::full({3}, 0.2)}, {"effect", effect}, {"sigma", 0.1}}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words == std::vector<std::string>{"--list"}) {
    std::cout << "stiff\ndosing\n";
    return 0;
  }
  if (words.size() != 3 || (words[0] != "stiff" && words[0] != "dosing")) {
    std::cerr << "Usage: equations --list | equations stiff|dosing SCALE DIR\n";
    return 2;
  }
  const Case one = (words[0] == "stiff" ? stiff : dosing)(std::stoll(words[1]));
  cr::write_json(words[2] + "/data.json", one.data);
  cr::write_json(words[2] + "/point.json", one.point);
  const cr::CompiledModel model = cr::compile(one.model, one.data);
  fmt::print("{{\"gradient_ns\": {:.0f}}}\n",
             timing::gradient_nanoseconds(model, model.unconstrain(one.point)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
