// The fixed costs of the core: what a call takes when there is next to no arithmetic.
#include <benchmark/benchmark.h>

#include <credence/credence.hpp>

namespace cr = credence;

namespace {

cr::Tensor polynomial(const cr::Tensor& x) { return x * x + x; }

template <class F>
void time_calls(benchmark::State& state, const F& f) {
  const cr::Tensor x = cr::ones({});
  f(x);
  while (state.KeepRunning()) benchmark::DoNotOptimize(f(x));
}

void eager_scalar_op(benchmark::State& state) {
  time_calls(state, [](const cr::Tensor& x) { return x + x; });
}

void eager_gradient(benchmark::State& state) { time_calls(state, cr::grad(polynomial)); }

void compiled_call(benchmark::State& state) { time_calls(state, cr::function(polynomial)); }

void session_run(benchmark::State& state) {
  const cr::Graph graph;
  const auto building = graph.as_default();
  const cr::Tensor input = cr::placeholder(cr::DType::float64, {});
  const cr::Tensor output = cr::Variable(2.0) * polynomial(input);
  const cr::Session session(graph);
  session.initialize();
  time_calls(state, [&](const cr::Tensor& x) { return session.run(output, {{input, x}}); });
}

}  // namespace

BENCHMARK(eager_scalar_op);
BENCHMARK(eager_gradient);
BENCHMARK(compiled_call);
BENCHMARK(session_run);
