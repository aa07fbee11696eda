// Warnings about an approximation whose error depends on values that are being fitted.
#pragma once

#include <atomic>
#include <credence/tensor/program/primitive.hpp>
#include <memory>
#include <string>

namespace credence::detail {

/// What to say if a share, such as a relative error, is above `limit`.
struct Caution {
  Caution(double highest, std::string start, std::string end)
      : limit(highest), before(std::move(start)), after(std::move(end)) {}

  /// `before`, the largest of `shares` as a percentage, then `after`; or none if that is in order.
  std::optional<std::string> warning_for(const Tensor& shares) const;

  double limit;
  std::string before;
  std::string after;
  mutable std::atomic<bool> was_logged = false;
};

/// Its operand is the shares, and its payload a `Caution`. Nothing reads its result, so compiled
/// code drops it, and with it the work of computing the shares.
extern const Primitive caution_p;

/// Logs the warning, once, if the shares are known. Otherwise it records `caution_p`, which
/// inference finds in a model's trace and judges at the fitted values.
void watch(const std::shared_ptr<const Caution>& caution, const Tensor& shares);

}  // namespace credence::detail
