// How the time of the rank tests grows with the number of values.
#include <fmt/core.h>

#include <bench/timing.hpp>
#include <credence/credence.hpp>
#include <map>

namespace cr = credence;
namespace stats = cr::stats;

int main() {
  using Arg = const cr::Tensor&;
  const std::map<std::string, std::function<void(Arg, Arg)>> tests{
      {"kendall", [](Arg x, Arg y) { stats::kendall(x, y); }},
      {"kruskal_wallis", [](Arg x, Arg y) { stats::kruskal_wallis({x, y}); }},
      {"ks_test_2", [](Arg x, Arg y) { stats::ks_test_2(x, y); }},
      {"mann_whitney", [](Arg x, Arg y) { stats::mann_whitney(x, y); }},
      {"spearman", [](Arg x, Arg y) { stats::spearman(x, y); }},
      {"wilcoxon", [](Arg x, Arg y) { stats::wilcoxon(x, y); }}};
  for (const auto& test : tests) {
    const auto milliseconds = [&](std::int64_t count) {
      const cr::Tensor x = cr::random_normal(cr::Key(1), {count});
      const cr::Tensor y = cr::random_normal(cr::Key(2), {count});
      const auto once = [&] { return 1e3 * timing::seconds([&] { test.second(x, y); }); };
      return std::min({once(), once(), once()});
    };
    const double small = milliseconds(100'000);
    const double large = milliseconds(1'000'000);
    fmt::print("{:15} {:5.1f} ms for 100,000 values, {:4.0f} ms for 1,000,000: {:.1f} times\n",
               test.first, small, large, large / small);
  }
}
