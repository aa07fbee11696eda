#include <algorithm>
#include <credence/inference/fit/failures.hpp>
#include <credence/inference/model/cautions.hpp>
#include <credence/inference/model/draws.hpp>
#include <credence/inference/model/parallel.hpp>
#include <credence/inference/model/site_blocks.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/memory_limit.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <mutex>
#include <numeric>

namespace credence::detail {
namespace {

// One site by itself, so that another's error does not take it too.
Tensor site_or_nan(const BoundModel& model, const TracedSite& site, const Program& program,
                   std::span<const double> point, const Tensors& recovery,
                   std::vector<Failure>& failures) {
  try {
    return model.evaluate(program, point, recovery)[0];
  } catch (const std::exception& error) {
    count_failure(failures, {site.name, error.what()});
    return full(site.type.shape, not_a_number);
  }
}

// `draws` of a site, with the `failed` rows computed again.
Tensor repaired(const BoundModel& model, const TracedSite& site, const Tensor& draws,
                const Tensor& points, const Tensor& keys, const std::vector<std::int64_t>& failed,
                std::vector<Failure>& failures) {
  const Program program = model.traced->value_program(site);
  const std::int64_t dimension = model.traced->dimension();
  std::vector<std::int64_t> source(keys.size());
  std::iota(source.begin(), source.end(), 0);
  Tensors redone;
  for (const std::int64_t row : failed) {
    source[row] = keys.size() + std::ssize(redone);
    redone.push_back(site_or_nan(model, site, program,
                                 points.data<double>().subspan(row * dimension, dimension),
                                 {flatten(keys)[row], 1.0}, failures));
  }
  return take(concatenate({reshape(draws, Shape{keys.size()} + site.type.shape), stack(redone)}),
              tensor(source, keys.shape()));
}

}  // namespace

Rows Rows::of(const Tensor& draws) {
  return {draws.impl().data, type_of(draws).with_shape(drop_first(draws.shape(), 2)).bytes()};
}

Tensors for_each_draw(const Executable& code, const Shape& leading, const std::vector<Rows>& inputs,
                      std::vector<std::int64_t>* failed) {
  std::mutex mutex;
  const std::vector<Type>& types = code.result_types();
  std::vector<Fresh> arrays;
  for (const Type& type : types) arrays.push_back(allocate({leading + type.shape, type.dtype}));
  const std::int64_t count = leading.element_count();
  constexpr double nanoseconds_worth_a_thread = 1e6;
  const int blocks = code.cost() * static_cast<double>(count) < nanoseconds_worth_a_thread
                         ? 1
                         : ThreadLimit::current();
  run_in_parallel(blocks, blocks, [&](int block, const std::stop_token& stop) {
    const ThreadLimit alone(1);
    const std::shared_ptr<void> workspace = allocate_bytes(code.workspace_bytes());
    std::vector<const void*> sources(inputs.size());
    std::vector<void*> targets(types.size());
    const std::int64_t end = count * (block + 1) / blocks;
    for (std::int64_t row = count * block / blocks; row < end && !stop.stop_requested(); ++row) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        sources[i] = static_cast<const char*>(inputs[i].first) + (row * inputs[i].stride);
      }
      for (std::size_t i = 0; i < types.size(); ++i) {
        targets[i] = static_cast<char*>(arrays[i].data) + (row * types[i].bytes());
      }
      try {
        code.run(sources.data(), targets.data(), workspace.get());
      } catch (const std::exception&) {
        if (failed == nullptr) throw;
        for (std::size_t i = 0; i < types.size(); ++i) {
          std::fill_n(static_cast<char*>(targets[i]), types[i].bytes(), 0);
        }
        const std::scoped_lock lock(mutex);
        failed->push_back(row);
      }
    }
  });
  if (failed != nullptr) std::ranges::sort(*failed);
  Tensors results;
  for (Fresh& array : arrays) results.push_back(std::move(array.tensor));
  return results;
}

void require_room_for_draws(const char* function, double draws, std::int64_t numbers) {
  require_room(draws * static_cast<double>(numbers) * sizeof(double),
               fmt::format("the {:.0f} draws of {}", draws, function));
}

void require_room_for_draws(const char* function, double draws, const CompiledModel& model) {
  // Each also has a weight and a key.
  require_room_for_draws(function, draws, model.dimension() + model.impl().traced->kept_size() + 2);
}

std::vector<Quantity> quantities_at(const BoundModel& model, const Tensor& points,
                                    const Tensor& keys, std::vector<Failure>& failures) {
  const std::vector<TracedSite>& sites = model.traced->sites();
  std::vector<Rows> inputs;
  const PointBlocks blocks(*model.traced);
  for (const std::int64_t offset : blocks.offsets()) {
    const double* first = points.data<double>().data();
    inputs.push_back({points.size() > 0 ? first + offset : first, Rows::of(points).stride});
  }
  const double noise = 1;
  inputs.insert(inputs.end(), {Rows::of(keys), {&noise, 0}});
  std::vector<std::int64_t> failed;
  const Tensors arrays =
      ValueStacks(*model.traced)
          .to_sites(for_each_draw(model.values, keys.shape(), inputs, &failed), keys.ndim());
  std::vector<Quantity> all;
  for (const TracedSite& site : sites) {
    if (!site.is_kept()) continue;
    const Tensor& draws = arrays[all.size()];
    all.push_back(
        {site.name,
         failed.empty() ? draws : repaired(model, site, draws, points, keys, failed, failures),
         site.free_size < site.type.size(), site.is_angle, site.axes});
  }
  for (const std::string& warning : cautions_at(model, points)) {
    count_failure(failures, {"", warning, 0});
  }
  return all;
}

TensorMap values_at(const CompiledModel& model, std::span<const double> point,
                    const std::optional<Key>& key) try {
  return model.constrain(point, key);
} catch (const std::exception&) {
  const BoundModel& bound = model.impl();
  std::vector<Failure> unheeded;
  TensorMap values;
  for (const TracedSite& site : bound.traced->sites()) {
    if (!site.is_kept()) continue;
    values.set(site.name, site_or_nan(bound, site, bound.traced->value_program(site), point,
                                      {key.value_or(Key()).bits(), key ? 1.0 : 0.0}, unheeded));
  }
  return values;
}

}  // namespace credence::detail
