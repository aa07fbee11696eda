#include <fmt/core.h>

#include <cmath>
#include <credence/compiler/backend.hpp>
#include <iostream>
#include <tests/support/testing.hpp>

namespace testing {

std::ostream& operator<<(std::ostream& out, const Verdict& verdict) {
  return out << (verdict ? "true" : verdict.failure);
}

Verdict near(const Tensor& got, const Tensor& wanted, Tolerance tolerance) {
  if (got.shape() != wanted.shape()) {
    return {fmt::format("shape {}, wanted {}", to_string(got.shape()), to_string(wanted.shape()))};
  }
  const std::vector<double> values = got.to_vector<double>();
  const std::vector<double> targets = wanted.to_vector<double>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const double target = targets[i];
    if (value == target || (std::isnan(value) && std::isnan(target))) continue;
    const double allowed = tolerance.absolute + (tolerance.relative * std::abs(target));
    if (std::isfinite(target) && std::abs(value - target) <= allowed) continue;
    return {fmt::format("element {} is {}, wanted {} within {:.3g}", i, value, target, allowed)};
  }
  return {};
}

Verdict same(const Tensor& got, const Tensor& wanted) {
  if (got.dtype() != wanted.dtype()) {
    return {fmt::format("dtype {}, wanted {}", to_string(got.dtype()), to_string(wanted.dtype()))};
  }
  Verdict verdict = near(got, wanted, {0, 0});
  if (verdict && is_integer(got.dtype()) && !all(got == wanted).item<bool>()) {
    return {to_string(got) + ", wanted " + to_string(wanted)};
  }
  return verdict;
}

Verdict mentions(const std::string& text, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (text.find(word) == std::string::npos) return {("no '" + word + "' in: ").append(text)};
  }
  return {};
}

bool runs_natively() {
  if (!has_native_backend()) std::cout << "SKIPPED: there is no native back end.\n";
  return has_native_backend();
}

}  // namespace testing
