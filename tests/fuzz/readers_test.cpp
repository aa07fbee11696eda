// Short seeded runs, from the same first inputs as `./dev fuzz`.
#include <filesystem>
#include <fstream>
#include <random>
#include <tests/fuzz/readers.hpp>
#include <tests/support/testing.hpp>

namespace {

std::vector<std::string> seeds_of(const std::string& format) {
  const std::filesystem::path here = std::filesystem::path(__FILE__).parent_path();
  std::vector<std::string> seeds;
  for (const char* folder : {"seeds", "../formats"}) {
    for (const auto& entry : std::filesystem::directory_iterator(here / folder)) {
      if (entry.path().extension() != "." + format) continue;
      std::ifstream file(entry.path(), std::ios::binary);
      seeds.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    }
  }
  std::ranges::sort(seeds);
  return seeds;
}

std::string mutated(std::string bytes, std::mt19937& random) {
  for (unsigned edits = 1 + (random() % 3); edits > 0 && !bytes.empty(); --edits) {
    const std::size_t at = random() % bytes.size();
    const std::size_t digit = bytes.find_first_of("0123456789", at);
    const std::string piece = bytes.substr(random() % bytes.size(), 1 + (random() % 12));
    const unsigned kind = random() % 6;
    if (kind == 0) bytes[at] = static_cast<char>(random());
    if (kind == 1) bytes.erase(at, piece.size());
    if (kind == 2) bytes.insert(at, piece);
    if (kind == 3) bytes.replace(at, piece.size(), piece);
    if (kind > 3 && digit != std::string::npos) bytes[digit] = "-0123456789"[random() % 11];
  }
  return bytes;
}

}  // namespace

TEST_CASE("fuzzing: a damaged file is read, or refused with one of the library's errors") {
  std::mt19937 random(1);
  constexpr int runs = 400;
  for (const char* format : {"csv", "json", "npy", "safetensors", "stancsv", "formula"}) {
    CAPTURE(format);
    const std::vector<std::string> seeds = seeds_of(format);
    REQUIRE(!seeds.empty());
    for (const std::string& seed : seeds) {
      CHECK(testing::read_as(format, seed));
      int accepted = 0;
      for (int i = 0; i < runs; ++i) accepted += testing::read_as(format, mutated(seed, random));
      CHECK((accepted > 0 && accepted < runs));
    }
  }
}
