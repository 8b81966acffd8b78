#include "tensor/posterior.hpp"

#include "tensor/search.hpp"

namespace pmle::tensor {

double mass_rate(const Problem& problem, double amplitude) {
  // At this rate one unit already rules a choice out, and the cap keeps 0 * rate finite.
  constexpr double kDecisive = 1e3;
  return std::min(amplitude * problem.unit(), kDecisive);
}

std::vector<double> support_inclusion(const Weights& weights, const Problem& problem,
                                      std::vector<double> chosen, Monitor& monitor) {
  if (!problem.complemented()) return chosen;
  std::vector<double> inclusion(weights.subsets.size());
  inclusion[0] = 1;
  for (int t = 1; t <= weights.subsets.order(); ++t) {
    const auto layer = weights.subsets.layer(inclusion, t);
    // The chance that a set is avoided, by inclusion and exclusion.
    weights.subsets.for_each_run(t, monitor, [&](SetView rest, Index first, int length) {
      if (length == 0) return;
      const auto run = layer.subspan(first, length);
      double common = 0;
      problem.subsets().for_each_within(
          rest, [&](Index part, int size) { common += parity(size) * chosen[part]; });
      problem.subsets().for_each_run_within(rest, [&](Index part, int size) {
        for (int v = 0; v < length; ++v) run[v] += parity(size) * chosen[part + v];
      });
      for (double& chance : run) chance = std::clamp(common + chance, 0.0, 1.0);
    });
  }
  return inclusion;
}

Posterior posterior(const Weights& weights, double amplitude, int threads, Monitor& monitor) {
  // Masses are taken relative to one support's. Any will do, unless the weights span a vast range.
  const double margin = kNegligibleLogMass / (amplitude * weights.height);
  Problem problem(weights, monitor);
  Set support = consecutive(0, weights.k);
  const auto score = [&] { return problem.score(problem.translate(support)); };
  if (problem.is_coarse_for(problem.floor_for(0, margin)) ||
      !Enumerator::accepts(mass_rate(problem, amplitude), score())) {
    Maximum best = maximize(weights, {.threads = threads}, monitor, margin);
    problem = std::move(best.problem);
    support = std::move(best.support);
  }
  ChoiceLaw law =
      Enumerator(problem).law(problem, mass_rate(problem, amplitude), score(), threads, monitor);
  return {.inclusion = support_inclusion(weights, problem, std::move(law.inclusion), monitor),
          .largest = law.largest,
          .log_sum = law.log_sum + amplitude * weights.height * weights.total(support)};
}

}  // namespace pmle::tensor
