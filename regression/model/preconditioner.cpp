#include <algorithm>
#include <credence/regression/model/preconditioner.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

// The code for the elimination grows with the cube of the number of effects.
constexpr std::size_t most_eliminated_effects = 8;

Tensor level_sums(const Tensor& index, std::int64_t levels, const Tensor& values) {
  return scatter_add(zeros(values.shape().with(0, levels)), index, values);
}

// For each level of `inner`, the level of `outer` that has all of its rows, if there always is one.
std::optional<Tensor> parents_of(const GroupRows& inner, const GroupRows& outer) {
  std::vector<std::int64_t> parents(inner.levels.size(), -1);
  const auto children = inner.index.data<std::int64_t>();
  const auto own = outer.index.data<std::int64_t>();
  for (std::size_t row = 0; row < children.size(); ++row) {
    const std::int64_t seen = std::exchange(parents[children[row]], own[row]);
    if (seen >= 0 && seen != own[row]) return std::nullopt;
  }
  return tensor(parents);
}

Placement with_prior(const Tensor& precision, const Tensor& linear, const Placement& prior) {
  const Tensor shrunk = reciprocal(1 + (square(prior.scale) * precision));
  return {(prior.centre + (square(prior.scale) * linear)) * shrunk, prior.scale * sqrt(shrunk)};
}

// Adds noise of this variance to effect `k`, by the formula of Sherman and Morrison.
void blur(LevelQuadratic& q, std::size_t k, const Tensor& variance) {
  const LevelQuadratic old = q;
  const auto with = [&](std::size_t i) { return old.precision[std::max(i, k)][std::min(i, k)]; };
  const Tensor kept = reciprocal(1 + (variance * with(k)));
  for (std::size_t i = 0; i < q.linear.size(); ++i) {
    const Tensor lost = with(i) * variance * kept;
    q.linear[i] = i == k ? old.linear[k] * kept : old.linear[i] - (lost * old.linear[k]);
    for (std::size_t j = 0; j <= i; ++j) {
      q.precision[i][j] =
          i == k || j == k ? old.precision[i][j] * kept : old.precision[i][j] - (lost * with(j));
    }
  }
}

}  // namespace

// Integrates the effects out from the last, and leaves each row as it was when its turn came.
EffectPlacements::EffectPlacements(LevelQuadratic joint) : reduced_(std::move(joint)) {
  auto& [precision, linear] = reduced_;
  for (std::size_t k = linear.size(); k-- > 0;) {
    const Tensor variance = reciprocal(precision[k][k]);
    const Tensors row = precision[k];
    precision[k][k] = variance;
    for (std::size_t i = 0; i < k; ++i) {
      precision[k][i] = row[i] * variance;
      linear[i] -= precision[k][i] * linear[k];
      for (std::size_t j = 0; j <= i; ++j) precision[i][j] -= precision[k][i] * row[j];
    }
  }
}

Placement EffectPlacements::next(const Tensors& earlier) const {
  const std::size_t k = earlier.size();
  const Tensors& slopes = reduced_.precision[k];
  const Tensor& variance = slopes[k];
  Tensor centre = reduced_.linear[k] * variance;
  for (std::size_t i = 0; i < k; ++i) centre -= slopes[i] * earlier[i];
  return {centre, sqrt(variance)};
}

Preconditioner::Preconditioner(const Predictor& predictor) {
  std::vector<double> medians;
  std::vector<double> spreads;
  for (const SitePrior& prior : predictor.slopes()) {
    medians.push_back(prior.median);
    spreads.push_back(prior.spread);
  }
  slopes_ = {tensor(medians), tensor(spreads)};
  prior_precisions_ = reciprocal(square(slopes_.scale));
}

Preconditioner::Preconditioner(const Predictor& predictor, const PredictorRows& rows,
                               const Linearization& likelihood)
    : Preconditioner(predictor) {
  const auto& [at, score, weights] = likelihood;
  unit_precision_ = at.precision;
  const Tensor weighted = rows.x * expand_dims(weights, 1);
  const Tensor curvatures = sum(weighted * rows.x, 0);
  const Tensor slopes = matmul(score, rows.x);
  columns_ = {{{curvatures}}, {slopes + (curvatures * at.coefficients)}};

  if (const std::int64_t count = slopes_.scale.size(); count > 0) {
    // One step of Newton's method, in units that make its matrix's diagonal 1.
    const auto first = [&](const Tensor& x) { return slice(x, 0, count, {.axis = -1}); };
    const Tensor& prior = prior_precisions_;
    const Tensor scale = reciprocal(sqrt(first(curvatures) + prior));
    const Tensor matrix =
        (matmul(transpose(first(weighted)), first(rows.x)) + diag(prior)) * outer(scale, scale);
    const Tensor pull = first(slopes) + (prior * (slopes_.centre - first(at.coefficients)));
    slopes_ = {first(at.coefficients) + (scale * solve(matrix + (1e-9 * eye(count)), scale * pull)),
               scale};
  }
  if (predictor.intercept()) {
    const GroupRows all{Axis("all", 1), zeros(score.shape(), DType::int64), {1.0}};
    intercept_ = information(all, {"1"}, 0, predictor, rows, likelihood);
  }
  for (std::size_t i = 0; i < rows.groups.size(); ++i) {
    const std::vector<std::string>& effects = predictor.groupings()[i].effects;
    std::optional<Information>& data = groups_.emplace_back();
    if (effects.size() > most_eliminated_effects) continue;
    data = information(rows.groups[i], effects, i + 1, predictor, rows, likelihood);
    add_rivals(predictor, i, *data);
  }
}

// An effect stands in for the slope of its own column, and for that of any column which is a
// multiple of its own within each level, as a property of the groups is of the intercept.
void Preconditioner::add_rivals(const Predictor& predictor, std::size_t grouping,
                                const Information& data) {
  const std::vector<std::string>& columns = predictor.columns();
  const std::vector<std::string>& effects = predictor.groupings()[grouping].effects;
  const Tensor total = slice(columns_.value().precision[0][0], 0, std::ssize(columns));
  for (std::size_t k = 0; k < effects.size(); ++k) {
    const Tensor products = square(slice(data.with_x[k], 0, total.size(), {.axis = 1}));
    const Tensor own = expand_dims(data.alone.precision[k][k], 1);
    const Tensor is_spanned = sum(where(own > 0, products / own, 0), 0) > 0.999 * total;
    const Tensor is_same =
        arange(total.size()) == std::ranges::find(columns, effects[k]) - columns.begin();
    const Tensor shares =
        where((is_spanned || is_same) && total > 0, sum(products, 0) / square(total), 0);
    if (!any(shares > 0).item<bool>()) continue;
    const Tensor mean =
        intercept_ ? sum(data.with_intercept[k]) / sum(intercept_->with_intercept[0]) : 0.0;
    rivals_.push_back({grouping, k, shares, where(is_same, mean, 0)});
  }
}

Tensor Preconditioner::slope_variances(const PredictorDraw& draw) const {
  Tensor variances = square(slopes_.scale) * (unit_precision_ / draw.precision);
  for (const RivalEffect& rival : rivals_) {
    variances += rival.shares * square(draw.scales[rival.grouping][rival.effect]);
  }
  return variances;
}

Placement Preconditioner::slopes(const PredictorDraw& draw) const {
  if (rivals_.empty()) return slopes_;
  Tensor has_rival = false;
  for (const RivalEffect& rival : rivals_) has_rival = has_rival || rival.shares > 0;
  const Tensor variances = slope_variances(draw);
  return {slopes_.centre,
          where(has_rival, sqrt(variances / (1 + (variances * prior_precisions_))), slopes_.scale)};
}

Preconditioner::Information Preconditioner::information(
    const GroupRows& own, const std::vector<std::string>& effects, std::size_t first_later,
    const Predictor& predictor, const PredictorRows& rows, const Linearization& likelihood) {
  const PredictorDraw& at = likelihood.at;
  const Tensor& weights = likelihood.weights;
  const auto sums = [&](const Tensor& values) {
    return level_sums(own.index, own.levels.size(), values);
  };
  Information data;
  for (const Tensor& column : own.columns) {
    const Tensor weighted = data.weighted.emplace_back(weights * column);
    Tensors& row = data.alone.precision.emplace_back();
    for (std::size_t j = 0; j < data.weighted.size(); ++j) {
      row.push_back(sums(weighted * own.columns[j]));
    }
    data.with_x.push_back(sums(expand_dims(weighted, 1) * rows.x));
    data.with_intercept.push_back(sums(weighted));
  }
  // A later factor that crosses this one stays where the likelihood was approximated.
  Tensor explained = at.intercept + matvec(rows.x, at.coefficients);
  for (std::size_t i = 0; i < rows.groups.size(); ++i) {
    const GroupRows& other = rows.groups[i];
    const std::optional<Tensor> parents = i < first_later ? std::nullopt : parents_of(other, own);
    if (i < first_later || parents) explained += at.group_parts[i];
    const std::vector<std::string>& names = predictor.groupings()[i].effects;
    for (std::size_t k = 0; parents && k < effects.size(); ++k) {
      const auto same =
          static_cast<std::size_t>(std::ranges::find(names, effects[k]) - names.begin());
      if (same == names.size()) continue;
      const Tensor inner =
          level_sums(other.index, other.levels.size(), data.weighted[k] * own.columns[k]);
      const Tensor shares = where(inner > 0, inner / take(data.alone.precision[k][k], *parents), 0);
      data.nested.push_back({k, i, same, level_sums(*parents, own.levels.size(), square(shares))});
    }
  }
  for (const Tensor& column : own.columns) {
    data.alone.linear.push_back(sums(column * (likelihood.score + (weights * explained))));
  }
  return data;
}

LevelQuadratic Preconditioner::given(const Information& data, const PredictorDraw& draw,
                                     const Tensor& index) const {
  LevelQuadratic q = data.alone;
  const Tensor factor = draw.precision / unit_precision_;
  for (std::size_t k = 0; k < q.linear.size(); ++k) {
    Tensor& linear = q.linear[k];
    linear -= data.with_intercept[k] * draw.intercept;
    if (draw.coefficients.size() > 0) linear -= matvec(data.with_x[k], draw.coefficients);
    for (const Tensor& part : draw.group_parts) {
      linear -= level_sums(index, linear.size(), data.weighted[k] * part);
    }
    linear *= factor;
    for (Tensor& entry : q.precision[k]) entry *= factor;
  }
  for (const auto& [own, grouping, effect, share] : data.nested) {
    blur(q, own, share * square(draw.scales[grouping][effect]));
  }
  return q;
}

Placement Preconditioner::smooth(std::int64_t start, std::int64_t size, const Tensor& scale,
                                 const Tensor& precision) const {
  if (!columns_) return {0.0, scale};
  const auto own = [&](const Tensor& all) {
    return slice(all, start, start + size) * (precision / unit_precision_);
  };
  return with_prior(own(columns_->precision[0][0]), own(columns_->linear[0]), {0.0, scale});
}

Placement Preconditioner::intercept(const Placement& prior, const PredictorDraw& draw) const {
  if (!intercept_) return prior;
  const LevelQuadratic q = given(*intercept_, draw, {});
  // The groups make up for a slope's error, and as their columns are not centred, that moves the
  // mean.
  Tensor moved = 0.0;
  for (const auto& [grouping, effect, shares, means] : rivals_) {
    const Tensor error = slice(draw.coefficients, 0, means.size()) - slopes_.centre;
    moved +=
        sum(means * error * shares * square(draw.scales[grouping][effect]) / slope_variances(draw));
  }
  const Tensor precision = q.precision[0][0][0];
  return with_prior(precision, q.linear[0][0] + (precision * moved), prior);
}

std::optional<EffectPlacements> Preconditioner::effects(
    std::size_t grouping, const PredictorRows& rows, const PredictorDraw& draw,
    const std::vector<Tensors>& whitening) const {
  if (grouping >= groups_.size()) return std::nullopt;
  const std::optional<Information>& data = groups_[grouping];
  if (!data) return std::nullopt;
  LevelQuadratic q = given(*data, draw, rows.groups[grouping].index);
  std::vector<Tensors> prior;
  for (std::size_t k = 0; k < whitening.size(); ++k) {
    prior.emplace_back(k + 1, 0.0);
    const Tensors& row = whitening[k];
    const std::size_t first = k + 1 - row.size();
    for (std::size_t i = 0; i < row.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) prior[first + i][first + j] += row[i] * row[j];
    }
  }
  for (std::size_t i = 0; i < prior.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) q.precision[i][j] += prior[i][j];
  }
  return EffectPlacements(std::move(q));
}

}  // namespace credence::detail
