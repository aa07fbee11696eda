#include <algorithm>
#include <credence/inference/fit/fit.hpp>
#include <credence/inference/fit/labels.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

using detail::fail;

Fit::Fit(std::vector<Quantity> quantities, std::optional<SamplerRun> run)
    : quantities_(std::move(quantities)), run_(std::move(run)) {
  if (quantities_.empty()) fail<ValueError>("Fit: there must be draws of at least one quantity.");
  const auto require_draws = [&](const std::string& name, const Shape& shape) {
    if (shape.ndim() < 2 || shape[0] < 1 || (shape[1] < 1 && !run_)) {
      fail<ShapeError>(
          "Fit: '{}' has shape {}, but must be [chains, draws, ...] with a draw in it.", name,
          shape);
    }
    if (shape.first(2) != Shape{chains(), draws()}) {
      fail<ShapeError>("Fit: '{}' has shape {}, but there are {} chains of {} draws.", name, shape,
                       chains(), draws());
    }
  };
  detail::SiteAxes shared;
  for (const Quantity& quantity : quantities_) {
    require_draws(quantity.name, quantity.draws.shape());
    if (contains(quantity.name)) fail<ValueError>("Fit: '{}' is given twice.", quantity.name);
    shared.add("Fit", quantity.name, quantity.axes, detail::drop_first(quantity.draws.shape(), 2));
    by_name_.set(quantity.name, quantity.draws);
  }
  if (!run_) return;
  for (const char* name : {"log_density", "accept_stat", "energy", "tree_depth", "leapfrog_steps",
                           "divergent", "hit_max_depth"}) {
    if (run_->statistics[name].shape() == Shape{chains(), draws()}) continue;
    fail<ShapeError>("Fit: the statistic '{}' has shape {}, but there are {} chains of {} draws.",
                     name, run_->statistics[name].shape(), chains(), draws());
  }
  if (std::ssize(run_->chains) != chains()) {
    fail<ValueError>("Fit: the run describes {} chains, but there are {}.", run_->chains.size(),
                     chains());
  }
}

Fit::Fit(std::vector<Quantity> quantities, Approximation approximation)
    : Fit(std::move(quantities)) {
  approximation_ = std::move(approximation);
}

Fit Fit::from_draws(const TensorMap& draws, const std::map<std::string, std::vector<Axis>>& axes) {
  std::vector<Quantity> quantities;
  for (const auto& [name, values] : draws) quantities.push_back({name, values});
  for (const auto& [name, given] : axes) {
    const auto quantity = std::ranges::find(quantities, name, &Quantity::name);
    if (quantity == quantities.end()) {
      fail<ValueError>("Fit::from_draws: there are axes for '{}', but no draws.", name);
    }
    quantity->axes = given;
  }
  return Fit(std::move(quantities));
}

const std::vector<Axis>& Fit::axes(std::string_view name) const {
  static_cast<void>((*this)[name]);
  return std::ranges::find(quantities_, name, &Quantity::name)->axes;
}

Tensor Fit::select(std::string_view name, const std::vector<std::string>& labels) const {
  const std::vector<Axis>& own = axes(name);
  if (labels.size() > own.size()) {
    fail<ValueError>(
        "Fit::select: '{}' has {} named axes, but was given {} labels. Name a site's axes with the "
        "option axes. For several labels of one axis, use select(name, axis, labels).",
        name, own.size(), labels.size());
  }
  Tensor selected = (*this)[name];
  for (std::size_t i = 0; i < labels.size(); ++i) {
    selected = take(selected, Tensor(own[i].position(labels[i])), 2);
  }
  return selected;
}

Tensor Fit::select(std::string_view name, std::string_view axis,
                   const std::vector<std::string>& labels) const {
  const std::vector<Axis>& own = axes(name);
  if (std::ranges::count(own, axis, &Axis::name) == 0) {
    fail<ValueError>("Fit::select: '{}' has no axis '{}'. Its named axes are [{}].", name, axis,
                     detail::join(own, ", ", [](const Axis& each) { return each.name(); }));
  }
  // A covariance matrix has the same axis twice.
  Tensor selected = (*this)[name];
  for (int i = 0; i < std::ssize(own); ++i) {
    if (own[i].name() != axis) continue;
    std::vector<std::int64_t> positions;
    for (const std::string& label : labels) positions.push_back(own[i].position(label));
    selected = take(selected, tensor(positions), i + 2);
  }
  return selected;
}

const SamplerRun& Fit::run() const {
  if (!run_) fail<ValueError>("Fit::run: these draws did not come from nuts, hmc or mcmc.");
  return *run_;
}

const Approximation& Fit::approximation() const {
  if (!approximation_) {
    fail<ValueError>(
        "Fit::approximation: these draws did not come from laplace, pathfinder, advi or smc.");
  }
  return *approximation_;
}

void Fit::set_levels(const std::string& factor, std::vector<std::string> levels) {
  levels_[factor] = std::move(levels);
}

const std::vector<std::string>& Fit::levels(std::string_view factor) const {
  const auto found = levels_.find(factor);
  if (found == levels_.end()) {
    fail<ValueError>("Fit::levels: the fit has no levels for '{}'. Add them with set_levels.",
                     factor);
  }
  return found->second;
}

std::int64_t Fit::divergences() const {
  return run_ ? sum(run_->statistics["divergent"]).item<std::int64_t>() : 0;
}

}  // namespace credence
