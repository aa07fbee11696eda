#include <cmath>
#include <credence/inference/adaptation/mass_matrix_adaptation.hpp>

namespace credence::detail {
namespace {

// Two draws differ along one line only, so their variances are those of a single step.
constexpr int fewest_draws = 3;
// One early window. Of these, `fewest_held_out` may go to test the fit.
constexpr int fewest_low_rank_draws = 10;
// The defaults of nuts-rs: the draws between fits, and the factor by which a direction's variance
// must be off to be corrected.
constexpr int low_rank_interval = 20;
constexpr double low_rank_cutoff = 2;

// The rest serve `Metric::automatic`, which weighs the time of a fit against the steps that it
// saves. Times are estimated and never measured, so that a seed repeats.

// A fit may take this share of the time spent on steps since the last, which bounds the loss where
// fits gain nothing.
constexpr double fitting_share = 0.15;
// The first of the long windows. A poor mass matrix need not show in the number of steps, so a
// window of this many draws is fitted once, whatever that costs.
constexpr int long_window = 80;

// A fit in all directions takes cubic time: by `low_rank_fit_cost`, about a millisecond in this
// many dimensions. For 777 it took a minute, where the whole run takes two seconds.
constexpr Eigen::Index largest_searched_whole = 48;
// Beyond that, the search covers this many directions and twice the last fit's best rank, so that
// it widens for as long as the fits use it.
constexpr Eigen::Index narrowest_search = 8;

// With fewer draws for each dimension, a fit can follow their noise, and so would flatter itself.
// It is then tested on the last quarter of them, which it has not seen.
constexpr Eigen::Index ample_draws_per_dimension = 4;
constexpr Eigen::Index draws_per_held_out = 4;
constexpr Eigen::Index fewest_held_out = 4;
// Of fitting directions and scales in turn. Scales that were fitted with the last update need one.
constexpr int rounds_from_diagonal = 2;
// `steps_saved` is for a normal posterior, and sees only the directions that were fitted. Small
// savings come true, but on autoregressions and state space models, predictions of 26 came out as 5
// or 6.
double believed(double saved) { return std::min(saved, std::sqrt(2 * saved)); }

// Fewer directions are kept in place of more only if they seem this much quicker.
constexpr double clear_gain = 1.1;

// A window keeps its latest draws for the low-rank fit: this many numbers of each kind, or in many
// dimensions `fewest_kept` draws. That keeps a fit's time and memory small beside the sampling's.
constexpr Eigen::Index most_kept_numbers = 1 << 19;
constexpr Eigen::Index fewest_kept = 96;

// The scale from gradients and draws together suits a normal posterior. In a direction with a long
// tail, or that other coordinates hem in, it is too short, and the draws there are poor. Stan's
// scale, from the draws alone, would be longer by the fourth root of `stiffnesses`. Going half way
// gave a quarter to a half more effective draws a second on hierarchical models.
Eigen::ArrayXd widenings_for(const Eigen::ArrayXd& stiffnesses) {
  return (stiffnesses > 1 && stiffnesses.isFinite()).select(stiffnesses.pow(0.125), 1);
}

}  // namespace

double step_cost(double gradient_cost, Eigen::Index dimension) {
  constexpr double overhead = 60;
  return gradient_cost + overhead + static_cast<double>(dimension);
}

DiagonalEstimator::DiagonalEstimator(Eigen::Index size)
    : means_(size, 2), squares_(size, 2), products_(size) {
  clear();
}

void DiagonalEstimator::clear() {
  means_.setZero();
  squares_.setZero();
  products_.setZero();
  count_ = 0;
}

void DiagonalEstimator::add(const Hamiltonian::View& position, const Hamiltonian::View& gradient) {
  const double weight = 1.0 / ++count_;
  products_ +=
      (1 - weight) * (position.array() - means_.col(0)) * (gradient.array() - means_.col(1));
  for (int column = 0; column < 2; ++column) {
    const auto change = (column == 0 ? position : gradient).array() - means_.col(column);
    squares_.col(column) += (1 - weight) * change.square();
    means_.col(column) += weight * change;
  }
}

void DiagonalEstimator::fit(Vector& scales) {
  estimates_ = (squares_.col(0) / squares_.col(1)).sqrt().sqrt();
  for (Eigen::Index i = 0; i < estimates_.size(); ++i) {
    if (std::isnormal(estimates_[i])) scales[i] = estimates_[i];
  }
}

Eigen::ArrayXd DiagonalEstimator::stiffnesses() const {
  return stiffnesses_from(squares_.col(0) / count_, squares_.col(1) / count_, products_ / count_);
}

void DiagonalEstimator::pass(const StateArchive& archive) {
  archive.numbers("means", {means_.data(), static_cast<std::size_t>(means_.size())});
  archive.numbers("squares", {squares_.data(), static_cast<std::size_t>(squares_.size())});
  archive.numbers("products", {products_.data(), static_cast<std::size_t>(products_.size())});
  archive.field("count", count_);
}

MassMatrixAdaptation::MassMatrixAdaptation(Hamiltonian& system, Metric kind, double gradient_cost)
    : system_(system),
      kind_(system.dimension() > 1 ? kind : Metric::diagonal),
      step_cost_(step_cost(gradient_cost, system.dimension())),
      foreground_(system.dimension()),
      background_(foreground_) {}

Eigen::Index MassMatrixAdaptation::stored_count() const {
  return std::ssize(window_) / (2 * system_.dimension());
}

Eigen::Index MassMatrixAdaptation::most_kept() const {
  if (kind_ != Metric::automatic) return std::numeric_limits<int>::max();
  return std::max(most_kept_numbers / system_.dimension(), fewest_kept);
}

void MassMatrixAdaptation::keep_latest(Eigen::Index count) {
  if (count >= stored_count()) return;
  window_.erase(window_.begin(), window_.end() - (2 * system_.dimension() * count));
}

void MassMatrixAdaptation::add(const Hamiltonian::View& position,
                               const Hamiltonian::View& gradient) {
  foreground_.add(position, gradient);
  background_.add(position, gradient);
  ++draws_since_fit_;
  if (kind_ == Metric::diagonal) return;
  for (const double* each : {position.data(), gradient.data()}) {
    window_.insert(window_.end(), each, each + system_.dimension());
  }
  if (stored_count() > most_kept() + (most_kept() / 4)) keep_latest(most_kept());
}

void MassMatrixAdaptation::restart(const ScaledDraws& draws) {
  foreground_.clear();
  background_.clear();
  window_.clear();
  const Eigen::Index size = system_.dimension();
  for (Eigen::Index i = 0; i < draws.positions.cols(); ++i) {
    add({draws.positions.col(i).data(), size}, {draws.gradients.col(i).data(), size});
  }
  system_.metric().set_low_rank({});
  foreground_.fit(system_.metric().scales());
}

void MassMatrixAdaptation::pass(const StateArchive& archive) {
  foreground_.pass(archive.within("foreground"));
  background_.pass(archive.within("background"));
  archive.rows("window", window_, 2 * system_.dimension());
  archive.field("promising_rank", promising_rank_);
  archive.require(promising_rank_ >= 0 && promising_rank_ <= system_.dimension(), "promising_rank");
  archive.field("has_scales", has_scales_);
  archive.field("draws_since_fit", draws_since_fit_);
  archive.field("steps_since_fit", steps_since_fit_);
}

void MassMatrixAdaptation::promote_background() {
  std::swap(foreground_, background_);
  background_.clear();
  keep_latest(foreground_.count());
}

Eigen::Index MassMatrixAdaptation::search_width() const {
  return system_.dimension() <= largest_searched_whole ? system_.dimension()
                                                       : narrowest_search + (2 * promising_rank_);
}

bool MassMatrixAdaptation::is_low_rank_due(bool is_last) const {
  if (kind_ == Metric::diagonal || stored_count() < fewest_low_rank_draws) return false;
  const bool has_news = draws_since_fit_ >= low_rank_interval;
  if (kind_ != Metric::automatic) return is_last || has_news;
  if (is_last ||
      (background_.count() == 0 && draws_since_fit_ > 0 && stored_count() >= long_window)) {
    return true;
  }
  return has_news && low_rank_fit_cost(system_.dimension(), stored_count(), search_width()) <
                         fitting_share * static_cast<double>(steps_since_fit_) * step_cost_;
}

ScaledDraws MassMatrixAdaptation::scaled_window(const Vector& scales) const {
  const Eigen::Index size = system_.dimension();
  const Eigen::Map<const Eigen::MatrixXd> both(window_.data(), 2 * size, stored_count());
  return {scales.head(size).cwiseInverse().asDiagonal() * both.topRows(size),
          scales.head(size).asDiagonal() * both.bottomRows(size)};
}

std::optional<LowRankUpdate> MassMatrixAdaptation::fit_if_quicker(const ScaledDraws& draws) {
  const Eigen::Index size = system_.dimension();
  const Eigen::Index count = draws.positions.cols();
  const Eigen::Index held = count < ample_draws_per_dimension * size
                                ? std::max(count / draws_per_held_out, fewest_held_out)
                                : 0;
  const ScaledDraws fitted = draws.centred(0, count - held);
  std::optional<LowRankUpdate> found = fit_low_rank(fitted, low_rank_cutoff, search_width());
  if (!found) return found;
  const ScaledDraws tried = held > 0 ? draws.centred(count - held, held) : fitted;
  const LowRankUpdate sorted = furthest_first(*found);
  Eigen::Index best = 0;
  double best_speed = 0;
  double best_promise = 0;
  promising_rank_ = 0;
  for (Eigen::Index rank = found->sqrt_eigenvalues.size(); rank > 0; rank /= 2) {
    const double saved = steps_saved(tried, sorted, rank);
    const double slowdown = 1 + (MassMatrix::cost(size, rank) / step_cost_);
    if (saved / slowdown > std::max(1.0, clear_gain * best_promise)) {
      best_promise = saved / slowdown;
      promising_rank_ = rank;
    }
    if (const double speed = believed(saved) / slowdown;
        speed > std::max(1.0, clear_gain * best_speed)) {
      best_speed = speed;
      best = rank;
    }
    if (slowdown < clear_gain && best_speed > 0) break;
  }
  return LowRankUpdate{sorted.directions.leftCols(best), sorted.sqrt_eigenvalues.head(best)};
}

// A few long or thin directions distort every scale, and so make all directions look off. A search
// among few therefore takes turns with refitting the scales.
Vector MassMatrixAdaptation::scales_for_low_rank(const Vector& diagonal) const {
  const Eigen::Index size = system_.dimension();
  if (kind_ != Metric::automatic || !is_truncated(size, stored_count(), search_width())) {
    return diagonal;
  }
  const bool has_head_start = system_.metric().rank() > 0;
  Vector scales = has_head_start ? system_.metric().scales() : diagonal;
  for (int round = 0; round < (has_head_start ? 1 : rounds_from_diagonal); ++round) {
    const ScaledDraws draws = scaled_window(scales).centred(0, stored_count());
    const std::optional<LowRankUpdate> found = fit_low_rank(draws, low_rank_cutoff, search_width());
    if (!found || found->sqrt_eigenvalues.size() == 0) break;
    scales.head(size).array() *= remaining_scales(draws, *found).array();
  }
  return scales;
}

void MassMatrixAdaptation::refit_low_rank() {
  draws_since_fit_ = 0;
  steps_since_fit_ = 0;
  Vector diagonal = system_.metric().scales();
  foreground_.fit(diagonal);
  const Vector scales = scales_for_low_rank(diagonal);
  const ScaledDraws draws = scaled_window(scales);
  const std::optional<LowRankUpdate> low_rank =
      kind_ == Metric::automatic
          ? fit_if_quicker(draws)
          : fit_low_rank(draws.centred(0, stored_count()),
                         kind_ == Metric::dense ? 1 : low_rank_cutoff, system_.dimension());
  if (!low_rank) return;  // the last metric stays
  system_.metric().scales() = low_rank->sqrt_eigenvalues.size() > 0 ? scales : diagonal;
  system_.metric().set_low_rank(*low_rank);
}

void MassMatrixAdaptation::widen() {
  if (foreground_.count() < long_window / 2) return;
  MassMatrix& metric = system_.metric();
  if (metric.rank() == 0) return metric.widen(widenings_for(foreground_.stiffnesses()));
  const ScaledDraws draws = scaled_window(metric.scales()).centred(0, stored_count());
  metric.widen(widenings_for(remaining_stiffnesses(draws, metric.low_rank())));
}

bool MassMatrixAdaptation::refit(bool is_last) {
  if (foreground_.count() < fewest_draws) return false;
  MassMatrix& metric = system_.metric();
  const bool was_diagonal = metric.rank() == 0;
  if (is_low_rank_due(is_last)) {
    refit_low_rank();
  } else if (was_diagonal) {  // a low-rank update holds only with the scales that it was fitted to
    foreground_.fit(metric.scales());
  }
  if (is_last) widen();
  return !std::exchange(has_scales_, true) || was_diagonal != (metric.rank() == 0);
}

}  // namespace credence::detail
