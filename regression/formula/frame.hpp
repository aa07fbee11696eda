// The values of a formula's variables in a table, as in R's model frames.
#pragma once

#include <credence/io/table/table.hpp>
#include <credence/regression/formula/expression.hpp>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace credence::detail {

/// What the first table decided, so that later ones are read in the same way.
struct Encoding {
  enum class Type : std::uint8_t { numbers, truths, dates, text };

  std::map<std::string, Type> types;  ///< of the columns that were read
  std::map<std::string, std::optional<DateOrder>> date_orders;
  std::set<std::string> categorical;  ///< the columns that were read as categories
  // These two are by the text of an expression.
  std::map<std::string, std::vector<std::string>> levels;
  std::map<std::string, Tensor> statistics;  ///< such as scales and knots
};

struct FrameValue {
  /// float64 or bool: a scalar, [rows] or [rows, columns]. For a factor, its int64 codes.
  Tensor values;
  std::optional<std::vector<std::string>> levels{};
  bool is_ordered = false;
};

class Frame {
 public:
  /// It adds to `encoding` whatever that lacks.
  explicit Frame(Table table, Encoding encoding = {});

  const Table& table() const { return table_; }
  std::int64_t rows() const { return table_.rows(); }
  const Encoding& encoding() const { return encoding_; }

  /// A factor, or finite float64 numbers for each row. Truth values are a factor.
  FrameValue variable(const Expression& e);
  /// Finite float64 [rows].
  Tensor vector(const Expression& e);
  /// As `factor(e)` in a formula.
  FrameValue categories(const Expression& e);
  /// With the levels that these rows have, new ones too. Known ones are spelled as they first were.
  Factor groups(const Expression& e);
  /// A whole number from `least` to `most` that is the same for all rows, or `otherwise` if null.
  std::int64_t count(const Expression* e, std::int64_t otherwise, std::int64_t least,
                     std::int64_t most);

  /// Throws a `ValueError` for the first row at which `holds` is false, with its place in the
  /// table.
  void require(const Tensor& holds, const Expression& e, const Tensor& values,
               std::string_view rule) const;

 private:
  FrameValue evaluate(const Expression& e);
  FrameValue call(const Expression& e);
  FrameValue column(const Expression& e);
  Encoding::Type type_of(const Expression& name);
  Tensor numbers(const Expression& e);
  Tensor truths(const Expression& e);
  Tensor chain(const Expression& e);
  Tensor is_among(const Expression& e, const Expression& choices);
  std::vector<double> constants(const Expression& e);
  bool flag(const Expression* e, bool otherwise);
  const Tensor& remembered(const Expression& e, const std::function<Tensor()>& statistic);

  FrameValue with_levels(const Expression& e, const std::string& key, const Expression* given);
  FrameValue encoded(const Table& cells, const std::string& name, const std::string& key,
                     const Expression* given);
  FrameValue ifelse(const Expression& e);
  FrameValue relevel(const Expression& e);
  Tensor scale(const Expression& e);
  Tensor poly(const Expression& e);
  Tensor bs(const Expression& e);

  Table table_;
  Encoding encoding_;
};

}  // namespace credence::detail
