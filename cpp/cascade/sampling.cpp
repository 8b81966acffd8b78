#include "cascade/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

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

/// A cheap guess at the value of a subtree, and at its slope in the field. Any guess keeps the
/// estimate right; a good one makes small trees enough.
struct Guess {
  Terminal terminal;  ///< with the mu that the levels below add wherever f is linear
  double spread;      ///< the deviation of the field still to come

  [[nodiscard]] std::pair<double, double> value_and_slope(double field) const {
    const double below = terminal(field - spread);
    const double above = terminal(field + spread);
    const double slope = spread > 0 ? (above - below) / (2 * spread) : 0;
    return {(above + below) / 2,
            std::clamp(slope, terminal.values.front(), terminal.values.back())};
  }
};

/// What all samples of one problem share.
struct Plan {
  std::vector<Guess> guesses;      ///< from each layer
  std::vector<double> cumulative;  ///< of the weights of the root's fields
  std::vector<double> offsets;     ///< the mean guess less each field's own: a control variate

  explicit Plan(const Problem& problem)
      : guesses(problem.levels.size() + 1, {problem.terminal, 0}) {
    for (std::size_t p = problem.levels.size(); p-- > 0;) {
      const auto [height, variance] = problem.levels[p];
      guesses[p].terminal.mu = guesses[p + 1].terminal.mu + height * variance / 2;
      guesses[p].spread = std::hypot(guesses[p + 1].spread, std::sqrt(variance));
    }
    const auto& weights = problem.weights;
    std::partial_sum(weights.begin(), weights.end(), std::back_inserter(cumulative));
    for (const double field : problem.fields)
      offsets.push_back(guesses[0].value_and_slope(field).first);
    const double mean = std::inner_product(weights.begin(), weights.end(), offsets.begin(), 0.0);
    for (double& offset : offsets) offset = mean - offset;
  }
};

class AverageDraw {
 public:
  AverageDraw(const Problem& problem, const Plan& plan, std::uint32_t states)
      : problem_(problem),
        plan_(plan),
        states_(states),
        tree_(problem.levels, problem.terminal.inverse_temperature) {}

  void operator()(Random& random, std::vector<double>& numbers) {
    const double cold = problem_.terminal.inverse_temperature;
    const auto first = plan_.cumulative.begin();
    const auto atom = std::lower_bound(first, plan_.cumulative.end() - 1, random.uniform()) - first;
    fields_ = {problem_.fields[atom]};
    fine_ = coarse_ = {plan_.offsets[atom]};
    for (std::size_t depth = 0; depth < problem_.levels.size(); ++depth) {
      look_ahead(plan_.guesses[depth]);
      tree_.grow(depth, scores_, states_, random);
      carry(tree_.layer(depth + 1), fine_, 1, cold, scratch_);
      fine_.swap(scratch_);
      carry(tree_.layer(depth + 1), coarse_, 4, cold, scratch_);
      coarse_.swap(scratch_);
      descend(depth, random);
    }
    std::ranges::transform(fields_, fields_.begin(), std::cref(problem_.terminal));
    numbers[0] = soft_total(fine_, fields_, cold);
    numbers[1] = numbers[0] - soft_total(coarse_, fields_, cold);
  }

 private:
  void look_ahead(const Guess& guess) {
    scores_.clear();
    slopes_.clear();
    for (std::size_t node = 0; node < fields_.size(); ++node) {
      const auto [value, slope] = guess.value_and_slope(fields_[node]);
      scores_.push_back(fine_[node] + value);
      slopes_.push_back(slope);
    }
  }

  /// Shifting the children's Gaussians by m v c and charging the log of the likelihood ratio,
  /// over m, to their energies leaves the mean unchanged, because a Poisson process of exponent
  /// zeta sees its marks only through their moment of order zeta. With c near the slope, the
  /// children that decide the sum are the first ones.
  void descend(std::size_t depth, Random& random) {
    const auto [height, variance] = problem_.levels[depth];
    const double sigma = std::sqrt(variance);
    scratch_.clear();
    for (const std::uint32_t parent : tree_.layer(depth + 1).parents) {
      const double noise = sigma * random.normal();
      const double shift = height * variance * slopes_[parent];
      const double charge = slopes_[parent] * (noise + shift / 2);
      fine_[scratch_.size()] -= charge;
      coarse_[scratch_.size()] -= charge;
      scratch_.push_back(fields_[parent] + shift + noise);
    }
    fields_.swap(scratch_);
  }

  const Problem& problem_;
  const Plan& plan_;
  std::uint32_t states_;
  Tree tree_;
  std::vector<double> fields_, fine_, coarse_, scores_, slopes_, scratch_;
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
  const Plan plan(problem);
  return average(AverageDraw(problem, plan, sampling.states), 2, sampling, monitor);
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
      const double sigma = std::sqrt(levels[depth].variance);
      scratch.clear();
      for (const std::uint32_t parent : tree.layer(depth + 1).parents) {
        scratch.push_back(fields[parent] + sigma * random.normal());
      }
      fields.swap(scratch);
    }
    leaves.fields.insert(leaves.fields.end(), fields.begin(), fields.end());
  }
  return leaves;
}

}  // namespace pmle::cascade
