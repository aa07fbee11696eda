#include <algorithm>
#include <array>
#include <credence/distributions/catalogue.hpp>
#include <credence/inference/prediction/qualified_rows.hpp>
#include <credence/regression/model/response.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

constexpr std::array<std::string_view, 10> family_names{
    "gaussian",          "student", "bernoulli", "binomial", "poisson",
    "negative_binomial", "gamma",   "beta",      "ordinal",  "categorical"};
constexpr std::array<std::string_view, 4> censoring_names{"left", "none", "right", "interval"};
constexpr std::size_t most_categories = 200;

bool is_among(Family family, std::initializer_list<Family> some) {
  return std::ranges::count(some, family) > 0;
}

bool has_levels(Family family) {
  return is_among(family, {Family::bernoulli, Family::ordinal, Family::categorical});
}

Tensor read_counts(Frame& frame, const Expression& e) {
  Tensor values = frame.vector(e);
  frame.require(values >= 0 && values == floor(values), e, values,
                "a count, which is whole and not negative");
  return values;
}

Tensor true_rows(const Tensor& holds) {
  return slice(argsort(astype(!holds, DType::int32)), 0, sum(holds).item<std::int64_t>());
}

Tensor read_censoring(Frame& frame, const Expression& e) {
  if (e.is_name() && !frame.table().is_numeric(e.text)) {
    frame.groups(e);  // which refuses missing cells
    return frame.table().factor(e.text, {censoring_names.begin(), censoring_names.end()}).codes - 1;
  }
  Tensor codes = frame.vector(e);
  frame.require(codes >= -1 && codes <= 2 && codes == floor(codes), e, codes,
                "-1 (left), 0 (none), 1 (right) or 2 (interval)");
  return codes;
}

// The log probability of what is known of rows that are all censored in the way `code`.
Tensor log_censored_mass(const Distribution& base, int code, const Tensor& x, const Tensor& upper) {
  if (code == -1) return base.log_cdf(x);
  const Tensor before = base.support().is_integer() ? x - 1 : x;
  Tensor above = base.log_survival_function(before);
  if (code == 1) return above;
  // From the nearer tail, in which the difference keeps its digits.
  const Tensor below = base.log_cdf(upper);
  const Tensor beyond =
      where(below < above, base.log_cdf(before), base.log_survival_function(upper));
  const Tensor tail = where(below < above, below, above);
  return tail + log1mexp(beyond - tail);
}

std::optional<Tensor> ranges_of(const ResponseRows& rows) {
  if (!rows.censoring) return std::nullopt;
  const Tensor& y = rows.values.value();
  return stack({where(*rows.censoring == -1, -infinity, y),
                where(*rows.censoring == 1, infinity, rows.upper.value_or(y))});
}

// The rows that are censored in one way. A cdf is dear, so it is taken of these alone.
struct CensoredPart {
  int code;
  Tensor rows;
  AnyDistribution distribution;
};

// A distribution whose density has weights and censoring. Its other members are those of the base.
class AsObserved final : public Distribution, public QualifiedRows {
 public:
  AsObserved(const AnyDistribution& base, ResponseRows rows, std::vector<CensoredPart> parts)
      : Distribution({base.name(), base.batch_shape()}, {}, {&base}),
        QualifiedRows{rows.weights, ranges_of(rows)},
        base_(base),
        rows_(std::move(rows)),
        parts_(std::move(parts)) {}

  Support support() const override { return base_.support(); }

 private:
  Tensor do_log_prob(const Tensor& x) const override {
    Tensor density = base_.log_prob_inside(x);
    for (const auto& [code, rows, distribution] : parts_) {
      const Tensor mass = log_censored_mass(distribution, code, take(x, rows, -1),
                                            take(rows_.upper.value_or(x), rows, -1));
      const Tensor is_own = rows_.censoring.value() == code;
      const Tensor places = maximum(cumsum(astype(is_own, DType::int64)) - 1, 0);
      density = where(is_own, take(mass, places, -1), density);
    }
    return rows_.weights ? *rows_.weights * density : density;
  }
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override {
    return draw(base_, key, whole_shape);
  }
  Tensor do_log_cdf(const Tensor& x) const override { return base_.log_cdf(x); }
  Tensor do_mean() const override { return base_.mean(); }
  Tensor do_variance() const override { return base_.variance(); }

  AnyDistribution base_;
  ResponseRows rows_;
  std::vector<CensoredPart> parts_;
};

}  // namespace

Response::Response(const Expression& left, Family family, Frame& frame)
    : family_(family), value_(left) {
  if (static_cast<std::size_t>(family) >= family_names.size()) {
    fail<ValueError>("Regression: there is no such family.");
  }
  if (left.is_chain("|")) {
    value_ = left.operands[0];
    for (const Expression& rest : std::span(left.operands).subspan(1)) {
      const bool is_sum = rest.is_chain("+") && std::ranges::count(rest.tags, "-") == 0;
      for (const Expression& each : is_sum ? std::span(rest.operands) : std::span(&rest, 1)) {
        add(each);
      }
    }
  }
  if (value_.is_call("cbind")) {
    const Expression both = value_;
    const auto given = both.arguments({"successes", "failures"}, 2);
    value_ = *given[0];
    failures_ = *given[1];
  }
  if (static_cast<int>(failures_.has_value()) + static_cast<int>(trials_.has_value()) !=
      (family == Family::binomial ? 1 : 0)) {
    left.reject(
        "the binomial family, and no other, takes either y | trials(n) or cbind(successes, "
        "failures). "
        "For one trial in each row, use the bernoulli family");
  }
  if (censoring_ && has_levels(family)) {
    censoring_->reject(fmt::format("the {} family cannot be censored", family_name()));
  }
  const bool is_factor =
      value_.is_call("factor") || value_.is_call("ordered") || value_.is_call("relevel");
  const Expression& core = is_factor && !value_.operands.empty() ? value_.operands[0] : value_;
  name_ = core.is_name() ? core.text : to_string(core);
  if (!has_levels(family)) return;

  const FrameValue found = frame.variable(value_);
  if (family == Family::bernoulli && !found.levels) return;
  levels_ = frame.categories(value_).levels.value();
  if (levels_.size() < 2 || levels_.size() > (family == Family::bernoulli ? 2 : most_categories)) {
    value_.reject(fmt::format(
        "this has {} levels, but the {} family takes {}", levels_.size(), family_name(),
        family == Family::bernoulli ? "2" : fmt::format("from 2 to {}", most_categories)));
  }
  if (family != Family::ordinal) return;
  const bool is_text = core.is_name() ? !frame.table().is_numeric(core.text)
                                      : core.is_call("ifelse") && frame.variable(core).levels;
  const bool has_order = is_factor && (value_.is_call("relevel") ||
                                       value_.arguments({"x", "levels", "ordered"})[1] != nullptr);
  if (is_text && !has_order) {
    value_.reject(
        fmt::format("text has no order of its own. List the levels from the lowest, as in "
                    "ordered({}, levels = c('{}'))",
                    to_string(core), join(levels_, "', '")));
  }
}

void Response::add(const Expression& addition) {
  const auto set = [&](std::optional<Expression>& place, const Expression* given) {
    if (place) addition.reject("this is given twice");
    if (given != nullptr) place = *given;
  };
  if (addition.is_call("trials")) {
    set(trials_, addition.arguments({"n"})[0]);
  } else if (addition.is_call("weights")) {
    set(weights_, addition.arguments({"w"})[0]);
  } else if (addition.is_call("cens")) {
    const auto given = addition.arguments({"kind", "upper"});
    set(censoring_, given[0]);
    set(upper_, given[1]);
  } else {
    addition.reject("expected trials(n), weights(w) or cens(kind)");
  }
}

std::string_view Response::family_name() const {
  return family_names.at(static_cast<std::size_t>(family_));
}

std::string Response::dispersion_name() const {
  if (is_among(family_, {Family::gaussian, Family::student})) return "sigma";
  if (is_among(family_, {Family::negative_binomial, Family::gamma})) return "shape";
  return family_ == Family::beta ? "phi" : "";
}

std::vector<std::string> Response::columns() const {
  const bool has_arguments =
      !levels_.empty() && value_.operands.size() > 1 && value_.kind == Expression::Kind::call;
  return names_in(has_arguments ? value_.operands[0] : value_);
}

Tensor Response::read_values(Frame& frame) const {
  if (!levels_.empty()) return astype(frame.categories(value_).values, DType::float64);
  if (is_among(family_, {Family::binomial, Family::poisson, Family::negative_binomial})) {
    return read_counts(frame, value_);
  }
  Tensor y = frame.vector(value_);
  const auto require = [&](Family family, const Tensor& holds, std::string_view rule) {
    if (family_ == family) {
      frame.require(holds, value_, y, fmt::format("{} for the {} family", rule, family_name()));
    }
  };
  require(Family::bernoulli, y == 0 || y == 1, "0 or 1");
  require(Family::gamma, y > 0, "positive");
  require(Family::beta, y > 0 && y < 1, "strictly between 0 and 1");
  return y;
}

ResponseRows Response::read_inputs(Frame& frame) const {
  if (trials_) return {.trials = read_counts(frame, *trials_)};
  if (failures_) return {.trials = read_counts(frame, value_) + read_counts(frame, *failures_)};
  return {};
}

ResponseRows Response::read(Frame& frame) const {
  ResponseRows rows = read_inputs(frame);
  const Tensor y = read_values(frame);
  rows.values = y;
  if (rows.trials) frame.require(y <= *rows.trials, value_, y, "at most the number of trials");
  if (weights_) {
    rows.weights = frame.vector(*weights_);
    frame.require(*rows.weights >= 0, *weights_, *rows.weights, "at least 0, as a weight");
  }
  if (!censoring_) return rows;
  rows.censoring = read_censoring(frame, *censoring_);
  const Tensor is_interval = *rows.censoring == 2;
  if (!any(is_interval).item<bool>()) return rows;
  if (!upper_) censoring_->reject("an interval needs its upper end, as in cens(kind, upper)");
  // The other rows need no upper end.
  Frame intervals(frame.table().rows_where(is_interval), frame.encoding());
  const Tensor places = true_rows(is_interval);
  const Tensor upper = intervals.vector(*upper_);
  intervals.require(upper > take(y, places), *upper_, upper,
                    "above the response, which is the lower end");
  rows.upper = scatter_add(where(is_interval, 0, y), places, upper);
  return rows;
}

LinkScale Response::link_scale(const ResponseRows& rows, const Tensor& offset) const {
  const Tensor& y = rows.values.value();
  const auto number = [](const Tensor& x) { return x.item<double>(); };
  if (is_among(family_, {Family::gaussian, Family::student})) {
    const double centre = number(mean(y - offset));
    const double unit = number(stddev(y - offset, 0, {.ddof = 1}));
    if (!(unit > 0)) value_.reject("the response does not vary");
    return {centre, unit};
  }
  if (is_among(family_, {Family::poisson, Family::negative_binomial, Family::gamma})) {
    return {
        number(log(family_ == Family::gamma ? sum(y) : maximum(sum(y), 0.5)) - logsumexp(offset))};
  }
  return {0 - number(mean(offset))};
}

AnyDistribution Response::plain(const FamilyParameters& parameters,
                                const ResponseRows& rows) const {
  const auto& [linear, dispersion, nu, cutpoints] = parameters;
  const Tensor& eta = linear[0];
  switch (family_) {
    case Family::gaussian:
      return Normal(eta, dispersion);
    case Family::student:
      return StudentT(nu, eta, dispersion);
    case Family::bernoulli:
      return Bernoulli::from_logits(eta);
    case Family::binomial:
      return Binomial::from_logits(rows.trials.value(), eta);
    case Family::poisson:
      return Poisson::from_log_rate(eta);
    case Family::negative_binomial:
      return NegativeBinomial::from_logits(dispersion, eta - log(dispersion));
    case Family::gamma:
      return Gamma(dispersion, dispersion * exp(-eta));
    case Family::beta:
      return Beta(dispersion * sigmoid(eta), dispersion * sigmoid(-eta));
    case Family::ordinal:
      return OrderedLogistic(cutpoints, eta);
    case Family::categorical:
      break;
  }
  Tensors logits{zeros_like(eta)};
  logits.insert(logits.end(), linear.begin(), linear.end());
  return Categorical::from_logits(stack(logits, -1));
}

AnyDistribution Response::distribution(const FamilyParameters& parameters,
                                       const ResponseRows& rows) const {
  if (!rows.weights && !rows.censoring) return plain(parameters, rows);
  std::vector<CensoredPart> parts;
  for (const int code : {-1, 1, 2}) {
    if (!rows.censoring || !any(*rows.censoring == code).item<bool>()) continue;
    const Tensor own = true_rows(*rows.censoring == code);
    const auto at_own = [&](const Tensor& x) { return x.ndim() == 0 ? x : take(x, own); };
    FamilyParameters some = parameters;
    some.linear[0] = at_own(some.linear[0]);
    if (!dispersion_name().empty()) some.dispersion = at_own(some.dispersion);
    parts.push_back({code, own, plain(some, {.trials = at_own(rows.trials.value_or(0))})});
  }
  return AsObserved(plain(parameters, rows), rows, std::move(parts));
}

Tensor Response::linear(const FamilyParameters& parameters, std::int64_t rows) const {
  Tensors columns;
  for (const Tensor& eta : parameters.linear) columns.push_back(broadcast_to(eta, {rows}));
  return family_ == Family::categorical ? pad(stack(columns, 1), 1, 0, {.axis = 1}) : columns[0];
}

Tensor Response::expected(const FamilyParameters& parameters, std::int64_t rows) const {
  Tensor eta = linear(parameters, rows);
  if (family_ == Family::categorical) return softmax(eta);
  if (family_ == Family::ordinal) {
    return OrderedLogistic(parameters.cutpoints, eta).as_categorical().probs();
  }
  if (is_among(family_, {Family::gaussian, Family::student})) return eta;
  return is_among(family_, {Family::bernoulli, Family::binomial, Family::beta}) ? sigmoid(eta)
                                                                                : exp(eta);
}

Tensor Response::precision(const Tensor& dispersion) const {
  if (family_ == Family::negative_binomial) return 1.0;
  return dispersion_name() == "sigma" ? reciprocal(square(dispersion)) : dispersion;
}

}  // namespace credence::detail
