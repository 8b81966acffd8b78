#include "cascade/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cascade/tree.hpp"
#include "common/parallel.hpp"

namespace pmle::cascade {
namespace {

constexpr std::int64_t kMaxBlocks = 256;

/// Running means and sums of squared deviations, by Chan, Golub and LeVeque's update.
struct Moments {
  double count = 0;
  std::vector<double> means;
  std::vector<double> squares;

  explicit Moments(std::size_t size) : means(size), squares(size) {}

  void merge(const Moments& other) {
    count += other.count;
    for (std::size_t i = 0; i < means.size(); ++i) {
      const double step = other.means[i] - means[i];
      means[i] += step * other.count / count;
      squares[i] += other.squares[i] + step * other.count * (other.means[i] - means[i]);
    }
  }
};

/// Averages the `size` numbers that draw(random, numbers) writes. Each block of samples works on
/// its own copy of `draw` and its own stream, and the blocks are merged in order.
template <class Draw>
Means average(const Draw& prototype, std::size_t size, const Sampling& sampling, Monitor& monitor) {
  const std::int64_t blocks = std::min(kMaxBlocks, (sampling.samples + 15) / 16);
  std::vector<Moments> parts(blocks, Moments(size));
  parallel_for(blocks, sampling.threads, monitor, [&](std::int64_t block, int) {
    Draw draw = prototype;
    Random random(sampling.seed, block);
    Moments one(size);
    Moments part(size);
    one.count = 1;
    for (std::int64_t sample = block; sample < sampling.samples; sample += blocks) {
      monitor.poll();
      draw(random, one.means);
      part.merge(one);
    }
    parts[block] = part;
    monitor.set_progress(static_cast<double>(block + 1) / static_cast<double>(blocks));
  });
  Moments total(size);
  for (const Moments& part : parts) total.merge(part);
  for (double& square : total.squares)
    square = std::sqrt(square / (total.count * (total.count - 1)));
  return {total.means, total.squares};
}

/// The energies of a layer when each node keeps one child in `thinning`, and these share the
/// weight of the rest.
void carry(const Tree::Layer& layer, const std::vector<double>& above, std::size_t thinning,
           double inverse_temperature, std::vector<double>& below) {
  const std::size_t size = layer.parents.size();
  below.assign(size, -kInfinity);
  for (std::size_t first = 0, end = 0; first < size; first = end) {
    const std::uint32_t parent = layer.parents[first];
    while (end < size && layer.parents[end] == parent) ++end;
    const std::size_t kept = 1 + (end - first - 1) / thinning;
    if (kept == 1 || above[parent] == -kInfinity) {
      below[first] = above[parent];
      continue;
    }
    const double gift = layer.leftovers[first + kept - 1] - std::log(kept) / inverse_temperature;
    for (std::size_t child = first; child < first + kept; ++child) {
      below[child] = above[parent] + soft_maximum(layer.shares[child], gift, inverse_temperature);
    }
  }
}

/// log(sum exp(L (energy + value))) / L.
double soft_total(const std::vector<double>& energies, const std::vector<double>& values,
                  double inverse_temperature) {
  double best = -kInfinity;
  for (std::size_t i = 0; i < values.size(); ++i) best = std::max(best, energies[i] + values[i]);
  if (inverse_temperature == kInfinity) return best;
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double exponent = inverse_temperature * (energies[i] + values[i] - best);
    if (exponent > -40) sum += std::exp(exponent);
  }
  return best + std::log(sum) / inverse_temperature;
}

class AverageDraw {
 public:
  AverageDraw(const Problem& problem, std::span<const double> cumulative, std::uint32_t states)
      : problem_(problem),
        cumulative_(cumulative),
        states_(states),
        tree_(problem.levels, problem.terminal.inverse_temperature) {}

  void operator()(Random& random, std::vector<double>& numbers) {
    const Terminal& terminal = problem_.terminal;
    const double cold = terminal.inverse_temperature;
    const auto atom =
        std::lower_bound(cumulative_.begin(), cumulative_.end() - 1, random.uniform());
    fields_ = {problem_.fields[atom - cumulative_.begin()]};
    fine_ = coarse_ = {0.0};
    for (std::size_t depth = 0;; ++depth) {
      values_.resize(fields_.size());
      std::ranges::transform(fields_, values_.begin(), std::cref(terminal));
      if (depth == problem_.levels.size()) break;
      // Scores use the field so far, so the search goes deepest where the sum is decided.
      std::ranges::transform(values_, fine_, values_.begin(), std::plus());
      tree_.grow(depth, values_, states_, random);
      tree_.descend(depth, fields_, scratch_, random);
      fields_.swap(scratch_);
      carry(tree_.layer(depth + 1), fine_, 1, cold, scratch_);
      fine_.swap(scratch_);
      carry(tree_.layer(depth + 1), coarse_, 4, cold, scratch_);
      coarse_.swap(scratch_);
    }
    numbers[0] = soft_total(fine_, values_, cold);
    numbers[1] = numbers[0] - soft_total(coarse_, values_, cold);
  }

 private:
  const Problem& problem_;
  std::span<const double> cumulative_;
  std::uint32_t states_;
  Tree tree_;
  std::vector<double> fields_, values_, fine_, coarse_, scratch_;
};

/// The number of edges that the paths to the best and second-best leaves have in common.
std::size_t shared_edges_of_best_two(const Tree& tree, std::size_t levels) {
  const auto& energies = tree.layer(levels).energies;
  if (energies.size() == 1) return levels;
  // The first node of each layer lies on the path to the best leaf.
  std::size_t node = std::max_element(energies.begin() + 1, energies.end()) - energies.begin();
  for (; node != 0; --levels) node = tree.layer(levels).parents[node];
  return levels;
}

}  // namespace

Means sample_average(const Problem& problem, const Sampling& sampling, Monitor& monitor) {
  std::vector<double> cumulative(problem.weights.size());
  std::partial_sum(problem.weights.begin(), problem.weights.end(), cumulative.begin());
  return average(AverageDraw(problem, cumulative, sampling.states), 2, sampling, monitor);
}

Means sample_overlaps(std::span<const Level> levels, double inverse_temperature,
                      const Sampling& sampling, Monitor& monitor) {
  const auto draw = [&, tree = Tree(levels, inverse_temperature)](
                        Random& random, std::vector<double>& chances) mutable {
    tree.grow_all(sampling.states, random);
    std::ranges::fill(chances, 0.0);
    if (inverse_temperature == kInfinity) {
      chances[shared_edges_of_best_two(tree, levels.size())] = 1;
      return;
    }
    // Two states share at least p edges with the sum of the squared weights of layer p.
    for (std::size_t p = 0; p <= levels.size(); ++p) {
      for (const double energy : tree.layer(p).energies) {
        chances[p] += std::exp(2 * inverse_temperature * energy);
      }
      if (p > 0) chances[p - 1] -= chances[p];
    }
  };
  return average(draw, levels.size() + 1, sampling, monitor);
}

Leaves sample_leaves(std::span<const Level> levels, double inverse_temperature,
                     std::uint32_t states, std::int64_t sites, std::uint64_t seed,
                     Monitor& monitor) {
  Random random(seed);
  Tree tree(levels, inverse_temperature);
  tree.grow_all(states, random);
  Leaves leaves{tree.layer(levels.size()).energies, {}, {}};
  const std::size_t count = leaves.energies.size();
  leaves.ancestors.resize(levels.size() * count);
  for (std::size_t leaf = 0; leaf < count; ++leaf) {
    std::size_t node = leaf;
    for (std::size_t p = levels.size(); p > 0; node = tree.layer(p--).parents[node]) {
      leaves.ancestors[(p - 1) * count + leaf] = static_cast<std::int64_t>(node);
    }
  }
  leaves.fields.reserve(sites * count);
  std::vector<double> fields;
  std::vector<double> scratch;
  for (std::int64_t site = 0; site < sites; ++site) {
    monitor.poll();
    fields = {0.0};
    for (std::size_t depth = 0; depth < levels.size(); ++depth) {
      tree.descend(depth, fields, scratch, random);
      fields.swap(scratch);
    }
    leaves.fields.insert(leaves.fields.end(), fields.begin(), fields.end());
  }
  return leaves;
}

}  // namespace pmle::cascade
