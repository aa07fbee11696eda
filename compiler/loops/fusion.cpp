// List scheduling. Of the ops that are ready, those with the smallest domain go first, and take
// along every op that they can feed. Large loops thus wait until nothing else can run, by which
// time the most can join them: a forward pass and its backward pass become one. The same scheduler
// then groups the ops of each loop into stages.
#include <algorithm>
#include <credence/compiler/loops/cost.hpp>
#include <credence/compiler/loops/scheduling.hpp>
#include <map>

namespace credence::detail {
namespace {

// With more writers than this, such as the parts of a long `stack`, readers wait for the last
// alone.
constexpr std::size_t most_linked_writers = 64;
// In the units of `code_size`. LLVM's time grows faster than the length of a run without branches.
constexpr std::int64_t longest_scalar_run = 1000;
constexpr std::int64_t longest_loop_body = 8000;

// How near an op may be to one that it must follow.
enum class Link : std::uint8_t {
  registers,  // in its stage
  rows,       // in a later stage of its loop
  memory,     // in a later loop
};

struct Edge {
  int op;
  Link link;
};

// For each op, the earlier ones that it must follow.
using Sources = std::vector<std::vector<Edge>>;
// Equal for the ops that may share a group, and smaller for those that should go sooner.
using Rank = std::pair<std::int64_t, std::vector<std::int64_t>>;
using Groups = std::vector<std::vector<int>>;

class Scheduler {
 public:
  // Ops may share a group if no link between them is beyond `loosest`.
  Scheduler(const Sources& sources, const std::vector<Rank>& ranks, Link loosest)
      : sources_(sources),
        ranks_(ranks),
        loosest_(loosest),
        users_(ranks.size()),
        waiting_(ranks.size()),
        earliest_(ranks.size()),
        group_of_(ranks.size()) {}

  Groups run() {
    const int count = static_cast<int>(ranks_.size());
    for (int op = 0; op < count; ++op) {
      for (const auto& [source, link] : sources_[op]) users_[source].push_back({op, link});
      waiting_[op] = static_cast<int>(sources_[op].size());
      if (waiting_[op] == 0) ready_[ranks_[op]].push_back(op);
    }
    int made = 0;
    while (!ready_.empty()) grow(std::move(ready_.extract(ready_.begin()).mapped()), made++);
    for (int op = count - 1; op >= 0; --op) sink(op);

    Groups groups(made);
    for (int op = 0; op < count; ++op) groups[group_of_[op]].push_back(op);
    std::erase_if(groups, [](const std::vector<int>& group) { return group.empty(); });
    return groups;
  }

 private:
  void grow(std::vector<int> members, int group) {
    const Rank& shared = ranks_[members[0]];
    for (std::size_t next = 0; next < members.size(); ++next) {
      group_of_[members[next]] = group;
      for (const auto& [user, link] : users_[members[next]]) {
        earliest_[user] = std::max(earliest_[user], link <= loosest_ ? group : group + 1);
        if (--waiting_[user] > 0) continue;
        const Rank& own = ranks_[user];
        (earliest_[user] <= group && own == shared ? members : ready_[own]).push_back(user);
      }
    }
  }

  // Moves an op to the later group that holds all its users, if that stores no more than before.
  void sink(int op) {
    if (users_[op].empty()) return;
    const int target = group_of_[users_[op][0].op];
    const auto joins = [&](const Edge& e) {
      return e.link == Link::registers && group_of_[e.op] == target;
    };
    const auto beside = [&](const Edge& e) { return group_of_[e.op] == group_of_[op]; };
    if (std::ranges::all_of(users_[op], joins) &&
        std::ranges::count_if(sources_[op], beside) <= 1) {
      group_of_[op] = target;
    }
  }

  const Sources& sources_;
  const std::vector<Rank>& ranks_;
  Link loosest_;
  Sources users_;
  std::vector<int> waiting_;
  std::vector<int> earliest_;
  std::vector<int> group_of_;
  std::map<Rank, std::vector<int>> ready_;
};

class Fuser {
 public:
  Fuser(const std::vector<Buffer>& buffers, std::vector<Op> ops, const std::vector<bool>& striped)
      : buffers_(buffers), ops_(std::move(ops)), striped_(striped), sources_(ops_.size()) {}

  std::vector<Loop> run() {
    link_all();
    std::vector<Loop> loops;
    const std::vector<Rank> ranks = loop_ranks();
    for (const std::vector<int>& group : Scheduler(sources_, ranks, Link::rows).run()) {
      const bool is_scalar = ops_[group[0]].domain.empty();
      std::vector<int> members;
      std::int64_t size = 0;
      for (const int op : group) {
        members.push_back(op);
        size += code_size(ops_[op]);
        if (size < (is_scalar ? longest_scalar_run : longest_loop_body) && op != group.back()) {
          continue;
        }
        loops.push_back(make_loop(std::exchange(members, {})));
        size = 0;
      }
    }
    return loops;
  }

 private:
  static Rank rank_by_domain(const Op& op) {
    return {Shape(op.domain).element_count(), {op.domain.begin(), op.domain.end()}};
  }

  std::vector<Rank> loop_ranks() const {
    std::map<std::int64_t, std::int64_t> largest;  // of the striped domains, by their rows
    std::vector<Rank> ranks;
    for (int index = 0; index < std::ssize(ops_); ++index) {
      const Op& op = ops_[index];
      ranks.push_back(op.kind == Op::Kind::unfused ? Rank{0, {index}} : rank_by_domain(op));
      if (!striped_[index]) continue;
      largest[op.domain.back()] = std::max(largest[op.domain.back()], ranks.back().first);
    }
    for (std::size_t index = 0; index < ops_.size(); ++index) {
      if (striped_[index]) {
        ranks[index] = {largest[ranks[index].second.back()], {ranks[index].second.back()}};
      }
    }
    return ranks;
  }

  Link link_between(int from, int to, const Access& read) const {
    const Op& writer = ops_[from];
    const Op& reader = ops_[to];
    if (writer.kind == Op::Kind::unfused || reader.kind == Op::Kind::unfused || writer.in_place ||
        striped_[from] != striped_[to]) {
      return Link::memory;
    }
    const Access& write = writer.writes[0];
    if (writer.yields_elements() && &read != reader.table() && writer.domain == reader.domain &&
        write == read) {
      return Link::registers;
    }
    const bool keeps_rows = striped_[from] && writer.domain.back() == reader.domain.back() &&
                            write.lane_stride() == read.lane_stride() &&
                            columns_of(writer, write, buffers_[read.buffer]) &&
                            columns_of(reader, read, buffers_[read.buffer]);
    return keeps_rows ? Link::rows : Link::memory;
  }

  void link_all() {
    std::vector<std::vector<int>> writers(buffers_.size());
    std::vector<std::vector<int>> readers(buffers_.size());
    int last_effect = -1;
    for (int index = 0; index < std::ssize(ops_); ++index) {
      const Op& op = ops_[index];
      const auto follow = [&](int earlier) { sources_[index].push_back({earlier, Link::memory}); };
      for (const Access& read : op.reads) {
        const std::vector<int>& all = writers[read.buffer];
        if (all.size() <= most_linked_writers) {
          for (const int writer : all) {
            sources_[index].push_back({writer, link_between(writer, index, read)});
          }
        } else {
          for (std::size_t i = 0; readers[read.buffer].empty() && i + 1 < all.size(); ++i) {
            sources_[all.back()].push_back({all[i], Link::memory});
          }
          follow(all.back());
        }
        readers[read.buffer].push_back(index);
      }
      for (const Access& write : op.writes) {
        if (op.in_place) {
          std::ranges::for_each(std::exchange(readers[write.buffer], {}), follow);
          std::ranges::for_each(std::exchange(writers[write.buffer], {}), follow);
        }
        writers[write.buffer].push_back(index);
      }
      // A loop might never end on the values that an earlier assertion rules out.
      if (op.kind == Op::Kind::unfused && (op.node->has_effect() || !op.bodies.empty())) {
        if (last_effect >= 0) follow(last_effect);
        if (op.node->has_effect()) last_effect = index;
      }
    }
  }

  Groups stages_of(const std::vector<int>& members) const {
    Sources within(members.size());
    std::vector<Rank> ranks;
    for (std::size_t i = 0; i < members.size(); ++i) {
      ranks.push_back(rank_by_domain(ops_[members[i]]));
      for (const auto& [source, link] : sources_[members[i]]) {
        const auto found = std::ranges::lower_bound(members, source);
        if (found == members.end() || *found != source) continue;
        within[i].push_back({static_cast<int>(found - members.begin()), link});
      }
    }
    Groups stages = Scheduler(within, ranks, Link::registers).run();
    for (std::vector<int>& stage : stages) {
      for (int& op : stage) op = members[op];
    }
    return stages;
  }

  Loop make_loop(const std::vector<int>& members) {
    const bool is_striped = striped_[members[0]];
    Loop loop;
    for (const std::vector<int>& group : is_striped ? stages_of(members) : Groups{members}) {
      Stage& stage = loop.stages.emplace_back();
      const Dims& domain = ops_[group[0]].domain;
      for (int axis = 0; axis + 1 < domain.size(); ++axis) {
        (is_striped ? stage.sizes : loop.outer).push_back(domain[axis]);
      }
      if (!domain.empty()) loop.rows = domain.back();
      for (const int op : group) stage.ops.push_back(std::move(ops_[op]));
    }
    return loop;
  }

  const std::vector<Buffer>& buffers_;
  std::vector<Op> ops_;
  const std::vector<bool>& striped_;
  Sources sources_;
};

}  // namespace

std::vector<Loop> fuse(const std::vector<Buffer>& buffers, std::vector<Op> ops,
                       const std::vector<bool>& striped) {
  return Fuser(buffers, std::move(ops), striped).run();
}

}  // namespace credence::detail
