#include <algorithm>
#include <credence/autodiff/state/write_lock.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

thread_local Replica* own_replica = nullptr;

void become(Replica* replica) {
  own_replica = replica;
  this_writer() = {Replica::current().group(), Replica::current().id()};
}

}  // namespace

Replica& Replica::current() {
  static LoneReplica only;
  return own_replica != nullptr ? *own_replica : only;
}

void Replica::pass_to_chief(const std::string& what, void* /*own*/,
                            const std::function<void(std::span<void* const>)>& /*work*/) {
  fail<GraphError>("The replicas share no memory, so {} cannot run.", what);
}

double Replica::maximum(double value) {
  if (count() == 1) return value;
  std::vector<double> all(count());
  all[id()] = value;
  sum("a maximum", all, {});
  return std::ranges::max(all);
}

ReplicaScope::ReplicaScope(Replica& replica) : outer_(own_replica) { become(&replica); }

ReplicaScope::~ReplicaScope() { become(outer_); }

void LoneReplica::sum(const std::string& what, std::span<double> /*reals*/,
                      std::span<std::int64_t> /*integers*/) {
  if (count() > 1) {
    fail<GraphError>("The replicas are only being traced for, so {} cannot run.", what);
  }
}

std::vector<std::string> LoneReplica::gather(const std::string& bytes) {
  sum("a gather", {}, {});
  return {bytes};
}

}  // namespace credence::detail
