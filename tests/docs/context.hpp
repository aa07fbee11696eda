// What the manual's code blocks take for granted. They are compiled, and never linked.
#pragma once

#include <credence/credence.hpp>
#include <credence/stats/catch2.hpp>
#include <fstream>
#include <iostream>
#include <random>

namespace cr = credence;
namespace flows = cr::flows;
namespace stats = cr::stats;

extern const cr::Tensor x, y, points, other_points, example, weights, means, moves, draws, rows,
    rate, z0, times, new_x;
extern const cr::TensorMap data, values, again;
extern const cr::Key key;
extern const cr::Adam adam;
extern const cr::Flow flow;
extern const cr::AnyBijector b;
extern const cr::AnyModel model, tuned_model, line, curve;
extern const cr::CompiledModel compiled;
extern const cr::Fit fit, line_fit, curve_fit;
extern cr::Model& m;
extern std::mt19937 engine;

double my_gamma(std::mt19937& engine);
cr::AnyDistribution Lomax(const cr::Parameter& shape);
cr::AnyBijector Sinh();
