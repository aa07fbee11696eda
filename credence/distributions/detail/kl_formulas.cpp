#include <credence/bijectors/detail/triangles.hpp>
#include <credence/bijectors/detail/vectors.hpp>
#include <credence/distributions/catalogue.hpp>
#include <credence/distributions/detail/chance.hpp>
#include <credence/distributions/detail/kl_formulas.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/primitives.hpp>
#include <credence/tensor/detail/special/functions.hpp>
#include <credence/tensor/detail/special/saddle_point.hpp>

namespace credence::detail {
namespace {

using Arg = const Distribution&;
using std::numbers::egamma;

// One parameter of both distributions.
std::pair<Tensor, Tensor> both(Arg p, Arg q, std::string_view name) {
  return {p.parameter(name), q.parameter(name)};
}

// ratio - 1 - log(ratio).
Tensor ratio_gap(const Tensor& ratio) { return deviance<Tensor>(1, ratio, 1 - ratio); }

Tensor between_normals(const Tensor& shift, const Tensor& scale, const Tensor& other) {
  return 0.5 * (square(shift / other) + ratio_gap(square(scale / other)));
}

// From shape a to shape b, where the second rate is `ratio` times the first.
Tensor between_gammas(const Tensor& a, const Tensor& b, const Tensor& ratio) {
  return deviance(b, a * ratio, b - a * ratio) + (gamma_rest(b) - gamma_rest(a)) -
         (a - b) * digamma_deficit(a);
}

// Independent gammas are their sum and a Dirichlet, so their divergences add.
Tensor between_dirichlets(const Tensor& a, const Tensor& b) {
  const Tensor first = sum(a, -1);
  const Tensor second = sum(b, -1);
  return sum(between_gammas(a, b, expand_dims(second / first, -1)), -1) -
         between_gammas(first, second, second / first);
}

Tensor between_trials(Arg p, Arg q) {
  const Chance a(p);
  const Chance b(q);
  return tangent_times(a.success(), a.log_success() - b.log_success()) +
         tangent_times(a.failure(), a.log_failure() - b.log_failure());
}

Tensor between_classes(Arg p, Arg q) {
  const ClassWeights a(p);
  const ClassWeights b(q);
  if (a.count() != b.count()) {
    fail<ShapeError>("kl_divergence: the two have {} and {} classes.", a.count(), b.count());
  }
  return sum(where(a.probs() == 0, 0, a.probs() * (a.log_probs() - b.log_probs())), -1);
}

Tensor same_count(Arg p, Arg q) {
  const auto [n, m] = both(p, q, "total_count");
  check(n == m, m, "kl_divergence: the second total_count", "must equal the first.");
  return n;
}

// `gap` is 1 less the cosine of the angle between the means.
Tensor between_directions(Arg p, Arg q, const Tensor& order, const Tensor& gap) {
  const auto [a, b] = both(p, q, "concentration");
  const Tensor slope = log_bessel_slope(order, a);
  return log_bessel(order, b) - log_bessel(order, a) + slope * (a - b) + (1 + slope) * b * gap;
}

Tensor of_normals(Arg p, Arg q) {
  const auto [scale, other] = both(p, q, "scale");
  return between_normals(p.parameter("loc") - q.parameter("loc"), scale, other);
}

Tensor of_chi_squares(Arg p, Arg q) {
  return between_gammas(p.parameter("df") / 2, q.parameter("df") / 2, 1);
}

// Exponential counts as a gamma of shape 1.
Tensor of_gammas(Arg p, Arg q) {
  const auto shape = [](Arg d) {
    return d.has_parameter("concentration") ? d.parameter("concentration") : Tensor(1.0);
  };
  return between_gammas(shape(p), shape(q), q.parameter("rate") / p.parameter("rate"));
}

Tensor of_cauchys(Arg p, Arg q) {
  const auto [s, t] = both(p, q, "scale");
  return log1p((square(s - t) + square(p.mode() - q.mode())) / (4 * s * t));
}

// A normal's log density is quadratic, so two moments settle the cross-entropy.
Tensor to_normal(Arg p, Arg q) {
  return -p.entropy() - q.log_prob_inside(p.mean()) + 0.5 * p.variance() / q.variance();
}

Tensor of_multivariate_normals(const MultivariateNormalBase& p, const MultivariateNormalBase& q) {
  const Tensor other = q.scale_tril();
  const Tensor ratio = solve_triangular(other, p.scale_tril());
  const Tensor shift = solve_vectors(other, p.mean() - q.mean());
  return 0.5 * (sum(square(shift) + ratio_gap(square(diagonal(ratio))), -1) +
                sum(square(tril(ratio, -1)), {-2, -1}));
}

Tensor of_wisharts(Arg p, Arg q) {
  const auto [n, m] = both(p, q, "df");
  const Tensor ratio = solve_triangular(q.parameter("scale_tril"), tril(p.parameter("scale_tril")));
  const Tensor rows = astype(arange(ratio.shape(-1)), ratio.dtype());
  const Tensor squares = square(diagonal(ratio));
  const Tensor gammas =
      between_gammas((expand_dims(n, -1) - rows) / 2, (expand_dims(m, -1) - rows) / 2, squares);
  return sum(gammas + rows / 2 * ratio_gap(squares), -1) +
         n / 2 * sum(square(tril(ratio, -1)), {-2, -1});
}

class Formulas {
 public:
  template <class P, class Q = P, class F>
  void add(F formula) {
    table_.emplace(KlTable::key_type(typeid(P), typeid(Q)), erase_types<P, Q>(formula));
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
  f.add<Rayleigh>(
      [](Arg p, Arg q) { return ratio_gap(square(p.parameter("scale") / q.parameter("scale"))); });
  f.add<Exponential>(of_gammas);
  f.add<Exponential, Gamma>(of_gammas);
  f.add<Gamma, Exponential>(of_gammas);
  f.add<Gamma>(of_gammas);
  f.add<Chi>(of_chi_squares);
  f.add<Chi2>(of_chi_squares);
  f.add<InverseGamma>([](Arg p, Arg q) {
    const auto [a, b] = both(p, q, "concentration");
    return between_gammas(a, b, q.parameter("scale") / p.parameter("scale"));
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
    return ratio_gap(s / t) + s / t * (distance + expm1(-distance));
  });
  f.add<Gumbel>([](Arg p, Arg q) {
    const auto [s, t] = both(p, q, "scale");
    const Tensor shift = (p.parameter("loc") - q.parameter("loc")) / t;
    return log(t / s) + egamma * (s / t - 1) + expm1(lgamma(1 + s / t) - shift) + shift;
  });
  f.add<Weibull>([](Arg p, Arg q) {
    const auto [a, b] = both(p, q, "concentration");
    const Tensor shift = b * log(q.parameter("scale") / p.parameter("scale"));
    return log(a / b) + egamma * (b / a - 1) + expm1(lgamma(1 + b / a) - shift) + shift;
  });
  f.add<Pareto>([](Arg p, Arg q) {
    const auto [a, b] = both(p, q, "concentration");
    const auto [s, t] = both(p, q, "scale");
    return where(s < t, infinity, ratio_gap(b / a) + b * log(s / t));
  });
  f.add<Uniform>([](Arg p, Arg q) {
    const auto [low, other_low] = both(p, q, "low");
    const auto [high, other_high] = both(p, q, "high");
    return where(low < other_low || high > other_high, infinity,
                 log((other_high - other_low) / (high - low)));
  });
  f.add<VonMises>([](Arg p, Arg q) {
    return between_directions(p, q, 0,
                              2 * square(sin((p.parameter("loc") - q.parameter("loc")) / 2)));
  });
  f.add<Beta, Normal>(to_normal);
  f.add<Exponential, Normal>(to_normal);
  f.add<Gamma, Normal>(to_normal);
  f.add<Gumbel, Normal>(to_normal);
  f.add<HalfNormal, Normal>(to_normal);
  f.add<Laplace, Normal>(to_normal);
  f.add<Logistic, Normal>(to_normal);
  f.add<TruncatedNormal, Normal>(to_normal);
  f.add<Uniform, Normal>(to_normal);
}

void add_discrete_families(Formulas& f) {
  f.add<Bernoulli>(between_trials);
  f.add<Binomial>(
      [](Arg p, Arg q) { return tangent_times(same_count(p, q), between_trials(p, q)); });
  f.add<Geometric>([](Arg p, Arg q) { return between_trials(p, q) / Chance(p).success(); });
  f.add<Poisson>([](const Poisson& p, const Poisson& q) {
    return deviance(p.rate(), q.rate(), p.rate() - q.rate());
  });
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
  f.add<Independent>([](const Independent& p, const Independent& q) {
    const int ndims = p.event_shape().ndim() - p.distribution().event_shape().ndim();
    return sum(kl_divergence(p.distribution(), q.distribution()), Axes::last(ndims));
  });
  f.add<Sample>([](const Sample& p, const Sample& q) {
    return p.sample_shape().element_count() * kl_divergence(p.distribution(), q.distribution());
  });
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
