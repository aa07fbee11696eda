#pragma once

#include <algorithm>
#include <credence/solvers/sparse/sparse_matrix.hpp>
#include <deque>
#include <memory>
#include <mutex>

namespace credence::detail {

/// `Analysis(matrix)`, which may depend on the pattern alone. Those of the last few patterns are
/// kept, so that code which builds the same pattern at each call analyses it once.
template <class Analysis>
std::shared_ptr<const Analysis> analysis_of(const SparseMatrix& matrix) {
  using Entry = std::pair<SparseMatrix, std::shared_ptr<const Analysis>>;
  constexpr std::size_t most_kept = 4;
  static std::mutex mutex;
  static std::deque<Entry> recent;
  const auto has_pattern = [&](const Entry& entry) {
    const SparseMatrix& known = entry.first;
    return known.shape() == matrix.shape() &&
           std::ranges::equal(known.rows().data<std::int64_t>(),
                              matrix.rows().data<std::int64_t>()) &&
           std::ranges::equal(known.columns().data<std::int64_t>(),
                              matrix.columns().data<std::int64_t>());
  };
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = std::ranges::find_if(recent, has_pattern); found != recent.end()) {
      std::rotate(recent.begin(), found, found + 1);
      return recent.front().second;
    }
  }
  Entry entry(matrix.with_values(0), std::make_shared<const Analysis>(matrix));
  const std::scoped_lock lock(mutex);
  if (recent.size() == most_kept) recent.pop_back();
  return recent.emplace_front(std::move(entry)).second;
}

}  // namespace credence::detail
