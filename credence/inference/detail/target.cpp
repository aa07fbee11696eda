#include <algorithm>
#include <credence/inference/detail/draws.hpp>
#include <credence/inference/detail/starts.hpp>
#include <credence/inference/detail/target.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/fail.hpp>

namespace credence::detail {
namespace {

class ModelTarget final : public Target {
 public:
  explicit ModelTarget(CompiledModel model) : model_(std::move(model)) {}

  std::int64_t dimension() const override { return model_.dimension(); }
  LogDensity log_density() const override { return model_.log_density(); }
  double cost() const override { return model_.impl().gradient.cost(); }
  std::vector<double> start(const TensorMap& supplied, double radius,
                            RandomStream& random) const override {
    return find_start(model_, supplied, radius, random);
  }
  TensorMap values(std::span<const double> point, const std::optional<Key>& key) const override {
    return model_.constrain(point, key);
  }
  std::vector<Quantity> quantities(const Tensor& points, const Tensor& keys) const override {
    return quantities_at(model_.impl(), points, keys);
  }

 private:
  CompiledModel model_;
};

class CallbackTarget final : public Target {
 public:
  CallbackTarget(LogDensity density, std::int64_t dimension)
      : density_(std::move(density)), dimension_(dimension) {}

  std::int64_t dimension() const override { return dimension_; }

  LogDensity log_density() const override {
    return [own = density_](std::span<const double> point, std::span<double> gradient) {
      try {
        return own(point, gradient);
      } catch (const DomainError&) {
        return -infinity;
      }
    };
  }

  // A guess, since a measurement would let the clock decide the draws.
  double cost() const override { return 500 + (20 * static_cast<double>(dimension_)); }

  std::vector<double> start(const TensorMap& supplied, double radius,
                            RandomStream& random) const override {
    for (const auto& [name, value] : supplied) {
      if (name == site && value.shape() == Shape{dimension_}) continue;
      fail<ValueError>("The supplied start for '{}' has shape {}, but must be '{}' of shape [{}].",
                       name, value.shape(), site, dimension_);
    }
    const StartSearch search =
        search_for_start(log_density(), dimension_, radius, !supplied.empty(), random,
                         [&](std::vector<double>& point) {
                           if (!supplied.empty()) point = supplied[site].to_vector<double>();
                         });
    if (search.best) return *search.best;
    fail<ValueError>(
        "The log density or its gradient is not finite at {}. Supply a start with "
        ".init = {{{{\"x\", start}}}}.",
        supplied.empty() ? "any of the random starts" : "the supplied start");
  }

  TensorMap values(std::span<const double> point,
                   const std::optional<Key>& /*key*/) const override {
    return {{site, copy_elements(point.data(), point.size(), DType::float64, {dimension_})}};
  }

  std::vector<Quantity> quantities(const Tensor& points, const Tensor& /*keys*/) const override {
    return {{site, points}};
  }

 private:
  static constexpr const char* site = "x";

  LogDensity density_;
  std::int64_t dimension_;
};

}  // namespace

std::unique_ptr<Target> Target::of(const CompiledModel& model) {
  require_unknowns(model);
  return std::make_unique<ModelTarget>(model);
}

std::unique_ptr<Target> Target::of(const CustomDensity& custom) {
  const auto& [density, dimension] = custom;
  if (!density) fail<ValueError>("The log density is an empty function.");
  if (dimension < 1) fail<ValueError>("The dimension is {}, but must be at least 1.", dimension);
  return std::make_unique<CallbackTarget>(density, dimension);
}

}  // namespace credence::detail
