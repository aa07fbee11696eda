#include <credence/compiler/detail/structure/affine.hpp>
#include <credence/compiler/detail/structure/segments.hpp>
#include <credence/compiler/detail/structure/sums.hpp>
#include <credence/tensor/detail/primitives.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

using Found = std::optional<Tensor>;

// Below this many rows, one or two vector instructions do the work as it stands.
constexpr std::int64_t fewest_rotated = 16;

bool is_same(const Tensor& a, const Tensor& b) {
  return !is_data(a) && !is_data(b) && a.impl().id == b.impl().id;
}

// A tensor as `core` under a product or quotient with a scalar.
struct Scaled {
  Tensor core;
  const Primitive* how;
  Tensor scalar;

  Tensor applied_to(const Tensor& x) const { return apply(*how, {x, reshape(scalar, {})}); }
};

std::optional<Scaled> as_scaled(const Tensor& x) {
  const std::optional<Origin> of = origin_of(x);
  if (!of) return std::nullopt;
  if (of->is(negative_p)) return Scaled{(*of)[0], &multiply_p, -1.0};
  if (!of->is(multiply_p) && !of->is(divide_p)) return std::nullopt;
  if ((*of)[1].size() == 1) return Scaled{(*of)[0], of->node.primitive, (*of)[1]};
  if ((*of)[0].size() == 1 && of->is(multiply_p)) return Scaled{(*of)[1], &multiply_p, (*of)[0]};
  return std::nullopt;
}

// Sums what broadcasts to `shape`, over the elements where `mask`, which is data, holds.
class Summation {
 public:
  Summation(Shape shape, std::optional<Tensor> mask, Allowance& allowance)
      : shape_(std::move(shape)), mask_(std::move(mask)), allowance_(allowance) {}

  Found cheaper(const Tensor& x) const {
    if (is_data(x)) return as_written(x);
    if (x.size() < shape_.element_count()) {
      if (!mask_) return over(x.shape()).total(x) * (shape_.element_count() / x.size());
      if (x.size() > 1) return std::nullopt;
      return tangent_times(astype(sum(*mask_), DType::float64), reshape(x, {}));
    }
    if (x.size() == 1) return std::nullopt;
    const std::optional<Origin> origin = origin_of(x);
    return origin ? allowance_.spend([&] { return of_node(x, *origin); }) : std::nullopt;
  }

 private:
  Summation over(const Shape& shape) const {
    return {shape, mask_ ? Found(reshape(*mask_, shape)) : std::nullopt, allowance_};
  }

  Tensor as_written(const Tensor& x) const {
    return sum(mask_ ? where(*mask_, x, 0) : broadcast_to(x, shape_));
  }

  Tensor total(const Tensor& x) const {
    const Found found = cheaper(x);
    return found ? *found : as_written(x);
  }

  Found of_node(const Tensor& x, const Origin& of) const {
    if (of.is(reshape_p)) return over(of[0].shape()).cheaper(of[0]);
    if (of.is(broadcast_p) || (of.is(cast_p) && of[0].dtype() == DType::float64)) {
      return cheaper(of[0]);
    }
    if (const std::optional<Scaled> scaled = as_scaled(x)) {
      return scaled->applied_to(total(scaled->core));
    }
    if (x.size() >= fewest_rotated) {
      if (const Found squares = of_square(of)) return squares;
      if (const std::optional<Rotated> rotated = rotate_affine(x, mask_)) return rotated->total;
    }
    if (of.is(where_p) && is_data(of[0]) && (is_data(of[1]) || is_data(of[2]))) {
      return where_only(of[0]).total(of[1]) + where_only(!of[0]).total(of[2]);
    }
    if (of.is(add_p) || of.is(subtract_p)) {
      const Found left = cheaper(of[0]);
      const Found right = cheaper(of[1]);
      if (!left && !right) return std::nullopt;
      return apply(*of.node.primitive,
                   {left ? *left : as_written(of[0]), right ? *right : as_written(of[1])});
    }
    return sum_by_segments(x, mask_);
  }

  Summation where_only(const Tensor& condition) const {
    return {shape_, broadcast_to(mask_ ? *mask_ && condition : condition, shape_), allowance_};
  }

  // x x, pow(x, 2), or (scalar x) x.
  Found of_square(const Origin& of) const {
    if (of.is(pow_p) && is_literal(of[1]) && of[1].item<double>() == 2) return squares(of[0]);
    if (!of.is(multiply_p)) return std::nullopt;
    if (is_same(of[0], of[1])) return squares(of[0]);
    for (const int side : {0, 1}) {
      const std::optional<Scaled> scaled = as_scaled(of[side]);
      if (!scaled || !is_same(scaled->core, of[1 - side])) continue;
      if (const Found found = squares(scaled->core)) return scaled->applied_to(*found);
    }
    return std::nullopt;
  }

  // Outer scalars are applied after the rotation: before it they would round what then cancels, and
  // after the squares those might overflow.
  Found squares(Tensor x) const {
    std::vector<Scaled> factors;
    while (const std::optional<Scaled> scaled = as_scaled(x)) {
      factors.insert(factors.begin(), *scaled);
      x = scaled->core;
    }
    const std::optional<Rotated> rotated = rotate_affine(x, mask_);
    if (!rotated) return std::nullopt;
    Tensor all = 0.0;
    for (Tensor each : rotated->parts) {
      for (const Scaled& factor : factors) each = factor.applied_to(each);
      all += sum(each * each);
    }
    return all;
  }

  Shape shape_;
  std::optional<Tensor> mask_;
  Allowance& allowance_;
};

}  // namespace

std::optional<Tensor> cheaper_sum(const Tensor& x) {
  Allowance allowance;
  return Summation(x.shape(), std::nullopt, allowance).cheaper(x);
}

}  // namespace credence::detail
