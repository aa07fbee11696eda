#include <cvodes/cvodes.h>
#include <nvector/nvector_serial.h>
#include <sunmatrix/sunmatrix_dense.h>

#include <algorithm>
#include <cmath>
#include <credence/solvers/ode/bdf.hpp>
#include <credence/solvers/ode/newton_matrix.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <exception>
#include <limits>
#include <vector>

static_assert(SUNDIALS_VERSION_MAJOR == 6, "credence needs SUNDIALS 6 (Debian: libsundials-dev).");

namespace credence::detail {
namespace {

std::span<double> elements(N_Vector x) {
  return {NV_DATA_S(x), static_cast<std::size_t>(NV_LENGTH_S(x))};
}

// Debian builds SUNDIALS without optimisation, so the vector operations of a step are given here.
void combine_two(double a, N_Vector x, double b, N_Vector y, N_Vector result) {
  const double* first = NV_DATA_S(x);
  const double* second = NV_DATA_S(y);
  for (double& entry : elements(result)) entry = (a * *first++) + (b * *second++);
}

void scale_vector(double a, N_Vector x, N_Vector result) {
  const double* source = NV_DATA_S(x);
  for (double& entry : elements(result)) entry = a * *source++;
}

// Each element keeps to its tolerance, as in the explicit method, and not just their mean square.
double largest_weighted(N_Vector x, N_Vector weights) {
  const double* weight = NV_DATA_S(weights);
  double largest = 0;
  double total = 0;
  for (const double entry : elements(x)) {
    const double size = std::abs(entry) * *weight++;
    largest = std::max(largest, size);
    total += size;
  }
  return std::isnan(total) ? std::numeric_limits<double>::infinity() : largest;
}

void use_own_operations(N_Vector x) {
  x->ops->nvlinearsum = combine_two;
  x->ops->nvscale = scale_vector;
  x->ops->nvwrmsnorm = largest_weighted;
  x->ops->nvconst = [](double a, N_Vector result) { std::ranges::fill(elements(result), a); };
  x->ops->nvscaleaddmulti = [](int count, double* a, N_Vector v, N_Vector* y, N_Vector* results) {
    for (int i = 0; i < count; ++i) combine_two(a[i], v, 1, y[i], results[i]);
    return 0;
  };
  x->ops->nvlinearcombination = [](int count, double* a, N_Vector* terms, N_Vector result) {
    scale_vector(a[0], terms[0], result);
    for (int i = 1; i < count; ++i) combine_two(a[i], terms[i], 1, result, result);
    return 0;
  };
  x->ops->nvscalevectorarray = [](int count, double* a, N_Vector* terms, N_Vector* results) {
    for (int i = 0; i < count; ++i) scale_vector(a[i], terms[i], results[i]);
    return 0;
  };
}

void require_cvodes(bool succeeded) {
  if (!succeeded) fail<ValueError>("odeint: there is not enough memory for the stiff method.");
}

}  // namespace

struct Bdf::Memory {
  Memory(StiffSystem& equation, std::size_t rows, std::size_t columns)
      : system(equation), newton(rows, columns), corrections(rows) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    CVodeFree(&cvodes);
    if (solver != nullptr) SUNLinSolFreeEmpty(solver);
    SUNMatDestroy(matrix);
    N_VDestroy(scratch);
    N_VDestroy(values);
    SUNContext_Free(&context);
  }

  // No exception may pass through C. CVODES tries a shorter step after 1, and stops after -1.
  template <class Work>
  static int guarded(void* opaque, const Work& work) noexcept {
    Memory& memory = *static_cast<Memory*>(opaque);
    try {
      return work(memory) ? 0 : 1;
    } catch (...) {
      memory.failure = std::current_exception();
      return -1;
    }
  }

  static int on_slope(double t, N_Vector y, N_Vector slopes, void* opaque) {
    return guarded(opaque, [&](Memory& m) {
      return m.system.slope(m.origin + t, NV_DATA_S(y), NV_DATA_S(slopes));
    });
  }

  // CVODES only scales its matrix and adds to the diagonal, so that may be row-major.
  static int on_jacobian(double t, N_Vector y, N_Vector /*slopes*/, SUNMatrix a, void* opaque,
                         N_Vector /*scratch*/, N_Vector /*scratch*/, N_Vector /*scratch*/) {
    return guarded(opaque, [&](Memory& m) {
      m.system.jacobian(m.origin + t, NV_DATA_S(y), SM_DATA_D(a));
      return true;
    });
  }

  static int on_weights(N_Vector y, N_Vector weights, void* opaque) {
    static_cast<Memory*>(opaque)->system.weights(NV_DATA_S(y), NV_DATA_S(weights));
    return 0;
  }

  static int on_factor(SUNLinearSolver self, SUNMatrix a) {
    return guarded(self->content, [&](Memory& m) { return m.newton.factor(SM_DATA_D(a)); });
  }

  static int on_solve(SUNLinearSolver self, SUNMatrix /*a*/, N_Vector x, N_Vector b,
                      double /*tolerance*/) {
    scale_vector(1, b, x);
    Memory& m = *static_cast<Memory*>(self->content);
    const std::span<double> correction = elements(x);
    m.newton.solve(correction.data());
    const std::size_t columns = correction.size() / m.corrections.size();
    for (std::size_t i = 0; i < m.corrections.size(); ++i) {
      m.corrections[i] = std::max(m.corrections[i], std::abs(correction[i * columns]));
    }
    return 0;
  }

  StiffSystem& system;
  NewtonMatrix newton;
  std::vector<double> corrections;
  std::exception_ptr failure;
  // CVODES counts from the last restart, so its first steps may be too short to move the time.
  double origin = 0;
  double elapsed = 0;
  double time = 0;
  SUNContext context = nullptr;
  N_Vector values = nullptr;
  N_Vector scratch = nullptr;
  SUNMatrix matrix = nullptr;
  SUNLinearSolver solver = nullptr;
  void* cvodes = nullptr;
};

Bdf::Bdf(StiffSystem& system, std::size_t rows, std::size_t columns)
    : memory_(std::make_unique<Memory>(system, rows, columns)) {
  Memory& m = *memory_;
  const auto size = static_cast<sunindextype>(rows);
  require_cvodes(SUNContext_Create(nullptr, &m.context) == 0);
  m.values = N_VNew_Serial(size * static_cast<sunindextype>(columns), m.context);
  require_cvodes(m.values != nullptr);
  use_own_operations(m.values);
  N_VConst(0, m.values);
  m.scratch = N_VClone(m.values);
  m.matrix = SUNDenseMatrix(size, size, m.context);
  m.solver = SUNLinSolNewEmpty(m.context);
  m.cvodes = CVodeCreate(CV_BDF, m.context);
  require_cvodes(m.scratch != nullptr && m.matrix != nullptr && m.solver != nullptr &&
                 m.cvodes != nullptr);
  m.solver->content = &m;
  m.solver->ops->gettype = [](SUNLinearSolver) { return SUNLINEARSOLVER_DIRECT; };
  m.solver->ops->setup = Memory::on_factor;
  m.solver->ops->solve = Memory::on_solve;

  CVodeSetErrFile(m.cvodes, nullptr);
  CVodeSetUserData(m.cvodes, &m);
  require_cvodes(CVodeInit(m.cvodes, Memory::on_slope, 0, m.values) == CV_SUCCESS &&
                 CVodeSetLinearSolver(m.cvodes, m.solver, m.matrix) == CV_SUCCESS);
  CVodeSetJacFn(m.cvodes, Memory::on_jacobian);
  CVodeWFtolerances(m.cvodes, Memory::on_weights);
  CVodeSetMaxErrTestFails(m.cvodes, 20);
  CVodeSetMaxConvFails(m.cvodes, 30);
}

Bdf::~Bdf() = default;

void Bdf::restart(double time, std::span<const double> values) {
  Memory& m = *memory_;
  std::ranges::copy(values, NV_DATA_S(m.values));
  m.time = m.origin = time;
  m.elapsed = 0;
  CVodeReInit(m.cvodes, 0, m.values);
}

bool Bdf::step(double stop, double longest) {
  Memory& m = *memory_;
  constexpr int most_unseen_steps = 100;
  CVodeSetStopTime(m.cvodes, stop - m.origin);
  CVodeSetMaxStep(m.cvodes, longest);
  std::ranges::fill(m.corrections, 0);
  const double before = m.time;
  for (int count = 0; count < most_unseen_steps && m.time == before; ++count) {
    const int status = CVode(m.cvodes, stop - m.origin, m.values, &m.elapsed, CV_ONE_STEP);
    if (m.failure) std::rethrow_exception(m.failure);
    if (status < 0) return false;
    m.time = status == CV_TSTOP_RETURN ? stop : m.origin + m.elapsed;
  }
  return m.time != before;
}

double Bdf::time() const { return memory_->time; }

std::span<const double> Bdf::values() const { return elements(memory_->values); }

int Bdf::order() const {
  int last = 0;
  CVodeGetLastOrder(memory_->cvodes, &last);
  return last;
}

std::span<const double> Bdf::derivative(double time, int count) {
  const Memory& m = *memory_;
  double length = 0;
  CVodeGetLastStep(m.cvodes, &length);
  const double back = std::clamp(m.time - time, std::min(length, 0.0), std::max(length, 0.0));
  CVodeGetDky(m.cvodes, m.elapsed - back, count, m.scratch);
  return elements(m.scratch);
}

std::span<const double> Bdf::errors() {
  CVodeGetEstLocalErrors(memory_->cvodes, memory_->scratch);
  return elements(memory_->scratch);
}

std::span<const double> Bdf::corrections() const { return memory_->corrections; }

void Bdf::damp(std::span<double> values) const { memory_->newton.solve(values.data()); }

}  // namespace credence::detail
