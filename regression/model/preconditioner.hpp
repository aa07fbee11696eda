// The coordinates in which a predictor is sampled. They decide how well a sampler mixes, and have
// no effect on the posterior.
//
// Under a normal approximation of the likelihood, each group effect is normal given the scales and
// the sites before it. A sampler sees it less that mean, over that standard deviation. This is the
// non-centred form for a group with few data, the centred form for one with many, and anything
// between: a partially non-centred parameterisation.
#pragma once

#include <credence/regression/model/predictor.hpp>

namespace credence::detail {

/// A quadratic approximation of each row's log likelihood, as a function of one linear predictor.
struct Linearization {
  PredictorDraw at;  ///< with values
  Tensor score;      ///< [rows]: the slope there
  Tensor weights;    ///< [rows]: minus the curvature, and at least 0
};

/// exp(linear' u - u' precision u / 2), for each level of a factor.
struct LevelQuadratic {
  std::vector<Tensors> precision;  ///< the lower triangle
  Tensors linear;
};

/// The conditional distributions of a factor's effects, each given those before it.
class EffectPlacements {
 public:
  explicit EffectPlacements(LevelQuadratic joint);

  Placement next(const Tensors& earlier) const;

 private:
  LevelQuadratic reduced_;
};

class Preconditioner {
 public:
  /// From the priors alone, so that all is non-centred.
  explicit Preconditioner(const Predictor& predictor);
  Preconditioner(const Predictor& predictor, const PredictorRows& rows,
                 const Linearization& likelihood);

  Placement slopes(const PredictorDraw& draw) const;
  /// For those columns of `PredictorRows::x`.
  Placement smooth(std::int64_t start, std::int64_t size, const Tensor& scale,
                   const Tensor& precision) const;
  Placement intercept(const Placement& prior, const PredictorDraw& draw) const;
  /// None where the effects are to be non-centred.
  std::optional<EffectPlacements> effects(std::size_t grouping, const PredictorRows& rows,
                                          const PredictorDraw& draw,
                                          const std::vector<Tensors>& whitening) const;

 private:
  /// The same effect in a factor that is nested in this one. It is sampled later, and so is noise.
  struct NestedEffect {
    std::size_t own;
    std::size_t grouping;
    std::size_t effect;
    Tensor share;  ///< of its variance that each level's mean has
  };

  /// What the data say of one factor's effects, or of the intercept.
  struct Information {
    LevelQuadratic alone;  ///< with the sites before it at 0
    Tensors with_x;        ///< [levels, columns] for each effect
    Tensors with_intercept;
    Tensors weighted;  ///< each effect's column times the weights
    std::vector<NestedEffect> nested;
  };

  /// A group effect that can stand in for some slopes, which are then as uncertain as its mean.
  struct RivalEffect {
    std::size_t grouping;
    std::size_t effect;
    Tensor shares;  ///< of its variance that each slope has, and 0 for the others
    Tensor means;   ///< of its column, at the slope that is that column centred, and 0 elsewhere
  };

  Tensor slope_variances(const PredictorDraw& draw) const;
  void add_rivals(const Predictor& predictor, std::size_t grouping, const Information& data);
  static Information information(const GroupRows& own, const std::vector<std::string>& effects,
                                 std::size_t first_later, const Predictor& predictor,
                                 const PredictorRows& rows, const Linearization& likelihood);
  LevelQuadratic given(const Information& data, const PredictorDraw& draw,
                       const Tensor& index) const;

  Placement slopes_;
  Tensor prior_precisions_;  // of the slopes
  std::vector<RivalEffect> rivals_;
  Tensor unit_precision_ = 1.0;            // that the weights stand for
  std::optional<LevelQuadratic> columns_;  // each of x alone, with the rest held still
  std::optional<Information> intercept_;
  std::vector<std::optional<Information>> groups_;
};

}  // namespace credence::detail
