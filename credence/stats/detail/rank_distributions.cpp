#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <credence/stats/detail/rank_distributions.hpp>
#include <numeric>

namespace credence::detail {
namespace {

// For a symmetric distribution on 0 to `top`. `masses(k)` gives the chances of 0 to k.
template <class Masses>
Tails symmetric_tails(double observed, std::int64_t top, const Masses& masses) {
  const double near = std::min(observed, top - observed);
  const Values chances = masses(static_cast<std::int64_t>(std::ceil(near)));
  const auto below = [&](double stop) {
    return std::accumulate(chances.begin(), chances.begin() + static_cast<std::int64_t>(stop), 0.0);
  };
  const Tails tails{below(std::ceil(near) + 1), 1 - below(std::floor(near))};
  return near == observed ? tails : tails.mirrored();
}

}  // namespace

// The coefficients of the Gaussian binomial. Its product formula cancels, so it is run in integers.
Tails rank_sum_tails(double u, std::int64_t m, std::int64_t n) {
  using boost::multiprecision::cpp_int;
  if (m > n) std::swap(m, n);
  return symmetric_tails(u, m * n, [&](std::int64_t last) {
    if (m > 8) {
      require_feasible("mann_whitney",
                       1.0 * m * last * (16 + (m * std::log2(1.0 + (1.0 * n / m)) / 16)));
    }
    std::vector<cpp_int> ways(last + 1);
    ways[0] = 1;
    cpp_int total = 1;
    for (std::int64_t i = 1; i <= m; ++i) {
      for (std::int64_t k = last; k >= n + i; --k) ways[k] -= ways[k - n - i];
      for (std::int64_t k = i; k <= last; ++k) ways[k] += ways[k - i];
      total *= n + i;
      total /= i;
    }
    const auto divisor = total.convert_to<long double>();
    Values chances;
    for (const cpp_int& count : ways) {
      chances.push_back(static_cast<double>(count.convert_to<long double>() / divisor));
    }
    return chances;
  });
}

Tails signed_rank_tails(double sum, const Values& ranks) {
  const auto n = std::ssize(ranks);
  return symmetric_tails(2 * sum, n * (n + 1), [&](std::int64_t last) {
    require_feasible("wilcoxon", 1.0 * n * last);
    Values chances(last + 1);
    chances[0] = 1;
    for (const double rank : ranks) {
      const auto shift = static_cast<std::int64_t>(2 * rank);
      for (std::int64_t k = last; k >= 0; --k) {
        chances[k] = 0.5 * (chances[k] + (k >= shift ? chances[k - shift] : 0));
      }
    }
    return chances;
  });
}

Tails inversion_tails(std::int64_t inversions, std::int64_t n) {
  return symmetric_tails(inversions, n * (n - 1) / 2, [&](std::int64_t last) {
    require_feasible("kendall", 4.0 * n * last);
    Values chances(last + 1);
    chances[0] = 1;
    // The j-th value adds from 0 to j - 1 inversions, each with the same chance.
    for (std::int64_t j = 2; j <= n; ++j) {
      std::partial_sum(chances.begin(), chances.end(), chances.begin());
      for (std::int64_t k = last; k >= 0; --k) {
        chances[k] = (chances[k] - (k >= j ? chances[k - j] : 0)) / j;
      }
    }
    return chances;
  });
}

}  // namespace credence::detail
