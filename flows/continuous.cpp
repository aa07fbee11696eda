#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/flows/continuous.hpp>
#include <credence/flows/detail/continuous_mode.hpp>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/flows/detail/network_kinds.hpp>
#include <credence/optim/settings.hpp>
#include <credence/solvers/odeint.hpp>
#include <credence/tensor/operations.hpp>
#include <utility>

namespace credence::detail {
namespace {

thread_local ContinuousMode* innermost_mode = nullptr;

}  // namespace

ContinuousMode::ContinuousMode(Key key, Visit visit)
    : key_(std::move(key)), visit_(std::move(visit)), outer_(std::exchange(innermost_mode, this)) {}

ContinuousMode::~ContinuousMode() { innermost_mode = outer_; }

ContinuousMode* ContinuousMode::current() { return innermost_mode; }

}  // namespace credence::detail

namespace credence::flows {
namespace {

using detail::ContinuousMode;

// The trace of the Jacobian of `velocity` for each row: exact, or along `probes` of 1 and -1.
template <class Velocity>
Tensor divergence_of(const Velocity& velocity, const Tensor& z,
                     const std::optional<Tensor>& probes) {
  const auto along = [&](const Tensor& direction) {
    return jvp(velocity, z, broadcast_to(direction, z.shape())).tangent;
  };
  if (probes) return sum(along(*probes) * *probes, 1);
  return trace(moveaxis(vmap(along)(eye(z.shape(1), z.dtype())), 0, 1));
}

class ContinuousCore final : public detail::LayerCore {
 public:
  ContinuousCore(const Key& key, const ContinuousOptions& given)
      : ContinuousCore(given, given.hidden) {
    field_ = make_network(key, given.features + 1 + given.context, given.features);
  }

  ContinuousCore(const Network& field, const ContinuousOptions& given)
      : ContinuousCore(given, std::vector<std::int64_t>()) {
    if (field.arity() == 2 && given.context > 0) {
      detail::fail<ValueError>("{}: context is {}, so the field must take (t, z, context).", name,
                               given.context);
    }
    field_ = field;
    std::vector<Variable> read;
    {
      constexpr std::int64_t rows = 3;
      detail::Probe probe(name);
      const auto input = [&](std::int64_t size) {
        return probe.input({{rows, size}, given.dtype});
      };
      velocity(input(1), input(given.features), input(given.context));
      read = probe.variables();
    }
    own_weights_.emplace(field, read);
    variables = own_weights_->variables();
  }

  Mapped run(bool forwards, const Tensor& x, const std::optional<Tensor>& context) const override {
    const ContinuousMode::Field field =
        [this, given = context.value_or(zeros(x.shape().with(1, 0), x.dtype()))](
            const Tensor& t, const Tensor& z) { return velocity(t, z, given); };
    Mapped start{x, zeros(x.shape().first(1), x.dtype())};
    std::optional<Tensor> probes;
    if (ContinuousMode* mode = ContinuousMode::current()) {
      if (mode->visit()) {
        mode->visit()(forwards, x, field);
        return start;
      }
      probes = astype(where(random_bits(mode->next_key(), x.shape()) < 0, -1, 1), x.dtype());
    }
    const auto slope = [&](const Tensor& t, const Mapped& state) {
      const Tensor time =
          broadcast_to(astype(forwards ? t : 1 - t, x.dtype()), x.shape().with(1, 1));
      const auto now = [&](const Tensor& z) { return field(time, z); };
      const Mapped rates{now(state.value), divergence_of(now, state.value, probes)};
      return forwards ? rates : Mapped{-rates.value, -rates.log_det};
    };
    const Mapped end = odeint(slope, start, 0.0, tensor({1.0}), solver_);
    return {end.value[0], end.log_det[0]};
  }

  bool is_untrained() const override {
    return own_weights_ ? own_weights_->are_unchanged() : LayerCore::is_untrained();
  }

  LayerSpec described() const override {
    return own_weights_ ? detail::with_network(spec, field_.value()) : spec;
  }

 private:
  ContinuousCore(const ContinuousOptions& given, std::vector<std::int64_t> hidden)
      : LayerCore("Continuous",
                  {given.features, given.context, std::move(hidden), given.activation, given.dtype},
                  nullptr),
        solver_{.rtol = given.rtol,
                .atol = given.atol,
                .gradient = OdeGradient::discrete,
                .locate_switches = false} {
    const detail::Settings settings{name};
    settings.positive("rtol", given.rtol);
    settings.positive("atol", given.atol);
    spec.settings.set("rtol", given.rtol);
    spec.settings.set("atol", given.atol);
  }

  Tensor velocity(const Tensor& t, const Tensor& z, const Tensor& context) const {
    const Network& field = field_.value();
    Network::Inputs inputs{t, z, context};
    if (field.arity() == 1) {
      inputs = {concatenate(
          options.context > 0 ? Network::Inputs{z, t, context} : Network::Inputs{z, t}, 1)};
    }
    const Tensor result = field(inputs);
    if (result.shape() != z.shape()) {
      detail::fail<ShapeError>(
          "{}: the field gives shape {} for points of shape {}, but must keep their shape.", name,
          result.shape(), z.shape());
    }
    return astype(result, z.dtype());
  }

  OdeOptions solver_;
  std::optional<Network> field_;
  std::optional<detail::NetworkWeights> own_weights_;  // of a user's field
};

}  // namespace

Continuous::Continuous(const Key& key, const ContinuousOptions& options)
    : NetworkLayer(std::make_shared<ContinuousCore>(key, options)) {}

Continuous::Continuous(const Network& field, const ContinuousOptions& options)
    : NetworkLayer(std::make_shared<ContinuousCore>(field, options)) {}

Tensor estimate_log_prob(const Flow& flow, const Tensor& x, const Key& key) {
  const ContinuousMode estimating(key);
  return flow.log_prob(x);
}

}  // namespace credence::flows
