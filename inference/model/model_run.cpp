#include <credence/inference/model/model_run.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {

ModelRun::ModelRun() : depth_(active_traces().size()) {}

void ModelRun::begin_site(const char* function, const std::string& name) {
  if (name.empty()) fail<ValueError>("{}: a site needs a name.", function);
  if (active_traces().size() != depth_) {
    fail<GraphError>(
        "{}: the site '{}' is inside scan, cond, while_loop or another transform. Declare it once "
        "outside, with an axis for the steps, and pass it in.",
        function, name);
  }
  if (!names_.insert(name).second) {
    fail<ValueError>(
        "{}: the site name '{}' is used twice. Give each site its own name, or give one site a "
        "shape.",
        function, name);
  }
}

void ModelRun::add(Site site) {
  has_discrete_site_ = has_discrete_site_ || site.kind == Site::Kind::discrete;
  sites_.push_back(std::move(site));
}

Tensor ModelRun::log_density() const {
  Tensor total = zeros({});
  for (const Site& site : sites_) {
    if (site.kind != Site::Kind::record) total += sum(site.log_density) + site.extra;
  }
  return total;
}

}  // namespace credence::detail
