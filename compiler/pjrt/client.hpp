// What the library asks of an accelerator. Any thread may call it, and its errors are DeviceErrors.
#pragma once

#include <atomic>
#include <credence/autodiff/state/stored_value.hpp>
#include <credence/compiler/accelerator.hpp>
#include <credence/tensor/types/storage.hpp>
#include <span>

namespace credence::detail {

using DeviceArrays = std::vector<std::shared_ptr<const DeviceArray>>;

/// A module that has been compiled for some devices.
class LoadedModule {
 public:
  virtual ~LoadedModule() = default;
  /// Takes and gives a list for each device, and returns once all have finished. The arguments are
  /// left as they are.
  virtual std::vector<DeviceArrays> run(const std::vector<DeviceArrays>& arguments,
                                        const std::vector<Type>& results) const = 0;
};

class Client {
 public:
  struct Counts {
    std::atomic<std::int64_t> compilations = 0;
    std::atomic<std::int64_t> executions = 0;
    std::atomic<std::int64_t> bytes_to_device = 0;
    std::atomic<std::int64_t> bytes_to_host = 0;
    std::atomic<std::int64_t> reruns_on_host = 0;
  };

  virtual ~Client() = default;

  virtual int device_count() const = 0;
  /// Starts a copy of the concrete tensor `x`, and does not wait for it.
  virtual std::shared_ptr<const DeviceArray> upload(const Tensor& x, int device) = 0;
  virtual bool holds(const DeviceArray& array, int device) const = 0;
  /// StableHLO text, for `replicas` devices from `first` on. The latest modules are cached.
  virtual std::shared_ptr<const LoadedModule> compile(const std::string& text, int first,
                                                      int replicas) = 0;

  std::string name;
  std::string platform;
  Counts counts;
};

/// As for `load_accelerator`.
std::shared_ptr<Client> open_plugin(const std::string& name, const std::string& path,
                                    const PluginOptions& options);

}  // namespace credence::detail
