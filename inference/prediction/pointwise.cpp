#include <algorithm>
#include <cmath>
#include <credence/compiler/passes/passes.hpp>
#include <credence/inference/model/draws.hpp>
#include <credence/inference/model/model_variants.hpp>
#include <credence/inference/prediction/matched_draws.hpp>
#include <credence/inference/prediction/pointwise.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <numeric>

namespace credence::detail {

std::vector<Axis> Pointwise::observation_axes() const {
  return {axes.begin(), axes.begin() + (axes.empty() ? 0 : shape.ndim())};
}

std::string Pointwise::name_of(std::int64_t entry) const {
  return EntryNames(name, shape, observation_axes())[entry];
}

Tensor observed_rows(const Pointwise& site) {
  std::vector<std::int64_t> rows;
  for (std::int64_t entry = 0; entry < site.shape.element_count(); ++entry) {
    if (!site.mask || site.mask->data<bool>()[entry]) rows.push_back(entry);
  }
  return tensor(rows);
}

std::vector<PredictedSite> predicted_sites(const std::vector<Pointwise>& sites) {
  std::vector<PredictedSite> all;
  for (const Pointwise& site : sites) {
    const Tensor rows = observed_rows(site);
    if (rows.size() == 0) continue;
    all.push_back({site.name, rows});
    if (const std::optional<Tensor>& data = site.observed) {
      const std::int64_t count = site.shape.element_count();
      all.back().values = take(reshape(*data, {count, data->size() / count}), rows);
    }
  }
  return all;
}

double standard_error_of_sum(const Tensor& terms, const std::optional<Tensor>& groups) {
  // Groups differ in size, so it is their terms' departures from the mean that are summed.
  std::vector<double> sums = (terms - mean(terms)).to_vector<double>();
  if (groups) {
    std::vector<double> by_group(max(*groups).item<std::int64_t>() + 1);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      by_group[groups->data<std::int64_t>()[i]] += sums[i];
    }
    sums = std::move(by_group);
  }
  return std::sqrt(static_cast<double>(sums.size()) *
                   var(tensor(sums), 0, {.ddof = 1}).item<double>());
}

AnyModel given_discrete_sites(AnyModel model) {
  return [inner = std::move(model)](Model& m, const TensorMap& data) {
    m.impl().sums_out = false;
    inner(m, data);
  };
}

PointwiseBlock PointwiseBlock::whole(std::size_t site, const Tensor& values) {
  std::vector<std::int64_t> entries(values.shape().last(values.ndim() - 2).element_count());
  std::iota(entries.begin(), entries.end(), 0);
  return {site, values, std::move(entries)};
}

PointwiseLikelihoods::PointwiseLikelihoods(const AnyModel& model, const Fit& fit,
                                           const TensorMap& data, const char* function,
                                           const std::vector<std::string>& names, Likelihood need)
    : leading_{fit.chains(), fit.draws()} {
  const SuspendRecording suspended;
  std::tie(traced_, data_) = on_widened(data, [&](const TensorMap& each) {
    return std::pair(TracedModel(model, each, Space::constrained), tree_leaves(each));
  });
  for (const TracedSite& site : traced_->sites()) {
    if (!site.is_latent()) continue;
    const MatchedDraws matched = match_draws(fit, site.name, site.type.shape, site.axes, function,
                                             "Give the model and data that it was fitted with.");
    if (!matched.new_labels.empty()) {
      const auto& [axis, label] = matched.new_labels[0];
      fail<ValueError>(
          "{}: the fit has no draws of '{}' for the label '{}' of '{}'. Only posterior_predictive "
          "draws new labels; to judge predictions for new groups, use kfold with groups.",
          function, site.name, label, site.axes[axis].name());
    }
    latents_.push_back(matched.draws);
  }
  if (need == Likelihood::optional &&
      std::ranges::count(traced_->sites(), Site::Kind::likelihood, &TracedSite::kind) == 0) {
    return;
  }
  std::tie(sites_, outputs_) = likelihoods_in(*traced_, data_, names, function);
}

std::pair<std::vector<Pointwise>, std::vector<ValueId>> likelihoods_in(
    const TracedModel& traced, const Tensors& data, const std::vector<std::string>& names,
    const char* function) {
  std::vector<Pointwise> sites;
  std::vector<ValueId> outputs;
  std::vector<std::string> known;
  for (const TracedSite& site : traced.sites()) {
    if (site.kind != Site::Kind::likelihood) continue;
    known.push_back(site.name);
    if (!names.empty() && std::ranges::count(names, site.name) == 0) continue;
    outputs.push_back(site.pointwise);
    sites.push_back(
        {.name = site.name, .shape = traced.type_at(site.pointwise).shape, .axes = site.axes});
    if (site.mask >= 0) sites.back().mask = traced.fixed_by(data, site.mask);
    if (site.observed >= 0) sites.back().observed = traced.fixed_by(data, site.observed);
  }
  if (known.empty()) {
    fail<ValueError>(
        "{}: the model has no likelihood. Add data with observe, or with log_likelihood in place "
        "of factor.",
        function);
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    fail<ValueError>("{}: the model has no likelihood '{}'. It has: {}.", function, name,
                     join(known));
  }
  return {std::move(sites), std::move(outputs)};
}

Executable PointwiseLikelihoods::code_for(const std::vector<ValueId>& outputs) const {
  const SuspendRecording suspended;
  return {traced_->extract(outputs), data_, Backend::automatic};
}

Tensors PointwiseLikelihoods::at_draws(const Executable& code) const {
  const SuspendRecording suspended;
  std::vector<Rows> inputs;
  for (const Tensor& draws : latents_) inputs.push_back(Rows::of(draws));
  return for_each_draw(code, leading_, inputs);
}

void PointwiseLikelihoods::for_each_block(const BlockVisitor& visit) const {
  constexpr std::int64_t numbers_in_block = 1 << 21;
  const std::int64_t most = std::max<std::int64_t>(numbers_in_block / leading_.element_count(), 1);
  const auto size = [&](std::size_t site) { return sites_[site].shape.element_count(); };
  for (std::size_t first = 0, last = 0; first < sites_.size(); first = last) {
    std::int64_t total = 0;
    while (last < sites_.size() && total + size(last) <= most) total += size(last++);
    if (last == first) {
      in_blocks(last++, most, visit);
      continue;
    }
    const Tensors values = at_draws(code_for(part(outputs_, first, last - first)));
    for (std::size_t i = first; i < last; ++i) visit(PointwiseBlock::whole(i, values[i - first]));
  }
}

void PointwiseLikelihoods::in_blocks(std::size_t site, std::int64_t most_entries,
                                     const BlockVisitor& visit) const {
  const SuspendRecording suspended;
  const Shape& shape = sites_[site].shape;
  const auto axis = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
  const std::int64_t length = shape[axis];
  const std::int64_t in_row = shape.element_count() / length;
  const Program program = traced_->extract({outputs_[site]});
  const auto code_of = [&](std::int64_t rows) {
    return Executable(take_rows(program, static_cast<int>(data_.size()), axis, rows),
                      joined(data_, Tensors{arange(rows)}), Backend::automatic);
  };
  std::int64_t rows = std::max<std::int64_t>(most_entries / in_row, 1);
  Executable code = code_of(rows);
  // What couples the rows, as a scan does, runs in full for each block. Blocks then grow until that
  // takes less time than judging their observations does.
  constexpr double nanoseconds_to_judge = 50;
  const double enough = code.cost() / nanoseconds_to_judge / static_cast<double>(in_row);
  if (enough > static_cast<double>(2 * rows)) {
    rows = static_cast<std::int64_t>(std::min(enough, static_cast<double>(length)));
    code = code_of(rows);
  }
  const Tensor entries = reshape(arange(shape.element_count()), shape);
  const Shape along = unit_shape(shape.ndim()).with(axis, rows);
  for (std::int64_t first = 0; first < length; first += rows) {
    const Tensor wanted = arange(first, first + rows);
    const Tensor padded = minimum(wanted, length - 1);
    visit({site, at_draws(code.bind(joined(data_, Tensors{padded})))[0],
           where(reshape(wanted < length, along), take(entries, padded, axis), -1)
               .to_vector<std::int64_t>()});
  }
}

}  // namespace credence::detail
