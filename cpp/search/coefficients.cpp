#include "search/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pmle::search {

Coefficients::Coefficients(const Hamiltonian& hamiltonian)
    : n(hamiltonian.n), order(n), pair(n * n), square(n * n) {
  const TotalTerms& terms = hamiltonian.terms;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) {
    return hamiltonian.couplings->row_norms()[i] + std::abs(hamiltonian.field[i]);
  });
  const auto coupling = [&](const Operator& matrix, int i, int j) {
    return matrix.at(std::min(order[i], order[j]), std::max(order[i], order[j]));
  };
  double mean = terms.pair + terms.ridge;
  if (!hamiltonian.couplings->wide()) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < i; ++j)
        mean += coupling(*hamiltonian.couplings, i, j) * 2 / (n * (n - 1));
    }
  }
  // With two values, a size fixes the sum too.
  const Range& sums = terms.windows[kSum];
  const bool held =
      sums.high - sums.low < n * (hamiltonian.space.high() - hamiltonian.space.low()) / 4 ||
      (hamiltonian.two_valued() && terms.windows[kCount].bounded());
  on_sum = held ? mean : std::min(mean, 0.0);
  for (int i = 0; i < n; ++i) {
    linear.push_back(hamiltonian.field[order[i]]);
    diagonal.push_back(hamiltonian.diagonal[order[i]] + (terms.ridge - on_sum) / 2);
    truth.push_back(hamiltonian.truth[order[i]]);
    for (int j = 0; j < n; ++j) {
      pair[i * n + j] =
          coupling(*hamiltonian.couplings, i, j) + (terms.pair + terms.ridge - on_sum);
      square[i * n + j] = -terms.quartic;
      if (hamiltonian.quartics)
        square[i * n + j] -= hamiltonian.quartic_weight * coupling(*hamiltonian.quartics, i, j);
    }
  }
  std::vector<double> nonzero = hamiltonian.space.values;
  std::erase(nonzero, 0.0);
  const auto [smallest, largest] = std::ranges::minmax(nonzero, {}, [](double x) { return x * x; });
  entry[kSum] = {nonzero.front(), nonzero.back()};
  entry[kNorm] = {smallest * smallest, largest * largest};
  reach.resize(n + 1);
  reach[n].fill({0, 0});
  for (int i = n - 1; i >= 0; --i) {
    for (int k = 0; k < kTotals; ++k) {
      const auto part = [&](double value) { return site_totals(value, truth[i])[k]; };
      const auto [least, most] = std::ranges::minmax(hamiltonian.space.values, {}, part);
      reach[i][k] = {reach[i + 1][k].low + part(least), reach[i + 1][k].high + part(most)};
    }
  }
}

}  // namespace pmle::search
