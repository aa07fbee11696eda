#include <credence/flows/maps/inversion.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::flows {
namespace {

using detail::MapParameters;

// The share of the identity in the map, which keeps it rising between sigmoids that lie far apart.
constexpr double least_slope = 1e-3;

struct SigmoidUnit {
  Tensor weight, slope, centre;
};

// Their centres start apart, since units that are alike would stay so.
std::vector<SigmoidUnit> sigmoid_units(const MapParameters& raw) {
  const std::size_t count = raw.size() / 3;
  const auto positive = [](const Tensor& x) {
    return exp(detail::softly_bounded(x, detail::widest_log_ratio));
  };
  std::vector<SigmoidUnit> units;
  for (std::size_t k = 0; k < count; ++k) {
    const double offset = (static_cast<double>((2 * k) + 1) / static_cast<double>(count)) - 1;
    units.push_back({positive(raw[k]), positive(raw[count + k]), raw[(2 * count) + k] + offset});
  }
  return units;
}

Mapped evaluate_network(const Tensor& y, const MapParameters& raw) {
  const std::vector<SigmoidUnit> units = sigmoid_units(raw);
  MapParameters sums;
  for (const SigmoidUnit& unit : units) sums.push_back(unit.slope * (y - unit.centre));
  Tensor lowest = sums[0];
  Tensor highest = sums[0];
  for (const Tensor& z : sums) {
    std::tie(lowest, highest) = std::pair(minimum(lowest, z), maximum(highest, z));
  }
  // Where all the sigmoids are in one tail, that tail is measured in units of exp(-|shift|).
  const Tensor shift = stop_gradient(clip(0, lowest, highest));
  const Tensor unit_of_tail = exp(-abs(shift));
  Tensor below = 0;
  Tensor above = 0;
  Tensor rise = 0;
  Tensor total = 0;
  for (std::size_t k = 0; k < units.size(); ++k) {
    const Tensor is_past = sums[k] > 0;
    const Tensor odds = exp(where(is_past, shift - sums[k], sums[k] - shift));
    const Tensor share = 1 / (1 + odds * unit_of_tail);
    const Tensor major = units[k].weight * share;
    const Tensor minor = major * odds;
    below += where(is_past, major, minor);
    above += where(is_past, minor, major);
    rise += units[k].slope * minor * share;
    total += units[k].weight;
  }
  return {(1 - least_slope) * (log(below / above) + shift) + least_slope * y,
          log((1 - least_slope) * rise * total / (below * above) + least_slope)};
}

// The logit of a mean of sigmoids lies between the lowest and the highest of their arguments.
Mapped solve_network(const Tensor& x, const MapParameters& raw) {
  std::optional<Tensor> low;
  std::optional<Tensor> high;
  for (const SigmoidUnit& unit : sigmoid_units(raw)) {
    const Tensor slope = (1 - least_slope) * unit.slope;
    const Tensor alone = (x + slope * unit.centre) / (slope + least_slope);
    low = minimum(low.value_or(alone), alone);
    high = maximum(high.value_or(alone), alone);
  }
  return detail::invert_increasing(evaluate_network, x, raw, low.value(), high.value());
}

}  // namespace

ScalarMap neural(const NeuralOptions& options) {
  detail::Settings{"neural"}.require(options.units >= 1 && options.units <= 128, "units",
                                     options.units, "from 1 to 128");
  return {"deep sigmoidal",
          3 * options.units,
          solve_network,
          evaluate_network,
          {{"units", options.units}}};
}

}  // namespace credence::flows
