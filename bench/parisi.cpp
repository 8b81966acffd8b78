// Times the Parisi engine: one expansion of the functional, the process, and whole solves.
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "parisi/functional.hpp"
#include "parisi/process.hpp"
#include "parisi/solve.hpp"
#include "timing.hpp"

namespace {
using namespace pmle::bench;
using namespace pmle::parisi;
using pmle::Monitor;

/// Maximum likelihood, with b1 = b2 = b3 = b.
Model matched(double b, Space space, Law signal, double inverse_temperature = kInfinity) {
  return {.rows = {{{std::move(space), std::move(signal), true}}},
          .b1 = b,
          .b2 = b,
          .b3 = b,
          .inverse_temperature = inverse_temperature};
}

Law evenly(int count) {
  Law law;
  for (int i = 0; i < count; ++i) {
    law.atoms.push_back(static_cast<double>(2 * i + 1 - count) / (count - 1));
    law.weights.push_back(1.0 / count);
  }
  return law;
}

void run() {
  print_header();
  const Space spins{{-1, 1}};
  const Space ternary{{-1, 0, 1}};
  const Space box{{-1, 1}, true};
  const Model noise{.rows = {{{spins, evenly(2), true}}}, .b1 = 1};
  const Problem scaled{noise.rows, noise.covariance, 0, {}, {}, {}};
  for (const int steps : {1, 4, 16}) {
    Monitor silent;
    Functional functional(scaled, silent);
    const Point point{
        .path = {std::vector(steps + 1, 1.0 / (steps + 1)), std::vector(steps, 2.0 / steps)}};
    report("value, gradient and Hessian at " + std::to_string(steps) + " steps",
           [&](Monitor&) { return functional.expand(point, 26).value; });
  }
  const Process process{ternary, kInfinity, -0.5, {{0.6, 0}, {0.3, 1.5}, {0.1, 4}}};
  for (const int count : {10, 10'000}) {
    const Law fields = evenly(count);
    const std::string from = " from " + std::to_string(count) + " fields";
    report("phi" + from, [&](Monitor&) { return phi_at(process, fields.atoms)[0]; });
    report("field law" + from, [&](Monitor&) { return field_law(process, fields, 2).fields[0]; });
    report("ending law" + from,
           [&](Monitor&) { return ending_law(process, fields.atoms, std::vector{-0.5, 0.5})[0]; });
  }
  const auto solved = [](const std::string& name, const Model& model, double tolerance = 1e-7) {
    report(name,
           [&](Monitor& monitor) { return solve(model, {tolerance}, monitor).maxima[0].value(); });
  };
  solved("SK", noise);
  solved("SK to 1e-10", noise, 1e-10);
  solved("+-1 at snr 1.5", matched(2.25, spins, evenly(2)));
  solved("+-1 at snr 1.5 and L = 10", matched(2.25, spins, evenly(2), 10));
  solved("{-1,0,1}", matched(10, ternary, {{-1, 0, 1}, {0.2, 0.6, 0.2}}));
  solved("{-1,0,1} past a jump", matched(460, ternary, {{-1, 0, 1}, {0.02, 0.96, 0.02}}));
  solved("33 values", matched(20, {evenly(33).atoms}, evenly(33)));
  solved("interval, 10,000 atoms", matched(20, box, evenly(10'000)));
  solved("interval at L = 100", matched(0.5, box, evenly(2), 100));
}

}  // namespace

int main() try { run(); } catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
