#include <algorithm>
#include <credence/tensor/arrays/einsum.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <credence/tensor/types/sizes.hpp>
#include <map>

namespace credence {
namespace detail {
namespace {

// A letter is its own label. The axes under "..." have -1, -2 and so on, from the last.
using Labels = std::vector<int>;

bool has_label(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

// Those of `labels` that are in `others`, or with `wanted` false those that are not.
Labels labels_in(Labels labels, const Labels& others, bool wanted = true) {
  std::erase_if(labels, [&](int label) { return has_label(others, label) != wanted; });
  return labels;
}

// The letters of one operand or of the result, and where "..." stands among them.
struct Subscript {
  Subscript(std::string_view term, std::string_view whole) {
    for (std::size_t i = 0; i < term.size(); ++i) {
      const char c = term[i];
      if (!ellipsis && term.substr(i, 3) == "...") {
        ellipsis = std::ssize(letters);
        i += 2;
      } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
        letters.push_back(c);
      } else {
        fail<ValueError>(
            "einsum: '{}' in \"{}\" must be made of letters, with at most one \"...\".", term,
            whole);
      }
    }
  }

  Labels labels(int hidden_axes) const {
    Labels all = letters;
    for (int i = 1; ellipsis && i <= hidden_axes; ++i) all.insert(all.begin() + *ellipsis, -i);
    return all;
  }

  Labels letters;
  std::optional<std::ptrdiff_t> ellipsis;
};

struct Labelled {
  int axis_of(int label) const {
    return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
  }

  Shape shape_of(const Labels& group) const {
    Dims sizes;
    for (const int label : group) sizes.push_back(value.shape(axis_of(label)));
    return Shape(sizes);
  }

  Tensor in_order(const Labels& order) const {
    std::vector<int> axes;
    for (const int label : order) axes.push_back(axis_of(label));
    return transpose(value, axes);
  }

  Tensor as_matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    return reshape(in_order(joined(batch, rows, columns)),
                   shape_of(batch) + Shape{size_of(shape_of(rows)), size_of(shape_of(columns))});
  }

  // Leaves one axis for each label, by taking diagonals.
  void merge_repeats() {
    for (int axis = 0; axis < std::ssize(labels); ++axis) {
      const int label = labels[axis];
      const int first = axis_of(label);
      if (first == axis) continue;
      value = diagonal(moveaxis(moveaxis(value, axis, -1), first, -1));
      labels.erase(labels.begin() + axis);
      labels.erase(labels.begin() + first);
      labels.push_back(label);
      return merge_repeats();
    }
  }

  void sum_all_but(const Labels& kept) {
    const auto is_dropped = [&](int label) { return !has_label(kept, label); };
    const std::vector<int> axes = positions_where(labels, is_dropped);
    if (!axes.empty()) value = sum(value, axes);
    labels = labels_in(labels, kept);
  }

  Tensor value;
  Labels labels;
};

Labelled contract(Labelled a, Labelled b, const Labels& kept) {
  a.sum_all_but(joined(kept, b.labels));
  b.sum_all_but(joined(kept, a.labels));
  const Labels shared = labels_in(a.labels, b.labels);
  const Labels batch = labels_in(shared, kept);
  const Labels summed = labels_in(shared, kept, false);
  const Labels rows = labels_in(a.labels, shared, false);
  const Labels columns = labels_in(b.labels, shared, false);
  const Tensor left = a.as_matrices(batch, rows, summed);
  const Tensor right = b.as_matrices(batch, summed, columns);
  const Tensor product = summed.empty() ? left * right : matmul(left, right);
  return {reshape(product, a.shape_of(joined(batch, rows)) + b.shape_of(columns)),
          joined(batch, rows, columns)};
}

class Summation {
 public:
  Summation(std::string_view subscripts, const Tensors& operands) : whole_(subscripts) {
    std::string text(subscripts);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow);
    if (const auto terms = std::ranges::count(inputs, ',') + 1; terms != std::ssize(operands)) {
      fail<ValueError>("einsum: \"{}\" is for {} operands, but there are {}.", whole_, terms,
                       operands.size());
    }
    std::size_t start = 0;
    for (const Tensor& operand : promote_all(operands, AtLeast::integer)) {
      const std::size_t end = inputs.find(',', start);
      add_operand(operand, inputs.substr(start, end - start));
      start = end + 1;
    }
    result_ = arrow == std::string::npos ? implicit_result() : result_of(text.substr(arrow + 2));
  }

  Tensor evaluate() && {
    for (Labelled& operand : operands_) {
      operand.merge_repeats();
      // An axis of size 1 that broadcasts is the same as no axis.
      Labels whole = operand.labels;
      std::erase_if(whole, [&](int label) {
        return operand.shape_of({label})[0] == 1 && sizes_[label] != 1;
      });
      operand.sum_all_but(whole);
    }
    while (operands_.size() > 1) {
      const auto [i, j] = best_pair();
      operands_[i] = contract(operands_[i], operands_[j], needed_beyond(i, j));
      operands_.erase(operands_.begin() + j);
    }
    operands_[0].sum_all_but(result_);
    return operands_[0].in_order(result_);
  }

 private:
  void add_operand(const Tensor& x, const std::string& term) {
    const Subscript subscript(term, whole_);
    const int hidden = x.ndim() - static_cast<int>(subscript.letters.size());
    if (hidden < 0 || (hidden > 0 && !subscript.ellipsis)) {
      fail<ShapeError>("einsum: operand {} has shape {}, which does not fit '{}' in \"{}\".",
                       operands_.size(), x.shape(), term, whole_);
    }
    hidden_axes_ = std::max(hidden_axes_, hidden);
    const Labelled operand{x, subscript.labels(hidden)};
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const int label = operand.labels[axis];
      const std::int64_t size = x.shape(axis);
      std::int64_t& known = sizes_.try_emplace(label, size).first->second;
      const bool fits = known == 1 || size == 1 || may_equal(known, size);
      if (!fits || !may_equal(size, x.shape(operand.axis_of(label)))) {
        fail<ShapeError>(
            "einsum: axis {} of operand {} has size {}, but '{}' has size {} elsewhere in \"{}\".",
            axis, operands_.size(), size, name_of(label),
            fits ? x.shape(operand.axis_of(label)) : known, whole_);
      }
      if (known == 1) known = size;
    }
    operands_.push_back(operand);
  }

  static std::string name_of(int label) {
    return label < 0 ? "..." : std::string(1, static_cast<char>(label));
  }

  // The hidden axes, then the letters that occur once, in alphabetical order.
  Labels implicit_result() const {
    Labels all;
    for (const Labelled& operand : operands_) all = joined(all, operand.labels);
    Labels result;
    for (const auto& [label, size] : sizes_) {
      if (label < 0 || std::ranges::count(all, label) == 1) result.push_back(label);
    }
    return result;
  }

  Labels result_of(const std::string& term) const {
    const Subscript subscript(term, whole_);
    if (hidden_axes_ > 0 && !subscript.ellipsis) {
      fail<ShapeError>("einsum: \"...\" stands for {} axes, so the result of \"{}\" needs it too.",
                       hidden_axes_, whole_);
    }
    for (const int label : subscript.letters) {
      if (sizes_.contains(label) && std::ranges::count(subscript.letters, label) == 1) continue;
      fail<ValueError>("einsum: '{}' must occur once in the result of \"{}\", and in an operand.",
                       name_of(label), whole_);
    }
    return subscript.labels(hidden_axes_);
  }

  Labels needed_beyond(int i, int j) const {
    Labels needed = result_;
    for (int k = 0; k < std::ssize(operands_); ++k) {
      if (k != i && k != j) needed = joined(std::move(needed), operands_[k].labels);
    }
    return needed;
  }

  double elements_of(const Labels& labels) const {
    constexpr double unknown_size = 1000;
    double count = 1;
    for (const auto& [label, size] : sizes_) {
      if (has_label(labels, label)) count *= is_symbol(size) ? unknown_size : size;
    }
    return count;
  }

  // Greedily, the pair whose contraction frees the most memory.
  std::pair<int, int> best_pair() const {
    std::pair best(0, 1);
    double least = std::numeric_limits<double>::infinity();
    for (int j = 1; j < std::ssize(operands_); ++j) {
      for (int i = 0; i < j; ++i) {
        const Labels& a = operands_[i].labels;
        const Labels& b = operands_[j].labels;
        const double growth = elements_of(labels_in(joined(a, b), needed_beyond(i, j))) -
                              elements_of(a) - elements_of(b);
        if (growth < least) std::tie(least, best) = std::pair(growth, std::pair(i, j));
      }
    }
    return best;
  }

  std::string_view whole_;
  std::vector<Labelled> operands_;
  std::map<int, std::int64_t> sizes_;
  int hidden_axes_ = 0;
  Labels result_;
};

}  // namespace
}  // namespace detail

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  return detail::Summation(subscripts, operands).evaluate();
}

Tensor kron(const Tensor& a, const Tensor& b) {
  detail::Dims left;
  detail::Dims right;
  detail::Dims sizes;
  for (int back = std::max(a.ndim(), b.ndim()); back > 0; --back) {
    const std::int64_t blocks = back <= a.ndim() ? a.shape(-back) : 1;
    const std::int64_t within = back <= b.ndim() ? b.shape(-back) : 1;
    for (const std::int64_t size : {blocks, std::int64_t{1}}) left.push_back(size);
    for (const std::int64_t size : {std::int64_t{1}, within}) right.push_back(size);
    sizes.push_back(detail::multiply_sizes(blocks, within));
  }
  return reshape(reshape(a, Shape(left)) * reshape(b, Shape(right)), Shape(sizes));
}

}  // namespace credence
