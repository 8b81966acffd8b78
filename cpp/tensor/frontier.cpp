#include "tensor/frontier.hpp"

#include <iterator>
#include <mutex>

#include "common/parallel.hpp"

namespace pmle::tensor {

void Walk::defer(SetView members, const Candidates& candidates) {
  Index slot = children_++;
  if (random_ != nullptr && slot >= sample_size_) {
    slot = static_cast<Index>(random_->uniform() * static_cast<double>(children_));
    if (slot >= sample_size_) return;
  } else {
    deferred_.emplace_back();
  }
  deferred_[slot] = {Set(members.begin(), members.end()), candidates};
}

void Frontier::advance(double seconds, int threads, Monitor& monitor) {
  if (std::ssize(explorers_) < threads) explorers_.resize(threads);
  const double start = monitor.elapsed_seconds();
  std::mutex mutex;
  parallel_for(threads, threads, monitor, [&](Index slot, int) {
    if (!explorers_[slot]) explorers_[slot] = make_();
    Walk walk(monitor, start + seconds);
    std::unique_lock lock(mutex);
    while (!pending_.empty() && !walk.paused()) {
      const Node node = std::move(pending_.back());
      pending_.pop_back();
      lock.unlock();
      explorers_[slot]->explore(node, walk);
      lock.lock();
    }
    // The deepest go on top, which keeps the stack short.
    std::move(walk.deferred().rbegin(), walk.deferred().rend(), std::back_inserter(pending_));
    nodes_ += walk.nodes();
  });
  seconds_ += monitor.elapsed_seconds() - start;
}

double Frontier::forecast_seconds(Monitor& monitor) {
  constexpr double kSecondsPerLevel = 0.002;
  constexpr double kEndless = 1e30;
  const double pace = seconds_ / static_cast<double>(nodes_);
  // A sampled node is rebuilt from the root, which costs some tens of ordinary nodes.
  const auto sample_size = static_cast<Index>(std::clamp(kSecondsPerLevel / (20 * pace), 8.0, 2e3));
  Random random(nodes_);
  std::vector<Node> sample = pending_;
  double multiplicity = 1;
  double nodes = 0;
  while (!sample.empty() && nodes * pace < kEndless && !monitor.out_of_time()) {
    nodes += multiplicity * static_cast<double>(sample.size());
    Walk walk(monitor, random, sample_size);
    const auto stride = std::max<std::size_t>(sample.size() / sample_size, 1);
    const std::size_t first = random.below(static_cast<std::uint32_t>(stride));
    for (std::size_t i = first; i < sample.size(); i += stride)
      explorers_[0]->explore(sample[i], walk);
    sample = std::move(walk.deferred());
    multiplicity *=
        static_cast<double>(stride) *
        std::max(static_cast<double>(walk.children()) / static_cast<double>(sample_size), 1.0);
  }
  return nodes * pace;
}

}  // namespace pmle::tensor
