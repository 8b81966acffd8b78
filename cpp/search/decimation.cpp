#include <cmath>
#include <queue>

#include "search/dynamics.hpp"

namespace pmle::search {

std::vector<double> decimate(const Hamiltonian& hamiltonian, Monitor& monitor) {
  const int n = hamiltonian.n;
  const Operator& couplings = *hamiltonian.couplings;
  std::vector<double> x(n), field = hamiltonian.field;
  std::vector<char> fixed(n);
  std::priority_queue<std::pair<float, int>> queue;  // may hold outdated sizes of fields
  const auto size = [&](int i) { return static_cast<float>(std::abs(field[i])); };
  int first_free = 0;
  const auto strongest = [&] {
    for (; !queue.empty(); queue.pop()) {
      const auto [queued, i] = queue.top();
      if (fixed[i] == 0 && queued == size(i)) return i;
    }
    while (fixed[first_free] != 0) ++first_free;
    int best = first_free;
    for (int i = first_free; !couplings.sparse() && i < n; ++i) {
      if (fixed[i] == 0 && std::abs(field[i]) > std::abs(field[best])) best = i;
    }
    return best;
  };
  for (int step = 0; step < n; ++step) {
    if (step % 1024 == 0) monitor.poll();
    const int i = strongest();
    fixed[i] = 1;
    x[i] = field[i] < 0 ? hamiltonian.space.low() : hamiltonian.space.high();
    couplings.add_row(i, x[i], field.data());
    // Dense rows have lost their centre, which at a missing pair would pass for a coupling.
    const double shift = std::ldexp(couplings.centre(), -couplings.exponent()) * x[i];
    for (int j = 0; !couplings.sparse() && j < n; ++j) field[j] += shift;
    for (const int j : couplings.neighbours(i)) {
      if (fixed[j] == 0) queue.emplace(size(j), j);
    }
  }
  return x;
}

}  // namespace pmle::search
