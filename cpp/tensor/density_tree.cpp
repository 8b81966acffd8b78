#include "tensor/density_tree.hpp"

#include <bit>
#include <cmath>

namespace pmle::tensor {
namespace {

class DensityExplorer final : public Explorer {
 public:
  DensityExplorer(const Links& links, Incumbent& incumbent, Index goal)
      : links_(links),
        incumbent_(incumbent),
        goal_(goal),
        p_(links.problem().p()),
        k_(links.problem().k()),
        order_(links.problem().order()),
        blocks_(links.blocks()),
        members_(k_),
        taken_((p_ + kWord - 1) / kWord),
        gains_(k_),
        needed_(k_ + 1) {
    gains_[0].resize(blocks_);
  }

  void explore(const Node& node, Walk& walk) override {
    std::fill(taken_.begin(), taken_.end(), 0);
    Index total = 0;
    int size = 0;
    for (const int vertex : node.members) {
      total += lane(gains_[size].data(), vertex);
      join(size++, vertex);
    }
    visit(size, total, walk);
  }

 private:
  static constexpr int kWord = 64;
  static constexpr int kBlocksPerWord = kWord / kLanes;

  void toggle(unsigned vertex) { taken_[vertex / kWord] ^= std::uint64_t{1} << (vertex % kWord); }

  /// Makes `vertex` the member after the first `size`.
  void join(int size, int vertex) {
    members_[size] = vertex;
    toggle(vertex);
    if (gains_[size + 1].empty()) gains_[size + 1].resize(blocks_);
    const Lanes* before = gains_[size].data();
    Lanes* after = gains_[size + 1].data();
    links_.for_each_row(SetView(members_.data(), size), vertex, [&](const Lanes* row) {
      add_rows(before, row, after, blocks_);
      before = after;
    });
  }

  void follow_incumbent() {
    const Index score = std::max(incumbent_.score(), goal_);
    if (score == followed_score_) return;
    followed_score_ = score;
    const double density = static_cast<double>(links_.target(score)) / choose(k_, order_);
    for (int size = order_; size <= k_; ++size) {
      needed_[size] = static_cast<Index>(std::floor(density * choose(size, order_)));
    }
  }

  /// Whether `vertex` would have the least degree, and of those the least label, once it joined.
  [[nodiscard]] bool would_be_weakest(int size, int vertex) {
    const Lanes* gains = gains_[size].data();
    const std::int32_t degree = lane(gains, vertex);
    const auto outranks = [&](int member, std::int32_t link) {
      return lane(gains, member) + link - (member < vertex) >= degree;
    };
    bool weakest = true;
    if (order_ == 2) {
      // By symmetry the member's row serves, and that one is in cache.
      for (int i = 0; i < size; ++i) {
        weakest &= outranks(members_[i], lane(links_.row(members_[i]), vertex));
      }
      return weakest;
    }
    rows_.clear();
    links_.for_each_row(SetView(members_.data(), size), vertex,
                        [&](const Lanes* row) { rows_.push_back(row); });
    for (int i = size - 1; i >= 0 && weakest; --i) {
      std::int32_t link = 0;
      for (const Lanes* row : rows_) link += lane(row, members_[i]);
      weakest = outranks(members_[i], link);
    }
    return weakest;
  }

  void enter(int size, int vertex, Index total, Walk& walk) {
    members_[size] = vertex;
    if (size + 1 == k_) return incumbent_.offer(members_);
    if (walk.paused()) return walk.defer(SetView(members_.data(), size + 1), total);
    join(size, vertex);
    visit(size + 1, total, walk);
    toggle(vertex);
  }

  /// `total` is the sum of the edges within the first `size` members.
  void visit(int size, Index total, Walk& walk) {
    walk.count(20 + Index{blocks_} * (order_ == 2 ? 1 : size));
    // Within one edge all degrees are equal, so its vertices come in descending order.
    const int end = size == 0 || size >= order_ ? p_ : members_[size - 1];
    if (size + 1 < order_) {
      for (int vertex = order_ - size - 1; vertex < end; ++vertex) enter(size, vertex, 0, walk);
      return;
    }
    follow_incumbent();
    const Lanes* gains = gains_[size].data();
    const Lanes* earlier_gains = gains_[size - 1].data();
    const auto too_little = static_cast<std::int32_t>(std::clamp<Index>(
        needed_[size + 1] - total - 1, std::numeric_limits<std::int32_t>::min(), 0));
    // A vertex that would have gained more than the last member did cannot end up the weaker.
    const std::int32_t too_much = lane(earlier_gains, members_[size - 1]);
    for (int word = 0; word * kWord < end; ++word) {
      const int first = word * kBlocksPerWord;
      const int count = std::min(kBlocksPerWord, blocks_ - first);
      std::uint64_t found = 0;
      for (int i = 0; i < count; ++i) {
        found |= (lanes_above(gains[first + i], too_little) &
                  ~lanes_above(earlier_gains[first + i], too_much))
                 << static_cast<unsigned>(i * kLanes);
      }
      for (found &= ~taken_[word]; found != 0; found &= found - 1) {
        const int vertex = word * kWord + std::countr_zero(found);
        if (vertex >= end) break;
        if (size < order_ || would_be_weakest(size, vertex)) {
          enter(size, vertex, total + lane(gains, vertex), walk);
        }
      }
    }
  }

  const Links& links_;
  Incumbent& incumbent_;
  Index goal_;
  int p_, k_, order_, blocks_;
  Set members_;
  std::vector<std::uint64_t> taken_;  // the members, a bit each
  std::vector<Row> gains_;            // [j][v]: the edges from v into the first j members
  std::vector<Index> needed_;         // [j]: the least total of a dense enough j-set
  Index followed_score_ = 1;          // above every score
  std::vector<const Lanes*> rows_;
};

}  // namespace

Frontier density_tree(const Links& links, Incumbent& incumbent, Index goal) {
  return Frontier([&links, &incumbent, goal] {
    return std::make_unique<DensityExplorer>(links, incumbent, goal);
  });
}

}  // namespace pmle::tensor
