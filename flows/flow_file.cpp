// Flow::save, load and load_weights. The metadata holds the architecture as JSON: a tree of layers,
// each with its kind, its words, its parts, and the names of the tensors that are its settings.
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/flows/detail/architecture.hpp>
#include <credence/flows/detail/kinds.hpp>
#include <credence/flows/detail/named_base.hpp>
#include <credence/flows/detail/network_kinds.hpp>
#include <credence/flows/flow.hpp>
#include <credence/io/formats/checksum.hpp>
#include <credence/io/formats/stored.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <nlohmann/json.hpp>

namespace credence {

using detail::fail;
using nlohmann::json;

namespace {

constexpr detail::StoredFormat flow_format{"flow", 3};
constexpr int deepest_nesting = 200;

std::string weight_name(bool is_units, std::size_t position) {
  return fmt::format("{}/{}", is_units ? "units" : "variables", position);
}

bool holds_units(const Variable& variable) { return variable.state().is_optional; }

std::vector<std::string> weight_names(const std::vector<Variable>& variables) {
  std::vector<std::string> names;
  std::size_t units = 0;
  for (const Variable& each : variables) {
    const std::size_t position = holds_units(each) ? units++ : names.size() - units;
    names.push_back(weight_name(holds_units(each), position));
  }
  return names;
}

std::string text_checksum(const std::string& text) {
  return fmt::format("{:08x}", detail::crc32c(text));
}

// A flow's architecture, and the settings that it names.
struct Description {
  Description(const Flow& flow, bool has_standard_base) {
    const Shape& noise = flow.base().event_shape();
    tree = {{"noise_shape", std::vector(noise.begin(), noise.end())},
            {"dtype", to_string(flow.base().dtype())},
            {"base", has_standard_base ? "standard normal" : flow.base().name()},
            {"bijector", describe(flow.bijector(), "settings")}};
    if (const auto* named = flow.base().as<detail::NamedBase>()) {
      tree["components"] = named->components();
    } else if (!has_standard_base) {
      obstacle =
          "its base is not the standard normal, student_t_base, mixture_base or circular_base";
    }
    if (listed != flow.bijector().variables().size()) {
      obstacle = "some of its layers share variables";
    }
    // What a conditional flow has only captured shows once it runs, for which it needs a context.
    variables = flow.variables();
    if (!flow.is_conditional() || !context_shape) return;
    detail::Probe probe("Flow");
    variables = flow.given(probe.input({*context_shape, flow.dtype()})).variables();
  }

  json describe(const AnyBijector& layer, const std::string& path) {
    const std::optional<detail::DescribedLayer> known = detail::describe_layer(layer);
    listed += layer.variables().size();
    if (!known) {
      obstacle =
          fmt::format("the layer '{}' was not registered with flows::register_layer", layer.name());
      return {{"name", layer.name()}};
    }
    if (const auto missing = detail::missing_for(*known)) lacking = missing;
    if (!context_shape) context_shape = detail::context_shape_in(known->spec);
    json node{{"kind", known->kind},
              {"name", layer.name()},
              {"words", known->spec.words},
              {"settings", json::object()},
              {"parts", json::array()}};
    if (!known->spec.parts.empty()) node.erase("name");  // it only repeats those of the parts
    for (const auto& [name, value] : known->spec.settings) {
      const std::string stored_as = fmt::format("{}:{}", path, name);
      node["settings"][name] = {{"tensor", stored_as}, {"weak", value.is_weak()}};
      settings.set(stored_as, value);
    }
    std::vector<std::uint64_t> in_parts;
    for (const AnyBijector& part : known->spec.parts) {
      node["parts"].push_back(describe(part, fmt::format("{}/{}", path, node["parts"].size())));
      for (const Variable& variable : part.variables()) in_parts.push_back(variable.identity());
    }
    listed -= std::ranges::count_if(layer.variables(), [&](const Variable& variable) {
      return std::ranges::count(in_parts, variable.identity()) > 0;
    });
    return node;
  }

  json tree;
  TensorMap settings;
  std::vector<Variable> variables;
  std::optional<Shape> context_shape;   // that the first layer with a context takes
  std::size_t listed = 0;               // the variables that building each layer anew would make
  std::optional<std::string> obstacle;  // why no program could build it from the file
  std::optional<std::string> lacking;   // what this one would have to register
};

class FlowFile {
 public:
  explicit FlowFile(std::string path)
      : path_(std::move(path)), file_(detail::read_stored(path_, flow_format)) {
    const std::string& text = file_.metadata["architecture"];
    if (text_checksum(text) != file_.metadata["architecture_crc32c"]) {
      fail<IoError>("'{}' is corrupt: its architecture does not match its checksum.", path_);
    }
    tree = json::parse(text, [&](int depth, json::parse_event_t, const json&) {
      if (depth > deepest_nesting) {
        fail<IoError>("'{}' is nested beyond the limit of {}.", path_, deepest_nesting);
      }
      return true;
    });
  }

  Tensor setting(const json& entry) const {
    const Tensor& value = file_.tensors[entry.at("tensor").get<std::string>()];
    if (!entry.at("weak").get<bool>() || value.ndim() > 0) return value;
    if (value.dtype() == DType::boolean) return value.item<bool>();
    return is_floating(value.dtype()) ? Tensor(value.item<double>())
                                      : Tensor(value.item<std::int64_t>());
  }

  double number_count() const {
    double count = 0;
    for (const auto& entry : file_.tensors) count += static_cast<double>(entry.second.size());
    return count;
  }

  // `unclaimed` keeps a small file from asking for a huge flow.
  AnyBijector build(const json& node, double& unclaimed) const {
    detail::DescribedLayer layer{node.at("kind"), {.words = node.at("words")}};
    if (const auto missing = detail::missing_for(layer)) refuse(*missing);
    for (const auto& entry : node.at("settings").items()) {
      layer.spec.settings.set(entry.key(), setting(entry.value()));
    }
    claim(detail::least_weights(layer), unclaimed);
    for (const json& part : node.at("parts")) layer.spec.parts.push_back(build(part, unclaimed));
    return detail::build_layer(layer);
  }

  AnyDistribution base(const Shape& noise, DType dtype, double unclaimed) const {
    const auto components = tree.at("components").get<std::int64_t>();
    claim(static_cast<double>(components) * static_cast<double>(noise.element_count()), unclaimed);
    return detail::NamedBase::rebuilt(tree.at("base"), noise[0], components, dtype);
  }

  void claim(double weights, double& unclaimed) const {
    unclaimed -= weights;
    if (unclaimed >= 0) return;
    fail<IoError>("'{}' describes layers with more weights than it holds.", path_);
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail<IoError>(
        "'{}' cannot be built again, since {}. Build the flow yourself, and call load_weights.",
        path_, reason);
  }

  // A layer that either side could not describe is known by its name alone.
  void require_same(const json& saved, const json& own, const TensorMap& own_settings) const {
    const auto label = [](const json& node) { return node.value("kind", node.value("name", "")); };
    const auto differ = [&](const std::string& how) {
      fail<IoError>("'{}' holds another architecture: where this flow has {}, it has {}{}.", path_,
                    label(own), label(saved), how);
    };
    if (!saved.contains("kind") || !own.contains("kind")) {
      if (saved.contains("name") && own.contains("name") && saved["name"] != own["name"]) {
        differ("");
      }
      return;
    }
    if (saved["kind"] != own["kind"]) differ("");
    // A network that either side has not registered is known by its variables alone.
    const auto is_unregistered = [](const json& node) {
      return node.at("words").value("network", "") == detail::unregistered_network;
    };
    const bool skips_network = is_unregistered(saved) || is_unregistered(own);
    const auto words_of = [&](const json& node) {
      auto words = node.at("words").get<std::map<std::string, std::string>>();
      std::erase_if(words, [&](const auto& word) {
        return skips_network && word.first.starts_with("network");
      });
      return words;
    };
    if (words_of(saved) != words_of(own)) {
      differ(fmt::format(" with {}, not {}", saved["words"].dump(), own["words"].dump()));
    }
    if (saved.at("parts").size() != own["parts"].size()) {
      differ(fmt::format(" of {} parts, not {}", saved["parts"].size(), own["parts"].size()));
    }
    for (const auto& entry : own["settings"].items()) {
      if (skips_network && entry.key().starts_with("network/")) continue;
      const Tensor& wanted = own_settings[entry.value()["tensor"].get<std::string>()];
      const Tensor found = setting(saved.at("settings").at(entry.key()));
      if (found.shape() == wanted.shape() && all(found == wanted).item<bool>()) continue;
      differ(
          fmt::format(" with {} = {}, not {}", entry.key(), to_string(found), to_string(wanted)));
    }
    for (std::size_t i = 0; i < own["parts"].size(); ++i) {
      require_same(saved["parts"][i], own["parts"][i], own_settings);
    }
  }

  void fill(const Flow& flow, std::vector<Variable> variables) const {
    // Version 1 has no units, which are then 0, and none of the variables that layers captured.
    const bool is_first_version = file_.metadata.at("format_version") == "1";
    std::erase_if(variables, [&](const Variable& each) {
      const auto is_in = [&](const VariableOwner& owner) {
        return std::ranges::count(owner.variables(), each.identity(), &Variable::identity) > 0;
      };
      return is_first_version && !is_in(flow.base()) && !is_in(flow.bijector());
    });
    std::int64_t count = 0;
    while (file_.tensors.contains(weight_name(false, count))) ++count;
    if (const auto own = std::ssize(variables) - std::ranges::count_if(variables, holds_units);
        count != own) {
      fail<IoError>("'{}' holds {} variables, but the flow has {}.", path_, count, own);
    }
    std::vector<Tensor> values;
    for (const std::string& name : weight_names(variables)) {
      const Variable& own = variables[values.size()];
      const Tensor& value =
          values.emplace_back(is_first_version && holds_units(own) ? zeros(own.shape(), own.dtype())
                                                                   : file_.tensors[name]);
      if (value.shape() == own.shape() && value.dtype() == own.dtype()) continue;
      fail<IoError>("In '{}', '{}' is {} {}, but the flow's '{}' is {} {}.", path_, name,
                    value.dtype(), value.shape(), own.name(), own.dtype(), own.shape());
    }
    for (std::size_t i = 0; i < values.size(); ++i) variables[i].assign(values[i]);
  }

  json tree;

 private:
  std::string path_;
  TensorFile file_;
};

// Whatever a description's contents lead to is a fault of the file.
template <class Read>
auto with_flow_file(const std::string& path, const Read& read) {
  const detail::SuspendRecording suspended;
  try {
    return read(FlowFile(path));
  } catch (const IoError&) {
    throw;
  } catch (const std::exception& error) {
    fail<IoError>("'{}' does not describe a flow that can be used. {}", path, error.what());
  }
}

}  // namespace

std::uint32_t detail::architecture_checksum(const Flow& flow) {
  const Description description(flow, false);
  std::string bytes = description.tree.dump(-1, ' ', true, json::error_handler_t::replace);
  for (const auto& entry : description.settings) bytes += bytes_of(entry.second);
  return crc32c(bytes);
}

void Flow::save(const std::string& path) const {
  const detail::SuspendRecording suspended;
  Description description(*this, has_standard_base_);
  if (description.obstacle) description.tree["obstacle"] = *description.obstacle;
  TensorFile file{description.settings};
  const std::string& text = file.metadata["architecture"] =
      description.tree.dump(-1, ' ', true, json::error_handler_t::replace);
  file.metadata["architecture_crc32c"] = text_checksum(text);
  const std::vector<std::string> names = weight_names(description.variables);
  for (std::size_t i = 0; i < names.size(); ++i) {
    file.tensors.set(names[i], description.variables[i]);
  }
  detail::write_stored(path, flow_format, std::move(file));
  if (const auto& reason = description.obstacle ? description.obstacle : description.lacking) {
    log_message(
        LogKind::warning,
        fmt::format(
            "Flow::save: '{}' will open with load_weights, but not with Flow::load, since {}.",
            path, *reason));
  }
}

Flow Flow::load(const std::string& path) {
  return with_flow_file(path, [](const FlowFile& file) {
    if (file.tree.contains("obstacle")) file.refuse(file.tree["obstacle"]);
    double unclaimed = file.number_count();
    const Shape noise(file.tree.at("noise_shape").get<std::vector<std::int64_t>>());
    const DType dtype = file.tree.at("dtype") == "float32" ? DType::float32 : DType::float64;
    const AnyBijector bijector = file.build(file.tree.at("bijector"), unclaimed);
    Flow flow = file.tree.contains("components")
                    ? Flow(file.base(noise, dtype, unclaimed), bijector)
                    : Flow(noise, bijector, dtype);
    file.fill(flow, Description(flow, true).variables);
    return flow;
  });
}

void Flow::load_weights(const std::string& path) const {
  with_flow_file(path, [&](const FlowFile& file) {
    const Description own(*this, has_standard_base_);
    for (const char* field : {"base", "noise_shape", "dtype"}) {
      if (file.tree.at(field) == own.tree[field]) continue;
      fail<IoError>("'{}' holds another architecture: its {} is {}, not {}.", path, field,
                    file.tree[field].dump(), own.tree[field].dump());
    }
    file.require_same(file.tree.at("bijector"), own.tree["bijector"], own.settings);
    file.fill(*this, own.variables);
  });
}

}  // namespace credence
