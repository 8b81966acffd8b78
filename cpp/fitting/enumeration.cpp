#include "fitting/moves.hpp"

namespace pmle::fitting {
namespace {

/// Depth-first search over every state, on a table of each pair's term at each two levels.
class Enumeration {
 public:
  Enumeration(const PseudoLikelihood& target, const search::Space& space)
      : target_(target),
        space_(space),
        n_(target.data.n()),
        levels_(static_cast<int>(space.values.size())),
        terms_(static_cast<std::size_t>(n_) * (n_ - 1) / 2 * levels_ * levels_),
        seen_(static_cast<std::size_t>(n_) * n_),
        level_(n_) {
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < i; ++j)
        seen_[i * n_ + j] = std::isnan(target.data.matrix().at(i, j)) ? 0 : 1;
      for (int level = 0; level < levels_; ++level) tabulate(i, level);
    }
    expand(0, 0, {}, 0);
  }

  Vector best;

 private:
  /// For j < i.
  double& term(int i, int level, int j, int other) {
    return terms_[((std::size_t{1} * i * (i - 1) / 2 + j) * levels_ + other) * levels_ + level];
  }

  void tabulate(int i, int level) {
    Vector products = space_.values;
    for (double& product : products) product *= space_.values[level];
    const double root_n = target_.root_n();
    target_.data.visit_row(i, levels_, [&](Chunk& chunk) {
      for (const Run& run : chunk.runs)
        std::fill_n(chunk[Chunk::kW] + run.offset, run.count, products[run.copy] / root_n);
      double* stored = chunk[Chunk::kTerms];
      target_.stored_terms(chunk, Loss::Order::value, chunk.span(Chunk::kW), stored);
      for (const Run& run : chunk.runs) {
        run.for_each([&](auto k, auto j) {
          if (j < i) term(i, level, static_cast<int>(j), run.copy) = stored[k];
        });
      }
    });
    if (!target_.data.implicit()) return;
    const Vector implicit = target_.implicit_terms(products);
    for (int j = 0; j < i; ++j) {
      for (int other = 0; other < levels_; ++other) {
        term(i, level, j, other) +=
            implicit[other] - target_.null.at(i, j) * products[other] / root_n;
      }
    }
  }

  void expand(int i, double value, const Sums& sums, int size) {
    if (space_.size && (size > *space_.size || size + n_ - i < *space_.size)) return;
    if (i == n_) {
      value += target_.mean_terms(sums);
      if (value <= best_value_) return;
      best_value_ = value;
      best.clear();
      for (const int level : level_) best.push_back(space_.values[level]);
      return;
    }
    if (++nodes_ % 4096 == 0) target_.data.monitor().poll();
    double partners = 0;
    for (int j = 0; j < i; ++j) partners += seen_[i * n_ + j] * space_.values[level_[j]];
    for (int level = 0; level < levels_; ++level) {
      double added = 0;
      for (int j = 0; j < i; ++j) added += term(i, level, j, level_[j]);
      level_[i] = level;
      const double x = space_.values[level];
      expand(i + 1, value + added - space_.cost(i, x), sums.moved(0, x, partners),
             size + (x != 0 ? 1 : 0));
    }
  }

  const PseudoLikelihood& target_;
  const search::Space& space_;
  int n_, levels_;
  Vector terms_, seen_;
  std::vector<int> level_;
  double best_value_ = search::Range().low;
  std::int64_t nodes_ = 0;
};

}  // namespace

Vector enumerate_maximum(const PseudoLikelihood& target, const search::Space& space) {
  return Enumeration(target, space).best;
}

}  // namespace pmle::fitting
