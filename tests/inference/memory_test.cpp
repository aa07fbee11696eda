#include <malloc.h>

#include <atomic>
#include <credence/credence.hpp>
#include <cstdlib>
#include <fstream>
#include <tests/support/testing.hpp>

// Sanitizers bring their own allocator, which these tests would replace or fail to see.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace {

std::atomic<std::int64_t> allocations = 0;

void groups(Model& m, const TensorMap& d) {
  const Tensor level = m.sample("level", Normal(0, 10), {3});
  const auto step = [](const Tensor& c, const Tensor& x) { return std::pair(0.5 * c + x, c); };
  const Tensor trend = scan(step, 0.0, level[d["group"]]).outputs;
  m.observe("y", Normal(cumsum(trend) / 100, 1), d["y"]);
}

TensorMap data_from(int seed) {
  return {{"group", floor(3 * random_uniform(Key(seed), {200}))},
          {"y", random_normal(Key(seed), {200})}};
}

}  // namespace

// The library's allocations come here too, since a program's definition replaces the standard one.
void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

TEST_CASE("memory: refitting to new data stays flat") {
  const CompiledModel model = compile(groups, data_from(0));
  const auto heap_after = [&](int first, int last) {
    const NutsOptions options{.chains = 2, .warmup = 10, .draws = 5, .max_depth = 3};
    for (int seed = first; seed < last; ++seed) {
      nuts(model.bind(data_from(seed)), options);
      if (seed % 5 == 0) nuts(groups, data_from(seed), options);
    }
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  };
  const std::int64_t settled = heap_after(0, 30);
  // Keeping each set of data would take 480 KB.
  CHECK(heap_after(30, 180) - settled < 32'000);
}

TEST_CASE("memory: further draws allocate nothing") {
  if (!runs_natively()) return;
  const CompiledModel model = compile(groups, data_from(1));
  const auto allocations_for = [&](int draws) {
    const std::int64_t before = allocations;
    nuts(model, {.chains = 1, .warmup = 200, .draws = draws, .metric = Metric::low_rank});
    return allocations - before;
  };
  // What is left is the doubling of the columns of statistics.
  CHECK(allocations_for(2000) - allocations_for(1000) < 20);
}

TEST_CASE("memory: a compiled gradient allocates nothing") {
  const std::int64_t at_start = allocations;
  const LogDensity log_density = compile(groups, data_from(1)).log_density();
  REQUIRE(allocations > at_start);
  if (!has_native_backend()) return;
  const std::vector<double> point(3);
  std::vector<double> gradient(3);
  const std::int64_t before = allocations;
  log_density(point, gradient);
  const std::int64_t after = allocations;
  CHECK(after == before);
}

TEST_CASE("memory: discarded machine code is given back") {
  if (!runs_natively()) return;
  const auto executable_bytes_after = [](int first, int last) {
    for (int i = first; i < last; ++i) {
      function([i](const Tensor& x) { return x * (i + 0.5); })(1.0);
    }
    std::ifstream maps("/proc/self/maps");
    std::int64_t bytes = 0;
    for (std::string range, rights, rest; maps >> range >> rights && std::getline(maps, rest);) {
      if (rights[2] != 'x') continue;
      bytes +=
          static_cast<std::int64_t>(std::stoull(range.substr(range.find('-') + 1), nullptr, 16) -
                                    std::stoull(range, nullptr, 16));
    }
    return bytes;
  };
  const std::int64_t settled = executable_bytes_after(0, 100);  // the cache is full
  CHECK(settled > 0);
  CHECK(executable_bytes_after(100, 300) == settled);
}

#endif
