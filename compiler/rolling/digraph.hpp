// Searches of a directed graph, none of which recurses.
#pragma once

#include <utility>
#include <vector>

namespace credence::detail::rolling {

using Edges = std::vector<std::pair<int, int>>;

/// The vertices that `roots` lead to, each after all that it leads to. Roots are taken in order.
std::vector<int> postorder(int vertices, const Edges& edges, const std::vector<int>& roots);

/// A number for each vertex, which two share if each leads to the other.
std::vector<int> strong_components(int vertices, Edges edges);

/// Union-find over the numbers below a count. The least of a set stands for it.
class DisjointSets {
 public:
  explicit DisjointSets(int count);

  int find(int element);
  void join(int a, int b);

 private:
  std::vector<int> parents_;
};

}  // namespace credence::detail::rolling
