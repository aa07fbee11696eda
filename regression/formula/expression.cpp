#include <algorithm>
#include <array>
#include <charconv>
#include <credence/regression/formula/expression.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

using Kind = Expression::Kind;

constexpr std::size_t longest_formula = 1'000'000;
constexpr int deepest_nesting = 50;

// The binary operators, from the loosest. Of two that start alike, the longer comes first.
constexpr std::array<std::array<std::string_view, 6>, 7> operator_levels{
    {{"||", "|"},
     {"&&", "&"},
     {"==", "!=", "<=", ">=", "<", ">"},
     {"+", "-"},
     {"*", "/"},
     {"%in%", "%%", "%/%"},
     {":"}}};
constexpr std::size_t comparison_level = 2;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

bool is_in_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '.' || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80U;
}

bool starts_number(std::string_view text) {
  return !text.empty() &&
         (is_digit(text[0]) || (text.size() > 1 && text[0] == '.' && is_digit(text[1])));
}

class FormulaParser {
 public:
  explicit FormulaParser(std::string_view text)
      : source_(std::make_shared<const std::string>(text)), rest_(*source_) {}

  Formula formula() {
    Formula parsed;
    if (!take("~")) {
      parsed.response = nested(0);
      expect("~", "an operator or '~', as in y ~ x + z");
    }
    parsed.predictors = nested(0);
    if (!peek().empty()) unexpected("an operator, or the end");
    return parsed;
  }

 private:
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  bool take(std::string_view token) {
    if (token.empty() || !peek().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Expression here(Kind kind) {
    return {.kind = kind, .source = source_, .at = source_->size() - peek().size()};
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    const std::string_view next = peek();
    const bool is_word = !next.empty() && is_in_name(next[0]);
    here(Kind::name)
        .reject(fmt::format(
            "expected {}{}", wanted,
            next.empty() ? ", but the formula ends"
            : is_word    ? ". Put a name that has spaces or signs in backticks, as in `body mass`"
                         : ""));
  }

  void expect(std::string_view token, std::string_view wanted) {
    if (!take(token)) unexpected(wanted);
  }

  Expression nested(std::size_t level) {
    if (++depth_ > deepest_nesting) {
      here(Kind::name).reject(fmt::format("this is nested more than {} deep", deepest_nesting));
    }
    Expression inner = chain(level);
    --depth_;
    return inner;
  }

  Expression chain(std::size_t level) {
    if (level == operator_levels.size()) return signed_power();
    Expression whole = here(Kind::chain);
    for (std::string_view sign;;) {
      whole.tags.emplace_back(sign);
      whole.operands.push_back(chain(level + 1));
      const auto& signs = operator_levels.at(level);
      const auto* next =
          std::ranges::find_if(signs, [&](std::string_view each) { return take(each); });
      if (next == signs.end()) break;
      sign = *next;
    }
    if (whole.operands.size() == 1) return std::move(whole.operands[0]);
    return whole;
  }

  Expression signed_power() {
    Expression whole = here(Kind::unary);
    for (const std::string_view sign : {"-", "+", "!"}) {
      if (!take(sign)) continue;
      whole.text = sign;
      whole.operands.push_back(nested(sign == "!" ? comparison_level : operator_levels.size()));
      return whole;
    }
    Expression base = primary();
    if (!take("^") && !take("**")) return base;
    whole.kind = Kind::chain;
    whole.tags = {"", "^"};
    whole.operands.push_back(std::move(base));
    whole.operands.push_back(nested(operator_levels.size()));
    return whole;
  }

  Expression primary() {
    Expression found = here(Kind::name);
    if (take("(")) {
      found.kind = Kind::parentheses;
      found.operands.push_back(nested(0));
      expect(")", "an operator or ')'");
    } else if (starts_number(rest_)) {
      found.kind = Kind::number;
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), found.number);
      if (error != std::errc()) found.reject("this number is out of range");
      rest_.remove_prefix(end - rest_.data());
    } else if (rest_.starts_with('`') || rest_.starts_with('"') || rest_.starts_with('\'')) {
      if (rest_[0] != '`') found.kind = Kind::string;
      found.text = quoted(found);
    } else {
      found.text = bare_name();
      if (found.text.empty()) unexpected("a name, a number or '('");
      if (take("(")) add_arguments(found);
    }
    return found;
  }

  std::string_view bare_name() {
    const std::string_view name =
        peek().substr(0, std::ranges::find_if_not(rest_, is_in_name) - rest_.begin());
    rest_.remove_prefix(name.size());
    return name;
  }

  std::string quoted(const Expression& start) {
    std::string text;
    for (std::size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == rest_[0]) {
        rest_.remove_prefix(i + 1);
        return text;
      }
      if (rest_[i] == '\\' && i + 1 < rest_.size()) ++i;
      text += rest_[i];
    }
    start.reject("this quote is never closed");
  }

  void add_arguments(Expression& call) {
    call.kind = Kind::call;
    if (take(")")) return;
    for (bool has_more = true; has_more; has_more = take(",")) {
      const std::string_view start = peek();
      std::string_view keyword = bare_name();
      if (keyword.empty() || peek().starts_with("==") || !take("=")) {
        keyword = {};
        rest_ = start;
      }
      call.tags.emplace_back(keyword);
      call.operands.push_back(nested(0));
    }
    expect(")", "an operator, ',' or ')'");
  }

  std::shared_ptr<const std::string> source_;
  std::string_view rest_;
  int depth_ = 0;
};

std::string in_quotes(const std::string& text, char quote) {
  std::string written(1, quote);
  for (const char c : text) {
    if (c == quote || c == '\\') written += '\\';
    written += c;
  }
  return written + quote;
}

// R prints the fewest digits, up to 15, and in scientific notation if that is shorter.
std::string as_r_prints(double number) {
  const std::string full = fmt::format("{:.14e}", number);
  const std::size_t mark = full.find('e');
  const int decimals =
      static_cast<int>(std::max<std::size_t>(full.find_last_not_of('0', mark - 1), 1)) - 1;
  std::string scientific = fmt::format("{:.{}e}", number, decimals);
  std::string fixed =
      fmt::format("{:.{}f}", number, std::max(0, decimals - std::stoi(full.substr(mark + 1))));
  if (fixed.size() <= scientific.size()) return fixed;
  return scientific;
}

}  // namespace

void Expression::reject(const std::string& problem) const {
  constexpr std::size_t margin = 60;
  const std::string_view all = *source;
  std::size_t start = at - std::min(at, margin);
  std::size_t stop = std::min(all.size(), at + margin);
  while (start < at && continues_character(all[start])) ++start;
  while (stop > at && stop < all.size() && continues_character(all[stop])) --stop;
  const auto characters = [&](std::size_t from) {
    return at - from - std::ranges::count_if(all.substr(from, at - from), continues_character);
  };
  std::string shown(all.substr(start, stop - start));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  fail<ValueError>("In the formula, at character {}: {}.\n  {}\n  {}^", characters(0) + 1, problem,
                   shown, std::string(characters(start), ' '));
}

std::vector<const Expression*> Expression::arguments(
    const std::vector<std::string_view>& parameters, std::size_t required) const {
  std::vector<const Expression*> matched(parameters.size());
  const auto usage = [&] { return fmt::format("{}({})", text, join(parameters)); };
  for (const bool by_keyword : {true, false}) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (tags[i].empty() == by_keyword) continue;
      const auto place = static_cast<std::size_t>(
          by_keyword ? std::ranges::find(parameters, tags[i]) - parameters.begin()
                     : std::ranges::find(matched, nullptr) - matched.begin());
      if (place == matched.size() || matched[place] != nullptr) {
        operands[i].reject(by_keyword
                               ? fmt::format("{} has no further argument '{}'", usage(), tags[i])
                               : fmt::format("{} has no further argument", usage()));
      }
      matched[place] = &operands[i];
    }
  }
  for (std::size_t i = 0; i < required; ++i) {
    if (matched[i] == nullptr) {
      reject(fmt::format("{} needs its argument {}", usage(), parameters[i]));
    }
  }
  return matched;
}

Formula parse_formula(std::string_view text) {
  if (text.size() > longest_formula) {
    fail<ValueError>("The formula has {} bytes, but the limit is {}.", text.size(),
                     longest_formula);
  }
  return FormulaParser(text).formula();
}

std::string to_string(const Expression& expression) {
  const auto& [kind, text, number, operands, tags, source, at] = expression;
  if (kind == Kind::number) return as_r_prints(number);
  if (kind == Kind::string) return in_quotes(text, '"');
  if (kind == Kind::name) {
    const bool is_bare = !text.empty() && !starts_number(text) && text[0] != '_' &&
                         std::ranges::all_of(text, is_in_name);
    return is_bare ? text : in_quotes(text, '`');
  }
  if (kind == Kind::unary) return text + to_string(operands[0]);
  if (kind == Kind::parentheses) return "(" + to_string(operands[0]) + ")";
  std::string written;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::string& tag = tags[i];
    if (kind == Kind::call) {
      written += (i > 0 ? ", " : "") + (tag.empty() ? "" : tag + " = ");
    } else {
      const bool is_tight =
          i == 0 || tag == "/" || tag == "^" || tag == ":" || tag == "%%" || tag == "%/%";
      written += is_tight ? tag : " " + tag + " ";
    }
    written += to_string(operands[i]);
  }
  return kind == Kind::call ? text + "(" + written + ")" : written;
}

std::vector<std::string> names_in(const Expression& expression) {
  if (expression.is_name()) return {expression.text};
  std::vector<std::string> names;
  for (const Expression& operand : expression.operands) {
    std::ranges::move(names_in(operand), std::back_inserter(names));
  }
  return names;
}

}  // namespace credence::detail
