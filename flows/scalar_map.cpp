#include <credence/flows/maps/softly_bounded.hpp>
#include <credence/flows/scalar_map.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::flows {

using detail::MapParameters;
using detail::softly_bounded;
using detail::widest_log_ratio;

ScalarMap affine() {
  return {"affine", 2,
          [](const Tensor& x, const MapParameters& raw) {
            const Tensor log_scale = softly_bounded(raw[1], widest_log_ratio);
            return Mapped{x * exp(log_scale) + raw[0], log_scale};
          },
          [](const Tensor& y, const MapParameters& raw) {
            const Tensor log_scale = -softly_bounded(raw[1], widest_log_ratio);
            return Mapped{(y - raw[0]) * exp(log_scale), log_scale};
          }};
}

ScalarMap inverted(ScalarMap map) {
  map.name = "inverse of " + map.name;
  std::swap(map.forward, map.inverse);
  return map;
}

ScalarMap scalar_map(
    std::string name, int parameter_count,
    const std::function<AnyBijector(const std::vector<Tensor>& parameters)>& make) {
  return {std::move(name), parameter_count,
          [make](const Tensor& x, const MapParameters& raw) {
            return make(raw).forward_and_log_det(x, 0);
          },
          [make](const Tensor& y, const MapParameters& raw) {
            return make(raw).inverse_and_log_det(y, 0);
          }};
}

}  // namespace credence::flows
