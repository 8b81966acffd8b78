#include "tensor/tabu.hpp"

#include <bit>
#include <limits>
#include <utility>

#include "common/random.hpp"

namespace pmle::tensor {
namespace {

constexpr std::int32_t kLowest = std::numeric_limits<std::int32_t>::min();

/// Of the first `count` lanes. It can be negated even if there are none.
std::int32_t highest_lane(const Lanes* row, int count) {
  std::int32_t highest = kLowest + 1;
  for (int block = 0; block < count / kLanes; ++block) {
    for (const std::int32_t value : row[block].at) highest = std::max(highest, value);
  }
  for (int v = count / kLanes * kLanes; v < count; ++v) highest = std::max(highest, lane(row, v));
  return highest;
}

/// The vertex outside `taken` that gains most, or `best` if none gains more than it.
int strongest_free(std::span<const Index> gains, const std::vector<bool>& taken, int best) {
  for (int v = 0; v < std::ssize(gains); ++v) {
    if (!taken[v] && (taken[best] || gains[v] > gains[best])) best = v;
  }
  return best;
}

/// A set of vertices, with the edges from each vertex into it.
class Cluster {
 public:
  explicit Cluster(const Links& links)
      : links_(links), gains_(links.blocks()), caps_(links.blocks()) {
    for (int v = links.problem().p(); v < links.blocks() * kLanes; ++v)
      lane(caps_.data(), v) = kLowest;
    members_.reserve(links.problem().k() + 1);
  }

  [[nodiscard]] const Set& members() const { return members_; }
  [[nodiscard]] Index total() const { return total_; }

  /// The vertex stays barred from being added, even after it is dropped, until it is released.
  void add(int vertex) {
    total_ += lane(gains_.data(), vertex);
    lane(caps_.data(), vertex) = kLowest;
    update<1>(vertex);
    members_.push_back(vertex);
  }
  void release(int vertex) { lane(caps_.data(), vertex) = 0; }

  /// Drops and returns the member of least degree among the `oldest`.
  int drop_weakest(int oldest) {
    const Lanes* gains = gains_.data();
    const auto weakest =
        std::min_element(members_.begin(), members_.begin() + oldest,
                         [&](int a, int b) { return lane(gains, a) < lane(gains, b); });
    const int vertex = *weakest;
    members_.erase(weakest);
    total_ -= lane(gains, vertex);
    update<-1>(vertex);
    return vertex;
  }

  /// The free vertex that gains most. Ties go to the first one from block `start` on.
  [[nodiscard]] int strongest(int start) const {
    Lanes highest;
    std::fill_n(highest.at, kLanes, kLowest);
    for (int block = 0; block < links_.blocks(); ++block) {
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) {
        const std::int32_t gain = gains_[block].at[i];
        const std::int32_t cap = caps_[block].at[i];
        const std::int32_t capped = gain < cap ? gain : cap;
        highest.at[i] = highest.at[i] > capped ? highest.at[i] : capped;
      }
    }
    std::int32_t best = kLowest;
    for (const std::int32_t gain : highest.at) best = std::max(best, gain);
    for (int block = start;; block = block + 1 < links_.blocks() ? block + 1 : 0) {
      const auto found = lanes_above(gains_[block], best - 1) & lanes_above(caps_[block], kLowest);
      if (found != 0) return block * kLanes + std::countr_zero(found);
    }
  }

 private:
  template <int kSign>
  void update(int vertex) {
    links_.for_each_row(members_, vertex, [&](const Lanes* row) {
      add_rows<kSign>(gains_.data(), row, gains_.data(), links_.blocks());
    });
  }

  const Links& links_;
  Set members_;  // oldest first
  Row gains_;
  Row caps_;  // 0, which no gain exceeds, for a free vertex
  Index total_ = 0;
};

}  // namespace

Tabu::Tabu(const Links& links, std::uint64_t seed, Monitor& monitor) : links_(links), seed_(seed) {
  const Problem& problem = links.problem();
  const Subsets& subsets = problem.subsets();
  // Each edge counts for the face that is left without its least vertex.
  std::vector<std::pair<std::int32_t, Index>> faces;
  Index rank = 0;
  subsets.for_each_run(problem.order(), monitor, [&](SetView, Index, int length) {
    faces.emplace_back(-highest_lane(links.row(rank), length), rank);
    ++rank;
  });
  const Index kept = std::min<Index>(subsets.count(problem.order() - 1), 4 * problem.p());
  std::nth_element(faces.begin(), faces.begin() + kept - 1, faces.end());
  std::sort(faces.begin(), faces.begin() + kept);
  for (Index i = 0; i < kept; ++i) starts_.push_back(faces[i].second);
  // Far below a huge weight, ordinary edges differ by only a few units.
  constexpr std::int32_t kFewUnits = 64;
  const std::int32_t depth = faces[kept / 2].first;
  if (depth > 0 && depth - faces[kept / 4].first < kFewUnits) blurring_ = heaviest_set(problem);
}

void Tabu::run(Index number, Incumbent& incumbent, Monitor& monitor) const {
  constexpr int kStepsPerPoll = 64;
  constexpr int kLongestBar = 12;
  const Problem& problem = links_.problem();
  const int k = problem.k();
  const int face_size = problem.order() - 1;
  Random random(seed_, number);
  const auto any_block = [&] { return static_cast<int>(random.below(links_.blocks())); };

  Cluster cluster(links_);
  const SmallSet face = problem.subsets().unrank(
      face_size,
      number < std::ssize(starts_)
          ? starts_[number]
          : random.below(static_cast<std::uint32_t>(problem.subsets().count(face_size))));
  for (int i = 0; i < face_size; ++i) cluster.add(face[i]);
  for (int size = face_size; size < k; ++size) {
    if (size % kStepsPerPoll == 0) monitor.poll();
    cluster.add(cluster.strongest(any_block()));
  }

  Set best = cluster.members();
  Index best_total = cluster.total();
  Set barred(1 + random.below(std::min(kLongestBar, problem.p() - k - 1)), -1);
  const int patience = 8 * k;
  for (int step = 1, idle = 0; idle < patience; ++step, ++idle) {
    if (step % kStepsPerPoll == 0) {
      monitor.poll();
      if (monitor.out_of_time()) break;
    }
    cluster.add(cluster.strongest(any_block()));
    const int sheltered = static_cast<int>(random.below(std::min(k / 2, 4)));
    const int freed =
        std::exchange(barred[step % barred.size()], cluster.drop_weakest(k - sheltered));
    if (freed >= 0) cluster.release(freed);
    if (cluster.total() > best_total) {
      best = cluster.members();
      best_total = cluster.total();
      idle = 0;
    }
  }
  if (best_total >= links_.target(incumbent.score())) incumbent.offer(best);
  if (blurring_.empty()) return;

  Set seeds = blurring_;
  seeds.insert(seeds.end(), face.begin(), face.begin() + face_size);
  seeds.push_back(static_cast<int>(random.below(problem.p())));
  incumbent.offer(polished(problem, grown(problem, seeds, monitor), monitor));
}

Set heaviest_set(const Problem& problem) {
  const auto layer = problem.subsets().layer(problem.weights(), problem.order());
  const SmallSet set = problem.subsets().unrank(
      problem.order(), std::find(layer.begin(), layer.end(), 0) - layer.begin());
  return {set.begin(), set.begin() + problem.order()};
}

Set grown(const Problem& problem, SetView seeds, Monitor& monitor) {
  Set members;
  std::vector<Index> gains = problem.gains(members);
  std::vector<bool> taken(problem.p());
  for (std::size_t i = 0; std::ssize(members) < problem.k(); ++i) {
    monitor.poll();
    const int vertex = i < seeds.size() ? seeds[i] : strongest_free(gains, taken, 0);
    if (taken[vertex]) continue;
    problem.update_gains(members, vertex, 1, gains);
    members.push_back(vertex);
    taken[vertex] = true;
  }
  return members;
}

Set polished(const Problem& problem, Set members, Monitor& monitor) {
  std::vector<Index> gains = problem.gains(members);
  std::vector<bool> taken(problem.p());
  for (const int member : members) taken[member] = true;
  for (int settled = 0; settled < problem.k() && !monitor.out_of_time();) {
    monitor.poll();
    const int oldest = members.front();
    members.erase(members.begin());
    problem.update_gains(members, oldest, -1, gains);
    taken[oldest] = false;
    const int best = strongest_free(gains, taken, oldest);
    problem.update_gains(members, best, 1, gains);
    members.push_back(best);
    taken[best] = true;
    settled = best == oldest ? settled + 1 : 0;
  }
  return members;
}

}  // namespace pmle::tensor
