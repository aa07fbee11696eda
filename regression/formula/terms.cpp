#include <algorithm>
#include <cmath>
#include <credence/regression/formula/terms.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <map>
#include <set>

namespace credence::detail {
namespace {

// Enough to build the most terms that are allowed many times over, and a fraction of a second.
constexpr std::int64_t most_expansion_steps = 2'000'000;

bool is_group_term(const Expression& e) { return e.is_chain("|") || e.is_chain("||"); }

// Distinct terms, in order.
struct TermList {
  std::vector<Interaction> terms;
  std::set<Interaction> seen;
};

class Expansion {
 public:
  explicit Expansion(const std::vector<std::string>& other_columns) : others_(other_columns) {}

  Terms finish(const Expression& sum) {
    if (is_group_term(sum)) sum.reject("a group term needs parentheses, as in y ~ x + (1 | g)");
    whole_ = &sum;
    for (const Interaction& term : of(sum).terms) {
      const auto special = std::ranges::find_if(term, [&](std::size_t i) {
        const Expression& each = result_.variables[i];
        return is_group_term(each) || each.is_call("offset") || each.is_call("s");
      });
      if (special == term.end()) {
        result_.terms.push_back(term);
        continue;
      }
      const Expression& variable = result_.variables[*special];
      if (term.size() > 1) {
        variable.reject("a group term, smooth or offset cannot be part of an interaction");
      }
      if (variable.is_call("s")) result_.terms.push_back(term);
      (variable.is_call("s")     ? result_.smooths
       : is_group_term(variable) ? result_.groups
                                 : result_.offsets)
          .push_back(variable);
    }
    std::ranges::stable_sort(result_.terms, {}, &Interaction::size);
    return std::move(result_);
  }

 private:
  void add(TermList& list, const Interaction& term) {
    steps_ += std::ssize(term);
    if (list.seen.insert(term).second) list.terms.push_back(term);
    if (steps_ > most_expansion_steps || list.terms.size() > most_design_columns) {
      whole_->reject(
          fmt::format("this expands to too many terms. The limit is {}", most_design_columns));
    }
  }

  void add_all(TermList& list, const TermList& more) {
    for (const Interaction& term : more.terms) add(list, term);
  }

  TermList products(const TermList& left, const TermList& right) {
    TermList list;
    for (const Interaction& a : left.terms) {
      for (const Interaction& b : right.terms) {
        Interaction both;
        std::ranges::set_union(a, b, std::back_inserter(both));
        add(list, both);
      }
    }
    return list;
  }

  // One term with all the variables of `list`.
  TermList merged(const TermList& list) {
    std::set<std::size_t> all;
    for (const Interaction& term : list.terms) all.insert(term.begin(), term.end());
    TermList one;
    add(one, {all.begin(), all.end()});
    return one;
  }

  TermList variable(Expression e) {
    if (e.is_name()) e.kind = Expression::Kind::name;
    const auto [place, is_new] = positions_.emplace(to_string(e), positions_.size());
    if (is_new) result_.variables.push_back(std::move(e));
    TermList one;
    add(one, {place->second});
    return one;
  }

  TermList removed(const Expression& e) {
    is_adding_ = !is_adding_;
    TermList list = of(e);
    is_adding_ = !is_adding_;
    return list;
  }

  TermList power(const Expression& e) {
    const Expression& exponent = e.operands[1];
    if (exponent.kind != Expression::Kind::number || exponent.number < 1 ||
        exponent.number != std::floor(exponent.number)) {
      exponent.reject(
          "the order of interactions must be a whole number. For arithmetic, write I(x^0.5)");
    }
    const TermList base = of(e.operands[0]);
    if (base.terms.size() == 1 && exponent.number > 1) {
      e.reject("^ makes interactions, and so does nothing to one term. For a power, write I(x^2)");
    }
    TermList list = base;
    for (int order = 1; order < exponent.number && order <= std::ssize(base.terms); ++order) {
      list = products(base, list);
    }
    return list;
  }

  void combine(TermList& left, const std::string& sign, const Expression& operand) {
    if (sign == "-") {
      const TermList unwanted = removed(operand);
      for (const Interaction& term : unwanted.terms) {
        if (const Expression& first = result_.variables[term[0]]; first.is_call("offset")) {
          first.reject("an offset cannot be taken away. To subtract x, write + offset(-x)");
        }
      }
      TermList kept;
      for (const Interaction& term : left.terms) {
        if (!unwanted.seen.contains(term)) add(kept, term);
      }
      left = std::move(kept);
      return;
    }
    const TermList right = of(operand);
    if (sign != "+" && (left.terms.empty() || right.terms.empty())) {
      operand.reject(
          fmt::format("'{}' needs a variable on each side. For arithmetic, use I()", sign));
    }
    if (sign == "+") {
      add_all(left, right);
    } else if (sign == ":") {
      left = products(left, right);
    } else if (sign == "%in%") {
      left = products(left, merged(right));
    } else if (sign == "/") {
      add_all(left, products(merged(left), right));
    } else if (sign == "*") {
      const TermList crossed = products(left, right);
      add_all(left, right);
      add_all(left, crossed);
    } else {
      operand.reject(fmt::format("'{}' is arithmetic, which goes inside I()", sign));
    }
  }

  TermList of(const Expression& e) {
    using enum Expression::Kind;
    TermList list;
    if (e.kind == number) {
      if (e.number != 0 && e.number != 1) {
        e.reject("only 0 and 1 can be terms. For arithmetic, use I()");
      }
      result_.has_intercept = (e.number == 1) == is_adding_;
    } else if (e.kind == name && e.text == ".") {
      if (others_.empty()) e.reject("there are no other columns for the dot to stand for");
      for (const std::string& column : others_) {
        add_all(list, variable({.kind = name, .text = column, .source = e.source, .at = e.at}));
      }
    } else if (e.kind == parentheses || (e.kind == unary && e.text == "+")) {
      list = of(e.operands[0]);
    } else if (e.kind == unary && e.text == "-") {
      if (!removed(e.operands[0]).terms.empty()) {
        e.reject("there is no term before this to remove it from. For a negative, write I(-x)");
      }
    } else if (e.is_chain("^")) {
      list = power(e);
    } else if (e.kind == chain && e.tags[1].find_first_of("+-*/:%") != std::string::npos) {
      list = of(e.operands[0]);
      for (std::size_t i = 1; i < e.operands.size(); ++i) combine(list, e.tags[i], e.operands[i]);
    } else {
      list = variable(e);
    }
    return list;
  }

  const std::vector<std::string>& others_;
  const Expression* whole_ = nullptr;
  Terms result_;
  std::map<std::string, std::size_t> positions_;
  bool is_adding_ = true;
  std::int64_t steps_ = 0;
};

}  // namespace

std::string Terms::name_of(const Interaction& term) const {
  return join(term, ":", [&](std::size_t i) { return to_string(variables[i]); });
}

Terms expand(const Expression& sum, const std::vector<std::string>& other_columns) {
  return Expansion(other_columns).finish(sum);
}

Terms expand(const Formula& formula, std::vector<std::string> columns) {
  const std::set<std::string> all(columns.begin(), columns.end());
  if (formula.response) {
    for (const std::string& name : names_in(*formula.response)) std::erase(columns, name);
  }
  Terms terms = expand(formula.predictors, columns);
  // A term that is removed is never read, so a slip in its name would leave the intended one in.
  std::set<std::size_t> used;
  for (const Interaction& term : terms.terms) used.insert(term.begin(), term.end());
  for (std::size_t i = 0; i < terms.variables.size(); ++i) {
    const Expression& variable = terms.variables[i];
    if (!used.contains(i) && variable.is_name() && !all.contains(variable.text)) {
      variable.reject(fmt::format("there is no column '{}' to remove", variable.text));
    }
  }
  return terms;
}

}  // namespace credence::detail
