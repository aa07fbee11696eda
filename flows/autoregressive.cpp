#include <algorithm>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/flows/autoregressive.hpp>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::flows {

using detail::Tensors;

namespace {

// How many examples go through all the features together, so that their hidden units stay in cache.
constexpr std::int64_t tile_size = 256;
// The sequential pass then runs in two halves, so that each step reads and writes half the units.
constexpr std::int64_t fewest_features_to_halve = 6;

// A unit of degree d sees the context and the features before d, and feature d's parameters see the
// units of degree d and less. So each step of the sequential pass settles the units of one degree.
class AutoregressiveCore final : public detail::LayerCore {
 public:
  AutoregressiveCore(const Key& key, ScalarMap map, const LayerOptions& given)
      : LayerCore("Autoregressive", given, &map),
        map_(std::move(map)),
        network_(make_network(key, encoded_size(features()) + options.context,
                              map_.parameter_count * features(), masks())) {}

  Mapped run(bool forwards, const Tensor& x, const std::optional<Tensor>& context) const override {
    const Tensor columns = transpose(context ? concatenate({x, *context}, 1) : x);
    if (forwards) return sequential(columns);
    const Tensor raw =
        detail::run_on_columns(network_, options.activation, inputs_from(columns), cuts());
    const auto [value, log_det] =
        detail::apply_map(map_, false, slice(columns, 0, features()),
                          reshape(raw, {map_.parameter_count, features(), raw.shape(1)}));
    return {transpose(value), sum(log_det, 0)};
  }

 private:
  struct Stage {
    Tensor kernel;  // [features, units of a step, inputs]
    Tensor bias;    // [features, units of a step, 1]
    auto fields() { return std::tie(kernel, bias); }
  };

  std::int64_t features() const { return options.features; }

  // What the network reads of [features + context, n].
  Tensor inputs_from(const Tensor& columns) const {
    if (!is_circular) return columns;
    return concatenate(
        {encoded(slice(columns, 0, features()), 0), slice(columns, features(), columns.shape(0))});
  }

  // Feature d has the degree d + 1, and the context 0.
  Tensor input_degrees() const {
    return concatenate({remainder(arange(encoded_size(features())), features()) + 1,
                        zeros({options.context}, DType::int64)});
  }

  // Without a context, a unit of degree 0 would see nothing.
  std::vector<std::int64_t> hidden_degrees(std::int64_t width) const {
    const std::int64_t lowest = options.context > 0 || features() == 1 ? 0 : 1;
    std::vector<std::int64_t> degrees(width);
    for (std::int64_t j = 0; j < width; ++j) {
      degrees[j] = lowest + (j * (features() - lowest) / width);
    }
    return degrees;
  }

  // The masks between hidden layers are block triangular. Each further block skips more of their
  // zeros, but adds a pass over the units, so only wide layers have more than two.
  std::vector<std::vector<std::int64_t>> cuts() const {
    if (options.hidden.size() < 2) return {};
    const std::int64_t blocks =
        std::clamp<std::int64_t>(std::ranges::min(options.hidden) / 128, 2, 4);
    std::vector<std::vector<std::int64_t>> all(blocks - 1);
    for (const std::int64_t width : options.hidden) {
      const std::vector<std::int64_t> degrees = hidden_degrees(width);
      for (std::int64_t block = 1; block < blocks; ++block) {
        all[block - 1].push_back(std::ranges::count_if(
            degrees, [&](std::int64_t degree) { return blocks * degree < block * features(); }));
      }
    }
    return all;
  }

  std::vector<std::int64_t> output_degrees() const {
    return remainder(arange(map_.parameter_count * features()), features())
        .to_vector<std::int64_t>();
  }

  Tensors masks() const {
    Tensors degrees{input_degrees()};
    for (const std::int64_t width : options.hidden) {
      degrees.push_back(tensor(hidden_degrees(width)));
    }
    degrees.push_back(tensor(output_degrees()));
    Tensors all;
    for (std::size_t i = 1; i < degrees.size(); ++i) {
      all.push_back(expand_dims(degrees[i - 1], 1) <= degrees[i]);
    }
    return all;
  }

  // [features, most]: the units of each degree, filled up with the position after the last unit.
  Tensor units_by_degree(const std::vector<std::int64_t>& degrees) const {
    std::vector<std::vector<std::int64_t>> table(features());
    std::size_t most = 0;
    for (std::int64_t j = 0; j < std::ssize(degrees); ++j) {
      table[degrees[j]].push_back(j);
      most = std::max(most, table[degrees[j]].size());
    }
    for (auto& row : table) row.resize(most, std::ssize(degrees));
    return tensor(table);
  }

  // Each layer's weights, rearranged by step.
  std::vector<Stage> stages(DType dtype) const {
    std::vector<Stage> all;
    std::optional<Tensor> inputs;
    for (std::size_t i = 0; i < network_.layers().size(); ++i) {
      const nn::Dense& layer = network_.layers()[i];
      const Tensor units = units_by_degree(
          i < options.hidden.size() ? hidden_degrees(options.hidden[i]) : output_degrees());
      Tensor kernel = astype(layer.kernel(), dtype);
      if (inputs) kernel = take(pad(kernel, 0, 1), *inputs);
      all.push_back({take(pad(transpose(kernel), 0, 1), units),
                     expand_dims(take(pad(astype(layer.bias(), dtype), 0, 1), units), -1)});
      inputs = flatten(units);
    }
    return all;
  }

  // Settles the features from `start` up to `stop`. `known` is what the first layer reads, and then
  // the units of each hidden layer that are settled, whose part in these steps is one product.
  Mapped solve_features(const std::vector<Stage>& weights, const Tensor& columns,
                        std::int64_t start, std::int64_t stop, Tensors& known) const {
    const std::int64_t n = columns.shape(1);
    std::vector<Stage> steps;
    // Entries that are not settled yet are 0, and so are their weights.
    Tensors unsettled{known[0]};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      Stage& own = steps.emplace_back(
          Stage{slice(weights[i].kernel, start, stop), slice(weights[i].bias, start, stop)});
      if (i == 0) continue;
      const std::int64_t each = weights[i - 1].kernel.shape(1);
      if (start > 0) own.bias += matmul(slice(own.kernel, 0, start * each, {.axis = 2}), known[i]);
      own.kernel = slice(own.kernel, start * each, stop * each, {.axis = 2});
      unsettled.push_back(zeros({(stop - start) * each, n}, columns.dtype()));
    }
    using Row = std::tuple<Tensor, Tensor, std::vector<Stage>>;
    const auto step = [&](Tensors state, const Row& row) {
      const auto& [degree, x, own] = row;
      const Tensor is_now = reshape(arange(start, stop) == degree, {stop - start, 1, 1});
      Tensor units = matmul(own[0].kernel, state[0]) + own[0].bias;
      for (std::size_t i = 1; i < own.size(); ++i) {
        const Tensor blocks = reshape(state[i], {stop - start, units.shape(0), n});
        state[i] =
            reshape(where(is_now, activate(options.activation, units), blocks), state[i].shape());
        units = matmul(own[i].kernel, state[i]) + own[i].bias;
      }
      const Mapped mapped = detail::apply_map(map_, true, x, units);
      const Tensor is_cosine = expand_dims(arange(state[0].shape(0)) < features(), 1);
      const Tensor seen =
          is_circular ? where(is_cosine, cos(mapped.value), sin(mapped.value)) : mapped.value;
      state[0] = where(expand_dims(input_degrees() == degree + 1, 1), seen, state[0]);
      return std::pair(state, mapped);
    };
    const auto [settled, all] =
        scan(step, unsettled, Row(arange(start, stop), slice(columns, start, stop), steps));
    known = settled;
    return {all.value, sum(all.log_det, 0)};
  }

  // On noise and context as [features + context, n]. It gives the value as [features, n].
  Mapped solve_tile(const std::vector<Stage>& weights, const Tensor& columns) const {
    Tensors known{where(expand_dims(input_degrees() > 0, 1), 0, inputs_from(columns))};
    if (features() < fewest_features_to_halve) {
      return solve_features(weights, columns, 0, features(), known);
    }
    const Mapped early = solve_features(weights, columns, 0, features() / 2, known);
    const Mapped late = solve_features(weights, columns, features() / 2, features(), known);
    return {concatenate({early.value, late.value}), early.log_det + late.log_det};
  }

  Mapped sequential(const Tensor& columns) const {
    const std::vector<Stage> weights = stages(columns.dtype());
    const std::int64_t n = columns.shape(1);
    if (detail::is_symbol(n) || n < 2 * tile_size) {
      const auto [value, log_det] = solve_tile(weights, columns);
      return {transpose(value), log_det};
    }
    // The last tile is filled up with copies of the first examples, which are as valid as they are.
    const std::int64_t count = (n + tile_size - 1) / tile_size;
    const Tensor filled =
        concatenate({columns, slice(columns, 0, (count * tile_size) - n, {.axis = 1})}, 1);
    const auto on_tile = [&](std::tuple<>, const Tensor& tile) {
      return std::pair(std::tuple(), solve_tile(weights, tile));
    };
    const Mapped all =
        scan(on_tile, std::tuple(), moveaxis(reshape(filled, {-1, count, tile_size}), 1, 0))
            .outputs;
    return {slice(reshape(matrix_transpose(all.value), {-1, features()}), 0, n),
            slice(flatten(all.log_det), 0, n)};
  }

  ScalarMap map_;
  nn::MLP network_;
};

}  // namespace

Autoregressive::Autoregressive(const Key& key, const ScalarMap& map, const LayerOptions& options)
    : NetworkLayer(std::make_shared<AutoregressiveCore>(key, map, options)) {}

}  // namespace credence::flows
