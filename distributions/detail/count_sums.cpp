#include <credence/distributions/detail/count_sums.hpp>
#include <credence/distributions/detail/summation.hpp>
#include <credence/tensor/special/kernel_function.hpp>
#include <credence/tensor/special/saddle_point.hpp>
#include <credence/tensor/special/tails.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace scalar {
namespace {

// Beyond this range a count with geometric tails or lighter has less than exp(-50) of its mass.
CountRange unbounded_range(double mean, double dispersion) {
  return {0, floor(mean + (50 * (sqrt(mean * dispersion) + dispersion))), mean};
}

template <class T>
struct BetaBinomialMass {
  T n, a, b;

  CountRange range() const { return {0, value_of(n), value_of(n * a / (a + b))}; }
  T operator()(const T& k) const {
    return polya_term<T>(k, n, a, a + b) + polya_term<T>(n - k, n, b, a + b) +
           polya_normalizer<T>(n, a + b);
  }
};

template <class T>
struct HypergeometricMass {
  T population, successes, draws;

  CountRange range() const {
    return {std::max(0.0, value_of(draws + successes - population)),
            value_of(std::min(draws, successes)), value_of(draws * successes / population)};
  }
  // Binomial masses with any one probability give this ratio of binomial coefficients.
  T operator()(const T& k) const {
    const T p = draws / population;
    const T q = (population - draws) / population;
    return log_binomial<T>(k, successes - k, p, q) +
           log_binomial<T>(draws - k, (population - successes - draws) + k, p, q) -
           log_binomial<T>(draws, population - draws, p, q);
  }
};

template <template <class> class Mass>
constexpr KernelFunction tail_kernel(const char* name) {
  return kernel_function<5>(name, []<class T>(T a, T b, T c, T k, T upper) -> T {
    const Mass<T> mass{a, b, c};
    if (k < mass.range().low || k >= mass.range().high) return not_a_number;
    return log_tail_sum(mass.range(), value_of(k), upper != 0, mass);
  });
}

template <template <class> class Mass>
constexpr KernelFunction entropy_kernel(const char* name) {
  return kernel_function<3>(name, []<class T>(T a, T b, T c) {
    const Mass<T> mass{a, b, c};
    return entropy_sum(mass.range(), mass);
  });
}

constexpr KernelFunction poisson_kernel =
    kernel_function<1>("poisson_entropy", []<class T>(T rate) {
      return entropy_sum(unbounded_range(value_of(rate), 1),
                         [&](T k) { return log_poisson(k, rate); });
    });

constexpr KernelFunction binomial_kernel =
    kernel_function<3>("binomial_entropy", []<class T>(T n, T p, T q) {
      return entropy_sum({0, value_of(n), value_of(n * p)},
                         [&](T k) { return log_binomial<T>(k, n - k, p, q); });
    });

constexpr KernelFunction negative_binomial_kernel =
    kernel_function<3>("negative_binomial_entropy", []<class T>(T r, T p, T q) {
      return entropy_sum(unbounded_range(value_of(r * p / q), value_of(1 / q)),
                         [&](T k) { return log_negative_binomial(k, r, p, q); });
    });

constexpr KernelFunction beta_binomial_tail =
    tail_kernel<BetaBinomialMass>("log_beta_binomial_tail");
constexpr KernelFunction beta_binomial_sum =
    entropy_kernel<BetaBinomialMass>("beta_binomial_entropy");
constexpr KernelFunction hypergeometric_tail =
    tail_kernel<HypergeometricMass>("log_hypergeometric_tail");
constexpr KernelFunction hypergeometric_sum =
    entropy_kernel<HypergeometricMass>("hypergeometric_entropy");

}  // namespace
}  // namespace scalar

namespace {

// A tail by its `kernel`, whose first `arguments` are the count's parameters. Near 0, traced code
// adds up the masses instead.
Tensor log_count_tail(const KernelFunction& kernel, const Tensors& arguments, const Tensor& k,
                      bool upper, const std::function<Tensor(const Tensor&)>& log_mass) {
  const auto exact = [&](const Tensor& at) {
    return apply_kernel(kernel, {arguments[0], arguments[1], arguments[2], at, upper});
  };
  const std::optional<int> count = few_terms(k + 1);
  if (!count || std::ranges::all_of(arguments, is_concrete)) return exact(k);
  Tensors masses;
  for (int i = 0; i < *count; ++i) masses.push_back(log_mass(full({}, i, k.dtype())));
  return tail_from_sum(log_total(masses), upper,
                       [&](const Tensor& needed) { return exact(where(needed, k, not_a_number)); });
}

}  // namespace

Tensor poisson_entropy(const Tensor& rate) { return apply_kernel(scalar::poisson_kernel, {rate}); }

Tensor binomial_entropy(const Tensor& n, const Tensor& p, const Tensor& q) {
  return apply_kernel(scalar::binomial_kernel, {n, where(p < q, p, q), where(p < q, q, p)});
}

Tensor negative_binomial_entropy(const Tensor& r, const Tensor& p, const Tensor& q) {
  return apply_kernel(scalar::negative_binomial_kernel, {r, p, q});
}

Tensor log_beta_binomial(const Tensor& n, const Tensor& a, const Tensor& b, const Tensor& k) {
  return scalar::BetaBinomialMass<Tensor>{n, a, b}(k);
}

Tensor log_beta_binomial_tail(const Tensor& n, const Tensor& a, const Tensor& b, const Tensor& k,
                              bool upper) {
  return log_count_tail(scalar::beta_binomial_tail, {n, a, b}, k, upper,
                        [&](const Tensor& i) { return log_beta_binomial(n, a, b, i); });
}

Tensor beta_binomial_entropy(const Tensor& n, const Tensor& a, const Tensor& b) {
  return apply_kernel(scalar::beta_binomial_sum, {n, a, b});
}

Tensor log_hypergeometric(const Tensor& population, const Tensor& successes, const Tensor& draws,
                          const Tensor& k) {
  return scalar::HypergeometricMass<Tensor>{population, successes, draws}(k);
}

Tensor log_hypergeometric_tail(const Tensor& population, const Tensor& successes,
                               const Tensor& draws, const Tensor& k, bool upper) {
  const auto log_mass = [&](const Tensor& i) {
    return where(i < draws + successes - population, -infinity,
                 log_hypergeometric(population, successes, draws, i));
  };
  return log_count_tail(scalar::hypergeometric_tail, {population, successes, draws}, k, upper,
                        log_mass);
}

Tensor hypergeometric_entropy(const Tensor& population, const Tensor& successes,
                              const Tensor& draws) {
  return apply_kernel(scalar::hypergeometric_sum, {population, successes, draws});
}

}  // namespace credence::detail
