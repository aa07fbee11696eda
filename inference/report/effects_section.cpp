// Plots of intervals with labels: forests of a site's entries, and curves against an input.
#include <algorithm>
#include <cmath>
#include <credence/inference/diagnostics/intervals.hpp>
#include <credence/inference/fit/labels.hpp>
#include <credence/inference/report/sections.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail::report {
namespace {

// For each point, the median and the ends of the central 90% and 50%.
struct Bands {
  explicit Bands(const Tensor& draws) {
    const Tensor ends = transpose(quantiles(draws, {0.05, 0.25, 0.5, 0.75, 0.95}));
    int i = 0;
    for (Values* each : {&lowest, &low, &median, &high, &highest}) {
      *each = ends[i++].to_vector<double>();
    }
  }

  void draw_row(Plot& plot, std::size_t point, double y, const std::string& colour) const {
    plot.line({lowest[point], highest[point]}, {y, y}, "curve " + colour);
    plot.line({low[point], high[point]}, {y, y}, "inner " + colour);
    plot.dots({median[point]}, {y}, "median " + colour);
  }

  Values lowest, low, median, high, highest;
};

std::string colour_of(std::size_t curve) { return fmt::format("c{}", curve % 8); }

// One row for each label, from the top, with an interval of each of `curves`.
std::string forest_plot(const std::string& description, const std::string& x_name,
                        std::vector<std::string> labels, const std::vector<Bands>& curves,
                        int width) {
  Values ends;
  for (const Bands& bands : curves) ends = joined(std::move(ends), bands.lowest, bands.highest);
  const std::size_t rows = labels.size();
  const int row_height = 9 + (8 * static_cast<int>(curves.size()));
  Plot plot(description, Scale::over(ends, x_name), Scale::of_rows(std::move(labels)),
            {width, 46 + (row_height * static_cast<int>(rows))});
  for (std::size_t curve = 0; curve < curves.size(); ++curve) {
    const double shift =
        0.7 * (((static_cast<double>(curve) + 0.5) / static_cast<double>(curves.size())) - 0.5);
    for (std::size_t row = 0; row < rows; ++row) {
      curves[curve].draw_row(plot, row, static_cast<double>(row) + shift, colour_of(curve));
    }
  }
  return plot.svg();
}

std::string forest_of(const Entries& all) {
  constexpr std::size_t most = 100;
  Entries entries = all;
  std::erase_if(entries, [](const Entry& entry) { return !std::isfinite(entry.row->median); });
  if (entries.empty()) return "";
  std::string note;
  if (entries.size() > most) {
    note = fmt::format(" <small>the {0} highest and {0} lowest of {1}</small>", most / 4,
                       entries.size());
    std::ranges::stable_sort(entries, std::greater(),
                             [](const Entry& entry) { return entry.row->median; });
    entries.erase(entries.begin() + (most / 4), entries.end() - (most / 4));
  }
  const Quantity& site = *entries[0].site;
  std::vector<std::string> labels;
  std::vector<std::int64_t> positions;
  for (const Entry& entry : entries) {
    labels.push_back(
        entry.name().substr(site.name.size() + 1, entry.name().size() - site.name.size() - 2));
    positions.push_back(entry.position);
  }
  const Tensor flat =
      reshape(site.draws, site.draws.shape().first(2) + Shape{sizes_of(site.axes).element_count()});
  return fmt::format("<h3>{}{}</h3>{}\n", escaped(site.name), note,
                     forest_plot("Forest plot of " + site.name, site.name, std::move(labels),
                                 {Bands(take(flat, tensor(positions), 2))}, 1000));
}

void require_drawable(const EffectPlot& effect) {
  if (effect.x.empty() == effect.categories.empty() || effect.curves.empty()) {
    fail<ValueError>("write_report: the effect of '{}' needs a curve, and either x or categories.",
                     effect.x_name);
  }
  if (!std::ranges::all_of(effect.x, [](double x) { return std::isfinite(x); }) ||
      !std::ranges::is_sorted(effect.x)) {
    fail<ValueError>("write_report: x for the effect of '{}' must be finite and ascending.",
                     effect.x_name);
  }
  const std::int64_t points = std::ssize(effect.x) + std::ssize(effect.categories);
  for (const auto& [label, draws] : effect.curves) {
    if (draws.ndim() == 3 && draws.shape(2) == points && draws.size() > 0) continue;
    fail<ShapeError>(
        "write_report: a curve for the effect of '{}' has shape {}, but must be [chains, draws, "
        "{}].",
        effect.x_name, draws.shape(), points);
  }
}

std::string curves_plot_of(const EffectPlot& effect, const std::string& description,
                           const std::vector<Bands>& curves) {
  Values ends;
  for (const Bands& bands : curves) ends = joined(std::move(ends), bands.lowest, bands.highest);
  Plot plot(description, Scale::over(effect.x, effect.x_name), Scale::over(ends, effect.y_name),
            {500, 260});
  for (std::size_t i = 0; i < curves.size(); ++i) {
    plot.band(effect.x, curves[i].lowest, curves[i].highest, "band " + colour_of(i));
    plot.band(effect.x, curves[i].low, curves[i].high, "band " + colour_of(i));
  }
  for (std::size_t i = 0; i < curves.size(); ++i) {
    plot.line(effect.x, curves[i].median, "curve " + colour_of(i));
  }
  return plot.svg();
}

std::string figure_of(const EffectPlot& effect) {
  require_drawable(effect);
  const std::string description = fmt::format("{} by {}", effect.y_name, effect.x_name);
  std::vector<Bands> curves;
  std::string legend;
  for (const auto& [label, draws] : effect.curves) {
    if (!label.empty()) {
      legend += fmt::format(R"( <span class="key {}"></span>{})", colour_of(curves.size()),
                            escaped(label));
    }
    curves.emplace_back(draws);
  }
  return fmt::format("<figure>{}<figcaption>{}{}{}</figcaption></figure>\n",
                     effect.x.empty()
                         ? forest_plot(description, effect.y_name, effect.categories, curves, 500)
                         : curves_plot_of(effect, description, curves),
                     escaped(description), legend.empty() ? "" : ":", legend);
}

}  // namespace

std::string forest_section(const std::vector<Entries>& sites) {
  constexpr std::size_t most = 12;
  std::string html;
  std::size_t count = 0;
  for (const Entries& entries : sites) {
    if (std::ranges::any_of(entries[0].site->axes, &Axis::has_labels) && ++count <= most) {
      html += forest_of(entries);
    }
  }
  if (html.empty()) return "";
  return fmt::format(
      "<h2>Forest plots</h2>\n<p>Medians, with central 50% and 90% intervals.{}</p>\n{}",
      count > most ? fmt::format(" {} more sites are not shown.", count - most) : "", html);
}

std::string effects_section(const std::vector<EffectPlot>& effects) {
  if (effects.empty()) return "";
  return fmt::format(
      "<h2>Conditional effects</h2>\n<p>Medians, with central 50% and 90% intervals.</p>\n"
      "<div class=\"half\">{}</div>\n",
      join(effects, "", figure_of));
}

}  // namespace credence::detail::report
