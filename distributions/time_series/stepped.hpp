// Tensors that may have a row for each step of a series, and loops over those steps.
#pragma once

#include <array>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/tensor/manipulation.hpp>

namespace credence::detail {

/// The rows of `x` [..., rows, `ndims` axes] at `positions` [..., count]. The batches broadcast.
Tensor rows_at(const Tensor& x, const Tensor& positions, int ndims);

/// Throws `ShapeError` unless `name`, which was given by step, has at least `needed` rows.
void require_rows(const std::string& owner, const char* name, std::int64_t rows,
                  std::int64_t needed, const std::string& purpose);

/// Throws `ValueError` unless a series may have this many steps.
void require_steps(const std::string& owner, std::int64_t num_steps);

/// A tensor [..., `ndims` axes], or if it varies, [..., steps, `ndims` axes].
struct Stepped {
  Tensor value;
  int ndims = 0;
  bool varies = false;

  Shape batch_shape() const;
  /// With an axis for the step, of size 1 unless it varies.
  Tensor rows() const;
  /// With the step as the first axis, if it varies.
  Tensor sequence() const;
  Tensor first() const;
  /// With `steps` rows: it drops any more, and makes up for a lack with zeros.
  Stepped fitted(std::int64_t steps) const;
  /// With the row of the step before or after at each step. The row at the edge is repeated.
  Stepped earlier() const;
  Stepped later() const;
};

/// `scan` of `step(carry, now, row)` over `sequences`, where `now` holds that step's `given`.
template <class Step, class Carry, std::size_t N, class Sequences>
auto scan_steps(Step step, const Carry& initial, const std::array<Stepped, N>& given,
                const Sequences& sequences, ScanOptions options = {}) {
  Tensors varying;
  for (const Stepped& each : given) {
    if (each.varies) varying.push_back(each.sequence());
  }
  const auto with_rows = [&](const Carry& carry, const std::pair<Sequences, Tensors>& row) {
    std::array<Tensor, N> now;
    auto next = row.second.begin();
    for (std::size_t i = 0; i < N; ++i) now[i] = given[i].varies ? *next++ : given[i].value;
    return step(carry, now, row.first);
  };
  return scan(with_rows, initial, std::pair(sequences, varying), options);
}

}  // namespace credence::detail
