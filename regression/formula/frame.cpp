#include <algorithm>
#include <cmath>
#include <credence/io/table/cell.hpp>
#include <credence/io/table/dates.hpp>
#include <credence/regression/formula/frame.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <numbers>

namespace credence::detail {
namespace {

using ColumnType = Encoding::Type;
using OfOne = Tensor (*)(const Tensor&);
using OfTwo = Tensor (*)(const Tensor&, const Tensor&);

const std::map<std::string, OfOne>& rowwise_functions() {
  static const std::map<std::string, OfOne> all{
      {"abs", abs},     {"ceiling", ceil},   {"cos", cos},      {"exp", exp},
      {"expm1", expm1}, {"floor", floor},    {"log10", log10},  {"log1p", log1p},
      {"log2", log2},   {"plogis", sigmoid}, {"qlogis", logit}, {"sign", sign},
      {"sin", sin},     {"sqrt", sqrt},      {"tan", tan},      {"tanh", tanh}};
  return all;
}

const std::map<std::string, OfOne>& summary_functions() {
  static const std::map<std::string, OfOne> all{
      {"max", [](const Tensor& x) { return max(x); }},
      {"mean", [](const Tensor& x) { return mean(x); }},
      {"median", [](const Tensor& x) { return quantile(x, 0.5); }},
      {"min", [](const Tensor& x) { return min(x); }},
      {"sd", [](const Tensor& x) { return stddev(x, 0, {.ddof = 1}); }}};
  return all;
}

const std::map<std::string, OfTwo>& binary_operators() {
  static const std::map<std::string, OfTwo> all{
      {"+", operator+ },
       {"-", operator- },
        {"*", operator* },
         {"/", operator/ }, {"^", pow}, {"%%", remainder}, {"%/%", floor_divide},
          {"==", operator== },
           {"!=", operator!= },
            {"<", operator<},
             {"<=", operator<= },
              {">", operator> }, {">=", operator>= }, {"&", operator&& }, {"|", operator|| } };
  return all;
}

// The operands of c(...), or else `e` itself.
std::span<const Expression> listed(const Expression& e) {
  return e.is_call("c") ? std::span(e.operands) : std::span(&e, 1);
}

std::string level_named_by(const Expression& e) {
  if (e.is_name()) return e.text;
  if (e.kind == Expression::Kind::number) return fmt::format("{}", e.number);
  if (e.kind != Expression::Kind::unary || e.text != "-") {
    e.reject("expected a level, such as \"low\" or 2");
  }
  return "-" + level_named_by(e.operands[0]);
}

std::int64_t first_true(const Tensor& x) {
  return argmax(astype(x, DType::int32)).item<std::int64_t>();
}

ColumnType type_found(const Table& table, const std::string& name) {
  if (!table.is_numeric(name)) return table.is_date(name) ? ColumnType::dates : ColumnType::text;
  const Column& column = Column::of(table, name);
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (!truth_in(trimmed(column[row])).has_value()) return ColumnType::numbers;
  }
  return ColumnType::truths;
}

// A stray mark such as "?" would otherwise make a measurement into a factor with many levels.
void refuse_spoiled_numbers(const Table& table, const Expression& name,
                            const std::vector<std::string>& levels) {
  const std::int64_t numeric = std::ranges::count_if(levels, is_number);
  if (numeric < std::min<std::int64_t>(5, std::ssize(levels)) ||
      2 * numeric <= std::ssize(levels)) {
    return;
  }
  try {
    table[name.text];
  } catch (const TypeError& error) {
    fail<TypeError>(
        "{} Most of the column is numbers. For categories, write factor({}) in the formula.",
        error.what(), to_string(name));
  }
}

}  // namespace

Frame::Frame(Table table, Encoding encoding)
    : table_(std::move(table)), encoding_(std::move(encoding)) {}

void Frame::require(const Tensor& holds, const Expression& e, const Tensor& values,
                    std::string_view rule) const {
  if (all(holds).item<bool>()) return;
  const std::int64_t entry = first_true(!holds);
  const auto value = flatten(values)[entry].item<double>();
  for (const std::string& name : names_in(e)) {
    if (!table_.contains(name) || values.ndim() == 0) continue;
    fail<ValueError>("{}: {} is {}, but must be {}.",
                     Column::of(table_, name).place(entry / (values.size() / rows())), to_string(e),
                     value, rule);
  }
  e.reject(fmt::format("this is {}, but must be {}", value, rule));
}

FrameValue Frame::variable(const Expression& e) {
  FrameValue found = evaluate(e);
  if (found.levels) return found;
  if (found.values.ndim() == 0) found.values = broadcast_to(found.values, {rows()});
  if (found.values.dtype() == DType::boolean) {
    return {astype(found.values, DType::int64), std::vector<std::string>{"FALSE", "TRUE"}};
  }
  require(isfinite(found.values), e, found.values, "finite");
  return found;
}

Tensor Frame::vector(const Expression& e) {
  Tensor values = broadcast_to(numbers(e), {rows()});
  require(isfinite(values), e, values, "finite");
  return values;
}

// A scalar or [rows]. NaN is refused at once, since a comparison would hide it.
Tensor Frame::numbers(const Expression& e) {
  if (e.is_name() && table_.contains(e.text) && type_of(e) == ColumnType::text) table_[e.text];
  const FrameValue found = evaluate(e);
  if (found.levels) e.reject("this is a factor, where numbers are due");
  if (found.values.ndim() > 1) e.reject("this has several columns, where one is due");
  Tensor values = astype(found.values, DType::float64);
  require(!isnan(values), e, values, "a number");
  return values;
}

Tensor Frame::truths(const Expression& e) { return numbers(e) != 0; }

std::vector<double> Frame::constants(const Expression& e) {
  std::vector<double> values;
  for (const Expression& each : listed(e)) {
    const Tensor value = numbers(each);
    if (value.ndim() > 0 || !std::isfinite(value.item<double>())) {
      each.reject("expected a finite number, and no column");
    }
    values.push_back(value.item<double>());
  }
  return values;
}

std::int64_t Frame::count(const Expression* e, std::int64_t otherwise, std::int64_t least,
                          std::int64_t most) {
  if (e == nullptr) return otherwise;
  const std::vector<double> given = constants(*e);
  if (given.size() != 1 || given[0] != std::floor(given[0]) ||
      given[0] < static_cast<double>(least) || given[0] > static_cast<double>(most)) {
    e->reject(fmt::format("expected a whole number from {} to {}", least, most));
  }
  return static_cast<std::int64_t>(given[0]);
}

bool Frame::flag(const Expression* e, bool otherwise) {
  if (e == nullptr) return otherwise;
  if (e->kind == Expression::Kind::name) {
    if (e->text == "T" || e->text == "F") return e->text == "T";
    if (const std::optional<bool> truth = truth_in(e->text)) return *truth;
  }
  e->reject("expected TRUE or FALSE");
}

const Tensor& Frame::remembered(const Expression& e, const std::function<Tensor()>& statistic) {
  const std::string key = to_string(e);
  if (!encoding_.statistics.contains(key)) encoding_.statistics.emplace(key, statistic());
  return encoding_.statistics.at(key);
}

ColumnType Frame::type_of(const Expression& name) {
  const Tensor is_missing = table_.is_missing(name.text);
  if (const auto missing = sum(is_missing).item<std::int64_t>(); missing > 0) {
    fail<ValueError>(
        "{}: the value is missing, as in {} of {} rows, and a formula needs every value. Leave "
        "those "
        "rows out with table.drop_missing({{\"{}\"}}), or fill them in.",
        Column::of(table_, name.text).place(first_true(is_missing)), missing, rows(), name.text);
  }
  if (!encoding_.types.contains(name.text)) {
    encoding_.types[name.text] = type_found(table_, name.text);
  }
  return encoding_.types[name.text];
}

FrameValue Frame::column(const Expression& e) {
  const std::string& name = e.text;
  // A column of the first table is never taken for a constant later, nor the reverse.
  if (!encoding_.types.contains(name) &&
      (!table_.contains(name) || encoding_.statistics.contains(name))) {
    if (name == "pi") return {remembered(e, [] { return full({}, std::numbers::pi); })};
    if (name == "TRUE" || name == "FALSE") {
      return {remembered(e, [&] { return Tensor(name == "TRUE"); })};
    }
  }
  if (e.kind == Expression::Kind::string && !encoding_.types.contains(name) &&
      !table_.contains(name)) {
    const Table cell = Table().add_text(name, {name});
    if (cell.is_date(name)) return {cell[name][0]};
  }
  const ColumnType type = type_of(e);
  if (type == ColumnType::text) {
    const bool is_first = !encoding_.levels.contains(name);
    FrameValue found = categories(e);
    if (is_first) refuse_spoiled_numbers(table_, e, found.levels.value());
    return found;
  }
  if (type == ColumnType::dates && !table_.is_numeric(name)) {
    std::optional<DateOrder>& order = encoding_.date_orders[name];
    const Dates dates = read_dates(Column::of(table_, name), {.order = order});
    order = dates.order;
    return {tensor(dates.days)};
  }
  const Tensor values = table_[name];
  if (type != ColumnType::truths) return {values};
  encoding_.categorical.insert(name);
  require(values == 0 || values == 1, e, values, "true or false");
  return {values == 1};
}

FrameValue Frame::evaluate(const Expression& e) {
  if (e.kind == Expression::Kind::number) return {full({}, e.number)};
  if (e.is_name()) return column(e);
  if (e.kind == Expression::Kind::call) return call(e);
  if (e.kind == Expression::Kind::chain) return {chain(e)};
  if (e.kind == Expression::Kind::parentheses) return evaluate(e.operands[0]);
  if (e.text == "!") return {!truths(e.operands[0])};
  return {e.text == "-" ? -numbers(e.operands[0]) : numbers(e.operands[0])};
}

Tensor Frame::chain(const Expression& e) {
  const auto is_string = [&](std::size_t i) {
    return e.operands[i].kind == Expression::Kind::string;
  };
  if (e.operands.size() == 2 && e.is_chain("%in%")) return is_among(e.operands[0], e.operands[1]);
  if (e.operands.size() == 2 && (e.is_chain("==") || e.is_chain("!=")) &&
      (is_string(0) || is_string(1))) {
    const Tensor found =
        is_among(e.operands[is_string(1) ? 0 : 1], e.operands[is_string(1) ? 1 : 0]);
    return e.is_chain("==") ? found : !found;
  }
  const bool is_logic = e.is_chain("&") || e.is_chain("|");
  const auto operand = [&](std::size_t i) {
    return is_logic ? truths(e.operands[i]) : numbers(e.operands[i]);
  };
  Tensor result = operand(0);
  for (std::size_t i = 1; i < e.operands.size(); ++i) {
    const auto found = binary_operators().find(e.tags[i]);
    if (found == binary_operators().end() ||
        (i > 1 && !is_logic && result.dtype() == DType::boolean)) {
      e.operands[i].reject(fmt::format(
          "'{}' cannot stand before this, inside a function or a comparison", e.tags[i]));
    }
    result = found->second(result, operand(i));
  }
  return result;
}

Tensor Frame::is_among(const Expression& e, const Expression& choices) {
  Tensor found = zeros({rows()}, DType::boolean);
  for (const Expression& choice : listed(choices)) {
    if (choice.kind != Expression::Kind::string) {
      found = found || numbers(e) == numbers(choice);
      continue;
    }
    const auto [levels, codes] = groups(e);
    if (e.is_name()) encoding_.categorical.insert(e.text);
    const std::string key = fmt::format("the levels of {}", to_string(e));
    const std::vector<std::string>& known = encoding_.levels.emplace(key, levels).first->second;
    if (std::ranges::count(known, choice.text) == 0) {
      choice.reject(fmt::format("{} has no level '{}'", to_string(e), choice.text));
    }
    found = found || codes == std::ranges::find(levels, choice.text) - levels.begin();
  }
  return found;
}

FrameValue Frame::call(const Expression& e) {
  const std::string& name = e.text;
  if (name == "I") return evaluate(*e.arguments({"x"})[0]);
  if (name == "offset" || name == "as.numeric" || name == "as.Date") {
    return {numbers(*e.arguments({"x"})[0])};
  }
  if (name == "s") return {numbers(*e.arguments({"x", "k"})[0])};
  if (name == "factor" || name == "as.factor" || name == "ordered") {
    const auto given = e.arguments({"x", "levels", "ordered"});
    FrameValue found = given[1] == nullptr ? categories(*given[0])
                                           : with_levels(*given[0], to_string(e), given[1]);
    found.is_ordered = flag(given[2], found.is_ordered || name == "ordered");
    return found;
  }
  if (name == "relevel") return relevel(e);
  if (name == "scale") return {scale(e)};
  if (name == "poly" || name == "bs") {
    const Tensor basis = name == "poly" ? poly(e) : bs(e);
    return {basis.shape(1) == 1 ? flatten(basis) : basis};
  }
  if (name == "log") {
    const auto given = e.arguments({"x", "base"});
    return {log(numbers(*given[0])) / (given[1] != nullptr ? log(numbers(*given[1])) : 1)};
  }
  if (name == "pmin" || name == "pmax") {
    const auto given = e.arguments({"x", "y"}, 2);
    return {(name == "pmin" ? minimum : maximum)(numbers(*given[0]), numbers(*given[1]))};
  }
  if (name == "round") {
    const auto given = e.arguments({"x", "digits"});
    const std::int64_t digits = count(given[1], 0, -22, 22);
    const double unit = std::pow(10, std::abs(digits));
    const Tensor x = numbers(*given[0]);
    return {digits < 0 ? round(x / unit) * unit : round(x * unit) / unit};
  }
  if (name == "ifelse") return ifelse(e);
  if (const auto found = rowwise_functions().find(name); found != rowwise_functions().end()) {
    return {found->second(numbers(*e.arguments({"x"})[0]))};
  }
  if (const auto found = summary_functions().find(name); found != summary_functions().end()) {
    return {remembered(e, [&] { return found->second(vector(*e.arguments({"x"})[0])); })};
  }
  const auto key = [](const auto& entry) { return entry.first; };
  e.reject(fmt::format(
      "there is no function '{}'. There are I, factor, ordered, relevel, scale, poly, bs, s, "
      "offset, log, "
      "ifelse, pmin, pmax, round, {}, {}",
      name, join(rowwise_functions(), ", ", key), join(summary_functions(), ", ", key)));
}

FrameValue Frame::categories(const Expression& e) {
  return with_levels(e, e.is_name() ? e.text : to_string(e), nullptr);
}

FrameValue Frame::with_levels(const Expression& e, const std::string& key,
                              const Expression* given) {
  Table cells = table_;
  const std::string name = e.is_name() ? e.text : to_string(e);
  if (e.is_name() && type_of(e) != ColumnType::truths) {
    encoding_.categorical.insert(name);
  } else {
    FrameValue found = variable(e);
    if (found.levels && given == nullptr) return found;
    if (found.values.ndim() > 1) e.reject("this has several columns, where one is due");
    cells = Table();
    if (found.levels) {
      cells = cells.add_text(name, *found.levels).rows_at(found.values);
    } else {
      cells.add(name, found.values);
    }
  }
  return encoded(cells, name, key, given);
}

FrameValue Frame::encoded(const Table& cells, const std::string& name, const std::string& key,
                          const Expression* given) {
  if (!encoding_.levels.contains(key) && given == nullptr) {
    Factor first = cells.factor(name);
    encoding_.levels[key] = first.levels;
    return {first.codes, std::move(first.levels)};
  }
  std::vector<std::string>& levels = encoding_.levels[key];
  if (given != nullptr && levels.empty()) {
    std::ranges::transform(listed(*given), std::back_inserter(levels), level_named_by);
  }
  return {cells.factor(name, levels).codes, levels};
}

Factor Frame::groups(const Expression& e) {
  if (e.is_call("factor") || e.is_call("as.factor")) return groups(*e.arguments({"x"})[0]);
  if (!e.is_name()) {
    FrameValue found = variable(e);
    if (found.levels) return {std::move(*found.levels), found.values};
    return Table().add("x", vector(e)).factor("x");
  }
  const ColumnType type = type_of(e);
  Factor own = table_.factor(e.text);
  const auto [known, is_first] = encoding_.levels.emplace(e.text, own.levels);
  if (is_first) return own;
  if (type == ColumnType::text) {
    if (!table_.is_numeric(e.text)) return own;
    // These rows happen to be numbers, but 1.0 and 1 were different levels, and still are.
    std::vector<std::string> cells = table_.text(e.text);
    cells.emplace_back("~");  // text, which sorts after any number
    own = Table().add_text("x", cells).factor("x");
    own.levels.pop_back();
    return {own.levels, slice(own.codes, 0, rows())};
  }
  const auto value_of = [](const std::string& level) {
    return integer_in(level, '.').value_or(level);
  };
  std::map<std::string, std::string> spellings;
  for (const std::string& level : known->second) spellings.emplace(value_of(level), level);
  std::vector<std::int64_t> positions;
  std::map<std::string, std::int64_t> seen;
  std::vector<std::string> levels;
  for (const std::string& level : own.levels) {
    const std::string& spelled = spellings.emplace(value_of(level), level).first->second;
    const auto [place, is_new] = seen.emplace(spelled, std::ssize(levels));
    if (is_new) levels.push_back(spelled);
    positions.push_back(place->second);
  }
  return {levels, take(tensor(positions), own.codes)};
}

// The side that is not chosen may be NaN.
FrameValue Frame::ifelse(const Expression& e) {
  const auto given = e.arguments({"test", "yes", "no"}, 3);
  const auto side = [&](const Expression& each) {
    if (each.kind != Expression::Kind::string) return evaluate(each);
    if (trimmed(each.text).empty()) each.reject("a level cannot be empty");
    return FrameValue{0, std::vector{each.text}};
  };
  const Tensor test = truths(*given[0]);
  const FrameValue yes = side(*given[1]);
  const FrameValue no = side(*given[2]);
  if (yes.levels && no.levels) {
    const std::string key = to_string(e);
    const Tensor positions = where(test, yes.values, no.values + std::ssize(*yes.levels));
    const Table choices = Table().add_text(key, joined(*yes.levels, *no.levels));
    return encoded(choices.rows_at(broadcast_to(positions, {rows()})), key, key, nullptr);
  }
  const auto as_numbers = [&](const FrameValue& found, const Expression& each) {
    return found.levels || found.values.ndim() > 1 ? numbers(each)
                                                   : astype(found.values, DType::float64);
  };
  return {where(test, as_numbers(yes, *given[1]), as_numbers(no, *given[2]))};
}

FrameValue Frame::relevel(const Expression& e) {
  const auto given = e.arguments({"x", "ref"}, 2);
  const FrameValue old = categories(*given[0]);
  std::vector<std::string> levels = old.levels.value();
  const auto reference = std::ranges::find(levels, level_named_by(*given[1]));
  if (reference == levels.end()) {
    given[1]->reject(fmt::format("{} has no such level", to_string(*given[0])));
  }
  const std::int64_t code = reference - levels.begin();
  std::rotate(levels.begin(), reference, reference + 1);
  return {where(old.values == code, 0, where(old.values < code, old.values + 1, old.values)),
          levels};
}

}  // namespace credence::detail
