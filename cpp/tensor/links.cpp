#include "tensor/links.hpp"

#include <cmath>

namespace pmle::tensor {
namespace {

/// Calls visit(rank of rest, first, sums) for each run of the t-sets, as in Subsets::for_each_run.
/// A set's sum is its own weight, and what `shares` holds for each of its (t - 1)-sets.
template <class Visit>
void for_each_run_of_sums(const Problem& problem, int t, const Storage<double>& shares,
                          Monitor& monitor, const Visit& visit) {
  const Subsets& subsets = problem.subsets();
  const Index* own = subsets.layer(problem.weights(), t).data();
  std::vector<double> buffer(problem.p());
  double* sums = buffer.data();
  Index rest_rank = 0;
  subsets.for_each_run(t, monitor, [&](SetView rest, Index first, int length) {
    const Index rank = rest_rank++;
    if (length == 0) return;
    const double common = shares[rank];
    for (int v = 0; v < length; ++v) sums[v] = static_cast<double>(own[first + v]) + common;
    // Without rest[i], the sets of the run are again a run. It starts at this rank.
    Index without = rank;
    for (int i = 0; i < t - 1; ++i) {
      without -= subsets.binomial(rest[i], i + 1);
      const double* others = &shares[without];
      for (int v = 0; v < length; ++v) sums[v] += others[v];
      without += subsets.binomial(rest[i], i + 2);
    }
    visit(rank, first, std::span<const double>(sums, length));
  });
}

/// What each face passes on to each of its edges, by rank. None is above 0.
Storage<double> face_shares(const Problem& problem, Monitor& monitor) {
  Storage<double> shares(1);
  for (int t = 1; t < problem.order(); ++t) {
    Storage<double> next(problem.subsets().count(t));
    const double supersets = problem.k() - t;
    for_each_run_of_sums(problem, t, shares, monitor, [&](Index, Index first, auto sums) {
      for (Index v = 0; v < std::ssize(sums); ++v) next[first + v] = sums[v] / supersets;
    });
    shares = std::move(next);
  }
  return shares;
}

}  // namespace

Links::Links(const Problem& problem, Monitor& monitor)
    : problem_(problem), blocks_((problem.p() + kLanes - 1) / kLanes) {
  const int order = problem.order();
  const Storage<double> shares = face_shares(problem, monitor);
  const double lowest_edge = static_cast<double>(problem.lightest()) +
                             order * range_of({shares.data(), shares.size()}, monitor).lowest;
  // A vertex's edges into the k + 1 members that a tabu step holds must add up within 31 bits.
  scale_ = 0x1p30 / (std::max(-lowest_edge, 1.0) * choose(problem.k() + 1, order - 1));

  rows_ = Storage<Lanes>(problem.subsets().count(order - 1) * blocks_);
  for_each_run_of_sums(problem, order, shares, monitor, [&](Index face, Index, auto edges) {
    std::int32_t* row = entries(face);
    const double scale = scale_;
    for (Index v = 0; v < std::ssize(edges); ++v) {
      row[v] = static_cast<std::int32_t>(edges[v] * scale);  // towards 0
    }
  });
  mirror(monitor);
}

void Links::mirror(Monitor& monitor) {
  constexpr int kColumns = 2 * kLanes;  // at a time, each read from its own row
  const Subsets& subsets = problem_.subsets();
  const int face_size = problem_.order() - 1;
  const std::vector<std::int32_t> zeros(problem_.p());
  Poller poller(monitor);
  // For u < v, the row of rest + u holds at v what the row of rest + v holds at u.
  subsets.for_each_run(face_size, monitor, [&](SetView rest, Index first, int length) {
    for (int begin = 0; begin < problem_.p() && length > 0; begin += kColumns) {
      const int end = std::min(begin + kColumns, problem_.p());
      std::array<const std::int32_t*, kColumns> sources;
      sources.fill(zeros.data());
      subsets.for_each_extension(rest, begin, end, [&](int v, Index index) {
        sources[v - begin] = entries(index - subsets.first(face_size));
      });
      for (int u = 0; u < std::min(length, end); ++u) {
        std::int32_t* row = entries(first + u);
        for (int v = std::max(begin, u + 1); v < end; ++v) row[v] = sources[v - begin][u];
      }
      poller.count(Index{length} * kColumns);
    }
  });
}

Index Links::target(Index score) const {
  // All terms have one sign, so their rounding errors are relative, and far below this.
  constexpr double kAllowance = 1e-12;
  return static_cast<Index>(static_cast<double>(score) * scale_ * (1 + kAllowance)) - 1;
}

}  // namespace pmle::tensor
