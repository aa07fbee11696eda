#pragma once

#include <credence/regression/model/preconditioner.hpp>
#include <credence/regression/model/response.hpp>
#include <credence/regression/regression.hpp>

namespace credence::detail {

/// What a formula and its first table decide, whatever rows the model is then given.
struct RegressionTerms {
  std::string formula;
  std::string scale_formula;
  Response response;
  std::string site{};  ///< of the response
  /// Those of the mean, and then any of the dispersion.
  std::vector<Predictor> predictors{};
  std::size_t means = 0;
  std::optional<SitePrior> dispersion{};  ///< unless it has a predictor
  std::optional<SitePrior> nu{};
  std::vector<NamedPrior> priors{};
  Table table{};
  Encoding encoding{};
};

struct RegressionDraw {
  std::vector<PredictorDraw> predictors;
  FamilyParameters parameters;
};

struct RegressionModel {
  /// How much of a table is read.
  enum class Reading : std::uint8_t { mean, distribution, observations };

  static RegressionModel of(std::string_view formula, const Table& table,
                            const RegressionOptions& options);
  /// On other rows, with coordinates that come from the priors alone.
  RegressionModel on(const Table& table, Reading reading, bool with_groups) const;

  /// Declares the latent sites.
  RegressionDraw sample(Model& m, bool fixes_scales = false) const;
  void observe(Model& m, const FamilyParameters& parameters) const;

  std::shared_ptr<const RegressionTerms> terms;
  std::int64_t rows = 0;
  ResponseRows response{};
  // For each predictor that is needed:
  std::vector<PredictorRows> inputs{};
  std::vector<Preconditioner> coordinates{};
};

/// Fits the coordinates of `model` to its observations.
void precondition(RegressionModel& model);

}  // namespace credence::detail
