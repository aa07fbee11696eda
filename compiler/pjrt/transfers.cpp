#include <credence/compiler/pjrt/transfers.hpp>
#include <credence/replicas/replica.hpp>

namespace credence::detail {
namespace {

// The deleter of a tensor that was sent ahead. The array holds the elements on the host too.
struct SentAhead {
  void operator()(const void* /*elements*/) const {}
  std::shared_ptr<const DeviceArray> array;
};

bool is_copy_of(const DeviceArray& uploaded, const Tensor& x) {
  const Tensor source = uploaded.on_host();
  return source.impl().data == x.impl().data && type_of(source) == type_of(x);
}

}  // namespace

int own_device(const Client& client) { return Replica::current().id() % client.device_count(); }

Tensor send_ahead(const Tensor& x, Client& client) {
  const SentAhead sent{client.upload(x, own_device(client))};
  return wrap(type_of(x), x.impl().data, std::shared_ptr<const void>(x.impl().data, sent));
}

DeviceArrays Arguments::on_device(const StoredValues& values) {
  const std::scoped_lock lock(mutex_);
  uploaded_.resize(values.size());
  DeviceArrays arrays;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::shared_ptr<const DeviceArray> array = std::exchange(uploaded_[i], nullptr);
    if (values[i].array() && client_.holds(*values[i].array(), device_)) {
      arrays.push_back(values[i].array());
      continue;
    }
    const Tensor x = values[i].tensor();
    const auto* sent = std::get_deleter<SentAhead>(x.impl().owner);
    if (sent != nullptr && client_.holds(*sent->array, device_)) array = sent->array;
    if (!array || !is_copy_of(*array, x)) array = client_.upload(x, device_);
    // A view of the user's own memory may be gone, or hold other numbers, by the next call.
    if (x.impl().owner || x.impl().data == &x.impl().local) uploaded_[i] = array;
    arrays.push_back(std::move(array));
  }
  return arrays;
}

}  // namespace credence::detail
