// Posteriors from posteriordb, each written as a user would write it.
#pragma once

#include <credence/inference/model.hpp>
#include <map>
#include <string>

namespace posteriors {

const std::map<std::string, credence::AnyModel>& models();

}  // namespace posteriors
