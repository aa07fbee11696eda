#include <algorithm>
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

}  // namespace

MatchedDraws match_draws(const Fit& fit, const std::string& name, const Shape& shape,
                         const std::vector<Axis>& axes, const char* function, const char* remedy) {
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
    for (const std::string& label : wanted.labels())
      places.push_back(fitted.find(label).value_or(-1));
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
