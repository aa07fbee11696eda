#include <algorithm>
#include <cmath>
#include <credence/stats/detail/rank_distributions.hpp>
#include <credence/stats/ranks.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/lists.hpp>
#include <numeric>

namespace credence::stats {

using detail::Ranking;
using detail::Tails;
using detail::Values;

namespace {

TestResult signed_rank_test(const Values& gaps, const WilcoxonOptions& options) {
  Values signed_gaps = gaps;
  std::erase(signed_gaps, 0.0);
  if (signed_gaps.empty()) {
    detail::fail<ValueError>(
        "wilcoxon: the differences are constant, at 0, so the test is undefined.");
  }
  Values sizes = signed_gaps;
  for (double& size : sizes) size = std::abs(size);
  const Ranking ranking = detail::rank_values(sizes);
  const auto n = static_cast<double>(sizes.size());
  double positive = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    positive += signed_gaps[i] > 0 ? ranking.ranks[i] : 0;
  }
  const double total = n * (n + 1) / 2;
  const bool is_plain = ranking.ties.empty() && sizes.size() == gaps.size();
  const bool exact =
      detail::wants_exact("wilcoxon", options.method, gaps.size() <= (is_plain ? 50U : 13U));
  const double variance = (total * ((2 * n) + 1) / 12) - (ranking.tie_term() / 48);
  const Tails tails = exact ? detail::signed_rank_tails(positive, ranking.ranks)
                            : detail::normal_tails(positive - (total / 2), std::sqrt(variance),
                                                   options.correction ? 0.5 : 0);
  const bool two_sided = options.alternative == Alternative::two_sided;
  return {"wilcoxon", two_sided ? std::min(positive, total - positive) : positive,
          tails.p_value(options.alternative), detail::method_used(exact)};
}

}  // namespace

TestResult mann_whitney(const Tensor& x, const Tensor& y, MannWhitneyOptions options) {
  const char* name = "mann_whitney";
  const Values first = detail::sample_values(name, "x", x, {1, true});
  const Values pooled = detail::joined(first, detail::sample_values(name, "y", y, {1, true}));
  detail::require_variation(name, "the pooled sample", pooled);
  const Ranking ranking = detail::rank_values(pooled);
  const std::int64_t m = x.size();
  const std::int64_t n = y.size();
  const double u =
      std::accumulate(ranking.ranks.begin(), ranking.ranks.begin() + m, -0.5 * m * (m + 1));
  const bool exact =
      detail::wants_exact(name, options.method, ranking.ties.empty() && std::min(m, n) <= 8);
  const double pairs = 1.0 * m * n;
  const auto all = static_cast<double>(m + n);
  const double variance = pairs / 12 * (all + 1 - (ranking.tie_term() / (all * (all - 1))));
  const Tails tails = exact ? detail::rank_sum_tails(u, m, n)
                            : detail::normal_tails(u - (pairs / 2), std::sqrt(variance),
                                                   options.correction ? 0.5 : 0);
  return {.test = name,
          .statistic = u,
          .p_value = tails.p_value(options.alternative),
          .method = detail::method_used(exact),
          .estimate = u / pairs};
}

TestResult wilcoxon(const Tensor& x, const Tensor& y, WilcoxonOptions options) {
  auto [gaps, second] = detail::paired_values("wilcoxon", x, y);
  std::ranges::transform(gaps, second, gaps.begin(), std::minus());
  return signed_rank_test(gaps, options);
}

TestResult wilcoxon(const Tensor& x, WilcoxonOptions options) {
  return signed_rank_test(detail::sample_values("wilcoxon", "x", x, {1, true}), options);
}

TestResult kruskal_wallis(const std::vector<Tensor>& groups) {
  const char* name = "kruskal_wallis";
  Values pooled;
  for (const Values& group : detail::grouped_values(name, groups, {1, true})) {
    pooled.insert(pooled.end(), group.begin(), group.end());
  }
  detail::require_variation(name, "the pooled sample", pooled);
  const Values ranks = detail::rank_values(pooled).ranks;
  // As a ratio of the ranks' sums of squares, H needs no separate correction for ties.
  const detail::Spread whole = detail::spread_of(ranks);
  long double between = 0;
  auto start = ranks.begin();
  for (const Tensor& group : groups) {
    const long double total = std::accumulate(start, start + group.size(), 0.0L);
    between += std::pow(total - (group.size() * whole.mean), 2) / group.size();
    start += group.size();
  }
  const auto h = static_cast<double>((whole.count - 1) * between / whole.squares);
  const auto df = static_cast<double>(groups.size() - 1);
  return {name, h, detail::chi_square_tail(h, df), Method::asymptotic, df};
}

}  // namespace credence::stats
