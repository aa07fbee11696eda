#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <cmath>
#include <credence/solvers/quadrature/adaptive.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <optional>
#include <vector>

namespace credence::detail {
namespace {

using Points = std::array<double, quadrature_points>;

// On [-1, 1], in rising order.
struct KronrodRule {
  Points nodes{};
  Points weights{};
  Points error_weights{};  // less those of the Gauss rule within it
};

KronrodRule kronrod_rule() {
  constexpr int middle = quadrature_points / 2;
  using Kronrod = boost::math::quadrature::gauss_kronrod<double, quadrature_points>;
  using Gauss = boost::math::quadrature::gauss<double, middle>;
  KronrodRule rule;
  for (int i = 0; i < quadrature_points; ++i) {
    const int k = std::abs(i - middle);
    rule.nodes[i] = std::copysign(Kronrod::abscissa()[k], i - middle);
    rule.weights[i] = Kronrod::weights()[k];
    rule.error_weights[i] = rule.weights[i] - (k % 2 == 1 ? Gauss::weights()[k / 2] : 0);
  }
  return rule;
}

// The points x = end + length * g(v) for v >= 0.
struct Stretch {
  enum class Map : std::uint8_t {
    inward,   // g = exp(-v)
    outward,  // g = exp(v)
    even,     // g = v, up to 1
  };
  Map map;
  double end;
  double length;
};

struct Panel {
  Stretch stretch;
  double from;
  double to;
};

// For one element.
struct Estimate {
  double value = 0;
  double size = 0;  // the integral of the absolute value
  double error = 0;
};

// The first panels of a stretch end here. The last is a factor of 1e100.
constexpr std::array<double, 5> panel_ends{2, 8, 31, 90, 230};
// Nearer to an end than this, a function is extrapolated. Its rounding would matter otherwise.
constexpr double nearest_share = 0x1p-44;
// That extrapolation is held to no tighter tolerance than this.
constexpr double least_tail_tolerance = 1e-6;

class Quadrature {
 public:
  Quadrature(const PointValues& f, const IntegrateOptions& options, std::size_t count)
      : f_(f),
        options_(options),
        count_(count),
        values_(quadrature_points * count),
        tails_(count) {}

  // The reason, if it fails.
  std::optional<std::string> run(std::span<const double> edges, Stretch::Map at_ends,
                                 std::span<double> integrals) {
    for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
      if (!add_segment(edges[i], edges[i + 1], at_ends)) return not_finite();
    }
    for (std::int64_t splits = 0;; ++splits) {
      add_up();
      const std::optional<std::size_t> worst = worst_panel();
      if (!worst) break;
      if (splits == options_.max_splits) {
        if (is_only_rounding_left()) break;
        return fmt::format(
            "the tolerance is not met near x = {} after max_splits, which is {}. The integral may "
            "diverge, or the function may oscillate or be noisy there.",
            point_at(panels_[*worst].stretch, panels_[*worst].from), splits);
      }
      if (!split(*worst)) return not_finite();
    }
    for (std::size_t j = 0; j < count_; ++j) {
      const double rtol = std::max(options_.rtol, least_tail_tolerance);
      if (!(tails_[j].error <= options_.atol + (rtol * totals_[j].size))) {
        return bad_point_ ? not_finite()
                          : "the function does not fall off fast enough towards an end of the "
                            "range, or a singularity in it. The integral may diverge.";
      }
      integrals[j] = totals_[j].value + tails_[j].value;
    }
    return std::nullopt;
  }

 private:
  std::string not_finite() const {
    return fmt::format("the function or its derivative is not finite at x = {}.",
                       bad_point_.value_or(0));
  }

  static double offset_at(const Stretch& stretch, double v) {
    if (stretch.map == Stretch::Map::even) return stretch.length * v;
    return stretch.length * std::exp(stretch.map == Stretch::Map::inward ? -v : v);
  }

  static double point_at(const Stretch& stretch, double v) {
    return stretch.end + offset_at(stretch, v);
  }

  // Near an end other than 0, a point is rounded by a good share of its offset, and a singularity
  // would make noise of that. So each value is moved to its true point, along the panel's power.
  void undo_rounding(double end, const Points& points, const Points& offsets) {
    if (std::abs(offsets.front()) > 1e-3 * std::abs(end)) return;
    const double range = std::log((points.back() - end) / (points.front() - end));
    for (std::size_t j = 0; j < count_; ++j) {
      const double power = std::log(values_[values_.size() - count_ + j] / values_[j]) / range;
      if (!(power < 0 && power > -2)) continue;
      for (int i = 0; i < quadrature_points; ++i) {
        values_[(i * count_) + j] *= std::pow(offsets[i] / (points[i] - end), power);
      }
    }
  }

  // Fills in the values times |dx/dv|, and tells how many of the first rows are finite.
  int evaluate(const Stretch& stretch, const Points& at) {
    Points offsets;
    Points points;
    for (int i = 0; i < quadrature_points; ++i) {
      offsets[i] = offset_at(stretch, at[i]);
      points[i] = stretch.end + offsets[i];
    }
    f_(points.data(), values_.data());
    if (stretch.map == Stretch::Map::inward) undo_rounding(stretch.end, points, offsets);
    for (int i = 0; i < quadrature_points; ++i) {
      const double rate = std::abs(stretch.map == Stretch::Map::even ? stretch.length : offsets[i]);
      for (double& value : std::span(values_).subspan(i * count_, count_)) {
        value *= rate;
        if (std::isfinite(value)) continue;
        bad_point_ = points[i];
        return i;
      }
    }
    return quadrature_points;
  }

  // Adds the panel if it is finite. Otherwise it gives the last v before it is not.
  std::optional<double> add_panel(const Panel& panel) {
    static const KronrodRule rule = kronrod_rule();
    const double half = (panel.to - panel.from) / 2;
    Points at;
    for (int i = 0; i < quadrature_points; ++i) at[i] = panel.from + (half * (1 + rule.nodes[i]));
    if (const int finite = evaluate(panel.stretch, at); finite < quadrature_points) {
      return finite > 0 ? at[finite - 1] : panel.from;
    }
    panels_.push_back(panel);
    for (std::size_t j = 0; j < count_; ++j) {
      Estimate sums;
      for (int i = 0; i < quadrature_points; ++i) {
        const double value = half * values_[(i * count_) + j];
        sums.value += rule.weights[i] * value;
        sums.size += rule.weights[i] * std::abs(value);
        sums.error += rule.error_weights[i] * value;
      }
      estimates_.push_back({sums.value, sums.size, std::abs(sums.error)});
    }
    return std::nullopt;
  }

  bool add_segment(double low, double high, Stretch::Map at_ends) {
    if (std::isfinite(low) && std::isfinite(high)) {
      const double half = (high / 2) - (low / 2);
      return add_stretch({at_ends, low, half}) && add_stretch({at_ends, high, -half});
    }
    const double end = std::isfinite(low) ? low : high;
    const double length = (std::isfinite(low) ? 1 : -1) * std::max(std::abs(end), 1.0);
    return add_stretch({at_ends, end, length}) && add_stretch({Stretch::Map::outward, end, length});
  }

  // A formula may overflow far out, or divide 0 by 0 very near an end. The stretch then stops
  // short.
  bool add_stretch(Stretch stretch) {
    double last = panel_ends.back();
    if (stretch.map == Stretch::Map::inward) {
      const double nearest = std::max(nearest_share * std::abs(stretch.end), 1e-300);
      last = std::min(last, std::log(std::abs(stretch.length) / nearest));
      if (last < panel_ends[1]) stretch.map = Stretch::Map::even;
    }
    if (stretch.map == Stretch::Map::even) return !add_panel({stretch, 0, 1});
    const double least = stretch.map == Stretch::Map::inward ? panel_ends[1] : 0;
    double from = 0;
    bool is_cut = false;
    for (const double end : panel_ends) {
      while (from < std::min(end, last)) {
        const std::optional<double> cut = add_panel({stretch, from, std::min(end, last)});
        if (!cut) from = std::min(end, last);
        last = cut.value_or(last);
        is_cut = is_cut || cut;
      }
    }
    return (!is_cut || last > least) && add_tail(stretch, last, is_cut);
  }

  // What is left goes as a power of the distance. Two estimates of the power give the error.
  bool add_tail(const Stretch& stretch, double last, bool is_cut) {
    const double gap = std::min(last / 8, 1.0);
    Points at;
    for (int i = 0; i < quadrature_points; ++i) at[i] = last - (gap * std::min(i + 1, 6));
    if (evaluate(stretch, at) < quadrature_points) return false;
    for (std::size_t j = 0; j < count_; ++j) {
      const auto rate_from = [&](std::size_t i) {
        return std::log(values_[((i + 1) * count_) + j] / values_[(i * count_) + j]) / gap;
      };
      const double edge = values_[j];
      if (edge == 0) continue;
      const double near = rate_from(0);
      const double far = rate_from(4);
      if (!(near > 1e-3 && far > 1e-3)) {
        tails_[j].error += 1e3 * std::abs(edge);
        continue;
      }
      const double value = edge * std::exp(-gap * near) / near;
      tails_[j].value += value;
      tails_[j].error += std::abs(value) * (is_cut ? 1 : std::min(std::abs(1 - (near / far)), 1.0));
    }
    return true;
  }

  bool split(std::size_t index) {
    const Panel whole = panels_[index];
    const double middle = (whole.from + whole.to) / 2;
    if (add_panel({whole.stretch, whole.from, middle}) ||
        add_panel({whole.stretch, middle, whole.to})) {
      return false;
    }
    panels_[index] = panels_.back();
    panels_.pop_back();
    std::ranges::copy(std::span(estimates_).last(count_), &estimates_[index * count_]);
    estimates_.resize(panels_.size() * count_);
    return true;
  }

  void add_up() {
    totals_.assign(count_, {});
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      for (std::size_t j = 0; j < count_; ++j) {
        const Estimate& own = estimates_[(i * count_) + j];
        totals_[j].value += own.value;
        totals_[j].size += own.size;
        totals_[j].error += own.error;
      }
    }
  }

  double tolerance(std::size_t j) const {
    return options_.atol + (options_.rtol * totals_[j].size) + 1e-300;
  }

  // For the element that is furthest from its tolerance, if any misses that.
  std::optional<std::size_t> worst_panel() const {
    const auto excess = [&](std::size_t j) { return totals_[j].error / tolerance(j); };
    std::size_t element = 0;
    for (std::size_t j = 1; j < count_; ++j) {
      if (excess(j) > excess(element)) element = j;
    }
    if (excess(element) <= 1) return std::nullopt;
    const auto error = [&](std::size_t i) { return estimates_[(i * count_) + element].error; };
    std::size_t worst = 0;
    for (std::size_t i = 1; i < panels_.size(); ++i) {
      if (error(i) > error(worst)) worst = i;
    }
    return worst;
  }

  // An element may be nothing but what is left when larger terms cancel.
  bool is_only_rounding_left() const {
    const double noise = 1e-14 * std::ranges::max(totals_, {}, &Estimate::size).size;
    for (std::size_t j = 0; j < count_; ++j) {
      if (totals_[j].error > tolerance(j) && totals_[j].size > noise) return false;
    }
    return true;
  }

  const PointValues& f_;
  const IntegrateOptions& options_;
  std::size_t count_;
  std::vector<double> values_;
  std::vector<Panel> panels_;
  std::vector<Estimate> estimates_;  // a row for each panel
  std::vector<Estimate> totals_;
  std::vector<Estimate> tails_;
  std::optional<double> bad_point_;
};

}  // namespace

void integrate_segments(const PointValues& f, std::span<const double> edges,
                        const IntegrateOptions& options, std::span<double> integrals) {
  std::ranges::fill(integrals, 0);
  if (integrals.empty()) return;
  const auto attempt = [&](Stretch::Map at_ends) {
    return Quadrature(f, options, integrals.size()).run(edges, at_ends, integrals);
  };
  // A formula that cancels at an end, as (exp(x) - 1 - x) / x^2 does, is noise very near to it.
  const std::optional<std::string> failure = attempt(Stretch::Map::inward);
  if (failure && attempt(Stretch::Map::even)) fail<DomainError>("integrate: {}", *failure);
}

}  // namespace credence::detail
