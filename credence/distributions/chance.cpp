#include <credence/distributions/chance.hpp>
#include <credence/tensor/detail/primitives.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

NamedParameter Chance::probs_parameter(const Tensor& probs) {
  return {"probs", probs, Constraint::probability};
}

NamedParameter Chance::logits_parameter(const Tensor& logits) {
  return {"logits", logits, Constraint::real};
}

Chance::Chance(const Distribution& distribution, const std::string& name)
    : value_(distribution.parameter(name)), from_logits_(name == "logits") {}

Tensor Chance::logits() const { return from_logits_ ? value_ : logit(value_); }

Tensor Chance::success() const { return from_logits_ ? sigmoid(value_) : value_; }

Tensor Chance::failure() const { return from_logits_ ? sigmoid(-value_) : 1 - value_; }

Tensor Chance::log_success() const { return from_logits_ ? log_sigmoid(value_) : log(value_); }

Tensor Chance::log_failure() const { return from_logits_ ? log_sigmoid(-value_) : log1p(-value_); }

Tensor Chance::entropy() const {
  return -detail::tangent_times(success(), log_success()) -
         detail::tangent_times(failure(), log_failure());
}

}  // namespace credence
