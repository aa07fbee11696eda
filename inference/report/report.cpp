// write_report: the page, and its style.
#include <algorithm>
#include <credence/inference/fit/mode_shares.hpp>
#include <credence/inference/fit/text.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <credence/inference/prediction/predictive.hpp>
#include <credence/inference/report/report.hpp>
#include <credence/inference/report/sections.hpp>
#include <credence/io/files/output_file.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence {

using detail::number;
using detail::report::escaped;

namespace {

constexpr std::size_t most_featured = 16;

constexpr const char* style = R"(
body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1020px;margin:0 auto;padding:20px 20px 48px;overflow-wrap:anywhere}
h1{font-size:26px;margin:0}h2{font-size:19px;margin:30px 0 6px;padding-bottom:3px;border-bottom:1px solid #d9dee5}
h3{font-size:15px;margin:14px 0 2px}p{margin:6px 0}small,.about,figcaption{font-weight:400;color:#566170}
figure{margin:0}figcaption{font-size:12px;text-align:center}summary{cursor:pointer;color:#566170}
.verdict{margin:16px 0;padding:10px 16px;border-left:5px solid #1f8a4c;background:#eef8f1}
.verdict.warn{border-color:#c81e2b;background:#fdf0f0}.verdict ul{margin:6px 0;padding-left:20px}.verdict li{margin:5px 0}
.bad{color:#b3131f;font-weight:600}td.bad{background:#fdf0f0}.wide{overflow-x:auto}
table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:3px 10px;text-align:right;border-bottom:1px solid #edf0f3}td,thead th{white-space:nowrap}
th:first-child{text-align:left;min-width:6em}tbody th{font-weight:400}
svg{display:block;width:100%;height:auto}text{font-size:11px;fill:#566170}.mid{text-anchor:middle}.end{text-anchor:end}.name{fill:#1c2430;font-size:12px}
.chains,.grid3,.half{display:grid;gap:6px;align-items:start}.chains{grid-template-columns:44fr 28fr 28fr}
.grid3{grid-template-columns:repeat(3,1fr)}.half{grid-template-columns:1fr 1fr}
@media(max-width:640px){.chains,.grid3,.half{grid-template-columns:1fr}}
path{fill:none;stroke:currentColor;stroke-linejoin:round}.grid{color:#edf0f3}.frame{color:#aab3bf}
.c0,.draws,.replicate,.interval,.range{color:#2f6fb5}.c1{color:#e39b1f}.c2{color:#1b9e77}.c3{color:#8a63b8}
.c4{color:#56b4e9}.c5{color:#8c6d31}.c6{color:#cc79a7}.c7{color:#6b7280}.divergent,.rug{color:#e0162b}
.trace{stroke-width:.7;opacity:.7}.curve{stroke-width:1.5}.bars{fill:currentColor;stroke:none;opacity:.75}
.even{color:#1c2430;stroke-width:.6;stroke-dasharray:3 2}.interval{opacity:.55}.range{stroke-width:4}
.draws,.divergent,.centre{stroke-linecap:round}.draws{stroke-width:3;opacity:.22}.divergent{stroke-width:5;opacity:.85}
.centre{stroke-width:3}.replicate{opacity:.25}.observed{color:#1c2430;stroke-width:2}.observed-bars{fill:#1c2430;opacity:.3;stroke:none}
.band{fill:currentColor;stroke:none;opacity:.18}.inner{stroke-width:4}.median{stroke-width:8;stroke-linecap:round}
.key{display:inline-block;width:10px;height:10px;margin:0 4px 0 3px;border-radius:5px;background:currentColor}
)";

std::string description_of(const Fit& fit) {
  const std::string size = fmt::format("{} chain{} of {} draws", fit.chains(),
                                       fit.chains() == 1 ? "" : "s", fit.draws());
  if (fit.has_run()) {
    const SamplerRun& run = fit.run();
    return fmt::format("{}, {}, after {} of warmup{}. Seed {}.", escaped(run.sampler), size,
                       run.warmup, run.thin > 1 ? fmt::format(", thinned by {}", run.thin) : "",
                       run.seed);
  }
  if (!fit.is_approximation()) return size + ".";
  const Approximation& info = fit.approximation();
  return fmt::format("From {}, {}. {}Log evidence {} ± {}.", escaped(info.method), size,
                     std::isnan(info.pareto_k) ? "" : "Pareto k " + number(info.pareto_k, 2) + ". ",
                     number(info.log_evidence, 2), number(info.log_evidence_se, 2));
}

std::string verdict_of(const std::vector<std::string>& warnings) {
  constexpr std::size_t most = 50;
  if (warnings.empty()) {
    return "<div class=\"verdict\"><strong>No warnings.</strong> The diagnostics find nothing "
           "wrong "
           "with the draws. Whether the model suits the data is for predictive checks to "
           "show.</div>\n";
  }
  std::string items;
  for (std::size_t i = 0; i < std::min(most, warnings.size()); ++i) {
    items += fmt::format("<li>{}</li>\n", escaped(warnings[i]));
  }
  return fmt::format(
      "<div class=\"verdict warn\"><strong>{} warning{}: look into {} before you use the "
      "estimates.</strong>\n<ul>\n{}</ul></div>\n",
      warnings.size(), warnings.size() == 1 ? "" : "s", warnings.size() == 1 ? "it" : "them",
      items);
}

}  // namespace

void Fit::write_report(const std::string& path, const ReportOptions& options) const {
  const detail::DefaultFloatingPoint arithmetic;
  namespace report = detail::report;
  const std::string checks = report::effects_section(options.effects) +
                             report::predictive_section(options.observed, options.predicted) +
                             report::calibration_section(options.loo_pit);
  const Summary estimates = summary(options.sites);
  const std::vector<report::Entries> sites = report::entries_of(*this, estimates);
  const report::Entries shown = report::featured(sites, most_featured);
  const std::string pairs = report::pairs_section(*this, sites, shown);
  const bool has_diverged = divergences() > 0;

  detail::OutputFile file(path);
  file.write(fmt::format(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="generator" content="credence">
<title>{0}</title><style>{1}</style></head><body>
<h1>{0}</h1><p class="about">{2}</p>
)",
      escaped(options.title), style, description_of(*this)));
  if (!estimates.modes.empty() && !detail::warning_of(modes_)) {
    file.write(fmt::format("<p><strong>{}</strong></p>\n", escaped(estimates.modes)));
  }
  file.write(verdict_of(estimates.warnings));
  if (has_diverged) file.write(pairs);
  file.write(report::summary_section(sites));
  file.write(report::forest_section(sites));
  file.write(checks);
  file.write(report::chains_section(*this, shown, estimates.rows.size()));
  if (!has_diverged) file.write(pairs);
  file.write(report::energy_section(*this));
  file.write("</body></html>\n");
  file.commit();
}

void write_report(const std::string& path, const AnyModel& model, const Fit& fit, const Key& key,
                  const TensorMap& data, const ReportOptions& options) {
  const detail::PointwiseLikelihoods likelihoods(model, fit, data, "write_report", {},
                                                 detail::Likelihood::optional);
  const auto has_data = [](const detail::Pointwise& site) { return site.observed.has_value(); };
  if (std::ranges::none_of(likelihoods.sites(), has_data)) return fit.write_report(path, options);
  const TensorMap predicted = posterior_predictive(model, fit, key.fold_in(0), data);
  const detail::CheckedData checked =
      detail::loo_pit_given(model, fit, predicted, key.fold_in(1), data);
  ReportOptions all = options;
  const auto titled = [&](const TensorMap& sites) {
    TensorMap renamed;
    for (const auto& [name, values] : sites) {
      const auto remark = checked.remarks.find(name);
      renamed.set(
          remark == checked.remarks.end() ? name : fmt::format("{} ({})", name, remark->second),
          values);
    }
    return renamed;
  };
  // The user's own tensors are paired with these by the plain name.
  const bool are_ours = all.observed.empty() && all.predicted.empty();
  if (all.observed.empty()) all.observed = are_ours ? titled(checked.observed) : checked.observed;
  if (all.predicted.empty()) all.predicted = are_ours ? titled(predicted) : predicted;
  if (all.loo_pit.empty()) all.loo_pit = titled(checked.transforms);
  fit.write_report(path, all);
}

}  // namespace credence
