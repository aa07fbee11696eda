#include <algorithm>
#include <bit>
#include <credence/io/detail/files.hpp>
#include <credence/io/safetensors.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/trace.hpp>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

namespace credence {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

using nlohmann::json;

constexpr const char* metadata_key = "__metadata__";
constexpr std::array<std::string_view, 5> dtype_codes{"BOOL", "I32", "I64", "F32", "F64"};
constexpr std::uint64_t most_header_bytes = 100'000'000;  // the format's own limit
constexpr std::size_t length_bytes = sizeof(std::uint64_t);

class Reader {
 public:
  explicit Reader(const std::string& path)
      : path_(path), bytes_(detail::read_file(path, std::numeric_limits<std::int64_t>::max())) {}

  TensorFile read() {
    TensorFile contents;
    const json header = read_header();
    for (const auto& [name, entry] : header.items()) {
      try {
        if (name == metadata_key) {
          entry.get_to(contents.metadata);
        } else {
          contents.tensors.set(name, read_tensor(name, entry));
        }
      } catch (const json::exception&) {
        reject(fmt::format("the entry '{}' of its header is malformed", name));
      }
    }
    std::ranges::sort(ranges_);
    std::uint64_t covered = 0;
    for (const auto& [start, stop, name] : ranges_) {
      if (start != covered) {
        reject(fmt::format("the tensor '{}' does not start where the one before it ends", name));
      }
      covered = stop;
    }
    if (covered != data_.size()) {
      reject(fmt::format("{} bytes follow the last tensor", data_.size() - covered));
    }
    return contents;
  }

 private:
  [[noreturn]] void reject(const std::string& why) const {
    detail::fail<IoError>("'{}' cannot be read as safetensors: {}.", path_, why);
  }

  json read_header() {
    std::uint64_t length = 0;
    if (bytes_.size() < length_bytes) reject(fmt::format("it has only {} bytes", bytes_.size()));
    std::memcpy(&length, bytes_.data(), length_bytes);
    if (length > most_header_bytes) reject("it does not begin with the length of a header");
    if (length > bytes_.size() - length_bytes) {
      reject("it ends inside its header, so it may have been cut short");
    }
    data_ = std::string_view(bytes_).substr(length_bytes + length);
    std::set<std::string> names;
    const auto watch = [&](int depth, json::parse_event_t event, const json& parsed) {
      if (depth > 3) reject("its header is nested too deeply");
      if (depth == 1 && event == json::parse_event_t::key &&
          !names.insert(parsed.get<std::string>()).second) {
        reject(fmt::format("the name '{}' is used twice", parsed.get<std::string>()));
      }
      return true;
    };
    json header = json::parse(std::string_view(bytes_).substr(length_bytes, length), watch, false);
    if (!header.is_object()) reject("its header is not a JSON object");
    return header;
  }

  std::vector<std::int64_t> counts(const std::string& name, const json& list) const {
    const auto is_count = [](const json& x) {
      return x.is_number_unsigned() && x.get<std::int64_t>() >= 0;
    };
    if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count)) {
      reject(fmt::format("the shape or the offsets of the tensor '{}' are not a list of counts",
                         name));
    }
    return list.get<std::vector<std::int64_t>>();
  }

  Tensor read_tensor(const std::string& name, const json& entry) {
    const auto code = entry.at("dtype").get<std::string>();
    const auto* found = std::ranges::find(dtype_codes, code);
    if (found == dtype_codes.end()) {
      reject(fmt::format("the tensor '{}' is {}, but must be one of {}", name, code,
                         detail::join(dtype_codes)));
    }
    const detail::Type type{Shape(counts(name, entry.at("shape"))),
                            static_cast<DType>(found - dtype_codes.begin())};
    const std::vector<std::int64_t> offsets = counts(name, entry.at("data_offsets"));
    try {
      if (offsets.size() != 2 ||
          offsets[1] - offsets[0] != static_cast<std::int64_t>(type.bytes())) {
        reject(fmt::format("the offsets of the tensor '{}' do not fit its type {}", name,
                           to_string(type)));
      }
    } catch (const ShapeError&) {
      reject(fmt::format("the size of the tensor '{}' overflows", name));
    }
    if (offsets[1] > std::ssize(data_)) {
      reject(fmt::format("it ends before the end of the tensor '{}', so it may have been cut short",
                         name));
    }
    const std::string_view elements = data_.substr(offsets[0], type.bytes());
    if (type.dtype == DType::boolean &&
        std::ranges::any_of(elements, [](char c) { return c != 0 && c != 1; })) {
      reject(fmt::format("the tensor '{}' has a truth value that is neither 0 nor 1", name));
    }
    ranges_.emplace_back(offsets[0], offsets[1], name);
    return detail::copy_elements(elements.data(), type.size(), type.dtype, type.shape);
  }

  const std::string& path_;
  std::string bytes_;
  std::string_view data_;
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string>> ranges_;
};

}  // namespace

void write_safetensors(const std::string& path, const TensorFile& contents) {
  std::vector<std::pair<std::string, Tensor>> tensors;
  for (const auto& [name, value] : contents.tensors) {
    if (name == metadata_key) {
      detail::fail<ValueError>("write_safetensors: a tensor cannot be called '{}'.", name);
    }
    tensors.emplace_back(name, detail::read_value(value, "write_safetensors"));
  }
  // Wide elements first, so that all are aligned for readers that map the file.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& entry) { return itemsize(entry.second.dtype()); });

  json header = json::object();
  if (!contents.metadata.empty()) header[metadata_key] = contents.metadata;
  std::size_t offset = 0;
  for (const auto& [name, value] : tensors) {
    const std::size_t start = std::exchange(offset, offset + detail::type_of(value).bytes());
    header[name] = {{"dtype", dtype_codes.at(static_cast<std::size_t>(value.dtype()))},
                    {"shape", std::vector(value.shape().begin(), value.shape().end())},
                    {"data_offsets", std::vector{start, offset}}};
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const json::type_error&) {
    detail::fail<ValueError>("write_safetensors: a name or the metadata for '{}' is not UTF-8.",
                             path);
  }
  text.append(-text.size() % length_bytes, ' ');
  const std::uint64_t length = text.size();
  if (length > most_header_bytes) {
    detail::fail<ValueError>("write_safetensors: the header for '{}' would exceed 100 MB.", path);
  }

  detail::AtomicFile file(path);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(text);
  for (const auto& entry : tensors) file.write(detail::bytes_of(entry.second));
  file.commit();
}

TensorFile read_safetensors(const std::string& path) { return Reader(path).read(); }

}  // namespace credence
