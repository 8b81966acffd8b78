// Fits the search's constants by a random walk that keeps only improvements.
#pragma once
#include <cstdio>
#include <ctime>
#include <functional>
#include <string>

#include "search_problems.hpp"

namespace pmle::bench {

struct Constants {
  const char* name;
  std::vector<std::pair<const char*, double*>> values;
  std::vector<search::Objective> objectives;  // on which they act
  double effort;
  int runs;  // enough to reach the kind of run that uses them
};

inline std::vector<std::pair<const char*, double*>> fields_of(search::BifurcationParameters& p) {
  return {{"length", &p.length},           {"first_step", &p.first_step},
          {"last_step", &p.last_step},     {"inertia", &p.inertia},
          {"damping", &p.damping},         {"first_spring", &p.first_spring},
          {"last_spring", &p.last_spring}, {"hardening", &p.hardening},
          {"fading", &p.fading},           {"margin", &p.margin},
          {"scatter", &p.scatter}};
}

inline std::vector<std::pair<const char*, double*>> fields_of(search::ReplicaParameters& p) {
  std::vector<std::pair<const char*, double*>> fields;
  for (const auto& [name, course] : {std::pair("gain", &p.gain),
                                     {"spring", &p.spring},
                                     {"inertia", &p.inertia},
                                     {"noise", &p.noise},
                                     {"wall", &p.wall}}) {
    fields.insert(fields.end(),
                  {{name, &course->first}, {"last", &course->last}, {"power", &course->power}});
  }
  return fields;
}

/// The mean logarithm of a run's value, less a charge on the logarithm of the time.
inline double merit(const Constants& constants, search::Options options) {
  constexpr double kCharge = 0.004;  // about what longer runs gain
  constexpr int kSeeds = 3;
  options.effort = constants.effort;
  options.restarts = constants.runs;
  double sum = 0;
  for (const search::Objective& objective : constants.objectives) {
    const std::clock_t start = std::clock();
    double value = 0;
    for (options.seed = 0; options.seed < kSeeds; ++options.seed) {
      Monitor monitor;
      value += search::maximize(objective, options, monitor).restart_values[constants.runs - 1];
    }
    sum += std::log(value) - kCharge * std::log(static_cast<double>(std::clock() - start));
  }
  return sum / static_cast<double>(constants.objectives.size());
}

inline void tune(const std::string& only, int rounds) {
  constexpr int kSites = 1000;
  const std::vector<double> first = goe(kSites, 1), second = goe(kSites, 2);
  const auto dense = [&](const search::Space& space) {
    std::vector<search::Objective> both = {objective_of(first, kSites),
                                           objective_of(second, kSites)};
    for (search::Objective& objective : both) {
      objective.space = space;
      objective.quartic = space.one_modulus() ? 0 : 1.0 / kSites;
    }
    return both;
  };
  const RandomGraph thin(20000, 5, 0.55), thick(10000, 20, 0.28), noise(5000, 6, 0);
  const std::vector<search::Objective> cuts = {noise.max_cut(), thick.max_cut()};
  search::Options options;
  options.final = false;
  search::Tuning& tuning = options.tuning;
  const std::vector<Constants> sets = {
      {"damped", fields_of(tuning.damped), dense({}), 0.03, 1},
      {"sparse",
       fields_of(tuning.sparse),
       {thin.modularity(), thick.modularity(), noise.modularity()},
       0.02,
       1},
      {"short_replicas", fields_of(tuning.replicas[0]), cuts, 0.0125, 1},
      {"medium_replicas", fields_of(tuning.replicas[1]), cuts, 0.125, 1},
      {"long_replicas", fields_of(tuning.replicas[2]), cuts, 15, 1},
      {"undamped", fields_of(tuning.undamped), dense({}), 0.2, 8},
      {"multi_level", fields_of(tuning.multi_level), dense({{-1, 0, 1}}), 0.03, 1},
      {"continuous", fields_of(tuning.continuous), dense({{-1, 1}, true}), 0.03, 1},
      {"annealing", {{"hot", &tuning.hot}, {"cold", &tuning.cold}}, dense({}), 0.1, 2}};
  Random random(0);
  for (const Constants& constants : sets) {
    if (!only.empty() && only != constants.name) continue;
    const double before = merit(constants, options);
    double best = before;
    for (int round = 0; round < rounds; ++round) {
      const search::Tuning kept = tuning;
      for (const auto& [name, value] : constants.values) {
        const double spread = name == std::string("inertia") ? 0.015 : 0.2;
        if (random.below(3) == 0) *value *= std::exp(spread * random.normal());
      }
      const double found = merit(constants, options);
      if (found <= best) tuning = kept;
      best = std::max(best, found);
    }
    std::printf("%s gains %.3f%%:", constants.name, 100 * (best - before));
    for (const auto& [name, value] : constants.values) std::printf(" .%s = %.3g,", name, *value);
    std::puts("");
  }
}

}  // namespace pmle::bench
