#include <Eigen/Core>
#include <credence/autodiff/derivatives.hpp>
#include <credence/graph/function.hpp>
#include <credence/optim/detail/line_search.hpp>
#include <credence/optim/detail/settings.hpp>
#include <credence/optim/lbfgs.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/promotion.hpp>
#include <credence/tensor/detail/trace.hpp>
#include <credence/tensor/operations.hpp>
#include <deque>
#include <ostream>

namespace credence {
namespace detail {
namespace {

using Vector = Eigen::VectorXd;

struct Point {
  Vector position;
  double value = 0;
  Vector gradient;

  bool is_finite() const { return std::isfinite(value) && gradient.allFinite(); }
};

// A function of tensors, seen as one of a vector.
class Objective {
 public:
  Objective(const FlatFunction& f, const Tensors& like, bool compile)
      : types_(types_of(like)), gradient_([&f](const Tensors& x) { return flat_gradient(f, x); }) {
    for (Type& type : types_) type.weak = false;
    if (compile) gradient_ = function(gradient_, {.name = "lbfgs"});
  }

  static Vector pack(const Tensors& parts) {
    std::vector<double> all;
    for (const Tensor& each : parts) {
      std::ranges::copy(each.to_vector<double>(), std::back_inserter(all));
    }
    return Eigen::Map<Vector>(all.data(), std::ssize(all));
  }

  Tensors unpack(const Vector& position) const {
    Tensors parts;
    const double* next = position.data();
    for (const Type& type : types_) {
      parts.push_back(
          astype(copy_elements(next, type.size(), DType::float64, type.shape), type.dtype));
      next += type.size();
    }
    return parts;
  }

  Point at(const Vector& position) {
    ++evaluations;
    const auto [value, gradient] = gradient_(unpack(position));
    return {position, value.item<double>(), pack(gradient)};
  }

  int evaluations = 0;

 private:
  std::vector<Type> types_;
  std::function<ValueAndGradient<Tensors>(const Tensors&)> gradient_;
};

// Nocedal's (1980) estimate of the inverse Hessian from recent steps.
class Curvature {
 public:
  explicit Curvature(int capacity) : capacity_(capacity) {}

  bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void add(const Point& from, const Point& to) {
    Pair pair{to.position - from.position, to.gradient - from.gradient};
    pair.product = pair.step.dot(pair.change);
    if (!(pair.product > 0)) return;
    if (std::ssize(pairs_) == capacity_) pairs_.pop_front();
    pairs_.push_back(std::move(pair));
  }

  Vector descent(const Vector& gradient) {
    if (empty()) return -gradient.stableNormalized();
    Vector direction = -gradient;
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      Pair& pair = pairs_[i];
      pair.weight = pair.step.dot(direction) / pair.product;
      direction -= pair.weight * pair.change;
    }
    direction *= pairs_.back().product / pairs_.back().change.squaredNorm();
    for (const Pair& pair : pairs_) {
      direction += (pair.weight - (pair.change.dot(direction) / pair.product)) * pair.step;
    }
    return direction;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product = 0;
    double weight = 0;
  };

  int capacity_;
  std::deque<Pair> pairs_;
};

std::optional<Point> search_along(Objective& objective, const Point& from,
                                  const Vector& direction) {
  Point trial;
  const auto evaluate = [&](double step) -> LinePoint {
    try {
      trial = objective.at(from.position + step * direction);
    } catch (const DomainError&) {
      return {step, infinity, not_a_number};
    }
    return {step, trial.is_finite() ? trial.value : infinity, trial.gradient.dot(direction)};
  };
  const LinePoint start{0, from.value, from.gradient.dot(direction)};
  return start.slope < 0 && wolfe_search(evaluate, start, 1) ? std::optional(trial) : std::nullopt;
}

void descend(Objective& objective, Point& point, const LbfgsOptions& options,
             LbfgsSummary& summary) {
  const auto stop = [&](bool converged, std::string reason) {
    summary.converged = converged;
    summary.reason = std::move(reason);
  };
  Curvature curvature(options.history);
  for (bool stalled = false;; ++summary.iterations) {
    summary.largest_gradient =
        point.gradient.size() > 0 ? point.gradient.lpNorm<Eigen::Infinity>() : 0;
    if (summary.largest_gradient <= options.gradient_tolerance) {
      return stop(true, "the gradient is within gradient_tolerance");
    }
    if (stalled) return stop(true, "the value has stopped falling, to within value_tolerance");
    if (summary.iterations == options.max_iterations) {
      return stop(false, "max_iterations is reached. Raise it, or rescale the parameters");
    }
    std::optional<Point> next = search_along(objective, point, curvature.descent(point.gradient));
    if (!next && !curvature.empty()) {
      curvature.clear();
      next = search_along(objective, point, curvature.descent(point.gradient));
    }
    if (!next) {
      return stop(false,
                  "no step along the gradient lowers the value. The function may have a kink or an "
                  "edge here, its gradient may be wrong, or rounding may hide the fall");
    }
    if (next->value < -1e100) return stop(false, "the value falls without bound");
    // A tiny step against an edge is no minimum: there the slope along the step has not flattened.
    const Vector step = next->position - point.position;
    const bool flattened =
        std::abs(next->gradient.dot(step)) <= 0.9 * std::abs(point.gradient.dot(step));
    stalled =
        flattened && point.value - next->value <= options.value_tolerance * std::abs(next->value);
    curvature.add(point, *next);
    point = std::move(*next);
  }
}

}  // namespace

LbfgsResult<Tensors> flat_lbfgs(const FlatFunction& f, const Tensors& start,
                                const LbfgsOptions& options) {
  const Settings settings{"lbfgs"};
  settings.nonnegative("max_iterations", options.max_iterations);
  settings.positive("history", options.history);
  settings.nonnegative("gradient_tolerance", options.gradient_tolerance);
  settings.nonnegative("value_tolerance", options.value_tolerance);
  const SuspendRecording suspended;
  Tensors first;
  for (const Tensor& each : start) first.push_back(floating(read_value(each, "lbfgs")));
  Objective objective(f, first, options.compile);
  Point point = objective.at(Objective::pack(first));
  if (!point.is_finite()) {
    fail<ValueError>(
        "lbfgs: at the start the value is {} and the gradient is {}finite, but both must be. Start "
        "elsewhere.",
        point.value, point.gradient.allFinite() ? "" : "not ");
  }
  LbfgsSummary summary{.initial_value = point.value};
  descend(objective, point, options, summary);
  summary.value = point.value;
  summary.evaluations = objective.evaluations;
  return {objective.unpack(point.position), summary};
}

}  // namespace detail

std::ostream& operator<<(std::ostream& out, const LbfgsSummary& summary) {
  return out << fmt::format(
             "L-BFGS {}: {}.\n  value             {:.10g} (from {:.10g})\n  largest gradient  "
             "{:.3g}\n  iterations        {} ({} evaluations)\n",
             summary.converged ? "converged" : "did NOT converge", summary.reason, summary.value,
             summary.initial_value, summary.largest_gradient, summary.iterations,
             summary.evaluations);
}

}  // namespace credence
