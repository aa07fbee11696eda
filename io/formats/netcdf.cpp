#include <credence/io/files/encoding.hpp>
#include <credence/io/formats/netcdf.hpp>
#include <credence/tensor/runtime/fail.hpp>

#ifdef CREDENCE_NETCDF_LIBRARY
#include <dlfcn.h>
#include <netcdf.h>
#include <netcdf_mem.h>

#include <credence/io/files/output_file.hpp>
#include <credence/tensor/types/storage.hpp>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <numeric>
#endif

namespace credence::detail {

std::string netcdf_name(const std::string& text) {
  require_utf8(text, "write_netcdf: the name of a site");
  // The limit is 256 bytes, and a name may yet need a suffix.
  std::size_t length = std::min<std::size_t>(text.size(), 200);
  while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) {
    --length;
  }
  std::string name = text.substr(0, length);
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto c = static_cast<unsigned char>(name[i]);
    const bool may_lead =
        c >= 0x80 || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    const bool is_barred = c < ' ' || c == 0x7F || c == '/' || (c == ' ' && i + 1 == name.size());
    if (is_barred || (i == 0 && !may_lead)) name[i] = '_';
  }
  return name.empty() ? "_" : name;
}

#ifndef CREDENCE_NETCDF_LIBRARY

void require_netcdf() {
  fail<IoError>(
      "write_netcdf: this build of credence has no netCDF. Install it (Debian: libnetcdf-dev) and "
      "build credence again, or use Fit::write_stan_csv.");
}

void write_netcdf_groups(const std::string& /*path*/, const std::vector<NetcdfGroup>& /*groups*/) {
  require_netcdf();
}

#else

namespace {

// It is loaded at first use, since it brings some forty libraries that no other program should
// wait for.
void* netcdf_symbol(const char* name) {
  static void* const library = [] {
    const std::filesystem::path built_with = CREDENCE_NETCDF_LIBRARY;
    void* found = dlopen(built_with.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (found == nullptr) found = dlopen(built_with.filename().c_str(), RTLD_NOW | RTLD_LOCAL);
    if (found == nullptr) {
      fail<IoError>("write_netcdf: cannot load {}. Install netCDF (Debian: libnetcdf-dev).",
                    built_with.filename().string());
    }
    return found;
  }();
  void* const symbol = dlsym(library, name);
  if (symbol == nullptr) fail<IoError>("write_netcdf: libnetcdf has no function {}.", name);
  return symbol;
}

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage)
#define NETCDF(function) reinterpret_cast<decltype(&(function))>(netcdf_symbol(#function))

nc_type netcdf_type(DType dtype) {
  switch (dtype) {
    case DType::boolean:
      return NC_BYTE;
    case DType::int32:
      return NC_INT;
    case DType::int64:
      return NC_INT64;
    case DType::float32:
      return NC_FLOAT;
    default:
      return NC_DOUBLE;
  }
}

// The file is made in memory. Given a path, libnetcdf would write in place, and take some for URLs.
class NetcdfImage {
 public:
  explicit NetcdfImage(std::string path) : path_(std::move(path)) {
    require(NETCDF(nc_create_mem)("credence.nc", NC_NETCDF4, 0, &root_), "the file");
  }
  NetcdfImage(const NetcdfImage&) = delete;
  NetcdfImage& operator=(const NetcdfImage&) = delete;
  ~NetcdfImage() {
    if (root_ >= 0) close_(root_, &image_);
    std::free(image_.memory);  // NOLINT(*-no-malloc)
  }

  void add(const NetcdfGroup& group) const {
    int id = 0;
    require(NETCDF(nc_def_grp)(root_, group.name.c_str(), &id), group.name);
    annotate(id, NC_GLOBAL, group.attributes);
    std::map<std::string, int> dimensions;
    for (const auto& [name, values, axes, attributes] : group.variables) {
      std::vector<int> ids;
      for (const NetcdfDimension& axis : axes) {
        const auto [place, is_new] = dimensions.try_emplace(axis.name);
        if (is_new) place->second = add(id, axis, values.shape(static_cast<int>(ids.size())));
        ids.push_back(place->second);
      }
      const int variable = put(id, name, netcdf_type(values.dtype()), ids,
                               values.size() > 0 ? values.impl().data : nullptr);
      annotate(id, variable, attributes);
      if (values.dtype() == DType::boolean) annotate(id, variable, {{"dtype", "bool"}});
    }
  }

  std::string_view finish() {
    require(close_(std::exchange(root_, -1), &image_), "the file");
    return {static_cast<const char*>(image_.memory), image_.size};
  }

 private:
  void require(int status, const std::string& what) const {
    if (status == NC_NOERR) return;
    fail<IoError>("write_netcdf: cannot write '{}' for '{}'. {}.", what, path_,
                  NETCDF(nc_strerror)(status));
  }

  int add(int group, const NetcdfDimension& axis, std::int64_t size) const {
    int id = 0;
    require(NETCDF(nc_def_dim)(group, axis.name.c_str(), size, &id), axis.name);
    if (axis.labels.empty()) {
      std::vector<std::int64_t> counted(size);
      std::iota(counted.begin(), counted.end(), 0);
      const std::vector<std::int64_t>& numbers = axis.numbers.empty() ? counted : axis.numbers;
      put(group, axis.name, NC_INT64, {id}, size > 0 ? numbers.data() : nullptr);
    } else {
      std::vector<const char*> labels;
      for (const std::string& label : axis.labels) labels.push_back(label.c_str());
      put(group, axis.name, NC_STRING, {id}, static_cast<const void*>(labels.data()));
    }
    return id;
  }

  int put(int group, const std::string& name, nc_type type, const std::vector<int>& dimensions,
          const void* values) const {
    int id = 0;
    require(NETCDF(nc_def_var)(group, name.c_str(), type, static_cast<int>(dimensions.size()),
                               dimensions.data(), &id),
            name);
    if (values != nullptr) require(NETCDF(nc_put_var)(group, id, values), name);
    return id;
  }

  void annotate(int group, int variable, const NetcdfAttributes& attributes) const {
    for (const auto& [name, text] : attributes) {
      const char* characters = text.c_str();
      require(NETCDF(nc_put_att_string)(group, variable, name.c_str(), 1, &characters), name);
    }
  }

  decltype(&nc_close_memio) close_ = NETCDF(nc_close_memio);
  std::string path_;
  int root_ = -1;
  NC_memio image_{};
};

}  // namespace

void require_netcdf() { netcdf_symbol("nc_create_mem"); }

void write_netcdf_groups(const std::string& path, const std::vector<NetcdfGroup>& groups) {
  OutputFile file(path);
  static std::mutex mutex;  // libnetcdf is not thread-safe
  const std::scoped_lock lock(mutex);
  NetcdfImage image(path);
  for (const NetcdfGroup& group : groups) {
    if (!group.variables.empty()) image.add(group);
  }
  file.write(image.finish());
  file.commit();
}

#endif

}  // namespace credence::detail
