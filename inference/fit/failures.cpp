#include <algorithm>
#include <credence/inference/fit/failures.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {

void count_failure(std::vector<Failure>& failures, const Failure& failure) {
  // Users' own messages need not begin with a function's name, and may all differ.
  constexpr std::size_t most_causes = 8;
  const auto cause = [](const Failure& x) { return x.message.substr(0, x.message.find(':')); };
  const auto known = std::ranges::find_if(failures, [&](const Failure& each) {
    return each.site == failure.site &&
           (cause(each) == cause(failure) || failures.size() >= most_causes);
  });
  if (known == failures.end()) return failures.push_back(failure);
  known->count += failure.count;
}

std::string warning_of(const Failure& failure) {
  if (failure.count == 0) return failure.message;
  if (!failure.site.empty()) {
    return fmt::format("'{}' could not be computed for {} draws, and is NaN there: \"{}\"",
                       failure.site, failure.count, failure.message);
  }
  return fmt::format(
      "The log density could not be computed at {} points that were tried, so the posterior is cut "
      "off there and the estimates may be biased: \"{}\"",
      failure.count, failure.message);
}

}  // namespace credence::detail
