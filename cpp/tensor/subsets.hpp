#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "common/monitor.hpp"

namespace pmle::tensor {

using Index = std::int64_t;
using Set = std::vector<int>;
using SetView = std::span<const int>;

/// A table of order m has at least 2^m entries, so none that fits in memory comes near this.
inline constexpr int kMaxOrder = 40;
using SmallSet = std::array<int, kMaxOrder>;

/// C(n, t), exact while it is well below 2^53.
inline double choose(int n, int t) {
  if (t < 0 || t > n) return 0;
  double count = 1;
  for (int i = 0; i < std::min(t, n - t); ++i) count = count * (n - i) / (i + 1);
  return count;
}

/// The number of subsets of an n-set that have at most `largest` members.
inline double choose_up_to(int n, int largest) {
  double count = 0;
  for (int t = 0; t <= largest; ++t) count += choose(n, t);
  return count;
}

/// (-1)^size.
inline int parity(int size) { return size % 2 == 0 ? 1 : -1; }

inline Set sorted(SetView members) {
  Set set(members.begin(), members.end());
  std::sort(set.begin(), set.end());
  return set;
}

/// {first, ..., first + count - 1}.
inline Set consecutive(int first, int count) {
  Set set(count);
  std::iota(set.begin(), set.end(), first);
  return set;
}

/// Calls visit(set) for each increasing t-subset of {0, ..., n - 1}, in colexicographic order.
template <class Visit>
void for_each_subset(int n, int t, const Visit& visit) {
  if (t > n) return;
  SmallSet set;
  std::iota(set.begin(), set.begin() + t, 0);
  for (;;) {
    visit(SetView(set.data(), t));
    int i = 0;
    for (; i < t && set[i] + 1 == (i + 1 < t ? set[i + 1] : n); ++i) set[i] = i;
    if (i == t) return;
    ++set[i];
  }
}

/// How often a pass over a table listens for an interruption.
inline constexpr Index kSetsPerPoll = 65536;

/// Calls visit(begin, end) on stretches that cover [0, size), and listens between them.
template <class Visit>
void for_each_stretch(Index size, Monitor& monitor, const Visit& visit) {
  for (Index begin = 0; begin < size; begin += kSetsPerPoll) {
    if (begin > 0) monitor.poll();
    visit(begin, std::min(begin + kSetsPerPoll, size));
  }
}

/// Listens for an interruption once in so many sets, in a pass whose steps are short or uneven.
class Poller {
 public:
  explicit Poller(Monitor& monitor) : monitor_(monitor) {}

  void count(Index sets) {
    unheard_ += sets;
    if (unheard_ < kSetsPerPoll) return;
    unheard_ = 0;
    monitor_.poll();
  }

 private:
  Monitor& monitor_;
  Index unheard_ = 0;
};

/// Puts `vertex` into the increasing set[0 .. size).
inline void insert_in_order(SmallSet& set, int size, int vertex) {
  for (; size > 0 && set[size - 1] > vertex; --size) set[size] = set[size - 1];
  set[size] = vertex;
}

/// Calls visit(face) for each increasing set made of `vertex` and size - 1 of `members`.
template <class Visit>
void for_each_face(SetView members, int vertex, int size, const Visit& visit) {
  for_each_subset(static_cast<int>(members.size()), size - 1, [&](SetView positions) {
    SmallSet face;
    face[0] = vertex;
    for (int i = 1; i < size; ++i) insert_in_order(face, i, members[positions[i - 1]]);
    visit(SetView(face.data(), size));
  });
}

/// Numbers the subsets of {0, ..., p - 1} that have at most `order` members: by size, and then
/// colexicographically, where {v_1 < ... < v_t} has the rank C(v_1, 1) + ... + C(v_t, t).
class Subsets {
 public:
  Subsets(int p, int order) : p_(p), order_(order), binomials_(Index{p + 1} * (order + 1), 0) {
    std::fill_n(binomials_.begin(), p + 1, 1);
    for (int t = 1; t <= order; ++t) {
      for (int n = 1; n <= p; ++n) {
        binomials_[Index{t} * (p + 1) + n] = binomial(n - 1, t) + binomial(n - 1, t - 1);
      }
    }
    for (int t = 0; t <= order; ++t) first_[t + 1] = first_[t] + count(t);
  }

  [[nodiscard]] int p() const { return p_; }
  [[nodiscard]] int order() const { return order_; }
  [[nodiscard]] Index binomial(int n, int t) const { return binomials(t)[n]; }
  [[nodiscard]] Index count(int t) const { return binomial(p_, t); }
  [[nodiscard]] Index first(int t) const { return first_[t]; }
  [[nodiscard]] Index size() const { return first_[order_ + 1]; }

  /// The part of a table that belongs to the subsets of size t.
  template <class Table>
  [[nodiscard]] auto layer(Table& table, int t) const {
    return std::span(table.data() + first(t), count(t));
  }

  [[nodiscard]] Index rank(SetView set) const {
    Index sum = 0;
    for (int t = 0; const int vertex : set) sum += binomial(vertex, ++t);
    return sum;
  }
  [[nodiscard]] Index index(SetView set) const { return first_[set.size()] + rank(set); }

  /// The t-set with this rank.
  [[nodiscard]] SmallSet unrank(int t, Index rank) const {
    SmallSet set{};
    for (; t > 0; --t) {
      const Index* last = std::upper_bound(binomials(t), binomials(t) + p_, rank) - 1;
      set[t - 1] = static_cast<int>(last - binomials(t));
      rank -= *last;
    }
    return set;
  }

  /// Calls visit(rest, rank, length) for each run of the t-sets: those made of the (t - 1)-set
  /// `rest` and one vertex v below `length` have the ranks `rank` + v.
  template <class Visit>
  void for_each_run(int t, Monitor& monitor, const Visit& visit) const {
    Poller poller(monitor);
    Index rank = 0;
    for_each_subset(p_, t - 1, [&](SetView rest) {
      const int length = rest.empty() ? p_ : rest[0];
      poller.count(length + 1);
      visit(rest, rank, length);
      rank += length;
    });
  }

  /// Calls visit(index, size) for each numbered subset of the increasing `set`, the empty one too.
  template <class Visit>
  void for_each_within(SetView set, const Visit& visit, int size = 0, Index rank = 0) const {
    visit(first_[size] + rank, size);
    if (size == order_) return;
    for (std::size_t i = 0; i < set.size(); ++i) {
      for_each_within(set.subspan(i + 1), visit, size + 1, rank + binomial(set[i], size + 1));
    }
  }

  /// Calls visit(index, size) for the numbered sets made of vertex 0 and a subset of the increasing
  /// `rest`. With v in the place of 0, below all of `rest`, the index is greater by v.
  template <class Visit>
  void for_each_run_within(SetView rest, const Visit& visit) const {
    if (order_ > 0) for_each_within(rest, visit, 1);
  }

  /// Calls visit(v, index of face + v) for each v in [begin, end) outside the increasing `face`.
  template <class Visit>
  void for_each_extension(SetView face, int begin, int end, const Visit& visit) const {
    const int size = static_cast<int>(face.size());
    Index base = first_[size + 1];
    for (int i = 0; i < size; ++i) base += binomial(face[i], i + 2);
    const int below_face = size == 0 ? end : std::min(face[0], end);
    for (int v = begin; v < below_face; ++v) visit(v, base + v);
    for (int i = 0; i < size; ++i) {
      base += binomial(face[i], i + 1) - binomial(face[i], i + 2);
      const Index* offsets = binomials(i + 2);
      const int stop = i + 1 < size ? std::min(face[i + 1], end) : end;
      for (int v = std::max(begin, face[i] + 1); v < stop; ++v) visit(v, base + offsets[v]);
    }
  }

 private:
  [[nodiscard]] const Index* binomials(int t) const { return &binomials_[Index{t} * (p_ + 1)]; }

  int p_;
  int order_;
  std::vector<Index> binomials_;
  std::array<Index, kMaxOrder + 2> first_{};
};

/// Columns handled at a time where for_each_extension strides through a table, to stay in cache.
inline constexpr int kTileWidth = 256;

}  // namespace pmle::tensor
