#include <algorithm>
#include <credence/flows/detail/standardizing.hpp>
#include <credence/tensor/operations.hpp>
#include <utility>

namespace credence::detail {
namespace {

thread_local bool are_layers_initializing = false;

double value_at_share(const Tensor& x, double share) {
  std::vector<double> values = x.to_vector<double>();
  const auto nth =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, nth);
  return *nth;
}

}  // namespace

InitializingLayers::InitializingLayers(bool is_active)
    : outer_(std::exchange(are_layers_initializing, is_active)) {}

InitializingLayers::~InitializingLayers() { are_layers_initializing = outer_; }

bool InitializingLayers::is_active() { return are_layers_initializing; }

std::optional<Units> units_of(const Tensor& data) {
  if (data.size() == 0 || !all(isfinite(data)).item<bool>()) return std::nullopt;
  std::vector<double> centres;
  std::vector<double> spreads;
  for (const Tensor& values :
       unstack(astype(reshape(data, {-1, data.shape(-1)}), DType::float64), 1)) {
    const double median = value_at_share(values, 0.5);
    const Tensor gaps = values - median;
    // Where most values are the same, the others say what is far.
    std::vector<double> kept = gaps.to_vector<double>();
    std::vector<double> others = kept;
    std::erase(others, 0);
    const double fence = others.empty() ? 0 : 6 * value_at_share(abs(tensor(others)), 0.98);
    std::erase_if(kept, [&](double gap) { return std::abs(gap) > fence; });
    centres.push_back(median + mean(tensor(kept)).item<double>());
    spreads.push_back(others.empty() ? 1 : stddev(tensor(kept)).item<double>());
  }
  return Units{tensor(centres), tensor(spreads)};
}

Tensor unit_rows(const Tensor& data) {
  const std::optional<Units> found = units_of(data);
  return found ? stack({found->centre, log(found->spread)}) : zeros({2, data.shape(-1)});
}

Tensor standardized(const Tensor& x, const Tensor& rows) { return (x - rows[0]) * exp(-rows[1]); }

}  // namespace credence::detail
