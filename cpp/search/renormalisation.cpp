#include "search/renormalisation.hpp"

namespace pmle::search {

Renormalisation::Renormalisation(SpinGraph graph, const Tuning& tuning, Monitor& monitor,
                                 std::optional<bool> expander)
    : tuning_(tuning), reduction_(std::move(graph), monitor) {
  if (reduction_.core().size() == 0) return;
  replicas_.emplace(reduction_.core(), tuning);
  expander_ = expander ? *expander : replicas_->expander();
}

Spins Renormalisation::run(RunContext& context, const Spins* incumbent, double heat) const {
  // A level costs as much as some 50 steps, and gains less than they do on a random graph.
  constexpr int kWorthLevels = 150;
  if (!replicas_) return {};
  const int n = reduction_.core().size();
  const bool multilevel = !expander_ || context.steps >= kWorthLevels;
  const double now = context.monitor.elapsed_seconds();
  const double share = multilevel ? 1 - tuning_.shrinkage * (expander_ ? 0.6 : 1) : 1;
  Schedule schedule(std::min(context.steps, 600 + std::int64_t{n} * n / 32), n,
                    now + share * (context.deadline - now), context.monitor);
  Population population =
      replicas_->run(schedule, context.random, !expander_ || incumbent != nullptr,
                     heat < 1 ? incumbent : nullptr, heat);
  context.truncated |= schedule.truncated();
  for (int i = 0; incumbent != nullptr && i < n; ++i)
    population.words[i] = (population.words[i] & ~1U) | (*incumbent)[i];
  return multilevel ? recombine(std::move(population), context) : rank(population).best;
}

Spins Renormalisation::recombine(Population population, RunContext& context) const {
  const SpinGraph& graph = reduction_.core();
  const int n = graph.size();
  Ranking ranking = rank(population);
  if (context.monitor.elapsed_seconds() >= context.deadline) {
    context.truncated = true;
    return std::move(ranking.best);
  }
  std::vector<std::uint32_t>& differences = population.words;
  for (int i = 0; i < n; ++i) differences[i] ^= 0U - ranking.best[i];

  // Fewer and fewer of the best states must agree on an edge, until enough sites have merged.
  // A frustrated edge joins nothing, so a domain that all of them have wrong can still turn.
  Clusters clusters(n);
  std::vector<std::array<int, 2>> loose(graph.edges.size()), rigid(loose.size());
  std::size_t satisfied = 0;
  for (const auto [i, j, weight] : graph.edges) {
    loose[satisfied] = {i, j};
    satisfied +=
        static_cast<int>(weight < 0) ^ static_cast<int>(ranking.best[i] == ranking.best[j]);
  }
  loose.resize(satisfied);
  for (int kept = population.count; clusters.count() > tuning_.shrinkage * n; kept = kept * 3 / 4) {
    if (kept < 2) return std::move(ranking.best);
    std::uint32_t mask = 0;
    for (const int r : std::span(ranking.order).first(kept)) mask |= 1U << r;
    std::size_t found = 0, left = 0;
    for (const std::array<int, 2> ends : loose) {
      const bool agreed = ((differences[ends[0]] ^ differences[ends[1]]) & mask) == 0;
      rigid[found] = loose[left] = ends;
      found += static_cast<int>(agreed);
      left += static_cast<int>(!agreed);
    }
    loose.resize(left);
    for (const auto [i, j] : std::span(rigid).first(found)) clusters.join(i, j);
  }
  loose = rigid = decltype(loose)();

  const int count = clusters.count();
  const std::vector<int> labels = std::move(clusters).labels();
  const Renormalisation coarse(contract(graph, ranking.best, labels, count), tuning_,
                               context.monitor, expander_);
  const Spins unturned(coarse.reduction_.core().size());
  const Spins turns = coarse.reduction_.expand(coarse.run(context, &unturned));
  for (int i = 0; i < n; ++i) ranking.best[i] ^= turns[labels[i]];
  return std::move(ranking.best);
}

}  // namespace pmle::search
