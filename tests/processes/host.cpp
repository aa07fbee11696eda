// Host programs that use the library in unusual states. Each scenario needs a process of its own.
// Usage: host SCENARIO
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cmath>
#include <credence/credence.hpp>
#include <fstream>
#include <iostream>
#include <map>
#include <regex>
#include <thread>

using namespace credence;

namespace {

constexpr int skipped = 77;
std::atomic<std::size_t> allocated_bytes = 0;

void expect(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "FAILED: " << what << '\n';
  std::_Exit(1);
}

bool equal(const Tensor& a, const Tensor& b) {
  return all(a == b || (isnan(a) && isnan(b))).item<bool>();
}

void schools(Model& m) {
  const Tensor y = tensor({28., 8., -3., 7., -1., 1., 18., 12.});
  const Tensor mu = m.sample("mu", Normal(0, 5));
  const Tensor tau = m.sample("tau", HalfCauchy(5));
  const Tensor z = m.sample("z", Normal(0, 1), y.shape());
  m.observe("y", Normal(mu + tau * z, tensor({15., 10., 16., 11., 9., 11., 10., 18.})), y);
}

Fit fit_schools() { return nuts(schools, {.chains = 2, .warmup = 100, .draws = 100}); }

// Four observations of 2 make the rate a Gamma(9, 5).
void expect_right_posterior() {
  const auto model = [](Model& m) {
    m.observe("y", Poisson(m.sample("rate", Gamma(1, 1))), full({4}, 2));
  };
  const SummaryRow rate = nuts(model, {.chains = 2, .warmup = 200, .draws = 300}).summary()["rate"];
  expect(std::abs(rate.mean - 1.8) < 4 * rate.mcse, "the posterior mean");
}

// Something from each part, on paths that meet infinities, NaN and subnormal numbers.
std::vector<Tensor> tour() {
  const Fit fit = fit_schools();
  const Tensor x = random_normal(Key(1), {400, 400});
  const Tensor edges = tensor({0., -1., 1e308, 1e-308});
  const auto awkward = [](const Tensor& v) { return log(v) + (1 / v) + (v * v); };
  const Tensor sorted = sort(x[0]);
  return {fit["mu"],
          fit.summary()["tau"].mcse,
          rhat(ones({2, 10})),
          loo(schools, fit).pareto_k,
          laplace(schools, {.draws = 50})["mu"],
          pathfinder(schools, {.draws = 50, .draws_per_path = 50})["mu"],
          smc(schools, {.chains = 2, .particles = 100})["mu"],
          awkward(edges),
          edges / 1000,
          function(awkward)(edges),
          function([](const Tensor& v) { return sum(exp(400 * v)); })(x),
          matmul(x * 1e200, x * 1e200),
          solve(x, x)[0],
          Gamma(0.5, 1).cdf(abs(edges)),
          kl_divergence(Normal(0, 1), Normal(1, 2)),
          check_gradient(awkward, tensor({1e-3, 2.})).max_error,
          stats::spearman(sorted, sorted).p_value,
          stats::fisher_exact(tensor({{5, 0}, {0, 5}})).p_value};
}

void expect_tour(const std::vector<Tensor>& wanted) {
  const std::vector<Tensor> got = tour();
  for (std::size_t i = 0; i < got.size(); ++i) {
    expect(equal(got[i], wanted[i]), "result " + std::to_string(i) + " of the tour");
  }
}

void traps() {
  constexpr int all_traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW;
  feenableexcept(all_traps);
  const std::vector<Tensor> trapped = tour();
  expect(fedisableexcept(all_traps) == all_traps, "the traps are still on");
  expect_tour(trapped);
}

void rounding() {
  std::fesetround(FE_UPWARD);
  const Tensor upward = fit_schools()["mu"];
  expect(std::fegetround() == FE_UPWARD, "the mode is still set");
  std::fesetround(FE_TONEAREST);
  expect(equal(upward, fit_schools()["mu"]), "the draws");
}

struct Farewell {
  std::vector<Tensor> wanted;

  Farewell() = default;
  Farewell(const Farewell&) = delete;
  Farewell& operator=(const Farewell&) = delete;
  ~Farewell() {
    expect_tour(wanted);
    expect_right_posterior();  // a program that has not been compiled before
  }
};

void exiting() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet
  mallopt(M_PERTURB, 0xA5);  // so that any use of freed memory shows
  std::atexit(expect_right_posterior);
  static Farewell farewell;
  farewell.wanted = tour();
}

void thread_exit() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet
  mallopt(M_PERTURB, 0xA5);
  std::jthread([] {
    thread_local Farewell farewell;
    farewell.wanted = tour();
  }).join();
}

void no_executable_memory() {
  const auto statement = [](std::uint16_t code, std::uint32_t value, std::uint8_t if_false = 0) {
    return sock_filter{code, 0, if_false, value};
  };
  std::array filter{statement(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                    statement(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 3),
                    statement(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args) + 16),
                    statement(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 1),
                    statement(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                    statement(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program{filter.size(), filter.data()};
  if (!has_native_backend() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    std::_Exit(skipped);
  }
  int notices = 0;
  set_log_sink([&](LogKind, std::string_view text) {
    notices += text.find("executable memory") != std::string_view::npos ? 1 : 0;
  });
  expect_right_posterior();
  const auto twice = function([](const Tensor& x) { return 2 * x; }, {.backend = Backend::native});
  expect(twice(tensor({1.5})).item<double>() == 3, "the function's result");
  set_log_sink({});
  expect(notices == 1, "one notice");
}

// It also runs with an OpenMP build of OpenBLAS, whose count of threads is the host's own.
void other_blas() {
  const auto find = [](const char* openmp, const char* own) {
    void* found = dlsym(RTLD_DEFAULT, openmp);
    return found != nullptr ? found : dlsym(RTLD_DEFAULT, own);
  };
  const auto get =
      reinterpret_cast<int (*)()>(find("omp_get_max_threads", "openblas_get_num_threads"));
  const auto set =
      reinterpret_cast<void (*)(int)>(find("omp_set_num_threads", "openblas_set_num_threads"));
  const Tensor a = random_normal(Key(1), {211, 1501});
  const Tensor b = random_normal(Key(2), {1501, 101});
  set(1);
  const Tensor alone = matmul(a, b);
  set(3);
  expect(equal(matmul(a, b), alone), "the product on the host's threads");
  expect(get() == 3, "the host's count of threads");
  std::jthread([&] { expect(equal(matmul(a, b), alone), "the product on another thread"); }).join();
  const Tensor column = transpose(b)[0];
  expect(max(abs(matmul(a, column) - sum(a * column, -1))).item<double>() < 1e-11, "the product");
}

void leave_room(rlim_t bytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit cap{};
  getrlimit(RLIMIT_AS, &cap);
  cap.rlim_cur = (pages * sysconf(_SC_PAGESIZE)) + bytes;
  expect(setrlimit(RLIMIT_AS, &cap) == 0, "the cap");
}

void expect_no_room(const std::string& size, const std::function<void()>& request) {
  try {
    request();
  } catch (const ValueError& error) {
    const std::regex wanted("Out of memory: cannot allocate " + size);
    return expect(std::regex_search(error.what(), wanted), error.what());
  }
  expect(false, "an error for " + size);
}

void memory_cap() {
  const CompiledModel model = compile(schools);
  const Tensor x = ones({300, 300});
  const Tensor large = eye(3000);
  const Tensor vector = ones({3000});
  leave_room(60'000'000);
  expect_no_room(".* work space of a matrix product", [&] { matmul(large, vector); });
  expect_no_room("72000000 bytes", [&] { slogdet(large); });  // in Eigen
  leave_room(1'000'000'000);
  expect(matmul(large, vector)[0].item<double>() == 1, "the product, once there is room");
  expect(matmul(x, x)[0][0].item<double>() == 300, "a product of matrices");
  expect_no_room("80000000000 bytes", [] { matmul(ones({100'000, 2}), ones({2, 100'000})); });
  expect_no_room("16000000000 bytes", [] { random_normal(Key(1), {2'000'000'000}); });
  expect_no_room("[0-9]{11} bytes", [] { Key(1).split(2'000'000'000); });
  expect_no_room(".* parts of unstack", [] { unstack(zeros({20'000'000})); });

  constexpr int many = 2'000'000'000;
  expect_no_room(".* 8000000000 draws of nuts", [&] { nuts(model, {.draws = many}); });
  expect_no_room(".* draws of hmc", [&] { hmc(model, {.chains = many}); });
  expect_no_room(".* draws of resume", [&] { resume(model, fit_schools(), {.draws = many}); });
  expect_no_room(".* draws of advi", [&] { advi(model, {.draws = many}); });
  expect_no_room(".* draws of laplace", [&] { laplace(model, {.draws = many}); });
  expect_no_room(".* draws of pathfinder", [&] { pathfinder(model, {.draws_per_path = many}); });
  expect_no_room(".* draws of smc", [&] { smc(model, {.particles = many}); });
  expect_no_room(".* draws of flow_vi", [&] { flow_vi(model, {.draws = many}); });
  expect_no_room("[0-9]{11,} bytes",
                 [] { prior_predictive(schools, Key(1), {}, {.draws = many}); });
  const auto wide = [](Model& m) {
    m.record("copies", m.sample("x", Normal(0, 1)) * ones({100'000}));
  };
  expect_no_room(".* 4000 draws of nuts", [&] { nuts(wide); });
  expect_right_posterior();
  try {
    Strategy::mirrored(1000).run([] { cross_replica_sum(Tensor(1.0)); });
    expect(false, "an error for the stacks of 1000 threads");
  } catch (const ValueError& error) {
    expect(std::regex_search(error.what(), std::regex("start a thread|Out of memory")),
           error.what());
  }
}

// The bytes that `job` allocates are a measure of its work that no other process disturbs.
void expect_linear(const std::string& name,
                   const std::function<std::function<void()>(int)>& prepare) {
  const auto bytes_at = [&](int scale) {
    const std::function<void()> job = prepare(scale);
    const std::size_t before = allocated_bytes;
    job();
    return static_cast<double>(allocated_bytes - before);
  };
  const double ratio = bytes_at(10) / bytes_at(1);
  expect(ratio > 2 && ratio < 16, name + " grows by " + std::to_string(ratio));
}

void growth() {
  expect_linear("Categorical", [](int scale) {
    return [n = 1000 * scale] { Categorical::from_logits(zeros({n})).sample(Key(1), {n}); };
  });
  expect_linear("bind", [](int scale) {
    const TensorMap data{{"y", arange(100 * scale) * 0.5}};
    const auto model = [](Model& m, const TensorMap& d) {
      double total = 0;
      for (std::int64_t i = 0; i < d["y"].size(); ++i) total += d["y"][i].item<double>();
      m.sample("x", Normal(total, 1));
    };
    return [data, compiled = compile(model, data)] { compiled.bind(data); };
  });

  const Fit fit = Fit::from_draws({{"slope", random_normal(Key(1), {2, 200}) / 100}});
  const auto peak_after = [&](std::int64_t rows) {
    const auto model = [](Model& m, const TensorMap& d) {
      m.observe("y", Normal(m.sample("slope", Normal(0, 1)) * d["x"], 1), d["x"]);
    };
    loo(model, fit, {{"x", random_normal(Key(2), {rows})}}, {.r_eff = 1});
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
  };
  const auto small = peak_after(6'000);
  // All the likelihoods together take 192 MB.
  expect(peak_after(60'000) - small < 40'000'000, "the memory of loo");
}

}  // namespace

// A BLAS that comes before the library's, as GSL's does when a program names it first.
extern "C" void cblas_dgemm() { expect(false, "the host's gemm is left alone"); }
extern "C" void cblas_dgemv() { expect(false, "the host's gemv is left alone"); }

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void* operator new(std::size_t bytes) {
  allocated_bytes += bytes;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  allocated_bytes += bytes;
  if (void* memory = memalign(static_cast<std::size_t>(alignment), bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
constexpr bool has_own_allocator = true;
#else
constexpr bool has_own_allocator = false;
#endif

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> scenarios{{"traps", traps},
                                                    {"rounding", rounding},
                                                    {"exit", exiting},
                                                    {"thread_exit", thread_exit},
                                                    {"no_executable_memory", no_executable_memory},
                                                    {"other_blas", other_blas},
                                                    {"memory_cap", memory_cap},
                                                    {"growth", growth}};
  const auto scenario = scenarios.at(argc > 1 ? argv[1] : "");
  if (!has_own_allocator && (scenario == memory_cap || scenario == growth)) return skipped;
  scenario();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
