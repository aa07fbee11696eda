// Compiles and discards different programs, and prints the memory that the process holds.
#include <unistd.h>

#include <credence/credence.hpp>
#include <cstdio>
#include <fstream>

namespace cr = credence;

int main() {
  for (int cycle = 1; cycle <= 10'000; ++cycle) {
    // The number is a literal in the machine code, so no cache can serve another cycle.
    const auto f = [cycle](const cr::Tensor& x) { return sum(log1p(square(x) * (cycle + 0.5))); };
    cr::function(cr::grad(f))(cr::ones({40}));
    if (cycle != 1000 && cycle % 5000 != 0) continue;
    double pages = 0;
    double resident = 0;
    std::ifstream("/proc/self/statm") >> pages >> resident;
    const double megabytes = static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
    std::printf("%5d cycles: %.1f MB resident, %.1f MB mapped\n", cycle, resident * megabytes,
                pages * megabytes);
  }
}
