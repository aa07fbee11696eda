#include <credence/regression/design.hpp>
#include <credence/regression/formula/model_matrix.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence {

struct Design::Contents {
  std::optional<detail::Expression> response;
  detail::Terms terms;
  detail::Encoding encoding;
  std::vector<std::string> columns;
};

Design::Design(std::string_view formula, const Table& table) {
  const detail::DefaultFloatingPoint arithmetic;
  detail::Formula parsed = detail::parse_formula(formula);
  detail::Terms terms = detail::expand(parsed, table.columns());
  if (!terms.groups.empty()) terms.groups[0].reject("a Design has no group terms. Use Regression");
  if (!terms.smooths.empty()) {
    terms.smooths[0].reject("a Design has no smooths. Use bs, or Regression");
  }
  if (table.rows() == 0) detail::fail<ValueError>("Design: the table has no rows.");
  detail::Frame frame(table);
  detail::ModelMatrix first = detail::model_matrix(terms, frame);
  detail::partial_scales(first, "Design");
  detail::total_offset(terms, frame);
  if (parsed.response) frame.variable(*parsed.response);
  contents_ = std::make_shared<const Contents>(Contents{
      std::move(parsed.response), std::move(terms), frame.encoding(), std::move(first.columns)});
}

const std::vector<std::string>& Design::columns() const { return contents_->columns; }

Tensor Design::matrix(const Table& table) const {
  const detail::DefaultFloatingPoint arithmetic;
  detail::Frame frame(table, contents_->encoding);
  return detail::model_matrix(contents_->terms, frame).values;
}

Tensor Design::offset(const Table& table) const {
  const detail::DefaultFloatingPoint arithmetic;
  detail::Frame frame(table, contents_->encoding);
  return detail::total_offset(contents_->terms, frame);
}

Tensor Design::response(const Table& table) const {
  const detail::DefaultFloatingPoint arithmetic;
  const std::optional<detail::Expression>& left = contents_->response;
  if (!left) detail::fail<ValueError>("Design::response: the formula has nothing before its '~'.");
  return astype(detail::Frame(table, contents_->encoding).variable(*left).values, DType::float64);
}

}  // namespace credence
