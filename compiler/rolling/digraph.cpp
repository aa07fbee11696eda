#include <algorithm>
#include <credence/compiler/rolling/digraph.hpp>
#include <numeric>

namespace credence::detail::rolling {
namespace {

class DepthFirstSearch {
 public:
  DepthFirstSearch(int vertices, const Edges& edges)
      : starts_(vertices + 1), targets_(edges.size()), seen_(vertices) {
    for (const auto& [from, to] : edges) ++starts_[from + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    next_ = starts_;
    for (const auto& [from, to] : edges) targets_[next_[from]++] = to;
    next_ = starts_;
  }

  // Calls `leave` for each vertex that `root` leads to and no earlier root did.
  template <class Leave>
  void from(int root, Leave leave) {
    enter(root);
    while (!path_.empty()) {
      const int vertex = path_.back();
      if (next_[vertex] < starts_[vertex + 1]) {
        enter(targets_[next_[vertex]++]);
      } else {
        path_.pop_back();
        leave(vertex);
      }
    }
  }

 private:
  void enter(int vertex) {
    if (!seen_[vertex]) path_.push_back(vertex);
    seen_[vertex] = true;
  }

  std::vector<int> starts_;
  std::vector<int> targets_;
  std::vector<bool> seen_;
  std::vector<int> next_;
  std::vector<int> path_;
};

}  // namespace

std::vector<int> postorder(int vertices, const Edges& edges, const std::vector<int>& roots) {
  DepthFirstSearch search(vertices, edges);
  std::vector<int> order;
  for (const int root : roots) search.from(root, [&](int vertex) { order.push_back(vertex); });
  return order;
}

// Kosaraju's algorithm.
std::vector<int> strong_components(int vertices, Edges edges) {
  std::vector<int> components(vertices);
  std::iota(components.begin(), components.end(), 0);
  std::vector<int> roots = postorder(vertices, edges, components);
  std::ranges::reverse(roots);
  for (auto& [from, to] : edges) std::swap(from, to);
  DepthFirstSearch search(vertices, edges);
  for (const int root : roots) search.from(root, [&](int vertex) { components[vertex] = root; });
  return components;
}

DisjointSets::DisjointSets(int count) : parents_(count) {
  std::iota(parents_.begin(), parents_.end(), 0);
}

int DisjointSets::find(int element) {
  while (parents_[element] != element) element = parents_[element] = parents_[parents_[element]];
  return element;
}

void DisjointSets::join(int a, int b) {
  a = find(a);
  b = find(b);
  parents_[std::max(a, b)] = std::min(a, b);
}

}  // namespace credence::detail::rolling
