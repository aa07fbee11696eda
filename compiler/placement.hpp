#pragma once

#include <credence/compiler/devices.hpp>
#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// An unknown name is a `ValueError` that lists the devices.
Device device_named(const std::string& name);

/// The device of `placement`, if that is an accelerator.
std::optional<Device> accelerator_for(const Placement& placement);

/// A `ValueError` for a device that is unknown, or that runs nothing.
void require_runnable(const std::string& device);

/// Whether `device` takes the node at `index`, whatever its bodies hold.
bool fits_device(const Program& program, int index, const Device& device);

/// Of what the results and effects of `program` need.
Compatibility compatibility_of(const Program& program, const std::string& device);

/// The back end for `program`, once the placement is known to allow it. `backend` is for the "cpu".
Backend place(const Program& program, const Placement& placement, Backend backend,
              const std::string& function);

}  // namespace credence::detail
