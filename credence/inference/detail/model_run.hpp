#pragma once

#include <credence/distributions/support.hpp>
#include <credence/tensor/detail/storage.hpp>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace credence::detail {

struct Site {
  enum class Kind : std::uint8_t { latent, likelihood, factor, record };

  std::string name;
  Kind kind;
  Tensor value;        ///< of a latent or recorded site
  Tensor log_density;  ///< pointwise; none for a recorded site
};

/// One pass through a model function. Subclasses say where the values of latent sites come from.
class ModelRun {
 public:
  struct Latent {
    Tensor value;
    Tensor log_density;  ///< a scalar to add: a log-Jacobian, or -inf outside the support
    bool is_inside;      ///< whether the value lies in the support by construction
  };

  virtual ~ModelRun() = default;
  virtual Latent latent(const std::string& name, const Shape& shape, const Support& support) = 0;
  /// Whether latent sites may have values, so that a tensor's having one does not make it data.
  virtual bool knows_unknowns() const = 0;

  /// Claims `name`. Throws if it is taken, or if the site is inside a loop, branch or transform.
  void begin_site(const char* function, const std::string& name);
  void add(Site site) { sites_.push_back(std::move(site)); }

  const std::vector<Site>& sites() const { return sites_; }
  /// The sum over all sites, as a float64 scalar.
  Tensor log_density() const;

 protected:
  ModelRun();

 private:
  std::size_t depth_;  // of the stack of traces, outside any loop or branch of the model
  std::set<std::string> names_;
  std::vector<Site> sites_;
};

}  // namespace credence::detail
