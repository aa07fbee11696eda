#include <algorithm>
#include <array>
#include <cmath>
#include <credence/checks/detail/mass_table.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numeric>

namespace credence::detail {
namespace {

constexpr double farthest = 1e100;  // in units of the draws' spread; its square is finite
constexpr double far = 1e50;

Values log_probs_at(const Member& member, const Values& points) {
  Values values = member.log_prob(tensor(points)).to_vector<double>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) continue;
    // A formula may overflow where there is no mass to speak of.
    if (std::abs(points[i]) < 1e15 && std::abs(points[i]) > 1e-100) {
      fail<ValueError>("log_prob is NaN at x = {}, which is in the support.", points[i]);
    }
    values[i] = -infinity;
  }
  return values;
}

// A map from the real line onto the support, under which a power law at an end, or in a tail,
// decays exponentially.
class Unfolding {
 public:
  Unfolding(double low, double high, const Values& sorted)
      : low_(low), high_(high), centre_(sorted[sorted.size() / 2]) {
    scale_ = sorted[sorted.size() * 3 / 4] - sorted[sorted.size() / 4];
    if (!(scale_ > 0)) scale_ = std::isfinite(high - low) ? high - low : 1;
  }

  double point(double u) const {
    if (has_low() && has_high()) {
      const double near = (high_ - low_) / (1 + std::exp(std::abs(u)));
      return u < 0 ? low_ + near : high_ - near;
    }
    if (has_low()) return low_ + std::exp(u);
    return has_high() ? high_ - std::exp(-u) : centre_ + (scale_ * std::sinh(u));
  }

  double slope(double u) const {
    if (has_low() && has_high()) return (high_ - low_) / (2 + (2 * std::cosh(u)));
    if (has_low()) return std::exp(u);
    return has_high() ? std::exp(-u) : scale_ * std::cosh(u);
  }

  double place(double x) const {
    if (!has_low() && !has_high()) return std::asinh((x - centre_) / scale_);
    return (has_low() ? std::log(x - low_) : 0) - (has_high() ? std::log(high_ - x) : 0);
  }

  double first() const { return place(has_low() ? low_ + clearance(low_) : centre_ - reach()); }
  double last() const { return place(has_high() ? high_ - clearance(high_) : centre_ + reach()); }

 private:
  bool has_low() const { return std::isfinite(low_); }
  bool has_high() const { return std::isfinite(high_); }
  double reach() const { return farthest * std::max(scale_, 1.0); }

  // Nearer than this to an end, rounding hides the distance from it.
  double clearance(double end) const {
    const double size = std::abs(end);
    return std::max({std::min(1e-9 * size, 1e-7 * scale_), 1e-13 * size, 1e-280});
  }

  double low_;
  double high_;
  double centre_;
  double scale_;
};

Values first_cuts(const Unfolding& line, const Values& sorted) {
  const double first = line.first();
  const double last = line.last();
  Values cuts{first, last};
  constexpr std::size_t cells = 64;
  for (std::size_t i = 0; i <= cells; ++i) {
    cuts.push_back(line.place(sorted[i * (sorted.size() - 1) / cells]));
  }
  // Outwards from the draws in steps that grow, so that no quick decay is stepped over.
  const double bottom = std::max(first, cuts[2]);
  const double top = std::min(last, cuts.back());
  double gap = 1e-3 * std::max(top - bottom, 1e-12);
  while (gap < 1000) {
    cuts.insert(cuts.end(), {bottom - gap, top + gap});
    gap += std::min(gap, 2.0);
  }
  std::erase_if(cuts, [&](double u) { return !(u >= first && u <= last); });
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  return cuts;
}

// Lobatto's rule includes a panel's ends, so halving a panel reveals any jump inside it.
constexpr std::array lobatto_nodes{0.0, 0.17267316464601143, 0.5, 0.82732683535398857, 1.0};
constexpr std::array lobatto_weights{0.05, 49.0 / 180, 16.0 / 45, 49.0 / 180, 0.05};

struct Panel {
  double from;
  double to;
  std::size_t cell;
};

class Integration {
 public:
  Integration(const Member& member, const Values& sorted)
      : member_(member),
        line_(member.low(), member.high(), sorted),
        cuts_(first_cuts(line_, sorted)) {}

  MassTable run() {
    table_.cumulative.resize(cuts_.size());
    std::vector<Panel> panels;
    for (std::size_t i = 1; i < cuts_.size(); ++i) panels.push_back({cuts_[i - 1], cuts_[i], i});
    for (int round = 0; !panels.empty(); ++round) {
      panels = refine(panels, round == 45 || panels.size() > 4000);
    }
    table_.cumulative[0] = add_end(cuts_[0], 1);
    add_end(cuts_.back(), -1);
    std::partial_sum(table_.cumulative.begin(), table_.cumulative.end(), table_.cumulative.begin());
    for (const double u : cuts_) table_.edges.push_back(line_.point(u));
    return std::move(table_);
  }

 private:
  void add(double point, double mass, double log_prob) {
    table_.points.push_back(point);
    table_.masses.push_back(mass);
    table_.log_probs.push_back(log_prob);
  }

  std::vector<Panel> refine(const std::vector<Panel>& panels, bool is_last) {
    Values points;
    Values weights;
    for (const auto& [from, to, cell] : panels) {
      const double half = (to - from) / 2;
      for (const auto& [start, width] :
           {std::pair(from, 2 * half), {from, half}, {from + half, half}}) {
        for (std::size_t k = 0; k < lobatto_nodes.size(); ++k) {
          const double u = start + (width * lobatto_nodes.at(k));
          points.push_back(line_.point(u));
          weights.push_back(width * lobatto_weights.at(k) * line_.slope(u));
        }
      }
    }
    const Values log_probs = log_probs_at(member_, points);
    const auto mass = [&](std::size_t i) {
      return log_probs[i] == infinity ? 0 : std::exp(log_probs[i] + std::log(weights[i]));
    };
    std::vector<Panel> unresolved;
    constexpr std::size_t rule = lobatto_nodes.size();
    for (std::size_t p = 0; p < panels.size(); ++p) {
      const auto& [from, to, cell] = panels[p];
      double coarse = 0;
      double fine = 0;
      for (std::size_t k = 0; k < 3 * rule; ++k) {
        (k < rule ? coarse : fine) += mass((3 * rule * p) + k);
      }
      if (!is_last && std::abs(fine - coarse) > std::max(1e-14, std::min(1e-11, 1e-6 * fine))) {
        unresolved.insert(unresolved.end(),
                          {{from, (from + to) / 2, cell}, {(from + to) / 2, to, cell}});
        continue;
      }
      table_.error += 10 * std::abs(fine - coarse);
      table_.cumulative[cell] += fine;
      for (std::size_t i = ((3 * p) + 1) * rule; i < 3 * (p + 1) * rule; ++i) {
        add(points[i], mass(i), log_probs[i]);
      }
    }
    return unresolved;
  }

  // The mass beyond `u`, if the integrand goes on decaying at the rate that it has there.
  double add_end(double u, double inwards) {
    const Values places{u, u + inwards, u + (2 * inwards)};
    Values points = places;
    for (double& each : points) each = line_.point(each);
    const Values log_probs = log_probs_at(member_, points);
    const auto height = [&](int i) { return log_probs[i] + std::log(line_.slope(places[i])); };
    if (height(0) < -60) return 0;
    const double rate = height(1) - height(0);
    if (!(rate > 0)) {
      table_.error = infinity;
      return 0;
    }
    const double mass = std::exp(height(0)) / rate;
    table_.error +=
        mass * std::min(1.0, 10 * std::abs(height(2) - height(1) - rate) / (rate * rate));
    table_.end_mass += mass;
    add(points[0], mass, log_probs[0]);
    return mass;
  }

  const Member& member_;
  Unfolding line_;
  Values cuts_;
  MassTable table_;
};

// Widens the range of the draws until its outer parts hold no mass.
std::optional<MassTable> enumerate(const Member& member, const Values& sorted) {
  constexpr double most_points = 1e5;
  const double low = std::ceil(member.low());
  const double high = std::floor(member.high());
  const double span = sorted.back() - sorted[0] + 16;
  if (!(span < most_points)) return std::nullopt;
  for (double margin = span;; margin *= 4) {
    const double first = std::max(low, sorted[0] - margin);
    const double last = std::min(high, sorted.back() + margin);
    MassTable table{.points = arange(first, last + 1).to_vector<double>()};
    table.log_probs = log_probs_at(member, table.points);
    double outer = 0;
    double total = 0;
    for (std::size_t i = 0; i < table.points.size(); ++i) {
      const double at = table.points[i];
      table.masses.push_back(std::exp(table.log_probs[i]));
      table.cumulative.push_back(total += table.masses.back());
      const bool is_outer =
          (first > low && at < first + (margin / 2)) || (last < high && at > last - (margin / 2));
      if (is_outer) outer += table.masses.back();
    }
    table.edges = table.points;
    if (outer < 1e-20) return table;
    if (4 * margin < most_points) continue;
    table.error = outer < 1e-10 ? 100 * outer : infinity;
    table.end_mass = outer;
    return table;
  }
}

}  // namespace

double MassTable::total() const { return std::accumulate(masses.begin(), masses.end(), 0.0); }

std::optional<double> MassTable::expectation(const std::function<double(double, double)>& f) const {
  if (end_mass > 1e-20 && points == edges) return std::nullopt;  // a list that was cut short
  double total = 0;
  double size = 0;
  double outer = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double term = masses[i] > 0 ? masses[i] * f(points[i], log_probs[i]) : 0;
    total += term;
    (std::abs(points[i]) > far ? outer : size) += std::abs(term);
  }
  return error < 1e-7 && outer <= 1e-9 * size ? std::optional(total) : std::nullopt;
}

std::optional<MassTable> tabulate(const Member& member, const Tensor& pilot) {
  if (!member.is_scalar()) return std::nullopt;
  Values sorted = sort(pilot).to_vector<double>();
  std::erase_if(sorted, [&](double x) { return !std::isfinite(x); });
  if (sorted.empty()) return std::nullopt;
  if (member.is_continuous()) return Integration(member, sorted).run();
  return member.whole().support().is_integer() ? enumerate(member, sorted) : std::nullopt;
}

}  // namespace credence::detail
