#include <algorithm>
#include <credence/inference/adaptation/state_archive.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {

void StateArchive::numbers(const std::string& name, std::span<double> values) const {
  std::vector<double> copy(values.begin(), values.end());
  rows(name, copy, 1);
  require(copy.size() == values.size(), name);
  std::ranges::copy(copy, values.begin());
}

void StateArchive::rows(const std::string& name, std::vector<double>& values,
                        std::int64_t width) const {
  if (direction_ == Direction::write) return state_.set(prefix_ + name, tensor(values));
  values = state_[prefix_ + name].to_vector<double>();
  require(std::ssize(values) % width == 0, name);
}

void StateArchive::require(bool holds, const std::string& name) const {
  if (holds) return;
  fail<ValueError>(
      "resume: the fit's {}{} does not suit this model. Give the model and data that it was fitted "
      "with.",
      prefix_, name);
}

}  // namespace credence::detail
