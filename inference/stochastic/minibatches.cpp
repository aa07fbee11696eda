#include <credence/autodiff/vmap.hpp>
#include <credence/compiler/passes/subsampling.hpp>
#include <credence/inference/stochastic/minibatches.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {

void count_rows(RowCounts& counts, const std::string& site, const Shape& shape,
                std::int64_t batch_size) {
  if (shape.ndim() > 0 && shape[0] > batch_size) counts.emplace(shape[0], site);
}

MinibatchDensity::MinibatchDensity(Program program, const RowCounts& counts,
                                   std::int64_t batch_size)
    : program_(std::move(program)), batch_size_(batch_size) {
  for (const auto& [total, site] : counts) {
    Subsampled found = subsample_sums(program_, total, batch_size);
    if (!found.program) {
      fail<ValueError>(
          "svi: the {} rows of '{}' cannot be subsampled, since {}. To read them all at each step, "
          "set batch_size to {}.",
          total, site,
          found.obstacle.empty() ? "each has an unknown of its own. Give a guide that computes its "
                                   "distribution from the row, as an encoder does"
                                 : found.obstacle,
          total);
    }
    program_ = std::move(*found.program);
    totals_.push_back(total);
  }
}

Tensors MinibatchDensity::draw_rows(const Key& key) const {
  Tensors rows;
  for (const std::int64_t total : totals_) {
    const Tensor places = random_uniform(key.fold_in(rows.size()), {batch_size_}) * total;
    rows.push_back(minimum(astype(floor(places), DType::int64), total - 1));
  }
  return rows;
}

Tensor MinibatchDensity::operator()(const Tensors& inputs, const Tensors& rows) const {
  return interpret(program_, joined(inputs, rows))[0];
}

AnchoredDensity::AnchoredDensity(MinibatchDensity estimate, const std::vector<Type>& inputs,
                                 Exact exact)
    : estimate_(std::move(estimate)),
      exact_(std::move(exact)),
      level_(not_a_number, {"level", false}) {
  for (const Type& type : inputs) {
    anchor_.emplace_back(zeros_of(type), VariableOptions{"anchor", false});
    slopes_.emplace_back(zeros_of(type), VariableOptions{"slopes", false});
  }
}

void AnchoredDensity::anchor_at(const Tensors& inputs) const try {
  if (estimate_.is_exact()) return;
  const auto [value, gradient] = exact_(inputs);
  Tensor size = value;
  for (const Tensor& slopes : gradient) size += sum(square(slopes));
  if (!isfinite(size).item<bool>()) return;
  level_.assign(value);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    anchor_[i].assign(inputs[i]);
    slopes_[i].assign(gradient[i]);
  }
} catch (const DomainError&) {
  return;  // the steps will meet the same error, and report it
}

Tensor AnchoredDensity::operator()(const Tensors& draws, const Key& key) const {
  const Tensors rows = estimate_.draw_rows(key);
  const auto at = [&](const Tensors& inputs) { return estimate_(inputs, rows); };
  Tensor plain = vmap(at)(draws);
  if (estimate_.is_exact()) return plain;
  const Tensor has_anchor = !isnan(level_);
  Tensors anchor;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    anchor.push_back(where(has_anchor, anchor_[i], stop_gradient(draws[i][0])));
  }
  const auto [value, gradient] = value_and_grad(at)(anchor);
  Tensor correction = level_ - value;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    correction +=
        sum((slopes_[i] - gradient[i]) * (draws[i] - anchor[i]), Axes::last(anchor[i].ndim()));
  }
  return plain + where(has_anchor, correction, 0);
}

}  // namespace credence::detail
