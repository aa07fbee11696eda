#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/inference/model/plain_runs.hpp>
#include <credence/inference/prediction/joint_distribution.hpp>
#include <credence/inference/prediction/simulation.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

using detail::fail;
using detail::Site;

namespace {

class DrawingAll final : public detail::AncestralRun {
 public:
  using AncestralRun::AncestralRun;

  std::optional<Tensor> simulate(const std::string& /*name*/, const Distribution& distribution,
                                 const Shape& shape) override {
    return distribution.sample_to_fill(next_key(), shape);
  }

  TensorMap values() const {
    TensorMap all;
    for (const Site& site : sites()) {
      if (site.is_prior() || site.is_simulated || site.kind == Site::Kind::record) {
        all.set(site.name, site.value);
      }
    }
    return all;
  }
};

// Takes the observed sites from the values too, where those have them.
class ScoringAll final : public detail::ConditionedRun {
 public:
  explicit ScoringAll(const TensorMap& values)
      : ConditionedRun("JointDistribution::log_prob", values) {}

  std::optional<Tensor> observation(const std::string& name) const override {
    return values().optional(name);
  }
};

}  // namespace

JointDistribution::JointDistribution(AnyModel model, TensorMap data)
    : model_(std::move(model)), data_(std::move(data)) {
  detail::Probe probe("JointDistribution");
  DrawingAll run(Key::from_bits(probe.input({{}, DType::int64})));
  Model m(run);
  model_(m, data_);
  for (const auto& [name, value] : run.values()) shapes_.emplace(name, value.shape());
  is_ancestral_ = !run.unnormalised_site();
  for (const Site& site : run.sites()) {
    is_ancestral_ = is_ancestral_ && site.kind != Site::Kind::factor;
  }
}

TensorMap JointDistribution::sample(const Key& key, const Shape& sample_shape) const {
  constexpr const char* function = "JointDistribution::sample";
  detail::validate_shape(sample_shape, function);
  const std::int64_t count = sample_shape.element_count();
  const auto draw = [&](const Key& own) {
    DrawingAll run(own);
    Model m(run);
    model_(m, data_);
    return run.values();
  };
  const TensorMap rows =
      is_ancestral_
          ? vmap(draw)(key.batch(count))
          : detail::simulate(model_, data_, key, {.function = function, .leading = {1, count}});
  TensorMap draws;
  for (const auto& [name, value] : rows) {
    draws.set(name, reshape(value, sample_shape + shapes_.at(name)));
  }
  return draws;
}

TensorMap JointDistribution::log_prob_parts(const TensorMap& values) const {
  constexpr const char* function = "JointDistribution::log_prob";
  Shape samples;
  for (const auto& [name, value] : values) {
    if (!shapes_.contains(name)) {
      fail<ValueError>("{}: there is a value for '{}', but the model has no such site.", function,
                       name);
    }
    const Shape& own = shapes_.at(name);
    if (value.ndim() < own.ndim() || value.shape().last(own.ndim()) != own) {
      fail<ShapeError>("{}: the value for '{}' has shape {}, but must end in the site's shape {}.",
                       function, name, value.shape(), own);
    }
    samples = detail::broadcast_for(fmt::format("{}: the sample axes of '{}'", function, name),
                                    samples, detail::drop_last(value.shape(), own.ndim()));
  }
  const auto score = [&](const TensorMap& one) {
    ScoringAll run(one);
    Model m(run);
    model_(m, data_);
    TensorMap parts;
    for (const Site& site : run.sites()) {
      if (site.kind != Site::Kind::record) {
        parts.set(site.name, astype(sum(site.log_density) + site.extra, DType::float64));
      }
    }
    return parts;
  };
  if (values.empty()) return score(values);
  TensorMap rows;
  for (const auto& [name, value] : values) {
    const Shape& own = shapes_.at(name);
    rows.set(name,
             reshape(broadcast_to(value, samples + own), Shape{samples.element_count()} + own));
  }
  return tree_map([&](const Tensor& part) { return reshape(part, samples); }, vmap(score)(rows));
}

Tensor JointDistribution::log_prob(const TensorMap& values) const {
  Tensor total = zeros({});
  // A value outside its support may make the parameters of a later site invalid.
  for (const auto& [name, part] : log_prob_parts(values)) {
    total = where(total == -detail::infinity, total, total + part);
  }
  return total;
}

}  // namespace credence
