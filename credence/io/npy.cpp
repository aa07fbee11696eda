#include <algorithm>
#include <array>
#include <charconv>
#include <credence/io/detail/files.hpp>
#include <credence/io/npy.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/trace.hpp>
#include <credence/tensor/manipulation.hpp>
#include <cstring>
#include <utility>

namespace credence {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::array<std::string_view, 5> descriptions{"|b1", "<i4", "<i8", "<f4", "<f8"};
constexpr std::uint64_t most_bytes = std::uint64_t{1} << 34;
constexpr int most_axes = 32;

class Reader {
 public:
  explicit Reader(const std::string& path)
      : path_(path), bytes_(detail::read_file(path, most_bytes)) {}

  Tensor read() {
    read_header();
    const std::string_view order = field("fortran_order", "TF", "e");
    if (order != "ru" && order != "als") reject("its fortran_order is neither True nor False");
    std::vector<std::int64_t> sizes = read_sizes();
    if (order == "ru") std::ranges::reverse(sizes);
    try {
      const Tensor value = read_elements(Shape(sizes));
      return order == "ru" ? transpose(value) : value;
    } catch (const ShapeError&) {
      reject("its size overflows");
    }
  }

 private:
  [[noreturn]] void reject(const std::string& why) const {
    detail::fail<IoError>("read_npy: '{}' cannot be read: {}.", path_, why);
  }

  void read_header() {
    if (bytes_.starts_with("PK")) reject("it is an npz archive. Save each array with numpy.save");
    if (!bytes_.starts_with(magic) || bytes_.size() < 12) reject("it is not an npy file");
    const int version = static_cast<unsigned char>(bytes_[magic.size()]);
    if (version < 1 || version > 3) {
      reject(fmt::format("its format version {} is unknown", version));
    }
    const std::size_t start = version == 1 ? 10 : 12;
    std::uint32_t length = 0;
    std::memcpy(&length, &bytes_[8], start - 8);
    if (length > bytes_.size() - start) reject("it ends inside its header");
    header_ = bytes_.substr(start, length);
    std::erase(header_, ' ');
    std::ranges::replace(header_, '"', '\'');
    bytes_.erase(0, start + length);
  }

  // The value of `key` in the header's dictionary, between its opening and closing characters.
  std::string_view field(std::string_view key, std::string_view opening, std::string_view closing) {
    const std::size_t at = header_.find(fmt::format("'{}':", key));
    const std::size_t start = at + key.size() + 4;
    if (at == std::string::npos || start > header_.size() ||
        opening.find(header_[start - 1]) == std::string::npos ||
        header_.find(closing, start) == std::string::npos) {
      reject(fmt::format("its header has no plain '{}'", key));
    }
    return std::string_view(header_).substr(start, header_.find(closing, start) - start);
  }

  std::vector<std::int64_t> read_sizes() {
    std::vector<std::int64_t> sizes;
    for (std::string_view rest = field("shape", "(", ")"); !rest.empty();) {
      std::int64_t size = -1;
      rest = {std::from_chars(rest.begin(), rest.end(), size).ptr, rest.end()};
      if (size < 0 || (!rest.empty() && rest[0] != ',')) reject("its shape is malformed");
      if (std::ssize(sizes) == most_axes) reject(fmt::format("it has over {} axes", most_axes));
      rest.remove_prefix(rest.empty() ? 0 : 1);
      sizes.push_back(size);
    }
    return sizes;
  }

  template <class Stored, class Wanted>
  Tensor convert(const Shape& shape, bool is_swapped) {
    const std::int64_t count = shape.element_count();
    if (bytes_.size() % sizeof(Stored) != 0 ||
        std::cmp_not_equal(bytes_.size() / sizeof(Stored), count)) {
      reject(fmt::format("it has {} bytes for {} elements, so it may have been cut short",
                         bytes_.size(), count));
    }
    const detail::Fresh result = detail::allocate({shape, dtype_of<Wanted>});
    for (std::int64_t i = 0; i < count; ++i) {
      char* element = &bytes_[i * sizeof(Stored)];
      if (is_swapped) std::reverse(element, element + sizeof(Stored));
      Stored value{};
      std::memcpy(&value, element, sizeof value);
      if constexpr (std::is_same_v<Stored, std::uint64_t>) {
        if (!std::in_range<Wanted>(value)) reject(fmt::format("{} does not fit int64", value));
      }
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers
      static_cast<Wanted*>(result.data)[i] = static_cast<Wanted>(value);
    }
    return result.tensor;
  }

  Tensor read_elements(const Shape& shape) {
    const std::string_view description = field("descr", "'", "'");
    const bool swapped = description.starts_with('>');
    const std::string_view kind = description.substr(description.find_first_of("<>|=") == 0);
    if (kind == "b1") return convert<std::uint8_t, bool>(shape, swapped);
    if (kind == "i1") return convert<std::int8_t, std::int32_t>(shape, swapped);
    if (kind == "u1") return convert<std::uint8_t, std::int32_t>(shape, swapped);
    if (kind == "i2") return convert<std::int16_t, std::int32_t>(shape, swapped);
    if (kind == "u2") return convert<std::uint16_t, std::int32_t>(shape, swapped);
    if (kind == "i4") return convert<std::int32_t, std::int32_t>(shape, swapped);
    if (kind == "u4") return convert<std::uint32_t, std::int64_t>(shape, swapped);
    if (kind == "i8") return convert<std::int64_t, std::int64_t>(shape, swapped);
    if (kind == "u8") return convert<std::uint64_t, std::int64_t>(shape, swapped);
    if (kind == "f4") return convert<float, float>(shape, swapped);
    if (kind == "f8") return convert<double, double>(shape, swapped);
    reject(fmt::format("its dtype is '{:.20}', but must be bool, an integer, float32 or float64",
                       description));
  }

  const std::string& path_;
  std::string bytes_;
  std::string header_;
};

}  // namespace

Tensor read_npy(const std::string& path) { return Reader(path).read(); }

void write_npy(const std::string& path, const Tensor& value) {
  const Tensor& known = detail::read_value(value, "write_npy");
  if (known.ndim() > most_axes) {
    detail::fail<ShapeError>("write_npy: the tensor has {} axes, but the limit is {}.",
                             known.ndim(), most_axes);
  }
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   descriptions.at(static_cast<std::size_t>(known.dtype())),
                                   detail::join(known.shape()), known.ndim() == 1 ? "," : "");
  // The elements start at a multiple of 64 bytes.
  header.append(-(magic.size() + 4 + header.size() + 1) % 64, ' ') += '\n';
  detail::AtomicFile file(path);
  file.write(magic);
  file.write(std::string{1, 0, static_cast<char>(header.size() % 256),
                         static_cast<char>(header.size() / 256)});
  file.write(header);
  file.write(detail::bytes_of(known));
  file.commit();
}

}  // namespace credence
