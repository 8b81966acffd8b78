#include "fitting/statistics.hpp"

#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>
#include <set>

#include "operator/vectors.hpp"

namespace pmle::fitting {
namespace {

constexpr double kAtZero[1] = {0};
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

/// The null less the implicit score: minus the residual of an entry that is not stored.
LowRank implicit_residual(const PseudoLikelihood& target) {
  LowRank term = target.null;
  term.offset -= target.at_zero(Loss::Order::slope);
  return term;
}

/// Calls use(i, place) on a random share of the places in each row, which are below length(i).
template <class Length, class Use>
void for_a_share(int n, double share, Random& random, const Length& length, const Use& use) {
  const auto gap = [&] {
    return share >= 1 ? 0 : std::floor(std::log(random.uniform()) / std::log1p(-share));
  };
  double place = gap();
  for (int i = 0; i < n; place -= length(i++)) {
    while (place < length(i)) {
      use(i, static_cast<int>(place));
      place += 1 + gap();
    }
  }
}

}  // namespace

Vector row_sums(const PseudoLikelihood& target, Loss::Order order) {
  const int n = target.data.n();
  Vector sums = target.data.accumulate(1, [&](Chunk& chunk, double* own) {
    target.stored_terms(chunk, order, kAtZero, chunk[Chunk::kTerms]);
    chunk.add_product(chunk[Chunk::kTerms], nullptr, own);
  });
  if (target.data.implicit()) {
    const LowRank term =
        order == Loss::Order::slope ? implicit_residual(target) : LowRank{-target.at_zero(order)};
    const Vector totals = term.totals(Vector(n, 1.0));
    for (int i = 0; i < n; ++i) sums[i] -= term.field(i, totals) - term.at(i, i);
  }
  if (std::isfinite(total(sums))) return sums;
  throw std::invalid_argument(
      "the loss's score is not finite at every entry of the matrix, or its sum overflows; check "
      "that the entries are outcomes that the loss allows");
}

Moments Moments::scaled(double factor) const {
  return {multiplied(squares, factor * factor), multiplied(cubes, std::pow(factor, 3)),
          multiplied(fourths, std::pow(factor, 4)), largest * factor};
}

Moments row_moments(const PseudoLikelihood& target) {
  const std::ptrdiff_t n = target.data.n();
  const LowRank implicit = target.data.implicit() ? implicit_residual(target) : LowRank();
  Vector sums = target.data.accumulate(4, [&](Chunk& chunk, double* own) {
    double *scores = chunk[Chunk::kTerms], *absent = chunk[Chunk::kOther];
    double *squares = chunk[Chunk::kLinear], *cubes = chunk[Chunk::kSquare],
           *fourths = chunk[Chunk::kConstant];
    target.stored_terms(chunk, Loss::Order::slope, kAtZero, scores);
    chunk.evaluate(implicit, absent);
    double largest = 0;
    const int size = chunk.size;
#pragma omp simd reduction(max : largest)
    for (int k = 0; k < size; ++k) {
      const double score = scores[k] - absent[k];
      squares[k] = score * score - absent[k] * absent[k];
      cubes[k] = score * score * score;
      fourths[k] = cubes[k] * score;
      largest = std::abs(score) > largest ? std::abs(score) : largest;
    }
    chunk.add_product(squares, nullptr, own);
    chunk.add_product(cubes, nullptr, own + n);
    chunk.add_product(fourths, nullptr, own + 2 * n);
    // No other share has this row, so the sum of the shares keeps the maximum.
    double& kept = own[3 * n + chunk.runs[0].row];
    kept = std::max(kept, largest);
  });
  const Vector squares = implicit.row_squares(static_cast<int>(n));
  for (int i = 0; i < n; ++i) sums[i] += squares[i];
  // A row that the null explains in full keeps a trace of round-off, which must not become a scale.
  const double round_off = 1e-20 * peak(std::span(sums).first(n));
  for (int i = 0; i < n; ++i) sums[i] = sums[i] <= round_off ? 0 : sums[i];
  const auto column = [&](int k) { return Vector(sums.data() + k * n, sums.data() + (k + 1) * n); };
  return {column(0), column(1), column(2), peak(std::span(sums).last(n))};
}

PairTable score_table(const PseudoLikelihood& target, std::span<const double> factors,
                      std::optional<PairMask> mask) {
  // A pair's number is the top of the product of its rows' odd keys, whichever row it is met in.
  std::vector<std::uint64_t> keys(mask ? factors.size() : 0);
  const PairMask bands = mask.value_or(PairMask());
  Random random(bands.seed);
  for (std::uint64_t& key : keys) key = random.bits() | 1;
  const auto fill = [&](Chunk& chunk) {
    double* scores = chunk[Chunk::kTerms];
    target.stored_terms(chunk, Loss::Order::slope, kAtZero, scores);
    const double* both =
        chunk.products(factors.data(), [&](const Run& run) { return factors[run.row]; }).data();
    for (int k = 0; k < chunk.size; ++k) scores[k] *= both[k];
    for (const Run& run : std::span(chunk.runs).first(mask ? chunk.runs.size() : 0)) {
      run.for_each([=, own = keys[run.row], others = keys.data()](auto k, auto j) {
        const double drawn = static_cast<std::int32_t>((own * others[j]) >> 33) * 0x1p-31;
        const double kept = drawn < bands.middle ? scores[k] : -scores[k];
        scores[k] = drawn >= bands.low && drawn < bands.high ? kept : 0;
      });
    }
    const double* seen = chunk[Chunk::kSeen];
    for (int k = 0; !chunk.complete && k < chunk.size; ++k)
      scores[k] = seen[k] != 0 ? scores[k] : kNotANumber;
  };
  return target.data.tabulate({{Chunk::kTerms, 1}}, Element::f32, fill)[0];
}

Vector row_levels(MatrixView matrix) {
  matrix.baseline = nullptr;
  constexpr int kStep = 16;  // most rows are cleared by their first few entries
  Vector levels(matrix.n, kNotANumber);
  for (int i = 0; i < matrix.n; ++i) {
    double level = matrix.implicit_zeros() && matrix.length(i) < matrix.n - 1 ? 0 : kNotANumber;
    bool equal = true;
    for (int first = 0; equal && first < matrix.length(i); first += kStep) {
      double entries[kStep];
      const int count = std::min(kStep, matrix.length(i) - first);
      matrix.read(i, first, count, entries);
      for (int k = 0; k < count; ++k) {
        if (std::isnan(entries[k]) || (!matrix.sparse() && first + k == i)) continue;
        if (std::isnan(level)) level = entries[k];
        equal = equal && entries[k] == level;
      }
    }
    if (equal) levels[i] = level;
  }
  return levels;
}

Vector PairSample::signal(std::span<const double> x) const {
  const double per_root = 1 / std::sqrt(x.size());
  return generated(std::ssize(rows), [&](auto k) { return x[rows[k]] * x[columns[k]] * per_root; });
}

std::optional<double> PairSample::median(const std::function<double(double)>& value) const {
  using Item = std::pair<double, double>;  // a value and its weight
  std::vector<Item> items;
  items.reserve(entries.size());
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (const double own = value(entries[k]); !std::isnan(own))
      items.emplace_back(own, weights[k] / weights[0]);  // equal weights then add up exactly
  }
  if (items.empty()) return {};
  const auto weight = [](auto first, auto last) {
    return sum_over(last - first, [&](auto k) { return first[k].second; });
  };
  auto first = items.begin(), last = items.end();
  double rest = weight(first, last) / 2;
  while (last - first > 1) {
    const auto middle = first + (last - first) / 2;
    std::ranges::nth_element(first, middle, last, {}, &Item::first);
    const double below = weight(first, middle);
    (below >= rest ? last : first) = middle;
    if (below < rest) rest -= below;
  }
  if (first->second > rest || last == items.end()) return first->first;
  return std::midpoint(first->first, std::min_element(last, items.end())->first);
}

PairSample sample_pairs(const Observations& data, double most) {
  const MatrixView& matrix = data.matrix();
  const double absent = data.implicit() ? data.all_pairs() - matrix.stored() / 2.0 : 0;
  PairSample sample;
  Random random(0);
  const auto add = [&](int i, int j, double entry, double share) {
    if (std::isnan(entry)) return;
    sample.rows.push_back(i);
    sample.columns.push_back(j);
    sample.entries.push_back(entry - data.centre());
    sample.weights.push_back(1 / std::min(share, 1.0));
  };
  const auto below_diagonal = [](int i) { return i; };
  const double share = most / std::max(data.pairs() - absent, 1.0);
  for_a_share(
      data.n(), share, random, [&](int i) { return matrix.sparse() ? matrix.length(i) : i; },
      [&](int i, int place) {
        const int j = matrix.sparse() ? matrix.columns[matrix.starts[i] + place] : place;
        double entry = kNotANumber;
        if (j < i) matrix.read(i, place, 1, &entry);
        add(i, j, entry, share);
      });
  if (absent <= 0) return sample;
  for_a_share(data.n(), most / absent, random, below_diagonal, [&](int i, int j) {
    if (matrix.find(i, j) < 0) add(i, j, 0, most / absent);
  });
  return sample;
}

PairSample farthest_pairs(const Observations& data, int count) {
  std::set<std::tuple<double, int, int, double>> kept;
  std::mutex mutex;
  std::ignore = data.accumulate(0, [&](Chunk& chunk, double*) {
    const double *y = chunk[Chunk::kY], *seen = chunk[Chunk::kSeen];
    double largest = 0;
    const int size = chunk.size;
#pragma omp simd reduction(max : largest)
    for (int k = 0; k < size; ++k) largest = std::abs(y[k]) > largest ? std::abs(y[k]) : largest;
    const std::scoped_lock lock(mutex);
    if (std::ssize(kept) == count && largest < -std::get<0>(*kept.rbegin())) return;
    for (const Run& run : chunk.runs) {
      for (int k = 0; k < run.count; ++k) {
        const int j = run.columns != nullptr ? run.columns[k] : run.first + k,
                  place = run.offset + k;
        if (j < run.row || (!chunk.complete && seen[place] == 0)) continue;
        if (std::ssize(kept) == count && std::abs(y[place]) < -std::get<0>(*kept.rbegin()))
          continue;
        kept.emplace(-std::abs(y[place]), run.row, j, y[place]);
        if (std::ssize(kept) > count) kept.erase(std::prev(kept.end()));
      }
    }
  });
  PairSample pairs;
  for (const auto& [key, i, j, entry] : kept) {
    pairs.rows.push_back(i);
    pairs.columns.push_back(j);
    pairs.entries.push_back(entry);
  }
  return pairs;
}

}  // namespace pmle::fitting
