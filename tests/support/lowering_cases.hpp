// Functions that together use every lowering to StableHLO, for XLA to run beside this library.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <functional>
#include <string>
#include <vector>

namespace testing {

struct LoweringCase {
  using Function =
      std::function<std::vector<credence::Tensor>(const std::vector<credence::Tensor>&)>;

  std::string name;
  Function f;
  std::vector<credence::Tensor> inputs;
  double tolerance = 1e-11;  ///< relative; the absolute one is a hundredth of it
};

using AddCase = std::function<void(const LoweringCase&)>;

void for_each_primitive_case(const AddCase& add);
/// The gradient of each posterior whose data is in the folder `shared`.
void for_each_posterior_case(const std::string& shared, const AddCase& add);

}  // namespace testing
