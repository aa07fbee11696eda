#include <algorithm>
#include <cmath>
#include <credence/inference/report/plot.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail::report {
namespace {

constexpr double top_margin = 6;
constexpr double right_margin = 14;
constexpr double inset = 3;

// A label is cut at a whole character.
std::string shortened(const std::string& text) {
  std::size_t length = 36;
  if (text.size() <= length) return text;
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  return text.substr(0, length) + "…";
}

std::string tick_text(double tick, const Values& ticks) {
  const double gap = ticks.size() > 1 ? ticks[1] - ticks[0] : std::abs(tick);
  const double digits = tick != 0 ? std::log10(std::abs(tick) / gap) + 2 : 1;
  return fmt::format("{:.{}g}", tick + 0.0, static_cast<int>(std::clamp(digits, 4.0, 12.0)));
}

double left_margin(const Scale& y) {
  if (y.rows.empty()) return (y.has_ticks ? 44 : 14) + (y.label.empty() ? 0 : 12);
  std::size_t longest = 4;
  for (const std::string& row : y.rows) longest = std::max(longest, shortened(row).size());
  return 14 + (6.5 * static_cast<double>(longest));
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return safe;
}

Scale Scale::over(std::span<const double> values, std::string label, double trim) {
  Values sorted;
  std::ranges::copy_if(values, std::back_inserter(sorted),
                       [](double x) { return std::isfinite(x); });
  if (sorted.empty()) return {0, 1, std::move(label)};
  std::ranges::sort(sorted);
  const auto cut = static_cast<std::size_t>(trim * static_cast<double>(sorted.size()));
  const double low = sorted[cut];
  const double high = sorted[sorted.size() - 1 - cut];
  const double room = low < high ? 0 : std::max(1.0, std::abs(low) / 100);
  return {low - room, high + room, std::move(label)};
}

Scale Scale::of_rows(std::vector<std::string> labels) {
  const auto count = static_cast<double>(labels.size());
  return {.low = count - 0.5, .high = -0.5, .has_ticks = false, .rows = std::move(labels)};
}

double Scale::share(double value) const {
  if (is_log) return (std::log(value) - std::log(low)) / (std::log(high) - std::log(low));
  return ((value / 2) - (low / 2)) / ((high / 2) - (low / 2));
}

Values Scale::ticks() const {
  if (!has_ticks) return {};
  const double from = is_log ? std::log10(low) : low;
  const double to = is_log ? std::log10(high) : high;
  const double rough = (to / 5) - (from / 5);
  double step = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= step < rough ? factor : 1;
  if (is_log) step = std::max(step, 1.0);
  Values ticks;
  for (int i = 0; i < 8; ++i) {
    const double tick = (std::ceil(from / step) + i) * step;
    if (tick <= to) ticks.push_back(is_log ? std::pow(10, tick) : tick);
  }
  return ticks;
}

Plot::Plot(std::string_view description, Scale x, Scale y, Size size)
    : description_(escaped(description)),
      x_(std::move(x)),
      y_(std::move(y)),
      size_(size),
      left_(left_margin(y_)),
      bottom_(size.height - (x_.has_ticks ? 18 : 4) - (x_.label.empty() ? 0 : 15)) {}

std::string Plot::at(double x, double y) const {
  const double across = x_.share(x);
  const double up = y_.share(y);
  if (!std::isfinite(across) || !std::isfinite(up)) return "";
  const double width = size_.width - right_margin - left_ - (2 * inset);
  return fmt::format(
      "{:.1f} {:.1f}", left_ + inset + (std::clamp(across, 0.0, 1.0) * width),
      bottom_ - inset - (std::clamp(up, 0.0, 1.0) * (bottom_ - top_margin - (2 * inset))));
}

void Plot::add(const std::string& path, std::string_view style) {
  if (!path.empty()) marks_ += fmt::format(R"(<path class="{}" d="{}"/>)", style, path);
}

void Plot::line(const Values& xs, const Values& ys, std::string_view style) {
  std::string path;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const std::string point = at(xs[i], ys[i]);
    if (!point.empty()) path += (path.empty() ? "M" : " ") + point;
  }
  add(path, style);
}

void Plot::dots(const Values& xs, const Values& ys, std::string_view style) {
  // The dots of one path do not darken each other, so they are dealt into several.
  const std::size_t layers = std::min<std::size_t>(xs.size(), 12);
  for (std::size_t layer = 0; layer < layers; ++layer) {
    std::string path;
    for (std::size_t i = layer; i < xs.size(); i += layers) {
      if (const std::string point = at(xs[i], ys[i]); !point.empty()) path += "M" + point + "h0";
    }
    add(path, style);
  }
}

void Plot::strokes(const Values& xs, const Values& lows, const Values& highs,
                   std::string_view style) {
  std::string path;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const std::string from = at(xs[i], lows[i]);
    const std::string to = at(xs[i], highs[i]);
    if (!from.empty() && !to.empty()) path += fmt::format("M{} {}", from, to);
  }
  add(path, style);
}

void Plot::band(const Values& xs, const Values& lows, const Values& highs, std::string_view style) {
  std::string path;
  std::string back;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const std::string low = at(xs[i], lows[i]);
    const std::string high = at(xs[i], highs[i]);
    if (low.empty() || high.empty()) continue;
    path += (path.empty() ? "M" : " ") + low;
    back.insert(0, " " + high);
  }
  if (!path.empty()) add(path + back + "z", style);
}

void Plot::bars(const Values& heights, double base, std::string_view style) {
  const double width = (x_.high - x_.low) / static_cast<double>(heights.size());
  std::string path;
  for (std::size_t i = 0; i < heights.size(); ++i) {
    const double from = x_.low + ((static_cast<double>(i) + 0.06) * width);
    const double to = from + (0.88 * width);
    const double peak = base + heights[i];
    if (at(from, peak).empty() || at(to, base).empty()) continue;
    path +=
        fmt::format("M{} {} {} {}z", at(from, base), at(from, peak), at(to, peak), at(to, base));
  }
  add(path, style);
}

std::string Plot::svg() const {
  const double right = size_.width - right_margin;
  std::string grid;
  std::string labels;
  const auto label = [&](double x, double y, const char* attributes, const std::string& text) {
    const std::string shown = shortened(text);
    labels +=
        fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}{}</text>)", x, y, attributes,
                    escaped(shown), shown == text ? "" : "<title>" + escaped(text) + "</title>");
  };
  for (const Values ticks = x_.ticks(); const double tick : ticks) {
    const double x = left_ + inset + (x_.share(tick) * (right - left_ - (2 * inset)));
    grid += fmt::format("M{:.1f} {}V{}", x, top_margin, bottom_);
    label(x, bottom_ + 13, "class=\"mid\"", tick_text(tick, ticks));
  }
  const auto level = [&](double tick, const std::string& text) {
    const double y = bottom_ - inset - (y_.share(tick) * (bottom_ - top_margin - (2 * inset)));
    grid += fmt::format("M{} {:.1f}H{}", left_, y, right);
    label(left_ - 4, y + 3.5, "class=\"end\"", text);
  };
  for (const Values ticks = y_.ticks(); const double tick : ticks) {
    level(tick, tick_text(tick, ticks));
  }
  for (std::size_t i = 0; i < y_.rows.size(); ++i) level(static_cast<double>(i), y_.rows[i]);
  if (!x_.label.empty()) {
    label((left_ + right) / 2, size_.height - 4, "class=\"mid name\"", x_.label);
  }
  if (!y_.label.empty()) {
    label(-(top_margin + bottom_) / 2, 11, "class=\"mid name\" transform=\"rotate(-90)\"",
          y_.label);
  }
  return fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}"><path class="grid" d="{}"/>{})"
      R"(<path class="frame" d="M{} {}H{}"/>{}</svg>)",
      size_.width, size_.height, description_, grid, marks_, left_, bottom_, right, labels);
}

}  // namespace credence::detail::report
