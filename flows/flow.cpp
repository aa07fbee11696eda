#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/distributions/composed/sample.hpp>
#include <credence/distributions/composed/transformed_distribution.hpp>
#include <credence/distributions/continuous/real_line/normal.hpp>
#include <credence/flows/act_norm.hpp>
#include <credence/flows/detail/continuous_mode.hpp>
#include <credence/flows/detail/standardizing.hpp>
#include <credence/flows/flow.hpp>
#include <credence/nn/arguments.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

using detail::fail;

struct Flow::Parts {
  Parts(const AnyDistribution& noise, const AnyBijector& map, bool is_standard)
      : base(noise), bijector(map), has_standard_base(is_standard) {
    const Support support = base.support();
    if (support.is_discrete() || support.coordinates() == Coordinates::mixed) {
      fail<TypeError>("Flow: the base {} is discrete, but must be continuous.", base.name());
    }
    if (bijector.is_conditional()) return;
    transformed = TransformedDistribution(base, bijector);
    if (support.event_ndims() > 0 || support.low() || support.high()) return;
    // A range is everything if its test needs no value. Knowing that saves a pass in `log_prob`.
    detail::Probe probe("Flow");
    const Tensor inside = bijector.in_range(
        probe.input({whole().batch_shape() + whole().event_shape(), whole().dtype()}));
    is_everywhere = inside.has_value() && all(inside).item<bool>();
  }

  const Distribution& whole() const { return transformed ? *transformed : base; }

  AnyDistribution base;
  AnyBijector bijector;
  bool has_standard_base;
  std::optional<AnyDistribution> transformed;
  bool is_everywhere = false;
};

Flow::Flow(const Parts& parts)
    : Distribution(
          {"Flow", parts.whole().batch_shape(), parts.whole().event_shape(), parts.whole().dtype()},
          {}, {&parts.base}),
      base_(parts.base),
      bijector_(parts.bijector),
      transformed_(parts.transformed),
      has_standard_base_(parts.has_standard_base),
      is_everywhere_(parts.is_everywhere) {
  add_variables(bijector_.variables());
  add_variables(parts.whole().variables());  // with any that a layer has only captured
}

Flow::Flow(const Shape& noise_shape, const AnyBijector& bijector, DType dtype)
    : Flow(Parts(Sample(Normal(zeros({}, detail::weight_dtype("Flow", dtype)), 1), noise_shape),
                 bijector, true)) {}

Flow::Flow(const AnyDistribution& base, const AnyBijector& bijector)
    : Flow(Parts(base, bijector, false)) {}

const Distribution& Flow::transformed() const {
  if (transformed_) return *transformed_;
  fail<ValueError>("Flow: it is conditional, and needs a context. Use flow.given(context).");
}

Flow Flow::given(const Tensor& context) const {
  if (!is_conditional()) {
    fail<ValueError>("Flow::given: this flow takes no context. Build it with the option context.");
  }
  return with_bijector(bijector_.given(context));
}

Flow Flow::with_bijector(const AnyBijector& bijector) const {
  return Flow(Parts(base_, bijector, has_standard_base_));
}

Support Flow::support() const { return is_everywhere_ ? Support::real() : transformed().support(); }

void Flow::initialize(const Tensor& data) const {
  if (!data.has_value()) {
    fail<GraphError>("Flow::initialize: the data is traced. Call it outside the trace.");
  }
  const Tensor x = broadcast_argument(data);
  const Distribution& whole = transformed();
  const detail::SuspendRecording suspended;
  const detail::InitializingLayers initializing;
  const detail::ContinuousMode without_exact_divergence{Key()};
  whole.log_prob_inside(x);
}

Tensor Flow::do_log_prob(const Tensor& x) const { return transformed().log_prob_inside(x); }

Tensor Flow::do_sample(const Key& key, const Shape& whole_shape) const {
  return draw(transformed(), key, whole_shape);
}

SampleAndLogProb Flow::do_sample_and_log_prob(const Key& key, const Shape& whole_shape) const {
  return draw_and_score(transformed(), key, whole_shape);
}

Tensor Flow::do_log_cdf(const Tensor& x) const { return transformed().log_cdf(x); }

}  // namespace credence
