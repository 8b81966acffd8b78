#pragma once
#include <atomic>
#include <mutex>
#include <utility>

#include "tensor/problem.hpp"

namespace pmle::tensor {

/// The best choice so far, shared by every search and thread. Ties follow a total order, so the
/// winner does not depend on who offers first.
class Incumbent {
 public:
  Incumbent(const Problem& problem, Set choice)
      : problem_(problem), choice_(std::move(choice)), score_(problem.score(choice_)) {}

  [[nodiscard]] Index score() const { return score_.load(std::memory_order_relaxed); }

  [[nodiscard]] Set choice() const {
    const std::scoped_lock lock(mutex_);
    return choice_;
  }

  /// Whether the increasing `choice` would take over if it had this score.
  [[nodiscard]] bool yields_to(Index score, const Set& choice) const {
    const std::scoped_lock lock(mutex_);
    return loses(score, choice);
  }

  /// `members` may be in any order.
  void offer(SetView members) {
    Set choice = sorted(members);
    const Index score = problem_.score(choice);
    if (score < this->score()) return;
    const std::scoped_lock lock(mutex_);
    if (!loses(score, choice)) return;
    choice_ = std::move(choice);
    score_ = score;
  }

 private:
  [[nodiscard]] bool loses(Index score, const Set& choice) const {
    return score > score_ || (score == score_ && problem_.prefers(choice, choice_));
  }

  const Problem& problem_;
  mutable std::mutex mutex_;
  Set choice_;
  std::atomic<Index> score_;
};

}  // namespace pmle::tensor
