#pragma once

#include <credence/stats/fitting.hpp>
#include <credence/stats/samples.hpp>
#include <optional>

namespace credence::detail::mle {

/// The elements of a family's parameters that can move freely: all but one of a simplex or a unit
/// vector, and the lower triangle of a covariance or its factor. It learns of those ties from the
/// values that the family refuses. Bounds are left to the search, so that it can reach them.
class Chart {
 public:
  Chart(const char* function, const stats::ParametricFamily& family, const TensorMap& start,
        TensorMap fixed);

  const Values& start() const { return start_; }
  /// All parameters, the fixed ones too, at the coordinates `z`.
  TensorMap parameters(const Tensor& z) const;

  /// Of the parameters that are not fixed.
  std::vector<std::string> names() const;
  /// The parameter that coordinate `i` belongs to.
  const std::string& owner(std::size_t i) const { return owners_[i]; }
  /// Such as "probs[2]".
  const std::string& label(std::size_t i) const { return labels_[i]; }

 private:
  struct Block {
    std::string name;
    Shape shape;
    std::int64_t first;
    std::int64_t count;
    std::optional<Tensor> basis;  // if there are ties, the elements are origin + basis z
    Tensor origin;
    bool is_normalized;
  };

  TensorMap fixed_;
  std::vector<Block> blocks_;
  Values start_;
  std::vector<std::string> owners_;
  std::vector<std::string> labels_;
};

}  // namespace credence::detail::mle
