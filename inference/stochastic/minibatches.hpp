// Estimates of a log density from a few of its rows.
#pragma once

#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/state/variable.hpp>
#include <credence/tensor/program/program.hpp>
#include <credence/tensor/random.hpp>
#include <map>

namespace credence::detail {

/// The numbers of rows that the observed sites have, each with the name of the first such site.
using RowCounts = std::map<std::int64_t, std::string>;

/// Adds a site of this shape, if it has more rows than a batch.
void count_rows(RowCounts& counts, const std::string& site, const Shape& shape,
                std::int64_t batch_size);

class MinibatchDensity {
 public:
  /// `program` gives a scalar, and its constants are concrete. Throws `ValueError` if some of its
  /// work would still grow with the rows.
  MinibatchDensity(Program program, const RowCounts& counts, std::int64_t batch_size);

  bool is_exact() const { return totals_.empty(); }
  /// The positions of a minibatch, for each number of rows.
  Tensors draw_rows(const Key& key) const;
  /// An unbiased estimate.
  Tensor operator()(const Tensors& inputs, const Tensors& rows) const;

 private:
  Program program_;
  std::vector<std::int64_t> totals_;
  std::int64_t batch_size_;
};

/// The same with a control variate, as in SVRG (Johnson and Zhang 2013). The minibatch gives only
/// how the density departs from its tangent plane at an anchor, where all rows have been read. Near
/// the anchor the noise is then small, however many rows there are.
class AnchoredDensity {
 public:
  using Exact = std::function<ValueAndGradient<Tensors>(const Tensors&)>;

  AnchoredDensity(MinibatchDensity estimate, const std::vector<Type>& inputs, Exact exact);

  /// Reads all rows. A place at which the density is not finite leaves the anchor as it was.
  void anchor_at(const Tensors& inputs) const;
  /// At each of some draws, which lie along the first axes, from one minibatch.
  Tensor operator()(const Tensors& draws, const Key& key) const;

 private:
  MinibatchDensity estimate_;
  Exact exact_;
  std::vector<Variable> anchor_;
  std::vector<Variable> slopes_;
  Variable level_;  // NaN until there is an anchor
};

}  // namespace credence::detail
