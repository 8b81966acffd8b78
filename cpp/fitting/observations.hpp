#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "operator/low_rank.hpp"
#include "operator/view.hpp"

namespace pmle::fitting {

using Vector = std::vector<double>;

/// `count` stored pairs of one row, from the place `first`. They start at `offset` in a chunk.
struct Run {
  int row, first, count, offset;
  const std::int32_t* columns;  // of these pairs; null if they are first, first + 1, ...
  int copy = 0;                 // which repeat of the row this is

  /// Calls use(place in the chunk, column) for each pair, in a loop that vectorises.
  template <class Use>
  void for_each(const Use use) const {
    const std::ptrdiff_t start = offset, left = first, size = count;
    if (const std::int32_t* list = columns) {
      for (std::ptrdiff_t k = 0; k < size; ++k) use(start + k, list[k]);
    } else {
#pragma omp simd
      for (std::ptrdiff_t k = 0; k < size; ++k) use(start + k, left + k);
    }
  }
};

/// Some stored pairs side by side, so that a loss is evaluated on all of them in one call.
class Chunk {
 public:
  enum Array {
    kY,
    kSeen,
    kTilt,
    kAtZero,
    kW,
    kTerms,
    kOther,
    kLinear,
    kSquare,
    kConstant,
    kArrays
  };

  std::vector<Run> runs;
  int size = 0;
  bool upper = false;     // whether each pair stands for its mirror image too
  bool complete = true;   // otherwise kSeen is 0 at missing pairs, where kY holds another entry
  bool prepared = false;  // whether a likelihood has filled kTilt
  bool tilted = false;    // which it may skip, if that is 0
  bool at_zero = false;   // whether it has filled kAtZero

  /// Scratch space for a number at each pair.
  double* operator[](Array array) { return first_ + std::ptrdiff_t{array} * capacity_; }
  std::span<const double> span(Array array) {
    return {(*this)[array], static_cast<std::size_t>(size)};
  }
  void reserve(int capacity);

  /// Fills kW with factor(run) x_j.
  template <class Factor>
  std::span<const double> products(const double* x, const Factor& factor) {
    double* w = (*this)[kW];
    for (const Run& run : runs) {
      run.for_each([=, own = factor(run)](auto k, auto j) { w[k] = own * x[j]; });
    }
    return span(kW);
  }
  /// Fills `out` with L_ij.
  void evaluate(const LowRank& term, double* out) const;
  /// sums += (the symmetric matrix of `terms`) x. A null x stands for ones.
  void add_product(const double* terms, const double* x, double* sums) const;
  /// This chunk's share of sum_{i<j} terms.
  [[nodiscard]] double total(const double* terms) const;

 private:
  std::unique_ptr<double[]> storage_;
  double* first_ = nullptr;
  int capacity_ = 0;
};

/// A number at each stored pair, in the layout of the data.
struct PairTable {
  std::shared_ptr<std::byte[]> storage;
  MatrixView view;
};

/// The entries of a matrix, less a centre, and the passes over those that are stored.
/// No result depends on the number of threads.
class Observations {
 public:
  /// `pairs` counts the observed i < j.
  Observations(const MatrixView& matrix, double centre, std::int64_t pairs, int threads,
               Monitor& monitor);

  [[nodiscard]] const MatrixView& matrix() const { return matrix_; }
  [[nodiscard]] int n() const { return matrix_.n; }
  [[nodiscard]] double centre() const { return centre_; }
  [[nodiscard]] double pairs() const { return pairs_; }
  [[nodiscard]] double all_pairs() const { return n() * (n() - 1.0) / 2; }
  [[nodiscard]] bool complete() const { return pairs_ == all_pairs(); }
  /// Whether the pairs that are not stored are observed, with the entry -centre().
  [[nodiscard]] bool implicit() const { return matrix_.implicit_zeros(); }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] Monitor& monitor() const { return *monitor_; }
  /// The memory of the entries, unless it is the caller's.
  [[nodiscard]] const std::shared_ptr<std::byte[]>& owned() const { return owned_; }

  [[nodiscard]] Observations with_centre(double centre) const;
  [[nodiscard]] Observations squared() const;
  /// Other entries at the same pairs, with no centre.
  [[nodiscard]] Observations with_entries(PairTable table) const;
  /// For a loss whose calls are dear, or must not overlap.
  void use_large_chunks(bool concurrent);

  /// The sum of what add(chunk, sums) adds to `columns` vectors of n, over every stored pair.
  /// With `whole_rows`, a dense pair is met in both its rows, as a sparse one always is.
  using Add = std::function<void(Chunk&, double*)>;
  [[nodiscard]] Vector accumulate(int columns, const Add& add, bool whole_rows = false) const;
  /// use(chunk) on the pairs of one row, repeated `copies` times.
  void visit_row(int row, int copies, const std::function<void(Chunk&)>& use) const;
  /// Tables of the arrays that fill(chunk) leaves, each times its factor. A dense diagonal is 0.
  [[nodiscard]] std::vector<PairTable> tabulate(
      const std::vector<std::pair<Chunk::Array, double>>& arrays, Element type,
      const std::function<void(Chunk&)>& fill) const;

  /// For each i, the sum of x_j over the j observed with it.
  [[nodiscard]] Vector partner_sums(std::span<const double> x) const;
  /// Each row's number of observed pairs.
  [[nodiscard]] Vector counts() const { return partner_sums(Vector(n(), 1.0)); }

 private:
  class Loader;

  MatrixView matrix_;
  double centre_, pairs_;
  double some_entry_ = 0;
  int threads_;
  bool concurrent_ = true;  // whether a pass may use them
  int capacity_ = 1 << 10;
  Monitor* monitor_;
  std::shared_ptr<std::vector<Chunk>> chunks_;  // one for each thread
  std::shared_ptr<std::byte[]> owned_;
};

}  // namespace pmle::fitting
