#include <algorithm>
#include <credence/inference/model/draws.hpp>
#include <credence/inference/model/initial_points.hpp>
#include <credence/inference/model/target.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

class ModelTarget final : public Target {
 public:
  ModelTarget(CompiledModel model, Density density)
      : model_(std::move(model)),
        density_(density),
        gradient_(gradient_of(model_.impl(), density)),
        prior_(model_.impl().traced->prior_program()) {}

  std::int64_t dimension() const override { return model_.dimension(); }
  LogDensity log_density(OnFailure on_failure) const override {
    return log_density_of(model_.impl(), density_, gradient_, std::move(on_failure));
  }
  double cost() const override { return cost_; }
  const BoundModel* model() const override { return &model_.impl(); }
  const CentringCode* centring() const override {
    return model_.impl().centring ? &*model_.impl().centring : nullptr;
  }
  std::int64_t kept_size() const override { return model_.impl().traced->kept_size(); }

  std::vector<SiteBlock> sites() const override {
    std::vector<SiteBlock> blocks;
    for (const TracedSite& site : model_.impl().traced->sites()) {
      if (site.free_size == 0) continue;
      if (site.support != Support::ordered().description()) {
        blocks.push_back({site.offset, site.free_size, site.is_real, site.has_prior});
        continue;
      }
      // Each vector is its first element, and then the logarithms of its gaps.
      const std::int64_t length = site.type.shape[-1];
      for (std::int64_t first = site.offset; first < site.offset + site.free_size;
           first += length) {
        blocks.push_back({first, 1, true, site.has_prior});
        if (length > 1) blocks.push_back({first + 1, length - 1, false, site.has_prior});
      }
    }
    return blocks;
  }

  // It is interpreted, since to compile it would take longer than many a whole run.
  bool draw_from_prior(std::span<double> point, RandomStream& random) const override {
    if (!prior_) return false;
    const SuspendRecording suspended;
    const Tensor key = tensor(std::vector{static_cast<std::int64_t>(random.bits())}, {});
    try {
      auto next = point.begin();
      for (const Tensor& site : model_.impl().evaluate(*prior_, point, {key})) {
        next = std::ranges::copy(site.data<double>(), next).out;
      }
    } catch (const Error&) {
      return false;
    }
    return true;
  }

  std::vector<double> start(const TensorMap& supplied, std::span<const double> rest, double radius,
                            RandomStream& random) const override {
    if (dimension() == 0) require_possible_data(supplied);
    return find_start(model_, supplied, rest, radius, random);
  }
  TensorMap values(std::span<const double> point, const std::optional<Key>& key) const override {
    return values_at(model_, point, key);
  }
  std::vector<Quantity> quantities(const Tensor& points, const Tensor& keys,
                                   std::vector<Failure>& failures) const override {
    return quantities_at(model_.impl(), points, keys, failures);
  }

 private:
  // Of a model whose sites are all discrete.
  void require_possible_data(const TensorMap& supplied) const {
    if (!supplied.empty()) {
      fail<ValueError>("A model whose sites are all discrete takes no initial values.");
    }
    if (log_density({})({}, {}) != -infinity) return;
    std::vector<std::string> observed;
    for (const TracedSite& site : model_.impl().traced->sites()) {
      if (!site.is_kept() && observed.size() < 5) observed.push_back("'" + site.name + "'");
    }
    fail<ValueError>(
        "The data have probability 0 at every value of the discrete sites. Look at the sites such "
        "as {}.",
        join(observed));
  }

  CompiledModel model_;
  Density density_;
  Executable gradient_;
  double cost_ = gradient_.cost();
  std::optional<Program> prior_;
};

class CallbackTarget final : public Target {
 public:
  CallbackTarget(LogDensity density, std::int64_t dimension)
      : density_(std::move(density)), dimension_(dimension) {}

  std::int64_t dimension() const override { return dimension_; }

  LogDensity log_density(OnFailure on_failure) const override {
    return [own = density_, on_failure](std::span<const double> point, std::span<double> gradient) {
      try {
        return own(point, gradient);
      } catch (const DomainError& error) {
        if (on_failure) on_failure(error);
        return -infinity;
      }
    };
  }

  // A guess, since a measurement would let the clock decide the draws.
  double cost() const override { return 500 + (20 * static_cast<double>(dimension_)); }

  std::vector<double> start(const TensorMap& supplied, std::span<const double> rest, double radius,
                            RandomStream& random) const override {
    for (const auto& [name, value] : supplied) {
      if (name == site && value.shape() == Shape{dimension_}) continue;
      fail<ValueError>("The supplied start for '{}' has shape {}, but must be '{}' of shape [{}].",
                       name, value.shape(), site, dimension_);
    }
    const StartSearch search =
        search_for_start(log_density({}), dimension_, rest, radius, !supplied.empty(), random,
                         [&](std::vector<double>& point) {
                           if (!supplied.empty()) point = supplied[site].to_vector<double>();
                         });
    if (search.found) return *search.found;
    fail<ValueError>(
        "The log density or its gradient is not finite at {}. Supply a start with "
        ".init = {{{{\"x\", start}}}}.",
        supplied.empty() ? "any of the random starts" : "the supplied start");
  }

  TensorMap values(std::span<const double> point,
                   const std::optional<Key>& /*key*/) const override {
    return {{site, copy_elements(point.data(), point.size(), DType::float64, {dimension_})}};
  }

  std::vector<Quantity> quantities(const Tensor& points, const Tensor& /*keys*/,
                                   std::vector<Failure>& /*failures*/) const override {
    return {{site, points}};
  }

 private:
  static constexpr const char* site = "x";

  LogDensity density_;
  std::int64_t dimension_;
};

}  // namespace

std::unique_ptr<Target> Target::of(const CompiledModel& model, bool has_jacobian) {
  require_unknowns(model);
  return std::make_unique<ModelTarget>(
      model, has_jacobian ? Density::joint : Density::joint_without_jacobian);
}

std::unique_ptr<Target> Target::to_sample(const CompiledModel& model) {
  if (std::ranges::count(model.impl().traced->sites(), Site::Kind::discrete, &TracedSite::kind) ==
      0) {
    require_unknowns(model);
  }
  return std::make_unique<ModelTarget>(model, Density::joint);
}

std::unique_ptr<Target> Target::of(const CustomDensity& custom) {
  const auto& [density, dimension] = custom;
  if (!density) fail<ValueError>("The log density is an empty function.");
  if (dimension < 1) fail<ValueError>("The dimension is {}, but must be at least 1.", dimension);
  return std::make_unique<CallbackTarget>(density, dimension);
}

}  // namespace credence::detail
