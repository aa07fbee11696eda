#include <credence/autodiff/control/control_flow.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/detail/classes.hpp>
#include <credence/distributions/detail/count_draws.hpp>
#include <credence/distributions/detail/rejection.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/saddle_point.hpp>
#include <numbers>

namespace credence::detail {
namespace {

// Below this mean, counting up is quick, and the rejection methods do not hold.
constexpr double small_mean = 10;

// Inverts the cdf by adding up the masses from 0; `ratio(k)` is mass(k) / mass(k - 1).
Tensor count_upwards(const Key& key, const Tensor& first_mass,
                     const std::function<Tensor(const Tensor&)>& ratio) {
  constexpr int most_steps = 100;  // the mass beyond is below 1e-60
  struct State {
    Tensor k, mass, left, count;
    auto fields() { return std::tie(k, mass, left, count); }
  };
  // A pass over many elements costs more in loads and stores than in arithmetic.
  const int steps_in_pass = first_mass.ndim() == 0 ? 1 : 6;
  const auto step = [&](State s) {
    for (int i = 0; i < steps_in_pass; ++i) {
      const Tensor mass = s.mass * ratio(s.k + 1);
      s = {s.k + 1, mass, s.left - mass, s.count + (s.left > 0 && mass > 0)};
    }
    return s;
  };
  const auto unfinished = [](const State& s) { return s.k < most_steps && any(s.left > 0); };
  const Tensor left = random_uniform(key, first_mass.shape()) - first_mass;
  return while_loop(unfinished, step, State{zeros({}), first_mass, left, zeros_like(left)}).count;
}

// Hörmann (1993), "The transformed rejection method for generating Poisson random variables".
Tensor large_poisson_draws(const Key& key, const Tensor& rate, const Shape& shape) {
  const Tensor b = 0.931 + 2.53 * sqrt(rate);
  const Tensor a = -0.059 + 0.02483 * b;
  const Tensor inverse_alpha = 1.1239 + 1.1328 / (b - 3.4);
  return first_accepted(key, shape, [&](const Key& attempt) -> Proposal {
    const auto [first, second] = attempt.split();
    const Tensor u = random_uniform(first, shape) - 0.5;
    const Tensor margin = 0.5 - abs(u);
    const Tensor k = floor((2 * a / margin + b) * u + rate + 0.43);
    const Tensor v = random_uniform(second, shape);
    const Tensor height = v * inverse_alpha / (a / square(margin) + b);
    // The mass is slowest to compute at the far proposals, which need none.
    const Tensor is_possible = k >= 0 && (margin >= 0.013 || v <= margin);
    return {k, is_possible && log(height) <= log_poisson(where(is_possible, k, rate), rate)};
  });
}

// The successes in `count` trials, whose chances of success and failure are in this ratio.
Tensor split_trials(const Key& key, const Tensor& count, const Tensor& successes,
                    const Tensor& failures, const Shape& shape) {
  const Tensor total = where(successes + failures == 0, 1, successes + failures);
  return binomial_draws(key, count, successes / total, failures / total, shape);
}

// Neighbouring classes are merged, and then split the trials that fall to the pair. That is log K
// rounds of binomial draws.
Tensor multinomial_by_pairs(const Key& key, const Tensor& count, const Tensor& probs,
                            const Shape& batch) {
  const std::int64_t size = probs.shape(-1);
  if (size == 1) return expand_dims(broadcast_to(count, batch), -1);
  const Tensor even = pad(probs, 0, size % 2, {.axis = -1});
  const Tensor first = slice(even, 0, even.shape(-1), {.axis = -1, .step = 2});
  const Tensor second = slice(even, 1, even.shape(-1), {.axis = -1, .step = 2});
  const auto [own, further] = key.split();
  const Tensor pairs = multinomial_by_pairs(further, count, first + second, batch);
  const Tensor taken = split_trials(own, pairs, first, second, pairs.shape());
  const Tensor both = reshape(stack({taken, pairs - taken}, -1), batch + even.shape().last(1));
  return slice(both, 0, size, {.axis = -1});
}

}  // namespace

Tensor detached_float64(const Tensor& x) { return astype(stop_gradient(x), DType::float64); }

Tensor poisson_draws(const Key& key, const Tensor& rate, const Shape& shape) {
  const Tensor mean = detached_float64(rate);
  const Tensor is_small = mean < small_mean;
  const Tensor small = where(is_small, mean, 0);
  const auto [first, second] = key.split();
  const Tensor counted = if_any(is_small, shape, [&, own = first] {
    return count_upwards(own, broadcast_to(exp(-small), shape),
                         [&](const Tensor& k) { return small / k; });
  });
  const Tensor large = if_any(!is_small, shape, [&, own = second] {
    return large_poisson_draws(own, where(is_small || isinf(mean), small_mean, mean), shape);
  });
  return where(is_small, counted, where(isinf(mean), mean, large));
}

// Stadlober (1990), "The ratio of uniforms approach for generating discrete random variates".
Tensor log_concave_draws(const Key& key, const CountLaw& law, const Shape& shape) {
  using std::numbers::e;
  const Tensor width = std::sqrt(8 / e) * sqrt(law.variance + 0.5) + (3 - std::sqrt(12 / e));
  const Tensor top = law.log_mass(law.mode);
  return first_accepted(key, shape, [&](const Key& attempt) -> Proposal {
    const auto [first, second] = attempt.split();
    const Tensor u = random_uniform(first, shape);
    const Tensor k = floor(law.mean + 0.5 + width * (random_uniform(second, shape) - 0.5) / u);
    const Tensor is_possible = k >= law.low && k <= law.high;
    return {k, is_possible && 2 * log(u) <= law.log_mass(where(is_possible, k, law.mode)) - top};
  });
}

Tensor binomial_draws(const Key& key, const Tensor& count, const Tensor& p, const Tensor& q,
                      const Shape& shape) {
  const Tensor n = detached_float64(count);
  const Tensor rare = detached_float64(minimum(p, q));
  const Tensor is_small = n * rare < small_mean;
  const auto [first, second] = key.split();

  const Tensor few = where(is_small, n, 0);
  const Tensor counted =
      count_upwards(first, broadcast_to(exp(few * log1p(-rare)), shape),
                    [&](const Tensor& k) { return (few - k + 1) / k * (rare / (1 - rare)); });
  // Elements that were counted get a law that accepts often, so that they do not prolong the loop.
  const Tensor many = where(is_small, 1000, n);
  const Tensor share = where(is_small, 0.5, rare);
  const CountLaw law{0,
                     many,
                     many * share,
                     many * share * (1 - share),
                     floor((many + 1) * share),
                     [&](const Tensor& k) { return log_binomial(k, many - k, share, 1 - share); }};
  const Tensor rare_count = where(is_small, counted, log_concave_draws(second, law, shape));
  return where(p > q, n - rare_count, rare_count);
}

// Among few classes, each in turn takes a binomial share of the trials that are left.
Tensor multinomial_draws(const Key& key, const Tensor& count, const Tensor& probs,
                         const Shape& shape) {
  const Tensor own = detached_float64(probs);
  const Shape batch = shape.first(shape.ndim() - 1);
  if (shape[-1] >= shortest_search) {
    return multinomial_by_pairs(key, detached_float64(count), own, batch);
  }
  const Tensor later = pad(without_first(sums_from(own)), 0, 1, {.axis = -1});
  const auto step = [&](const Tensor& left, const std::tuple<Key, Tensor, Tensor>& row) {
    const auto& [each, mine, theirs] = row;
    const Tensor taken = split_trials(each, left, mine, theirs, batch);
    return std::pair(left - taken, taken);
  };
  const std::tuple rows(key.batch(shape[-1]), moveaxis(own, -1, 0), moveaxis(later, -1, 0));
  return moveaxis(scan(step, broadcast_to(detached_float64(count), batch), rows).outputs, 0, -1);
}

Tensor class_draws(const Key& key, const Tensor& log_probs, const Shape& shape) {
  const Tensor totals = cumsum(exp(detached_float64(log_probs)));
  const Tensor whole = squeeze(slice(totals, -1, totals.shape(-1), {.axis = -1}), -1);
  // Adding nothing times the total carries NaN in the weights over to the draws.
  return count_below(without_last(totals), random_uniform(key, shape) * whole) + 0 * whole;
}

}  // namespace credence::detail
