#pragma once

#include <string>

namespace credence::detail {

/// Text as UTF-8 without a byte-order mark, from UTF-8, UTF-16 or Windows-1252. Throws `IoError`,
/// which names `source`, if it is none of those.
std::string to_utf8(std::string bytes, const std::string& source);

}  // namespace credence::detail
