#pragma once

#include <concepts>
#include <credence/distributions/any_distribution.hpp>
#include <credence/distributions/support.hpp>
#include <credence/inference/fit/axis.hpp>
#include <credence/tensor/trees/tensor_map.hpp>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace credence {

namespace detail {
class ModelRun;
}  // namespace detail

struct SiteOptions {
  /// The site's whole shape, to which the distribution broadcasts. If empty, that of one draw.
  Shape shape{};
  /// Restricts the site to this set, without renormalising its density.
  std::optional<Support> support{};
  /// If given, one for each axis of the site, whose shape they then give. Axes of one name must be
  /// the same throughout a model.
  std::vector<Axis> axes{};
};

struct ObserveOptions {
  /// True for each event that was observed. The others are left out: their values, covariates and
  /// parameters may be NaN.
  std::optional<Tensor> mask{};
  /// The site's whole shape where there is no value to give it. If empty, that of one draw.
  Shape shape{};
  std::vector<Axis> axes{};  ///< as in `SiteOptions`
};

struct AxesOptions {
  std::vector<Axis> axes{};  ///< as in `SiteOptions`
};

/// What a model function declares its sites on. Each site has a name of its own.
class Model {
 public:
  explicit Model(detail::ModelRun& run) : run_(run) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() = default;

  /// An unknown quantity with the given prior. A discrete one is summed out, which needs a finite
  /// support, and that no element of a density depends on two of its elements.
  Tensor sample(const std::string& name, DistributionRef prior, const SiteOptions& options = {});
  Tensor sample(const std::string& name, DistributionRef prior, const Shape& shape);

  /// An unknown quantity with a flat prior on `support`.
  Tensor parameter(const std::string& name, const Support& support = Support::real(),
                   const Shape& shape = {});
  /// The same, with the shape of `options.axes`. As a template, it leaves `{}` to mean a shape.
  template <std::same_as<AxesOptions> Options = AxesOptions>
  Tensor parameter(const std::string& name, const Support& support, const Options& options) {
    return flat(name, support, {}, options.axes);
  }

  /// Data drawn from `distribution`, which must broadcast to the data's shape.
  /// It returns `data`, or in prediction a new draw. Only there may the data be absent.
  Tensor observe(const std::string& name, DistributionRef distribution,
                 const std::optional<Tensor>& data, const ObserveOptions& options = {});

  // These only explain the mistake.
  template <detail::IsDistribution D, class... Rest>
  Tensor sample(const D& /*prior*/, const Rest&... /*rest*/) {
    static_assert(
        !detail::IsDistribution<D>,
        "credence expected the site's name, but was given a Distribution. Are the arguments "
        "swapped? Write m.sample(\"name\", distribution).");
    return {};
  }
  template <detail::IsDistribution D>
  void observe(const std::string& /*name*/, const Tensor& /*value*/, const D& /*distribution*/) {
    static_assert(
        !detail::IsDistribution<D>,
        "credence expected a Distribution, but was given a Tensor. Are the arguments swapped? "
        "Write m.observe(\"name\", distribution, data).");
  }

  /// Adds a likelihood written by hand, with one element for each observation.
  void log_likelihood(const std::string& name, const Tensor& pointwise,
                      const AxesOptions& options = {});

  /// Adds the sum of `log_density` to the log density.
  void factor(const std::string& name, const Tensor& log_density);

  /// Keeps a derived quantity with the draws, and returns it.
  Tensor record(const std::string& name, const Tensor& value, const AxesOptions& options = {});

  detail::ModelRun& impl() const { return run_; }

 private:
  Tensor flat(const std::string& name, const Support& support, const Shape& shape,
              const std::vector<Axis>& axes);

  detail::ModelRun& run_;
};

/// A model that captures its data.
template <class F>
concept ClosedModel = std::invocable<F&, Model&>;

/// A model that takes its data as an argument, and so can be bound to new data.
template <class F>
concept DataModel = std::invocable<F&, Model&, const TensorMap&>;

/// Holds a model function of either form.
class AnyModel {
 public:
  template <DataModel F>
  AnyModel(F model) : call_(std::move(model)) {}

  template <ClosedModel F>
    requires(!DataModel<F>)
  AnyModel(F model)
      : call_([closed = std::move(model)](Model& m, const TensorMap&) mutable { closed(m); }) {}

  /// Adds to a `ShapeError` the names of the data whose shapes it mentions.
  void operator()(Model& m, const TensorMap& data) const;

 private:
  std::function<void(Model&, const TensorMap&)> call_;
};

/// The log density of `model` with its unknowns at `values`: in constrained space, with no
/// Jacobian, and -inf outside a site's support. It can be differentiated and compiled like any
/// function.
Tensor log_joint(const AnyModel& model, const TensorMap& values, const TensorMap& data = {});

}  // namespace credence
