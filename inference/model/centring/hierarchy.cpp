#include <algorithm>
#include <credence/inference/model/centring/hierarchy.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <limits>
#include <numeric>

namespace credence::detail {
namespace {

using UseKind = AffineUse::Kind;

constexpr int unusable = std::numeric_limits<int>::max();

// The nodes of the log density that read each value.
class Readers {
 public:
  explicit Readers(const Program& program) : starts_(program.types.size() + 1) {
    const std::vector<bool> is_live = dependencies(program, {program.outputs[0]});
    const auto for_each_read = [&](const auto& visit) {
      for (const Node& node : program.nodes) {
        if (!any_marked(is_live, node.outputs)) continue;
        for (const ValueId id : node.inputs) visit(id, node);
      }
    };
    for_each_read([&](ValueId id, const Node&) { ++starts_[id]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    nodes_.resize(starts_.back());
    for_each_read([&](ValueId id, const Node& node) { nodes_[--starts_[id]] = &node; });
  }

  std::span<const Node* const> of(ValueId id) const {
    return {nodes_.begin() + starts_[id], nodes_.begin() + starts_[id + 1]};
  }

 private:
  std::vector<int> starts_;
  std::vector<const Node*> nodes_;
};

// Follows a site through the program for as long as all its uses are the same affine operation.
class UseSearch {
 public:
  UseSearch(const Program& program, const Readers& readers, const PlacedSite& site)
      : program_(program),
        readers_(readers),
        site_(site),
        whole_(program.types[site.free].shape),
        front_{site.value},
        is_mixed_(site.prior->family->kind == LocationScaleFamily::Kind::multivariate) {}

  std::vector<AffineUse> run() && {
    // A site that joins a long sum would otherwise be followed to its end.
    constexpr std::size_t most_uses = 12;
    while (uses_.size() < most_uses && advance()) {
    }
    return std::move(uses_);
  }

 private:
  struct Read {
    const Node* node;
    int side;
  };

  // The first reads of the front that do more than to move its elements.
  std::vector<Read> next_reads() {
    std::vector<Read> reads;
    for (std::size_t i = 0; i < front_.size(); ++i) {
      const ValueId id = front_[i];
      for (const Node* node : readers_.of(id)) {
        if (node->outputs[0] < site_.end) continue;
        const bool selects = node->is(slice_p) || node->is(broadcast_p) || node->is(transpose_p) ||
                             node->is(gather_p);
        if (node->inputs[0] != id || !(selects || node->is(reshape_p))) {
          reads.push_back({node, node->inputs[0] == id ? 0 : 1});
          continue;
        }
        const Shape& shape = program_.types[id].shape;
        if (node->is(transpose_p) && whole_.ndim() == 2 && shape == layout()) {
          is_transposed_ = !is_transposed_;
        } else if (selects && program_.types[node->outputs[0]].shape != shape) {
          is_scattered_ = true;
        }
        is_scattered_ = is_scattered_ || node->is(gather_p);
        front_.push_back(node->outputs[0]);
      }
    }
    is_scattered_ = is_scattered_ || reads.size() > 1;
    return reads;
  }

  Shape layout() const { return is_transposed_ ? Shape{whole_[1], whole_[0]} : whole_; }

  bool advance() {
    const std::vector<Read> reads = next_reads();
    if (reads.empty()) return false;
    const auto other = [](const Read& read) {
      return read.node->inputs.size() == 2 ? read.node->inputs[1 - read.side] : -1;
    };
    if (std::ranges::count(front_, other(reads[0])) > 0) return false;
    const auto is_alike = [&](const Read& read) {
      return read.node->primitive == reads[0].node->primitive && read.side == reads[0].side &&
             other(read) == other(reads[0]);
    };
    if (!std::ranges::all_of(reads, is_alike) || !add_use(reads[0], other(reads[0]))) return false;
    front_.clear();
    for (const Read& read : reads) front_.push_back(read.node->outputs[0]);
    return true;
  }

  bool add_use(const Read& read, ValueId operand) {
    const Node& node = *read.node;
    const Shape& shape = program_.types[node.outputs[0]].shape;
    AffineUse use{UseKind::negate, operand, shape, is_transposed_, read.side == 0};
    const bool is_whole = !is_scattered_ && shape.element_count() == whole_.element_count();
    if (node.is(matmul_p) || node.primitive->name == "cumsum") {
      if (!is_whole || std::exchange(is_mixed_, true) || !find_axis(node, use)) return false;
    } else if (!node.is(negative_p)) {
      if (operand < 0 || !(is_whole || program_.types[operand].size() == 1)) return false;
      if (node.is(subtract_p) && read.side == 1) uses_.push_back({UseKind::negate});
      if (node.is(add_p) || node.is(subtract_p)) {
        use.kind = node.is(subtract_p) && read.side == 0 ? UseKind::subtract : UseKind::add;
      } else if (node.is(multiply_p) || (node.is(divide_p) && read.side == 0)) {
        use.kind = node.is(multiply_p) ? UseKind::multiply : UseKind::divide;
      } else {
        return false;
      }
    }
    uses_.push_back(use);
    return true;
  }

  // Whether a product or running sum is along a whole first or last axis of the site.
  bool find_axis(const Node& node, AffineUse& use) const {
    const bool is_product = node.is(matmul_p);
    use.kind = is_product ? UseKind::matmul : UseKind::cumsum;
    const int ndim = use.shape.ndim();
    const int axis = is_product ? ndim - (use.is_on_left ? 1 : 2) : node.get<OnAxis>().axis;
    const bool is_last = drop_first(use.shape, axis + 1).element_count() == 1;
    if (whole_.ndim() == 0 || (!is_last && (axis > 0 || whole_.ndim() != 2))) return false;
    use.is_across = is_last == is_transposed_;
    const std::int64_t length = whole_[use.is_across ? 0 : -1];
    if (length != use.shape[axis]) return false;
    if (!is_product) return !node.get<OnAxis>().reverse;
    const Type& matrix = program_.types[use.operand];
    return node.get<Transposed>() == Transposed{} && length <= longest_mixed_vector &&
           matrix.shape.last(2) == Shape{length, length} &&
           (matrix.size() == length * length || matrix.size() == length * whole_.element_count());
  }

  const Program& program_;
  const Readers& readers_;
  const PlacedSite& site_;
  Shape whole_;
  std::vector<ValueId> front_;
  bool is_mixed_;
  bool is_transposed_ = false;
  bool is_scattered_ = false;  // so that only a scalar operand is known to meet each element once
  std::vector<AffineUse> uses_;
};

// For each value, the highest of the ranks of the inputs that it depends on, or -1. Host code and
// solvers would run twice, so what comes from them is unusable.
std::vector<int> highest_ranks(const Program& program, std::vector<int> ranks) {
  for (const Node& node : program.nodes) {
    int rank = node.is_opaque() ? unusable : -1;
    for (const ValueId id : node.inputs) rank = std::max(rank, ranks[id]);
    for (const ValueId id : node.outputs) ranks[id] = rank;
  }
  return ranks;
}

bool is_shift(const AffineUse& use) {
  return use.kind == UseKind::add || use.kind == UseKind::subtract;
}

}  // namespace

std::vector<ValueId> HierarchicalSite::operands() const {
  std::vector<ValueId> ids = prior.parameters;
  for (const AffineUse& use : uses) {
    if (use.operand >= 0) ids.push_back(use.operand);
  }
  return ids;
}

std::vector<HierarchicalSite> find_hierarchical_sites(const Program& program,
                                                      const std::vector<ValueId>& data,
                                                      const std::vector<PlacedSite>& latents) {
  const auto has_form = [&](const PlacedSite& site) {
    return site.prior && program.types[site.free].size() > 0;
  };
  if (latents.size() < 2 || std::ranges::none_of(latents, has_form)) return {};
  // Data has the rank -1, a latent site 0, and the n-th of those that are found n.
  std::vector<int> ranks(program.types.size(), -1);
  for (const ValueId id : program.inputs) ranks[id] = unusable;
  for (const ValueId id : data) ranks[id] = -1;
  for (const PlacedSite& site : latents) ranks[site.free] = 0;
  std::vector<int> reached = highest_ranks(program, ranks);
  const auto is_hierarchical = [&](const HierarchicalSite& site) {
    const auto is_unknown = [&](ValueId id) { return id >= 0 && reached[id] >= 0; };
    return std::ranges::any_of(site.prior.parameters, is_unknown) ||
           std::ranges::any_of(site.uses, [&](const AffineUse& use) {
             return !is_shift(use) && is_unknown(use.operand);
           });
  };

  const Readers readers(program);
  std::vector<HierarchicalSite> found;
  for (std::size_t i = 0; i < latents.size(); ++i) {
    if (!has_form(latents[i])) continue;
    HierarchicalSite site{i, *latents[i].prior, {}};
    if (site.prior.family->kind != LocationScaleFamily::Kind::logarithm) {
      site.uses = UseSearch(program, readers, latents[i]).run();
    }
    if (!is_hierarchical(site)) continue;
    found.push_back(std::move(site));
    ranks[latents[i].free] = static_cast<int>(found.size());
  }
  if (found.empty()) return {};

  reached = highest_ranks(program, ranks);
  std::vector<HierarchicalSite> kept;
  for (HierarchicalSite& site : found) {
    const auto comes_late = [&, own = ranks[latents[site.latent].free]](ValueId id) {
      return id >= 0 && reached[id] >= own;
    };
    std::erase_if(site.uses,
                  [&](const auto& use) { return is_shift(use) && comes_late(use.operand); });
    site.uses.erase(std::ranges::find_if(site.uses, comes_late, &AffineUse::operand),
                    site.uses.end());
    if (std::ranges::none_of(site.prior.parameters, comes_late) && is_hierarchical(site)) {
      kept.push_back(std::move(site));
    }
  }
  return kept;
}

}  // namespace credence::detail
