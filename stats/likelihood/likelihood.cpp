#include <algorithm>
#include <credence/autodiff/derivatives.hpp>
#include <credence/graph/function.hpp>
#include <credence/stats/likelihood/likelihood.hpp>
#include <credence/stats/likelihood/maximize.hpp>
#include <credence/stats/likelihood/starts.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail::mle {
namespace {

Tensor sample_to_fit(const char* function, const Tensor& x) {
  require_rows(function, "x", x, {});
  if (x.size() == 0) fail<ShapeError>("{}: x has shape {}, and no elements.", function, x.shape());
  return astype(x, DType::float64);
}

// Every parameter at the start, once the family is seen to suit them and the sample.
TensorMap whole_start(const char* function, const Tensor& x, const stats::ParametricFamily& family,
                      const TensorMap& fixed) {
  const TensorMap given = family.start_for(x);
  TensorMap start = fixed;
  for (const auto& [name, value] : given) {
    if (!fixed.contains(name)) start.set(name, astype(value, DType::float64));
  }
  const AnyDistribution first = family(start);
  const Shape one = first.batch_shape() + first.event_shape();
  const int event_ndims = first.event_shape().ndim();
  if (x.ndim() <= event_ndims || x.shape().last(event_ndims) != first.event_shape() ||
      !broadcasts_to(one, x.shape())) {
    fail<ShapeError>(
        "{}: x has shape {}, but must list observations of {}, whose batch shape is {} and whose "
        "event shape is {}.",
        function, x.shape(), first.name(), first.batch_shape(), first.event_shape());
  }
  for (const std::string& name : fixed.names()) {
    if (given.contains(name)) continue;
    TensorMap others = start;
    others.erase(name);
    try {
      family(others);
    } catch (const Error&) {
      continue;
    }
    fail<ValueError>("{}: fixed names '{}', but the family's parameters are: {}.", function, name,
                     join(given.names()));
  }
  return start;
}

// Over a short step, the change of the value lies between those that the slopes at the two ends
// predict, even across a kink. Whether that fails along coordinate `i` for every step tried.
bool has_false_slope(const Surface& surface, const Optimum& optimum, std::size_t i) {
  const Point& here = optimum.point;
  bool was_tried = false;
  for (const double steps : {30, -30, 1000, -1000}) {
    Values z = here.z;
    z[i] += steps * std::max(optimum.steps[i], least_step(z[i]));
    const Point there = surface(std::move(z));
    if (!there.is_valid()) continue;
    const double step = there.z[i] - here.z[i];
    const auto [least, most] = std::minmax({step * here.slope[i], step * there.slope[i]});
    const double change = there.value - here.value;
    const double slack = (0.01 * std::abs(change)) + (1e-9 * (1 + std::abs(here.value)));
    if (change >= least - slack && change <= most + slack) return false;
    was_tried = true;
  }
  return was_tried;
}

}  // namespace

Likelihood::Likelihood(const char* function, const Tensor& x, const stats::ParametricFamily& family,
                       const stats::FittingOptions& options)
    : function_(function),
      compiles_(options.compile),
      data_(sample_to_fit(function, x)),
      family_(family),
      chart_(function, family, whole_start(function, data_, family, options.fixed), options.fixed),
      value_and_slope_(compiled([this](const Tensor& z, const Tensor& sample) {
        const auto [value, slope] =
            value_and_grad([&](const Tensor& at) { return sum(member(at).log_prob(sample)); })(z);
        return concatenate({reshape(value, {1}), slope});
      })) {}

Likelihood::Computation Likelihood::compiled(Computation f) const {
  if (!compiles_) return f;
  return credence::function(
      [f = std::move(f)](const Tensor& z, const Tensor& x) { return f(z, x); },
      {.name = function_});
}

Surface Likelihood::of(const Tensor& x) const {
  return [this, x](Values z) {
    Point point{std::move(z), std::numeric_limits<double>::quiet_NaN(), {}};
    const auto is_finite = [](double number) { return std::isfinite(number); };
    if (!std::ranges::all_of(point.z, is_finite)) return point;
    try {
      const Tensor result = value_and_slope_(tensor(point.z), x);
      const std::span<const double> numbers = result.data<double>();
      point.slope.assign(numbers.begin() + 1, numbers.end());
      if (std::isinf(numbers[0]) || std::ranges::all_of(point.slope, is_finite)) {
        point.value = numbers[0];
      }
    } catch (const DomainError&) {
      point.slope.clear();
    }
    return point;
  };
}

// The start, with coordinates moved to landmarks of the data until every observation is possible.
Values Likelihood::possible_start() const {
  const Surface surface = of(data_);
  const auto merit = [&](const Values& z) -> std::int64_t {
    if (surface(z).is_valid()) return std::numeric_limits<std::int64_t>::max();
    try {
      return sum(isfinite(member(tensor(z)).log_prob(data_))).item<std::int64_t>();
    } catch (const DomainError&) {
      return -1;
    }
  };
  Values best = chart_.start();
  if (surface(best).is_valid()) return best;
  std::int64_t most = merit(best);
  const auto [low, centre, high, spread] = Extent(data_);
  const double reach = std::max({std::abs(low), std::abs(high), spread});
  for (std::int64_t before = -1; most > before;) {
    before = most;
    for (std::size_t i = 0; i < best.size(); ++i) {
      for (const double landmark :
           {reach, 1 / reach, centre, low - spread, high + spread, low / 2, 0.0, 0.5}) {
        Values z = best;
        z[i] = landmark;
        const std::int64_t count = merit(z);
        if (count <= most) continue;
        most = count;
        best = std::move(z);
      }
    }
  }
  if (surface(best).is_valid()) return best;
  const AnyDistribution nearest = member(tensor(best));
  const Tensor densities = nearest.log_prob(data_);
  if (all(isfinite(densities)).item<bool>()) {
    fail<ValueError>(
        "{}: the likelihood of {} has no finite gradient at the start. Is a value on an end of the "
        "support? Otherwise try another start.",
        function_, nearest.name());
  }
  const auto worst = argmin(astype(isfinite(densities), DType::int32)).item<std::int64_t>();
  const Tensor value = reshape(data_, Shape{densities.size()} + nearest.event_shape())[worst];
  fail<ValueError>(
      "{}: x{} is {}, where the log density of {} is {}. No parameters were found that make it "
      "finite for all of x. A value must be {}.",
      function_, index_text(densities.shape(), worst), to_string(value), nearest.name(),
      flatten(densities)[worst].item<double>(), nearest.support().description());
}

Optimum Likelihood::maximum() const {
  const Surface surface = of(data_);
  Optimum optimum =
      best_of_kinks(surface, maximize(surface, surface(possible_start())), data_.data<double>());
  for (std::size_t i = 0; i < optimum.kinds.size() && optimum.outcome != Outcome::unbounded; ++i) {
    if (!has_false_slope(surface, optimum, i)) continue;
    fail<ValueError>(
        "{}: the likelihood changes with {} in a way that its gradient does not show. Compute with "
        "the parameters as tensors, since a number that is read from one has no gradient.",
        function_, chart_.label(i));
  }
  if (optimum.outcome == Outcome::reached) return optimum;
  if (optimum.outcome == Outcome::unfinished) {
    fail<ValueError>(
        "{}: the likelihood was still rising when the search ended, and may have no maximum. Fix a "
        "parameter, or try another start.",
        function_);
  }
  const std::string& label = chart_.label(optimum.culprit);
  if (optimum.outcome == Outcome::unbounded) {
    fail<ValueError>(
        "{}: the likelihood is unbounded as {} nears {:.6g}, so it has no maximum. Are the values "
        "all equal, or on an end of the support? Otherwise fix a parameter, or try another start.",
        function_, label, optimum.point.z[optimum.culprit]);
  }
  fail<ValueError>(
      "{}: the search met an edge or a kink of the likelihood that depends on {} and on other "
      "parameters, and cannot follow it. Give each end of the support, and each bound, a parameter "
      "of its own, or try another start.",
      function_, label);
}

}  // namespace credence::detail::mle
