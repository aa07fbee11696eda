// GPUs, TPUs and XLA's other devices, through their PJRT plugins.
#pragma once

#include <credence/tensor/error.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace credence {

namespace detail {
class Client;
}  // namespace detail

/// A plugin's own error, such as exhausted memory, with its text.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A plugin's own options, by the names that its makers give them.
using PluginOptions =
    std::map<std::string,
             std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>>>;

/// Counts since the accelerator was loaded.
struct AcceleratorStatistics {
  std::int64_t compilations = 0;
  std::int64_t executions = 0;  ///< one that spans several devices counts once
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  /// How often a check failed on the device, so that the CPU did the work again to name the fault.
  std::int64_t reruns_on_host = 0;
};

/// The devices that one plugin offers to this process. They stay open until it ends.
class Accelerator {
 public:
  /// For a `Placement`.
  const std::string& name() const;
  /// What the plugin calls itself, such as "cpu", "cuda" or "tpu".
  const std::string& platform() const;
  int device_count() const;
  AcceleratorStatistics statistics() const;

 private:
  friend Accelerator load_accelerator(const std::string&, const std::string&, const PluginOptions&);
  explicit Accelerator(std::shared_ptr<detail::Client> client) : client_(std::move(client)) {}

  std::shared_ptr<detail::Client> client_;
};

/// Opens the shared library `plugin`, and registers it as the device `name`. A file that is no
/// plugin, or one too old, is an `IoError`. A name that is taken is a `ValueError`, as is any call
/// in a build without PJRT.
Accelerator load_accelerator(const std::string& name, const std::string& plugin,
                             const PluginOptions& options = {});

/// Whether the library was built with PJRT's header.
bool has_accelerator_support();

}  // namespace credence
