#include <credence/inference/compiled_model.hpp>
#include <credence/inference/detail/starts.hpp>
#include <credence/inference/detail/traced_model.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <deque>
#include <mutex>

namespace credence {

using detail::BoundModel;
using detail::fail;
using detail::TracedSite;

/// The recent traces of one model function.
class detail::ModelVariants {
 public:
  ModelVariants(AnyModel model, Backend backend) : model_(std::move(model)), backend_(backend) {}

  BoundModel bind(const TensorMap& given) {
    const TensorMap data = tree_map([](const Tensor& x) { return read_value(x, "bind"); }, given);
    const Tensors leaves = tree_leaves(data);
    const std::shared_ptr<const BoundModel> variant = find_or_compile(data, leaves);
    if (std::ranges::equal(tree_leaves(variant->data), leaves, {}, address_of, address_of)) {
      return *variant;
    }
    return {variant->traced, data, variant->gradient.bind(leaves), variant->values.bind(leaves)};
  }

 private:
  static constexpr std::size_t most_kept = 8;

  static const TensorImpl* address_of(const Tensor& x) { return &x.impl(); }

  std::shared_ptr<const BoundModel> find_or_compile(const TensorMap& data, const Tensors& leaves) {
    // The lock also keeps two threads from running the user's function at once.
    const std::scoped_lock lock(mutex_);
    for (const auto& variant : variants_) {
      if (variant->traced->accepts(data)) return variant;
    }
    const auto traced = std::make_shared<const TracedModel>(model_, data);
    variants_.push_front(std::make_shared<const BoundModel>(
        BoundModel{traced, data, Executable(traced->gradient_program(), leaves, backend_),
                   Executable(traced->values_program(), leaves, backend_)}));
    if (variants_.size() > most_kept) variants_.pop_back();
    return variants_.front();
  }

  AnyModel model_;
  Backend backend_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<const BoundModel>> variants_;
};

namespace {

void require_size(const char* what, std::size_t size, std::int64_t dimension) {
  if (static_cast<std::int64_t>(size) == dimension) return;
  fail<ShapeError>("CompiledModel: the {} has {} elements, but the model's dimension is {}.", what,
                   size, dimension);
}

class Evaluator {
 public:
  explicit Evaluator(std::shared_ptr<const BoundModel> model)
      : model_(std::move(model)),
        workspace_(detail::allocate_bytes(model_->gradient.workspace_bytes())) {
    for (const TracedSite& site : model_->traced->sites()) {
      if (site.is_latent()) offsets_.push_back(site.offset);
    }
    inputs_.resize(offsets_.size());
    outputs_.resize(offsets_.size() + 1);
  }

  Evaluator(const Evaluator& other) : Evaluator(other.model_) {}
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() = default;

  double operator()(std::span<const double> point, std::span<double> gradient) {
    if (!is_same_span(point, point_) || !is_same_span(gradient, gradient_)) aim_at(point, gradient);
    try {
      model_->gradient.run(inputs_.data(), outputs_.data(), workspace_.get());
    } catch (const DomainError&) {
      std::ranges::fill(gradient, detail::not_a_number);
      return -detail::infinity;
    }
    return value_;
  }

 private:
  static bool is_same_span(std::span<const double> a, std::span<const double> b) {
    return a.data() != nullptr && a.data() == b.data() && a.size() == b.size();
  }

  void aim_at(std::span<const double> point, std::span<double> gradient) {
    require_size("point", point.size(), model_->traced->dimension());
    require_size("gradient", gradient.size(), model_->traced->dimension());
    outputs_[0] = &value_;
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      inputs_[i] = point.data() + offsets_[i];
      outputs_[i + 1] = gradient.data() + offsets_[i];
    }
    point_ = point;
    gradient_ = gradient;
  }

  std::shared_ptr<const BoundModel> model_;
  std::shared_ptr<void> workspace_;
  std::vector<std::int64_t> offsets_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  // Those of the last call, which a sampler nearly always repeats.
  std::span<const double> point_;
  std::span<const double> gradient_;
  double value_ = 0;
};

}  // namespace

CompiledModel::CompiledModel(std::shared_ptr<detail::ModelVariants> variants, const TensorMap& data)
    : variants_(std::move(variants)), bound_(std::make_shared<BoundModel>(variants_->bind(data))) {}

CompiledModel CompiledModel::bind(const TensorMap& data) const { return {variants_, data}; }

std::int64_t CompiledModel::dimension() const { return bound_->traced->dimension(); }

LogDensity CompiledModel::log_density() const { return Evaluator(bound_); }

TensorMap CompiledModel::constrain(std::span<const double> point) const {
  require_size("point", point.size(), dimension());
  const detail::Tensors results = bound_->values(bound_->traced->split(point));
  TensorMap values;
  for (const TracedSite& site : bound_->traced->sites()) {
    if (site.is_kept()) values.set(site.name, results[values.size()]);
  }
  return values;
}

std::vector<double> CompiledModel::unconstrain(const TensorMap& values) const {
  for (const TracedSite& site : bound_->traced->sites()) {
    if (site.is_latent() && !values.contains(site.name)) {
      fail<ValueError>("unconstrain: there is no value for the site '{}'.", site.name);
    }
  }
  std::vector<double> point(dimension());
  detail::place_values(*bound_, values, "unconstrain: the value", point);
  return point;
}

Explanation CompiledModel::explain() const {
  Explanation explanation = bound_->gradient.explain();
  explanation.traced = to_string(bound_->traced->gradient_program());
  return explanation;
}

CompiledModel compile(const AnyModel& model, const TensorMap& data, CompileOptions options) {
  return {std::make_shared<detail::ModelVariants>(model, options.backend), data};
}

}  // namespace credence
