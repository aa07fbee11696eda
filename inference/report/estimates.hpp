// What the plots show of a list of draws.
#pragma once

#include <credence/inference/report/plot.hpp>

namespace credence::detail::report {

/// From 0 to 1, with ties sharing their mean rank. NaN ranks last.
Values ranks_of(const Values& values);

/// 0 if either is constant.
double correlation_of(const Values& a, const Values& b);

/// How many values lie in each of `bins` equal parts of the axis.
Values histogram_of(std::span<const double> values, const Scale& axis, int bins);

struct Curve {
  Values xs;
  Values ys;
};

/// A kernel density estimate along the axis, whose ends it takes for bounds.
Curve density_of(std::span<const double> values, const Scale& axis);

/// An axis from 0 to the highest point, without ticks.
Scale height_of(const std::vector<Curve>& curves);

}  // namespace credence::detail::report
