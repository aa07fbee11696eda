#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <credence/inference/report/estimates.hpp>
#include <credence/inference/report/sections.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail::report {
namespace {

constexpr std::size_t most_sites = 20;
constexpr std::int64_t most_replicates = 1000;
constexpr std::size_t most_curves = 30;

// The data that is not missing, and the same elements of evenly spaced replicates.
struct Replicated {
  Replicated(const Tensor& observed, const Tensor& predicted) {
    const Values all = observed.to_vector<double>();
    const std::vector<int> present = positions_where(all, [](double x) { return !std::isnan(x); });
    data = pick(all, present);
    const Tensor real = astype(predicted, DType::float64);
    const std::int64_t count = real.shape(0) * real.shape(1);
    for (std::int64_t i = 0; i < count; i += 1 + (count / (most_replicates + 1))) {
      const auto row = real.data<double>().subspan(i * all.size(), all.size());
      replicates.push_back(pick(Values(row.begin(), row.end()), present));
    }
  }

  Values data;
  std::vector<Values> replicates;
};

std::string counts_plot(const std::string& name, const Replicated& site, const Scale& range) {
  const Scale x{range.low - 0.5, range.high + 0.5, name};
  const int bins = static_cast<int>(std::lround(x.high - x.low));
  std::vector<Values> by_value(bins);
  for (const Values& replicate : site.replicates) {
    const Values counts = histogram_of(replicate, x, bins);
    for (int i = 0; i < bins; ++i) by_value[i].push_back(counts[i]);
  }
  Values xs;
  Values lows;
  Values highs;
  for (Values& counts : by_value) {
    std::ranges::sort(counts);
    xs.push_back(range.low + static_cast<double>(xs.size()));
    lows.push_back(counts[counts.size() / 20]);
    highs.push_back(counts[counts.size() - 1 - (counts.size() / 20)]);
  }
  const Values counts = histogram_of(site.data, x, bins);
  Plot plot("Observed and predicted counts of " + name, x,
            {0, std::ranges::max(joined(counts, highs)), "count"}, {500, 200});
  plot.bars(counts, 0, "observed-bars");
  plot.strokes(xs, lows, highs, "range");
  return plot.svg();
}

std::string curves_plot(const std::string& name, const Replicated& site) {
  std::vector<const Values*> drawn;
  Values pooled;
  for (std::size_t i = 0; i < site.replicates.size();
       i += 1 + (site.replicates.size() / most_curves)) {
    drawn.push_back(&site.replicates[i]);
    pooled = joined(std::move(pooled), site.replicates[i]);
  }
  const Scale simulated = Scale::over(pooled, "", 0.002);
  const Scale x = Scale::over(joined(site.data, Values{simulated.low, simulated.high}), name);
  std::vector<Curve> curves;
  for (const Values* replicate : drawn) curves.push_back(density_of(*replicate, x));
  curves.push_back(density_of(site.data, x));
  Plot plot("Observed and predicted densities of " + name, x, height_of(curves), {500, 200});
  for (const Curve& curve : curves) {
    plot.line(curve.xs, curve.ys, &curve == &curves.back() ? "observed" : "replicate");
  }
  return plot.svg();
}

std::array<double, 4> statistics_of(const Values& values) {
  const Eigen::Map<const Eigen::ArrayXd> x(values.data(), std::ssize(values));
  return {x.mean(), std::sqrt((x - x.mean()).square().mean()), x.minCoeff(), x.maxCoeff()};
}

std::string statistics_plots(const Replicated& site) {
  constexpr std::array names{"mean", "sd", "least", "greatest"};
  std::array<Values, names.size()> simulated;
  for (const Values& replicate : site.replicates) {
    const auto statistics = statistics_of(replicate);
    for (std::size_t i = 0; i < names.size(); ++i) simulated.at(i).push_back(statistics.at(i));
  }
  std::string html;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Values& values = simulated.at(i);
    const double actual = statistics_of(site.data).at(i);
    const auto size = static_cast<double>(values.size());
    const double above = std::ranges::count_if(values, [&](double x) { return x > actual; }) / size;
    const double below = std::ranges::count_if(values, [&](double x) { return x < actual; }) / size;
    if (above + below == 0) continue;
    const Scale range = Scale::over(values, "", 0.005);
    const Scale x = Scale::over(Values{range.low, range.high, actual});
    const Values counts = histogram_of(values, x, 25);
    const double top = std::max(1.0, std::ranges::max(counts));
    Plot plot(names.at(i), x, {.high = top, .has_ticks = false}, {245, 110});
    plot.bars(counts, 0, "bars c0");
    plot.line({actual, actual}, {0, top}, "observed");
    html += fmt::format(
        "<figure>{}<figcaption{}>{}: {:.0f}% of replicates are {}</figcaption></figure>",
        plot.svg(), std::max(above, below) > 0.99 ? " class=\"bad\"" : "", names.at(i),
        100 * std::max(above, below), above > below ? "higher" : "lower");
  }
  return html;
}

void require_match(const TensorMap& observed, const TensorMap& predicted) {
  if (observed.empty() && !predicted.empty()) {
    fail<ValueError>("write_report: predictive checks need the option observed beside predicted.");
  }
  for (const auto& [name, data] : observed) {
    if (!predicted.contains(name)) {
      fail<ValueError>("write_report: '{}' is among the observed, but not among the predicted.",
                       name);
    }
    const Tensor& draws = predicted[name];
    if (draws.ndim() >= 2 && drop_first(draws.shape(), 2) == data.shape()) continue;
    fail<ShapeError>(
        "write_report: '{}' is predicted with shape {}, but must be [chains, draws] followed by "
        "the "
        "observed shape {}.",
        name, draws.shape(), data.shape());
  }
}

}  // namespace

std::string predictive_section(const TensorMap& observed, const TensorMap& predicted) {
  require_match(observed, predicted);
  std::string html;
  std::size_t shown = 0;
  for (const auto& [name, data] : observed) {
    if (shown++ == most_sites) {
      html += fmt::format("<p>{} more sites are not shown.</p>\n", observed.size() - most_sites);
      break;
    }
    const Replicated site(data, predicted[name]);
    if (site.data.empty() || site.replicates.empty()) continue;
    const Scale range = Scale::over(site.data);
    const auto is_whole = [](double x) { return x == std::floor(x); };
    const bool is_count = range.high - range.low <= 40 &&
                          std::ranges::all_of(site.data, is_whole) &&
                          std::ranges::all_of(site.replicates[0], is_whole);
    html += fmt::format("<h3>{}</h3>\n<div class=\"half\">{}<div class=\"half\">{}</div></div>\n",
                        escaped(name),
                        is_count ? counts_plot(name, site, range) : curves_plot(name, site),
                        statistics_plots(site));
  }
  if (html.empty()) return "";
  return "<h2>Predictive checks</h2>\n<p>The <span class=\"key observed\"></span>data should look "
         "like "
         "one of the <span class=\"key c0\"></span>replicates that the fitted model simulates. "
         "Strokes "
         "on counts are 90% intervals.</p>\n" +
         html;
}

}  // namespace credence::detail::report
