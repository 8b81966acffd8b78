#include "search/crossover.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pmle::search {
namespace {

struct Cluster {
  std::size_t first, last;  // its places in a list of sites
  double gain;
  double step;  // in the total that has a window
};

/// The least change that one site can make to a total.
double quantum_of(const Hamiltonian& hamiltonian, Total total) {
  const std::vector<double>& values = hamiltonian.space.values;
  double least = Range().high;
  for (std::size_t k = 1; k < values.size(); ++k) {
    const double step = std::abs(totals_change(values[k - 1], values[k], 1)[total]);
    if (step > 0) least = std::min(least, step);
  }
  return least;
}

/// The clusters of the largest total gain whose steps add up to a point of `room`. This is a
/// knapsack, solved by dynamic programming over the partial sums that lie within 32 quanta of 0.
std::vector<Cluster> best_subset(std::span<const Cluster> clusters, Range room, double quantum) {
  constexpr int kSums = 64, kZero = kSums / 2;
  const auto shift_of = [&](const Cluster& cluster) {
    return static_cast<int>(std::lround(clip<double>(cluster.step / quantum, -kSums, kSums)));
  };
  std::array<double, kSums> best;
  best.fill(Range().low);
  best[kZero] = 0;
  std::vector<std::uint64_t> taken(clusters.size());
  for (std::size_t k = 0; k < clusters.size(); ++k) {
    const std::array<double, kSums> before = best;
    const int shift = shift_of(clusters[k]);
    for (int sum = std::max(shift, 0); sum < kSums + std::min(shift, 0); ++sum) {
      const double with = before[sum - shift] + clusters[k].gain;
      taken[k] |= static_cast<std::uint64_t>(with > before[sum]) << sum;
      best[sum] = std::max(before[sum], with);
    }
  }
  int sum = kZero;
  for (int end = 0; end < kSums; ++end) {
    const double step = (end - kZero) * quantum;
    if (room.low <= step && step <= room.high && best[end] > best[sum]) sum = end;
  }
  std::vector<Cluster> chosen;
  for (std::size_t k = clusters.size(); k-- > 0;) {
    if ((taken[k] >> sum & 1) == 0) continue;
    chosen.push_back(clusters[k]);
    sum -= shift_of(clusters[k]);
  }
  return chosen;
}

}  // namespace

std::optional<Total> windowed_total(const Hamiltonian& hamiltonian) {
  for (const Total total : {kCount, kSum, kNorm, kOverlap}) {
    if (hamiltonian.terms.windows[total].bounded()) return total;
  }
  return std::nullopt;
}

double cross(State& state, std::span<const double> other) {
  const Hamiltonian& hamiltonian = state.hamiltonian();
  const std::optional<Total> total = windowed_total(hamiltonian);
  const std::vector<double> own = state.x();
  std::vector<int> sites;
  std::vector<char> listed(hamiltonian.n);
  const auto list = [&](int i) {
    if (own[i] != other[i] && std::exchange(listed[i], 1) == 0) sites.push_back(i);
  };
  const auto move = [&](const Cluster& cluster, std::span<const double> x) {
    double gain = 0;
    for (std::size_t k = cluster.first; k < cluster.last; ++k) {
      gain += state.consider(sites[k], x[sites[k]]).gain;
      state.move(sites[k], x[sites[k]]);
    }
    return gain;
  };

  double gained = 0;
  std::vector<Cluster> refused;
  for (int i = 0; i < hamiltonian.n; ++i) {
    const std::size_t first = sites.size();
    list(i);
    if (sites.size() == first) continue;
    for (std::size_t k = first; k < sites.size(); ++k)
      std::ranges::for_each(hamiltonian.couplings->neighbours(sites[k]), list);
    const Totals before = state.totals();
    Cluster cluster = {first, sites.size(), 0, 0};
    cluster.gain = move(cluster, other);
    if (cluster.gain >= 0 && state.violation() == 0) {
      gained += cluster.gain;
      continue;
    }
    if (total) {
      cluster.step = state.totals()[*total] - before[*total];
      refused.push_back(cluster);
    }
    move(cluster, own);
  }
  if (!total) return gained;

  const Range window = hamiltonian.terms.windows[*total];
  const double now = state.totals()[*total];
  const std::vector<Cluster> chosen =
      best_subset(refused, {window.low - now, window.high - now}, quantum_of(hamiltonian, *total));
  double gain = 0;
  for (const Cluster& cluster : chosen) gain += move(cluster, other);
  if (gain >= 0 && state.violation() == 0) return gained + gain;
  for (const Cluster& cluster : chosen) move(cluster, own);
  return gained;
}

}  // namespace pmle::search
