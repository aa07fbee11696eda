#include <algorithm>
#include <array>
#include <cmath>
#include <credence/regression/formula/bases.hpp>
#include <credence/regression/formula/model_matrix.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <utility>

namespace credence::detail {
namespace {

// Well above the rounding error of QR, and below what raw powers of a calendar year leave.
constexpr double collinear_below = 1e-10;
// Beyond this, the recurrence for polynomial contrasts loses its digits.
constexpr std::int64_t most_ordered_levels = 26;

// A factor needs a column for each level unless the rest of its term is part of an earlier term.
bool has_margin(const Terms& terms, std::size_t term, std::size_t variable) {
  Interaction rest = terms.terms[term];
  std::erase(rest, variable);
  return rest.empty() ||
         std::ranges::any_of(std::span(terms.terms).first(term), [&](const Interaction& earlier) {
           return std::ranges::includes(earlier, rest);
         });
}

ModelMatrix columns_of(const Expression& e, const FrameValue& variable, bool has_contrasts) {
  const std::string name = to_string(e);
  ModelMatrix block{{}, variable.values};
  if (!variable.levels) {
    if (block.values.ndim() == 1) return {{name}, expand_dims(block.values, 1)};
    for (std::int64_t i = 1; i <= block.values.shape(1); ++i) {
      block.columns.push_back(fmt::format("{}{}", name, i));
    }
    return block;
  }
  const std::vector<std::string>& levels = *variable.levels;
  const std::int64_t count = std::ssize(levels);
  if (count < 2) {
    e.reject(
        fmt::format("a factor needs two levels or more, but this has only '{}'", join(levels)));
  }
  if (!has_contrasts || !variable.is_ordered) {
    const std::int64_t first = has_contrasts ? 1 : 0;
    for (std::int64_t i = first; i < count; ++i) block.columns.push_back(name + levels[i]);
    block.values = astype(expand_dims(variable.values, 1) == arange(first, count), DType::float64);
    return block;
  }
  if (count > most_ordered_levels) {
    e.reject(fmt::format("an ordered factor may have {} levels, but this has {}",
                         most_ordered_levels, count));
  }
  constexpr std::array<const char*, 3> lowest{".L", ".Q", ".C"};
  for (std::int64_t i = 1; i < count; ++i) {
    block.columns.push_back(name + (i <= 3 ? lowest.at(i - 1) : fmt::format("^{}", i)));
  }
  const Tensor scores = arange(0., count);
  block.values = take(orthogonal_polynomials(scores, polynomial_recurrence(scores, count - 1)),
                      variable.values);
  return block;
}

// The columns of `left` vary fastest.
ModelMatrix interacted(const ModelMatrix& left, const ModelMatrix& right) {
  ModelMatrix both;
  for (const std::string& second : right.columns) {
    for (const std::string& first : left.columns) {
      both.columns.push_back(fmt::format("{}:{}", first, second));
    }
  }
  both.values = reshape(expand_dims(left.values, 1) * expand_dims(right.values, 2),
                        {left.values.shape(0), std::ssize(both.columns)});
  return both;
}

// R of the QR factorisation, as a square, from one block of rows at a time.
Tensor triangular_factor(const Tensor& x, const Tensor& column_sizes) {
  const std::int64_t width = x.shape(1);
  const std::int64_t block = std::max<std::int64_t>(4096, 4 * width);
  Tensor r = zeros({0, width});
  for (std::int64_t start = 0; start < x.shape(0); start += block) {
    r = qr(concatenate({r, slice(x, start, std::min(start + block, x.shape(0))) / column_sizes})).r;
  }
  return pad(r, 0, width - r.shape(0));
}

[[noreturn]] void fail_as_collinear(const ModelMatrix& matrix, const Tensor& r, std::int64_t column,
                                    const char* function) {
  const Tensor top = slice(r, 0, column);
  const auto weights =
      solve_triangular(slice(top, 0, column, {.axis = 1}), take(top, column, 1), {.lower = false})
          .to_vector<double>();
  std::vector<std::string> others;
  for (std::int64_t i = 0; i < column; ++i) {
    if (std::abs(weights[i]) > 1e-7) others.push_back(fmt::format("'{}'", matrix.columns[i]));
  }
  if (constexpr std::size_t most = 10; others.size() > most) {
    others[most] = fmt::format("and {} more", others.size() - most);
    others.resize(most + 1);
  }
  const std::int64_t rows = matrix.values.shape(0);
  fail<ValueError>("{}: the columns are collinear, since '{}' is a linear combination of {}. {}",
                   function, matrix.columns[column], join(others),
                   rows < r.shape(0)
                       ? fmt::format("There are {} columns, and only {} rows.", r.shape(0), rows)
                       : "Remove one of those terms.");
}

}  // namespace

ModelMatrix model_matrix(const Terms& terms, Frame& frame) {
  ModelMatrix matrix;
  Tensors blocks{ones({frame.rows(), terms.has_intercept ? 1 : 0})};
  if (terms.has_intercept) matrix.columns.emplace_back("(Intercept)");
  std::map<std::size_t, FrameValue> variables;
  // Without an intercept, the first factor takes its place.
  bool spans_intercept = terms.has_intercept;
  for (std::size_t term = 0; term < terms.terms.size(); ++term) {
    std::optional<ModelMatrix> block;
    for (const std::size_t i : terms.terms[term]) {
      const Expression& e = terms.variables[i];
      if (!variables.contains(i)) variables.emplace(i, frame.variable(e));
      const FrameValue& variable = variables.at(i);
      const bool has_contrasts =
          variable.levels && std::exchange(spans_intercept, true) && has_margin(terms, term, i);
      const std::size_t width = variable.levels ? variable.levels->size() - (has_contrasts ? 1 : 0)
                                : variable.values.ndim() > 1
                                    ? static_cast<std::size_t>(variable.values.shape(1))
                                    : 1;
      if (matrix.columns.size() + (width * (block ? block->columns.size() : 1)) >
          most_design_columns) {
        e.reject(fmt::format(
            "this takes the matrix past the limit of {} columns. For a factor with many "
            "levels, use a group term such as (1 | g)",
            most_design_columns));
      }
      const ModelMatrix own = columns_of(e, variable, has_contrasts);
      block = block ? interacted(*block, own) : own;
    }
    frame.require(isfinite(block.value().values), terms.variables[terms.terms[term][0]],
                  block.value().values, "finite when multiplied by the rest of its interaction");
    std::ranges::copy(block.value().columns, std::back_inserter(matrix.columns));
    blocks.push_back(block.value().values);
  }
  matrix.values = concatenate(blocks, 1);
  return matrix;
}

Tensor total_offset(const Terms& terms, Frame& frame) {
  Tensor total = zeros({frame.rows()});
  for (const Expression& offset : terms.offsets) total += frame.vector(offset);
  return total;
}

Tensor partial_scales(const ModelMatrix& matrix, const char* function) {
  const Tensor& x = matrix.values;
  if (x.shape(0) == 0) fail<ValueError>("{}: the table has no rows.", function);
  if (x.shape(1) == 0) return zeros({0});
  const Tensor sizes = norm(x, 0);
  std::set<std::string> names;
  for (std::int64_t i = 0; i < x.shape(1); ++i) {
    const std::string& name = matrix.columns[i];
    if (!names.insert(name).second) {
      fail<ValueError>("{}: two columns would be named '{}'. Rename a variable or a level.",
                       function, name);
    }
    if (sizes[i].item<double>() > 0) continue;
    fail<ValueError>(
        "{}: the column '{}' is 0 in every row, and so collinear with any other. A level, or a "
        "combination of levels, may have no rows.",
        function, name);
  }
  const Tensor r = triangular_factor(x, sizes);
  const std::vector<double> pivots = diagonal(r).to_vector<double>();
  for (std::int64_t i = 1; i < x.shape(1); ++i) {
    if (pivots[i] < collinear_below) fail_as_collinear(matrix, r, i, function);
  }
  return sizes / norm(solve_triangular(r, eye(x.shape(1)), {.lower = false}), 1) /
         std::sqrt(x.shape(0));
}

}  // namespace credence::detail
