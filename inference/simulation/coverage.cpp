#include <algorithm>
#include <array>
#include <cmath>
#include <credence/distributions/continuous/interval/uniform.hpp>
#include <credence/graph/function.hpp>
#include <credence/inference/simulation/coverage.hpp>
#include <credence/optim/settings.hpp>
#include <credence/stats/goodness_of_fit.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <ostream>

namespace credence {
namespace {

constexpr std::array reported_masses{0.5, 0.8, 0.95};

}  // namespace

double Coverage::at(double mass) const {
  detail::Settings{"Coverage::at"}.require(mass >= 0 && mass <= 1, "mass", mass, "from 0 to 1");
  return static_cast<double>(
             std::ranges::count_if(levels, [&](double level) { return level <= mass; })) /
         static_cast<double>(levels.size());
}

Coverage expected_coverage(const Flow& posterior, const Tensor& parameters, const Tensor& data,
                           const Key& key, const CoverageOptions& options) {
  constexpr const char* name = "expected_coverage";
  detail::Settings{name}.positive("draws", options.draws);
  if (parameters.ndim() == 1 && posterior.event_shape() == Shape{1}) {
    return expected_coverage(posterior, expand_dims(parameters, 1), data, key, options);
  }
  if (data.ndim() == 1) {
    return expected_coverage(posterior, parameters, expand_dims(data, 1), key, options);
  }
  if (parameters.ndim() == 0 || data.ndim() < 2 || parameters.shape(0) != data.shape(0) ||
      data.shape(0) < 2 || detail::drop_first(parameters.shape(), 1) != posterior.event_shape()) {
    detail::fail<ShapeError>(
        "{}: the parameters have shape {} and the data {}, but both must have the same 2 or more "
        "rows, and the parameters the posterior's event shape {}.",
        name, parameters.shape(), data.shape(), posterior.event_shape());
  }
  check(isfinite(parameters), parameters, "expected_coverage: parameters", "must be finite.");
  check(isfinite(data), data, "expected_coverage: data", "must be finite.");
  // The truth's place among the draws, spread evenly over its step so that no level repeats.
  const auto level_of = function(
      [&](const Tensor& truth, const Tensor& observed, const Key& own) {
        const Flow given = posterior.given(observed);
        const Tensor higher =
            sum(!(given.sample_and_log_prob(own.fold_in(0), {options.draws}).log_prob <=
                  given.log_prob(truth)));
        return (higher + random_uniform(own.fold_in(1))) / (options.draws + 1);
      },
      {.name = name});
  Coverage coverage;
  for (std::int64_t i = 0; i < data.shape(0); ++i) {
    coverage.levels.push_back(level_of(astype(parameters[i], posterior.dtype()),
                                       astype(data[i], posterior.dtype()), key.fold_in(i))
                                  .item<double>());
  }
  coverage.p_value = stats::ks_test(tensor(coverage.levels), Uniform(0, 1)).p_value;
  coverage.is_overconfident = std::ranges::any_of(reported_masses, [&](double mass) {
    const double error = std::sqrt(mass * (1 - mass) / static_cast<double>(data.shape(0)));
    return mass - coverage.at(mass) > std::max(0.05, 3 * error);
  });
  return coverage;
}

std::ostream& operator<<(std::ostream& out, const Coverage& coverage) {
  return out << fmt::format(
             "In {} simulations, {} (p = {:.2g}).{}", coverage.levels.size(),
             detail::join(reported_masses, ", ",
                          [&](double mass) {
                            return fmt::format("the {:.0f}% region held the truth in {:.0f}%",
                                               100 * mass, 100 * coverage.at(mass));
                          }),
             coverage.p_value, coverage.is_overconfident ? " The posterior is overconfident." : "");
}

}  // namespace credence
