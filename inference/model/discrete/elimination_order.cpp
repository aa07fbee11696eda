#include <algorithm>
#include <credence/inference/model/discrete/elimination_order.hpp>
#include <set>
#include <tuple>

namespace credence::detail {

std::vector<Clique> cliques_of(const std::vector<std::int64_t>& sizes,
                               const std::vector<std::vector<int>>& scopes) {
  std::vector<std::set<int>> neighbours(sizes.size());  // each with the site itself
  for (const std::vector<int>& scope : scopes) {
    for (const int site : scope) neighbours[site].insert(scope.begin(), scope.end());
  }
  const auto priority = [&](int site) {
    return std::tuple(sizes[site] == 1, neighbours[site].size(), site);
  };
  std::set<std::tuple<bool, std::size_t, int>> waiting;
  for (int site = 0; site < std::ssize(sizes); ++site) {
    neighbours[site].insert(site);
    waiting.insert(priority(site));
  }

  std::vector<Clique> cliques;
  std::vector<std::pair<std::size_t, int>> turns(sizes.size());  // of each site, by its clique
  while (!waiting.empty()) {
    const int first = get<2>(*waiting.begin());
    const std::set<int> members = neighbours[first];
    std::vector<int> summed;
    for (const int site : members) {
      waiting.erase(priority(site));
      if (sizes[site] == sizes[first] && neighbours[site] == members) summed.push_back(site);
    }
    for (const int site : members) {
      if (std::ranges::binary_search(summed, site)) {
        turns[site] = {cliques.size(), site};
        continue;
      }
      neighbours[site].insert(members.begin(), members.end());
      for (const int gone : summed) neighbours[site].erase(gone);
      waiting.insert(priority(site));
    }
    cliques.push_back({{members.begin(), members.end()}, summed.size()});
    if (members.size() > largest_clique) return {cliques.back()};
  }

  const auto turn = [&](int site) { return turns[site]; };
  for (std::size_t i = 0; i < cliques.size(); ++i) {
    Clique& clique = cliques[i];
    std::ranges::sort(clique.sites, {}, turn);
    if (!clique.is_root()) cliques[turn(clique.sites[clique.summed]).first].children.push_back(i);
  }
  for (std::size_t term = 0; term < scopes.size(); ++term) {
    if (scopes[term].empty()) continue;
    cliques[turn(std::ranges::min(scopes[term], {}, turn)).first].terms.push_back(term);
  }
  return cliques;
}

}  // namespace credence::detail
