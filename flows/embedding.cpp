#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/flows/detail/network_kinds.hpp>
#include <credence/flows/detail/standardizing.hpp>
#include <credence/flows/embedding.hpp>
#include <credence/nn/arguments.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/sizes.hpp>

namespace credence::flows {

using detail::fail;

namespace {

Shape context_shape_for(const Network& network, const EmbeddingOptions& options) {
  if (network.arity() != 1) fail<ValueError>("with_embedding: the network must take one tensor.");
  if (options.context_shape.ndim() > 0) {
    detail::validate_shape(options.context_shape, "with_embedding");
    return options.context_shape;
  }
  if (const std::optional<Shape> known = detail::input_shape_of(network)) return *known;
  fail<ValueError>(
      "with_embedding: for a network of your own, give the option context_shape, the shape of one "
      "context.");
}

BijectorInfo embedded_info(const Bijector& inner) {
  if (!inner.is_conditional()) {
    fail<ValueError>(
        "with_embedding: the flow takes no context. Build it with the option context, as the size "
        "of the network's output.");
  }
  BijectorInfo info = inner.info();
  info.name = "Embedded";
  return info;
}

}  // namespace

struct Embedded::State {
  State(AnyBijector given_inner, const Network& given_network, const EmbeddingOptions& options,
        DType dtype)
      : inner(std::move(given_inner)),
        network(given_network),
        shape(context_shape_for(network, options)),
        standardize(options.standardize),
        units(zeros({2, shape[-1]}, detail::weight_dtype("with_embedding", dtype)),
              {"Embedded/units", false}) {
    units.state().is_optional = true;
    std::vector<Variable> read;
    {
      detail::Probe probe("with_embedding");
      const Tensor summary = run_network(probe.input({Shape{3} + shape, dtype}));
      read = probe.variables();
      inner.given(summary);  // for a mistake in its size to show now
    }
    weights = detail::NetworkWeights(network, read);
  }

  void require_context(const Tensor& context) const {
    if (context.ndim() >= shape.ndim() && (!standardize || context.shape(-1) == shape[-1])) return;
    fail<ShapeError>(
        "Embedded::given: the context has shape {}, but needs at least {} axes, the last of size "
        "{}.",
        context.shape(), shape.ndim(), shape[-1]);
  }

  Tensor run_network(const Tensor& rows) const {
    Tensor summary = network({rows});
    if (summary.ndim() == 2 && summary.shape(0) == rows.shape(0)) return summary;
    fail<ShapeError>(
        "with_embedding: the network takes shape {} to {}, but must give one vector for each row.",
        rows.shape(), summary.shape());
  }

  Tensor embed(const Tensor& context) const {
    require_context(context);
    const Shape batch = detail::drop_last(context.shape(), shape.ndim());
    Tensor rows =
        reshape(context, Shape{detail::size_of(batch)} + context.shape().last(shape.ndim()));
    if (standardize) rows = detail::standardized(rows, stop_gradient(units));
    const Tensor summary = run_network(rows);
    return reshape(summary, batch + summary.shape().last(1));
  }

  AnyBijector inner;
  Network network;
  Shape shape;
  bool standardize;
  Variable units;
  detail::NetworkWeights weights;
};

// The network runs at each use, so that this follows its weights.
class Embedded::Given final : public Bijector {
 public:
  Given(BijectorInfo info, std::shared_ptr<const State> state, Tensor context)
      : Bijector(std::move(info)), state_(std::move(state)), context_(std::move(context)) {}

 private:
  AnyBijector now() const { return state_->inner.given(state_->embed(context_)); }

  Mapped do_forward(const Tensor& x) const override { return now().forward_and_log_det(x); }
  Mapped do_inverse(const Tensor& y) const override {
    if (detail::InitializingLayers::is_active() && y.has_value()) initialize_units(y);
    return now().inverse_and_log_det(y);
  }
  Tensor do_in_domain(const Tensor& x) const override { return now().in_domain(x); }
  Tensor do_in_range(const Tensor& y) const override { return now().in_range(y); }

  // New units would undo what has been learned, unless the flow does not yet heed its context.
  void initialize_units(const Tensor& y) const {
    const State& state = *state_;
    if (!state.standardize || any(state.units.read() != 0).item<bool>()) return;
    const auto ignores_context = [&] {
      const detail::InitializingLayers paused(false);
      const Tensor summary = state.embed(context_);
      return all(state.inner.given(summary).inverse(y) == state.inner.given(summary + 1).inverse(y))
          .item<bool>();
    };
    if (!state.weights.are_unchanged() && !ignores_context()) return;
    state.units.assign(astype(detail::unit_rows(context_), state.units.dtype()));
  }

  std::shared_ptr<const State> state_;
  Tensor context_;
};

Embedded::Embedded(const AnyBijector& inner, const Network& network,
                   const EmbeddingOptions& options, DType dtype)
    : Bijector(embedded_info(inner)),
      state_(std::make_shared<State>(inner, network, options, dtype)) {
  add_variables(inner.variables());
  add_variables(state_->weights.variables());
  add_variables({state_->units});
}

Tensor Embedded::embed(const Tensor& context) const { return state_->embed(context); }

LayerSpec Embedded::spec() const {
  const Shape& shape = state_->shape;
  return detail::with_network({{{"context_shape", tensor(std::vector(shape.begin(), shape.end()))},
                                {"standardize", state_->standardize}},
                               {{"dtype", std::string(to_string(state_->units.dtype()))}},
                               {state_->inner}},
                              state_->network);
}

// The base class refuses these two, for want of a context, and so does the inner bijector.
Mapped Embedded::do_forward(const Tensor& x) const { return state_->inner.forward_and_log_det(x); }

Mapped Embedded::do_inverse(const Tensor& y) const { return state_->inner.inverse_and_log_det(y); }

AnyBijector Embedded::do_given(const Tensor& context) const {
  state_->require_context(context);
  BijectorInfo given = info();
  given.is_conditional = false;
  return Given(std::move(given), state_, context);
}

Flow with_embedding(const Flow& flow, const Network& network, const EmbeddingOptions& options) {
  return flow.with_bijector(Embedded(flow.bijector(), network, options, flow.dtype()));
}

}  // namespace credence::flows
