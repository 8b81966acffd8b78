#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include "common/random.hpp"
#include "search/search.hpp"

namespace pmle::bench {

inline std::vector<double> goe(int n, int seed = 1) {
  Random random(seed);
  std::vector<double> matrix(std::size_t{1} * n * n);
  for (std::size_t i = 0; i < matrix.size() / n; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      matrix[i * n + j] = matrix[j * n + i] = random.normal() / std::sqrt(n);
    }
  }
  return matrix;
}

inline search::Objective objective_of(const std::vector<double>& matrix, int n) {
  search::Objective objective;
  objective.couplings.matrix = {matrix.data(), n, std::ptrdiff_t{8} * n, 8, Element::f64};
  return objective;
}

/// A graph with Pareto degrees, in which a share `inside` of the edges keep to the nodes' parity.
struct RandomGraph {
  RandomGraph(int n, double degree, double inside, int seed = 1) : starts(1), degrees(n) {
    Random random(seed);
    const auto node = [&] { return static_cast<int>(n * std::pow(random.uniform(), 1 / 0.65)); };
    std::vector<std::vector<std::int32_t>> rows(n);
    for (double edge = 0; edge < n * degree / 2; ++edge) {
      const int i = node();
      int j = node();
      if (random.uniform() < inside) j = j / 2 * 2 + i % 2;
      if (i == j || j >= n || std::ranges::count(rows[i], j) > 0) continue;
      rows[i].push_back(j);
      rows[j].push_back(i);
    }
    for (int i = 0; i < n; ++i) {
      std::ranges::sort(rows[i]);
      columns.insert(columns.end(), rows[i].begin(), rows[i].end());
      starts.push_back(std::ssize(columns));
      degrees[i] = static_cast<double>(rows[i].size());
    }
    ones.assign(columns.size(), 1);
  }

  [[nodiscard]] search::Objective max_cut() const {
    search::Objective objective;
    const int n = static_cast<int>(degrees.size());
    objective.couplings = {
        {ones.data(), n, 1, 1, Element::u8, false, starts.data(), columns.data()}, -1};
    return objective;
  }

  [[nodiscard]] search::Objective modularity() const {
    search::Objective objective = max_cut();
    objective.couplings.scale = 1;
    objective.couplings.null = {0, degrees, {1.0 / static_cast<double>(columns.size())}};
    return objective;
  }

  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;
  std::vector<std::uint8_t> ones;
  std::vector<double> degrees;
};

}  // namespace pmle::bench
