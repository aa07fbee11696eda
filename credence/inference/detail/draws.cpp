#include <credence/inference/detail/draws.hpp>

namespace credence::detail {

DrawStore::DrawStore(const BoundModel& model, std::int64_t chains, std::int64_t draws)
    : model_(model), draws_(draws) {
  for (const TracedSite& site : model.traced->sites()) {
    if (!site.is_kept()) continue;
    sites_.push_back(&site);
    arrays_.push_back(allocate({Shape{chains, draws} + site.type.shape, site.type.dtype}));
  }
}

DrawStore::Writer::Writer(const DrawStore& store, std::int64_t chain)
    : store_(store),
      row_(chain * store.draws_),
      workspace_(allocate_bytes(store.model_.values.workspace_bytes())) {}

void DrawStore::Writer::append(std::span<const double> point) {
  inputs_.clear();
  outputs_.clear();
  for (std::size_t i = 0; i < store_.sites_.size(); ++i) {
    const TracedSite& site = *store_.sites_[i];
    if (site.is_latent()) inputs_.push_back(point.data() + site.offset);
    outputs_.push_back(static_cast<char*>(store_.arrays_[i].data) + (row_ * site.type.bytes()));
  }
  store_.model_.values.run(inputs_.data(), outputs_.data(), workspace_.get());
  ++row_;
}

std::vector<Quantity> DrawStore::quantities() const {
  std::vector<Quantity> all;
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const TracedSite& site = *sites_[i];
    all.push_back({site.name, arrays_[i].tensor, site.free_size < site.type.size()});
  }
  return all;
}

}  // namespace credence::detail
