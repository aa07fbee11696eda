#include <algorithm>
#include <credence/distributions/caution.hpp>
#include <credence/inference/model/cautions.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

std::vector<std::string> cautions_at(const BoundModel& model, const Tensor& points) {
  constexpr std::int64_t most_points = 64;
  const std::int64_t dimension = model.traced->dimension();
  const std::int64_t available = drop_last(points.shape(), 1).element_count();
  const std::int64_t count = std::min(available, most_points);
  std::vector<std::string> warnings;
  for (const Node& node : model.traced->uses_of(caution_p)) {
    const Program program = model.traced->extract({node.inputs[0]});
    Tensors shares;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto point =
          points.data<double>().subspan(i * available / count * dimension, dimension);
      try {
        shares.push_back(model.evaluate(program, point)[0]);
      } catch (const DomainError&) {
        continue;  // an approximation may draw where the model fails
      }
    }
    if (shares.empty()) continue;
    const Tensor medians = sort(stack(shares), 0)[shares.size() / 2];
    if (const auto warning = node.payload<Caution>().warning_for(medians)) {
      warnings.push_back(*warning);
    }
  }
  return warnings;
}

}  // namespace credence::detail
