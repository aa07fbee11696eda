// The client of PJRT's C interface, as xla/pjrt/c/pjrt_c_api.h describes it.
#include <credence/compiler/pjrt/client.hpp>
#include <credence/tensor/runtime/fail.hpp>

#if CREDENCE_PJRT

#include <dlfcn.h>
#include <xla/pjrt/c/pjrt_c_api.h>

#include <array>
#include <credence/compiler/lru_cache.hpp>
#include <filesystem>
#include <numeric>
#include <protozero/pbf_writer.hpp>
#include <set>

// Calls a function of `plugin`, and gives its arguments as it left them. The size tells a newer
// plugin which fields this caller knows.
#define PJRT_CALL(plugin, function, ...)        \
  (plugin).call(                                \
      (plugin).api->PJRT_##function, #function, \
      PJRT_##function##_Args{.struct_size = PJRT_##function##_Args_STRUCT_SIZE, __VA_ARGS__})

namespace credence::detail {
namespace {

// The oldest interface that has been run. Later ones of the same major version only add to it.
constexpr int oldest_minor_version = 67;
constexpr int cached_modules = 64;

struct Plugin {
  template <class Args>
  Args call(PJRT_Error* (*function)(Args*), const char* what, Args args) const {
    if (PJRT_Error* error = function(&args)) {
      fail<DeviceError>("The accelerator '{}' failed in {}: {}", name, what, consume(error));
    }
    return args;
  }

  std::string consume(PJRT_Error* error) const {
    PJRT_Error_Message_Args message{.struct_size = PJRT_Error_Message_Args_STRUCT_SIZE,
                                    .error = error};
    api->PJRT_Error_Message(&message);
    std::string text(message.message, message.message_size);
    discard(error);
    return text;
  }

  void discard(PJRT_Error* error) const {
    PJRT_Error_Destroy_Args args{.struct_size = PJRT_Error_Destroy_Args_STRUCT_SIZE,
                                 .error = error};
    api->PJRT_Error_Destroy(&args);
  }

  const PJRT_Api* api;
  std::string name;
};

// A destructor has nobody to tell of a failure.
struct Destroy {
  template <class Args>
  void quietly(PJRT_Error* (*function)(Args*), Args args) const {
    if (PJRT_Error* error = function(&args)) plugin->discard(error);
  }
  // What the event stands for may still be using the host's memory.
  void operator()(PJRT_Event* event) const {
    quietly(plugin->api->PJRT_Event_Await, {PJRT_Event_Await_Args_STRUCT_SIZE, nullptr, event});
    quietly(plugin->api->PJRT_Event_Destroy, {PJRT_Event_Destroy_Args_STRUCT_SIZE, nullptr, event});
  }
  void operator()(PJRT_Buffer* buffer) const {
    quietly(plugin->api->PJRT_Buffer_Destroy,
            {PJRT_Buffer_Destroy_Args_STRUCT_SIZE, nullptr, buffer});
  }
  void operator()(PJRT_LoadedExecutable* executable) const {
    quietly(plugin->api->PJRT_LoadedExecutable_Destroy,
            {PJRT_LoadedExecutable_Destroy_Args_STRUCT_SIZE, nullptr, executable});
  }

  const Plugin* plugin;
};

template <class T>
using Owned = std::unique_ptr<T, Destroy>;

// Variables may hold its buffers until the process ends, so a client is never destroyed.
class PjrtClient final : public Client {
 public:
  PjrtClient(Plugin opened, const PluginOptions& options);

  int device_count() const override { return static_cast<int>(devices_.size()); }
  std::shared_ptr<const DeviceArray> upload(const Tensor& x, int device) override;
  bool holds(const DeviceArray& array, int device) const override;
  std::shared_ptr<const LoadedModule> compile(const std::string& text, int first,
                                              int replicas) override;

  template <class T>
  Owned<T> own(T* handle) const {
    return {handle, {&plugin}};
  }

  const Plugin plugin;

 private:
  std::string compile_options(int first, int replicas) const;

  PJRT_Client* handle_ = nullptr;
  std::vector<PJRT_Device*> devices_;
  LruCache<const LoadedModule> modules_{cached_modules};
};

class PjrtArray final : public DeviceArray {
 public:
  PjrtArray(PjrtClient& owner, int on, Type type, Owned<PJRT_Buffer> held)
      : client(owner), device(on), buffer(std::move(held)), type_(std::move(type)) {}

  void set_source(const Tensor& source, Owned<PJRT_Event> copied) {
    host_ = source;
    copied_ = std::move(copied);
  }

  Tensor on_host() const override {
    const std::scoped_lock lock(mutex_);
    if (!host_) host_ = download();
    return *host_;
  }

  PjrtClient& client;
  const int device;
  const Owned<PJRT_Buffer> buffer;

 private:
  Tensor download() const {
    const Fresh fresh = allocate(type_);
    if (type_.size() == 0) return fresh.tensor;
    // A device may keep the elements in another order.
    std::vector<std::int64_t> minor_to_major(type_.shape.ndim());
    std::iota(minor_to_major.rbegin(), minor_to_major.rend(), 0);
    PJRT_Buffer_MemoryLayout rows{
        .struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE,
        .tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                  .minor_to_major = minor_to_major.data(),
                  .minor_to_major_size = minor_to_major.size()},
        .type = PJRT_Buffer_MemoryLayout_Type_Tiled};
    const Owned<PJRT_Event> copied =
        client.own(PJRT_CALL(client.plugin, Buffer_ToHostBuffer, .src = buffer.get(),
                             .host_layout = &rows, .dst = fresh.data, .dst_size = type_.bytes())
                       .event);
    PJRT_CALL(client.plugin, Event_Await, .event = copied.get());
    client.counts.bytes_to_host += static_cast<std::int64_t>(type_.bytes());
    return fresh.tensor;
  }

  Type type_;
  mutable std::mutex mutex_;
  mutable std::optional<Tensor> host_;
  Owned<PJRT_Event> copied_;  // is awaited before `host_` goes
};

class PjrtModule final : public LoadedModule {
 public:
  PjrtModule(PjrtClient& client, int first, Owned<PJRT_LoadedExecutable> executable)
      : client_(client), first_(first), executable_(std::move(executable)) {}

  std::vector<DeviceArrays> run(const std::vector<DeviceArrays>& arguments,
                                const std::vector<Type>& results) const override {
    const std::size_t count = arguments.size();
    std::vector<std::vector<PJRT_Buffer*>> inputs(count);
    std::vector outputs(count, std::vector<PJRT_Buffer*>(results.size()));
    std::vector<PJRT_Buffer* const*> input_lists;
    std::vector<PJRT_Buffer**> output_lists;
    for (std::size_t i = 0; i < count; ++i) {
      for (const auto& array : arguments[i]) {
        inputs[i].push_back(dynamic_cast<const PjrtArray&>(*array).buffer.get());
      }
      input_lists.push_back(inputs[i].data());
      output_lists.push_back(outputs[i].data());
    }
    std::vector<PJRT_Event*> events(count);
    PJRT_ExecuteOptions options{.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
    {
      // Collectives must reach every device's queue in one order.
      static std::mutex launching;
      std::unique_lock lock(launching, std::defer_lock);
      if (count > 1) lock.lock();
      PJRT_CALL(client_.plugin, LoadedExecutable_Execute, .executable = executable_.get(),
                .options = &options, .argument_lists = input_lists.data(), .num_devices = count,
                .num_args = inputs[0].size(), .output_lists = output_lists.data(),
                .device_complete_events = events.data());
    }
    ++client_.counts.executions;
    std::vector<Owned<PJRT_Event>> finished;
    std::vector<DeviceArrays> arrays(count);
    for (std::size_t i = 0; i < count; ++i) {
      finished.push_back(client_.own(events[i]));
      for (std::size_t k = 0; k < results.size(); ++k) {
        arrays[i].push_back(std::make_shared<PjrtArray>(client_, first_ + static_cast<int>(i),
                                                        results[k], client_.own(outputs[i][k])));
      }
    }
    for (const auto& event : finished) PJRT_CALL(client_.plugin, Event_Await, .event = event.get());
    return arrays;
  }

 private:
  PjrtClient& client_;
  int first_;
  Owned<PJRT_LoadedExecutable> executable_;
};

PJRT_NamedValue named_value(const PluginOptions::value_type& option) {
  const auto& [name, given] = option;
  PJRT_NamedValue value{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                        .name = name.data(),
                        .name_size = name.size(),
                        .value_size = 1};
  if (const auto* flag = std::get_if<bool>(&given)) {
    value.type = PJRT_NamedValue_kBool;
    value.bool_value = *flag;
  } else if (const auto* whole = std::get_if<std::int64_t>(&given)) {
    value.type = PJRT_NamedValue_kInt64;
    value.int64_value = *whole;
  } else if (const auto* real = std::get_if<double>(&given)) {
    value.type = PJRT_NamedValue_kFloat;
    value.float_value = static_cast<float>(*real);
  } else if (const auto* text = std::get_if<std::string>(&given)) {
    value.type = PJRT_NamedValue_kString;
    value.string_value = text->data();
    value.value_size = text->size();
  } else {
    const auto& list = std::get<std::vector<std::int64_t>>(given);
    value.type = PJRT_NamedValue_kInt64List;
    value.int64_array_value = list.data();
    value.value_size = list.size();
  }
  return value;
}

PjrtClient::PjrtClient(Plugin opened, const PluginOptions& options) : plugin(std::move(opened)) {
  name = plugin.name;
  std::vector<PJRT_NamedValue> values;
  for (const auto& option : options) values.push_back(named_value(option));
  handle_ = PJRT_CALL(plugin, Client_Create, .create_options = values.data(),
                      .num_options = values.size())
                .client;
  const auto named = PJRT_CALL(plugin, Client_PlatformName, .client = handle_);
  platform.assign(named.platform_name, named.platform_name_size);
  const auto found = PJRT_CALL(plugin, Client_AddressableDevices, .client = handle_);
  devices_.assign(found.addressable_devices,
                  found.addressable_devices + found.num_addressable_devices);
  if (devices_.empty()) fail<DeviceError>("The accelerator '{}' has no devices.", name);
}

std::shared_ptr<const DeviceArray> PjrtClient::upload(const Tensor& x, int device) {
  constexpr std::array types{PJRT_Buffer_Type_PRED, PJRT_Buffer_Type_S32, PJRT_Buffer_Type_S64,
                             PJRT_Buffer_Type_F32, PJRT_Buffer_Type_F64};
  const std::vector<std::int64_t> dims(x.shape().begin(), x.shape().end());
  const auto made =
      PJRT_CALL(plugin, Client_BufferFromHostBuffer, .client = handle_, .data = x.impl().data,
                .type = types.at(static_cast<std::size_t>(x.dtype())), .dims = dims.data(),
                .num_dims = dims.size(),
                .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes,
                .device = devices_[device]);
  Owned<PJRT_Event> copied = own(made.done_with_host_buffer);
  auto array = std::make_shared<PjrtArray>(*this, device, type_of(x), own(made.buffer));
  array->set_source(x, std::move(copied));
  counts.bytes_to_device += static_cast<std::int64_t>(type_of(x).bytes());
  return array;
}

bool PjrtClient::holds(const DeviceArray& array, int device) const {
  const auto& given = dynamic_cast<const PjrtArray&>(array);
  return &given.client == this && given.device == device;
}

// A CompileOptionsProto, by the field numbers of xla/pjrt/compile_options.proto.
std::string PjrtClient::compile_options(int first, int replicas) const {
  std::vector<std::int64_t> ids;
  for (PJRT_Device* device : std::span(devices_).subspan(first, replicas)) {
    auto* about = PJRT_CALL(plugin, Device_GetDescription, .device = device).device_description;
    ids.push_back(PJRT_CALL(plugin, DeviceDescription_Id, .device_description = about).id);
  }
  std::string bytes;
  protozero::pbf_writer options(bytes);
  {
    protozero::pbf_writer build(options, 3);
    build.add_int64(1, -1);        // device_ordinal
    build.add_int64(4, replicas);  // num_replicas
    build.add_int64(5, 1);         // num_partitions
    protozero::pbf_writer assignment(build, 9);
    assignment.add_int32(1, replicas);
    assignment.add_int32(2, 1);
    protozero::pbf_writer(assignment, 3).add_packed_int64(1, ids.begin(), ids.end());
  }
  // With these on, a maximum or minimum may drop a NaN.
  for (const char* flag : {"xla_cpu_enable_fast_min_max", "xla_gpu_enable_fast_min_max"}) {
    protozero::pbf_writer entry(options, 7);  // env_option_overrides
    entry.add_string(1, flag);
    protozero::pbf_writer(entry, 2).add_bool(2, false);
  }
  return bytes;
}

std::shared_ptr<const LoadedModule> PjrtClient::compile(const std::string& text, int first,
                                                        int replicas) {
  std::string key = fmt::format("{} {} {}", first, replicas, text);
  if (std::shared_ptr<const LoadedModule> cached = modules_.find(key)) return cached;
  std::string code = text;
  constexpr std::string_view format = "mlir";
  const PJRT_Program program{.struct_size = PJRT_Program_STRUCT_SIZE,
                             .code = code.data(),
                             .code_size = code.size(),
                             .format = format.data(),
                             .format_size = format.size()};
  const std::string options = compile_options(first, replicas);
  auto module = std::make_shared<const PjrtModule>(
      *this, first,
      own(PJRT_CALL(plugin, Client_Compile, .client = handle_, .program = &program,
                    .compile_options = options.data(), .compile_options_size = options.size())
              .executable));
  ++counts.compilations;
  modules_.insert(std::move(key), module);
  return module;
}

const PJRT_Api* interface_of(const std::string& path) {
  // A bare name means a file here, and is not looked for among the system's libraries.
  void* library =
      dlopen((std::filesystem::path(".") / path).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the text for each thread
    fail<IoError>("load_accelerator: cannot open '{}': {}", path, dlerror());
  }
  const auto get = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const PJRT_Api* api = get != nullptr ? get() : nullptr;
  if (api == nullptr) {
    fail<IoError>("load_accelerator: '{}' is no PJRT plugin, since it lacks GetPjrtApi.", path);
  }
  const PJRT_Api_Version& version = api->pjrt_api_version;
  if (version.major_version != PJRT_API_MAJOR || version.minor_version < oldest_minor_version) {
    fail<IoError>(
        "load_accelerator: '{0}' has version {1}.{2} of PJRT's interface, but must have {3}.{4} or "
        "a later {3}.x.",
        path, version.major_version, version.minor_version, PJRT_API_MAJOR, oldest_minor_version);
  }
  return api;
}

}  // namespace

std::shared_ptr<Client> open_plugin(const std::string& name, const std::string& path,
                                    const PluginOptions& options) {
  struct Opened {
    std::mutex mutex;
    std::set<const PJRT_Api*> initialized;
    std::vector<std::shared_ptr<Client>> clients;
  };
  static auto* const opened = new Opened();
  const std::scoped_lock lock(opened->mutex);
  const Plugin plugin{interface_of(path), name};
  if (!opened->initialized.contains(plugin.api)) PJRT_CALL(plugin, Plugin_Initialize, );
  opened->initialized.insert(plugin.api);
  return opened->clients.emplace_back(std::make_shared<PjrtClient>(plugin, options));
}

}  // namespace credence::detail

#else

std::shared_ptr<credence::detail::Client> credence::detail::open_plugin(
    const std::string& /*name*/, const std::string& path, const PluginOptions& /*options*/) {
  fail<ValueError>(
      "load_accelerator: this build of credence cannot open '{}', since pjrt_c_api.h was not "
      "found. "
      "Run ./dev accelerator, or set CREDENCE_PJRT_INCLUDE_DIR.",
      path);
}

#endif

bool credence::has_accelerator_support() { return CREDENCE_PJRT != 0; }
