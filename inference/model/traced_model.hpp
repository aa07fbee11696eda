#pragma once

#include <credence/autodiff/state/variable.hpp>
#include <credence/compiler/executable.hpp>
#include <credence/compiler/passes/slicer.hpp>
#include <credence/inference/model/centring/centring_code.hpp>
#include <credence/inference/model/centring/hierarchy.hpp>
#include <credence/inference/model/model.hpp>
#include <credence/inference/model/model_run.hpp>
#include <credence/inference/model/sites/boundary_precision.hpp>
#include <credence/inference/model/sites/prior_starts.hpp>
#include <credence/tensor/program/trace.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace credence::detail {

/// A site, as values of the model's program.
struct TracedSite {
  std::string name;
  Site::Kind kind;
  Type type;  ///< of its value
  ValueId value = -1;
  ValueId log_density = -1;
  std::vector<Axis> axes{};

  // For a likelihood:
  ValueId pointwise = -1;
  ValueId mask = -1;
  ValueId observed = -1;  ///< unless it is written by hand

  // For a latent site:
  std::int64_t offset = 0;  ///< where its unconstrained numbers start in the vector of all
  std::int64_t free_size = 0;
  std::string support;
  ValueId free = -1;       ///< an input: its unconstrained numbers
  ValueId candidate = -1;  ///< an input: a constrained value to convert
  ValueId candidate_free = -1;
  ValueId candidate_inside = -1;
  bool has_radius = false;  ///< as for a `SiteTransform`
  bool is_angle = false;
  bool is_real = false;
  bool has_prior = false;

  bool is_latent() const { return kind == Site::Kind::latent; }
  bool is_kept() const { return kind != Site::Kind::likelihood && kind != Site::Kind::factor; }
};

/// Where the inputs of the latent sites lie. In constrained space they are the values themselves.
enum class Space : std::uint8_t { unconstrained, constrained };

/// Each has the discrete sites summed out.
enum class Density : std::uint8_t { joint, joint_without_jacobian, prior };

/// One trace of a model function, on data of one signature.
class TracedModel {
 public:
  TracedModel(const AnyModel& model, const TensorMap& data, Space space = Space::unconstrained);

  /// Whether tracing on `data` would give this same program.
  bool accepts(const TensorMap& data) const;

  const std::vector<TracedSite>& sites() const { return sites_; }
  const std::vector<HierarchicalSite>& hierarchy() const { return hierarchy_; }
  std::int64_t dimension() const { return dimension_; }
  /// The number of elements in the sites that a fit keeps.
  std::int64_t kept_size() const;

  // These take the data, then the unconstrained numbers of each of the `PointBlocks`.

  /// Gives the log density, as written.
  Program density_program(Density which) const;
  /// Gives the log density, its gradient for each block, and a number. Unless that is finite,
  /// `density_program` may give other results. It is fitted to `data`, and throws `OtherStructure`
  /// on data that it does not suit.
  Program checked_gradient_program(const TensorMap& data, Density which = Density::joint) const;
  /// Gives the `ValueStacks`. It also takes the key and noise of a `Recovery`.
  Program values_program() const;

  // These take the data, then each latent site's unconstrained numbers.

  /// Gives the log density, then its gradient for each latent site. It too is fitted to `data`.
  Program gradient_program(const TensorMap& data) const;
  Program value_program(const TracedSite& site) const { return extract({site.value}, recovery_); }
  /// Takes a key last, and gives each latent site's unconstrained numbers at a draw from the prior.
  /// Those that cannot be drawn stay as they were given. None if no site can be drawn.
  std::optional<Program> prior_program() const;
  /// Gives `outputs`, and takes `more` last.
  Program extract(const std::vector<ValueId>& outputs, const std::vector<ValueId>& more = {}) const;
  /// The same before its loops are rolled up.
  Program unrolled_part(const std::vector<ValueId>& outputs,
                        const std::vector<ValueId>& more) const;

  /// The nodes that apply `primitive` to values that `extract` can give.
  std::vector<Node> uses_of(const Primitive& primitive) const;

  const Type& type_at(ValueId id) const { return program_.types[id]; }
  /// The value at `id`, if `data` alone decides it.
  std::optional<Tensor> fixed_by(const Tensors& data, ValueId id) const;

  /// Takes the data, then the latent sites' values, and gives their unconstrained numbers.
  Program inverse_program() const;

  /// The slice of `point` that belongs to each latent site.
  Tensors split(std::span<const double> point) const;
  /// The site that a position in a point belongs to.
  const TracedSite& site_at(std::int64_t position) const;

 private:
  /// The data, then each latent site's unconstrained numbers.
  std::vector<ValueId> inputs() const;
  Program rolled(Program program) const;

  Program program_;  // whose outputs are the densities
  std::vector<std::string> data_names_;
  std::vector<ValueId> data_;
  std::vector<ValueId> recovery_;
  PriorStarts prior_starts_;
  std::vector<TracedSite> sites_;
  std::vector<HierarchicalSite> hierarchy_;
  std::vector<SiteSpan> spans_;
  std::unordered_map<ValueId, Tensor> guards_;          // the values that C++ has read
  Program guard_program_;                               // from the data to those
  std::vector<std::pair<Variable, Tensor>> variables_;  // as they were when it was traced
  std::int64_t dimension_ = 0;
  Slicer slicer_;
};

/// A user's function, which only the thread that holds the lock may run.
struct ModelSource {
  AnyModel model;
  Backend backend;
  std::mutex mutex;
};

/// A traced model and its compiled code, bound to data.
struct BoundModel {
  std::shared_ptr<ModelSource> source;
  std::shared_ptr<const TracedModel> traced;
  TensorMap data;
  Executable gradient;  ///< of `checked_gradient_program`
  Executable values;
  std::optional<CentringCode> centring;

  /// Runs a program from `traced` at `point`, with `more` as its last inputs.
  Tensors evaluate(const Program& program, std::span<const double> point,
                   const Tensors& more = {}) const;
  /// Compiles a program from `traced`, and binds it to the data.
  Executable compile(const Program& program) const;
};

}  // namespace credence::detail
