#include <algorithm>
#include <cmath>
#include <credence/inference/diagnostics/psis.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <credence/inference/prediction/predictive.hpp>
#include <credence/inference/prediction/predictive_checks.hpp>
#include <credence/inference/prediction/qualified_rows.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

using detail::fail;

namespace {

// Over the last axis, of which each entry stands for `counts` observations.
Tensor mean_of_counted(const Tensor& x, const Tensor& counts) {
  return sum(where(counts > 0, counts * x, 0), -1) / sum(counts);
}

Tensor variance_of_counted(const Tensor& x, const Tensor& counts) {
  const Tensor centred = x - expand_dims(mean_of_counted(x, counts), -1);
  // The mean takes up one observation, or one entry where those weigh less.
  return mean_of_counted(square(centred), counts) /
         (1 - (1 / maximum(sum(counts), sum(counts > 0))));
}

void require_draws_of(const char* function, const char* what, const Tensor& draws,
                      const Tensor& observed) {
  if (draws.ndim() >= 2 && detail::drop_first(draws.shape(), 2) == observed.shape() &&
      draws.size() > 0) {
    return;
  }
  fail<ShapeError>(
      "{}: the {} have shape {}, but must be [chains, draws] followed by the observed shape {}, "
      "and "
      "not be empty.",
      function, what, draws.shape(), observed.shape());
}

// The integral transforms of one site, observation by observation.
class IntegralTransforms {
 public:
  /// An observation is `width` numbers.
  IntegralTransforms(const Tensor& observed, const Tensor& predicted, std::int64_t width,
                     const Key& key, const std::optional<Tensor>& ranges = std::nullopt)
      : observed_(astype(observed, DType::float64)),
        ranges_(ranges.value_or(stack({observed_, observed_}))),
        predicted_(astype(predicted, DType::float64)),
        ties_(random_uniform(key, {observed.size()})),
        width_(width),
        values_(observed.size(), detail::not_a_number),
        completed_(observed_.to_vector<double>()) {}

  /// The observations, with a leave-one-out draw from its range for each that is censored.
  Tensor completed() const { return tensor(completed_, observed_.shape()); }

  void add(const detail::PointwiseBlock& block, const std::optional<Tensor>& mask) {
    const Tensor real = astype(block.values, DType::float64);
    const Shape leading = real.shape().first(2);
    std::vector<double> log_likelihood(leading.element_count());
    for (std::size_t at = 0; at < block.entries.size(); ++at) {
      const std::int64_t entry = block.entries[at];
      if (entry < 0 || (mask && !mask->data<bool>()[entry])) continue;
      for (std::size_t draw = 0; draw < log_likelihood.size(); ++draw) {
        log_likelihood[draw] = real.data<double>()[(draw * block.entries.size()) + at];
        if (std::isfinite(log_likelihood[draw])) continue;
        fail<ValueError>(
            "loo_pit: the log likelihood of observation {} is {} in draw {}, but must be finite.",
            entry, log_likelihood[draw], draw);
      }
      auto [weights, k] = detail::leave_one_out_weights(log_likelihood, leading);
      unreliable_ += k > detail::pareto_k_limit(leading.element_count()) ? 1 : 0;
      for (double& weight : weights) weight = std::exp(weight);
      for (std::int64_t i = entry * width_; i < (entry + 1) * width_; ++i) {
        values_[i] = transform(i, weights);
      }
    }
  }

  Tensor finish(const std::string& site) const {
    if (unreliable_ > 0) {
      log_message(
          LogKind::warning,
          fmt::format(
              "loo_pit: Pareto k is high for {} observations{}, so their values are unreliable.",
              unreliable_, site.empty() ? "" : fmt::format(" of '{}'", site)));
    }
    return tensor(values_, observed_.shape());
  }

 private:
  // Uniform over the probability that the observation's range covers, as at a discrete value.
  double transform(std::int64_t i, const std::vector<double>& weights) {
    const double low = ranges_.data<double>()[i];
    const double high = ranges_.data<double>()[values_.size() + i];
    const double tie = ties_.data<double>()[i];
    const std::span<const double> simulated = predicted_.data<double>();
    double below = 0;
    double within = 0;
    for (std::size_t draw = 0; draw < weights.size(); ++draw) {
      const double x = simulated[(draw * values_.size()) + i];
      if (std::isnan(x) || std::isnan(low)) return detail::not_a_number;
      if (x <= high) (x < low ? below : within) += weights[draw];
    }
    double left = tie * within;
    for (std::size_t draw = 0; low < high && left >= 0 && draw < weights.size(); ++draw) {
      const double x = simulated[(draw * values_.size()) + i];
      if (x < low || x > high) continue;
      completed_[i] = x;
      left -= weights[draw];
    }
    return std::min(below + (tie * within), 1.0);
  }

  Tensor observed_;
  Tensor ranges_;
  Tensor predicted_;
  Tensor ties_;
  std::int64_t width_;
  std::vector<double> values_;
  std::vector<double> completed_;
  std::int64_t unreliable_ = 0;
};

}  // namespace

Tensor bayes_r2(const AnyModel& model, const Fit& fit, const TensorMap& data,
                const std::string& site) {
  const detail::DefaultFloatingPoint arithmetic;
  const AnyModel with_r2 = [&](Model& m, const TensorMap& inputs) {
    std::vector<std::string> observed;
    Tensor means;
    Tensor variances;
    Tensor weights;
    m.impl().on_observe = [&](const std::string& name, const Distribution& distribution) {
      if (!site.empty() && name != site) return;
      observed.push_back(name);
      if (observed.size() > 1) return;
      if (distribution.event_shape().ndim() > 0) {
        fail<ShapeError>("bayes_r2: an observation of '{}' has shape {}, but must be one number.",
                         name, distribution.event_shape());
      }
      if (distribution.name() == "Categorical") {
        fail<ValueError>(
            "bayes_r2: '{}' is categorical, so it has no mean or variance. Use loo to judge the "
            "model.",
            name);
      }
      weights = detail::QualifiedRows::of(distribution).weights.value_or(1.0);
      means = distribution.mean();
      variances = distribution.variance();
    };
    model(m, inputs);
    m.impl().on_observe = nullptr;
    if (observed.empty()) {
      fail<ValueError>(
          "bayes_r2: the model observes no site{}. For a likelihood written by hand, pass the "
          "expected and the observed values.",
          site.empty() ? "" : fmt::format(" '{}'", site));
    }
    if (observed.size() > 1) {
      fail<ValueError>("bayes_r2: the model observes '{}', so name one site.",
                       detail::join(observed, "', '"));
    }
    const detail::Site own = *std::ranges::find(m.impl().sites(), observed[0], &detail::Site::name);
    const auto each = [&](const Tensor& x) { return flatten(broadcast_to(x, own.value.shape())); };
    const Tensor counts = each(where(own.mask.value_or(true), weights, 0));
    const Tensor explained = variance_of_counted(each(means), counts);
    const Tensor noise = mean_of_counted(each(variances), counts);
    m.record("(bayes_r2)", stack({explained / (explained + noise), noise}));
  };
  const detail::PointwiseLikelihoods traced(detail::given_discrete_sites(with_r2), fit, data,
                                            "bayes_r2");
  const Tensor both = traced.at_draws({traced.traced().sites().back().value})[0];
  // Tails too heavy for a mean leave the variance undefined, but the spread is infinite there too.
  const Tensor is_infinite = !isfinite(take(both, 1, 2));
  if (const auto count = sum(is_infinite).item<std::int64_t>(); count > 0) {
    log_message(
        LogKind::warning,
        fmt::format(
            "bayes_r2: the observations have no finite variance in {} of {} draws, whose R² "
            "is 0. For heavy tails, bayes_r2(expected, observed) uses the residuals.",
            count, is_infinite.size()));
  }
  return where(is_infinite, 0, take(both, 0, 2));
}

Tensor bayes_r2(const Tensor& expected, const Tensor& observed) {
  const detail::DefaultFloatingPoint arithmetic;
  require_draws_of("bayes_r2", "expected values", expected, observed);
  const Tensor y = flatten(astype(observed, DType::float64));
  const Tensor means =
      reshape(astype(expected, DType::float64), expected.shape().first(2) + y.shape());
  const Tensor counts = astype(!isnan(y), DType::float64);
  const Tensor explained = variance_of_counted(means, counts);
  return explained / (explained + variance_of_counted(y - means, counts));
}

TensorMap loo_pit(const AnyModel& model, const Fit& fit, const Key& key, const TensorMap& data) {
  return detail::loo_pit_given(model, fit, posterior_predictive(model, fit, key.fold_in(0), data),
                               key.fold_in(1), data)
      .transforms;
}

// Replicates are drawn given the discrete sites, so the weights must be given those too.
detail::CheckedData detail::loo_pit_given(const AnyModel& model, const Fit& fit,
                                          const TensorMap& predicted, const Key& key,
                                          const TensorMap& data) {
  const DefaultFloatingPoint arithmetic;
  std::map<std::string, QualifiedRows> qualified;
  const AnyModel watched = [&](Model& m, const TensorMap& inputs) {
    m.impl().on_observe = [&](const std::string& name, const Distribution& distribution) {
      qualified[name] = QualifiedRows::of(distribution);
    };
    model(m, inputs);
    m.impl().on_observe = nullptr;
  };
  const PointwiseLikelihoods likelihoods(given_discrete_sites(watched), fit, data, "loo_pit");
  std::vector<Pointwise> sites = likelihoods.sites();
  std::map<std::size_t, IntegralTransforms> transforms;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const std::optional<Tensor>& observed = sites[i].observed;
    if (!observed || !predicted.contains(sites[i].name)) continue;
    const auto& [weights, ranges] = qualified[sites[i].name];
    if (weights) sites[i].mask = sites[i].mask.value_or(true) && *weights > 0;
    transforms.try_emplace(i, *observed, predicted[sites[i].name],
                           observed->size() / sites[i].shape.element_count(), key.fold_in(i),
                           ranges);
  }
  if (transforms.empty()) {
    fail<ValueError>("loo_pit: the model has no data to simulate. Add them with observe.");
  }
  likelihoods.for_each_block([&](const PointwiseBlock& block) {
    if (transforms.contains(block.site)) {
      transforms.at(block.site).add(block, sites[block.site].mask);
    }
  });
  CheckedData checked;
  for (const auto& [i, each] : transforms) {
    const Tensor observed = each.completed();
    const auto& [weights, ranges] = qualified[sites[i].name];
    std::vector<std::string> remarks;
    if (ranges) remarks.emplace_back("censored values imputed");
    if (weights) remarks.emplace_back("each row counted once");
    if (!remarks.empty()) checked.remarks[sites[i].name] = join(remarks);
    const Tensor mask = sites[i].mask.value_or(true);
    checked.transforms.set(sites[i].name, each.finish(sites[i].name));
    checked.observed.set(
        sites[i].name,
        where(reshape(mask, mask.shape() + unit_shape(observed.ndim() - mask.ndim())), observed,
              not_a_number));
  }
  return checked;
}

Tensor loo_pit(const Tensor& observed, const Tensor& predicted, const Tensor& log_likelihood,
               const Key& key) {
  const detail::DefaultFloatingPoint arithmetic;
  require_draws_of("loo_pit", "simulated data", predicted, observed);
  if (log_likelihood.shape() != predicted.shape()) {
    fail<ShapeError>("loo_pit: the log likelihoods have shape {}, but the simulated data have {}.",
                     log_likelihood.shape(), predicted.shape());
  }
  IntegralTransforms transforms(observed, predicted, 1, key);
  transforms.add(detail::PointwiseBlock::whole(0, log_likelihood), !isnan(observed));
  return transforms.finish("");
}

}  // namespace credence
