// The time of a gradient against one size of a model, which should have no cliffs.
//
//   loop_shapes [FAMILY [SIZE...]]
#include <algorithm>
#include <credence/credence.hpp>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

namespace {

namespace cr = credence;
using cr::Model;
using cr::Tensor;

constexpr std::int64_t rows = 2000;

Tensor noise(unsigned seed, const cr::Shape& shape) {
  return cr::random_normal(cr::Key(seed), shape);
}

Tensor labels(unsigned seed, std::int64_t count) {
  return cr::astype(count * cr::random_uniform(cr::Key(seed), {rows}), cr::DType::int64);
}

Tensor unknown(Model& m, const char* name, const cr::Shape& shape) {
  return m.sample(name, cr::Normal(0, 1), shape);
}

void mixture(Model& m, std::int64_t size) {
  const auto weights = cr::Categorical::from_logits(unknown(m, "logits", {size}));
  const cr::Normal parts(unknown(m, "means", {size}), exp(unknown(m, "scales", {size})));
  m.observe("y", cr::MixtureSameFamily(weights, parts), noise(1, {rows}));
}

void components_first(Model& m, std::int64_t size) {
  m.factor("y", logsumexp(-square(unknown(m, "means", {size, 1}) - noise(1, {rows})), 0));
}

void categorical(Model& m, std::int64_t size) {
  const Tensor logits = unknown(m, "a", {size}) + unknown(m, "b", {size}) * noise(1, {rows, 1});
  m.observe("y", cr::Categorical::from_logits(logits), labels(2, size));
}

void gathered_rows(Model& m, std::int64_t size) {
  const Tensor a = unknown(m, "a", {20, size});
  const Tensor b = unknown(m, "b", {100, size});
  m.factor("y", logsumexp(a[labels(1, 20)] + b[labels(2, 100)], 1));
}

void columns(Model& m, std::int64_t size) {
  const Tensor logits = matvec(noise(1, {rows, size}), unknown(m, "beta", {size}));
  m.observe("y", cr::Bernoulli::from_logits(logits), labels(2, 2));
}

void factorization(Model& m, std::int64_t size) {
  const Tensor x = cr::linspace(0, 5, size);
  const Tensor kernel = exp(unknown(m, "rho", {}) - square(expand_dims(x, 1) - x));
  const Tensor f = matvec(cholesky(kernel + cr::eye(size)), unknown(m, "z", {size}));
  m.factor("y", -softplus(f));
}

void updates(Model& m, std::int64_t size) {
  const Tensor a = unknown(m, "a", {});
  const Tensor u = noise(1, {size});
  const auto step = [&](const Tensor& states, const Tensor& t) {
    return std::pair{scatter_add(states, t + 1, tanh(a * states[t] + u[t])), t};
  };
  m.factor("y", -square(cr::scan(step, cr::zeros({size + 1}), cr::arange(size)).carry));
}

// Every step differs from the last, so that no loop can stand for them.
void scalar_steps(Model& m, std::int64_t size) {
  const Tensor a = unknown(m, "a", {});
  Tensor x = a;
  for (const double u : noise(1, {size}).to_vector<double>()) {
    x = u > 0 ? tanh(a * x + u) : (u > -0.7 ? x * u + a : x / (2 + a * a));
  }
  m.factor("y", -square(x));
}

struct Family {
  std::string name;
  void (*model)(Model&, std::int64_t);
  std::vector<std::int64_t> sizes;
};

template <class F>
double cpu_seconds(const F& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void measure(const Family& family, std::int64_t size) {
  cr::LogDensity density;
  std::vector<double> point;
  const double compile_s = cpu_seconds([&] {
    const cr::CompiledModel model = cr::compile([&](Model& m) { family.model(m, size); });
    density = model.log_density();
    point = (0.3 * noise(3, {model.dimension()})).to_vector<double>();
  });
  std::vector<double> gradient(point.size());
  int count = 1;
  const auto batch = [&] {
    for (int i = 0; i < count; ++i) density(point, gradient);
  };
  while (cpu_seconds(batch) < 5e-4) count *= 2;
  double best = cpu_seconds(batch);
  for (int i = 0; i < 30; ++i) best = std::min(best, cpu_seconds(batch));
  const double microseconds = 1e6 * best / count;
  std::printf("%-17s %6lld %10.2f us %9.3f us each  compile %.2f s\n", family.name.c_str(),
              static_cast<long long>(size), microseconds, microseconds / static_cast<double>(size),
              compile_s);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::int64_t> components{2, 3, 6, 7, 16, 32};
  const std::vector<Family> families{{"mixture", mixture, components},
                                     {"components_first", components_first, components},
                                     {"categorical", categorical, components},
                                     {"gathered_rows", gathered_rows, components},
                                     {"columns", columns, {4, 16, 32, 33, 64, 256}},
                                     {"factorization", factorization, {8, 16, 17, 24, 32, 48, 64}},
                                     {"updates", updates, {300, 1000, 3000}},
                                     {"scalar_steps", scalar_steps, {1000, 4000}}};
  const std::vector<std::string> words(argv + 1, argv + argc);
  const cr::ThreadLimit one_thread(1);
  for (Family family : families) {
    if (!words.empty() && words[0] != family.name) continue;
    if (words.size() > 1) family.sizes.clear();
    for (std::size_t i = 1; i < words.size(); ++i) family.sizes.push_back(std::stoll(words[i]));
    for (const std::int64_t size : family.sizes) measure(family, size);
  }
}
