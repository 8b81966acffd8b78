#include "fitting/moves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operator/numeric.hpp"

namespace pmle::fitting {
namespace {

constexpr double kNegligible = 1e-11;  // of the largest term

}  // namespace

Moves::Moves(PseudoLikelihood target, search::Space space, std::span<const double> x)
    : target_(std::move(target)),
      space_(std::move(space)),
      n_(target_.data.n()),
      x_(n_),
      level_(n_) {
  const Observations& data = target_.data;
  const Vector& values = space_.values;
  Vector counts(levels()), products;
  for (int i = 0; i < n_; ++i) {
    x_[i] = space_.nearest(x[i]);
    level_[i] = static_cast<int>(std::ranges::lower_bound(values, x_[i]) - values.begin());
    ++counts[level_[i]];
  }
  if (const Parabola parabola(space_); parabola.through_all || target_.loss->squares) {
    parabola_ = parabola;
    const Vector squares = squared(x_);
    table_ = data.accumulate(3, [&](Chunk& chunk, double* sums) {
      target_.stored_parabolas(chunk, parabola);
      chunk.add_product(chunk[Chunk::kLinear], x_.data(), sums);
      if (parabola.nodes.size() > 2)
        chunk.add_product(chunk[Chunk::kSquare], squares.data(), sums + n_);
      sums[2 * n_ + chunk.runs[0].row] += chunk.total(chunk[Chunk::kConstant]);
    });
    value_ = std::reduce(table_.begin() + 2 * n_, table_.end());
  } else {
    table_ = target_.stored_rows(x_, levels(), [&](int, int level) { return values[level]; });
  }

  totals_ = target_.null.totals(x_);
  if (data.implicit()) {
    for (const double first : values) {
      for (const double second : values) products.push_back(first * second);
    }
    implicit_ = target_.implicit_terms(products);
    for (int level = 0; level < levels(); ++level) {
      implicit_sums_.push_back(
          dot(std::span(implicit_).subspan(level * levels(), levels()), counts));
    }
  }
  Vector partners;
  std::tie(sums_, partners) = target_.sums_at(x_);
  if (target_.joint != 0 && !data.complete()) {
    stored_partners_ = std::move(partners);
    for (int i = 0; data.implicit() && i < n_; ++i) stored_partners_[i] -= totals_[0] - x_[i];
  }
  double largest = 0;
  for (int i = 0; i < n_; ++i) {
    value_ += row_value(i, level_[i]) / 2;
    for (const int level : {0, levels() - 1})
      largest = std::max(largest, std::abs(row_value(i, level)));
  }
  mean_terms_ = target_.mean_terms(sums_);
  value_ += mean_terms_ - space_.total_cost(x_);
  tolerance_ = kNegligible * (largest + std::abs(mean_terms_) / std::min(n_, 1000));
}

double Moves::row_value(int i, int level) const {
  const double to = space_.values[level];
  double sum =
      parabola_ ? to * (table_[i] - to * table_[n_ + i]) : table_[std::int64_t{level} * n_ + i];
  if (implicit_.empty()) return sum;
  const LowRank& null = target_.null;
  sum -= to * (null.field(i, totals_) - null.at(i, i) * x_[i]) / target_.root_n();
  return sum + (implicit_sums_[level] - implicit_[level * levels() + level_[i]]);
}

double Moves::partners(int i) const {
  if (stored_partners_.empty()) return totals_[0] - x_[i];
  return stored_partners_[i] + (target_.data.implicit() ? totals_[0] - x_[i] : 0);
}

double Moves::gain(int i, int level) const {
  const Sums after = sums_.moved(x_[i], space_.values[level], partners(i));
  return row_value(i, level) - row_value(i, level_[i]) + (target_.mean_terms(after) - mean_terms_) -
         (space_.cost(i, space_.values[level]) - space_.cost(i, x_[i]));
}

Moves::Choice Moves::best_choice(int i, bool resizing) const {
  Choice best;
  for (int level = 0; level < levels(); ++level) {
    const bool resizes = space_.size && (space_.values[level] == 0) != (x_[i] == 0);
    if (level == level_[i] || resizes != resizing) continue;
    // Round-off does not choose between equal gains.
    if (const double found = gain(i, level); found > best.gain + tolerance_)
      best = {found, i, level};
  }
  return best;
}

void Moves::move(int i, int level) {
  if (level == level_[i]) return;
  const double from = x_[i], to = space_.values[level];
  value_ += gain(i, level);
  sums_ = sums_.moved(from, to, partners(i));
  mean_terms_ = target_.mean_terms(sums_);
  const auto add = [](const Run& run, const double* terms, double factor, double* sums) {
    run.for_each([=](auto k, auto j) { sums[j] += factor * terms[k]; });
  };
  // Without a parabola, the row is evaluated against each level, before and after the move.
  target_.data.visit_row(i, parabola_ ? 1 : 2 * levels(), [&](Chunk& chunk) {
    double *w = chunk[Chunk::kW], *terms = chunk[Chunk::kTerms];
    if (parabola_) {
      target_.stored_parabolas(chunk, *parabola_);
    } else {
      for (const Run& run : chunk.runs) {
        const double product = space_.values[run.copy / 2] * (run.copy % 2 == 0 ? to : from);
        std::fill_n(w + run.offset, run.count, product / target_.root_n());
      }
      target_.stored_terms(chunk, Loss::Order::value, chunk.span(Chunk::kW), terms);
    }
    for (const Run& run : chunk.runs) {
      if (parabola_) {
        add(run, chunk[Chunk::kLinear], to - from, table_.data());
        add(run, chunk[Chunk::kSquare], to * to - from * from, &table_[n_]);
      } else {
        add(run, terms, run.copy % 2 == 0 ? 1 : -1, &table_[std::int64_t{run.copy / 2} * n_]);
      }
      if (run.copy > 0 || stored_partners_.empty()) continue;
      const double *seen = chunk[Chunk::kSeen], implicit = target_.data.implicit() ? 1 : 0;
      run.for_each(
          [&](auto k, auto j) { stored_partners_[j] += (to - from) * (seen[k] - implicit); });
    }
  });
  for (int other = 0; other < std::ssize(implicit_sums_); ++other) {
    implicit_sums_[other] +=
        implicit_[other * levels() + level] - implicit_[other * levels() + level_[i]];
  }
  target_.null.move(i, to - from, totals_);
  x_[i] = to;
  level_[i] = level;
  tolerance_ = std::max(tolerance_, kNegligible * (std::abs(row_value(i, level)) +
                                                   std::abs(mean_terms_) / std::min(n_, 1000)));
  target_.data.monitor().poll();
}

bool Moves::sweep() {
  bool moved = false;
  for (int i = 0; i < n_; ++i) {
    const Choice choice = best_choice(i, false);
    if (choice.gain <= tolerance_) continue;
    if (target_.data.monitor().out_of_time()) return false;
    move(i, choice.level);
    moved = true;
  }
  return moved;
}

/// Takes the weakest members out in turn, and puts the best of the leading outsiders in.
bool Moves::swap() {
  constexpr int kMostFailures = 3;
  constexpr std::size_t kOutsiders = 2048;
  std::vector<Choice> members, outsiders;
  for (int i = 0; i < n_; ++i) (x_[i] != 0 ? members : outsiders).push_back(best_choice(i, true));
  for (auto* choices : {&members, &outsiders})
    std::ranges::stable_sort(*choices, std::greater(), &Choice::gain);
  std::size_t swaps = 0;
  int failures = 0;
  for (const Choice& leaver : members) {
    if (failures == kMostFailures || target_.data.monitor().out_of_time()) break;
    const double before = value_;
    const int held = level_[leaver.row];
    move(leaver.row, leaver.level);
    Choice best;
    for (std::size_t k = 0; k < std::min(outsiders.size(), swaps + kOutsiders); ++k) {
      if (x_[outsiders[k].row] != 0) continue;
      const Choice choice = best_choice(outsiders[k].row, true);
      if (choice.gain > best.gain + tolerance_) best = choice;
    }
    const bool gains = value_ + best.gain > before + 2 * tolerance_;
    gains ? move(best.row, best.level) : move(leaver.row, held);
    swaps += gains ? 1 : 0;
    failures = gains ? 0 : failures + 1;
    if (swaps == kOutsiders) break;
  }
  return swaps > 0;
}

bool Moves::local_search() {
  // Every round gains, so the limit guards against round-off alone.
  const int most = 100 + 5 * std::min(n_, 1000) * levels();
  int rounds = 0;
  while (rounds < most && (sweep() || (space_.size && swap()))) ++rounds;
  return rounds > 0;
}

void Moves::perturb(int kicks, Random& random) {
  constexpr int kLargestKick = 12;
  std::vector<int> rows(kicks > 0 ? n_ : 0);
  std::iota(rows.begin(), rows.end(), 0);
  for (int kick = 0; kick < kicks && !target_.data.monitor().out_of_time(); ++kick) {
    const Moves before = *this;
    const int count = 2 + static_cast<int>(random.below(clip(n_ / 2, 2, kLargestKick) - 1));
    for (int k = 0; k < count; ++k) std::swap(rows[k], rows[k + random.below(n_ - k)]);
    for (int k = 0; k < count; ++k) {
      move(rows[k], space_.size ? before.level_[rows[count - 1 - k]]
                                : static_cast<int>(random.below(levels())));
    }
    local_search();
    if (value_ <= before.value_ + n_ * tolerance_) *this = before;
  }
}

Vector Moves::margins() const {
  Choice leaving, entering;
  for (int i = 0; space_.size && i < n_; ++i) {
    Choice& best = x_[i] != 0 ? leaving : entering;
    best = std::max(best, best_choice(i, true), [](auto& a, auto& b) { return a.gain < b.gain; });
  }
  Vector margins(n_);
  for (int i = 0; i < n_; ++i) {
    const double swapped = best_choice(i, true).gain + (x_[i] != 0 ? entering : leaving).gain;
    const double loss = -std::max(best_choice(i, false).gain, swapped);
    margins[i] = std::abs(loss) <= 2 * tolerance_ ? 0 : loss;
  }
  return margins;
}

Vector mirror_margins(const PseudoLikelihood& target, const search::Space& space,
                      std::span<const double> x) {
  const int n = target.data.n();
  Vector mirrored(n), margins(n);
  for (int i = 0; i < n; ++i) mirrored[i] = space.nearest(space.low() + space.high() - x[i]);
  const Vector stored =
      target.stored_rows(x, 2, [&](int i, int c) { return c == 0 ? x[i] : mirrored[i]; });
  const Vector here = target.implicit_rows(x, x).first;
  const Vector there = target.implicit_rows(x, mirrored).first;
  const auto [sums, partners] = target.sums_at(x);
  for (int i = 0; i < n; ++i) {
    const double on_mean =
        target.mean_terms(sums) - target.mean_terms(sums.moved(x[i], mirrored[i], partners[i]));
    margins[i] = (stored[i] - stored[n + i]) + (here[i] - there[i]) + on_mean +
                 (space.cost(i, mirrored[i]) - space.cost(i, x[i]));
  }
  return margins;
}

}  // namespace pmle::fitting
