#include <credence/tensor/detail/scope.hpp>

namespace credence::detail {
namespace {

thread_local Scope scope_of_thread;

}  // namespace

const Scope& current_scope() { return scope_of_thread; }

ScopeGuard::ScopeGuard(std::string_view name) : previous_(scope_of_thread) {
  const std::string prefix = previous_ ? *previous_ + "/" : "";
  scope_of_thread = std::make_shared<const std::string>(prefix + std::string(name));
}

ScopeGuard::ScopeGuard(const Scope& scope) : previous_(scope_of_thread) {
  if (scope) scope_of_thread = scope;
}

ScopeGuard::~ScopeGuard() { scope_of_thread = std::move(previous_); }

}  // namespace credence::detail
