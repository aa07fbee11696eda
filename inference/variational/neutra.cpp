#include <algorithm>
#include <credence/autodiff/derivatives.hpp>
#include <credence/inference/mcmc/sampling.hpp>
#include <credence/inference/model/draws.hpp>
#include <credence/inference/model/initial_points.hpp>
#include <credence/inference/variational/flow_vi.hpp>
#include <credence/inference/variational/neutra.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

// The model's own gradient, pulled back through the flow, as one program.
Program pulled_back_gradient(const BoundModel& model, const AnyBijector& bijector) {
  const Program gradient = model.traced->gradient_program(model.data);
  const Shape point{model.traced->dimension()};
  const std::vector<Type> types = gradient.types_of(gradient.inputs);
  const std::size_t data = model.data.size();
  return record(
      Trace::Kind::body, "the flow", joined(part(types, 0, data), std::vector<Type>{{point}}),
      [&](const Tensors& inputs) {
        const auto [mapped, pullback] =
            vjp([&](const Tensor& noise) { return bijector.forward_and_log_det(noise, 1); },
                inputs.back());
        Tensors arguments = part(inputs, 0, data);
        for (const TracedSite& site : model.traced->sites()) {
          if (!site.is_latent()) continue;
          arguments.push_back(
              reshape(slice(mapped.value, site.offset, site.offset + site.free_size),
                      types[arguments.size()].shape));
        }
        const Tensors results = interpret(gradient, arguments);
        const Tensors slopes =
            tree_map([](const Tensor& x) { return flatten(x); }, part(results, 1));
        return Tensors{results[0] + mapped.log_det, pullback({concatenate(slopes), ones({})})};
      });
}

class NeutraTarget final : public Target {
 public:
  NeutraTarget(CompiledModel model, const Flow& flow)
      : model_(std::move(model)),
        bijector_(flow.bijector()),
        gradient_(model_.impl().compile(pulled_back_gradient(model_.impl(), bijector_))),
        forward_(record(Trace::Kind::body, "the flow", {{{dimension()}}},
                        [&](const Tensors& noise) { return Tensors{bijector_.forward(noise[0])}; }),
                 {}, model_.impl().source->backend) {}

  std::int64_t dimension() const override { return model_.dimension(); }
  double cost() const override { return gradient_.cost(); }

  LogDensity log_density(OnFailure on_failure) const override {
    const std::shared_ptr<void> workspace = allocate_bytes(gradient_.workspace_bytes());
    return [code = gradient_, workspace, on_failure](std::span<const double> point,
                                                     std::span<double> gradient) {
      double value = 0;
      const void* input = point.data();
      const std::array<void*, 2> outputs{&value, gradient.data()};
      try {
        code.run(&input, outputs.data(), workspace.get());
      } catch (const DomainError& error) {
        if (on_failure) on_failure(error);
        std::ranges::fill(gradient, not_a_number);
        return -infinity;
      }
      return value;
    };
  }

  std::vector<double> start(const TensorMap& supplied, std::span<const double> rest, double radius,
                            RandomStream& random) const override {
    if (supplied.empty()) {
      const StartSearch search = search_for_start(log_density({}), dimension(), rest, radius, false,
                                                  random, [](std::vector<double>&) {});
      if (search.found) return *search.found;
    }
    std::vector<double> noise =
        bijector_.inverse(tensor(find_start(model_, supplied, {}, radius, random)))
            .to_vector<double>();
    std::vector<double> gradient(noise.size());
    if (!std::isfinite(log_density({})(noise, gradient))) {
      fail<ValueError>("neutra: the flow is not finite at the start. Train it again.");
    }
    return noise;
  }

  TensorMap values(std::span<const double> point, const std::optional<Key>& key) const override {
    const Tensor mapped = forward_(Tensors{view(point, {dimension()})})[0];
    return values_at(model_, mapped.data<double>(), key);
  }

  std::vector<Quantity> quantities(const Tensor& points, const Tensor& keys,
                                   std::vector<Failure>& failures) const override {
    return quantities_at(model_.impl(),
                         for_each_draw(forward_, keys.shape(), {Rows::of(points)})[0], keys,
                         failures);
  }

 private:
  CompiledModel model_;
  AnyBijector bijector_;
  Executable gradient_;
  Executable forward_;
};

}  // namespace

void require_transport(const char* function, const CompiledModel& model, const Flow& flow) {
  require_unknowns(model);
  const Shape point{model.dimension()};
  if (flow.batch_shape() + flow.event_shape() != point || flow.base().event_shape() != point) {
    fail<ShapeError>(
        "{}: the flow's draws have shape {}, but the model has {} unconstrained numbers. Build it "
        "with {{.features = model.dimension()}}.",
        function, flow.batch_shape() + flow.event_shape(), model.dimension());
  }
  const Support support = flow.support();
  if (support.event_ndims() > 0 || support.low() || support.high()) {
    fail<ValueError>(
        "{}: the flow must reach all real numbers, since the model applies its sites' constraints "
        "itself.",
        function);
  }
}

std::unique_ptr<Target> neutra_target(const CompiledModel& model, const Flow& flow) {
  require_transport("neutra", model, flow);
  const SuspendRecording suspended;
  return std::make_unique<NeutraTarget>(model, flow);
}

}  // namespace credence::detail

namespace credence {

Fit neutra(const CompiledModel& model, const Flow& flow, const NutsOptions& options) {
  return sample_chains(*detail::neutra_target(model, flow),
                       {detail::mcmc_options(options), nuts_sampler(options.max_depth), "neutra"});
}

}  // namespace credence
