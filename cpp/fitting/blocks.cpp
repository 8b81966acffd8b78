#include "fitting/blocks.hpp"

#include <cmath>
#include <numeric>

#include "common/parallel.hpp"
#include "operator/field.hpp"
#include "search/budget.hpp"

namespace pmle::fitting {
namespace {

/// What all partitions of one graph share.
struct Graph {
  Graph(const Observations& data, const BlockModel& model)
      : model(model),
        n(data.n()),
        couplings(PseudoLikelihood{data, least_squares({1, 1})}.couplings(1 / model.unit)),
        matrix(make_operator(couplings, "the matrix")),
        degrees(matrix->times(Vector(n, 1.0), data.threads(), data.monitor())),
        volume(std::reduce(degrees.begin(), degrees.end())),
        theta_sum(std::reduce(model.theta.begin(), model.theta.end())) {}

  BlockModel model;
  int n;
  Couplings couplings;
  std::unique_ptr<Operator> matrix;
  Vector degrees;
  double volume, theta_sum;
};

/// The best parameters for a partition, as the weights of an objective: the couplings are
/// edge A_ij - null theta_i theta_j, and the field on_degree d_i + on_theta theta_i + on_node.
struct Parameters {
  double edge, null, on_degree, on_theta, on_node;
  double likelihood, sizes;  // the two terms of the log-likelihood
  std::array<double, 3> affinities;
  bool right_kind;  // whether the groups attract or repel as they should
};

/// From x . 1, x . d, x . theta and x' A x.
Parameters best_parameters(const Graph& graph, const std::array<double, 4>& totals) {
  const auto [sum, degree, theta, inside] = totals;
  const double volume = graph.volume, all = graph.theta_sum, n = graph.n;
  const double share = (all + theta) / (2 * all);
  const std::array<double, 3> edges = {(volume + 2 * degree + inside) / 4, (volume - inside) / 4,
                                       (volume - 2 * degree + inside) / 4};
  const std::array<double, 3> expected = {volume * share * share, volume * share * (1 - share),
                                          volume * (1 - share) * (1 - share)};
  Parameters fitted = {};
  std::array<double, 3> logs;
  for (int k = 0; k < 3; ++k) {
    // Half an edge on each side keeps the logarithm of an empty block finite.
    const double affinity = fitted.affinities[k] =
        (std::max(edges[k], 0.0) + 0.5) / (expected[k] + 0.5);
    logs[k] = std::log(affinity);
    fitted.likelihood += (edges[k] * logs[k] - expected[k] * (affinity - 1)) * (k == 1 ? 1 : 0.5);
  }
  const auto [plus, across, minus] = fitted.affinities;
  const double density = volume / (all * all), members = (n + sum) / 2;
  const double log_plus = std::log((members + 0.5) / (n + 1)),
               log_minus = std::log((n - members + 0.5) / (n + 1));
  fitted.edge = (logs[0] + logs[2] - 2 * logs[1]) / 4;
  fitted.null = density * (plus + minus - 2 * across) / 4;
  fitted.on_degree = (logs[0] - logs[2]) / 4;
  fitted.on_theta = -density * all * (plus - minus) / 4;
  fitted.right_kind = graph.model.sign * fitted.edge > 0;
  fitted.on_node = (log_plus - log_minus) / 2;
  fitted.sizes = members * log_plus + (n - members) * log_minus;
  return fitted;
}

/// Two groups, with the running totals that the likelihood depends on.
class Partition {
 public:
  explicit Partition(const Graph& graph)
      : graph_(&graph), field_(*graph.matrix), unit_(std::ldexp(1.0, graph.matrix->exponent())) {}

  [[nodiscard]] const Vector& x() const { return x_; }

  void flip(int i) {
    const double step = -2 * x_[i];
    inside_ += 2 * step * neighbours(i);
    field_.move(i, step);
    sum_ += step;
    degree_ += step * graph_->degrees[i];
    theta_ += step * graph_->model.theta[i];
    x_[i] += step;
  }

  [[nodiscard]] Parameters refit() const {
    return best_parameters(*graph_, {sum_, degree_, theta_, inside_});
  }

  [[nodiscard]] double own_field(int i, const Parameters& fitted) const {
    return fitted.on_degree * graph_->degrees[i] + fitted.on_theta * graph_->model.theta[i] +
           fitted.on_node;
  }

  /// What the log-likelihood loses, at these parameters, if node i changes sides.
  [[nodiscard]] double margin(int i, const Parameters& fitted) const {
    const double theta = graph_->model.theta[i];
    return 2 * x_[i] *
           (fitted.edge * neighbours(i) - fitted.null * theta * (theta_ - theta * x_[i]) +
            own_field(i, fitted));
  }

  /// As of the last ascent.
  [[nodiscard]] double score() const { return score_; }

  /// Moves nodes and refits the parameters, in turn, until no node gains.
  void ascend_from(Vector x, Monitor& monitor) {
    constexpr int kMostSweeps = 200;
    constexpr double kRoundOff = 1e-9;
    x_ = std::move(x);
    field_.reset(x_, monitor);
    sum_ = std::reduce(x_.begin(), x_.end());
    degree_ = dot(x_, graph_->degrees);
    theta_ = dot(x_, graph_->model.theta);
    inside_ = 0;
    for (int i = 0; i < graph_->n; ++i) inside_ += x_[i] * neighbours(i);
    bool moved = true;
    for (int sweep = 0; moved && sweep < kMostSweeps && !monitor.out_of_time(); ++sweep) {
      monitor.poll();
      const Parameters fitted = refit();
      moved = false;
      for (int i = 0; i < graph_->n; ++i) {
        // A single group explains nothing, and no move leads out of it.
        if (margin(i, fitted) >= -kRoundOff || x_[i] * sum_ == 2 - graph_->n) continue;
        flip(i);
        moved = true;
      }
    }
    score_ = evidence();
  }

  /// How partitions are ranked: the log-likelihood with the labels summed out, to first order in
  /// single flips. Without that entropy, a weak split would lose to having almost a single group.
  [[nodiscard]] double evidence() const {
    const Parameters fitted = refit();
    if (!fitted.right_kind) return search::Range().low;
    double entropy = 0, product = 1;
    for (int i = 0; i < graph_->n; ++i) {
      product *= 1 + std::exp(-static_cast<float>(std::max(margin(i, fitted), 0.0)));
      if (product > 1e300) entropy += std::log(std::exchange(product, 1));
    }
    return fitted.likelihood + fitted.sizes + entropy + std::log(product);
  }

 private:
  /// (A x)_i.
  [[nodiscard]] double neighbours(int i) const {
    return unit_ * field_[i] + graph_->matrix->centre() * (sum_ - x_[i]);
  }

  const Graph* graph_;
  Vector x_;
  Field field_;
  double unit_;
  double score_ = 0;
  double sum_ = 0, degree_ = 0, theta_ = 0, inside_ = 0;  // x . 1, x . d, x . theta and x' A x
};

/// The best of the partitions that cut an ordering of the nodes at one of its quantiles.
Vector best_cut(const Graph& graph, const Observations& data, std::span<const double> keys) {
  constexpr int kParts = 256, kSample = 64 * kParts;
  const int n = graph.n;
  Vector sample, borders;
  for (int i = 0; i < n; i += n / kSample + 1) sample.push_back(keys[i]);
  std::ranges::sort(sample);
  for (std::size_t k = 1; k < kParts; ++k) borders.push_back(sample[k * sample.size() / kParts]);
  Aligned<std::uint8_t> parts(n);
  for (int i = 0; i < n; ++i)
    parts[i] = std::ranges::upper_bound(borders, keys[i]) - borders.begin();
  // Each node's edges to later parts, less those to earlier ones, are what it adds to the cut.
  const Vector onward = data.accumulate(
      1,
      [&](Chunk& chunk, double* sums) {
        const double* y = chunk[Chunk::kY];
        double* terms = chunk[Chunk::kTerms];
        for (const Run& run : chunk.runs) {
          run.for_each([=, own = parts[run.row], others = parts.data()](auto k, auto j) {
            terms[k] =
                y[k] * (static_cast<int>(others[j] > own) - static_cast<int>(others[j] < own));
          });
        }
        chunk.add_product(terms, nullptr, sums);
      },
      true);
  std::array<std::array<double, 4>, kParts> steps = {};
  for (int i = 0; i < n; ++i) {
    const std::array step = {2.0, 2 * graph.degrees[i], 2 * graph.model.theta[i],
                             4 * onward[i] / graph.model.unit};
    for (int k = 0; k < 4; ++k) steps[parts[i]][k] += step[k];
  }
  std::array<double, 4> totals = {1.0 * n, graph.volume, graph.theta_sum, graph.volume};
  int best = kParts / 2;
  double most = search::Range().low;
  for (int part = 0; part + 1 < kParts; ++part) {
    for (int k = 0; k < 4; ++k) totals[k] -= steps[part][k];
    const Parameters fitted = best_parameters(graph, totals);
    if (!fitted.right_kind || std::abs(totals[0]) == n ||
        fitted.likelihood <= most + 1e-9 * graph.volume)
      continue;
    most = fitted.likelihood;
    best = part;
  }
  Vector x(n);
  for (int i = 0; i < n; ++i) x[i] = parts[i] <= best ? -1 : 1;
  return x;
}

search::Objective objective_at(const Graph& graph, double edge, double null) {
  search::Objective objective;
  objective.couplings = graph.couplings;
  objective.couplings.scale *= edge;
  objective.couplings.null = {0, graph.model.theta, {null}};
  return objective;
}

/// Searches near a partition at its own parameters, for as long as that gains.
void search_near(const Graph& graph, Searcher searcher, int rounds, Partition& partition,
                 Monitor& monitor) {
  searcher.options.restarts = 0;
  for (int round = 0; round < rounds && !monitor.out_of_time(); ++round) {
    const Parameters fitted = partition.refit();
    Vector field(graph.n);
    for (int i = 0; i < graph.n; ++i) field[i] = partition.own_field(i, fitted);
    search::Objective objective = objective_at(graph, fitted.edge, fitted.null);
    objective.field = field;
    searcher.starts = {partition.x()};
    Partition found(graph);
    found.ascend_from(searcher.run(objective, 0.5, monitor).x, monitor);
    if (found.score() <= partition.score() + 1e-9 * graph.volume) return;
    partition = std::move(found);
  }
}

}  // namespace

BlockFit fit_blocks(const Observations& data, const BlockModel& model, const Searcher& searcher,
                    std::span<const double> orderings) {
  Monitor& monitor = data.monitor();
  const Graph graph(data, model);
  const int n = graph.n;
  // A large graph has one deep valley, which short runs find. A small one is cheap to search.
  const double effort =
      searcher.options.effort * clip(2e5 / n / n, searcher.options.tuning.graph_effort, 1.0);
  // Runs on a very large one all end alike, and the orderings give it other starts.
  const int runs = n < 300000 ? 2 : 1;
  Searcher brief = searcher;
  brief.options.effort = effort * search::Budget::default_runs(n, false) /
                         search::Budget::default_runs(n, data.matrix().sparse());
  if (!brief.options.restarts && effort < 0.25) brief.options.restarts = runs;
  brief.starts.clear();

  std::vector<Vector> starts = searcher.starts;
  const std::ptrdiff_t given = std::ssize(starts);
  search::Status status = search::Status::heuristic;
  if (brief.options.restarts != 0) {
    const double density = graph.volume / (graph.theta_sum * graph.theta_sum);
    const search::Result modular =
        brief.run(objective_at(graph, model.sign, model.sign * density), 0.5, monitor);
    for (auto end = modular.restart_states.begin(); end != modular.restart_states.end(); end += n) {
      starts.emplace_back(end, end + n);
    }
    if (modular.status == search::Status::time_limit) status = modular.status;
  }
  for (std::size_t first = 0; first < orderings.size(); first += n) {
    starts.push_back(best_cut(graph, data, orderings.subspan(first, n)));
  }
  std::vector<Partition> ends(starts.size(), Partition(graph));
  parallel_for(std::ssize(ends), n > 10000 ? data.threads() : 1, monitor,
               [&](std::int64_t k, int) { ends[k].ascend_from(std::move(starts[k]), monitor); });

  std::vector<std::pair<double, Vector>> unaided;
  for (const Partition& end : std::span(ends).subspan(given))
    unaided.emplace_back(end.score(), end.x());
  std::ranges::stable_sort(ends, std::greater(), &Partition::score);
  const int leaders =
      static_cast<int>(std::min<double>(std::ssize(ends), 4 * std::sqrt(effort) + 0.5));
  for (Partition& end : std::span(ends).first(leaders))
    search_near(graph, brief, leaders, end, monitor);
  const Partition& best = *std::ranges::max_element(ends, {}, &Partition::score);

  const Parameters fitted = best.refit();
  Vector restarts, margins(n);
  for (const auto& [score, x] : unaided) {
    if (score >= best.score() - kNearlyAsGood * fitted.likelihood)
      restarts.insert(restarts.end(), x.begin(), x.end());
  }
  for (int i = 0; i < n; ++i) margins[i] = std::max(best.margin(i, fitted), 0.0);
  if (monitor.out_of_time()) status = search::Status::time_limit;
  return {best.x(),           fitted.likelihood, status, std::move(restarts),
          std::move(margins), fitted.affinities};
}

}  // namespace pmle::fitting
