// Each optimizer against its published recurrence, written out on plain doubles.
#include <algorithm>
#include <cmath>
#include <credence/graph/function.hpp>
#include <credence/graph/session.hpp>
#include <credence/optim/optimizers.hpp>
#include <tests/support/testing.hpp>

namespace {

struct Weight {
  double w;
  double a = 0, b = 0, c = 0;  // whatever the rule remembers
};

struct Recurrence {
  std::string name;
  std::function<Optimizer()> make;
  std::function<void(Weight& s, double g, int t)> step;
};

void adam_step(Weight& s, double g, int t) {
  s.a = 0.9 * s.a + 0.1 * g;
  s.b = 0.999 * s.b + 0.001 * g * g;
  s.w -= 0.1 * std::sqrt(1 - std::pow(0.999, t)) / (1 - std::pow(0.9, t)) * s.a /
         (std::sqrt(s.b) + 1e-7);
}

// McMahan et al. (2013), algorithm 1, in which the penalty is lambda2 w^2 / 2 and n starts at 0.1.
void ftrl_step(Weight& s, double g, int /*t*/) {
  const double alpha = 0.5;
  const double beta = 1;
  const double lambda1 = 0.8;
  const double lambda2 = 0.4;
  const double n = 0.1 + s.a;
  s.b += g - (std::sqrt(n + g * g) - std::sqrt(n)) / alpha * s.w;
  s.a += g * g;
  s.w = std::abs(s.b) <= lambda1 ? 0
                                 : -(s.b - std::copysign(lambda1, s.b)) /
                                       ((beta + std::sqrt(n + g * g)) / alpha + lambda2);
}

std::vector<Recurrence> recurrences() {
  return {
      {"SGD", [] { return SGD(0.1); }, [](Weight& s, double g, int) { s.w -= 0.1 * g; }},
      {"SGD with a schedule", [] { return SGD(exponential_decay(0.1, 1, 0.5)); },
       [](Weight& s, double g, int t) { s.w -= 0.1 * std::pow(0.5, t - 1) * g; }},
      {"SGD, clipped", [] { return SGD({.learning_rate = 0.1, .clip = {.value = 0.5}}); },
       [](Weight& s, double g, int) { s.w -= 0.1 * std::clamp(g, -0.5, 0.5); }},
      {"momentum", [] { return SGD({.learning_rate = 0.1, .momentum = 0.8}); },
       [](Weight& s, double g, int) { s.w += s.a = 0.8 * s.a - 0.1 * g; }},
      {"Nesterov", [] { return SGD({.learning_rate = 0.1, .momentum = 0.8, .nesterov = true}); },
       [](Weight& s, double g, int) {
         s.a = 0.8 * s.a - 0.1 * g;
         s.w += 0.8 * s.a - 0.1 * g;
       }},
      {"Adagrad", [] { return Adagrad(0.1); },
       [](Weight& s, double g, int) {
         s.a += g * g;
         s.w -= 0.1 * g / std::sqrt(0.1 + s.a + 1e-7);
       }},
      {"RMSProp", [] { return RMSProp(0.1); },
       [](Weight& s, double g, int) {
         s.a = 0.9 * s.a + 0.1 * g * g;
         s.w -= 0.1 * g / std::sqrt(s.a + 1e-7);
       }},
      {"RMSProp, centered",
       [] { return RMSProp({.learning_rate = 0.1, .momentum = 0.5, .centered = true}); },
       [](Weight& s, double g, int) {
         s.a = 0.9 * s.a + 0.1 * g * g;
         s.b = 0.9 * s.b + 0.1 * g;
         s.w -= s.c = 0.5 * s.c + 0.1 * g / std::sqrt(s.a - s.b * s.b + 1e-7);
       }},
      {"Adam", [] { return Adam(0.1); }, adam_step},
      {"AdamW", [] { return AdamW({.learning_rate = 0.1, .weight_decay = 0.3}); },
       [](Weight& s, double g, int t) {
         s.w *= 1 - 0.1 * 0.3;
         adam_step(s, g, t);
       }},
      {"Adamax", [] { return Adamax(0.1); },
       [](Weight& s, double g, int t) {
         s.a = 0.9 * s.a + 0.1 * g;
         s.b = std::max(0.999 * s.b, std::abs(g));
         s.w -= 0.1 / (1 - std::pow(0.9, t)) * s.a / (s.b + 1e-7);
       }},
      {"Ftrl", [] { return Ftrl({.learning_rate = 0.5, .l1 = 0.8, .l2 = 0.2, .beta = 1}); },
       ftrl_step},
  };
}

constexpr int step_count = 7;

Tensor starting_weights(DType dtype = DType::float64) {
  return astype(tensor({1.5, -0.7, 0.1}), dtype);
}

Tensor bowl(const Tensor& w) { return sum(cosh(w) - 0.05 * w); }

Tensor by_hand(const Recurrence& rule) {
  std::vector<double> weights = starting_weights().to_vector<double>();
  for (double& w : weights) {
    Weight state{w};
    for (int t = 1; t <= step_count; ++t) rule.step(state, std::sinh(state.w) - 0.05, t);
    w = state.w;
  }
  return tensor(weights);
}

}  // namespace

TEST_CASE("optimizers: follow their recurrences eagerly and traced") {
  for (const Recurrence& rule : recurrences()) {
    for (const DType dtype : {DType::float64, DType::float32}) {
      for (const bool traced : {false, true}) {
        CAPTURE(rule.name, dtype, traced);
        const Variable w(starting_weights(dtype));
        const Optimizer optimizer = rule.make();
        std::function<void()> step = [&] { optimizer.minimize([&] { return bowl(w); }, {w}); };
        if (traced) step = function(step);
        for (int i = 0; i < step_count; ++i) step();
        CHECK(near(w, by_hand(rule), {.absolute = dtype == DType::float64 ? 1e-13 : 1e-5}));
        CHECK(optimizer.iterations() == step_count);
      }
    }
  }
}

TEST_CASE("optimizers: follow their recurrences in a graph") {
  for (const Recurrence& rule : recurrences()) {
    CAPTURE(rule.name);
    const Graph graph;
    const auto building = graph.as_default();
    const Variable w(starting_weights());
    const Optimizer optimizer = rule.make();
    const Operation train = optimizer.apply_gradients(optimizer.compute_gradients(bowl(w), {w}));
    const Session session(graph);
    session.initialize();
    for (int i = 0; i < step_count; ++i) session.run(train);
    CHECK(near(session.run(w), by_hand(rule), {.absolute = 1e-13}));
    CHECK(near(session.run(optimizer.step_variable()), step_count));
  }
}

TEST_CASE("Ftrl: its l1 penalty gives exact zeros") {
  const Variable w(starting_weights());
  const Ftrl ftrl({.learning_rate = linear_warmup(2, 0.5), .l1 = 0.8});
  for (int i = 0; i < 3; ++i) ftrl.minimize([&] { return bowl(w); }, {w});
  CHECK(w.read()[2].item<double>() == 0);
  CHECK(w.read()[0].item<double>() > 0);
}

TEST_CASE("optimizers: a setting out of range is named") {
  CHECK_ERROR(ValueError, Adam(-0.1), "learning rate is -0.1");
  CHECK_ERROR(ValueError, Adam({.beta2 = 1}), "Adam", "beta2 is 1");
  CHECK_ERROR(ValueError, SGD({.momentum = not_a_number}), "SGD", "momentum");
  CHECK_ERROR(ValueError, RMSProp({.clip = {.global_norm = 0}}), "RMSProp", "global_norm");
  CHECK_ERROR(ValueError, Ftrl({.l1 = -1}), "Ftrl", "l1");
}
