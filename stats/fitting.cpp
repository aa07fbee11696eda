#include <algorithm>
#include <credence/autodiff/derivatives.hpp>
#include <credence/distributions/catalogue.hpp>
#include <credence/stats/fitting.hpp>
#include <credence/stats/likelihood/curvature.hpp>
#include <credence/stats/likelihood/likelihood.hpp>
#include <credence/stats/likelihood/starts.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <ostream>

namespace credence::stats {

using detail::fail;
namespace mle = detail::mle;

namespace {

// Where an end of the support moves with a parameter, and the density there falls no faster than
// the distance to it, the Fisher information is infinite (Smith 1985).
bool has_steep_moving_end(const mle::Likelihood& likelihood, const mle::Optimum& optimum) {
  const AnyDistribution fitted = likelihood.member(tensor(optimum.point.z));
  if (fitted.event_shape().ndim() > 0 || fitted.support().is_discrete()) return false;
  for (const auto side : {&SupportInfo::low, &SupportInfo::high}) {
    const std::optional<Tensor> end = fitted.support().info().*side;
    if (!end) continue;
    Tensor moves = false;
    for (const std::size_t i : optimum.smooth()) {
      detail::Values z = optimum.point.z;
      z[i] += optimum.steps[i];
      moves = moves || (likelihood.member(tensor(z)).support().info().*side).value_or(*end) != *end;
    }
    const Tensor inwards = mean(likelihood.data() - *end, 0);
    const Tensor gap = sign(inwards) * maximum(1e-8 * abs(inwards), 1e-14 * abs(*end));
    const Tensor power =
        (fitted.log_prob(*end + (10 * gap)) - fitted.log_prob(*end + gap)) / std::log(10.0);
    if (any(moves && isfinite(*end) && power < 1.02).item<bool>()) return true;
  }
  return false;
}

// Why no parameter has a standard error, or nothing if some may.
std::string obstacle_to_errors(const mle::Likelihood& likelihood, const mle::Optimum& optimum,
                               const mle::Curvature& curvature) {
  const auto label = [&](std::size_t i) { return likelihood.chart().label(i); };
  for (std::size_t i = 0; i < optimum.kinds.size(); ++i) {
    if (optimum.kinds[i] == mle::Kind::constraint_edge) {
      return fmt::format("{} is on the boundary of its valid values", label(i));
    }
    if (optimum.kinds[i] == mle::Kind::kink) {
      return fmt::format("the likelihood is not smooth in {}", label(i));
    }
  }
  if (curvature.shape == mle::Curvature::Shape::cut_off) {
    return fmt::format("{} is next to the boundary of its valid values", label(curvature.culprit));
  }
  if (curvature.shape == mle::Curvature::Shape::rough) {
    return fmt::format("the likelihood is not smooth in {}", label(curvature.culprit));
  }
  if (has_steep_moving_end(likelihood, optimum)) {
    return "the density is too steep at an end of the support that moves with the parameters";
  }
  return "";
}

// [coordinates, directions]. Without smooth coordinates, it has one direction of length 0.
Tensor root_matrix(const mle::Curvature& curvature, std::size_t coordinates) {
  if (curvature.root.empty()) return zeros({static_cast<std::int64_t>(coordinates), 1});
  return transpose(tensor(curvature.root));
}

}  // namespace

ParametricFamily::ParametricFamily(const std::string& name)
    : build_([name](const TensorMap& parameters) { return make_distribution(name, parameters); }),
      start_(mle::start_rule(name)) {}

ParametricFamily::ParametricFamily(Builder build, TensorMap start)
    : build_(std::move(build)),
      start_([start = std::move(start)](const Tensor&) { return start; }) {
  if (!build_) {
    fail<ValueError>("ParametricFamily: the function that builds the distribution is empty.");
  }
}

const Tensor& DistributionFit::root(const std::string& name) const {
  if (roots_.contains(name)) return roots_[name];
  if (reasons_.contains(name)) {
    fail<ValueError>("fit_distribution: '{}' has no standard error, since {}.", name,
                     reasons_.at(name));
  }
  fail<ValueError>("fit_distribution: '{}' has no standard error, since it was fixed at {}.", name,
                   to_string(parameters[name]));
}

Tensor DistributionFit::standard_error(const std::string& name) const {
  const Tensor& rows = root(name);
  // The variance may overflow where its root does not.
  const Tensor largest = max(abs(rows), -1);
  const Tensor unit = where(largest > 0, largest, 1);
  return reshape(unit * sqrt(sum(square(rows / expand_dims(unit, -1)), -1)),
                 parameters[name].shape());
}

Tensor DistributionFit::covariance(const std::string& a, const std::string& b) const {
  return reshape(matmul(root(a), transpose(root(b))),
                 parameters[a].shape() + parameters[b].shape());
}

Tensor DistributionFit::covariance() const {
  if (!reasons_.empty()) root(reasons_.begin()->first);
  if (roots_.empty()) return zeros({0, 0});
  std::vector<Tensor> parts;
  for (const auto& entry : roots_) parts.push_back(entry.second);
  const Tensor rows = concatenate(parts);
  return matmul(rows, transpose(rows));
}

DistributionFit fit_distribution(const Tensor& x, const ParametricFamily& family,
                                 const FittingOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  const mle::Likelihood likelihood("fit_distribution", x, family, options);
  const mle::Chart& chart = likelihood.chart();
  const mle::Optimum optimum = likelihood.maximum();
  const mle::Curvature curvature = mle::curvature_at(likelihood.of(likelihood.data()), optimum);
  if (curvature.shape == mle::Curvature::Shape::level) {
    fail<ValueError>(
        "fit_distribution: the data do not determine {}. At {:.6g} the likelihood is level or "
        "still "
        "rising, in it alone or with other parameters. Fix a parameter, or try a simpler family or "
        "another start.",
        chart.label(curvature.culprit), optimum.point.z[curvature.culprit]);
  }
  const Tensor z = tensor(optimum.point.z);
  DistributionFit fit(likelihood.member(z));
  fit.parameters = chart.parameters(z);
  fit.log_likelihood = optimum.point.value;
  fit.free_parameters = z.size();
  fit.aic = 2 * (static_cast<double>(z.size()) - fit.log_likelihood);

  const std::string obstacle = obstacle_to_errors(likelihood, optimum, curvature);
  for (std::size_t i = 0; i < optimum.kinds.size(); ++i) {
    // Such an estimate converges as 1 / n, so that the others behave as if it were known.
    if (optimum.kinds[i] == mle::Kind::support_edge) {
      fit.reasons_[chart.owner(i)] = "it puts an end of the support on an observation";
    } else if (!obstacle.empty()) {
      fit.reasons_.emplace(chart.owner(i), obstacle);
    }
  }
  for (const std::string& name : chart.names()) {
    if (fit.reasons_.contains(name)) continue;
    const Tensor slopes =
        jacobian([&](const Tensor& at) { return flatten(chart.parameters(at)[name]); })(z);
    fit.roots_.set(name, matmul(slopes, root_matrix(curvature, optimum.kinds.size())));
  }
  return fit;
}

std::ostream& operator<<(std::ostream& out, const DistributionFit& fit) {
  const auto text = [](const Tensor& x) {
    return x.ndim() == 0 ? fmt::format("{:.6g}", x.item<double>()) : to_string(x);
  };
  out << fmt::format("{}: log likelihood {:.6g}, AIC {:.6g}", fit.distribution.name(),
                     fit.log_likelihood, fit.aic);
  for (const auto& [name, value] : fit.parameters) {
    out << "\n  " << name << ' ' << text(value);
    if (fit.has_standard_error(name)) {
      out << ", standard error " << text(fit.standard_error(name));
    } else if (fit.reasons_.contains(name)) {
      out << ", no standard error: " << fit.reasons_.at(name);
    } else {
      out << ", fixed";
    }
  }
  return out;
}

}  // namespace credence::stats
