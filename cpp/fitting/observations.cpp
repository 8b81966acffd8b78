#include "fitting/observations.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/memory.hpp"
#include "common/parallel.hpp"
#include "operator/vectors.hpp"

namespace pmle::fitting {
namespace {

/// Copies the upper triangle of a dense table into the lower one, a tile at a time.
template <class T>
void mirror(T* table, std::ptrdiff_t n, int threads, Monitor& monitor) {
  constexpr std::ptrdiff_t kTile = 32;
  parallel_for((n + kTile - 1) / kTile, n > 1000 ? threads : 1, monitor,
               [&](std::int64_t band, int) {
                 const std::ptrdiff_t top = band * kTile, bottom = std::min(n, top + kTile);
                 for (std::ptrdiff_t left = 0; left <= top; left += kTile) {
                   for (std::ptrdiff_t i = top; i < bottom; ++i) {
                     for (std::ptrdiff_t j = left; j < std::min(i, left + kTile); ++j)
                       table[i * n + j] = table[j * n + i];
                   }
                 }
                 for (std::ptrdiff_t i = top; i < bottom; ++i) table[i * n + i] = 0;
               });
}

template <class T>
void store(const Chunk& chunk, const double* terms, double factor, const PairTable& table) {
  constexpr double kLargest = std::is_same_v<T, float> ? 1e37 : 1e308;
  for (const Run& run : chunk.runs) {
    T* out = reinterpret_cast<T*>(table.storage.get()) + table.view.start(run.row) + run.first;
#pragma omp simd
    for (int k = 0; k < run.count; ++k) {
      const double term = factor * terms[run.offset + k];
      out[k] = static_cast<T>(std::abs(term) > kLargest ? std::copysign(kLargest, term) : term);
    }
  }
}

}  // namespace

void Chunk::reserve(int capacity) {
  // The odd length keeps the arrays out of each other's cache sets.
  if (capacity_ > capacity) return;
  capacity_ = padded(capacity) + 8;
  storage_ = std::make_unique_for_overwrite<double[]>(std::size_t{kArrays} * capacity_ + 8);
  first_ = storage_.get() + -reinterpret_cast<std::uintptr_t>(storage_.get()) % kLine / 8;
}

void Chunk::evaluate(const LowRank& term, double* out) const {
  std::fill_n(out, size, term.offset);
  for (int index = 0; index < term.rank(); ++index) {
    const double* u = term.vector(index);
    for (const Run& run : runs) {
      run.for_each(
          [=, own = term.weights[index] * u[run.row]](auto k, auto j) { out[k] += own * u[j]; });
    }
  }
}

void Chunk::add_product(const double* terms, const double* x, double* sums) const {
  for (const Run& run : runs) {
    const double* part = terms + run.offset;
    double sum = 0;
    if (x == nullptr) {
      sum = pmle::total({part, part + run.count});
    } else if (run.columns != nullptr) {
      for (int k = 0; k < run.count; ++k) sum += part[k] * x[run.columns[k]];
    } else {
      const auto count = static_cast<std::size_t>(run.count);
      sum = dot({part, count}, {x + run.first, count});
    }
    sums[run.row] += sum;
    if (!upper) continue;
    run.for_each(
        [=, own = x == nullptr ? 1 : x[run.row]](auto k, auto j) { sums[j] += terms[k] * own; });
  }
}

double Chunk::total(const double* terms) const {
  return pmle::total({terms, terms + size}) / (upper ? 1 : 2);
}

/// Gathers runs into a chunk, and hands it on whenever it is full.
class Observations::Loader {
 public:
  Loader(const Observations& data, int worker, bool upper, std::function<void(Chunk&)> use)
      : data_(data), chunk_((*data.chunks_)[worker]), use_(std::move(use)) {
    chunk_.reserve(data.capacity_);
    chunk_.runs.clear();
    chunk_.size = 0;
    chunk_.upper = upper;
  }

  void add_row(int i, int copy = 0) {
    if (data_.matrix_.sparse()) return add(i, 0, data_.matrix_.length(i), copy);
    if (!chunk_.upper) add(i, 0, i, copy);
    add(i, i + 1, data_.n(), copy);
  }

  void flush() {
    if (chunk_.size == 0) return;
    read();
    chunk_.prepared = chunk_.at_zero = false;
    use_(chunk_);
    chunk_.runs.clear();
    chunk_.size = 0;
  }

 private:
  void add(int i, int first, int last, int copy) {
    const MatrixView& matrix = data_.matrix_;
    while (first < last) {
      const int count = std::min(last - first, data_.capacity_ - chunk_.size);
      const std::int32_t* columns =
          matrix.sparse() ? matrix.columns + matrix.starts[i] + first : nullptr;
      chunk_.runs.push_back({i, first, count, chunk_.size, columns, copy});
      first += count;
      chunk_.size += count;
      if (chunk_.size == data_.capacity_) flush();
    }
  }

  void read() {
    double* y = chunk_[Chunk::kY];
    const std::vector<Run>& runs = chunk_.runs;
    if (data_.matrix_.sparse() && runs.front().copy == runs.back().copy) {
      data_.matrix_.read(runs[0].row, runs[0].first, chunk_.size, y, 1, data_.centre_);
    } else {
      for (const Run& run : runs) {
        data_.matrix_.read(run.row, run.first, run.count, y + run.offset, 1, data_.centre_);
      }
    }
    chunk_.complete = data_.complete();
    if (chunk_.complete) return;
    double* seen = chunk_[Chunk::kSeen];
    const double other = data_.some_entry_;
    const int size = chunk_.size;
#pragma omp simd
    for (int k = 0; k < size; ++k) {
      seen[k] = std::isnan(y[k]) ? 0 : 1;
      y[k] = std::isnan(y[k]) ? other : y[k];
    }
  }

  const Observations& data_;
  Chunk& chunk_;
  std::function<void(Chunk&)> use_;
};

Observations::Observations(const MatrixView& matrix, double centre, std::int64_t pairs, int threads,
                           Monitor& monitor)
    : matrix_(matrix),
      centre_(centre),
      pairs_(static_cast<double>(pairs)),
      some_entry_(-centre),
      threads_(threads),
      monitor_(&monitor),
      chunks_(std::make_shared<std::vector<Chunk>>(threads)) {
  if (complete() || implicit()) return;
  // A loss may be undefined at 0, but not at an entry that was observed.
  for (int i = 0; i < n(); ++i) {
    for (int place = matrix.sparse() ? 0 : i + 1; place < matrix.length(i); ++place) {
      matrix.read(i, place, 1, &some_entry_, 1, centre);
      if (!std::isnan(some_entry_)) return;
    }
  }
}

Observations Observations::with_centre(double centre) const {
  Observations moved = *this;
  moved.some_entry_ += centre_ - centre;
  moved.centre_ = centre;
  return moved;
}

Observations Observations::squared() const {
  MatrixView squares = matrix_;
  squares.squared = true;
  return with_entries({owned_, squares});
}

Observations Observations::with_entries(PairTable table) const {
  table.view.absent_is_missing = matrix_.absent_is_missing;
  Observations other(table.view, 0, static_cast<std::int64_t>(pairs_), threads_, *monitor_);
  other.owned_ = std::move(table.storage);
  return other;
}

void Observations::use_large_chunks(bool concurrent) {
  capacity_ = 1 << 15;
  concurrent_ = concurrent;
}

Vector Observations::accumulate(int columns, const Add& add, bool whole_rows) const {
  constexpr std::int64_t kEntriesPerShare = 1 << 18;
  constexpr std::int64_t kMostUpperShares = 32;  // each has sums of its own
  const bool upper = !whole_rows && !matrix_.sparse();
  std::int64_t shares = matrix_.stored() / kEntriesPerShare + 1;
  if (upper) shares = std::min(shares / 2 + 1, kMostUpperShares);
  const auto first_row = [&](std::int64_t share) {
    const double done = static_cast<double>(share) / static_cast<double>(shares);
    return static_cast<int>(n() * (upper ? 1 - std::sqrt(1 - done) : done));
  };
  const std::size_t length = static_cast<std::size_t>(columns) * n();
  Vector sums(length * (upper ? shares : 1));
  parallel_for(shares, concurrent_ ? threads_ : 1, *monitor_, [&](std::int64_t share, int worker) {
    double* own = sums.data() + (upper ? share * length : 0);
    Loader loader(*this, worker, upper, [&](Chunk& chunk) { add(chunk, own); });
    for (int i = first_row(share), last = first_row(share + 1); i < last; ++i) loader.add_row(i);
    loader.flush();
    monitor_->set_progress(static_cast<double>(share) / static_cast<double>(shares));
  });
  for (std::size_t start = length; start < sums.size(); start += length) {
    for (std::size_t k = 0; k < length; ++k) sums[k] += sums[start + k];
  }
  sums.resize(length);
  return sums;
}

void Observations::visit_row(int row, int copies, const std::function<void(Chunk&)>& use) const {
  Loader loader(*this, 0, false, use);
  for (int copy = 0; copy < copies; ++copy) loader.add_row(row, copy);
  loader.flush();
}

std::vector<PairTable> Observations::tabulate(
    const std::vector<std::pair<Chunk::Array, double>>& arrays, Element type,
    const std::function<void(Chunk&)>& fill) const {
  const bool single = type == Element::f32;
  std::vector<PairTable> tables(arrays.size());
  for (PairTable& table : tables) {
    table.storage = large_buffer(matrix_.stored() * (single ? sizeof(float) : sizeof(double)));
    table.view = matrix_.with_values(table.storage.get(), type);
  }
  std::ignore = accumulate(0, [&](Chunk& chunk, double*) {
    fill(chunk);
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      (single ? store<float> : store<double>)(chunk, chunk[arrays[k].first], arrays[k].second,
                                              tables[k]);
    }
  });
  if (matrix_.sparse()) return tables;
  for (PairTable& table : tables) {
    std::byte* entries = table.storage.get();
    single ? mirror(reinterpret_cast<float*>(entries), n(), threads_, *monitor_)
           : mirror(reinterpret_cast<double*>(entries), n(), threads_, *monitor_);
  }
  return tables;
}

Vector Observations::partner_sums(std::span<const double> x) const {
  // With implicit entries, the pass takes the missing pairs back from the sum over all.
  const double everywhere = complete() || implicit() ? 1 : 0;
  Vector sums(n());
  if (!complete()) {
    sums = accumulate(1, [&](Chunk& chunk, double* own) {
      double* seen = chunk[Chunk::kSeen];
      for (int k = 0; k < chunk.size; ++k) seen[k] -= everywhere;
      chunk.add_product(seen, x.data(), own);
    });
  }
  const double total = std::reduce(x.begin(), x.end());
  for (int i = 0; i < n(); ++i) sums[i] += everywhere * (total - x[i]);
  return sums;
}

}  // namespace pmle::fitting
