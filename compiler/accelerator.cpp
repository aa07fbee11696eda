#include <algorithm>
#include <credence/compiler/accelerator.hpp>
#include <credence/compiler/devices.hpp>
#include <credence/compiler/pjrt/client.hpp>
#include <credence/replicas/strategy.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence {

const std::string& Accelerator::name() const { return client_->name; }

const std::string& Accelerator::platform() const { return client_->platform; }

int Accelerator::device_count() const { return client_->device_count(); }

AcceleratorStatistics Accelerator::statistics() const {
  const detail::Client::Counts& counts = client_->counts;
  return {counts.compilations, counts.executions, counts.bytes_to_device, counts.bytes_to_host,
          counts.reruns_on_host};
}

Accelerator load_accelerator(const std::string& name, const std::string& plugin,
                             const PluginOptions& options) {
  // A client may claim most of a device's memory, so none is made in vain.
  if (name.empty() || std::ranges::count(devices(), name, &Device::name) > 0) {
    detail::fail<ValueError>("load_accelerator: the name '{}' is empty or taken.", name);
  }
  Device device{.name = name, .client = detail::open_plugin(name, plugin, options)};
  if (device.client->platform == "tpu") std::erase(device.dtypes, DType::float64);
  register_device(device);
  return Accelerator(device.client);
}

Strategy Strategy::on(const Accelerator& accelerator, std::optional<int> devices) {
  const int all = accelerator.device_count();
  if (devices && (*devices < 1 || *devices > all)) {
    detail::fail<ValueError>(
        "Strategy::on: devices is {}, but must be from 1 to {}, which '{}' has.", *devices, all,
        accelerator.name());
  }
  Strategy strategy = mirrored(devices.value_or(all));
  strategy.accelerator_ = accelerator.name();
  return strategy;
}

}  // namespace credence
