#include <algorithm>
#include <array>
#include <credence/inference/adaptation/centring_adaptation.hpp>
#include <credence/inference/adaptation/mass_matrix_adaptation.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

// The percentages of warmup at which the coordinates are chosen, each time from draws since the one
// before. The mass matrix then still has its longest windows.
constexpr std::array<int, 6> choice_percents{2, 4, 8, 15, 30, 50};
// A normal likelihood gives the same answer from any two draws, so others need but few.
constexpr int most_sampled = 32;
constexpr int fewest_sampled = 10;
// A parent's slopes depend on how its children are centred, so each round settles a level.
constexpr int rounds = 2;
// A choice may take this share of the time that a run of the usual length would take as written. So
// it is not tried for a long vector with a cheap gradient, unless that is very slow to sample.
constexpr double choosing_share = 0.08;
constexpr int usual_iterations = 2000;
// The nanoseconds of the two calls around the model's gradient.
constexpr double call_overhead = 40;

// 1 for a normal coordinate that is independent of the rest. Otherwise it is the marginal variance
// over the conditional one, which is about the number of steps that a chain needs to cross it.
Eigen::ArrayXd stiffnesses(const ScaledDraws& draws) {
  return row_variances(draws.positions) * row_variances(draws.gradients);
}

}  // namespace

CentringAdaptation::CentringAdaptation(Hamiltonian& system, int iterations, double gradient_cost)
    : system_(system),
      coordinates_(system.coordinates()),
      iterations_(iterations),
      gradient_cost_(gradient_cost),
      degrees_(Vector::Zero(coordinates_.code()->size)) {}

std::optional<ScaledDraws> CentringAdaptation::update(int done, const SamplerState& state,
                                                      int steps) {
  steps_ += steps;
  const auto at = [&](int percent) { return std::int64_t{iterations_} * percent / 100; };
  const auto* next = std::ranges::find_if(choice_percents, [&](int p) { return at(p) >= done; });
  if (next == choice_percents.begin() || next == choice_percents.end()) return std::nullopt;
  const std::int64_t left = at(*next) - done;
  const std::int64_t stride = std::max<std::int64_t>((at(*next) - at(next[-1])) / most_sampled, 1);
  if (left % stride != 0 || left >= stride * most_sampled) return std::nullopt;

  const std::size_t size = system_.dimension();
  sample_.resize(sample_.size() + (2 * size));
  system_.locate(state, std::span(sample_).last(size).data());
  std::ranges::copy(system_.point(), std::span(sample_).last(2 * size).data());
  if (left > 0 || sample_.size() < 2 * size * fewest_sampled) return std::nullopt;
  if (coordinates_.is_as_written() && !is_worth_trying(done)) {
    sample_.clear();
    return std::nullopt;
  }
  return refit();
}

// An observation's precision is the spread of the slopes over that of the effects. Unlike the slope
// of a regression, that stays large where another site, such as an intercept, can offset the
// effect.
ChainCoordinates::PseudoObservations CentringAdaptation::convert(const ScaledDraws& sample,
                                                                 ScaledDraws& converted,
                                                                 bool describes) {
  const Eigen::Index count = sample.positions.cols();
  Eigen::MatrixXd effects(degrees_.size(), describes ? count : 0);
  Eigen::MatrixXd slopes(effects.rows(), effects.cols());
  ChainCoordinates::Description found;
  degrees_.setZero();
  for (Eigen::Index i = 0; i < count; ++i) {
    const double* point = sample.positions.col(i).data();
    double* gradient = converted.gradients.col(i).data();
    coordinates_.describe(point, gradient, found);
    converted.positions.col(i) = found.position;
    degrees_ += found.degrees / count;
    if (!std::isfinite(coordinates_.move_to(span_of(found.position)))) {
      converted.positions(0, i) = not_a_number;
    }
    coordinates_.pull_back(span_of(found.position), sample.gradients.col(i).data(), gradient);
    if (!describes) continue;
    coordinates_.describe(point, gradient, found);
    effects.col(i) = found.effects;
    slopes.col(i) = found.slopes;
  }
  if (!describes) return coordinates_.observations;
  ChainCoordinates::PseudoObservations fitted(effects.rows(), 2);
  fitted.col(0) = (row_variances(slopes) / row_variances(effects)).sqrt();
  fitted.col(1) = row_means(slopes) + (fitted.col(0) * row_means(effects));
  return fitted.col(1).isFinite().replicate(1, 2).select(fitted, 0);
}

bool CentringAdaptation::is_worth_trying(int done) const {
  const CentringCode& code = *coordinates_.code();
  const double each_draw = (((2 * rounds) + 1) * code.inverse.cost()) +
                           ((rounds + 1) * (code.forward.cost() + code.backward.cost()));
  const double each_iteration = steps_ / done * step_cost(gradient_cost_, system_.dimension());
  return most_sampled * each_draw <
         choosing_share * each_iteration * std::max(usual_iterations, 2 * iterations_);
}

bool CentringAdaptation::is_quicker(const ScaledDraws& as_written,
                                    const ScaledDraws& converted) const {
  if (!converted.positions.allFinite() || !converted.gradients.allFinite()) return false;
  const Eigen::ArrayXd ratios = stiffnesses(as_written) / stiffnesses(converted);
  const Eigen::ArrayXd gains = ratios.isNaN().select(1, ratios);
  const CentringCode& code = *coordinates_.code();
  const double step = step_cost(gradient_cost_, gains.size());
  const double added = code.forward.cost() + code.backward.cost() + call_overhead;
  return step * gains.maxCoeff() * std::min(gains.minCoeff(), 1.0) > step + added;
}

std::optional<ScaledDraws> CentringAdaptation::refit() {
  const Eigen::Index size = coordinates_.point().size();
  const Eigen::Map<const Eigen::MatrixXd> both(sample_.data(), 2 * size,
                                               std::ssize(sample_) / (2 * size));
  ScaledDraws sample{both.topRows(size), both.bottomRows(size)};
  sample_.clear();
  ChainCoordinates::PseudoObservations& observations = coordinates_.observations;
  const bool was_as_written = coordinates_.is_as_written();
  if (was_as_written) observations.setZero(degrees_.size(), 2);
  try {
    ScaledDraws converted = sample;
    for (int round = 0; round <= rounds; ++round) {
      observations = convert(sample, converted, round < rounds);
    }
    if (is_quicker(sample, converted)) return converted;
  } catch (const DomainError&) {  // NOLINT(bugprone-empty-catch): a singular matrix has no inverse
  }
  observations.resize(0, 2);
  if (was_as_written) return std::nullopt;
  return sample;
}

TensorMap CentringAdaptation::degrees() const {
  TensorMap by_site;
  if (coordinates_.is_as_written()) return by_site;
  const double* next = degrees_.data();
  for (const auto& [name, shape] : coordinates_.code()->sites) {
    by_site.set(name, copy_elements(next, shape.element_count(), DType::float64, shape));
    next += shape.element_count();
  }
  return by_site;
}

void CentringAdaptation::pass(const StateArchive& archive) {
  archive.rows("sample", sample_, 2 * coordinates_.point().size());
  archive.field("steps", steps_);
  archive.numbers("degrees", span_of(degrees_));
}

}  // namespace credence::detail
