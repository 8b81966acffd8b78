// Vertices are picked from the largest down. In colexicographic order the subsets below a vertex v
// come first, and those whose largest vertex is v follow in the same order. So picking v leaves a
// problem of the same kind, whose tables are two contiguous stretches of its parent's, combined.
// The masses of the subsets flow back along the same stretches.
#pragma once
#include <Eigen/Core>
#include <cmath>
#include <type_traits>

#include "tensor/enumeration.hpp"

namespace pmle::tensor {

inline constexpr int kWidth = 8;
template <class T>
using Table = Eigen::Array<T, Eigen::Dynamic, 1>;
using Packet = Eigen::Array<double, kWidth, 1>;

inline auto packet(double* data) { return Eigen::Map<Packet>(data); }
inline auto packet(const double* data) { return Eigen::Map<const Packet>(data); }

/// Colexicographic order with each run of the least vertex padded to whole packets.
class PaddedLayout {
 public:
  PaddedLayout(int p, int order) : sizes_(order + 1, std::vector<Index>(p + 1)), first_(order + 2) {
    for (int t = 1; t <= order; ++t) {
      for (int n = 1; n <= p; ++n) {
        sizes_[t][n] =
            t == 1 ? (n + kWidth - 1) / kWidth * kWidth : size(n - 1, t) + size(n - 1, t - 1);
      }
      first_[t + 1] = first_[t] + size(p, t);
    }
  }

  /// The room for the t-sets of the vertices below n. For t > 1, those that hold n start there.
  [[nodiscard]] Index size(int n, int t) const { return sizes_[t][n]; }
  [[nodiscard]] Index first(int t) const { return first_[t]; }
  [[nodiscard]] Index total() const { return first_.back(); }

  /// Calls visit(index in `subsets`, index here, length) for each run.
  template <class Visit>
  void for_each_run(const Subsets& subsets, Monitor& monitor, const Visit& visit) const {
    Index padded = 0;
    for (int t = 1; t <= subsets.order(); ++t) {
      subsets.for_each_run(t, monitor, [&](SetView, Index rank, int length) {
        visit(subsets.first(t) + rank, padded, length);
        padded += size(length, 1);
      });
    }
  }

 private:
  std::vector<std::vector<Index>> sizes_;
  std::vector<Index> first_;
};

/// What every thread needs to know of one sum.
struct Job {
  const PaddedLayout& layout;
  const Subsets& ranks;  // of whole choices
  double rate;
  Index reference;
  Monitor& monitor;
};

/// Sums a range of choices. With T = double the tables hold the factors exp(rate * weight), and a
/// mass is their product. With T = Index they hold the weights, which is slower but has no limit.
template <class T>
class Accumulator {
 public:
  Accumulator(const PaddedLayout& layout, int p, int k, int order)
      : levels_(k + 1), row_sums_(layout.size(p, 1)), order_(order) {
    for (int picks = 1; picks <= k; ++picks) {
      // The tables of the highest order never change, so all levels share the root's.
      const int own = picks == k ? order : std::min(order - 1, picks);
      Level& level = levels_[picks];
      level.own_masses.resize(layout.first(own + 1));
      if (picks < k) level.own_terms.resize(layout.first(own + 1));
    }
  }

  /// Sums over the groups of choices, alike but for their last two picks, whose first rank is in
  /// [begin, end).
  void run(const Job& job, const Storage<T>& terms, Index begin, Index end) {
    job_ = &job;
    begin_ = begin;
    end_ = end;
    largest_ = 0;
    Level& root = levels_.back();
    for_each_stretch(root.own_masses.size(), job.monitor, [&](Index first, Index last) {
      root.own_masses.segment(first, last - first).setZero();
    });
    for (Level& level : levels_) {
      for (int t = 1; t <= order_; ++t) {
        const Index first = job.layout.first(t);
        const bool shared = first >= level.own_terms.size();
        level.terms[t] = (shared ? terms.data() : level.own_terms.data()) + first;
        level.masses[t] = (shared ? root : level).own_masses.data() + first;
      }
    }
    sum_ = visit(job.ranks.order(), job.ranks.p(), kProducts ? 1 : 0, 0);
  }

  [[nodiscard]] const Table<double>& masses() const { return levels_.back().own_masses; }
  [[nodiscard]] double sum() const { return sum_; }
  [[nodiscard]] double largest() const { return largest_; }

 private:
  static constexpr bool kProducts = std::is_same_v<T, double>;
  static T combine(T one, T other) { return kProducts ? one * other : one + other; }

  struct Level {
    Table<T> own_terms;
    Table<double> own_masses;
    std::array<const T*, kMaxOrder> terms{};  // by order
    std::array<double*, kMaxOrder> masses{};
  };

  /// The mass of all ways to pick the rest below vertex n. `prefix` is the term of the picks so
  /// far.
  double visit(int picks, int n, T prefix, Index rank) {
    Level& level = levels_[picks];
    if (picks == 1) return pick_one(level, n, prefix);
    if (picks == 2) return pick_two(level, n, prefix);
    const PaddedLayout& layout = job_->layout;
    Level& child = levels_[picks - 1];
    // The last pairs are read once, so combining them on the fly saves two passes over them.
    const bool fused = kProducts && picks == 3 && order_ >= 3;
    const int changing = fused ? 1 : std::min(order_, picks) - 1;
    double sum = 0;
    for (int v = picks - 1; v < n; ++v) {
      if (rank + job_->ranks.binomial(v + 1, picks) <= begin_) continue;
      const Index child_rank = rank + job_->ranks.binomial(v, picks);
      if (child_rank >= end_) break;
      if (picks == 3 && child_rank < begin_) continue;
      if (job_->ranks.binomial(v, picks - 1) > kSetsPerPoll) job_->monitor.poll();
      for (int t = 1; t <= changing; ++t) {
        const T* without = level.terms[t];
        const T* with = level.terms[t + 1] + layout.size(v, t + 1);
        T* terms = child.own_terms.data() + layout.first(t);
        double* masses = child.masses[t];
        for_each_lane(layout.size(v, t), [=](Index i) {
          terms[i] = combine(without[i], with[i]);
          masses[i] = 0;
        });
      }
      const T grown = combine(prefix, level.terms[1][v]);
      double mass = 0;
      if constexpr (kProducts) {
        if (fused) mass = pick_two<true>(child, v, grown);
      }
      if (!fused) mass = visit(picks - 1, v, grown, child_rank);
      for (int t = 1; t <= changing; ++t) {
        double* without = level.masses[t];
        double* with = level.masses[t + 1] + layout.size(v, t + 1);
        const double* masses = child.masses[t];
        for_each_lane(layout.size(v, t), [=](Index i) {
          without[i] += masses[i];
          with[i] += masses[i];
        });
      }
      level.masses[1][v] += mass;
      sum += mass;
    }
    return sum;
  }

  template <class Body>
  static void for_each_lane(Index size, const Body& body) {
    for (Index first = 0; first < size; first += kWidth) {
#pragma omp simd
      for (Index i = 0; i < kWidth; ++i) body(first + i);
    }
  }

  double mass_of(T term) {
    const double mass =
        kProducts ? term : std::exp(job_->rate * static_cast<double>(term - job_->reference));
    largest_ = std::max(largest_, mass);
    return mass;
  }

  double pick_one(Level& level, int n, T prefix) {
    double sum = 0;
    for (int v = 0; v < n; ++v)
      sum += level.masses[1][v] = mass_of(combine(prefix, level.terms[1][v]));
    return sum;
  }

  /// If fused, the pairs' terms are still those of the level above, where n was picked.
  template <bool kFused = false>
  double pick_two(Level& level, int n, double prefix) {
    const Level& source = kFused ? levels_[3] : level;
    const double* triples = kFused ? source.terms[3] + job_->layout.size(n, 3) : nullptr;
    double* triple_masses = kFused ? source.masses[3] + job_->layout.size(n, 3) : nullptr;
    const double* singles = level.terms[1];
    const double* pairs = source.terms[2];
    double* single_masses = level.masses[1];
    double* pair_masses = source.masses[2];
    double* row_sums = row_sums_.data();
    Packet sum = Packet::Zero();
    Packet largest = Packet::Zero();
    Index pair = 0;
    for (int u = 1; u < n; ++u) {
      const double factor = prefix * singles[u];
      Packet row_sum = Packet::Zero();
      for (int v = 0; v < u; v += kWidth, pair += kWidth) {
        Packet mass = factor * packet(singles + v) * packet(pairs + pair);  // 0 in the padding
        if constexpr (kFused) {
          mass *= packet(triples + pair);
          packet(triple_masses + pair) += mass;
        }
        packet(pair_masses + pair) += mass;
        packet(single_masses + v) += mass;
        row_sum += mass;
        largest = largest.max(mass);
      }
      // Kept apart for now, since a scalar store would stall the next row's vector load.
      row_sums[u] = row_sum.sum();
      sum += row_sum;
    }
    for (int u = 1; u < n; ++u) single_masses[u] += row_sums[u];
    largest_ = std::max(largest_, largest.maxCoeff());
    return sum.sum();
  }

  double pick_two(Level& level, int n, Index prefix) {
    const Index negligible =
        job_->reference - static_cast<Index>(std::min(kNegligibleLogMass / job_->rate, 0x1p61));
    const Index* singles = level.terms[1];
    double sum = 0;
    for (int u = 1; u < n; ++u) {
      const Index row = job_->layout.size(u, 2);
      const Index* pairs = level.terms[2] + row;
      const Index base = prefix + singles[u];
      // Padding may raise a false alarm, which only costs time.
      Index best = negligible - 1;
      for (Index v = 0; v < job_->layout.size(u, 1); ++v)
        best = std::max(best, base + singles[v] + pairs[v]);
      if (best < negligible) continue;
      for (int v = 0; v < u; ++v) {
        const Index score = base + singles[v] + pairs[v];
        if (score < negligible) continue;
        const double mass = mass_of(score);
        level.masses[2][row + v] += mass;
        level.masses[1][u] += mass;
        level.masses[1][v] += mass;
        sum += mass;
      }
    }
    return sum;
  }

  std::vector<Level> levels_;  // by the number of picks left
  Table<double> row_sums_;
  int order_;
  const Job* job_ = nullptr;
  Index begin_ = 0;
  Index end_ = 0;
  double sum_ = 0;
  double largest_ = 0;
};

}  // namespace pmle::tensor
