#include <credence/credence.hpp>
#include <tests/support/testing.hpp>
#include <thread>

TEST_CASE("threads: eight trace, compile and sample at once") {
  constexpr int count = 8;
  const auto shared = function([](const Tensor& x) { return sum(exp(x)); });
  const auto work = [&](int id) {
    const auto own = function(grad([id](const Tensor& x) { return sum(pow(x, 2 + id)); }));
    const Fit fit = nuts([id](Model& m) { m.sample("x", Normal(id, 1), {1 + id}); },
                         {.chains = 2, .warmup = 30, .draws = 10, .progress = false});
    return stack({shared(ones({id % 3})), own(1.5), sum(fit["x"])});
  };
  std::vector<Tensor> results(count);
  {
    std::vector<std::jthread> threads;
    for (int id = 0; id < count; ++id) threads.emplace_back([&, id] { results[id] = work(id); });
  }
  for (int id = 0; id < count; ++id) CHECK(same(results[id], work(id)));
}
