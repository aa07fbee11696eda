#include <algorithm>
#include <credence/bijectors/inline.hpp>
#include <credence/distributions/composed/truncated.hpp>
#include <credence/distributions/continuous/real_line/normal.hpp>
#include <credence/distributions/matrix/lkj.hpp>
#include <credence/regression/model/priors.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

// A distribution made of its three members, for the length of one call of `Model::sample`.
class Assembled final : public Distribution {
 public:
  using LogProb = std::function<Tensor(const Tensor&)>;
  using Draw = std::function<Tensor(const Key&, const Shape&)>;

  Assembled(DistributionInfo info, SupportInfo set, LogProb log_density, Draw draws)
      : Distribution(std::move(info)),
        set_(std::move(set)),
        log_density_(std::move(log_density)),
        draws_(std::move(draws)) {}

  Support support() const override { return Support(set_); }

 private:
  Tensor do_log_prob(const Tensor& x) const override { return log_density_(x); }
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override {
    return draws_(key, whole_shape);
  }

  SupportInfo set_;
  LogProb log_density_;
  Draw draws_;
};

Inline placed_at(const Placement& place) {
  return {
      [=](const Tensor& x) { return Mapped{place.centre + (place.scale * x), log(place.scale)}; },
      [=](const Tensor& y) { return Mapped{(y - place.centre) / place.scale, -log(place.scale)}; }};
}

AnyBijector onto_support(const Distribution& prior, const Placement& place) {
  return is_on_real_line(prior) ? placed_at(place) : prior.support().bijector();
}

// The priors here test their own supports.
SupportInfo reached_by(const AnyBijector& map) {
  return {
      .description = "a number that its prior allows",
      .event_ndims = map.min_event_ndims(),
      .contains =
          [map](const Tensor& x) { return all(isfinite(x), Axes::last(map.min_event_ndims())); },
      .bijector = [map] { return map; }};
}

// The entries of a vector that share a prior.
struct SharedPrior {
  AnyDistribution prior;
  Tensor entries;
};

std::vector<SharedPrior> shared_priors(const std::vector<SitePrior>& priors) {
  std::vector<std::pair<AnyDistribution, std::vector<std::int64_t>>> others;
  std::vector<std::int64_t> normals;
  Tensors locs;
  Tensors scales;
  for (std::int64_t i = 0; i < std::ssize(priors); ++i) {
    const AnyDistribution& prior = priors[i].distribution;
    if (prior.as<Normal>() != nullptr) {
      normals.push_back(i);
      locs.push_back(astype(prior.parameter("loc"), DType::float64));
      scales.push_back(astype(prior.parameter("scale"), DType::float64));
      continue;
    }
    auto same = std::ranges::find(others, &prior.held(),
                                  [](const auto& each) { return &each.first.held(); });
    if (same == others.end()) same = others.insert(same, {prior, {}});
    same->second.push_back(i);
  }
  std::vector<SharedPrior> parts;
  if (!normals.empty()) parts.push_back({Normal(stack(locs), stack(scales)), tensor(normals)});
  for (const auto& [prior, entries] : others) parts.push_back({prior, tensor(entries)});
  return parts;
}

}  // namespace

bool is_on_real_line(const Distribution& prior) {
  const Support set = prior.support();
  return all(set.low().value_or(-infinity) == -infinity &&
             set.high().value_or(infinity) == infinity)
      .item<bool>();
}

std::string describe(const Distribution& prior) {
  std::vector<std::string> values;
  for (const char* name : {"df", "concentration", "concentration1", "concentration0", "loc",
                           "scale", "rate", "low", "high"}) {
    if (prior.has_parameter(name) && prior.parameter(name).size() == 1) {
      values.push_back(fmt::format("{} = {:.4g}", name, prior.parameter(name).item<double>()));
    }
  }
  return fmt::format("{}({})", prior.name(), join(values));
}

AnyDistribution PriorChoices::find(const std::string& name, const AnyDistribution& otherwise,
                                   const std::string& kind) {
  known_.insert(name);
  if (!kind.empty()) known_.insert(kind);
  auto found = given_.find(name);
  if (found == given_.end() && !kind.empty()) found = given_.find(kind);
  if (found == given_.end()) return otherwise;
  const AnyDistribution& prior = found->second;
  if (prior.batch_shape().ndim() > 0 || prior.event_shape() != otherwise.event_shape()) {
    fail<ShapeError>(
        "Regression: the prior for '{}' has shape {}, but must have shape {}, as {} has.",
        found->first, prior.batch_shape() + prior.event_shape(), otherwise.event_shape(),
        describe(otherwise));
  }
  if (prior.support().coordinates() != otherwise.support().coordinates() ||
      (prior.event_shape().ndim() > 0 &&
       prior.support().description() != otherwise.support().description())) {
    fail<TypeError>(
        "Regression: the prior for '{}' is a {}, but must be a continuous distribution of {}.",
        found->first, prior.name(), otherwise.support().description());
  }
  return prior;
}

SitePrior PriorChoices::keep(const std::string& name, const AnyDistribution& prior,
                             const AnyDistribution& otherwise) {
  constexpr double normal_interquartile_range = 1.349;
  const Tensor levels = tensor({0.25, 0.5, 0.75});
  std::vector<double> quartiles;
  try {
    quartiles = prior.quantile(levels).to_vector<double>();
  } catch (const TypeError&) {
    quartiles = otherwise.quantile(levels).to_vector<double>();
  }
  chosen_.push_back({name, prior});
  return {name, prior, quartiles[1], (quartiles[2] - quartiles[0]) / normal_interquartile_range};
}

SitePrior PriorChoices::real(const std::string& name, const AnyDistribution& otherwise,
                             const std::string& kind) {
  return keep(name, find(name, otherwise, kind), otherwise);
}

SitePrior PriorChoices::positive(const std::string& name, const AnyDistribution& otherwise,
                                 const std::string& kind) {
  const AnyDistribution& prior = find(name, otherwise, kind);
  const bool is_positive = prior.support().low().value_or(-1).item<double>() >= 0;
  return keep(name, is_positive ? prior : Truncated(prior, 0, infinity), otherwise);
}

SitePrior PriorChoices::correlation(const std::string& name, std::int64_t size) {
  const AnyDistribution uniform = LKJ(size, 1);
  chosen_.push_back({name, find(name, uniform, "")});
  return {name, chosen_.back().distribution};
}

std::vector<NamedPrior> PriorChoices::finish() const {
  for (const auto& entry : given_) {
    if (known_.contains(entry.first)) continue;
    fail<ValueError>(
        "Regression: there is a prior for '{}', but the names that take one are '{:.2000}'.",
        entry.first, join(known_, "', '"));
  }
  return chosen_;
}

Tensor sample_positive(Model& m, const SitePrior& prior) {
  const AnyDistribution& given = prior.distribution;
  SupportInfo set = given.support().info();
  if (set.low.value().item<double>() > 0 || set.high.value_or(infinity).item<double>() < infinity) {
    return m.sample(prior.name, given);
  }
  const double unit = std::log(prior.median);
  set.bijector = [unit] {
    return Inline([unit](const Tensor& x) { return Mapped{exp(x + unit), x + unit}; },
                  [unit](const Tensor& y) { return Mapped{log(y) - unit, -log(y)}; });
  };
  return m.sample(
      prior.name,
      Assembled(
          {given.name()}, set, [&](const Tensor& x) { return given.log_prob_inside(x); },
          [&](const Key& key, const Shape& shape) { return given.sample_to_fill(key, shape); }));
}

Tensor sample_normal(Model& m, const std::string& name, const Axis& axis, const Placement& prior,
                     const Placement& place) {
  const Assembled normal(
      {"Normal", {axis.size()}}, reached_by(placed_at(place)),
      [&](const Tensor& x) {
        return (-0.5 * square((x - prior.centre) * reciprocal(prior.scale))) -
               (log(prior.scale) + half_log_two_pi);
      },
      [&](const Key& key, const Shape& shape) {
        return prior.centre + (prior.scale * random_normal(key, shape));
      });
  return m.sample(name, normal, {.axes = {axis}});
}

Tensor sample_coefficients(Model& m, const std::string& name, const Axis& axis,
                           const std::vector<SitePrior>& priors, const Placement& place) {
  const std::vector<SharedPrior> parts = shared_priors(priors);
  const auto of = [&](const SharedPrior& part, const Tensor& x) {
    return parts.size() == 1 ? x : take(x, part.entries, -1);
  };
  const auto joined = [&](const std::function<Tensor(const SharedPrior&)>& piece) {
    Tensors pieces;
    Tensors entries;
    for (const SharedPrior& part : parts) {
      pieces.push_back(piece(part));
      entries.push_back(part.entries);
    }
    return parts.size() == 1 ? pieces[0]
                             : take(concatenate(pieces, -1), argsort(concatenate(entries)), -1);
  };
  const auto mapping = [&](Mapped (Bijector::*direction)(const Tensor&, std::optional<int>) const) {
    return [&, direction](const Tensor& x) {
      Tensor log_det = 0.0;
      const Tensor value = joined([&](const SharedPrior& part) {
        const AnyBijector map =
            onto_support(part.prior, {of(part, place.centre), of(part, place.scale)});
        const Mapped mapped = (map.*direction)(of(part, x), 1);
        log_det += mapped.log_det;
        return mapped.value;
      });
      return Mapped{value, log_det};
    };
  };
  const Assembled all(
      {"Coefficients", {}, {axis.size()}},
      reached_by(Inline(mapping(&Bijector::forward_and_log_det),
                        mapping(&Bijector::inverse_and_log_det),
                        {.name = "Coefficients", .min_event_ndims = 1})),
      [&](const Tensor& x) {
        Tensor total = 0.0;
        for (const SharedPrior& part : parts) total += sum(part.prior.log_prob(of(part, x)), -1);
        return total;
      },
      [&](const Key& key, const Shape& shape) {
        return joined([&](const SharedPrior& part) {
          return part.prior.sample_to_fill(key.fold_in(part.entries[0].item<std::int64_t>()),
                                           shape.with(shape.ndim() - 1, part.entries.size()));
        });
      });
  return m.sample(name, all, {.axes = {axis}});
}

Tensor sample_intercept(Model& m, const SitePrior& prior, const Tensor& shift,
                        const Placement& place) {
  const AnyDistribution& given = prior.distribution;
  const AnyBijector map = onto_support(given, place);
  const Inline shifted(
      [&](const Tensor& x) {
        const auto [value, log_det] = map.forward_and_log_det(x);
        return Mapped{value - shift, log_det};
      },
      [&](const Tensor& y) { return map.inverse_and_log_det(y + shift); });
  const Assembled uncentred(
      {given.name()}, reached_by(shifted),
      [&](const Tensor& x) { return given.log_prob(x + shift); },
      [&](const Key& key, const Shape& shape) { return given.sample_to_fill(key, shape) - shift; });
  return m.sample(prior.name, uncentred) + shift;
}

Tensor sample_cutpoints(Model& m, const SitePrior& prior, const Axis& axis, const Tensor& weights,
                        const Tensor& shift, const Placement& place) {
  const AnyDistribution& given = prior.distribution;
  const auto part = [](const Tensor& x, std::int64_t start, std::int64_t stop) {
    return slice(x, start, stop, {.axis = -1});
  };
  const auto level = [&](const Tensor& x) { return sum(x * weights, -1, {.keepdims = true}); };
  const std::int64_t size = axis.size();
  SupportInfo set = Support::ordered().info();
  set.is_ordered = false;  // which would promise the usual bijector
  set.bijector = [&] {
    return Inline(
        [&](const Tensor& x) {
          const Tensor rising = cumsum(pad(exp(part(x, 1, size)), 1, 0, {.axis = -1}));
          return Mapped{
              rising - level(rising) + shift - place.centre - (place.scale * part(x, 0, 1)),
              sum(part(x, 1, size), -1) + log(place.scale)};
        },
        [&](const Tensor& y) {
          const Tensor gaps = log(part(y, 1, size) - part(y, 0, size - 1));
          return Mapped{concatenate({(shift - level(y) - place.centre) / place.scale, gaps}, -1),
                        -sum(gaps, -1) - log(place.scale)};
        },
        {.name = "Cutpoints", .min_event_ndims = 1});
  };
  const Assembled ordered(
      {"Cutpoints", {}, {size}}, set,
      [&](const Tensor& x) {
        return sum(given.log_prob(x - shift), -1) + lgamma(full({}, size + 1));
      },
      [&](const Key& key, const Shape& shape) {
        return sort(given.sample_to_fill(key, shape)) + shift;
      });
  return m.sample(prior.name, ordered, {.axes = {axis}}) - shift;
}

}  // namespace credence::detail
