// Getting values onto a device no more often than need be.
#pragma once

#include <credence/compiler/pjrt/client.hpp>
#include <mutex>

namespace credence::detail {

/// The device of `client` that belongs to this thread's replica.
int own_device(const Client& client);

/// `x`, with a copy that is already on its way to this replica's device.
Tensor send_ahead(const Tensor& x, Client& client);

/// The arguments of one module on one device. It keeps the last tensor of each that came from the
/// host, so that data, and variables that are only read, are sent once.
class Arguments {
 public:
  Arguments(Client& client, int device) : client_(client), device_(device) {}

  DeviceArrays on_device(const StoredValues& values);

 private:
  Client& client_;
  int device_;
  std::mutex mutex_;
  DeviceArrays uploaded_;
};

}  // namespace credence::detail
