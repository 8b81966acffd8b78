#include "tensor/share_tree.hpp"

#include <functional>
#include <limits>
#include <utility>

namespace pmle::tensor {

Shares::Shares(const Problem& problem, Monitor& monitor)
    : problem_(problem), by_size_(problem.order() + 1) {
  for (int size = 2; size <= problem.order(); ++size) by_size_[size] = heaviest(size, monitor);
}

Shares::Heaviest Shares::heaviest(int size, Monitor& monitor) const {
  const Subsets& subsets = problem_.subsets();
  const int p = problem_.p();
  // Longer than a vertex can use, because some of its sets will hold excluded vertices.
  const Index length = std::min(subsets.binomial(p - 1, size - 1),
                                48 + 3 * subsets.binomial(problem_.k() - 1, size - 1));
  using Entry = std::pair<Index, Index>;  // a weight and the rank of its set
  std::vector<std::vector<Entry>> kept(p);
  std::vector<Index> cutoffs(p, std::numeric_limits<Index>::min());
  const auto trim = [&](int vertex) {
    auto& entries = kept[vertex];
    std::nth_element(entries.begin(), entries.begin() + length - 1, entries.end(), std::greater());
    entries.resize(length);
    cutoffs[vertex] = entries.back().first;
  };
  const auto offer = [&](int vertex, Index weight, Index rank) {
    if (weight <= cutoffs[vertex]) return;
    kept[vertex].emplace_back(weight, rank);
    if (std::ssize(kept[vertex]) == 2 * length) trim(vertex);
  };
  const auto weights = subsets.layer(problem_.weights(), size);
  subsets.for_each_run(size, monitor, [&](SetView rest, Index first, int count) {
    // Few sets pass a cutoff, so a run's common vertices are judged together.
    Index lowest = std::numeric_limits<Index>::max();
    for (const int vertex : rest) lowest = std::min(lowest, cutoffs[vertex]);
    for (int v = 0; v < count; ++v) {
      const Index weight = weights[first + v];
      offer(v, weight, first + v);
      if (weight <= lowest) continue;
      lowest = std::numeric_limits<Index>::max();
      for (const int vertex : rest) {
        offer(vertex, weight, first + v);
        lowest = std::min(lowest, cutoffs[vertex]);
      }
    }
  });

  Heaviest lists{.length = length, .weights = {}, .partners = {}};
  for (int vertex = 0; vertex < p; ++vertex) {
    monitor.poll();
    trim(vertex);
    std::sort(kept[vertex].begin(), kept[vertex].end(), std::greater());
    for (const auto& [weight, set_rank] : std::exchange(kept[vertex], {})) {
      lists.weights.push_back(weight);
      const SmallSet set = subsets.unrank(size, set_rank);
      std::remove_copy(set.begin(), set.begin() + size, std::back_inserter(lists.partners), vertex);
    }
  }
  return lists;
}

Index Shares::credit(int vertex, int members, std::span<const Role> roles) const {
  const Subsets& subsets = problem_.subsets();
  const int others = problem_.k() - members - 1;
  Index credit = 0;
  for (int size = 2; size <= problem_.order(); ++size) {
    // wanted[n]: how many sets will join `vertex` to n other new vertices and to members.
    std::array<Index, kMaxOrder> wanted;
    std::array<Index, kMaxOrder> sums;
    wanted[0] = 0;
    Index missing = 0;
    for (int n = 1; n < size; ++n) {
      wanted[n] = subsets.binomial(others, n) * subsets.binomial(members, size - 1 - n);
      sums[n] = 0;
      missing += wanted[n];
    }
    const Heaviest& lists = by_size_[size];
    const Index end = (vertex + 1) * lists.length;
    for (Index i = end - lists.length; i < end && missing > 0; ++i) {
      int n = 0;
      bool possible = true;
      for (const int partner : SetView(&lists.partners[i * (size - 1)], size - 1)) {
        possible &= roles[partner] != kExcluded;
        n += roles[partner] == kCandidate;
      }
      if (!possible || wanted[n] == 0) continue;
      sums[n] += lists.weights[i];
      --wanted[n];
      --missing;
    }
    // No set off the list is heavier than its last. No weight is positive, so division rounds up.
    for (int n = 1; n < size; ++n)
      credit += (sums[n] + wanted[n] * lists.weights[end - 1]) / (n + 1);
  }
  return credit;
}

Index Shares::bound() const {
  const std::vector<Role> roles(problem_.p(), kCandidate);
  std::vector<Index> promises = problem_.gains({});
  for (int vertex = 0; vertex < problem_.p(); ++vertex)
    promises[vertex] += credit(vertex, 0, roles);
  const auto last = promises.begin() + problem_.k();
  std::nth_element(promises.begin(), last, promises.end(), std::greater());
  return std::accumulate(promises.begin(), last, Index{0});
}

namespace {

class ShareExplorer final : public Explorer {
 public:
  ShareExplorer(const Shares& shares, Incumbent& incumbent)
      : shares_(shares), problem_(shares.problem()), incumbent_(incumbent) {}

  void explore(const Node& node, Walk& walk) override {
    members_ = node.members;
    gains_ = problem_.gains(members_);
    roles_.assign(problem_.p(), Shares::kExcluded);
    for (const int member : members_) roles_[member] = Shares::kMember;
    visit(node.candidates.stretch, problem_.score(sorted(members_)), walk);
  }

 private:
  using Promise = std::pair<Index, int>;  // the most that a vertex can bring, and the vertex

  [[nodiscard]] bool comes_first(const Promise& one, const Promise& other) const {
    return one.first != other.first ? one.first > other.first
                                    : problem_.prefers(one.second, other.second);
  }

  std::vector<Promise> ranked_promises(SetView candidates) {
    for (const int vertex : candidates) roles_[vertex] = Shares::kCandidate;
    std::vector<Promise> promises;
    promises.reserve(candidates.size());
    for (const int vertex : candidates) {
      const Index credit = shares_.credit(vertex, static_cast<int>(members_.size()), roles_);
      promises.emplace_back(gains_[vertex] + credit, vertex);
    }
    for (const int vertex : candidates) roles_[vertex] = Shares::kExcluded;
    std::sort(promises.begin(), promises.end(),
              [&](const Promise& one, const Promise& other) { return comes_first(one, other); });
    return promises;
  }

  /// Whether some completion from `candidates` would beat the incumbent if it had this score.
  [[nodiscard]] bool could_win(Index score, SetView candidates) const {
    if (score != incumbent_.score()) return score > incumbent_.score();
    Set choice = members_;
    choice.resize(problem_.k());
    std::partial_sort_copy(candidates.begin(), candidates.end(),
                           choice.begin() + std::ssize(members_), choice.end(),
                           [&](int one, int other) { return problem_.prefers(one, other); });
    return incumbent_.yields_to(score, sorted(choice));
  }

  void pick_last(SetView candidates, Index score) {
    const int best = *std::min_element(candidates.begin(), candidates.end(), [&](int a, int b) {
      return comes_first({gains_[a], a}, {gains_[b], b});
    });
    if (score + gains_[best] < incumbent_.score()) return;
    members_.push_back(best);
    incumbent_.offer(members_);
    members_.pop_back();
  }

  void enter(int vertex, const Candidates& rest, Index score, Index bound, Walk& walk) {
    const std::size_t size = members_.size();
    members_.push_back(vertex);
    if (walk.paused()) {
      walk.defer(members_, bound, rest);
    } else {
      score += gains_[vertex];
      roles_[vertex] = Shares::kMember;
      problem_.update_gains(SetView(members_).first(size), vertex, 1, gains_);
      visit(rest.stretch, score, walk);
      problem_.update_gains(SetView(members_).first(size), vertex, -1, gains_);
      roles_[vertex] = Shares::kExcluded;
    }
    members_.pop_back();
  }

  void visit(SetView candidates, Index score, Walk& walk) {
    const std::size_t picks = problem_.k() - members_.size();
    walk.count(problem_.p() + 100 * std::ssize(candidates));
    if (picks == 1) return pick_last(candidates, score);

    const std::vector<Promise> promises = ranked_promises(candidates);
    const auto ranking = std::make_shared<Set>();
    ranking->reserve(promises.size());
    for (const Promise& promise : promises) ranking->push_back(promise.second);

    // Child i takes the i-th candidate and excludes those before it.
    Index all_but_last = score;
    for (std::size_t i = 0; i + 1 < picks; ++i) all_but_last += promises[i].first;
    std::size_t end = promises.size();
    for (std::size_t i = 0;; ++i) {
      while (end >= i + picks && all_but_last + promises[end - 1].first < incumbent_.score()) --end;
      if (end < i + picks) return;
      const Index bound = all_but_last + promises[i + picks - 1].first;
      const SetView viable = SetView(*ranking).subspan(i, end - i);
      if (!could_win(bound, viable)) return;
      enter(viable.front(), {ranking, viable.subspan(1)}, score, bound, walk);
      all_but_last = bound - promises[i].first;
    }
  }

  const Shares& shares_;
  const Problem& problem_;
  Incumbent& incumbent_;
  Set members_;
  std::vector<Index> gains_;
  std::vector<Shares::Role> roles_;
};

}  // namespace

Frontier share_tree(const Shares& shares, Incumbent& incumbent) {
  const auto all = std::make_shared<const Set>(consecutive(0, shares.problem().p()));
  return Frontier(
      [&shares, &incumbent] { return std::make_unique<ShareExplorer>(shares, incumbent); },
      {.members = {}, .candidates = {all, *all}});
}

}  // namespace pmle::tensor
