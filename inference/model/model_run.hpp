#pragma once

#include <credence/distributions/distribution.hpp>
#include <credence/inference/fit/labels.hpp>
#include <credence/tensor/trees/tensor_map.hpp>
#include <credence/tensor/types/storage.hpp>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

namespace credence::detail {

struct Site {
  /// A `latent` site is continuous.
  enum class Kind : std::uint8_t { latent, discrete, likelihood, factor, record };

  std::string name;
  Kind kind;
  Tensor value;                ///< of a latent or recorded site
  Tensor log_density;          ///< pointwise; none for a recorded site
  Tensor extra = 0.0;          ///< a scalar to add: a log-Jacobian, or -inf outside the support
  std::optional<Tensor> mask;  ///< of a likelihood: which elements were observed
  bool is_simulated = false;   ///< whether it is an observation that was drawn anew
  /// Where summing out may need the slope of a probability of 0: the fields of the density's
  /// `Mass`.
  std::vector<Tensor> mass{};

  bool is_prior() const { return kind == Kind::latent || kind == Kind::discrete; }
};

struct LatentRequest {
  const std::string& name;
  const Shape& shape;
  const Support& support;
  const Distribution* prior = nullptr;  ///< none if it is flat
  bool is_restricted = false;           ///< to a support other than the prior's
};

/// One pass through a model function. Subclasses say where the values of latent sites come from.
class ModelRun {
 public:
  struct Latent {
    Tensor value;
    Tensor extra;
    bool is_inside;                       ///< whether the value lies in the support by construction
    std::optional<Tensor> log_density{};  ///< to take the place of the prior's at `value`
    Tensor excluded = 0.0;  ///< of a discrete site: -inf for each element that its bounds rule out
  };

  virtual ~ModelRun() = default;
  virtual Latent latent(const LatentRequest& site) = 0;
  /// In prediction, a draw to take the place of an observation.
  virtual std::optional<Tensor> simulate(const std::string& /*name*/,
                                         const Distribution& /*distribution*/,
                                         const Shape& /*shape*/) {
    return std::nullopt;
  }
  /// A value to be scored in place of the model's own observation.
  virtual std::optional<Tensor> observation(const std::string& /*name*/) const {
    return std::nullopt;
  }
  /// Whether latent sites may have values, so that a tensor's having one does not make it data.
  virtual bool knows_unknowns() const = 0;

  /// Claims `name`. Throws if it is taken, or if the site is inside a loop, branch or transform.
  void begin_site(const char* function, const std::string& name);
  void add(Site site);

  const std::vector<Site>& sites() const { return sites_; }
  bool has_discrete_site() const { return has_discrete_site_; }
  /// The sum over all sites, as a float64 scalar.
  Tensor log_density() const;

  /// Those of a site are here before it is asked for.
  SiteAxes axes;
  /// For some likelihoods, whether each observation counts, beyond the model's own mask.
  TensorMap training;
  /// If false, a discrete site is a latent one like any other, to be given a value.
  bool sums_out = true;
  /// Sees the distribution of each observed site.
  std::function<void(const std::string&, const Distribution&)> on_observe;

 protected:
  ModelRun();

 private:
  std::size_t depth_;  // of the stack of traces, outside any loop or branch of the model
  std::set<std::string> names_;
  std::vector<Site> sites_;
  bool has_discrete_site_ = false;
};

}  // namespace credence::detail
