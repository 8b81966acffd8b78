#include "search/binary_quadratic.hpp"

#include <bit>
#include <cmath>

#include "operator/numeric.hpp"

namespace pmle::search {
namespace {

bool moderate(double size) { return size == 0 || (size > 1e-30 && size < 1e30); }

bool is_binary_quadratic(const Objective& objective) {
  const Couplings& couplings = objective.couplings;
  const Space& space = objective.space;
  const auto open = [](const Range& range) {
    return range.low == Range().low && range.high == Range().high;
  };
  const bool ends_suffice =
      (!space.interval && space.values.size() == 2) ||
      std::ranges::all_of(objective.diagonal, [](double d) { return d >= 0; });
  return couplings.null.empty() && !couplings.missing && !couplings.matrix.absent_is_missing &&
         !objective.quartics && objective.quartic == 0 && objective.ridge == 0 &&
         objective.pair_square == 0 && !space.size && !space.penalised() && open(objective.norm) &&
         open(objective.overlap) && open(objective.mean) && ends_suffice &&
         space.low() < space.high() && moderate(space.radius());
}

/// The rows of a dense matrix, if they hold few enough entries for the sparse search to be faster.
std::shared_ptr<CompressedRows> compressed(const MatrixView& matrix, Monitor& monitor) {
  constexpr int kSampledRows = 8;
  const int n = matrix.n;
  const double degree = clip(n / 8.0, 4.0, 100.0);
  std::vector<double> row(n);
  const auto read = [&](int i) {
    matrix.read(i, 0, n, row.data());
    row[i] = 0;
  };
  for (int sample = 0, full = 0; sample < kSampledRows; ++sample) {
    read((2 * sample + 1) * n / (2 * kSampledRows));
    full += static_cast<int>(static_cast<double>(n - std::ranges::count(row, 0.0)) > 2 * degree);
    if (2 * full > kSampledRows) return nullptr;
  }
  auto rows = std::make_shared<CompressedRows>();
  rows->starts = {0};
  for (int i = 0; i < n; ++i) {
    if (i % 256 == 0) monitor.poll();
    read(i);
    for (int j = 0; j < n; ++j) {
      if (row[j] == 0) continue;
      rows->columns.push_back(j);
      rows->values.push_back(row[j]);
    }
    rows->starts.push_back(std::ssize(rows->values));
    if (static_cast<double>(rows->values.size()) > degree * n) return nullptr;
  }
  return rows;
}

struct UpperTriangle {
  std::vector<Edge> edges;
  double peak = 0;
  bool mirrored = true;  // whether it is finite, and the lower one equals it exactly
};

/// Rows are short and of every length, so this loops over the entries and not over the rows.
UpperTriangle read_edges(const MatrixView& matrix, double scale, Monitor& monitor) {
  constexpr int kBuffer = 1024;
  UpperTriangle upper = {large_vector<Edge>(matrix.stored() / 2 + kBuffer)};
  std::uint64_t hash = 0;
  std::size_t kept = 0;
  double peak = 0, zero = 0;
  int row = -1, next_row = 0;
  for (std::int64_t first = 0; first < matrix.stored(); first += kBuffer) {
    if (first % (1 << 20) == 0) monitor.poll();
    const int count = static_cast<int>(std::min<std::int64_t>(kBuffer, matrix.stored() - first));
    const std::int32_t* columns = matrix.columns + first;
    std::array<double, kBuffer> values;
    std::array<int, kBuffer> rows = {};
    matrix.read(0, first, count, values.data(), scale);
    for (; matrix.starts[next_row] < first + count; ++next_row)
      ++rows[matrix.starts[next_row] - first];
    if (upper.edges.size() < kept + kBuffer) upper.edges.resize(matrix.stored() + kBuffer);
    for (int k = 0; k < count; ++k) {
      rows[k] = row += rows[k];
      upper.edges[kept] = {row, columns[k], values[k]};
      kept += static_cast<int>(row < columns[k]) & static_cast<int>(values[k] != 0);
    }
#pragma omp simd reduction(^ : hash) reduction(max : peak) reduction(+ : zero)
    for (int k = 0; k < count; ++k) {
      const auto pair = static_cast<std::uint64_t>(std::min(rows[k], columns[k])) << 32 |
                        static_cast<std::uint64_t>(std::max(rows[k], columns[k]));
      const auto bits = std::bit_cast<std::uint64_t>(values[k]);
      const std::uint64_t mixed =
          (pair * 0x9e3779b97f4a7c15 ^ bits ^ bits >> 32) * 0xbf58476d1ce4e5b9;
      hash ^= (mixed ^ mixed >> 29) * 0x94d049bb133111eb;
      peak = std::abs(values[k]) > peak ? std::abs(values[k]) : peak;
      zero += 0 * values[k];
    }
  }
  upper.edges.resize(kept);
  upper.peak = peak;
  upper.mirrored = hash == 0 && zero == 0;
  return upper;
}

}  // namespace

std::optional<BinaryQuadratic> BinaryQuadratic::of(const Objective& objective, int threads,
                                                   Monitor& monitor) {
  if (!is_binary_quadratic(objective)) return std::nullopt;
  const Couplings& couplings = objective.couplings;
  const int n = couplings.matrix.n;
  BinaryQuadratic problem;
  problem.matrix = couplings.matrix;
  problem.scale = couplings.scale;
  problem.low = objective.space.low();
  problem.high = objective.space.high();
  problem.field = large_vector<double>(n);
  std::ranges::copy(objective.field, problem.field.begin());
  problem.constant = fold_squares(objective.diagonal, problem.low, problem.high, problem.field);
  if (!moderate(peak(problem.field))) return std::nullopt;

  if (!problem.sparse()) problem.rows = compressed(couplings.matrix, monitor);
  if (problem.rows) {
    problem.matrix = {problem.rows->values.data(), n, 0, sizeof(double)};
    problem.matrix.starts = problem.rows->starts.data();
    problem.matrix.columns = problem.rows->columns.data();
  }
  if (!problem.sparse()) return problem;
  UpperTriangle upper = read_edges(problem.matrix, problem.scale, monitor);
  // The operator names a bad entry, or else finds that the difference is round-off.
  if (!upper.mirrored) make_operator(couplings, "the matrix")->prepare_search(threads, monitor);
  if (!moderate(upper.peak)) return std::nullopt;
  problem.edges = std::move(upper.edges);
  return problem;
}

// With x = middle + reach s, the objective is reach^2 times that of the graph, plus a constant.
SpinGraph BinaryQuadratic::spin_graph() const {
  const double middle = (low + high) / 2, reach = (high - low) / 2;
  SpinGraph graph = {edges, field};
  if (middle != 0) {
    for (const auto [i, j, weight] : edges) {
      graph.field[i] += middle * weight;
      graph.field[j] += middle * weight;
    }
  }
  for (double& entry : graph.field) entry /= reach;
  return graph;
}

}  // namespace pmle::search
