#include <algorithm>
#include <credence/compiler/structure/linear_plan.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {
namespace {

// The QR factorisation costs rows x columns^2 at each `bind`, and R has columns^2 entries to read
// at each call. At this width that is 2 MB, which is past most L2 caches.
constexpr std::int64_t most_qr_columns = 512;
// The prelude holds a few copies of the indicator columns, each of 128 MB at this size.
constexpr std::int64_t most_indicator_entries = std::int64_t{1} << 24;
// A reduction must save this much to pay, and more where the rows as written are the cheaper.
constexpr std::int64_t least_saving = 2;
constexpr std::int64_t least_saving_from_dense = 8;
// With this many rows for each entry of a table, it is not worth asking which entries are read.
constexpr std::int64_t rows_to_keep_table = 4;

// Finds the data that must be the same throughout a group, and the lookups that need not be.
class Survey {
 public:
  explicit Survey(const RowForm& form) : form_(form) {}

  bool require(RowId id) {
    const std::optional<Tensors> keys = form_.keys_of(id);
    for (const Tensor& key : keys.value_or(Tensors())) add_key(required, key);
    return keys.has_value();
  }

  bool visit(RowId id) {
    const RowValue& x = form_[id];
    if (x.kind == RowValue::Kind::lookup) lookups.push_back(id);
    if (x.kind != RowValue::Kind::map) return x.kind != RowValue::Kind::opaque;
    return budget_.spend([&] { return visit_map(id, x); });
  }

  Tensors required;
  std::vector<RowId> lookups;

 private:
  bool is_plain(RowId id) const { return form_[id].kind <= RowValue::Kind::column; }

  bool has_only_tables(RowId id) const {
    return std::ranges::none_of(form_.parts_of(id), [&](RowId part) {
      return form_[part].kind == RowValue::Kind::column ||
             form_[part].kind == RowValue::Kind::product;
    });
  }

  bool visit_map(RowId id, const RowValue& x) {
    const std::vector<RowId>& in = x.operands;
    if (x.is(negative_p)) return visit(in[0]);
    if (x.is(add_p) || x.is(subtract_p)) return visit(in[0]) && visit(in[1]);
    if (x.is(where_p) && form_[in[0]].kind == RowValue::Kind::column) {
      return require(in[0]) && visit(in[1]) && visit(in[2]);
    }
    if (!x.is(multiply_p) && !x.is(divide_p)) return require(id);
    if (is_plain(in[1])) return visit(in[0]);
    if (x.is(multiply_p) && is_plain(in[0])) return visit(in[1]);
    const int factor = x.is(multiply_p) && has_only_tables(in[0]) ? 0 : 1;
    return require(in[factor]) && visit(in[1 - factor]);
  }

  const RowForm& form_;
  TraversalBudget budget_;
};

// The columns of data under a plan, apart from that of ones and that of the offset.
struct Width {
  std::int64_t own = 0;  // whose coefficients differ by group
  std::int64_t shared = 0;
  std::int64_t indicators = 0;  // which are among the shared
};

Width width_of(const RowForm& form, const LinearPlan& plan, RowId id) {
  const RowValue& x = form[id];
  if (plan.is_constant[id] || plan.is_column[id]) return {};
  if (x.kind == RowValue::Kind::product) return {0, x.value.size()};
  if (x.kind == RowValue::Kind::lookup) return {0, x.value.size(), x.value.size()};
  Width all;
  if (x.is(multiply_p) || x.is(divide_p)) {
    const auto [core, factor] = plan.scaling(x);
    all = width_of(form, plan, core);
    const auto is_scalar = [&](RowId each) { return form[each].kind == RowValue::Kind::scalar; };
    if (!plan.is_constant[factor]) {
      ++(is_scalar(core) ? all.shared : all.own);
    } else if (!is_scalar(factor)) {
      // Indicators for each group apart are never worth their width.
      all.own += std::exchange(all.shared, 0) + (all.indicators > 0 ? most_qr_columns : 1);
    } else if (plan.is_column[core]) {
      ++all.shared;
    }
    return all;
  }
  for (const RowId operand : x.operands) {
    const Width more = width_of(form, plan, operand);
    all = {all.own + more.own, all.shared + more.shared, all.indicators + more.indicators};
  }
  return all;
}

class PlanChooser {
 public:
  PlanChooser(const RowForm& form, RowId id, const std::vector<RowId>& constants, Summand summand)
      : form_(form), id_(id), summand_(summand), row_cost_(form.cost_of(id) + 2) {
    for (const RowId constant : constants) {
      last_ = std::max(last_, constant);
      row_cost_ += form.cost_of(constant);
      is_pooled_ = is_pooled_ && form[constant].kind == RowValue::Kind::scalar;
    }
    least_cost_ = static_cast<double>(form.rows() * row_cost_) / least_saving;
  }

  // With a group for each distinct row of `keys`.
  void consider(const Tensors& keys) {
    const std::optional<Grouping> grouping = grouping_by(keys);
    if (!grouping) return;
    LinearPlan plan{*grouping};
    for (RowId id = 0; id <= last_; ++id) {
      const RowValue& x = form_[id];
      const std::optional<Tensor> key = x.key();
      const auto is_constant = [&](RowId operand) -> bool { return plan.is_constant[operand]; };
      plan.is_constant.push_back(key ? has_key(keys, *key)
                                     : x.kind != RowValue::Kind::opaque &&
                                           std::ranges::all_of(x.operands, is_constant));
      plan.is_column.push_back(x.kind == RowValue::Kind::column);
    }
    const Width width = width_of(form_, plan, id_);
    plan.has_indicators = width.indicators > 0;
    if (plan.has_indicators && (summand_ != Summand::crossed_square || !is_pooled_)) return;
    const std::optional<double> cost = cost_of(width, grouping->count);
    if (!cost || *cost > least_cost_) return;
    least_cost_ = *cost;
    best = std::move(plan);
  }

  std::optional<LinearPlan> best;

 private:
  std::optional<Grouping> grouping_by(const Tensors& keys) const {
    if (keys.empty()) return Grouping{zeros({form_.rows()}, DType::int64)};
    for (RowId id = 0; id <= last_ && keys.size() == 1; ++id) {
      const RowValue& x = form_[id];
      if (x.kind != RowValue::Kind::lookup || !is_same_tensor(x.data, keys[0])) continue;
      if (rows_to_keep_table * x.value.size() <= form_.rows()) {
        return Grouping{x.data, x.value.size()};
      }
    }
    const std::int64_t saving = form_.is_slower_by_row() ? least_saving_from_dense : least_saving;
    return distinct_rows(keys, form_.rows() / saving, form_.data());
  }

  // In multiplications.
  std::optional<double> cost_of(const Width& width, std::int64_t groups) const {
    const std::int64_t all = width.own + width.shared + 2;
    if (all > most_qr_columns + 2 || width.indicators * form_.rows() > most_indicator_entries) {
      return std::nullopt;
    }
    const std::int64_t own = is_pooled_ ? width.own + 1 : all;
    const bool is_square = summand_ != Summand::value;
    const std::int64_t each = row_cost_ + (is_square ? own * (2 * all - own + 1) / 2 : width.own);
    const std::int64_t shared = is_square ? (all - own) * (all - own) : width.shared;
    return static_cast<double>((groups * each) + shared);
  }

  const RowForm& form_;
  RowId id_;
  RowId last_ = id_;
  Summand summand_;
  std::int64_t row_cost_;
  bool is_pooled_ = true;
  double least_cost_ = 0;
};

}  // namespace

std::pair<RowId, RowId> LinearPlan::scaling(const RowValue& x) const {
  const RowId left = x.operands[0];
  const RowId right = x.operands[1];
  if (x.is(divide_p)) return {left, right};
  // A constant times a column is best taken as that column, with the constant for its coefficient.
  const auto varies_by_row = [&](RowId id) { return is_column[id] && !is_constant[id]; };
  const bool is_left = varies_by_row(left) || (!varies_by_row(right) && !is_constant[right]);
  return is_left ? std::pair(right, left) : std::pair(left, right);
}

std::optional<LinearPlan> plan_linear(const RowForm& form, RowId id,
                                      const std::vector<RowId>& constants, Summand summand) {
  Survey survey(form);
  const auto require = [&](RowId constant) { return survey.require(constant); };
  if (!survey.visit(id) || !std::ranges::all_of(constants, require)) return std::nullopt;

  // The largest tables would make the most indicator columns, and so are the first to be grouped
  // by.
  std::ranges::stable_sort(survey.lookups, std::greater(),
                           [&](RowId lookup) { return form[lookup].value.size(); });
  PlanChooser chooser(form, id, constants, summand);
  Tensors keys = survey.required;
  chooser.consider(keys);
  for (const RowId lookup : survey.lookups) {
    if (has_key(keys, form[lookup].data)) continue;
    keys.push_back(form[lookup].data);
    if (keys.size() == survey.required.size() + 1) chooser.consider(keys);
  }
  if (keys.size() > survey.required.size() + 1) chooser.consider(keys);
  return std::move(chooser.best);
}

}  // namespace credence::detail
