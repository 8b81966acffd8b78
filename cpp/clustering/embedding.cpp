// The matrix whose eigenvectors start the propagation on a graph.
#include "clustering/graph.hpp"
#include "clustering/ranges.hpp"

namespace pmle::clustering {
namespace {

struct GraphProduct {
  const Graph* graph;
  const float* weights;     // of each kind
  Eigen::VectorXf inverse;  // of D + tau
  float null;               // times theta theta'
  int threads;
  Monitor* monitor;

  /// `Width` columns from `column`, for one slice.
  template <int Width>
  void multiply_slice(int slice, int column, const Block& in, Embedding::Step step,
                      const float* totals, Block& out) const {
    using Row = Eigen::Array<float, Width, 1>;
    constexpr int kAhead = 4 * kLanes;
    const std::ptrdiff_t stride = in.cols();
    const auto row = [&, first = in.data() + column](int slot) { return first + slot * stride; };
    Row sums[kLanes];
    for (Row& sum : sums) sum.setZero();
    const std::int64_t last = std::ssize(graph->neighbours) - 1;
    const float* degrees = &graph->degrees[Eigen::Index{kLanes} * slice];
    const std::int32_t* neighbours = graph->neighbours.data();
    const std::uint8_t* kinds = graph->kinds.empty() ? nullptr : graph->kinds.data();
    const std::int64_t start = graph->starts[slice];
    for (std::int64_t e = 0; e < graph->starts[slice + 1] - start; ++e) {
      const std::int64_t first = kLanes * (start + e);
      const std::int32_t* ahead = neighbours + std::min(first + kAhead, last + 1 - kLanes);
      const auto add = [&](const auto& weight) {
#pragma GCC unroll 16
        for (int lane = 0; lane < kLanes; ++lane) {
          __builtin_prefetch(row(ahead[lane]));
          if (Width > 16) __builtin_prefetch(row(ahead[lane]) + Width - 1);
          sums[lane] += weight(lane) * Row::Map(row(neighbours[first + lane]));
        }
      };
      if (kinds == nullptr && static_cast<float>(e) < degrees[kLanes - 1]) {
        add([weight = weights[0]](int) { return weight; });
      } else {
        add([&](int lane) {
          const bool there = static_cast<float>(e) < degrees[lane];
          return there ? weights[kinds != nullptr ? kinds[first + lane] : 0] : 0.0F;
        });
      }
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      const int slot = kLanes * slice + lane;
      const Row own = Row::Map(row(slot));
      Row expected = Row::Map(totals + column) - graph->theta[slot] * own;
      if (!graph->missing.empty()) {
        for (auto gap = graph->missing_starts[slot]; gap < graph->missing_starts[slot + 1]; ++gap)
          expected -= graph->theta[graph->missing[gap]] * Row::Map(row(graph->missing[gap]));
      }
      auto target = Row::Map(&out(slot, column));
      target = step.gain * inverse[slot] * (sums[lane] - null * graph->theta[slot] * expected) +
               step.shift * own + step.keep * target;
    }
  }

  void operator()(const Block& in, Embedding::Step step, Block& out) const {
    const Eigen::VectorXf totals =
        sum_ranges(in.rows(), threads, *monitor, [&](auto first, auto count) {
          Eigen::MatrixXd sums(in.cols(), 1);
          for (Eigen::Index column = 0; column < in.cols(); column += 4) {
            Eigen::Array4f parts[4] = {};
            for (auto& part : parts) part.setZero();
            for (Eigen::Index i = first; i < first + count; i += 4) {
              for (int j = 0; j < 4; ++j)
                parts[j] += graph->theta[i + j] * Eigen::Array4f::Map(&in(i + j, column));
            }
            sums.middleRows<4>(column) = (parts[0] + parts[1] + parts[2] + parts[3]).cast<double>();
          }
          return sums;
        }).cast<float>();
    parallel_for(std::ssize(graph->runs) - 1, threads, *monitor, [&](std::int64_t run, int) {
      for (int slice = graph->runs[run]; slice < graph->runs[run + 1]; ++slice) {
        int column = 0;
        // Rows of an odd multiple of eight columns straddle cache lines, which 24 columns fill.
        for (; in.cols() % 16 == 8 && column + 24 <= in.cols(); column += 24)
          multiply_slice<24>(slice, column, in, step, totals.data(), out);
        for (; column + 16 <= in.cols(); column += 16)
          multiply_slice<16>(slice, column, in, step, totals.data(), out);
        for (; column + 8 <= in.cols(); column += 8)
          multiply_slice<8>(slice, column, in, step, totals.data(), out);
        if (column < in.cols()) multiply_slice<4>(slice, column, in, step, totals.data(), out);
      }
    });
  }
};

}  // namespace

Embedding Graph::embedding(const std::vector<float>& kind_weights, std::optional<double> tau,
                           int threads, Monitor& monitor) const {
  Eigen::ArrayXf squares = degrees * kind_weights[0] * kind_weights[0];
  for (int slot = 0; !kinds.empty() && slot < slots(); ++slot) {
    squares[slot] = 0;
    for (int e = 0; e < static_cast<int>(degrees[slot]); ++e) {
      const float weight =
          kind_weights[kinds[kLanes * (starts[slot / kLanes] + e) + slot % kLanes]];
      squares[slot] += weight * weight;
    }
  }
  double mean = 0, fourth = 0;
  for (int kind = 0; kind < kind_count(); ++kind) {
    mean += kind_edges[kind] / volume * kind_weights[kind];
    fourth += kind_edges[kind] / volume * std::pow(kind_weights[kind], 4);
  }
  // The mean number of edges onward from an edge, each counted by its squared weight.
  const double branching = std::max(squares.cast<double>().square().sum() / volume - fourth, 1.1);
  const double bethe = std::max(branching - fourth, 0.1);
  const double added = tau ? *tau * volume / linked : bethe;

  Embedding matrix;
  matrix.counts = absent_is_zero && kind_weights[0] > 0;
  const Eigen::ArrayXf sizes = squares + static_cast<float>(added);
  matrix.metric = (degrees > 0).select(sizes, 0);
  matrix.profile = squares / sizes;
  matrix.edge = (branching + fourth + bethe) / (branching + fourth + added) / std::sqrt(branching);
  const double total = theta.cast<double>().sum();
  matrix.multiply = GraphProduct{this,
                                 kind_weights.data(),
                                 (degrees > 0).select(sizes.inverse(), 0),
                                 static_cast<float>(total > 0 ? mean / total : 0),
                                 threads,
                                 &monitor};
  return matrix;
}

}  // namespace pmle::clustering
