#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <utility>
#include <vector>

namespace credence::detail {

/// Each throws a `ValueError` in the name of `function`: outside [0, 1], and outside (0, 1].
void require_probability(const char* function, const char* what, double p);
void require_mass(const char* function, double mass);

/// The draws of one number, chain after chain, and what is estimated from them.
class ScalarDraws {
 public:
  /// Entry number `entry` of float64 draws [chains, draws, ...].
  ScalarDraws(const Tensor& draws, std::int64_t entry);

  bool is_finite() const { return is_finite_; }
  bool is_constant() const { return is_finite_ && sorted_.front() == sorted_.back(); }
  bool is_too_short() const { return length_ < 4; }
  /// The chains in which every draw is the same, counted from 0.
  std::vector<std::int64_t> stuck_chains() const;

  double mean() const;
  double sd() const;
  double quantile(double p) const;
  /// The shortest interval between two draws that holds more than the share `mass` of them.
  std::pair<double, double> hdi(double mass) const;
  double share_above(double limit) const;
  double share_below(double limit) const;

  // NaN unless the draws are finite, varied and enough.
  double rhat() const;
  double ess_bulk() const;
  double ess_tail() const;
  double ess_mean() const;
  double mcse_mean() const;

 private:
  bool can_diagnose() const { return is_finite() && !is_constant() && !is_too_short(); }

  std::int64_t length_;
  std::vector<double> values_;
  std::vector<double> sorted_;
  std::vector<double> halves_;  // each chain as two, without the middle draw of an odd one
  bool is_finite_;
};

}  // namespace credence::detail
