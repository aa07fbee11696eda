// Finding the sites whose location or scale is unknown. In the centred form that shows in the
// prior. In the non-centred form it shows in what the model does with the site, as in mu + tau * z.
#pragma once

#include <credence/inference/model/centring/location_scale.hpp>

namespace credence::detail {

/// A latent site, as values of the model's program.
struct PlacedSite {
  ValueId free = -1;   ///< its unconstrained numbers
  ValueId value = -1;  ///< what those are mapped to
  ValueId end = -1;    ///< of the values of that map and of its prior
  std::optional<LocationScale> prior{};
};

/// An affine operation that every use of a site goes through.
struct AffineUse {
  enum class Kind : std::uint8_t { add, subtract, negate, multiply, divide, matmul, cumsum };

  Kind kind;
  ValueId operand = -1;
  /// What the site had been reshaped to, after being transposed if `is_transposed`.
  Shape shape{};
  bool is_transposed = false;
  bool is_on_left = false;  ///< of a matrix product
  /// Whether a product or a running sum is along the first of the site's two axes, not its last.
  bool is_across = false;
};

struct HierarchicalSite {
  std::size_t latent;  ///< its place among the latent sites
  LocationScale prior;
  std::vector<AffineUse> uses;  ///< of which at most one mixes the elements

  /// The parameters of the prior, and then the operands of the uses that have one.
  std::vector<ValueId> operands() const;
};

/// In order. The operands of each depend on no later one, nor on itself. The first output of
/// `program` is the log density, and `data` are inputs.
std::vector<HierarchicalSite> find_hierarchical_sites(const Program& program,
                                                      const std::vector<ValueId>& data,
                                                      const std::vector<PlacedSite>& latents);

}  // namespace credence::detail
