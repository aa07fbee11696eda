#include <algorithm>
#include <bit>
#include <credence/compiler/structure/groups.hpp>
#include <credence/compiler/structure/segments.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

// Each group is padded by up to one segment. With this many segments in the average group, that
// adds at most an eighth to the rows.
constexpr std::int64_t fewest_segments_per_group = 8;
// Shorter segments save too few lookups to pay for the padding and its mask.
constexpr std::int64_t shortest_segment = 4;
// At this length 97% of the lookups are gone already, and longer segments only add padding.
constexpr std::int64_t longest_segment = 32;

// Each further index is tried with a pass over the rows, at every `bind`.
constexpr std::size_t most_tried_indices = 8;

}  // namespace

std::optional<Tensor> sum_by_segments(const RowForm& form, RowId id) {
  if (!form.keys_of(id)) return std::nullopt;
  std::vector<Grouping> lookups;
  Tensors seen;
  for (const RowId part : form.parts_of(id)) {
    const RowValue& x = form[part];
    if (x.kind != RowValue::Kind::lookup || has_key(seen, x.data)) continue;
    seen.push_back(x.data);
    lookups.push_back({x.data, x.value.size()});
  }
  std::ranges::stable_sort(lookups, std::less(), &Grouping::count);
  const std::int64_t most_groups = form.rows() / (fewest_segments_per_group * shortest_segment);
  if (lookups.empty() || lookups[0].count > most_groups) return std::nullopt;

  // Nested or few crossed groups can share their segments.
  Grouping grouping = lookups[0];
  Tensors shared{grouping.index};
  for (std::size_t i = 1; i < std::min(lookups.size(), most_tried_indices); ++i) {
    const std::optional<Grouping> finer =
        distinct_rows({grouping.index, lookups[i].index}, most_groups, form.data());
    if (!finer) continue;
    grouping = *finer;
    shared.push_back(lookups[i].index);
  }
  const auto length = static_cast<std::int64_t>(std::bit_floor(
      static_cast<std::uint64_t>(form.rows() / (fewest_segments_per_group * grouping.count))));
  const auto [rows, inside] = segment_rows(grouping, std::min(length, longest_segment));
  return sum(where(inside, RowReader(form, {rows, shared})(id), 0));
}

}  // namespace credence::detail
