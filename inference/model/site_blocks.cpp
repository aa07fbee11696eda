#include <credence/compiler/rolling/limits.hpp>
#include <credence/compiler/rolling/splicing.hpp>
#include <credence/inference/model/site_blocks.hpp>
#include <credence/tensor/operations.hpp>
#include <map>

namespace credence::detail {
namespace {

// For each of `types`, the first that equals it if it is small and common, and otherwise -1.
std::vector<int> first_of_common(const std::vector<Type>& types) {
  constexpr std::int64_t largest_merged = 256;
  std::vector<int> firsts(types.size(), -1);
  if (types.size() <= rolling::most_unrolled) return firsts;
  std::map<std::pair<std::string, bool>, std::vector<int>> alike;
  for (int i = 0; i < std::ssize(types); ++i) {
    const Type& type = types[i];
    if (type.size() == 0 || type.size() > largest_merged) continue;
    alike[{to_string(type), type.weak}].push_back(i);
  }
  for (const auto& [type, members] : alike) {
    if (members.size() <= rolling::most_unrolled) continue;
    for (const int member : members) firsts[member] = members[0];
  }
  return firsts;
}

}  // namespace

PointBlocks::PointBlocks(const TracedModel& model) {
  std::vector<Type> types;
  for (const TracedSite& site : model.sites()) {
    if (site.is_latent()) types.push_back(model.type_at(site.free));
  }
  const std::vector<int> firsts = first_of_common(types);
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (i > 0 && firsts[i] >= 0 && firsts[i - 1] >= 0) {
      types_.back() = {{types_.back().size() + types[i].size()}};
    } else {
      offsets_.push_back(offset);
      types_.push_back(types[i]);
      sites_.emplace_back();
    }
    sites_.back().push_back(types[i].shape);
    offset += types[i].size();
  }
}

Tensors PointBlocks::split(std::span<const double> point) const {
  Tensors blocks;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    blocks.push_back(copy_elements(point.data() + offsets_[i], types_[i].size(), DType::float64,
                                   types_[i].shape));
  }
  return blocks;
}

Tensors PointBlocks::to_sites(const Tensors& blocks) const {
  Tensors sites;
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    std::int64_t start = 0;
    for (const Shape& shape : sites_[i]) {
      const std::int64_t stop = start + shape.element_count();
      sites.push_back(sites_[i].size() == 1 ? blocks[i]
                                            : reshape(slice(blocks[i], start, stop), shape));
      start = stop;
    }
  }
  return sites;
}

Tensors PointBlocks::from_sites(const Tensors& sites) const {
  Tensors blocks;
  auto next = sites.begin();
  for (const std::vector<Shape>& shapes : sites_) {
    Tensors parts;
    while (parts.size() < shapes.size()) {
      parts.push_back(shapes.size() == 1 ? *next++ : flatten(*next++));
    }
    blocks.push_back(parts.size() == 1 ? parts[0] : concatenate(parts));
  }
  return blocks;
}

Program PointBlocks::taken_by(Program program, std::size_t first) const {
  std::size_t count = 0;
  for (const std::vector<Shape>& shapes : sites_) count += shapes.size();
  if (count == sites_.size()) return program;
  const std::vector<Type> old = program.types_of(program.inputs);
  const auto apart = [&](const Tensors& inputs) {
    return joined(part(inputs, 0, first), to_sites(part(inputs, first, types_.size())),
                  part(inputs, first + types_.size()));
  };
  return chained(record(Trace::Kind::body, "the model",
                        joined(part(old, 0, first), types_, part(old, first + count)), apart),
                 std::move(program));
}

ValueStacks::ValueStacks(const TracedModel& model) {
  std::vector<Type> types;
  for (const TracedSite& site : model.sites()) {
    if (site.is_kept()) types.push_back(site.type);
  }
  count_ = types.size();
  std::map<int, std::size_t> stacks;  // by their first site
  int site = 0;
  for (const int first : first_of_common(types)) {
    const auto [entry, is_new] = stacks.try_emplace(first < 0 ? site : first, sites_.size());
    if (is_new) sites_.emplace_back();
    sites_[entry->second].push_back(site++);
  }
}

Program ValueStacks::given_by(Program program) const {
  if (count_ == sites_.size()) return program;
  const auto stacked = [&](const Tensors& values) {
    Tensors stacks;
    for (const std::vector<int>& sites : sites_) {
      stacks.push_back(sites.size() == 1 ? values[sites[0]] : stack(pick(values, sites)));
    }
    return stacks;
  };
  Program stacking =
      record(Trace::Kind::body, "the model", program.types_of(program.outputs), stacked);
  return chained(std::move(program), std::move(stacking));
}

Tensors ValueStacks::to_sites(const Tensors& stacks, int leading) const {
  Tensors values(count_);
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    for (std::int64_t row = 0; row < std::ssize(sites_[i]); ++row) {
      values[sites_[i][row]] = sites_[i].size() == 1 ? stacks[i] : take(stacks[i], row, leading);
    }
  }
  return values;
}

}  // namespace credence::detail
