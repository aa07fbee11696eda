// Fit::save and Fit::load.
#include <credence/inference/fit/fit.hpp>
#include <credence/inference/fit/nested_maps.hpp>
#include <credence/io/formats/checksum.hpp>
#include <credence/io/formats/stored.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <nlohmann/json.hpp>
#include <set>

namespace credence {
namespace {

using detail::fail;
using nlohmann::json;

constexpr detail::StoredFormat fit_format{"fit", 5};

// Each list of fields serves both directions. Numbers are tensors, which hold NaN and have
// checksums.
template <class Run, class Archive>
void run_fields(Run& run, Archive& archive) {
  archive.field("run/statistics/", run.statistics);
  archive.field("run/seed", run.seed);
  archive.field("run/warmup", run.warmup);
  archive.field("run/planned_draws", run.planned_draws);
  archive.field("run/thin", run.thin);
  archive.field("run/target_accept", run.target_accept);
  archive.field("run/max_depth", run.max_depth);
  archive.field("run/steps", run.steps);
  archive.field("run/options/", run.options);
  for (std::size_t i = 0; i < run.chains.size(); ++i) {
    auto& chain = run.chains[i];
    const std::string prefix = fmt::format("run/chains/{}/", i);
    archive.field(prefix + "start/", chain.start);
    archive.field(prefix + "restarts", chain.restarts);
    archive.field(prefix + "step_size", chain.step_size);
    archive.field(prefix + "target_accept", chain.target_accept);
    archive.field(prefix + "inverse_mass", chain.inverse_mass);
    archive.field(prefix + "metric_rank", chain.metric_rank);
    archive.field(prefix + "gradient_evaluations", chain.gradient_evaluations);
    archive.field(prefix + "warmup_seconds", chain.warmup_seconds);
    archive.field(prefix + "sampling_seconds", chain.sampling_seconds);
    archive.field(prefix + "state/", chain.state);
    archive.field(prefix + "centring/", chain.centring);
  }
}

template <class Info, class Archive>
void approximation_fields(Info& info, Archive& archive) {
  archive.field("approximation/converged", info.converged);
  archive.field("approximation/iterations", info.iterations);
  archive.field("approximation/pareto_k", info.pareto_k);
  archive.field("approximation/elbo", info.elbo);
  archive.field("approximation/log_evidence", info.log_evidence);
  archive.field("approximation/log_evidence_se", info.log_evidence_se);
}

template <class Found, class Archive>
void modes_fields(Found& modes, Archive& archive) {
  archive.field("modes/is_complete", modes.is_complete);
  archive.field("modes/are_shares_right", modes.are_shares_right);
  for (std::size_t i = 0; i < modes.found.size(); ++i) {
    auto& mode = modes.found[i];
    const std::string prefix = fmt::format("modes/{}/", i);
    archive.field(prefix + "means/", mode.means);
    archive.field(prefix + "sds/", mode.sds);
    archive.field(prefix + "weight", mode.weight);
    archive.field(prefix + "lowest_weight", mode.lowest_weight);
    archive.field(prefix + "highest_weight", mode.highest_weight);
    archive.field(prefix + "share", mode.share);
  }
}

struct Writer {
  TensorMap& tensors;

  void field(const std::string& name, const Tensor& value) { tensors.set(name, value); }
  void field(const std::string& name, const std::vector<double>& values) {
    tensors.set(name, tensor(values));
  }
  template <Scalar T>
  void field(const std::string& name, T value) {
    // A seed may use all 64 bits.
    tensors.set(name, static_cast<detail::Widest<T>>(value));
  }
  void field(const std::string& prefix, const TensorMap& values) {
    detail::set_under(tensors, prefix, values);
  }
};

struct Reader {
  const TensorMap& tensors;

  void field(const std::string& name, std::vector<double>& values) const {
    values = tensors[name].to_vector<double>();
  }
  void field(const std::string& name, std::uint64_t& value) const {
    value = tensors[name].item<std::int64_t>();
  }
  template <Scalar T>
  void field(const std::string& name, T& value) const {
    value = tensors[name].item<T>();
  }
  void field(const std::string& prefix, TensorMap& values) const {
    values = detail::entries_under(tensors, prefix);
  }
};

std::string checksum_of(const std::string& text) {
  return fmt::format("{:08x}", detail::crc32c(text));
}

std::vector<Quantity> quantities_in(const TensorMap& tensors, const json& contents) {
  std::map<std::string, Axis> axes;
  for (const json& entry : contents.value("axes", json::array())) {
    const auto name = entry.at("name").get<std::string>();
    const Axis axis = entry.contains("labels")
                          ? Axis(name, entry["labels"].get<std::vector<std::string>>())
                          : Axis(name, entry.at("size").get<std::int64_t>());
    axes.emplace(name,
                 entry.contains("coding") ? axis.with_coding(entry["coding"].get<Coding>()) : axis);
  }
  std::vector<Quantity> quantities;
  for (const json& entry : contents.at("quantities")) {
    const auto name = entry.at("name").get<std::string>();
    quantities.push_back({name, tensors["draws/" + name], entry.at("is_constrained").get<bool>(),
                          entry.value("is_angle", false)});
    for (const std::string& axis : entry.value("axes", std::vector<std::string>())) {
      if (!axes.contains(axis)) fail<ValueError>("It does not describe the axis '{}'.", axis);
      quantities.back().axes.push_back(axes.at(axis));
    }
  }
  return quantities;
}

json described(const Axis& axis) {
  json entry{{"name", axis.name()}};
  if (axis.has_labels()) {
    entry["labels"] = axis.labels();
  } else {
    entry["size"] = axis.size();
  }
  if (!axis.coding().empty()) entry["coding"] = axis.coding();
  return entry;
}

}  // namespace

void Fit::save(const std::string& path) const {
  TensorFile file;
  Writer writer{file.tensors};
  json contents{{"quantities", json::array()}, {"levels", levels_}, {"has_run", has_run()}};
  // Under the checksum, so that a damaged version cannot pass for an earlier one.
  contents["format_version"] = std::to_string(fit_format.version);
  std::set<std::string> axis_names;
  for (const auto& [name, draws, is_constrained, is_angle, own_axes] : quantities_) {
    writer.field("draws/" + name, draws);
    contents["quantities"].push_back({{"name", name}, {"is_constrained", is_constrained}});
    if (is_angle) contents["quantities"].back()["is_angle"] = true;
    for (const Axis& axis : own_axes) {
      contents["quantities"].back()["axes"].push_back(axis.name());
      if (axis_names.insert(axis.name()).second) contents["axes"].push_back(described(axis));
    }
  }
  if (run_) {
    contents["sampler"] = run_->sampler;
    run_fields(*run_, writer);
  }
  modes_fields(modes_, writer);
  for (const auto& [site, message, count] : failures_) {
    // A message from the user's own code may be in any encoding.
    const json text =
        json::parse(json(message).dump(-1, ' ', false, json::error_handler_t::replace));
    contents["failures"].push_back({{"site", site}, {"message", text}, {"count", count}});
  }
  if (approximation_) {
    contents["approximation"] = approximation_->method;
    approximation_fields(*approximation_, writer);
    writer.field("approximation/bias", approximation_->bias);
  }
  try {
    file.metadata["contents"] = contents.dump();
  } catch (const json::type_error&) {
    fail<ValueError>("Fit::save: the name of a site, a level or the sampler for '{}' is not UTF-8.",
                     path);
  }
  file.metadata["contents_crc32c"] = checksum_of(file.metadata["contents"]);
  detail::write_stored(path, fit_format, std::move(file));
}

Fit Fit::load(const std::string& path) {
  TensorFile file = detail::read_stored(path, fit_format);
  try {
    if (file.metadata["contents_crc32c"] != checksum_of(file.metadata["contents"])) {
      throw ValueError("Its list of contents does not match its checksum.");
    }
    const auto shallow = [](int depth, json::parse_event_t, const json&) {
      if (depth > 5) throw ValueError("Its list of contents is nested too deeply.");
      return true;
    };
    const json contents = json::parse(file.metadata["contents"], shallow);
    if (const std::string& version = file.metadata["format_version"];
        contents.value("format_version", version) != version) {
      throw ValueError("Its version does not match its list of contents.");
    }
    const Reader reader{file.tensors};
    std::vector<Quantity> quantities = quantities_in(file.tensors, contents);
    std::optional<SamplerRun> run;
    if (contents.at("has_run").get<bool>()) {
      const Tensor& energy = file.tensors["run/statistics/energy"];
      // Each chain has several tensors, so a count beyond theirs is false.
      run.emplace().chains.resize(std::min<std::size_t>(energy.shape(0), file.tensors.size()));
      run_fields(*run, reader);
      run->sampler = contents.value("sampler", run->steps > 0 ? "HMC" : "NUTS");
    }
    Fit fit(std::move(quantities), std::move(run));
    if (contents.contains("approximation")) {
      fit.approximation_ = {.method = contents["approximation"].get<std::string>()};
      approximation_fields(*fit.approximation_, reader);
      if (file.metadata["format_version"] != "1") {
        reader.field("approximation/bias", fit.approximation_->bias);
      }
    }
    while (file.tensors.contains(fmt::format("modes/{}/weight", fit.modes_.found.size()))) {
      fit.modes_.found.emplace_back();
    }
    if (file.metadata["format_version"] != "1") modes_fields(fit.modes_, reader);
    for (const json& entry : contents.value("failures", json::array())) {
      fit.failures_.push_back({entry.at("site").get<std::string>(),
                               entry.at("message").get<std::string>(),
                               entry.at("count").get<std::int64_t>()});
    }
    contents.at("levels").get_to(fit.levels_);
    return fit;
  } catch (const Error& error) {
    fail<IoError>("'{}' is not a whole fit. {:.300}", path, error.what());
  } catch (const json::exception&) {
    fail<IoError>("'{}' is not a whole fit. Its list of contents is malformed.", path);
  }
}

}  // namespace credence
