#include <algorithm>
#include <cmath>
#include <credence/distributions/catalogue.hpp>
#include <credence/regression/formula/model_matrix.hpp>
#include <credence/regression/model/preconditioner.hpp>
#include <credence/regression/model/predictor.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

// In units of the response for each unit of a predictor, as in rstanarm.
constexpr double prior_width = 2.5;
// The code for a factor's effects grows with the square of their number.
constexpr std::size_t most_group_effects = 50;

// What counts as a unit change in each column: its standard deviation. A column that the others
// nearly explain can need a far larger coefficient, so its unit shrinks until that is within reach.
Tensor column_units(const ModelMatrix& matrix) {
  const Tensor partial = partial_scales(matrix, "Regression");
  const Tensor is_constant = max(matrix.values, 0) == min(matrix.values, 0);
  const Tensor spread =
      where(is_constant, abs(matrix.values[0]), stddev(matrix.values, 0, {.ddof = 1}));
  return minimum(spread, prior_width * partial);
}

// The combinations of levels that occur, labelled as "a:b".
Factor read_levels(const std::vector<Expression>& factors, Frame& frame) {
  Factor all = frame.groups(factors[0]);
  const auto part = [](const std::string& level) {
    std::string escaped;
    for (const char c : level) {
      escaped += c == ':' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
    return escaped;
  };
  if (factors.size() > 1) std::ranges::transform(all.levels, all.levels.begin(), part);
  for (const Expression& each : std::span(factors).subspan(1)) {
    const Factor next = frame.groups(each);
    const std::int64_t count = std::ssize(next.levels);
    auto codes = ((all.codes * count) + next.codes).to_vector<std::int64_t>();
    std::vector<std::int64_t> pairs = codes;
    std::ranges::sort(pairs);
    pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
    for (std::int64_t& code : codes) code = std::ranges::lower_bound(pairs, code) - pairs.begin();
    std::vector<std::string> levels;
    levels.reserve(pairs.size());
    for (const std::int64_t pair : pairs) {
      levels.push_back(all.levels[pair / count] + ":" + part(next.levels[pair % count]));
    }
    all = {std::move(levels), tensor(codes)};
  }
  return all;
}

GroupRows read_group(const Predictor::Grouping& grouping, Frame& frame) {
  Factor factor = read_levels(grouping.factors, frame);
  GroupRows rows{Axis(grouping.name, std::move(factor.levels)), factor.codes, {}};
  for (const Terms& terms : grouping.terms) {
    Tensors columns = unstack(model_matrix(terms, frame).values, 1);
    if (terms.has_intercept) columns[0] = 1.0;
    rows.columns.insert(rows.columns.end(), columns.begin(), columns.end());
  }
  return rows;
}

// Lines that differ in slope among the data are far apart at a distant 0, which a prior of
// independent or freely correlated effects all but rules out.
void warn_of_distant_origins(const ModelMatrix& matrix, const Expression& term) {
  constexpr double most_deviations = 10;
  const auto means = mean(matrix.values, 0).to_vector<double>();
  const auto spreads = stddev(matrix.values, 0).to_vector<double>();
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (spreads[i] <= 1e-12 * std::abs(means[i]) ||
        std::abs(means[i]) <= most_deviations * spreads[i]) {
      continue;
    }
    log_message(
        LogKind::warning,
        fmt::format("Regression: in ({0}), the groups' intercepts are at {1} = 0, which is {2:.0f} "
                    "standard "
                    "deviations from its mean. That shrinks their slopes together, and is hard to "
                    "sample. Centre it, as in I({1} - mean({1})).",
                    to_string(term), matrix.columns[i], std::abs(means[i]) / spreads[i]));
  }
}

Terms plain_terms(const Expression& e) {
  Terms terms = expand(e);
  for (const auto* special : {&terms.groups, &terms.smooths, &terms.offsets}) {
    if (!special->empty()) special->front().reject("this cannot stand inside a group term");
  }
  return terms;
}

}  // namespace

Predictor::Predictor(Terms terms, const PredictorSettings& settings, Frame& frame,
                     PriorChoices& priors, PredictorRows& first_rows)
    : prefix_(settings.prefix), terms_(std::move(terms)) {
  const auto [centre, unit] = settings.scale;
  if (!settings.ordered_levels.empty()) {
    add_cutpoints(settings, priors);
  } else if (terms_.has_intercept) {
    intercept_ = priors.real(prefix_ + "Intercept", Normal(centre, prior_width * unit));
  }
  const Tensor matrix = add_slopes(settings.scale, frame, priors);
  for (const Expression& call : terms_.smooths) {
    const auto given = call.arguments({"x", "k"});
    const Tensor x = frame.vector(*given[0]);
    if (all(x == min(x) || x == max(x)).item<bool>()) {
      call.reject("a smooth needs three distinct values or more");
    }
    const std::int64_t size = frame.count(given[1], 10, 4, 200);
    smooths_.push_back({call, PenalizedSpline(x, size), size - 2,
                        priors.positive(fmt::format("{}sd({})", prefix_, to_string(call)),
                                        HalfStudentT(3, prior_width * unit), prefix_ + "sd")});
  }
  for (const Expression& term : terms_.groups) add_group_term(term, unit, frame, priors);

  first_rows = {population_columns(matrix, frame)};
  if (!terms_.offsets.empty()) first_rows.offset = total_offset(terms_, frame);
  std::multimap<std::int64_t, std::pair<Grouping, GroupRows>> by_size;
  for (Grouping& grouping : std::exchange(groupings_, {})) {
    GroupRows rows = read_group(grouping, frame);
    const std::int64_t size = rows.levels.size();
    if (size < 2) grouping.factors[0].reject("a grouping factor needs two levels or more");
    by_size.emplace(size, std::pair(std::move(grouping), std::move(rows)));
  }
  for (auto& [size, both] : by_size) {
    groupings_.push_back(std::move(both.first));
    first_rows.groups.push_back(std::move(both.second));
  }
}

void Predictor::add_cutpoints(const PredictorSettings& settings, PriorChoices& priors) {
  if (!terms_.has_intercept) {
    fail<ValueError>(
        "Regression: the cutpoints of the ordinal family are its intercepts, so the formula cannot "
        "remove them.");
  }
  intercept_ = priors.real("cutpoints", StudentT(3, 0 - settings.scale.centre, prior_width));
  if (!is_on_real_line(intercept_->distribution)) {
    fail<ValueError>(
        "Regression: the prior for 'cutpoints' is a {}, but must allow any real number.",
        intercept_->distribution.name());
  }
  const std::vector<std::string>& levels = settings.ordered_levels;
  for (std::size_t i = 1; i < levels.size(); ++i) {
    cutpoints_.push_back(levels[i - 1] + "|" + levels[i]);
  }
  // The data fix a cutpoint best where it has many rows on both sides.
  const Tensor counts = scatter_add(ones({std::ssize(levels)}), settings.classes, 1.0);
  const Tensor below = slice(cumsum(counts), 0, -1);
  const Tensor information = below * (sum(counts) - below);
  cutpoint_weights_ = information / sum(information);
}

Tensor Predictor::add_slopes(const LinkScale& scale, Frame& frame, PriorChoices& priors) {
  const ModelMatrix matrix = model_matrix(terms_, frame);
  const std::int64_t first = terms_.has_intercept ? 1 : 0;
  columns_.assign(matrix.columns.begin() + first, matrix.columns.end());
  const auto units = column_units(matrix).to_vector<double>();
  centres_ = first * slice(mean(matrix.values, 0), first, std::ssize(units));
  // Without an intercept, the coefficients must reach the mean of the response as well.
  const double reach = terms_.has_intercept ? scale.unit : std::hypot(scale.unit, scale.centre);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    slopes_.push_back(priors.real(fmt::format("{}b[{}]", prefix_, columns_[i]),
                                  Normal(0, prior_width * reach / units[i + first]),
                                  prefix_ + "b"));
  }
  return matrix.values;
}

void Predictor::add_group_term(const Expression& term, double unit, Frame& frame,
                               PriorChoices& priors) {
  if (term.operands.size() > 2) {
    term.operands[2].reject("a group term has one bar. For nested groups, write (1 | a/b)");
  }
  const Terms effects = plain_terms(term.operands[0]);
  const Terms factors = plain_terms(term.operands[1]);
  ModelMatrix matrix = model_matrix(effects, frame);
  if (matrix.columns.empty() || factors.terms.empty()) {
    term.reject("a group term needs an effect and a factor, as in (1 | g)");
  }
  if (effects.has_intercept) matrix.columns[0] = "1";
  const auto units = column_units(matrix).to_vector<double>();
  warn_of_distant_origins(matrix, term);
  for (const Interaction& factor : factors.terms) {
    std::vector<Expression> parts;
    for (const std::size_t i : factor) parts.push_back(factors.variables[i]);
    const std::string name =
        join(parts, ":", [](const Expression& e) { return e.is_name() ? e.text : to_string(e); });
    auto grouping = std::ranges::find(groupings_, name, &Grouping::name);
    if (grouping == groupings_.end()) grouping = groupings_.insert(grouping, Grouping{name, parts});
    grouping->terms.push_back(effects);
    if (grouping->effects.size() + units.size() > most_group_effects) {
      term.reject(
          fmt::format("at most {} effects may vary with one factor. For one scale over many "
                      "levels, write (1 | g:f)",
                      most_group_effects));
    }
    const bool is_correlated = term.is_chain("|") && units.size() > 1;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const std::string& effect = matrix.columns[i];
      if (std::ranges::count(grouping->effects, effect) > 0) {
        term.reject(fmt::format(
            "'{}' varies with {} in another term too. To leave an intercept out, write (0 + x | g)",
            effect, name));
      }
      grouping->effects.push_back(effect);
      grouping->scales.push_back(priors.positive(fmt::format("{}sd({}|{})", prefix_, effect, name),
                                                 Exponential(units[i] / unit), prefix_ + "sd"));
      if (!is_correlated) grouping->blocks.push_back({1, std::nullopt});
    }
    if (!is_correlated) continue;
    const auto earlier =
        std::ranges::count_if(grouping->blocks, [](const auto& block) { return block.size > 1; });
    const std::string site = fmt::format("{}cor({}){}", prefix_, name,
                                         earlier > 0 ? fmt::format("_{}", earlier + 1) : "");
    grouping->blocks.push_back({units.size(), priors.correlation(site, std::ssize(units))});
  }
}

Tensor Predictor::population_columns(const Tensor& matrix, Frame& frame) const {
  Tensors blocks{slice(matrix, terms_.has_intercept ? 1 : 0, matrix.shape(1), {.axis = 1}) -
                 centres_};
  for (const Smooth& smooth : smooths_) blocks.push_back(smooth.basis(frame.vector(smooth.call)));
  return concatenate(blocks, 1);
}

PredictorRows Predictor::read(Frame& frame, bool with_groups) const {
  PredictorRows rows{population_columns(model_matrix(terms_, frame).values, frame)};
  if (!terms_.offsets.empty()) rows.offset = total_offset(terms_, frame);
  for (std::size_t i = 0; with_groups && i < groupings_.size(); ++i) {
    rows.groups.push_back(read_group(groupings_[i], frame));
  }
  return rows;
}

void Predictor::describe(Frame& frame, Coding& coding) const {
  const auto add_levels = [&](const Terms& terms) {
    std::set<std::size_t> used;
    for (const Interaction& term : terms.terms) used.insert(term.begin(), term.end());
    for (const std::size_t i : used) {
      if (const auto levels = frame.variable(terms.variables[i]).levels) {
        coding[fmt::format("the levels '{}' of {}", join(*levels, "', '"),
                           to_string(terms.variables[i]))];
      }
    }
  };
  add_levels(terms_);
  for (const Grouping& grouping : groupings_) std::ranges::for_each(grouping.terms, add_levels);
  coding[fmt::format("the {}terms '{}'", prefix_, join(columns_, "', '"))];
  for (const Smooth& smooth : smooths_) {
    coding["the range of " + to_string(smooth.call)] = smooth.basis.range();
    coding["the basis of " + to_string(smooth.call)] = smooth.basis.samples();
  }
}

Placement Predictor::intercept_prior() const {
  return {cutpoints_.empty() ? intercept_.value().median : -intercept_.value().median,
          intercept_.value().spread};
}

// The axis of a grouping has its column's name, which may be anything.
std::string Predictor::axis_name(const std::string& wanted) const {
  std::string name = prefix_ + wanted;
  while (std::ranges::count(groupings_, name, &Grouping::name) > 0) name += '_';
  return name;
}

// Gives the lower triangular W for which W times a level's effects is standard normal, as scalars.
// A row starts at the first effect of its block.
std::vector<Tensors> Predictor::sample_covariance(Model& m, const Grouping& grouping,
                                                  bool fixes_scales, Tensors& scales) const {
  for (const SitePrior& prior : grouping.scales) {
    scales.push_back(fixes_scales ? full({}, prior.median) : sample_positive(m, prior));
  }
  std::vector<Tensors> whitening;
  for (const auto& [size, correlation] : grouping.blocks) {
    const std::size_t first = whitening.size();
    if (!correlation || fixes_scales) {
      for (std::size_t i = 0; i < size; ++i) whitening.push_back({reciprocal(scales[first + i])});
      continue;
    }
    const auto effects = std::span(grouping.effects).subspan(first, size);
    const auto axis = [&](const char* side) {
      return Axis(correlation->name + side, {effects.begin(), effects.end()});
    };
    const Tensor matrix = m.sample(correlation->name, correlation->distribution,
                                   {.axes = {axis("_row"), axis("_column")}});
    const Tensor inverse = solve_triangular(cholesky(matrix), eye(std::ssize(effects)));
    for (std::size_t i = 0; i < size; ++i) {
      Tensors& row = whitening.emplace_back();
      for (std::size_t j = 0; j <= i; ++j) row.push_back(inverse[i][j] / scales[first + j]);
    }
  }
  return whitening;
}

// Each effect is a site of its own, whose prior is conditional on the effects before it.
Tensor Predictor::sample_effects(Model& m, std::size_t grouping, const PredictorRows& rows,
                                 const PredictorDraw& draw, const std::vector<Tensors>& whitening,
                                 const Preconditioner& coordinates) const {
  const auto& [levels, index, columns] = rows.groups[grouping];
  const std::optional<EffectPlacements> places =
      coordinates.effects(grouping, rows, draw, whitening);
  const Axis axis = levels.with_coding(coding_);
  Tensors effects;
  Tensor total;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const Tensors& row = whitening[k];
    Placement prior{0.0, reciprocal(row.back())};
    for (std::size_t j = 0; j + 1 < row.size(); ++j) {
      prior.centre -= row[j] / row.back() * effects[k + 1 - row.size() + j];
    }
    const std::string name =
        fmt::format("{}{}|{}", prefix_, groupings_[grouping].effects[k], levels.name());
    effects.push_back(sample_normal(m, name, axis, prior, places ? places->next(effects) : prior));
    const Tensor part =
        columns[k].ndim() == 0 ? take(effects[k], index) : take(effects[k], index) * columns[k];
    total = k == 0 ? part : total + part;
  }
  return total;
}

PredictorDraw Predictor::sample(Model& m, const PredictorRows& rows, const Tensor& precision,
                                const Preconditioner& coordinates, bool fixes_scales) const {
  PredictorDraw draw{precision};
  std::vector<std::vector<Tensors>> whitenings;
  for (std::size_t i = 0; i < rows.groups.size(); ++i) {
    whitenings.push_back(
        sample_covariance(m, groupings_[i], fixes_scales, draw.scales.emplace_back()));
  }

  Tensors coefficients{zeros({0})};
  Tensor shift = 0.0;
  if (!columns_.empty()) {
    coefficients = {sample_coefficients(m, prefix_ + "b",
                                        Axis(axis_name("term"), columns_).with_coding(coding_),
                                        slopes_, coordinates.slopes(draw))};
    shift = sum(centres_ * coefficients[0]);
  }
  std::int64_t start = std::ssize(columns_);
  for (const auto& [call, basis, size, prior] : smooths_) {
    const Tensor scale = fixes_scales ? full({}, prior.median) : sample_positive(m, prior);
    const std::string name = to_string(call);
    coefficients.push_back(sample_normal(m, prefix_ + name, Axis(axis_name(name + "_basis"), size),
                                         {0.0, scale},
                                         coordinates.smooth(start, size, scale, precision)));
    start += size;
  }
  draw.coefficients = concatenate(coefficients);

  if (!cutpoints_.empty()) {
    draw.cutpoints = sample_cutpoints(
        m, intercept_.value(), Axis(axis_name("cutpoint"), cutpoints_).with_coding(coding_),
        cutpoint_weights_, shift, coordinates.intercept(intercept_prior(), draw));
    draw.intercept = -sum(draw.cutpoints * cutpoint_weights_);
  } else if (intercept_) {
    draw.intercept =
        sample_intercept(m, *intercept_, shift, coordinates.intercept(intercept_prior(), draw));
  }

  draw.linear = cutpoints_.empty() ? draw.intercept : 0.0;
  if (start > 0) draw.linear += matvec(rows.x, draw.coefficients);
  for (std::size_t i = 0; i < rows.groups.size(); ++i) {
    draw.group_parts.push_back(sample_effects(m, i, rows, draw, whitenings[i], coordinates));
    draw.linear += draw.group_parts.back();
  }
  if (rows.offset) draw.linear += *rows.offset;
  return draw;
}

}  // namespace credence::detail
