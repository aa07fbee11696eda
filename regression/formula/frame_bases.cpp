// The functions of a formula that turn a column into a basis: `scale`, `poly` and `bs`.
#include <algorithm>
#include <cmath>
#include <credence/regression/formula/bases.hpp>
#include <credence/regression/formula/frame.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t highest_degree = 25;
constexpr std::int64_t most_splines = 1000;

// R moves a quantile that falls on a boundary an eighth of the way to the next knot.
void move_inside(std::vector<double>& knots, double boundary) {
  std::optional<double> gap;
  for (const double knot : knots) {
    if (knot != boundary && (!gap || std::abs(knot - boundary) < std::abs(*gap))) {
      gap = knot - boundary;
    }
  }
  std::ranges::replace(knots, boundary, boundary + (gap.value_or(0) / 8));
}

}  // namespace

Tensor Frame::scale(const Expression& e) {
  const auto given = e.arguments({"x", "center", "scale"});
  const Tensor x = vector(*given[0]);
  const Tensor& both = remembered(e, [&] {
    const auto setting = [&](const Expression* option, const Tensor& on, double off) {
      if (option == nullptr || option->kind == Expression::Kind::name) {
        return flag(option, true) ? on : full({}, off);
      }
      const std::vector<double> value = constants(*option);
      if (value.size() != 1) option->reject("expected TRUE, FALSE or one number");
      return full({}, value[0]);
    };
    const Tensor centre = setting(given[1], mean(x), 0);
    const Tensor spread = setting(given[2], norm(x - centre) / std::sqrt(rows() - 1), 1);
    if (!(spread.item<double>() > 0)) e.reject("this does not vary, so it cannot be scaled");
    return stack({centre, spread});
  });
  return (x - both[0]) / both[1];
}

Tensor Frame::poly(const Expression& e) {
  const auto given = e.arguments({"x", "degree", "raw"});
  const Tensor x = vector(*given[0]);
  const std::int64_t degree = count(given[1], 1, 1, highest_degree);
  if (flag(given[2], false)) return pow(expand_dims(x, 1), arange(1., degree + 1));
  return orthogonal_polynomials(
      x, remembered(e, [&] {
        std::vector<double> points = sort(x).to_vector<double>();
        const std::int64_t distinct = std::ranges::unique(points).begin() - points.begin();
        if (distinct <= degree) {
          e.reject(fmt::format(
              "the degree must be less than the number of distinct values, which is {}", distinct));
        }
        return polynomial_recurrence(x, degree);
      }));
}

Tensor Frame::bs(const Expression& e) {
  const auto given = e.arguments({"x", "df", "knots", "degree", "intercept", "Boundary.knots"});
  const Tensor x = vector(*given[0]);
  const auto degree = static_cast<int>(count(given[3], 3, 1, highest_degree));
  const int dropped = flag(given[4], false) ? 0 : 1;
  const auto knots =
      remembered(e, [&] {
        const std::vector<double> ends = given[5] != nullptr
                                             ? constants(*given[5])
                                             : stack({min(x), max(x)}).to_vector<double>();
        if (ends.size() != 2 || !(ends[0] < ends[1])) {
          e.reject("a spline needs two boundaries, the first below the second");
        }
        const std::int64_t fewest = degree + 1 - dropped;
        const std::int64_t inner_count = count(given[1], fewest, fewest, most_splines) - fewest;
        std::vector<double> inner;
        if (given[2] != nullptr) {
          inner = constants(*given[2]);
        } else if (inner_count > 0) {
          std::vector<double> inside = x.to_vector<double>();
          std::erase_if(inside, [&](double point) { return point < ends[0] || point > ends[1]; });
          if (inside.empty()) e.reject("no value lies between the boundaries");
          inner = quantile(tensor(inside), arange(1., inner_count + 1) / (inner_count + 1))
                      .to_vector<double>();
          for (const double end : ends) move_inside(inner, end);
        }
        if (std::ssize(inner) > most_splines || std::ranges::any_of(inner, [&](double knot) {
              return knot < ends[0] || knot > ends[1];
            })) {
          e.reject(fmt::format("there must be at most {} knots, all from {} to {}", most_splines,
                               ends[0], ends[1]));
        }
        for (const double end : ends) inner.insert(inner.end(), degree + 1, end);
        return sort(tensor(inner));
      }).to_vector<double>();
  if (any(x < knots.front() || x > knots.back()).item<bool>()) {
    log_message(LogKind::warning, fmt::format("{}: some values lie outside {:g} to {:g}, where the "
                                              "spline is extrapolated as a polynomial.",
                                              to_string(e), knots.front(), knots.back()));
  }
  const Tensor basis = b_splines(x, knots, degree);
  return slice(basis, dropped, basis.shape(1), {.axis = 1});
}

}  // namespace credence::detail
