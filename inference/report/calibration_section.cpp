#include <algorithm>
#include <cmath>
#include <credence/distributions/discrete/binomial.hpp>
#include <credence/inference/report/sections.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail::report {
namespace {

// The number of uniform values below each cut is binomial. The band shares its 5% among the cuts.
std::string calibration_figure(const std::string& site, const Tensor& transforms) {
  constexpr int steps = 40;
  Values values = transforms.to_vector<double>();
  std::erase_if(values, [](double x) { return std::isnan(x); });
  if (values.empty()) return "";
  std::ranges::sort(values);
  if (values.front() < 0 || values.back() > 1) {
    fail<ValueError>("write_report: loo_pit for '{}' runs from {} to {}, but must lie from 0 to 1.",
                     site, values.front(), values.back());
  }
  const auto count = static_cast<double>(values.size());
  const Tensor cuts = arange(1, steps) / steps;
  const auto excess = [&](const Tensor& below) {
    return joined(Values{0}, ((below / count) - cuts).to_vector<double>(), Values{0});
  };
  Values below;
  for (const double cut : cuts.data<double>()) {
    below.push_back(static_cast<double>(std::ranges::upper_bound(values, cut) - values.begin()));
  }
  const double tail = 0.025 / (steps - 1);
  const Tensor least = Binomial(count, cuts).quantile(tail);
  const Tensor most = Binomial(count, cuts).quantile(1 - tail);
  const bool is_outside = any(tensor(below) < least || tensor(below) > most).item<bool>();
  const Values xs = joined(Values{0}, cuts.to_vector<double>(), Values{1});
  const Values ys = excess(tensor(below));
  Plot plot("LOO-PIT of " + site, {0, 1, "LOO-PIT"},
            Scale::over(joined(ys, excess(least), excess(most)), "ECDF minus uniform"), {500, 200});
  plot.band(xs, excess(least), excess(most), "band c0");
  plot.line(xs, ys, "observed");
  return fmt::format("<figure>{}<figcaption{}>{}: {} the band</figcaption></figure>\n", plot.svg(),
                     is_outside ? " class=\"bad\"" : "", escaped(site),
                     is_outside ? "leaves" : "stays within");
}

}  // namespace

std::string calibration_section(const TensorMap& transforms) {
  constexpr std::size_t most = 20;
  std::string html;
  std::size_t count = 0;
  for (const auto& [site, values] : transforms) {
    if (++count <= most) html += calibration_figure(site, values);
  }
  if (html.empty()) return "";
  return fmt::format(
      "<h2>Calibration</h2>\n<p>LOO-PIT is the probability of a lower value than each observation, "
      "given the others. If the model is calibrated these are uniform, and the curve stays within "
      "the band in at least 95% of data sets. A curve that is first low and then high shows "
      "predictions that are too wide, and the reverse too narrow.{}</p>\n<div "
      "class=\"half\">{}</div>\n",
      count > most ? fmt::format(" {} more sites are not shown.", count - most) : "", html);
}

}  // namespace credence::detail::report
