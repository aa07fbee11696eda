#include <algorithm>
#include <cmath>
#include <credence/inference/fit/text.hpp>
#include <credence/inference/report/sections.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail::report {
namespace {

constexpr std::size_t longest_open_site = 12;
constexpr std::size_t most_rows = 5000;
constexpr std::size_t most_interval_plots = 12;

std::string row_of(const Entry& entry) {
  const std::vector<std::string> cells = cells_of({}, *entry.row);
  std::vector<bool> is_bad(cells.size() - 3);
  is_bad.insert(is_bad.end(), {entry.is_low(entry.row->ess_bulk), entry.is_low(entry.row->ess_tail),
                               entry.has_high_rhat()});
  std::string html = fmt::format("<tr><th>{}</th>", escaped(cells[0]));
  for (std::size_t i = 1; i < cells.size(); ++i) {
    html += fmt::format("<td{}>{}</td>", is_bad[i] ? " class=\"bad\"" : "", cells[i]);
  }
  return html + "</tr>\n";
}

std::string table_of(const Entries& entries) {
  return fmt::format(
      "<div class=\"wide\"><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n",
      join(summary_heading({}), "", [](const auto& name) { return "<th>" + name + "</th>"; }),
      join(entries, "", row_of));
}

std::string intervals_of(Entries entries) {
  constexpr std::size_t most = 600;
  std::erase_if(entries, [](const Entry& entry) { return !std::isfinite(entry.row->median); });
  if (entries.empty()) return "";
  Values xs;
  Values lows;
  Values medians;
  Values highs;
  for (std::size_t i = 0; i < entries.size(); i += (entries.size() + most - 1) / most) {
    xs.push_back(static_cast<double>(entries[i].position));
    lows.push_back(entries[i].row->q05);
    medians.push_back(entries[i].row->median);
    highs.push_back(entries[i].row->q95);
  }
  const std::string& name = entries[0].site->name;
  Plot plot("Intervals of " + name, Scale::over(xs, "entry: median and 90% interval"),
            Scale::over(joined(lows, highs), name), {1000, 190});
  plot.strokes(xs, lows, highs, "interval");
  plot.dots(xs, medians, "centre");
  return plot.svg();
}

}  // namespace

std::string summary_section(const std::vector<Entries>& sites) {
  if (sites.empty()) return "";
  Entries open;
  std::string long_sites;
  std::size_t room = most_rows;
  std::size_t plots = 0;
  std::size_t left_out = 0;
  for (Entries entries : sites) {
    const std::size_t size = entries.size();
    const std::size_t listed = std::min(size, size <= longest_open_site ? room : room / 2);
    room -= listed;
    left_out += size - listed;
    if (size <= longest_open_site || listed == 0) {
      open = joined(std::move(open), part(entries, 0, listed));
      continue;
    }
    const std::string plot = plots++ < most_interval_plots ? intervals_of(entries) : "";
    const auto flagged = std::ranges::count_if(entries, &Entry::is_flagged);
    if (listed < size) std::ranges::stable_partition(entries, &Entry::is_flagged);
    long_sites += fmt::format(
        "<h3>{}</h3>{}<details><summary>{} entries{}</summary>{}</details>\n",
        escaped(entries[0].site->name), plot, size,
        flagged > 0 ? fmt::format(", <span class=\"bad\">{} with poor diagnostics</span>", flagged)
                    : "",
        table_of(part(entries, 0, listed)));
  }
  return fmt::format(
      "<h2>Summary</h2>\n{}{}{}", open.empty() ? "" : table_of(open), long_sites,
      left_out > 0
          ? fmt::format("<p>{} entries are not listed. Name fewer sites to see them.</p>\n",
                        left_out)
          : "");
}

}  // namespace credence::detail::report
