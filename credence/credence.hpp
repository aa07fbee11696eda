// All of credence, apart from the opt-in headers for Eigen and xtensor.
#pragma once

#include <credence/autodiff/control_flow.hpp>
#include <credence/autodiff/custom.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/implicit.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/bijectors/catalogue.hpp>
#include <credence/compiler/backend.hpp>
#include <credence/distributions/catalogue.hpp>
#include <credence/distributions/kl_divergence.hpp>
#include <credence/graph/function.hpp>
#include <credence/inference/compiled_model.hpp>
#include <credence/inference/diagnostics.hpp>
#include <credence/inference/fit.hpp>
#include <credence/inference/model.hpp>
#include <credence/inference/nuts.hpp>
#include <credence/inference/summary.hpp>
#include <credence/io/json.hpp>
#include <credence/io/progress.hpp>
#include <credence/tensor/error.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/tensor.hpp>
#include <credence/tensor/tensor_map.hpp>
#include <credence/tensor/tree.hpp>
