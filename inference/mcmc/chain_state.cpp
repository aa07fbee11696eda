#include <credence/inference/mcmc/chain_state.hpp>
#include <credence/inference/model/vectors.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace {

std::string mode_prefix(std::size_t mode) {
  return mode == 0 ? "" : fmt::format("tunings/{}/", mode);
}

std::string normal_prefix(Eigen::Index mode) { return fmt::format("normals/{}/", mode); }

struct StateWriter {
  std::int64_t dimension;
  TensorMap state{};

  void put(const std::string& name, const double* data, const Shape& shape) {
    state.set(name, copy_elements(data, shape.element_count(), DType::float64, shape));
  }

  void put(const std::string& prefix, const Vector& scales, const LowRankUpdate& low_rank) {
    const std::int64_t rank = low_rank.sqrt_eigenvalues.size();
    put(prefix + "scales", scales.data(), {dimension});
    put(prefix + "directions", low_rank.directions.data(), {rank, dimension});
    put(prefix + "stretches", low_rank.sqrt_eigenvalues.data(), {rank});
  }
};

struct StateReader {
  const TensorMap& state;
  std::int64_t dimension;

  Vector get(const std::string& name, const Shape& shape) const {
    if (state[name].shape() != shape) {
      fail<ValueError>(
          "resume: the fit's {} has shape {}, but this model needs {}. Give the model and data "
          "that it was fitted with.",
          name, state[name].shape(), shape);
    }
    return vector_of(state[name].to_vector<double>());
  }

  LowRankUpdate low_rank(const std::string& prefix) const {
    const std::int64_t rank = state[prefix + "stretches"].size();
    return {get(prefix + "directions", {rank, dimension}).reshaped(dimension, rank),
            get(prefix + "stretches", {rank})};
  }
};

}  // namespace

TensorMap ChainState::to_tensors() const {
  StateWriter writer{position.size()};
  writer.put("position", position.data(), {position.size()});
  writer.put("log_density", &log_density, {});
  writer.state.set("random_position", random_position);
  for (std::size_t i = 0; i < adapted.size(); ++i) {
    const std::string prefix = mode_prefix(i);
    writer.put(prefix, adapted[i].metric.scales(), adapted[i].metric.low_rank());
    if (const Vector& widening = adapted[i].metric.widening(); widening.size() > 0) {
      writer.put(prefix + "widening", widening.data(), {position.size()});
    }
    if (const auto& pseudo = adapted[i].observations; pseudo.size() > 0) {
      writer.put(prefix + "observations", pseudo.data(), {2, pseudo.rows()});
    }
    if (i > 0) writer.put(prefix + "step_size", &adapted[i].step_size, {});
  }
  if (partition.size() > 0) writer.put("weights", partition.weights().data(), {partition.size()});
  for (int i = 0; i < partition.size(); ++i) {
    const LocalNormal& normal = partition.normal(i);
    writer.put(normal_prefix(i) + "mean", normal.mean.data(), {position.size()});
    writer.put(normal_prefix(i), normal.scales, normal.low_rank);
  }
  return writer.state;
}

ChainState ChainState::from_tensors(const TensorMap& state, std::int64_t dimension,
                                    std::int64_t hierarchical_size) {
  const StateReader reader{state, dimension};
  ChainState result{reader.get("position", {dimension}), state["log_density"].item<double>(),
                    state["random_position"].item<std::uint64_t>()};
  for (std::size_t i = 0; i == 0 || state.contains(mode_prefix(i) + "scales"); ++i) {
    const std::string prefix = mode_prefix(i);
    AdaptedParameters adapted{.metric = MassMatrix(dimension),
                              .step_size = i > 0 ? state[prefix + "step_size"].item<double>() : 0};
    adapted.metric.scales().head(dimension) = reader.get(prefix + "scales", {dimension});
    adapted.metric.set_low_rank(reader.low_rank(prefix));
    if (state.contains(prefix + "widening")) {
      adapted.metric.widen(reader.get(prefix + "widening", {dimension}));
    }
    if (state.contains(prefix + "observations")) {
      adapted.observations = reader.get(prefix + "observations", {2, hierarchical_size})
                                 .reshaped(hierarchical_size, 2);
    }
    result.adapted.push_back(std::move(adapted));
  }
  const std::int64_t tuned = std::ssize(result.adapted);
  if (tuned == 1 && !state.contains("weights")) return result;
  const std::int64_t count = tuned > 1 ? tuned : state["weights"].size();
  std::vector<LocalNormal> normals;
  for (Eigen::Index i = 0; i < count; ++i) {
    const std::string prefix = normal_prefix(i);
    normals.push_back({reader.get(prefix + "mean", {dimension}),
                       reader.get(prefix + "scales", {dimension}), reader.low_rank(prefix)});
  }
  result.partition = {std::move(normals), reader.get("weights", {count})};
  return result;
}

}  // namespace credence::detail
