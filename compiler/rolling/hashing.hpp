#pragma once

#include <cstdint>
#include <vector>

namespace credence::detail::rolling {

inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t part) {
  hash = (hash ^ (hash >> 29) ^ 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  return (hash ^ (hash >> 32)) + (part * 0x94d049bb133111eb);
}

using Words = std::vector<std::int64_t>;

struct WordsHash {
  std::size_t operator()(const Words& words) const {
    std::uint64_t hash = 0;
    for (const std::int64_t word : words) hash = mixed(hash, word);
    return hash;
  }
};

}  // namespace credence::detail::rolling
