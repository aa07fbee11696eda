#include <credence/autodiff/derivatives.hpp>
#include <credence/graph/function.hpp>
#include <credence/tensor/creation.hpp>

namespace cr = credence;

struct Opaque {
  cr::Tensor hidden;
};

int main() {
  cr::Tensor v = cr::zeros({2});
#ifdef ASSIGN_TO_ELEMENT  // discards qualifiers|no viable overloaded '='
  v[0] = cr::Tensor(1.0);
#endif
#ifdef BRACED_VALUES  // no matching (function|constructor)
  v = cr::Tensor{1., 2.};
#endif
#ifdef TENSOR_AS_CONDITION  // bool
  if (v) return 1;
#endif
#ifdef GRADIENT_IN_A_NUMBER  // must take a Tensor, not a number
  cr::grad([](double x) { return cr::Tensor(x); })(1.0);
#endif
#ifdef STRUCT_WITHOUT_FIELDS  // cannot find the tensors in this type
  cr::function([](const Opaque& x) { return x.hidden; })(Opaque{v});
#endif
}
