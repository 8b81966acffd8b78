#include "tensor/frontier.hpp"

#include <cmath>
#include <iterator>
#include <mutex>

#include "common/parallel.hpp"
#include "common/random.hpp"

namespace pmle::tensor {

namespace {

struct Sampled {
  Node node;
  double weight;  // the number of nodes that it stands for
};

/// Keeps about `size` nodes, without bias. The few most promising nodes of a level have most of the
/// descendants, so each tenfold range of rank gets an equal part of the sample.
std::vector<Sampled> thinned(std::vector<Sampled> level, double size, Random& random) {
  if (static_cast<double>(level.size()) <= size) return level;
  std::stable_sort(level.begin(), level.end(), [](const Sampled& one, const Sampled& other) {
    return one.node.promise > other.node.promise;
  });
  const double start = 10 * level.front().weight;
  double total = start;
  for (const Sampled& entry : level) total += entry.weight;
  const double rate = size / std::log(total / start);
  std::vector<Sampled> kept;
  double rank = start;
  double due = random.uniform();
  for (Sampled& entry : level) {
    const double chance = std::min(rate * std::log1p(entry.weight / rank), 1.0);
    rank += entry.weight;
    due -= chance;
    if (due > 0) continue;
    due += 1;
    kept.push_back({std::move(entry.node), entry.weight / chance});
  }
  return kept;
}

}  // namespace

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
  constexpr double kLargestSample = 400;
  constexpr double kSmallestSample = 8;
  constexpr double kSecondsPerLevel = 0.002;
  constexpr double kEndless = 1e12;  // seconds
  const double pace = seconds_ / static_cast<double>(nodes_);
  Random random(nodes_);
  std::vector<Sampled> sample = {{root_, 1}};
  double seconds = 0;
  while (!sample.empty() && seconds < kEndless && !monitor.out_of_time()) {
    const double start = monitor.elapsed_seconds();
    std::vector<Sampled> children;
    for (const auto& [node, weight] : sample) {
      seconds += pace * weight;
      Walk walk(monitor, 0);
      explorers_[0]->explore(node, walk);
      for (Node& child : walk.deferred()) children.push_back({std::move(child), weight});
    }
    monitor.poll();
    const double affordable =
        static_cast<double>(sample.size()) * kSecondsPerLevel / (monitor.elapsed_seconds() - start);
    sample = thinned(std::move(children), std::clamp(affordable, kSmallestSample, kLargestSample),
                     random);
  }
  // A sample can miss a rare, huge subtree. A tree that has outrun its estimate is expected to take
  // as long again, so that it cannot keep the other tree waiting for ever.
  if (seconds < seconds_) return seconds_;
  // The part already searched may have been larger, under a worse incumbent.
  return std::max(seconds - seconds_, seconds / 10);
}

}  // namespace pmle::tensor
