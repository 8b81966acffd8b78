#include "clustering/graph.hpp"

#include <numeric>

#include "clustering/ranges.hpp"
#include "clustering/weight_bins.hpp"

namespace pmle::clustering {
namespace {

constexpr int kBatches = 8;
constexpr int kMostRuns = 32;            // in a batch
constexpr std::int64_t kLeastRun = 512;  // edges a lane
constexpr int kSampledWeights = 20000;

/// The edges and missing pairs of a view, a row at a time.
struct EdgeReader {
  const MatrixView& matrix;
  double kept;
  std::uint64_t seed;
  bool absent_is_zero;

  /// Calls use(column, weight). The weight of a missing pair is NaN.
  template <class Use>
  void visit(int i, const Use& use) const {
    constexpr int kBuffer = 256;
    double buffer[kBuffer];
    for (int first = 0; first < matrix.length(i); first += kBuffer) {
      const int count = std::min(kBuffer, matrix.length(i) - first);
      matrix.read(i, first, count, buffer);
      for (int place = 0; place < count; ++place) {
        const int j =
            matrix.sparse() ? matrix.columns[matrix.starts[i] + first + place] : first + place;
        const double weight = buffer[place];
        if (j == i || (absent_is_zero ? weight == 0 : std::isnan(weight))) continue;
        const std::uint64_t pair = std::uint64_t(std::min(i, j)) << 32 | std::max(i, j);
        if (kept < 1 && !std::isnan(weight) && Random(seed, pair).uniform() >= kept) continue;
        use(j, weight);
      }
    }
  }
};

/// The linked nodes by falling degree. Equals are shuffled, so that few in a slice are neighbours.
std::vector<std::int32_t> by_degree(const std::vector<int>& degrees) {
  const int most = std::ranges::max(degrees);
  std::vector<int> firsts(most + 2);
  for (const int degree : degrees) ++firsts[most - degree + 1];
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  std::vector<std::int32_t> order(firsts[most]);
  std::vector<int> filled(most + 1);
  Random random(0);
  for (int i = 0; i < std::ssize(degrees); ++i) {
    if (degrees[i] == 0) continue;
    // A shuffle within a window keeps the rows that are read together close in memory.
    constexpr int kWindow = 1024;
    const int rank = most - degrees[i], place = firsts[rank] + filled[rank]++;
    const int other = place - static_cast<int>(random.below((filled[rank] - 1) % kWindow + 1));
    order[place] = order[other];
    order[other] = i;
  }
  return order;
}

/// The weights of the spectral start, of mean square 1. One huge weight would take an eigenvector.
std::vector<float> start_weights(std::vector<double> weights, const std::vector<double>& edges,
                                 const std::vector<double>& sample, bool centred) {
  const double volume = std::reduce(edges.begin(), edges.end());
  const double middle = centred ? quantile(sample, 0.5) : 0;
  std::vector<double> sizes;
  for (const double weight : sample) {
    if (weight != middle) sizes.push_back(std::abs(weight - middle));
  }
  const double cap = sizes.empty() ? 1 : quantile(sizes, 0.9);
  for (double& weight : weights) weight = clip((weight - middle) / cap, -1.0, 1.0);
  const double mean = centred ? dot(weights, edges) / volume : 0;
  for (double& weight : weights) weight -= mean;
  const double norm = std::sqrt(dot(squared(weights), edges) / volume) + 1e-30;
  for (double& weight : weights) weight /= norm;
  return {weights.begin(), weights.end()};
}

void list_inner_edges(Graph& graph, int threads, Monitor& monitor) {
  std::vector<std::vector<std::int32_t>> lists(graph.runs.size() - 1);
  graph.inner_starts.resize(graph.starts.size());
  parallel_for(std::ssize(lists), threads, monitor, [&](std::int64_t run, int) {
    const auto next = std::ranges::upper_bound(graph.batches, run);
    const int low = kLanes * graph.runs[next[-1]], high = kLanes * graph.runs[*next];
    std::vector<std::int32_t>& list = lists[run];
    list.resize(kLanes * (graph.starts[graph.runs[run + 1]] - graph.starts[graph.runs[run]]) + 1);
    std::int64_t count = 0;
    for (int slice = graph.runs[run]; slice < graph.runs[run + 1]; ++slice) {
      const std::int32_t* others = &graph.neighbours[kLanes * graph.starts[slice]];
      const std::int64_t before = count;
      for (int place = 0; place < kLanes * (graph.starts[slice + 1] - graph.starts[slice]);
           ++place) {
        list[count] = place;
        count += static_cast<int>(static_cast<unsigned>(others[place] - low) <
                                  static_cast<unsigned>(high - low));
      }
      graph.inner_starts[slice + 1] = count - before;
    }
    list = {list.begin(), list.begin() + count};
    list.shrink_to_fit();
  });
  std::partial_sum(graph.inner_starts.begin(), graph.inner_starts.end(),
                   graph.inner_starts.begin());
  for (const auto& list : lists) graph.inner.insert(graph.inner.end(), list.begin(), list.end());
}

/// Sinkhorn's scaling of theta_i (1 - the share of theta that i's pairs miss) = degree_i.
Eigen::ArrayXf fitted_theta(const Graph& graph, Monitor& monitor) {
  constexpr int kSteps = 20;
  constexpr float kLeastShare = 0.02F;  // the centre of a star has no solution
  Eigen::ArrayXf theta = graph.degrees;
  for (int step = 0; step < kSteps; ++step) {
    monitor.poll();
    Eigen::ArrayXf missed = theta;
    for (int slot = 0; !graph.missing.empty() && slot < graph.slots(); ++slot) {
      for (auto place = graph.missing_starts[slot]; place < graph.missing_starts[slot + 1]; ++place)
        missed[slot] += theta[graph.missing[place]];
    }
    const auto total = static_cast<float>(theta.cast<double>().sum());
    const Eigen::ArrayXf next = graph.degrees / (1 - missed / total).max(kLeastShare);
    const bool settled = ((next - theta).abs() <= 1e-3F * theta).all();
    theta = next;
    if (settled) break;
  }
  return theta;
}

}  // namespace

Graph::Graph(const MatrixView& matrix, bool zeros, double kept, std::uint64_t seed, int threads,
             Monitor& monitor)
    : nodes(matrix.n), absent_is_zero(zeros) {
  const EdgeReader reader = {matrix, kept, seed, absent_is_zero};
  std::vector<int> counts(nodes), gaps(nodes);
  for_ranges(nodes, threads, monitor, [&](Eigen::Index first, Eigen::Index count) {
    for (int i = static_cast<int>(first); i < first + count; ++i)
      reader.visit(i, [&](int, double weight) { ++(std::isnan(weight) ? gaps : counts)[i]; });
  });
  const std::vector<std::int32_t> order = by_degree(counts);
  linked = static_cast<int>(order.size());
  volume = std::reduce(counts.begin(), counts.end(), 0.0);
  if (linked == 0) return;

  // A small graph leaves lanes empty, since neighbours that are updated together converge slowly.
  const int width = std::clamp(linked / (2 * kBatches), 1, kLanes);
  // Nodes are dealt one by one, since the largest hubs would overshoot if they moved together.
  const int span = width * kBatches;
  const int count = linked / span * kBatches + std::min(linked % span, kBatches);
  std::vector<std::int32_t> slot_of(nodes, -1);
  node_at.assign(std::size_t{kLanes} * count, -1);
  degrees.setZero(Eigen::Index{kLanes} * count);
  starts = {0};
  for (int batch = 0; batch < std::min(kBatches, linked); ++batch) {
    batches.push_back(static_cast<int>(runs.size()));
    const auto length =
        std::max(kLeastRun, static_cast<std::int64_t>(volume / (span * kMostRuns)) + 1);
    for (int first = batch; first < linked; first += span) {
      if (first == batch || starts.back() - starts[runs.back()] >= length) runs.push_back(slices());
      for (int lane = 0; lane < width && first + lane * kBatches < linked; ++lane) {
        const int node = order[first + lane * kBatches], slot = slots() + lane;
        slot_of[node] = slot;
        node_at[slot] = node;
        degrees[slot] = static_cast<float>(counts[node]);
      }
      starts.push_back(starts.back() + counts[order[first]]);
    }
  }
  batches.push_back(static_cast<int>(runs.size()));
  runs.push_back(slices());

  std::vector<double> sample;
  const auto stride = static_cast<std::int64_t>(volume / kSampledWeights) + 1;
  for (std::int64_t place = 0; place < linked; place += std::min<std::int64_t>(stride, 1000)) {
    reader.visit(order[place], [&](int, double weight) {
      if (!std::isnan(weight)) sample.push_back(weight);
    });
  }
  const WeightBins bins(sample, volume / 2, kMostKinds);

  neighbours.resize(kLanes * starts.back());
  if (!bins.borders.empty()) kinds.resize(neighbours.size());
  if (std::ranges::max(gaps) > 0) {
    missing_starts = {0};
    for (const int node : node_at)
      missing_starts.push_back(missing_starts.back() + (node < 0 ? 0 : gaps[node]));
    missing.resize(missing_starts.back());
  }
  const Eigen::MatrixXd totals = sum_ranges(nodes, threads, monitor, [&](auto first, auto size) {
    Eigen::MatrixXd edges = Eigen::MatrixXd::Zero(std::ssize(bins.medians), 1);
    for (int i = static_cast<int>(first); i < first + size; ++i) {
      const int slot = slot_of[i];
      if (slot < 0) continue;
      std::int64_t place = kLanes * starts[slot / kLanes] + slot % kLanes;
      std::int64_t gap = missing.empty() ? 0 : missing_starts[slot];
      reader.visit(i, [&](int j, double weight) {
        if (std::isnan(weight)) {
          missing[gap++] = slot_of[j];
          return;
        }
        neighbours[place] = slot_of[j];
        if (!kinds.empty()) ++edges(kinds[place] = bins.of(weight), 0);
        place += kLanes;
      });
    }
    return edges;
  });
  if (!missing.empty()) {  // pairs with isolated nodes expect no edge anyway
    std::int64_t filled = 0, place = 0;
    for (std::size_t slot = 1; slot < missing_starts.size(); ++slot) {
      for (; place < missing_starts[slot]; ++place) {
        if (missing[place] >= 0) missing[filled++] = missing[place];
      }
      missing_starts[slot] = filled;
    }
    missing.resize(filled);
  }
  list_inner_edges(*this, threads, monitor);
  kind_edges.assign(totals.data(), totals.data() + totals.size());
  if (kinds.empty()) kind_edges = {volume};
  weightings = {start_weights(bins.medians, kind_edges, sample, !absent_is_zero)};
  if (absent_is_zero && !kinds.empty()) {
    weightings.push_back(start_weights(bins.medians, kind_edges, sample, true));
    weightings.emplace_back(kind_edges.size(), 1);
  }
  theta = absent_is_zero ? fitted_theta(*this, monitor) : Eigen::ArrayXf::Zero(slots());
}

std::vector<std::int32_t> Graph::by_slot(std::span<const std::int32_t> values) const {
  std::vector<std::int32_t> ordered(values.empty() ? 0 : slots());
  for (std::size_t slot = 0; slot < ordered.size(); ++slot)
    ordered[slot] = node_at[slot] < 0 ? -1 : values[node_at[slot]];
  return ordered;
}

Eigen::ArrayXf Graph::features() const {
  const Eigen::ArrayXf logs = (1 + degrees * static_cast<float>(linked / volume)).log();
  const auto mean = static_cast<float>(logs.cast<double>().sum() / linked);
  const Eigen::ArrayXf centred = degrees.min(1.0F) * (logs - mean);
  return centred /
         static_cast<float>(std::sqrt(centred.cast<double>().square().sum() / linked) + 1e-2);
}

std::vector<std::int32_t> Graph::sides() const {
  std::vector<std::int32_t> sides(slots(), -1);
  std::vector<int> queue;
  for (int root = 0; root < slots(); ++root) {
    if (sides[root] >= 0) continue;
    sides[root] = 0;
    queue = {root};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const int slot = queue[next];
      for (int e = 0; e < static_cast<int>(degrees[slot]); ++e) {
        const int other = neighbours[kLanes * (starts[slot / kLanes] + e) + slot % kLanes];
        if (sides[other] == sides[slot]) return {};
        if (sides[other] < 0) queue.push_back(other);
        sides[other] = 1 - sides[slot];
      }
    }
  }
  return sides;
}

}  // namespace pmle::clustering
