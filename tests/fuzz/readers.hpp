#pragma once

#include <string>
#include <string_view>

namespace testing {

/// Gives `bytes` to every reader of the format "csv", "json", "npy", "safetensors", "stancsv" or
/// "formula", and tells whether the first accepted them. A refusal must be one of the library's
/// errors.
bool read_as(std::string_view format, std::string bytes);

}  // namespace testing
