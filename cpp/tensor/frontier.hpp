#pragma once
#include <functional>
#include <memory>
#include <vector>

#include "common/monitor.hpp"
#include "tensor/subsets.hpp"

namespace pmle::tensor {

/// The vertices that may still join a node: a stretch of a list that its siblings share.
struct Candidates {
  std::shared_ptr<const Set> list;
  SetView stretch;
};

/// The root of a subtree that is still to be searched.
struct Node {
  Set members;
  Index promise = 0;  // among nodes of one depth, a higher one tends to have a larger subtree
  Candidates candidates;
};

/// One thread's spell in a tree. Once it is paused, children are deferred and not entered.
class Walk {
 public:
  /// Pauses at `deadline` on the monitor's clock, or at once if that is 0.
  Walk(Monitor& monitor, double deadline)
      : monitor_(monitor), deadline_(deadline), paused_(deadline == 0) {}

  /// Counts a node that took about this many nanoseconds, so that the clock is read seldom.
  void count(Index cost) {
    ++nodes_;
    unclocked_ += cost;
    if (unclocked_ < kCostPerReading) return;
    unclocked_ = 0;
    monitor_.poll();
    paused_ = paused_ || monitor_.elapsed_seconds() >= deadline_;
  }
  void defer(SetView members, Index promise, const Candidates& candidates = {}) {
    deferred_.push_back({Set(members.begin(), members.end()), promise, candidates});
  }

  [[nodiscard]] bool paused() const { return paused_; }
  [[nodiscard]] Index nodes() const { return nodes_; }
  std::vector<Node>& deferred() { return deferred_; }

 private:
  static constexpr Index kCostPerReading = 10'000;

  Monitor& monitor_;
  double deadline_;
  bool paused_;
  Index nodes_ = 0;
  Index unclocked_ = 0;
  std::vector<Node> deferred_;
};

/// One thread's means of searching a tree.
class Explorer {
 public:
  virtual ~Explorer() = default;
  virtual void explore(const Node& node, Walk& walk) = 0;
};

/// What is left of a tree. It is searched a spell at a time, which lets several trees take turns,
/// and hands the unfinished branches of one thread to all.
class Frontier {
 public:
  using MakeExplorer = std::function<std::unique_ptr<Explorer>()>;

  explicit Frontier(MakeExplorer make, Node root = {})
      : make_(std::move(make)), root_(std::move(root)), pending_{root_} {}

  [[nodiscard]] bool exhausted() const { return pending_.empty(); }
  void advance(double seconds, int threads, Monitor& monitor);

  /// The time that the rest would take at the pace so far. The size of the tree is estimated from
  /// a weighted sample of each level.
  double forecast_seconds(Monitor& monitor);

 private:
  MakeExplorer make_;
  std::vector<std::unique_ptr<Explorer>> explorers_;
  Node root_;
  std::vector<Node> pending_;
  Index nodes_ = 0;
  double seconds_ = 0;
};

}  // namespace pmle::tensor
