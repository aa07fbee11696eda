// A service that compiles its model once, refits it for each request on that request's thread, and
// can be shut down without losing draws.
#include <credence/credence.hpp>
#include <filesystem>
#include <future>
#include <iostream>

namespace cr = credence;

namespace {

void conversion_rates(cr::Model& m, const cr::TensorMap& data) {
  const cr::Tensor rate = m.sample("rate", cr::Beta(1, 1), {2});
  m.observe("sales", cr::Binomial(data["visits"], rate), data["sales"]);
  m.record("second_is_better", rate[1] > rate[0]);
}

class Service {
 public:
  Service()
      : model_(cr::compile(conversion_rates,
                           cr::parse_json(R"({"visits": [1, 1], "sales": [0, 0]})"))) {}

  /// Any thread may call these. Data of the same shapes compiles nothing.
  cr::Fit fit(const std::string& request, cr::NutsOptions options = {}) const {
    options.threads = 1;
    options.progress = false;
    options.stop = shutdown_.get_token();
    return cr::nuts(model_.bind(cr::parse_json(request)), options);
  }

  cr::Fit finish(const std::string& request, const cr::Fit& part) const {
    return cr::resume(model_.bind(cr::parse_json(request)), part, {.progress = false});
  }

  std::string answer(const std::string& request) const try {
    return "P(second is better) = " + cr::to_string(cr::mean(fit(request)["second_is_better"]));
  } catch (const cr::Error& error) {
    return std::string("refused: ") + error.what();
  }

  void shut_down() { shutdown_.request_stop(); }

 private:
  cr::CompiledModel model_;
  std::stop_source shutdown_;
};

}  // namespace

int main() try {
  const std::vector<std::string> requests{R"({"visits": [200, 210], "sales": [11, 22]})",
                                          R"({"visits": [950, 1020], "sales": [70, 61]})",
                                          R"({"visits": [10, 10], "sales": [3, 12]})"};
  Service service;
  std::vector<std::future<std::string>> answers;
  for (const std::string& request : requests) {
    answers.push_back(std::async(std::launch::async, &Service::answer, &service, request));
  }
  for (auto& answer : answers) std::cout << answer.get() << '\n';

  // A shutdown comes in the middle of a run, which is saved, and finished after a restart.
  const std::string path = "unfinished.safetensors";
  const auto interrupt = [&](const cr::Draw& draw) {
    if (draw.index == 300) service.shut_down();
  };
  service.fit(requests[0], {.on_draw = interrupt}).save(path);
  const cr::Fit part = cr::Fit::load(path);
  std::cout << "\nStopped at " << part.draws() << " draws, and then finished:\n"
            << Service().finish(requests[0], part).summary();
  std::filesystem::remove(path);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
