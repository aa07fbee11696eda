#include <algorithm>
#include <cmath>
#include <credence/autodiff/derivatives.hpp>
#include <credence/stats/fitted_families.hpp>
#include <credence/stats/likelihood/bins.hpp>
#include <credence/stats/likelihood/curvature.hpp>
#include <credence/stats/likelihood/likelihood.hpp>
#include <credence/stats/likelihood/maximize.hpp>
#include <credence/stats/null_distributions/tails.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <optional>
#include <utility>

namespace credence::stats {

using detail::fail;
using detail::Values;
namespace mle = detail::mle;

namespace {

// Three rows. For a continuous distribution the first two are log P[X <= x] and log P[X > x], and
// for whole numbers P[X < x] and P[X <= x]. The third is -1 or 1 for a value on the lower or upper
// end of a continuous support, and otherwise 0.
Tensor fitted_levels(const Distribution& fitted, const Tensor& x) {
  const Support support = fitted.support();
  Tensor side = zeros_like(x);
  if (support.is_discrete()) return stack({fitted.cdf(x - 1), fitted.cdf(x), side});
  if (!support.info().is_circular) {
    if (const std::optional<Tensor>& low = support.low()) side = where(x == *low, -1, side);
    if (const std::optional<Tensor>& high = support.high()) side = where(x == *high, 1, side);
  }
  return stack({fitted.log_cdf(x), fitted.log_survival_function(x), side});
}

using LevelPairs = std::vector<std::pair<double, double>>;

double continuous_gap(FitStatistic statistic, const LevelPairs& levels) {
  const auto n = static_cast<double>(levels.size());
  double total = statistic == FitStatistic::cramer_von_mises ? 1 / (12 * n) : 0;
  double i = 0;
  for (const auto& [lower, upper] : levels) {
    const double middle = (i++ + 0.5) / n;
    if (statistic == FitStatistic::anderson_darling) {
      total -= 1 + (2 * ((middle * lower) + ((1 - middle) * upper)));
    } else if (statistic == FitStatistic::cramer_von_mises) {
      total += std::pow(middle - std::exp(lower), 2);
    } else {
      total = std::max(total, std::abs(middle - std::exp(lower)) + (0.5 / n));
    }
  }
  return total;
}

// The quadratic statistics compare the two cdfs halfway up each step.
double discrete_gap(FitStatistic statistic, const LevelPairs& levels) {
  const auto n = static_cast<double>(levels.size());
  double total = 0;
  for (auto first = levels.begin(); first != levels.end();) {
    const auto last = std::upper_bound(first, levels.end(), *first);
    const double below = (static_cast<double>(first - levels.begin()) / n) - first->first;
    const double above = (static_cast<double>(last - levels.begin()) / n) - first->second;
    const double middle = (first->first + first->second) / 2;
    const double squares = static_cast<double>(last - first) * std::pow((below + above) / 2, 2);
    if (statistic == FitStatistic::kolmogorov_smirnov) {
      total = std::max({total, -below, above});
    } else {
      total += statistic == FitStatistic::cramer_von_mises
                   ? squares
                   : squares / std::max(middle * (1 - middle), 1e-16);
    }
    first = last;
  }
  return total;
}

// A fitted end of the support lies on a value. Given that value, the others are a sample like any
// other, so it is left out. Any more on that end count, but would make A^2 infinite, however mildly
// the data were rounded. So for A^2 they lie half a step of the empirical cdf inside.
double fitted_gap(FitStatistic statistic, bool is_discrete, const Tensor& rows) {
  const std::span<const double> numbers = rows.data<double>();
  const std::size_t n = numbers.size() / 3;
  const double inset =
      statistic == FitStatistic::anderson_darling ? 0.5 / static_cast<double>(n) : 0;
  LevelPairs levels;
  bool has_met_low = false;
  bool has_met_high = false;
  for (std::size_t i = 0; i < n; ++i) {
    const double side = numbers[(2 * n) + i];
    if (side == 0) {
      if (std::isnan(numbers[i] + numbers[n + i])) {
        fail<ValueError>("goodness_of_fit: the fitted cdf is NaN at some value.");
      }
      levels.emplace_back(numbers[i], numbers[n + i]);
    } else if (std::exchange(side < 0 ? has_met_low : has_met_high, true)) {
      auto& [lower, upper] = levels.emplace_back(std::log(inset), std::log1p(-inset));
      if (side > 0) std::swap(lower, upper);
    }
  }
  std::ranges::sort(levels);
  return is_discrete ? discrete_gap(statistic, levels) : continuous_gap(statistic, levels);
}

void require_testable_family(const mle::Likelihood& likelihood) {
  const Values& start = likelihood.chart().start();
  const AnyDistribution member = likelihood.member(tensor(start));
  const Support support = member.support();
  if (member.event_shape().ndim() > 0) {
    fail<ShapeError>("goodness_of_fit: {} has events of shape {}, but the test needs scalars.",
                     member.name(), member.event_shape());
  }
  if (support.coordinates() != Coordinates::all && !support.is_integer()) {
    fail<TypeError>("goodness_of_fit: {} must be continuous, or on the whole numbers.",
                    member.name());
  }
  const Tensor& x = likelihood.data();
  if (x.size() < std::ssize(start) + 2) {
    fail<ValueError>("goodness_of_fit: x has too few values: {}, where at least {} are needed.",
                     x.size(), start.size() + 2);
  }
  if (min(x).item<double>() == max(x).item<double>()) {
    fail<ValueError>("goodness_of_fit: x is constant, so it has no shape to test.");
  }
}

// Pearson's residuals, less their part along each column of `slopes`: the derivatives of the bins'
// probabilities in the fitted parameters. That is chi-square for any estimate that converges as
// 1 / sqrt(n) (Dzhaparidze and Nikulin 1974), which Pearson's own statistic is not.
TestResult binned_test(const mle::Bins& bins, const Tensor& x, const Tensor& probabilities,
                       const std::vector<Tensor>& slopes) {
  const Tensor expected = probabilities * x.size();
  Tensor residuals = (bins.counts(x) - expected) / sqrt(expected);
  std::vector<Tensor> directions;
  for (const Tensor& slope : slopes) {
    Tensor direction = slope / sqrt(probabilities);
    direction = direction / max(abs(direction));
    for (const Tensor& other : directions) {
      direction = direction - (vecdot(direction, other) * other);
    }
    const double length = std::sqrt(sum(square(direction)).item<double>());
    if (!(length > 1e-9)) continue;  // the bins do not depend on it
    directions.push_back(direction / length);
    residuals = residuals - (vecdot(residuals, directions.back()) * directions.back());
  }
  const auto df = static_cast<double>(expected.size() - 1 - std::ssize(directions));
  if (df < 1) {
    fail<ValueError>(
        "chi_square_fit: no degrees of freedom are left. The bins that expect 5 of the {} values "
        "number {}, and the fitted parameters {}.",
        x.size(), expected.size(), slopes.size());
  }
  const double statistic = sum(square(residuals)).item<double>();
  return {"chi_square_fit", statistic, detail::chi_square_tail(statistic, df), Method::asymptotic,
          df};
}

void require_countable(const Tensor& x, const Distribution& distribution) {
  detail::require_sample("chi_square_fit", "x", x);
  if (!distribution.support().is_integer()) {
    fail<TypeError>(
        "chi_square_fit: {} is not on the whole numbers. Use goodness_of_fit or anderson_darling.",
        distribution.name());
  }
  if (distribution.batch_shape().ndim() + distribution.event_shape().ndim() > 0) {
    fail<ShapeError>("chi_square_fit: a draw of {} has shape {}, but must be a scalar.",
                     distribution.name(), distribution.batch_shape() + distribution.event_shape());
  }
  const Tensor wide = astype(x, DType::float64);
  check(wide == floor(wide), wide, "chi_square_fit: x", "must be a whole number.");
}

}  // namespace

TestResult goodness_of_fit(const Tensor& x, const ParametricFamily& family, const Key& key,
                           const GoodnessOfFitOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  const char* name = "goodness_of_fit";
  if (options.resamples < 1) {
    fail<ValueError>("{}: resamples is {}, but must be at least 1.", name, options.resamples);
  }
  const mle::Likelihood likelihood(name, x, family, {options.fixed, options.compile});
  require_testable_family(likelihood);
  const mle::Optimum optimum = likelihood.maximum();
  const AnyDistribution fitted = likelihood.member(tensor(optimum.point.z));
  const auto levels = likelihood.compiled([&](const Tensor& z, const Tensor& sample) {
    return fitted_levels(likelihood.member(z), sample);
  });
  const bool is_discrete = fitted.support().is_discrete();
  const auto gap_of = [&](const mle::Optimum& top, const Tensor& sample) {
    return fitted_gap(options.statistic, is_discrete, levels(tensor(top.point.z), sample));
  };
  const double observed = gap_of(optimum, likelihood.data());

  // A plateau, such as the normal limit of Student's t, is a fit like any other but a poor start.
  const bool is_plateau = mle::curvature_at(likelihood.of(likelihood.data()), optimum).shape ==
                          mle::Curvature::Shape::level;
  const auto refit = [&](const mle::Surface& surface) {
    if (is_plateau) {
      mle::Point first = surface(likelihood.chart().start());
      if (first.is_valid()) return mle::maximize(surface, std::move(first));
    }
    mle::Point start = surface(optimum.point.z);
    return start.is_valid() ? mle::maximize_like(surface, std::move(start), optimum)
                            : mle::Optimum{};
  };

  const double tie = 1e-9 + (std::isfinite(observed) ? 1e-7 * observed : 0);
  const std::int64_t block = std::clamp<std::int64_t>(1'000'000 / x.size(), 1, options.resamples);
  std::int64_t used = 0;
  std::int64_t at_least = 0;
  std::int64_t tied = 0;
  Tensor samples;
  for (std::int64_t drawn = 0; used < options.resamples; ++drawn) {
    if (drawn > (2 * used) + 100) {
      fail<ValueError>("{}: most samples from the fitted {} cannot be fitted. Is x too small?",
                       name, fitted.name());
    }
    if (drawn % block == 0) {
      samples = astype(fitted.sample_to_fill(key.fold_in(drawn), Shape{block} + x.shape()),
                       DType::float64);
    }
    // A sample that would have been refused in the place of x is no part of the null distribution.
    const Tensor sample = samples[drawn % block];
    const auto [least, greatest] = std::ranges::minmax(sample.data<double>());
    if (least == greatest) continue;
    const mle::Surface surface = likelihood.of(sample);
    const mle::Optimum top = mle::best_of_kinks(surface, refit(surface), sample.data<double>());
    if (top.outcome != mle::Outcome::reached) continue;
    const double gap = gap_of(top, sample);
    ++used;
    at_least += gap >= observed - tie ? 1 : 0;
    tied += std::abs(gap - observed) <= tie ? 1 : 0;
  }
  if (tied == used && observed <= tie) {
    fail<ValueError>("{}: {} fits every sample exactly, so there is nothing to test.", name,
                     fitted.name());
  }
  return {name, observed, static_cast<double>(at_least + 1) / static_cast<double>(used + 1),
          Method::resampled};
}

TestResult chi_square_fit(const Tensor& x, DistributionRef distribution) {
  const detail::DefaultFloatingPoint arithmetic;
  require_countable(x, *distribution);
  const mle::Bins bins(*distribution, x.size());
  TestResult result = binned_test(bins, x, bins.probabilities(*distribution), {});
  if (!all(isfinite(distribution->log_prob(x))).item<bool>()) {
    result.statistic = std::numeric_limits<double>::infinity();
    result.p_value = 0;
  }
  return result;
}

TestResult chi_square_fit(const Tensor& x, const ParametricFamily& family,
                          const FittingOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  const mle::Likelihood likelihood("chi_square_fit", x, family, options);
  require_countable(x, likelihood.member(tensor(likelihood.chart().start())));
  const Tensor z = tensor(likelihood.maximum().point.z);
  const mle::Bins bins(likelihood.member(z), x.size());
  const auto probabilities = [&](const Tensor& at) {
    return bins.probabilities(likelihood.member(at));
  };
  std::vector<Tensor> slopes;
  for (std::int64_t i = 0; i < z.size(); ++i) {
    slopes.push_back(jvp(probabilities, z, one_hot(i, z.size())).tangent);
    if (all(isfinite(slopes.back())).item<bool>()) continue;
    fail<ValueError>("chi_square_fit: the cdf has no finite slope in {}. Use goodness_of_fit.",
                     likelihood.chart().label(i));
  }
  return binned_test(bins, x, probabilities(z), slopes);
}

}  // namespace credence::stats
