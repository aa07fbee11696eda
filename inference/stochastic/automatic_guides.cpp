#include <credence/bijectors/chain.hpp>
#include <credence/bijectors/scalar/affine.hpp>
#include <credence/bijectors/vector/linear.hpp>
#include <credence/flows/architectures.hpp>
#include <credence/inference/model/draws.hpp>
#include <credence/inference/model/initial_points.hpp>
#include <credence/inference/model/site_blocks.hpp>
#include <credence/inference/stochastic/ascent.hpp>
#include <credence/inference/stochastic/guides.hpp>
#include <credence/inference/stochastic/minibatches.hpp>
#include <credence/inference/stochastic/normal_guide.hpp>
#include <credence/inference/variational/mode_components.hpp>
#include <credence/inference/variational/neutra.hpp>
#include <credence/inference/variational/proposals.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

using Family = Guide::Family;

constexpr std::int64_t most_with_full_rank = 100;

// The log density as a function of the point alone, with all that the data decides worked out.
Program density_of_point(const BoundModel& model) {
  const Program general = model.traced->density_program(Density::joint);
  return record(
      Trace::Kind::body, "the model", {{{model.traced->dimension()}}}, [&](const Tensors& point) {
        Tensors inputs = tree_leaves(model.data);
        const PointBlocks blocks(*model.traced);
        for (const std::int64_t offset : blocks.offsets()) {
          const Type& type = general.types[general.inputs[inputs.size()]];
          inputs.push_back(reshape(slice(point[0], offset, offset + type.size()), type.shape));
        }
        return interpret(general, inputs);
      });
}

AnchoredDensity anchored_density(const CompiledModel& model, std::int64_t batch_size) {
  const TracedModel& traced = *model.impl().traced;
  RowCounts counts;
  for (const TracedSite& site : traced.sites()) {
    if (site.is_kept()) continue;
    count_rows(counts, site.name,
               traced.type_at(site.observed >= 0 ? site.observed : site.log_density).shape,
               batch_size);
  }
  const auto exact = [density = model.log_density()](const Tensors& point) {
    std::vector<double> gradient(point[0].size());
    const double value = density(point[0].data<double>(), gradient);
    return ValueAndGradient<Tensors>{value, {tensor(gradient)}};
  };
  return {MinibatchDensity(density_of_point(model.impl()), counts, batch_size),
          {{{model.dimension()}}},
          exact};
}

// Every guide starts from a normal that is roughly right, with any covariance if that is
// affordable.
class GuideSearch {
 public:
  GuideSearch(const CompiledModel& model, const SviOptions& options)
      : model_(model), options_(options), density_(anchored_density(model, options.batch_size)) {
    // The search for modes takes thousands of gradients on all the rows.
    constexpr double most_nanoseconds = 2e5;
    if (model.impl().gradient.cost() < most_nanoseconds) {
      modes_.emplace(model, StartOptions{options.seed, options.init, 2});
    }
    if (options.progress) bar_.emplace("svi", options.max_steps);
  }

  SampleAndLogProb run(RandomStream& random) {
    const std::int64_t size = model_.dimension();
    const Family first = size <= most_with_full_rank ? Family::full_rank : Family::mean_field;
    const Family wanted =
        options_.guide.family() == Family::automatic ? first : options_.guide.family();
    const NormalGuide start = first_normal(first == Family::full_rank, random);
    train(start, wanted == first);
    if (wanted == first) return start.draws(key(0), options_.draws);
    if (wanted == Family::flow) return through_flow(start);
    const NormalGuide guide =
        wanted == Family::full_rank
            ? NormalGuide(start.centre(), diag(start.root()))
            : NormalGuide(start, std::min(options_.guide.rank(), size - 1), key(1));
    train(guide, true);
    return guide.draws(key(0), options_.draws);
  }

  const std::optional<ModeComponents>& modes() const { return modes_; }
  const Approximation& approximation() const { return approximation_; }

 private:
  Key key(int use) const { return Key(options_.seed).fold_in(use); }

  // Among several modes it starts as narrow as the heaviest, so as to stay there.
  NormalGuide first_normal(bool is_full, RandomStream& random) const {
    constexpr double first_scale = 0.1;
    const auto copy = [](const Vector& x) { return tensor(std::vector(x.begin(), x.end())); };
    const Tensor centre = modes_
                              ? copy(modes_->surest_start(0))
                              : tensor(find_start(model_, options_.init, {}, first_scale, random));
    const Tensor scales = modes_ && modes_->count() > 1
                              ? copy(modes_->mode_search().partition.normal(0).scales)
                              : full_like(centre, first_scale);
    return {centre, is_full ? diag(scales) : scales};
  }

  Tensor elbo_at(const SampleAndLogProb& draws, const Key& for_rows) const {
    return mean(density_({astype(draws.sample, DType::float64)}, for_rows) - draws.log_prob);
  }

  void maximise(const StochasticObjective& objective, double rate, bool is_last) {
    const double tolerance = options_.tolerance * static_cast<double>(model_.dimension());
    const std::int64_t left = options_.max_steps - approximation_.iterations;
    const AscentSummary summary =
        ascend(objective, {is_last ? options_.learning_rate.value_or(rate) : rate,
                           is_last ? tolerance : 10 * tolerance, is_last ? left : left / 2,
                           key(is_last ? 2 : 3), bar_ ? &*bar_ : nullptr});
    approximation_.converged = summary.converged;
    approximation_.iterations += summary.steps;
    approximation_.elbo = summary.value;
    if (is_last) bar_.reset();
  }

  void train(const NormalGuide& guide, bool is_last) {
    maximise(
        {[&](const Key& own) {
           return elbo_at(guide.mirrored_draws(own.fold_in(0), 2), own.fold_in(1));
         },
         guide.variables(), [&] { density_.anchor_at({guide.centre()}); },
         [&](Tensors moves) { return guide.rebase(std::move(moves)); }, [&] { guide.narrow(); }},
        0.1, is_last);
  }

  Flow inner_flow() const {
    if (options_.guide.given_flow()) return options_.guide.given_flow().value();
    const std::int64_t width = std::clamp<std::int64_t>(2 * model_.dimension(), 32, 256);
    return flows::iaf(key(1), {.features = model_.dimension(),
                               .layers = 3,
                               .hidden = {width, width},
                               .activation = nn::Activation::elu});
  }

  SampleAndLogProb through_flow(const NormalGuide& start) {
    const Flow inner = inner_flow();
    const Tensor root = start.root();
    const Flow flow = inner.with_bijector(
        Chain({Shift(start.centre()),
               root.ndim() == 2 ? AnyBijector(ScaleMatvecTriL(root)) : AnyBijector(Scale(root)),
               inner.bijector()}));
    maximise(
        {[&](const Key& own) {
           return elbo_at(flow.sample_and_log_prob(own.fold_in(0), {16}), own.fold_in(1));
         },
         flow.trainable_variables(),
         [&] { density_.anchor_at({astype(mean(flow.sample(key(4), {64}), 0), DType::float64)}); }},
        0.003, true);
    return flow.sample_and_log_prob(key(0), {options_.draws});
  }

  const CompiledModel& model_;
  const SviOptions& options_;
  AnchoredDensity density_;
  std::optional<ModeComponents> modes_;
  Approximation approximation_{"svi"};
  std::optional<ProgressBar> bar_;
};

}  // namespace

Fit fit_automatic_guide(const CompiledModel& model, const SviOptions& options) {
  require_unknowns(model);
  require_room_for_draws("svi", options.draws, model);
  if (const std::optional<Flow>& flow = options.guide.given_flow()) {
    require_transport("svi", model, *flow);
  }
  RandomStream random(Key(options.seed).fold_in(-1));
  GuideSearch search(model, options);
  const SampleAndLogProb draws = search.run(random);
  Approximation approximation = search.approximation();
  const Tensor wide = astype(draws.sample, DType::float64);
  const Eigen::MatrixXd points = Eigen::Map<const Eigen::MatrixXd>(
      wide.data<double>().data(), model.dimension(), options.draws);
  ApproximationChecks checks;
  if (const auto& modes = search.modes()) checks.modes = modes_among(modes->mode_search(), points);
  if (const int count = draws_to_judge(options.draws, model.impl().gradient.cost()); count > 0) {
    Proposals proposals{points.leftCols(count),
                        slice(draws.log_prob, 0, count).to_vector<double>()};
    const LogDensity density = model.log_density();
    std::vector<double> gradient(model.dimension());
    for (int i = 0; i < count; ++i) {
      const double ratio =
          density({points.col(i).data(), gradient.size()}, gradient) - proposals.log_ratios[i];
      proposals.log_ratios[i] = std::isfinite(ratio) ? ratio : -infinity;
    }
    const std::vector<double> log_weights = diagnose_importance_sampling(proposals, approximation);
    if (count == options.draws) checks.log_weights = log_weights;
    checks.failures = failures_among(model, proposals);
  }
  return fit_of(model, points, 1, random, approximation, checks);
}

}  // namespace credence::detail
