// How each chain moved: through the values of some entries, and through the energies.
#include <algorithm>
#include <credence/inference/diagnostics/diagnostics.hpp>
#include <credence/inference/fit/text.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/inference/report/estimates.hpp>
#include <credence/inference/report/sections.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail::report {
namespace {

constexpr std::int64_t most_chains = 8;  // the style sheet has a colour for each

struct Layout {
  explicit Layout(const Fit& fit)
      : chains(std::min(fit.chains(), most_chains)), length(fit.draws()) {}

  std::span<const double> chain(const Values& all, std::int64_t number) const {
    return std::span(all).subspan(number * length, length);
  }

  std::int64_t chains;
  std::int64_t length;
};

// A long chain is drawn through the extremes of each stretch, so that no excursion is lost.
Curve outline_of(std::span<const double> chain) {
  constexpr std::size_t most_stretches = 200;
  const std::size_t stretch = (chain.size() + most_stretches - 1) / most_stretches;
  Curve curve;
  for (std::size_t start = 0; start < chain.size(); start += stretch) {
    const auto [low, high] =
        std::ranges::minmax_element(chain.subspan(start, std::min(stretch, chain.size() - start)));
    for (const auto at : {std::min(low, high), std::max(low, high)}) {
      curve.xs.push_back(static_cast<double>(at - chain.begin()));
      curve.ys.push_back(*at);
    }
  }
  return curve;
}

std::string trace_plot(const Entry& entry, const Values& draws, const Layout& layout,
                       const std::vector<bool>& divergent) {
  const Scale y = Scale::over(draws);
  const auto length = static_cast<double>(layout.length);
  Plot plot("Trace of " + entry.name(), {0, length}, y, {440, 140});
  for (std::int64_t i = 0; i < layout.chains; ++i) {
    const auto [xs, ys] = outline_of(layout.chain(draws, i));
    plot.line(xs, ys, fmt::format("trace c{}", i));
  }
  Values xs;
  for (std::int64_t i = 0; i < std::ssize(divergent); ++i) {
    if (!divergent[i]) continue;
    xs.push_back(std::round(400 * static_cast<double>(i % layout.length) / length) * length / 400);
  }
  std::ranges::sort(xs);
  xs.erase(std::unique(xs.begin(), xs.end()), xs.end());
  plot.strokes(xs, Values(xs.size(), y.low), Values(xs.size(), std::lerp(y.low, y.high, 0.07)),
               "rug");
  return plot.svg();
}

std::string rank_plot(const Entry& entry, const Values& draws, const Layout& layout) {
  constexpr int bins = 20;
  const Values ranks = ranks_of(draws);
  const double even = static_cast<double>(layout.length) / bins;
  std::vector<Values> counts;
  double row = 1.6 * even;
  for (std::int64_t i = 0; i < layout.chains; ++i) {
    counts.push_back(histogram_of(layout.chain(ranks, i), {}, bins));
    row = std::max(row, 1.1 * std::ranges::max(counts.back()));
  }
  Plot plot("Ranks of " + entry.name(), {},
            {.high = row * static_cast<double>(layout.chains), .has_ticks = false}, {280, 140});
  for (std::int64_t i = 0; i < layout.chains; ++i) {
    const double base = row * static_cast<double>(layout.chains - 1 - i);
    plot.bars(counts[i], base, fmt::format("bars c{}", i));
    plot.line({0, 1}, {base + even, base + even}, "even");
  }
  return plot.svg();
}

std::string density_plot(const Entry& entry, const Values& draws, const Layout& layout) {
  const Scale x = Scale::over(draws, "", 0.002);
  std::vector<Curve> curves;
  for (std::int64_t i = 0; i < layout.chains; ++i) {
    curves.push_back(density_of(layout.chain(draws, i), x));
  }
  Plot plot("Density of " + entry.name(), x, height_of(curves), {280, 140});
  for (std::size_t i = 0; i < curves.size(); ++i) {
    plot.line(curves[i].xs, curves[i].ys, fmt::format("curve c{}", i));
  }
  return plot.svg();
}

std::string legend_of(const Fit& fit) {
  std::string html;
  for (std::int64_t i = 0; i < Layout(fit).chains; ++i) {
    html += fmt::format("<span class=\"key c{}\"></span>chain {} ", i, i + 1);
  }
  if (fit.chains() > most_chains) html += fmt::format("of {} ", fit.chains());
  return fit.divergences() > 0 ? html + "<span class=\"key divergent\"></span>divergence" : html;
}

}  // namespace

std::string chains_section(const Fit& fit, const Entries& shown, std::size_t total) {
  if (shown.empty()) return "";
  std::string html = fmt::format(
      "<h2>Chains</h2>\n<p>Traces should overlap as even bands, each chain's ranks should be flat, "
      "and "
      "the densities should agree.{}</p>\n<p>{}</p>\n",
      shown.size() < total ? fmt::format(" These are {} of the {} entries, with any that have poor "
                                         "diagnostics first.",
                                         shown.size(), total)
                           : "",
      legend_of(fit));
  const Layout layout(fit);
  const std::vector<bool> divergent = divergent_draws(fit);
  for (const Entry& entry : shown) {
    const Values draws = entry.draws();
    html += fmt::format(
        "<h3>{} <small{}>R-hat {}, ESS {}</small></h3>\n<div class=\"chains\">{}{}{}</div>\n",
        escaped(entry.name()), entry.is_flagged() ? " class=\"bad\"" : "",
        number(entry.row->rhat, 3), number(std::fmin(entry.row->ess_bulk, entry.row->ess_tail), 0),
        trace_plot(entry, draws, layout, divergent), rank_plot(entry, draws, layout),
        density_plot(entry, draws, layout));
  }
  return html;
}

std::string energy_section(const Fit& fit) {
  if (!fit.has_run() || fit.draws() < 4) return "";
  const Tensor& energies = fit.run().statistics["energy"];
  const std::vector<double> all = energies.to_vector<double>();
  if (std::ranges::any_of(all, [](double energy) { return std::isnan(energy); })) return "";
  const double centre = Scale::over(all, "", 0.499).low;
  Values levels;
  Values steps;
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    levels.push_back(all[i] - centre);
    if (i % fit.draws() > 0) steps.push_back(all[i] - all[i - 1]);
  }
  const Scale x = Scale::over(joined(levels, steps), "energy", 0.001);
  const std::vector<Curve> curves{density_of(levels, x), density_of(steps, x)};
  Plot plot("Energies and their steps", x, height_of(curves), {500, 190});
  plot.line(curves[0].xs, curves[0].ys, "curve c0");
  plot.line(curves[1].xs, curves[1].ys, "curve c1");
  const std::string fractions = join(bfmi(energies).to_vector<double>(), ", ", [](double fraction) {
    return fmt::format("<span{}>{}</span>", fraction < lowest_bfmi ? " class=\"bad\"" : "",
                       number(fraction, 2));
  });
  return fmt::format(
      "<h2>Energy</h2>\n<p>The <span class=\"key c1\"></span>steps from draw to draw should be "
      "about as "
      "wide as the <span class=\"key c0\"></span>energies themselves. E-BFMI measures that, and "
      "should "
      "be above {}: {}.</p>\n<div class=\"half\">{}</div>\n",
      lowest_bfmi, fractions, plot.svg());
}

}  // namespace credence::detail::report
