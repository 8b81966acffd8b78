#include "search/heuristics.hpp"

#include <cmath>

namespace pmle::search {
namespace {

/// The share of a run that is enough to learn the size of the entries.
constexpr double kPilot = 0.125;
/// So many tabu moves cost about as much as one step of a bifurcation.
constexpr double kExchanges = 8;

}  // namespace

Heuristics::Heuristics(const SiteScales& scales, const Budget& budget, const Options& options,
                       Monitor& monitor)
    : hamiltonian_(scales.hamiltonian),
      scales_(scales),
      budget_(budget),
      monitor_(monitor),
      size_(hamiltonian_.terms.windows[kCount]),
      threads_(options.threads),
      time_limit_(options.time_limit),
      reading_time_(monitor.elapsed_seconds()),
      // Finishing a run takes less time than reading the matrix did.
      deadline_((hamiltonian_.space.interval ? 0.8 : 0.95) * time_limit_ - reading_time_) {}

/// Runs the dynamics for a fraction of the planned steps.
template <class Dynamics>
void Heuristics::follow(double fraction, const Dynamics& dynamics) {
  // Under a time limit, several kinds of run each get a share, rather than the first all of it.
  const double turns = std::ceil(clip(budget_.runs, 1, 8) / static_cast<double>(threads_));
  const double share = std::max(time_limit_ * std::min(fraction, 1.0) / turns, 10 * reading_time_);
  const double deadline = std::min(deadline_, monitor_.elapsed_seconds() + share);
  const auto steps = std::max<std::int64_t>(std::llround(fraction * budget_.steps), 3);
  Schedule schedule(steps, hamiltonian_.n, deadline, monitor_);
  dynamics(schedule);
  if (schedule.truncated()) truncated_ = true;
}

void Heuristics::cool(Configuration& configuration, std::span<const double> values, double heat,
                      double fraction, Random& random) {
  follow(fraction, [&](Schedule& schedule) {
    anneal(scales_, values, heat, schedule, random, configuration);
  });
}

/// Zero and a few points of the space on each side of it. They reach to `stretch` times the
/// typical entry that x would have on a support of the allowed size.
std::vector<double> Heuristics::coarse_grid(std::span<const double> x, int points,
                                            double stretch) const {
  const Totals totals = hamiltonian_.totals(x);
  const double support = std::min(size_.high, totals[kCount]);
  const double reach = support > 0 ? stretch * std::sqrt(totals[kNorm] / support) + 1e-9 : 1;
  std::vector<double> values = {0};
  for (const double end : {hamiltonian_.space.nearest(-reach), hamiltonian_.space.nearest(reach)}) {
    for (int point = 1; end != 0 && point <= points; ++point)
      values.push_back(end * point / points);
  }
  std::ranges::sort(values);
  return values.size() > 1 ? values : hamiltonian_.space.values;
}

/// A few values can end in a jump to some far beyond a typical entry. Their stiffness would
/// freeze the others, so most runs leave them to the local search.
std::vector<double> Heuristics::usable_values(int index) const {
  constexpr double kJump = 2.5;
  std::vector<double> values = hamiltonian_.space.values;
  if (index % 3 == 2) return values;
  const double support = clip<double>(size_.high, 1, hamiltonian_.n);
  const double far =
      (index % 3 == 0 ? 3 : 12) * scales_.amplitude * std::sqrt(hamiltonian_.n / support);
  std::ranges::sort(values, {}, [](double value) { return std::abs(value); });
  const auto last =
      std::adjacent_find(values.begin() + 1, values.end(), [&](double kept, double next) {
        return std::abs(next) > std::max(far, kJump * std::abs(kept));
      });
  if (last != values.end()) values.erase(last + 1, values.end());
  std::ranges::sort(values);
  return values;
}

BifurcationParameters Heuristics::parameters_of(std::size_t choices, int index,
                                                Random& random) const {
  const bool long_run = budget_.steps >= std::min(2500, 4 * hamiltonian_.n);
  const bool undamped = long_run ? index > 0 && index % 4 != 2 : index % 8 == 7;
  const Tuning& tuning = scales_.tuning;
  if (choices == 2 && undamped) return tuning.undamped;
  BifurcationParameters parameters =
      choices == 2  ? (hamiltonian_.couplings->sparse() ? tuning.sparse : tuning.damped)
      : choices > 0 ? tuning.multi_level
                    : tuning.continuous;
  // Sites tied by a huge bond flicker together, and only that flicker lets them turn.
  if (hamiltonian_.couplings->wide()) parameters.damping *= 0.6;
  // A strong first spring leaves only the top eigenvectors, so such runs all end much alike.
  if (index > 0) parameters.first_spring *= 1 - (choices > 0 ? 0.35 : 0.8) * random.uniform();
  return parameters;
}

bool Heuristics::small(double support) const {
  return support < clip(24.0, hamiltonian_.n / 8.0, hamiltonian_.n / 3.0);
}

bool Heuristics::suits_tabu(double support) const {
  return small(support) && support < std::max(kExchanges * budget_.steps, 1e3);
}

std::optional<Configuration> Heuristics::bifurcated(std::span<const double> values, double fraction,
                                                    int index, Random& random) {
  std::optional<Configuration> configuration;
  const BifurcationParameters parameters = parameters_of(values.size(), index, random);
  follow(fraction * parameters.length, [&](Schedule& schedule) {
    configuration = bifurcate(scales_, values, parameters, schedule, random);
  });
  return configuration;
}

/// Annealing on a few points is rougher than bifurcation, but steadier under windows and sizes.
Configuration Heuristics::interval_run(int index, Random& random) {
  // Far from both ends there is only one valley.
  const bool open =
      3 * scales_.amplitude < std::min(-hamiltonian_.space.low(), hamiltonian_.space.high());
  const bool anneals = size_.bounded() || (index % 4 == 1 && !open);
  Configuration configuration =
      bifurcated({}, anneals ? kPilot : 1, index, random).value_or(at_zero());
  if (!anneals) return configuration;
  if (!size_.bounded()) configuration.multipliers = {};
  cool(configuration, coarse_grid(configuration.x, 3, 3), 1, size_.bounded() ? 0.75 : 0.4, random);
  configuration.coarse = true;
  return configuration;
}

Configuration Heuristics::dynamics_run(int index, Random& random) {
  if (hamiltonian_.space.interval) return interval_run(index, random);
  const std::vector<double> values = usable_values(index);
  const double choices = static_cast<double>(values.size());
  std::optional<Configuration> configuration;
  if (choices <= Hamiltonian::kFewValues) {
    // Among several non-zero values, the layers can miscount the support.
    const bool lopsided =
        size_.bounded() && (small(size_.high) || small(hamiltonian_.n - size_.high));
    const bool anneals =
        size_.bounded() && choices > 3
            ? index % 2 == 0
            : index % 4 == (hamiltonian_.couplings->sparse() && choices == 2 ? 2 : 1);
    // More layers make a step dearer, but the landscape smoother.
    const double fraction = std::min(1.0, 2.5 / (choices - 1));
    if (!anneals && !lopsided) configuration = bifurcated(values, fraction, index, random);
  } else if (!size_.bounded() && !hamiltonian_.space.penalised()) {
    configuration = bifurcated({}, 0.6, index, random);
    // A short anneal mends the rounding.
    if (configuration)
      cool(*configuration, values, choices < 16 ? 0.3 : 0.05, 1.3 / choices, random);
  }
  if (configuration) return *std::move(configuration);
  Configuration melted = {std::vector<double>(hamiltonian_.n)};
  for (double& entry : melted.x) entry = values[random.below(values.size())];
  // With more values, more moves are taken and a sweep costs more.
  const double fraction = hamiltonian_.terms.constrained() ? 0.5 : std::min(0.5, 1.5 / choices);
  cool(melted, values, 1, small(size_.high) ? 1 : fraction, random);
  return melted;
}

Configuration Heuristics::continued_run(Configuration start, Random& random) {
  const std::vector<double>& values = hamiltonian_.space.values;
  std::optional<Configuration> end;
  follow(1, [&](Schedule& schedule) {
    end = bifurcate(scales_, values, scales_.tuning.loosened, schedule, random, start.x);
  });
  if (end) return *std::move(end);
  cool(start, values, 0.7, 0.5, random);
  return start;
}

Configuration Heuristics::tabu_run(std::span<const double> pilot, int index, Random& random) {
  const bool whole =
      hamiltonian_.few_valued() && (index % 4 < 2 || hamiltonian_.space.values.size() <= 3);
  const std::vector<double> values =
      whole ? hamiltonian_.space.values : coarse_grid(pilot, 1, 0.7 + 1.3 * random.uniform());
  Configuration configuration;
  // The best small supports of a dense matrix share few sites, so only more moves find them.
  const bool scattered = size_.bounded() && !hamiltonian_.couplings->sparse() && budget_.thorough;
  follow(scattered ? 4 * kExchanges : kExchanges, [&](Schedule& schedule) {
    configuration.x = tabu_search(scales_, values, schedule, random);
  });
  return configuration;
}

Configuration Heuristics::pilot_run(int index, Random& random) {
  if (hamiltonian_.few_valued()) return at_zero();
  return bifurcated({}, kPilot, index, random).value_or(at_zero());
}

bool Heuristics::has_time() {
  if (monitor_.elapsed_seconds() < deadline_) return true;
  truncated_ = true;
  return false;
}

}  // namespace pmle::search
