#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <tests/support/accelerator.hpp>

std::optional<credence::Accelerator> testing::test_accelerator() {
  const char* chosen = std::getenv("CREDENCE_PJRT_PLUGIN");  // NOLINT(concurrency-mt-unsafe)
  if (chosen == nullptr &&
      !(credence::has_accelerator_support() && std::filesystem::exists(CPU_PLUGIN))) {
    std::cout << "SKIPPED: there is no PJRT plugin. Run ./dev accelerator.\n";
    return std::nullopt;
  }
  static const auto chip =
      credence::load_accelerator("chip", chosen != nullptr ? chosen : CPU_PLUGIN);
  return chip;
}
