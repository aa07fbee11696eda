// The incomplete gamma and beta functions, by the formulas of their kernels in tensor/special/.
// Every element takes every branch, for a fixed number of terms: a fraction whose value has ended
// must still go on for its derivatives.
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/compiler/stablehlo/decompositions.hpp>
#include <credence/tensor/special/incomplete_gamma.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <map>

namespace credence::detail::hlo {
namespace {

using scalar::log1pmx, scalar::small_shape, scalar::stirling_from;

// The slowest sums, at the edges of the regions that are integrated, take under 200.
constexpr int fixed_terms = 256;

// A term from its number and the state before it, with the next state.
using NextTerm = std::function<std::pair<Tensor, Tensors>(const Tensor& n, const Tensors& state)>;

Tensor summed_terms(const Tensors& first, const NextTerm& next) {
  using Sum = std::pair<Tensor, Tensors>;
  const auto add = [&](const Sum& sum, const Tensor& n) {
    const auto [term, state] = next(n, sum.second);
    return std::pair(Sum(sum.first + term, state), std::tuple());
  };
  const Tensor numbers = astype(arange(1, fixed_terms + 1), first[0].dtype());
  return scan(add, Sum(zeros_like(first[0]), first), numbers).carry.first;
}

// The sum of factor(1) ... factor(n) / divisor(n), from n = 1.
template <class Factor, class Divisor>
Tensor product_series(const Tensor& like, const Factor& factor, const Divisor& divisor) {
  return summed_terms({ones_like(like)}, [&](const Tensor& n, const Tensors& state) {
    const Tensor product = state[0] * factor(n);
    return std::pair(product / divisor(n), Tensors{product});
  });
}

// As `scalar::continued_fraction`.
template <class Terms>
Tensor steed_fraction(const Tensor& first, const Terms& terms) {
  const Tensors start(2, zeros_like(first));
  return first + summed_terms(start, [&](const Tensor& m, const Tensors& state) {
           const auto [a, b] = terms(m);
           const Tensor ratio = 1 / (b + a * state[0]);
           const Tensor term = where(m == 1, a * ratio, -(a * state[0]) * ratio * state[1]);
           return std::pair(term, Tensors{ratio, term});
         });
}

template <class F>
Tensor mean_by_rule(std::span<const scalar::QuadratureNode> rule, const Tensor& like, const F& f) {
  std::vector<double> numbers;
  for (const auto& [position, weight] : rule) numbers.insert(numbers.end(), {position, weight});
  const auto add = [&](const Tensor& total, const Tensor& node) {
    return std::pair(total + node[1] * f(node[0]), std::tuple());
  };
  const Tensor nodes = astype(tensor(numbers, {std::ssize(rule), 2}), like.dtype());
  return scan(add, zeros_like(like), nodes).carry;
}

// As `scalar::integrate_decay`, for a logarithm so near a parabola that its reach grows little.
template <class F>
Tensor area_of_decay(const F& log_f, const Tensor& slope, const Tensor& curvature) {
  constexpr double drop = 45;
  Tensor reach = 2 * drop / (slope + hypot(slope, sqrt(2 * drop * curvature)));
  const auto grow = [&](const Tensor& t, const Tensor&) {
    return std::pair(stop_gradient(where(log_f(t) > 1 - drop, 1.1 * t, t)), std::tuple());
  };
  reach = scan(grow, stop_gradient(reach), arange(4)).carry;
  return reach * mean_by_rule(scalar::long_rule(), reach,
                              [&](const Tensor& u) { return exp(log_f(u * reach)); });
}

Tensor divided_lgamma(const Tensor& x, const Tensor& step) {
  const Tensor near = mean_by_rule(scalar::short_rule(), step,
                                   [&](const Tensor& u) { return digamma(x + u * step); });
  return where(abs(step) > x / 3, (lgamma(x + step) - lgamma(x)) / step, near);
}

Tensor gamma_tail_in_tensors(const Tensors& arguments) {
  const Tensor& a = arguments[0];
  const Tensor& x = arguments[1];
  const Tensor wants_upper = arguments[2] != 0;
  const Tensor is_beyond = x >= a + 1;
  const Tensor is_small = a < small_shape && !is_beyond;
  const Tensor is_central = scalar::is_gamma_central(a, x);
  const Tensor is_upper = where(is_central, x > a - 1, is_beyond);

  const Tensor series = product_series(
      x, [&](const Tensor& n) { return where(is_small, -x / n, x / (a + n)); },
      [&](const Tensor& n) { return where(is_small, a + n, 1); });
  const Tensor first = x - a + 1;
  const Tensor fraction =
      steed_fraction(first, [&](const Tensor& m) { return std::pair(m * (a - m), first + 2 * m); });
  const Tensor slope = where(is_upper, first, -first) / x;
  const auto fall = [&](const Tensor& t) {
    return (a - 1) * log1pmx(where(is_upper, t, -t) / x) - slope * t;
  };
  const Tensor log_mass = where(a < stirling_from, a * log(x) - x, -deviance<Tensor>(a, x, a - x)) -
                          scalar::gamma_tail_normalizer(a);
  const Tensor rest = where(is_central, log(area_of_decay(fall, slope, a / x / x) * (a / x)),
                            where(is_beyond, log(a / fraction), log1p(series)));
  const Tensor smaller =
      where(is_small, a * (log(x) - divided_lgamma(ones_like(a), a)) + log1p(a * series),
            log_mass + rest);
  const Tensor inside = where(wants_upper == is_upper, smaller, log1mexp(smaller));
  const Tensor tail = where(x == 0 || x == infinity,
                            where((x == 0) == wants_upper, zeros_like(x), -infinity), inside);
  return where(a <= 0 || a == infinity || x < 0, not_a_number, tail);
}

Tensor lower_beta_tail(const Tensor& a, const Tensor& b, const Tensor& x, const Tensor& y) {
  const Tensor series = product_series(
      x, [&](const Tensor& n) { return (n - b) * x / n; }, [&](const Tensor& n) { return a + n; });
  const Tensor small =
      a * (log(x) + divided_lgamma(b, a) - divided_lgamma(ones_like(a), a)) + log1p(a * series);

  const Tensor rest = scalar::beta_tail_normalizer(a, b);
  const Tensor log_kernel = where(a < stirling_from && b < stirling_from, a * log(x) + b * log(y),
                                  -binomial_deviance(a, b, x, y)) -
                            rest;
  const Tensor excess = a * y - b * x;
  const Tensor fraction = steed_fraction((excess + 1) * (a / (a + 1)), [&](const Tensor& m) {
    const Tensor spread = a + (2 * m - 1);
    const Tensor inner = m * ((b - m) * x) / spread;
    return std::pair(inner * ((a + (m - 1)) / spread) * ((a + b + (m - 1)) * x),
                     m + inner + (a + m) / (spread + 2) * (excess + 1 + m * (1 + y)));
  });
  const Tensor slope = (excess + x - y) / (x * y);
  const auto fall = [&](const Tensor& t) {
    return (a - 1) * log1pmx(-t / x) + (b - 1) * log1pmx(t / y) - slope * t;
  };
  const Tensor area = area_of_decay(fall, slope, a / x / x + b / y / y);
  const Tensor is_central = scalar::is_beta_central(a, b, y, excess);
  return where(a < small_shape, small,
               log_kernel + where(is_central, log(area / (x * y)), -log(fraction)));
}

Tensor beta_tail_in_tensors(const Tensors& arguments) {
  const Tensor& a = arguments[0];
  const Tensor& b = arguments[1];
  const Tensor& odds = arguments[2];
  const Tensor y = 1 / (1 + odds);
  const Tensor x = where(odds < 1, odds * y, 1 - y);
  const Tensor is_lower = odds * (b + 1) < a + 1;
  const Tensor tail = lower_beta_tail(where(is_lower, a, b), where(is_lower, b, a),
                                      where(is_lower, x, y), where(is_lower, y, x));
  return where(a <= 0 || b <= 0 || a + b == infinity || odds < 0, not_a_number,
               where(is_lower, tail, log1mexp(tail)));
}

using Formula = Tensor (*)(const Tensors&);

// The tails find their own normalizers, as the kernels do for derivatives.
Formula formula_of(const Node& node) {
  constexpr Formula unused = [](const Tensors& x) { return zeros_like(x[0]); };
  static const std::map<std::string_view, Formula> table{
      {"lgamma_slope", [](const Tensors& x) { return divided_lgamma(x[0], x[1]); }},
      {"log_beta_tail", beta_tail_in_tensors},
      {"log_beta_tail_normalizer", unused},
      {"log_gamma_tail", gamma_tail_in_tensors},
      {"log_gamma_tail_normalizer", unused}};
  const auto* partial = std::get_if<Partial>(&node.attributes());
  const auto found = partial != nullptr ? table.find(partial->name) : table.end();
  return found == table.end() ? nullptr : found->second;
}

// `f` gives a value, and may then give a slope of it. This gives the value and the next slope. Each
// element depends on that of each argument alone.
FlatFunction slope_in(int position, FlatFunction f) {
  if (position < 0) return f;
  return [position, f = std::move(f)](const Tensors& arguments) {
    const auto moved = [&](const Tensors& x) {
      Tensors all = arguments;
      all[position] = x[0];
      return f(all);
    };
    const auto [value, slope] =
        flat_jvp(moved, {arguments[position]}, {ones_like(arguments[position])});
    return Tensors{value[0], slope.back()};
  };
}

Tensors kernel_in_tensors(const Node& node, const Tensors& operands, DType widest) {
  Shape shape;
  for (const Tensor& x : operands) shape = broadcast_for("kernel", shape, x.shape());
  Tensors arguments;
  Tensor has_nan = false;
  for (const Tensor& x : operands) {
    arguments.push_back(broadcast_to(astype(x, widest), shape));
    has_nan = has_nan || isnan(x);
  }
  const auto& partial = node.get<Partial>();
  const FlatFunction value = [&](const Tensors& x) { return Tensors{formula_of(node)(x)}; };
  const Tensors found = slope_in(partial.second, slope_in(partial.first, value))(arguments);
  return {astype(where(has_nan || isnan(found[0]), not_a_number, found.back()),
                 operands[0].dtype() == DType::float32 ? DType::float32 : widest)};
}

}  // namespace

Decomposition special_decomposition(const Node& node) {
  return formula_of(node) != nullptr ? kernel_in_tensors : nullptr;
}

}  // namespace credence::detail::hlo
