#include <credence/credence.hpp>

int main() {
  const auto slope = credence::function(credence::grad(credence::square));
  return slope(3.0).item<double>() == 6 ? 0 : 1;
}
