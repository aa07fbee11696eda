#include <credence/inference/fit.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/reduction.hpp>

namespace credence {

using detail::fail;

Fit::Fit(std::vector<Quantity> quantities, std::optional<SamplerRun> run)
    : quantities_(std::move(quantities)), run_(std::move(run)) {
  if (quantities_.empty()) fail<ValueError>("Fit: there must be draws of at least one quantity.");
  const auto require_draws = [&](const std::string& name, const Shape& shape) {
    if (shape.ndim() < 2 || shape[0] < 1 || shape[1] < 1) {
      fail<ShapeError>(
          "Fit: '{}' has shape {}, but must be [chains, draws, ...] with a draw in it.", name,
          shape);
    }
    if (shape.first(2) != Shape{chains(), draws()}) {
      fail<ShapeError>("Fit: '{}' has shape {}, but there are {} chains of {} draws.", name, shape,
                       chains(), draws());
    }
  };
  for (const Quantity& quantity : quantities_) {
    require_draws(quantity.name, quantity.draws.shape());
    if (contains(quantity.name)) fail<ValueError>("Fit: '{}' is given twice.", quantity.name);
    by_name_.set(quantity.name, quantity.draws);
  }
  if (!run_) return;
  for (const auto& [name, values] : run_->statistics) require_draws(name, values.shape());
  if (std::ssize(run_->chains) != chains()) {
    fail<ValueError>("Fit: the run describes {} chains, but there are {}.", run_->chains.size(),
                     chains());
  }
}

Fit Fit::from_draws(const TensorMap& draws) {
  std::vector<Quantity> quantities;
  for (const auto& [name, values] : draws) quantities.push_back({name, values});
  return Fit(std::move(quantities));
}

const SamplerRun& Fit::run() const {
  if (!run_) fail<ValueError>("Fit::run: these draws did not come from a sampler of this library.");
  return *run_;
}

std::int64_t Fit::divergences() const {
  return run_ ? sum(run_->statistics["divergent"]).item<std::int64_t>() : 0;
}

}  // namespace credence
