// Small charts as SVG. Colours and fonts come from the page's style sheet, by class.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace credence::detail::report {

using Values = std::vector<double>;

/// `text` for an element or an attribute.
std::string escaped(std::string_view text);

struct Scale {
  double low = 0;
  double high = 1;
  std::string label;
  bool is_log = false;
  bool has_ticks = true;
  std::vector<std::string> rows{};  ///< text in place of ticks, at 0, 1 and so on

  /// Over the finite `values`, but for the share `trim` at each end.
  static Scale over(std::span<const double> values, std::string label = "", double trim = 0);
  /// An upright axis of labels, from the top down.
  static Scale of_rows(std::vector<std::string> labels);
  /// From 0 at `low` to 1 at `high`.
  double share(double value) const;
  Values ticks() const;
};

class Plot {
 public:
  struct Size {
    int width = 330;
    int height = 170;
  };

  /// `description` is for screen readers.
  Plot(std::string_view description, Scale x, Scale y, Size size);

  // Each leaves out what is not finite.
  void line(const Values& xs, const Values& ys, std::string_view style);
  void dots(const Values& xs, const Values& ys, std::string_view style);
  /// Upright strokes from each of `lows` to each of `highs`.
  void strokes(const Values& xs, const Values& lows, const Values& highs, std::string_view style);
  /// The area between `lows` and `highs`.
  void band(const Values& xs, const Values& lows, const Values& highs, std::string_view style);
  /// Bars of equal width that fill the x axis, and stand on `base`.
  void bars(const Values& heights, double base, std::string_view style);

  std::string svg() const;

 private:
  std::string at(double x, double y) const;
  void add(const std::string& path, std::string_view style);

  std::string description_;
  Scale x_;
  Scale y_;
  Size size_;
  double left_;
  double bottom_;
  std::string marks_;
};

}  // namespace credence::detail::report
