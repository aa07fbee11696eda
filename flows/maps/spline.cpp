// Rational-quadratic splines, on an interval and on the circle.
#include <credence/bijectors/scalar/rational_quadratic.hpp>
#include <credence/flows/maps/softly_bounded.hpp>
#include <credence/flows/scalar_map.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/operations.hpp>
#include <numbers>
#include <span>

namespace credence::flows {
namespace {

using detail::MapParameters;
using detail::softly_bounded;
using detail::widest_log_ratio;

// One axis of a spline, in units in which the bins' sizes need not be normalised.
struct KnotAxis {
  explicit KnotAxis(std::span<const Tensor> raw) {
    for (const Tensor& each : raw) {
      starts.push_back(sizes.empty() ? 0 : total);
      sizes.push_back(exp(softly_bounded(each, widest_log_ratio / 2)));
      total = sizes.size() == 1 ? sizes[0] : total + sizes.back();
    }
  }

  MapParameters starts;
  MapParameters sizes;
  Tensor total;
};

// The bin that holds each point. Each bin is a tensor of its own, so the search is a chain of
// selections that compiles into the loop over the points, and no index can be out of range.
class SplineBin {
 public:
  SplineBin(const MapParameters& raw, double bound, const Tensor& point, bool is_output)
      : point_(point), bound_(bound), inside_(abs(point) < bound) {
    const std::size_t bins = (raw.size() + 1) / 3;
    // On a circle, one more parameter is the slope at the two ends, which are one point.
    const bool is_circular = raw.size() == 3 * bins;
    if (is_circular) inside_ = true;
    const Tensor at_ends = is_circular ? raw.back() : 0;
    const KnotAxis xs({raw.data(), bins});
    const KnotAxis ys({raw.data() + bins, bins});
    const KnotAxis& given = is_output ? ys : xs;
    const KnotAxis& other = is_output ? xs : ys;
    const Tensor place = (where(inside_, point, 0) * (0.5 / bound) + 0.5) * given.total;
    const auto of_bin = [&](const auto& entry) {
      Tensor chosen = entry(0);
      for (std::size_t k = 1; k < bins; ++k) {
        chosen = where(place >= given.starts[k], entry(k), chosen);
      }
      return chosen;
    };
    const auto slope_at = [&](std::size_t ahead) {
      const auto raw_at = [&](std::size_t k) -> Tensor {
        return (k + ahead) % bins == 0 ? at_ends : raw[(2 * bins) + k + ahead - 1];
      };
      return exp(softly_bounded(of_bin(raw_at), widest_log_ratio));
    };
    const Tensor size = of_bin([&](std::size_t k) { return given.sizes[k]; });
    const Tensor passed = (place - of_bin([&](std::size_t k) { return given.starts[k]; })) / size;
    share_ = where(passed > 1, 1, passed);
    start_ = of_bin([&](std::size_t k) { return other.starts[k]; }) / other.total;
    size_ = of_bin([&](std::size_t k) { return other.sizes[k]; }) / other.total;
    curve_ = {is_output ? size / (size_ * given.total) : size_ * given.total / size, slope_at(0),
              slope_at(1)};
  }

  Mapped evaluate() const { return placed(curve_.evaluate(share_, 1 - share_)); }
  Mapped solve() const { return placed(curve_.solve(share_, 1 - share_)); }

 private:
  Mapped placed(const Mapped& in_bin) const {
    return {where(inside_, (start_ + size_ * in_bin.value) * (2 * bound_) - bound_, point_),
            where(inside_, in_bin.log_det, 0)};
  }

  Tensor point_;
  double bound_;
  Tensor inside_;
  Tensor share_;         // of its bin that the point has passed
  Tensor start_, size_;  // on the other axis, as shares of the whole
  detail::RationalQuadratic curve_;
};

Mapped evaluate_spline(const Tensor& x, const MapParameters& raw, double bound) {
  return SplineBin(raw, bound, x, false).evaluate();
}

Mapped solve_spline(const Tensor& y, const MapParameters& raw, double bound) {
  return SplineBin(raw, bound, y, true).solve();
}

// Into the turn from -pi to pi.
Tensor wrapped(const Tensor& angle) {
  using std::numbers::pi;
  return clip(angle - (2 * pi) * round(angle * (0.5 / pi)), -pi, pi);
}

void require_bins(const char* map, int bins) {
  detail::Settings{map}.require(bins >= 2 && bins <= 128, "bins", bins, "from 2 to 128");
}

}  // namespace

// The rational function itself is the inverse, since training runs that direction.
ScalarMap spline(const SplineOptions& options) {
  require_bins("spline", options.bins);
  detail::Settings{"spline"}.positive("bound", options.bound);
  const double bound = options.bound;
  return {
      "spline",
      (3 * options.bins) - 1,
      [bound](const Tensor& x, const MapParameters& raw) { return solve_spline(x, raw, bound); },
      [bound](const Tensor& y, const MapParameters& raw) { return evaluate_spline(y, raw, bound); },
      {{"bins", options.bins}, {"bound", bound}}};
}

// The last parameter turns the circle, so that no angle is a fixed point of every layer.
ScalarMap circular_spline(const CircularSplineOptions& options) {
  using std::numbers::pi;
  require_bins("circular_spline", options.bins);
  return {"circular spline",
          (3 * options.bins) + 1,
          [](const Tensor& x, const MapParameters& raw) {
            const auto [value, log_det] =
                solve_spline(wrapped(x), {raw.begin(), raw.end() - 1}, pi);
            return Mapped{wrapped(value + raw.back()), log_det};
          },
          [](const Tensor& y, const MapParameters& raw) {
            const auto [value, log_det] =
                evaluate_spline(wrapped(y - raw.back()), {raw.begin(), raw.end() - 1}, pi);
            return Mapped{clip(value, -pi, pi), log_det};
          },
          {{"bins", options.bins}},
          true};
}

}  // namespace credence::flows
