#include <algorithm>
#include <cmath>
#include <credence/inference/fit/labels.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/inference/report/entries.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail::report {

Values Entry::draws() const {
  const Tensor& all = site->draws;
  const std::int64_t stride = drop_first(all.shape(), 2).element_count();
  Values values;
  dispatch(all.dtype(), [&]<class T>(T) {
    const std::span<const T> elements = all.data<T>();
    for (std::int64_t at = position; at < std::ssize(elements); at += stride) {
      values.push_back(static_cast<double>(elements[at]));
    }
  });
  return values;
}

bool Entry::has_high_rhat() const { return row->rhat > highest_rhat; }

bool Entry::is_low(double ess) const {
  return ess < static_cast<double>(ess_per_chain * site->draws.shape(0));
}

std::vector<Entries> entries_of(const Fit& fit, const Summary& summary) {
  std::vector<Entries> sites;
  auto row = summary.rows.begin();
  for (const Quantity& site : fit.quantities()) {
    const Shape shape = drop_first(site.draws.shape(), 2);
    const EntryNames names(site.name, shape, site.axes);
    Entries entries;
    for (std::int64_t i = 0; i < shape.element_count() && row != summary.rows.end(); ++i) {
      if (row->site == site.name && row->name == names[i]) entries.push_back({&*row++, &site, i});
    }
    if (!entries.empty()) sites.push_back(std::move(entries));
  }
  return sites;
}

Entries featured(const std::vector<Entries>& sites, std::size_t count) {
  Entries chosen;
  for (const Entries& entries : sites) {
    std::ranges::copy_if(entries, std::back_inserter(chosen), &Entry::is_flagged);
  }
  std::ranges::stable_sort(chosen, {}, [](const Entry& entry) {
    return std::fmin(std::fmin(entry.row->ess_bulk, entry.row->ess_tail), 1e300);
  });
  if (chosen.size() > count / 2) chosen.resize(count / 2);
  const auto worst = static_cast<std::ptrdiff_t>(chosen.size());
  for (std::size_t position = 0; position < count; ++position) {
    for (const Entries& entries : sites) {
      if (position >= entries.size() || chosen.size() == count) continue;
      if (std::ranges::count(chosen, entries[position].row, &Entry::row) > 0) continue;
      chosen.push_back(entries[position]);
    }
  }
  std::ranges::sort(chosen.begin() + worst, chosen.end(), {}, &Entry::row);
  return chosen;
}

}  // namespace credence::detail::report
