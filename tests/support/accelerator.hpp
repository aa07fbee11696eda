#pragma once

#include <credence/compiler/accelerator.hpp>
#include <optional>

namespace testing {

/// The plugin that CREDENCE_PJRT_PLUGIN names, or else XLA's for the CPU, as the device "chip". If
/// there is none, the test counts as skipped.
std::optional<credence::Accelerator> test_accelerator();

}  // namespace testing
