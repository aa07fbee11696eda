// The left side of a formula, and what each family makes of it.
#pragma once

#include <credence/regression/formula/frame.hpp>
#include <credence/regression/regression.hpp>
#include <optional>

namespace credence::detail {

/// Each is [rows].
struct ResponseRows {
  std::optional<Tensor> values{};
  std::optional<Tensor> trials{};
  std::optional<Tensor> weights{};
  std::optional<Tensor> censoring{};  ///< -1 left, 0 none, 1 right, 2 interval
  std::optional<Tensor> upper{};      ///< the other end of an interval
};

/// The parameters of a response's distribution.
struct FamilyParameters {
  Tensors linear;       ///< the linear predictor, or one for each category but the first
  Tensor dispersion{};  ///< sigma, shape or phi
  Tensor nu{};
  Tensor cutpoints{};
};

/// Where the response is on the scale of the link, and how far it varies there.
struct LinkScale {
  double centre = 0;
  double unit = 1;
};

class Response {
 public:
  Response(const Expression& left, Family family, Frame& frame);

  Family family() const { return family_; }
  std::string_view family_name() const;
  /// The name of the family's positive parameter, if it has one, and otherwise empty.
  std::string dispersion_name() const;
  const std::string& name() const { return name_; }
  const std::vector<std::string>& levels() const { return levels_; }
  /// The columns that its values come from.
  std::vector<std::string> columns() const;

  ResponseRows read(Frame& frame) const;
  /// Only what is needed to draw new values.
  ResponseRows read_inputs(Frame& frame) const;

  LinkScale link_scale(const ResponseRows& rows, const Tensor& offset) const;
  /// With the weights and censoring of `rows` in its density, and not in its draws.
  AnyDistribution distribution(const FamilyParameters& parameters, const ResponseRows& rows) const;
  /// The linear predictor of each of `rows` rows, and each category.
  Tensor linear(const FamilyParameters& parameters, std::int64_t rows) const;
  /// The inverse link of that.
  Tensor expected(const FamilyParameters& parameters, std::int64_t rows) const;
  /// How the information in a row depends on the dispersion, up to a constant factor.
  Tensor precision(const Tensor& dispersion) const;

 private:
  void add(const Expression& addition);
  Tensor read_values(Frame& frame) const;
  AnyDistribution plain(const FamilyParameters& parameters, const ResponseRows& rows) const;

  Family family_;
  Expression value_;
  std::string name_;
  std::vector<std::string> levels_;
  std::optional<Expression> failures_;
  std::optional<Expression> trials_;
  std::optional<Expression> weights_;
  std::optional<Expression> censoring_;
  std::optional<Expression> upper_;
};

}  // namespace credence::detail
