#pragma once

#include <credence/tensor/program/program.hpp>
#include <optional>
#include <string>

namespace credence::detail {

struct Subsampled {
  std::optional<Program> program;
  /// Otherwise, what would still be computed for every row. It is empty for an input of the
  /// program, and else completes "since ".
  std::string obstacle{};
};

/// A program whose one output is an unbiased estimate of that of `program`, if its last input is
/// `count` positions drawn uniformly from `total` rows. It takes each sum over rows in which the
/// output is linear from those alone. All constants must be concrete.
Subsampled subsample_sums(const Program& program, std::int64_t total, std::int64_t count);

}  // namespace credence::detail
