#include <algorithm>
#include <cmath>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/rolling/splicing.hpp>
#include <credence/inference/model/sites/boundary_precision.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/special/constants.hpp>
#include <map>

namespace credence::detail {
namespace {

constexpr double vast = 1e130;  // its square is in range, and it leaves no digit of an anchor
constexpr double log_vast = 300;
constexpr double negligible_beside_one = 1e-17;
constexpr double close_to_anchor = 1e-4;
// An end that a formula has rescaled misses its mark by rounding, as in 1 + c (end - loc) / scale.
constexpr double rescaling_error = 1e-13;

bool is_literally(const Tensor& x, double value) {
  return is_literal(x) && x.item<double>() == value;
}

// A value as `anchor` + `offset`, with log |offset|, which is right where the offset is not.
struct Anchored {
  Tensor value;
  Tensor anchor;
  Tensor offset;
  Tensor log_offset;
  bool is_positive = false;        // whether the anchor is 0 and the offset is surely above it
  bool is_site = false;            // whether it is a site's value or factor, at most rearranged
  const SiteSpan* site = nullptr;  // that it comes from; none for a plain value
  // A formula that chooses between ways to compute has seen to its extremes itself, so nothing but
  // a logarithm of the choice is followed.
  bool is_chosen = false;

  static Anchored of_log(const Tensor& value, const Tensor& log_size, bool is_positive) {
    return {value, 0.0, value, log_size, is_positive};
  }
  static Anchored of_plain(const Tensor& value) {
    return of_log(value, log(abs(value)), is_literal(value) && value.item<double>() > 0);
  }

  bool has_anchor() const { return !is_literally(anchor, 0); }

  // An anchor that is 0 by chance has a slope, so the offset stands in for the whole only if need
  // be.
  Tensor is_all_offset(double slack = 0) const {
    return (abs(anchor) <= slack && abs(offset) < close_to_anchor) || abs(offset) > vast;
  }

  Tensor log_size() const {
    return has_anchor() ? where(is_all_offset(), log_offset, log(abs(value))) : log_offset;
  }

  Tensor logarithm(double slack = 0) const {
    const Tensor of_offset = is_positive ? log_offset : where(offset < 0, not_a_number, log_offset);
    return has_anchor() ? where(is_all_offset(slack), of_offset, log(value)) : of_offset;
  }

  Anchored negated() const {
    return {-value, has_anchor() ? -anchor : anchor, -offset, log_offset, false, is_site};
  }

  Anchored shifted(const Tensor& shift) const {
    if (is_literally(shift, 0)) return *this;
    return {(anchor + shift) + offset, anchor + shift, offset, log_offset};
  }

  Anchored rearranged(const std::function<Tensor(const Tensor&)>& move) const {
    const auto moved = [&](const Tensor& x) { return move(broadcast_to(x, value.shape())); };
    return {moved(value),  is_literal(anchor) ? anchor : moved(anchor),
            moved(offset), moved(log_offset),
            is_positive,   is_site,
            site,          is_chosen};
  }
};

// The rule for one node, of which some operand comes from a site.
class NearEndRule {
 public:
  /// `result` is what the node gives as it stands. Within the site's own span, `is_thorough`.
  NearEndRule(const Node& node, const Tensors& operands, std::vector<const Anchored*> known,
              Tensor result, bool is_thorough)
      : node_(node),
        name_(node.primitive->name),
        operands_(operands),
        known_(std::move(known)),
        result_(std::move(result)),
        is_thorough_(is_thorough) {}

  /// For a node whose result is followed further.
  std::optional<Anchored> followed() const {
    if (node_.is(negative_p)) return at(0).negated();
    if (node_.is(add_p) || node_.is(subtract_p)) return summed();
    if (node_.is(multiply_p) || node_.is(divide_p)) return scaled();
    if (!is_thorough_) return std::nullopt;
    if (node_.is(where_p)) return chosen();
    if (known_[0] == nullptr) return std::nullopt;
    if (name_ == "abs") return Anchored::of_log(result_, at(0).log_size(), true);
    if (name_ == "sqrt") return raised(0.5);
    if (node_.is(pow_p)) return raised(operands_[1]);
    if (name_ == "log" && at(0).has_anchor()) return log_near_one();
    if (name_ == "expm1" && !at(0).has_anchor()) return like_argument(expm1(at(0).offset), at(0));
    if (name_ == "cumsum" && at(0).is_positive) return accumulated();
    return std::nullopt;
  }

  /// For any other.
  Tensor plain() const {
    if (name_ == "log") return at(0).logarithm();
    if (name_ == "log1p") return log_of_one_more();
    if (name_ == "equal" && (is_thorough_ || at(known_side()).is_site)) return equality();
    if (is_thorough_ && name_ == "less") return inequality();
    return result_;
  }

 private:
  Anchored at(int i) const {
    return known_[i] != nullptr ? *known_[i] : Anchored::of_plain(operands_[i]);
  }
  bool are_both_known() const { return known_[0] != nullptr && known_[1] != nullptr; }
  int known_side() const { return known_[0] != nullptr ? 0 : 1; }

  std::optional<Anchored> summed() const {
    if (are_both_known()) return std::nullopt;
    const int side = known_side();
    const Anchored x = at(side);
    const Tensor& other = operands_[1 - side];
    const bool is_free =
        is_literally(other, 0) || (is_literal(other) && x.is_site && x.has_anchor());
    if (!is_thorough_ && !is_free) return std::nullopt;
    const bool subtracts = node_.is(subtract_p);
    Anchored sum =
        (subtracts && side == 1 ? x.negated() : x).shifted(subtracts && side == 0 ? -other : other);
    // A formula's own terms stay in their order.
    if (!x.is_site || !x.has_anchor()) sum.value = result_;
    return sum;
  }

  std::optional<Anchored> scaled() const {
    const Anchored a = at(0);
    const Anchored b = at(1);
    if (!is_thorough_ && (a.has_anchor() || b.has_anchor())) return std::nullopt;
    const bool divides = node_.is(divide_p);
    const auto combined = [&](const Tensor& x, const Tensor& y) { return divides ? x - y : x + y; };
    const int side = known_side();
    if (!are_both_known() && !(divides && side == 1)) {
      const Anchored& x = side == 0 ? a : b;
      const Tensor& other = operands_[1 - side];
      const auto scale = [&](const Tensor& part) { return divides ? part / other : part * other; };
      return Anchored{result_, x.has_anchor() ? scale(x.anchor) : x.anchor, scale(x.offset),
                      combined(a.log_offset, b.log_offset), a.is_positive && b.is_positive};
    }
    const Tensor log_size = combined(a.log_size(), b.log_size());
    Tensor value = result_;
    // The slope of these overflows long before they do.
    if (is_thorough_ &&
        (divides ? known_[1] != nullptr : are_both_known() && node_.inputs[0] != node_.inputs[1])) {
      const Tensor direction = where((a.value < 0) == (b.value < 0), 1.0, -1.0);
      const Tensor extent = divides ? abs(b.log_size()) : maximum(a.log_size(), b.log_size());
      value = where(extent > log_vast, direction * exp(log_size), result_);
    }
    return Anchored::of_log(value, log_size, a.is_positive && b.is_positive);
  }

  Anchored chosen() const {
    const Anchored a = at(1);
    const Anchored b = at(2);
    const auto either = [&](Tensor Anchored::* part) {
      return where(operands_[0], a.*part, b.*part);
    };
    return {result_,
            a.has_anchor() || b.has_anchor() ? either(&Anchored::anchor) : a.anchor,
            either(&Anchored::offset),
            either(&Anchored::log_offset),
            a.is_positive && b.is_positive,
            a.is_site && is_concrete(b.value)};
  }

  Anchored raised(const Tensor& power) const {
    const Anchored x = at(0);
    const Tensor value = where(abs(x.logarithm()) > log_vast, exp(power * x.logarithm()), result_);
    return Anchored::of_log(value, tangent_times(power, x.log_size()), x.is_positive);
  }

  // For a function that is its argument near 0. `exact` is computed only if its logarithm is
  // needed.
  Anchored like_argument(const Tensor& exact, const Anchored& argument) const {
    const Tensor is_tiny = abs(argument.value) < negligible_beside_one;
    return {plain(), 0.0, exact, where(is_tiny, argument.log_size(), log(abs(exact)))};
  }

  Anchored log_near_one() const {
    const Anchored excess = at(0).shifted(-1.0);
    return like_argument(where(abs(excess.value) < 0.5, log1p(excess.value), plain()), excess);
  }

  Tensor log_of_one_more() const {
    const Anchored x = at(0);
    if (!x.has_anchor()) return where(x.value > 1 / negligible_beside_one, x.log_offset, result_);
    return where(x.value < close_to_anchor - 1 || x.value > vast,
                 x.shifted(1.0).logarithm(rescaling_error), result_);
  }

  // Each round doubles the number of terms that a sum has.
  std::optional<Anchored> accumulated() const {
    const auto along = node_.get<OnAxis>();
    if (along.reverse) return std::nullopt;
    const std::int64_t size = result_.shape(along.axis);
    Tensor logs = broadcast_to(at(0).log_offset, result_.shape());
    for (std::int64_t reach = 1; reach < size; reach *= 2) {
      logs = logaddexp(logs, pad(slice(logs, 0, size - reach, {.axis = along.axis}), reach, 0,
                                 {.axis = along.axis, .value = -infinity}));
    }
    return Anchored::of_log(result_, logs, true);
  }

  Tensor equality() const {
    if (are_both_known()) return result_;
    const Anchored x = at(known_side());
    return where(x.anchor == operands_[1 - known_side()], x.log_offset == -infinity, result_);
  }

  Tensor inequality() const {
    const Anchored x = at(known_side());
    const Tensor& other = operands_[1 - known_side()];
    if (!is_literal(other)) return result_;
    const auto limit = other.item<double>();
    if (known_side() == 1) {
      return limit == 0 && x.is_site ? where(result_, true, x.logarithm() > -infinity) : result_;
    }
    if (limit == infinity) {
      return where(result_, true, x.log_offset < infinity && isfinite(x.anchor));
    }
    if (!x.has_anchor() || !std::isfinite(limit)) return result_;
    return where(x.shifted(-limit).is_all_offset(rescaling_error * std::abs(limit)), x.offset < 0,
                 result_);
  }

  const Node& node_;
  std::string_view name_;
  const Tensors& operands_;
  std::vector<const Anchored*> known_;
  Tensor result_;
  bool is_thorough_;
};

class NearEnds {
 public:
  explicit NearEnds(const std::vector<SiteSpan>& sites) : sites_(sites) {}

  bool concerns(const Node& node) const {
    if (node.outputs.size() != 1) return false;
    const auto is_followed = [&](ValueId id) {
      return known_.contains(id) || factors_.contains(id);
    };
    return (span_of(node.outputs[0]) != nullptr || std::ranges::any_of(node.inputs, is_followed)) &&
           !node.is_opaque();
  }

  Tensors step(const Node& node, const Tensors& operands) {
    const ValueId id = node.outputs[0];
    const SiteSpan* site = span_of(id);
    const Tensor plain = replay(node, operands)[0];
    const Type type = type_of(plain);
    const Tensor result = cast(broadcast_to(result_of(node, operands, plain, site), type.shape),
                               type.dtype, type.weak);
    if (const auto found = known_.find(id); found != known_.end()) {
      found->second.value = result;
      if (site != nullptr && (id == site->value || id == site->factor)) {
        found->second.is_site = true;
      }
    }
    if (site != nullptr && id == site->value && known_.contains(site->factor)) {
      factors_.emplace(id, known_.at(site->factor));
    }
    return {result};
  }

 private:
  // The spans are in order, and do not overlap.
  const SiteSpan* span_of(ValueId id) const {
    const auto next = std::ranges::upper_bound(sites_, id, {}, &SiteSpan::end);
    return next != sites_.end() && id >= next->map ? &*next : nullptr;
  }

  Tensor result_of(const Node& node, const Tensors& operands, Tensor result, const SiteSpan* site) {
    const ValueId id = node.outputs[0];
    const Type type = type_of(result);
    const bool factors = node.is(cholesky_p) || node.is(cholesky_or_nan_p);
    if (factors && factors_.contains(node.inputs[0])) return keep(id, factors_.at(node.inputs[0]));
    if (type.dtype != DType::float64 && type.dtype != DType::boolean) return result;

    const std::string_view name = node.primitive->name;
    if (site != nullptr && id < site->prior && (name == "exp" || name == "sigmoid")) {
      const Tensor& x = operands[0];
      return keep(id, Anchored::of_log(result, name == "exp" ? x : log_sigmoid(x), true), site);
    }
    const bool is_move = node.is(reshape_p) || node.is(broadcast_p) || node.is(transpose_p) ||
                         node.is(slice_p) || node.is(gather_p) || node.is(cast_p);
    const auto move = [&](const Tensor& x) {
      return replay(node, joined(Tensors{x}, part(operands, 1)))[0];
    };
    if ((node.is(reshape_p) || node.is(broadcast_p)) && factors_.contains(node.inputs[0]) &&
        type.shape.ndim() >= 2 && type.shape.last(2) == operands[0].shape().last(2)) {
      factors_.emplace(id, factors_.at(node.inputs[0]).rearranged(move));
    }

    const bool is_thorough =
        site != nullptr && std::ranges::any_of(node.inputs, [&](ValueId input) {
          return known_.contains(input) && known_.at(input).site == site;
        });
    const bool follows_choices = is_move || node.is(where_p) || name == "log" || name == "log1p";
    std::vector<const Anchored*> known;
    const SiteSpan* source = nullptr;
    for (const ValueId input : node.inputs) {
      const auto found = known_.find(input);
      // Work on rows of data is left as the compiler knows it.
      const bool is_followed =
          found != known_.end() && (follows_choices || !found->second.is_chosen) &&
          (is_thorough ? found->second.site == site : type.size() <= operands[known.size()].size());
      known.push_back(is_followed ? &found->second : nullptr);
      if (is_followed) source = found->second.site;
    }
    if (source == nullptr) return result;
    if (is_move) {
      if (known[0] == nullptr || type.dtype != DType::float64) return result;
      keep(id, known[0]->rearranged(move));
      return result;
    }
    const NearEndRule rule(node, operands, std::move(known), result, is_thorough);
    std::optional<Anchored> followed = rule.followed();
    if (!followed) return rule.plain();
    followed->is_chosen =
        node.is(where_p) && site != nullptr && id >= site->prior && !followed->is_site;
    return keep(id, *followed, source);
  }

  Tensor keep(ValueId id, Anchored x, const SiteSpan* site = nullptr) {
    if (site != nullptr) x.site = site;
    return known_.emplace(id, std::move(x)).first->second.value;
  }

  const std::vector<SiteSpan>& sites_;
  std::map<ValueId, Anchored> known_;
  std::map<ValueId, Anchored> factors_;  // by the matrix
};

}  // namespace

Program stabilize_at_boundaries(Program program, const std::vector<SiteSpan>& sites) {
  if (sites.empty()) return program;
  NearEnds pass(sites);
  const auto concerns = [&](const Node& node) { return pass.concerns(node); };
  const auto step = [&](const Node& node, const Tensors& operands) {
    return pass.step(node, operands);
  };
  return remove_dead_code(rewrite_nodes(std::move(program), concerns, step));
}

}  // namespace credence::detail
