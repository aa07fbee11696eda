#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/catalogue.hpp>
#include <credence/distributions/detail/gamma_family.hpp>
#include <credence/distributions/detail/logarithms.hpp>
#include <credence/distributions/detail/probability.hpp>
#include <credence/distributions/kl_formulas.hpp>
#include <credence/distributions/kl_terms.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/special/functions.hpp>
#include <credence/tensor/special/saddle_point.hpp>

namespace credence::detail {
namespace {

using Arg = const Distribution&;
using std::numbers::egamma;

// One parameter of both distributions.
std::pair<Tensor, Tensor> both(Arg p, Arg q, std::string_view name) {
  return {p.parameter(name), q.parameter(name)};
}

// The first's parameter over the second's.
Ratio ratio_of(Arg p, Arg q, std::string_view name) {
  return Ratio::of(p.parameter(name), q.parameter(name));
}

Tensor between_normals(const Tensor& shift, const Tensor& scale, const Tensor& other) {
  return 0.5 * (square(shift / other) + Ratio::of(scale, other).squared_gap());
}

// Independent gammas are their sum and a Dirichlet, so their divergences add.
Tensor between_dirichlets(const Tensor& a, const Tensor& b) {
  const Tensor first = sum(a, -1);
  const Tensor second = sum(b, -1);
  const Tensor step = sum(b - a, -1);
  const Ratio rates{expand_dims(second / first, -1), expand_dims(step / first, -1)};
  return sum(between_gammas(a, b, b - a, rates), -1) - gamma_rest_gap(first, second, step);
}

// From a standard Gumbel to one whose scale is 1 / `ratio`, and whose location is `shift` of its
// own scales lower.
Tensor between_gumbels(const Ratio& ratio, const Tensor& shift) {
  const Tensor scales = between_gammas(1, ratio.value, ratio.excess, {1, 0});
  const Tensor log_factorial =
      where(abs(ratio.excess) < 0.5, scales - egamma * ratio.excess + ratio.log(),
            lgamma(1 + ratio.value));
  return scales + exponential_gap(log_factorial - shift);
}

Tensor between_trials(Arg p, Arg q) {
  const Probability a(p);
  const Probability b(q);
  Tensor of_success = b.log_success() - a.log_success();
  Tensor of_failure = b.log_failure() - a.log_failure();
  if (a.from_logits() && b.from_logits()) {
    const Tensor step = b.logits() - a.logits();
    of_success = where(abs(step) < 1, -log1p(a.failure() * expm1(-step)), of_success);
    of_failure = where(abs(step) < 1, -log1p(a.success() * expm1(step)), of_failure);
  } else if (!a.from_logits() && !b.from_logits()) {
    const Tensor step = b.success() - a.success();
    of_success = log_ratio(b.success(), a.success(), step);
    of_failure = log_ratio(b.failure(), a.failure(), -step);
  }
  const double edge = a.from_logits() ? 0 : -infinity;
  return between_masses(a.success(), b.success(), of_success, edge) +
         between_masses(a.failure(), b.failure(), of_failure, edge);
}

// log(q / p) for each class.
Tensor class_changes(Arg p, Arg q) {
  const ClassWeights a(p);
  const ClassWeights b(q);
  if (!a.from_logits() && !b.from_logits()) {
    return log_ratio(b.probs(), a.probs(), b.probs() - a.probs());
  }
  Tensor direct = b.log_probs() - a.log_probs();
  if (a.from_logits() != b.from_logits()) return direct;
  // Logits count only up to a constant, so they are measured from the likeliest class.
  const auto [from, to] = both(p, q, "logits");
  const Tensor is_top = from == max(from, -1, {.keepdims = true});
  const Tensor centre =
      max(where(is_top, stop_gradient(to - from), -infinity), -1, {.keepdims = true});
  const Tensor steps = where(from == -infinity && to == from, 0, (to - from) - centre);
  const Tensor growth = sum(a.probs() * expm1(steps), -1, {.keepdims = true});
  return where(abs(growth) < 0.5 && isfinite(steps), steps - log1p(growth), direct);
}

Tensor between_classes(Arg p, Arg q) {
  const ClassWeights a(p);
  const ClassWeights b(q);
  if (a.count() != b.count()) {
    fail<ShapeError>("kl_divergence: the two have {} and {} classes.", a.count(), b.count());
  }
  return sum(between_masses(a.probs(), b.probs(), class_changes(p, q), log_of_zero(a.probs())),
             -1) +
         (unconstrained_sum_term(1, a.probs()) - unconstrained_sum_term(1, b.probs()));
}

Tensor of_poissons(const Poisson& p, const Poisson& q) {
  const bool as_rates = p.has_parameter("rate") && q.has_parameter("rate");
  const Tensor change =
      as_rates ? log_ratio(q.rate(), p.rate(), q.rate() - p.rate()) : q.log_rate() - p.log_rate();
  return between_masses(p.rate(), q.rate(), change, log_of_zero(p.rate()));
}

Tensor same_count(Arg p, Arg q) {
  const auto [n, m] = both(p, q, "total_count");
  check(n == m, m, "kl_divergence: the second total_count", "must equal the first.");
  return n;
}

// `gap` is 1 less the cosine of the angle between the means.
Tensor between_directions(Arg p, Arg q, const Tensor& order, const Tensor& gap) {
  const auto [a, b] = both(p, q, "concentration");
  const Tensor mean_cosine = a / 2 * exp(log_bessel(order + 1, a) - log_bessel(order, a));
  return log_bessel_gap(order, a, b) + mean_cosine * b * gap;
}

Tensor of_normals(Arg p, Arg q) {
  const auto [scale, other] = both(p, q, "scale");
  return between_normals(p.parameter("loc") - q.parameter("loc"), scale, other);
}

Tensor of_chi_squares(Arg p, Arg q) {
  const auto [n, m] = both(p, q, "df");
  return between_gammas(n / 2, m / 2, (m - n) / 2, {1, 0});
}

// Exponential counts as a gamma of shape 1.
Tensor of_gammas(Arg p, Arg q) {
  const auto shape = [](Arg d) {
    return d.has_parameter("concentration") ? d.parameter("concentration") : Tensor(1.0);
  };
  return between_gammas(shape(p), shape(q), shape(q) - shape(p), ratio_of(q, p, "rate"));
}

Tensor of_cauchys(Arg p, Arg q) {
  const auto [s, t] = both(p, q, "scale");
  const Tensor unit = 2 * sqrt(s) * sqrt(t);
  return log1p(square((s - t) / unit) + square((p.mode() - q.mode()) / unit));
}

// A normal's log density is quadratic, so the way to it leads through the normal with the same two
// moments, which lies `negentropy` away.
Tensor through_moments(Arg p, Arg q, const Tensor& negentropy) {
  return negentropy + between_normals(p.mean() - q.mean(), p.stddev(), q.parameter("scale"));
}

Tensor to_normal(Arg p, Arg q) {
  return through_moments(p, q, (0.5 + half_log_two_pi) + log(p.stddev()) - p.entropy());
}

Tensor beta_to_normal(Arg p, Arg q) {
  const Tensor a = p.parameter("concentration1");
  const Tensor b = p.parameter("concentration0");
  const Tensor n = a + b;
  const Tensor negentropy = gamma_negentropy(a) + gamma_negentropy(b) - gamma_negentropy(n) -
                            0.5 * log1p(1 / n) - digamma_deficit(n);
  return where(n < 10, to_normal(p, q), through_moments(p, q, negentropy));
}

// Where little is cut off, this adds what the cuts change to the divergence without them.
Tensor truncated_to_normal(Arg p, Arg q) {
  const auto [loc, other_loc] = both(p, q, "loc");
  const auto [scale, other] = both(p, q, "scale");
  const auto standardized = [&](const char* name) {
    return clip((p.parameter(name) - p.parameter("loc")) / p.parameter("scale"), -40, 40);
  };
  const auto density = [](const Tensor& z) { return exp(-0.5 * square(z) - half_log_two_pi); };
  const Tensor low = standardized("low");
  const Tensor high = standardized("high");
  const Tensor cut = ndtr(low) + ndtr(-high);
  const Ratio ratio = Ratio::of(scale, other);
  const Tensor moments = ratio.value * (loc - other_loc) / other * (density(low) - density(high)) +
                         0.5 * ratio.squared().excess * (low * density(low) - high * density(high));
  return where(cut < 0.1,
               between_normals(loc - other_loc, scale, other) - log1p(-cut) + moments / (1 - cut),
               to_normal(p, q));
}

// The second Cholesky factor's inverse times the first.
struct FactorRatio {
  FactorRatio(const Tensor& first, const Tensor& second)
      : scales(Ratio::of(diagonal(first), diagonal(second))) {
    // A column that is near its counterpart is solved for as their difference.
    const Tensor is_close = expand_dims(abs(scales.excess) < 0.25, -2);
    const Tensor ratio = solve_triangular(second, tril(first - where(is_close, second, 0)));
    below = sum(square(tril(ratio, -1)), {-2, -1});
  }

  Ratio scales;  // of the diagonal
  Tensor below;  // the sum of the squares below it
};

Tensor of_multivariate_normals(const MultivariateNormalBase& p, const MultivariateNormalBase& q) {
  const Tensor other = q.exact_scale_tril();
  const FactorRatio ratio(p.exact_scale_tril(), other);
  const Tensor shift = solve_vectors(other, p.mean() - q.mean());
  return 0.5 * (sum(square(shift) + ratio.scales.squared_gap(), -1) + ratio.below);
}

Tensor of_wisharts(Arg p, Arg q) {
  const Tensor n = expand_dims(p.parameter("df"), -1);
  const Tensor m = expand_dims(q.parameter("df"), -1);
  const FactorRatio ratio(p.parameter("scale_tril"), q.parameter("scale_tril"));
  const Tensor rows = astype(arange(p.event_shape()[0]), ratio.below.dtype());
  const Tensor gammas =
      between_gammas((n - rows) / 2, (m - rows) / 2, (m - n) / 2, ratio.scales.squared());
  return sum(gammas + rows / 2 * ratio.scales.squared_gap(), -1) +
         p.parameter("df") / 2 * ratio.below;
}

class Formulas {
 public:
  template <class P, class Q = P, class F>
  void add(F formula) {
    // A few formulas subtract terms, and rounding may then leave them just below 0.
    const auto bounded = [formula](const P& p, const Q& q) { return at_least_zero(formula(p, q)); };
    table_.emplace(KlTable::key_type(typeid(P), typeid(Q)), erase_types<P, Q>(bounded));
  }

  KlTable take() { return std::move(table_); }

 private:
  KlTable table_;
};

void add_scalar_families(Formulas& f) {
  f.add<Normal>(of_normals);
  f.add<LogNormal>(of_normals);
  f.add<LogitNormal>(of_normals);
  f.add<HalfNormal>(
      [](Arg p, Arg q) { return between_normals(0, p.parameter("scale"), q.parameter("scale")); });
  f.add<Rayleigh>([](Arg p, Arg q) { return ratio_of(p, q, "scale").squared_gap(); });
  f.add<Exponential>(of_gammas);
  f.add<Exponential, Gamma>(of_gammas);
  f.add<Gamma, Exponential>(of_gammas);
  f.add<Gamma>(of_gammas);
  f.add<Chi>(of_chi_squares);
  f.add<Chi2>(of_chi_squares);
  f.add<InverseGamma>([](Arg p, Arg q) {
    const auto [a, b] = both(p, q, "concentration");
    return between_gammas(a, b, b - a, ratio_of(q, p, "scale"));
  });
  f.add<Beta>([](Arg p, Arg q) {
    const auto pair = [](Arg d) {
      return concatenate_last({expand_dims(d.parameter("concentration1"), -1),
                               expand_dims(d.parameter("concentration0"), -1)});
    };
    return between_dirichlets(pair(p), pair(q));
  });
  f.add<Cauchy>(of_cauchys);
  f.add<HalfCauchy>(of_cauchys);
  f.add<Laplace>([](Arg p, Arg q) {
    const auto [s, t] = both(p, q, "scale");
    const Tensor distance = abs(p.parameter("loc") - q.parameter("loc")) / s;
    return Ratio::of(s, t).gap() + s / t * exponential_gap(-distance);
  });
  f.add<Gumbel>([](Arg p, Arg q) {
    return between_gumbels(ratio_of(p, q, "scale"),
                           (p.parameter("loc") - q.parameter("loc")) / q.parameter("scale"));
  });
  f.add<Weibull>([](Arg p, Arg q) {
    return between_gumbels(ratio_of(q, p, "concentration"),
                           q.parameter("concentration") * ratio_of(q, p, "scale").log());
  });
  f.add<Pareto>([](Arg p, Arg q) {
    const auto [s, t] = both(p, q, "scale");
    return where(s < t, infinity,
                 ratio_of(q, p, "concentration").gap() +
                     q.parameter("concentration") * Ratio::of(s, t).log());
  });
  f.add<Uniform>([](Arg p, Arg q) {
    const auto [low, other_low] = both(p, q, "low");
    const auto [high, other_high] = both(p, q, "high");
    return where(low < other_low || high > other_high, infinity,
                 log1p(((other_high - high) + (low - other_low)) / (high - low)));
  });
  f.add<VonMises>([](Arg p, Arg q) {
    return between_directions(p, q, 0,
                              2 * square(sin((p.parameter("loc") - q.parameter("loc")) / 2)));
  });
  f.add<Beta, Normal>(beta_to_normal);
  f.add<Exponential, Normal>(to_normal);
  f.add<Gamma, Normal>([](Arg p, Arg q) {
    return through_moments(p, q, gamma_negentropy(p.parameter("concentration")));
  });
  f.add<Gumbel, Normal>(to_normal);
  f.add<HalfNormal, Normal>(to_normal);
  f.add<Laplace, Normal>(to_normal);
  f.add<Logistic, Normal>(to_normal);
  f.add<TruncatedNormal, Normal>(truncated_to_normal);
  f.add<Uniform, Normal>(to_normal);
}

void add_discrete_families(Formulas& f) {
  f.add<Bernoulli>(between_trials);
  f.add<Binomial>(
      [](Arg p, Arg q) { return tangent_times(same_count(p, q), between_trials(p, q)); });
  f.add<Geometric>([](Arg p, Arg q) { return between_trials(p, q) / Probability(p).success(); });
  f.add<Poisson>(of_poissons);
  f.add<Categorical>(between_classes);
  f.add<OneHotCategorical>(between_classes);
  f.add<Multinomial>(
      [](Arg p, Arg q) { return tangent_times(same_count(p, q), between_classes(p, q)); });
}

void add_vector_families(Formulas& f) {
  f.add<Dirichlet>([](Arg p, Arg q) {
    return between_dirichlets(p.parameter("concentration"), q.parameter("concentration"));
  });
  f.add<MultivariateNormalBase>(of_multivariate_normals);
  f.add<MultivariateNormalDiag>([](Arg p, Arg q) {
    const auto [scale, other] = both(p, q, "scale_diag");
    return sum(between_normals(p.parameter("loc") - q.parameter("loc"), scale, other), -1);
  });
  f.add<VonMisesFisher>([](Arg p, Arg q) {
    const auto [a, b] = both(p, q, "mean_direction");
    return between_directions(p, q, Tensor(a.shape(-1)) / 2 - 1, 0.5 * sum(square(a - b), -1));
  });
  f.add<Wishart>(of_wisharts);
}

}  // namespace

KlTable closed_form_divergences() {
  Formulas formulas;
  add_scalar_families(formulas);
  add_discrete_families(formulas);
  add_vector_families(formulas);
  return formulas.take();
}

}  // namespace credence::detail
