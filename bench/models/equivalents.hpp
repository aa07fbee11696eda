// Regressions and mixtures on made-up data, each written in several ways that mean the same.
#pragma once

#include <credence/inference/model/model.hpp>
#include <functional>
#include <string>
#include <vector>

namespace equivalents {

/// Adds a log density of the vector `p` to a model.
using Sites =
    std::function<void(credence::Model&, const credence::Tensor& p, const credence::TensorMap&)>;

struct Spelling {
  std::string name;
  Sites sites;

  /// With the one parameter "p", of `dimension` elements.
  credence::AnyModel model() const;
};

struct Family {
  std::string name;
  bool reduces;                     ///< whether no work on the rows should be left
  std::vector<Spelling> spellings;  ///< the first has no discrete site
};

constexpr std::int64_t dimension = 48;

credence::TensorMap make_data(std::int64_t rows, std::uint64_t seed);
std::vector<Family> families();

}  // namespace equivalents
