// A model may have a site for each row. Machine code with an argument and a result for each would
// grow with the rows, so many small sites of one type pass in and out of it together.
#pragma once

#include <credence/inference/model/traced_model.hpp>

namespace credence::detail {

/// The stretches of a point that a model's compiled programs take. Most hold one latent site.
class PointBlocks {
 public:
  explicit PointBlocks(const TracedModel& model);

  /// Where each block starts.
  const std::vector<std::int64_t>& offsets() const { return offsets_; }
  Tensors split(std::span<const double> point) const;

  /// From a tensor for each block to one for each latent site, and back.
  Tensors to_sites(const Tensors& blocks) const;
  Tensors from_sites(const Tensors& sites) const;

  /// `program` with the blocks in place of the sites, which are its inputs from `first` on.
  Program taken_by(Program program, std::size_t first) const;

 private:
  std::vector<std::int64_t> offsets_;
  std::vector<Type> types_;
  std::vector<std::vector<Shape>> sites_;  // of each block
};

/// The results of `TracedModel::values_program`. Most are the value of one site that is kept.
class ValueStacks {
 public:
  explicit ValueStacks(const TracedModel& model);

  /// `program` with the stacks in place of the sites, which are its outputs.
  Program given_by(Program program) const;
  /// The value of each site, from stacks that have `leading` more axes in front.
  Tensors to_sites(const Tensors& stacks, int leading = 0) const;

 private:
  std::size_t count_ = 0;
  std::vector<std::vector<int>> sites_;  // of each stack
};

}  // namespace credence::detail
