#include <algorithm>
#include <cmath>
#include <credence/inference/prediction/matched_draws.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace {

// An entry of a Cholesky factor means something only in its place, whatever its labels.
bool is_triangular_factor(const Quantity& site) {
  const Tensor& draws = site.draws;
  return site.is_constrained && draws.ndim() >= 4 && draws.size() > 0 &&
         draws.shape(-1) == draws.shape(-2) && all(tril(draws[0]) == draws[0]).item<bool>();
}

// The same rows in another order, or on another machine, may round differently.
bool agree_to_rounding(const std::vector<double>& one, const std::vector<double>& other) {
  double largest = 0;
  for (const double x : one) largest = std::max(largest, std::abs(x));
  return std::ranges::equal(one, other,
                            [&](double a, double b) { return std::abs(a - b) <= 1e-9 * largest; });
}

// The first thing that `model` says and `fitted` does not, or the reverse.
std::string coding_difference(const Coding& model, const Coding& fitted) {
  const auto only_in = [](const Coding& one, const Coding& other) {
    return std::ranges::find_if(one, [&](const auto& each) { return !other.contains(each.first); });
  };
  const auto added = only_in(model, fitted);
  const auto lost = only_in(fitted, model);
  if (added != model.end() || lost != fitted.end()) {
    return fmt::format("the model has {:.300}, but the fit was made with {:.300}",
                       added != model.end() ? added->first : "less",
                       lost != fitted.end() ? lost->first : "less");
  }
  for (const auto& [phrase, numbers] : model) {
    if (!agree_to_rounding(numbers, fitted.at(phrase))) {
      return fmt::format("the model and the fit have different numbers for {:.300}", phrase);
    }
  }
  return "";
}

void require_same_coding(const Fit& fit, const Axis& wanted, const char* function) {
  if (wanted.coding().empty()) return;
  for (const Quantity& site : fit.quantities()) {
    for (const Axis& fitted : site.axes) {
      if (fitted.name() != wanted.name() || fitted.coding().empty()) continue;
      const std::string difference = coding_difference(wanted.coding(), fitted.coding());
      if (difference.empty()) return;
      fail<ValueError>(
          "{}: {}, so its draws mean something else here. Make the model as it was fitted. A "
          "Regression needs its first formula and table, and takes other rows in with_rows or "
          "predict.",
          function, difference);
    }
  }
}

}  // namespace

MatchedDraws match_draws(const Fit& fit, const std::string& name, const Shape& shape,
                         const std::vector<Axis>& axes, const char* function, const char* remedy) {
  for (const Axis& axis : axes) require_same_coding(fit, axis, function);
  if (!fit.contains(name)) {
    fail<ValueError>("{}: the fit has no draws of the site '{}'. {}", function, name, remedy);
  }
  const SuspendRecording suspended;
  const Quantity& site = *std::ranges::find(fit.quantities(), name, &Quantity::name);
  MatchedDraws matched{astype(read_value(site.draws, function), DType::float64)};
  const int ndim = axes.size() == site.axes.size() ? static_cast<int>(axes.size()) : 0;
  for (int i = 0; i < ndim; ++i) {
    const Axis& wanted = axes[i];
    const Axis& fitted = site.axes[i];
    if (wanted.name() != fitted.name()) {
      fail<ValueError>("{}: axis {} of the site '{}' is '{}', but in the fit it is '{}'.", function,
                       i, name, wanted.name(), fitted.name());
    }
    if (wanted == fitted || !fitted.has_labels() || (!wanted.has_labels() && wanted.size() > 0)) {
      continue;
    }
    if (i >= ndim - 2 && is_triangular_factor(site)) {
      fail<ValueError>(
          "{}: the site '{}' is a Cholesky factor, so its axis '{}' must have the labels of the "
          "fit, in the same order.",
          function, name, wanted.name());
    }
    std::vector<std::int64_t> places;
    for (const std::string& label : wanted.labels()) {
      places.push_back(fitted.find(label).value_or(-1));
    }
    const Tensor positions = tensor(places);
    matched.draws = take(matched.draws, maximum(positions, 0), i + 2);
    const auto first_new = std::ranges::find(places, -1);
    if (first_new == places.end()) continue;
    matched.new_labels.push_back({i, wanted.label(first_new - places.begin())});
    matched.is_known =
        matched.is_known && reshape(positions >= 0, unit_shape(ndim).with(i, wanted.size()));
  }
  if (drop_first(matched.draws.shape(), 2) != shape) {
    fail<ShapeError>("{}: the site '{}' has shape {}, but in the fit it has shape {}. {}", function,
                     name, shape, drop_first(site.draws.shape(), 2), remedy);
  }
  return matched;
}

}  // namespace credence::detail
