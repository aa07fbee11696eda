// One linear predictor: the right side of a formula, with its priors.
#pragma once

#include <credence/regression/formula/bases.hpp>
#include <credence/regression/formula/frame.hpp>
#include <credence/regression/formula/terms.hpp>
#include <credence/regression/model/priors.hpp>
#include <credence/regression/model/response.hpp>
#include <optional>

namespace credence::detail {

class Preconditioner;

/// The effects that vary with one grouping factor, in some rows.
struct GroupRows {
  Axis levels;
  Tensor index;     ///< of each row's level
  Tensors columns;  ///< [rows] for each effect, or the scalar 1
};

struct PredictorRows {
  Tensor x;  ///< the centred columns of "b", and then those of each smooth
  std::optional<Tensor> offset{};
  std::vector<GroupRows> groups{};
};

/// What has been sampled of a predictor so far.
struct PredictorDraw {
  Tensor precision = 1.0;         ///< from `Response::precision`
  std::vector<Tensors> scales{};  ///< for each grouping, of each effect
  Tensor coefficients{};          ///< of `PredictorRows::x`
  Tensor intercept = 0.0;         ///< at centred columns, or minus the level of the cutpoints
  Tensor cutpoints{};
  Tensors group_parts{};  ///< [rows] for each grouping
  Tensor linear{};        ///< a scalar or [rows]
};

struct PredictorSettings {
  std::string prefix;  ///< of its sites' names
  LinkScale scale;
  /// For an ordinal response, its levels and its values.
  std::vector<std::string> ordered_levels{};
  Tensor classes{};
};

class Predictor {
 public:
  /// All the group terms of one factor.
  struct Grouping {
    /// Effects that are correlated, or else a single one.
    struct Block {
      std::size_t size;
      std::optional<SitePrior> correlation;
    };

    std::string name;
    std::vector<Expression> factors;
    std::vector<Terms> terms{};
    std::vector<std::string> effects{};  ///< such as "1" and "x"
    std::vector<SitePrior> scales{};
    std::vector<Block> blocks{};
  };

  struct Smooth {
    Expression call;
    PenalizedSpline basis;
    std::int64_t size;
    SitePrior scale;
  };

  /// It leaves the rows of `frame` in `first_rows`.
  Predictor(Terms terms, const PredictorSettings& settings, Frame& frame, PriorChoices& priors,
            PredictorRows& first_rows);

  PredictorRows read(Frame& frame, bool with_groups) const;

  /// Declares its sites. With `fixes_scales`, group terms and smooths have their priors' median
  /// scales, and no correlations.
  PredictorDraw sample(Model& m, const PredictorRows& rows, const Tensor& precision,
                       const Preconditioner& coordinates, bool fixes_scales) const;

  /// Adds what the first table decided of its columns.
  void describe(Frame& frame, Coding& coding) const;
  /// For the axes of its sites to carry.
  void set_coding(Coding coding) { coding_ = std::move(coding); }

  const Terms& terms() const { return terms_; }
  const std::vector<std::string>& columns() const { return columns_; }
  const std::vector<SitePrior>& slopes() const { return slopes_; }
  const std::optional<SitePrior>& intercept() const { return intercept_; }
  /// From that with the fewest levels.
  const std::vector<Grouping>& groupings() const { return groupings_; }
  bool has_scales() const { return !groupings_.empty() || !smooths_.empty(); }
  /// Where the prior puts the intercept.
  Placement intercept_prior() const;

 private:
  Tensor add_slopes(const LinkScale& scale, Frame& frame, PriorChoices& priors);
  void add_cutpoints(const PredictorSettings& settings, PriorChoices& priors);
  void add_group_term(const Expression& term, double unit, Frame& frame, PriorChoices& priors);
  Tensor population_columns(const Tensor& matrix, Frame& frame) const;
  std::string axis_name(const std::string& wanted) const;
  Tensor sample_effects(Model& m, std::size_t grouping, const PredictorRows& rows,
                        const PredictorDraw& draw, const std::vector<Tensors>& whitening,
                        const Preconditioner& coordinates) const;
  std::vector<Tensors> sample_covariance(Model& m, const Grouping& grouping, bool fixes_scales,
                                         Tensors& scales) const;

  std::string prefix_;
  Terms terms_;
  std::vector<std::string> columns_;  // of "b"
  Tensor centres_;                    // of those
  std::vector<SitePrior> slopes_;
  std::optional<SitePrior> intercept_;  // or the cutpoints' prior
  std::vector<std::string> cutpoints_;
  Tensor cutpoint_weights_;
  std::vector<Smooth> smooths_;
  std::vector<Grouping> groupings_;
  Coding coding_;
};

}  // namespace credence::detail
