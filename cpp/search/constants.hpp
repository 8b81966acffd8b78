#pragma once
#include <array>
#include <cmath>

namespace pmle::search {

/// The constants of a bifurcation, in units of the norm of a site's row.
struct BifurcationParameters {
  double length = 1;  // as a share of the planned steps
  double first_step, last_step;
  double inertia = 1;
  double damping = 0;  // the weight of the force's last change, which calms only the fast modes
  double first_spring, last_spring = 0;
  double hardening = 0;  // what the spring gains at the ends; it grows as the distance squared
  double fading = 1;     // the spring's excess falls as this power of a smooth step
  double margin = 0;     // how far the walls stand beyond the ends, as a share of the spread
  double scatter = 1;    // the width of the first positions, likewise
  /// How many positions the forces tell apart, from one value to the next. With an odd number,
  /// a strong spring can bring every particle to the middle one, where all forces vanish for good.
  int levels = 6;

  /// Both take the share of the run that is left.
  [[nodiscard]] double step(double left) const {
    return last_step + (first_step - last_step) * std::pow(left, 1.6);
  }
  [[nodiscard]] double spring(double left) const {
    const double smooth_step = left * left * (3 - 2 * left);
    return last_spring + (first_spring - last_spring) * std::pow(smooth_step, fading);
  }
};

/// The constants of the replicas' update, which replicas.hpp gives. Each moves from its first value
/// to its last over a run.
struct ReplicaParameters {
  struct Ramp {
    double first, last;
    double power = 1;  // of the share of the run that is left

    [[nodiscard]] double at(double left) const {
      return last + (first - last) * (power == 1 ? left : std::pow(left, power));
    }
  };
  Ramp gain, spring, inertia, noise, wall;
};

/// The search's fitted constants. They give the best value for the time spent, and
/// `bench_search_native tune` fits them again.
struct Tuning {
  /// The quickest way to a good state. The slow modes, which decide the valley, gain speed, while
  /// the fast ones, which would only make sites flicker, lose it.
  BifurcationParameters damped = {.length = 0.7,
                                  .first_step = 0.13,
                                  .last_step = 0.86,
                                  .inertia = 1.02,
                                  .damping = 0.305,
                                  .first_spring = 1.9,
                                  .last_spring = 0.13,
                                  .hardening = 0.19,
                                  .fading = 1.11,
                                  .scatter = 0.75};
  /// The same on a sparse matrix.
  BifurcationParameters sparse = {.length = 0.88,
                                  .first_step = 0.105,
                                  .last_step = 1.14,
                                  .inertia = 0.995,
                                  .damping = 0.214,
                                  .first_spring = 1.84,
                                  .last_spring = 0.114,
                                  .hardening = 0.195,
                                  .fading = 0.69,
                                  .scatter = 0.61};
  /// Undamped and noisy: slower, but it does not end in the same valley every time.
  BifurcationParameters undamped = {
      .first_step = 0.65, .last_step = 0.65, .first_spring = 1.7, .levels = 2};
  /// The same from a good state, with a spring that loosens it and yet leaves most of its valley.
  BifurcationParameters loosened = {.first_step = 0.75,
                                    .last_step = 0.75,
                                    .first_spring = 1.15,
                                    .last_spring = 0.15,
                                    .scatter = 0.5,
                                    .levels = 2};
  /// For a few values, whose particles share a site and push on each other.
  BifurcationParameters multi_level = {.length = 0.7,
                                       .first_step = 0.2,
                                       .last_step = 0.6,
                                       .inertia = 1.01,
                                       .damping = 0.45,
                                       .first_spring = 2.2,
                                       .last_spring = 0.25,
                                       .scatter = 1.3};
  /// For many values, where the state need not end on the walls.
  BifurcationParameters continuous = {.first_step = 0.33,
                                      .last_step = 0.5,
                                      .inertia = 1.01,
                                      .damping = 0.22,
                                      .first_spring = 1.72,
                                      .fading = 1.6,
                                      .margin = 0.14};
  /// For runs of replicas with 20, 200 and 2000 steps. Others lie between, by the logarithm.
  /// A short run only descends, and a long one gains from inertia and noise.
  std::array<ReplicaParameters, 3> replicas = {{
      {{1.175, 3.29, 0.3}, {1.17, 0.88, 0.77}, {0, 0.1}, {0.097, 0.026}, {0.48, -0.61}},
      {{1.7, 3.22, 0.7}, {1.47, 0.07, 0.3}, {0.12, 0.56}, {0.173, 0.15}, {-0.11, -0.56}},
      {{1.81, 4.15, 0.5}, {1.14, -0.04, 0.76}, {0.7, 1}, {0.154, 0.354}, {-0.41, -0.29}},
  }};
  /// The further noise of the noisiest replica, where they vary.
  ReplicaParameters::Ramp unrest = {1.8, 0.4};
  /// A row's force is divided by its norm, and by this power of its degree over the mean degree.
  double hub_power = 0.28;
  /// Renormalisation merges sites until at most this share is left.
  double shrinkage = 0.7;
  /// Annealing's first and last temperatures, over (row norm) (spread of x) (size of a move).
  double hot = 0.37;
  double cold = 0.09;
  /// The share of the default effort that finds the groups of a large planted graph from snr 3.
  /// It is not tuned with the rest: `bench/graphs.py` shows its time and accuracy.
  double graph_effort = 0.035;
};

// `python bench/calibration.py constants` fits these two, which belong to a fit's check.

/// To order 1 / N, the top eigenvalue of noise has its Tracy-Widom law about 2 - kEdgeShift / N,
/// plus the variance of the row variances.
constexpr double kEdgeShift = 3.5;

/// Correlated entries and the error in the signal's law widen the cosine's posterior by
/// kWidening / (1 - snr^-2). It is enough for 95% intervals to cover 90% in every calibrated case.
constexpr double kWidening = 1.1;

}  // namespace pmle::search
