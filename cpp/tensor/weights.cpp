#include "tensor/weights.hpp"

#include <cmath>

namespace pmle::tensor {
namespace {

/// The rows along the last axis whose other indices make up exactly `face`, cut to a tile of
/// columns. Each column's entries all belong to one set, so they can be handled as one row.
struct RowGroup {
  const Subsets& subsets;
  Poller& poller;
  SetView face;
  int d, begin, end;

  /// Calls visit(offset of the row in the tensor).
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    spell(d - 1, 0, (std::uint64_t{1} << face.size()) - 1, static_cast<int>(face.size()), visit);
  }

  /// Calls visit(column, index of its set), for the sets that are numbered.
  template <class Visit>
  void for_each_column(const Visit& visit) const {
    const Index own = subsets.index(face);
    for (const int v : face) {
      if (begin <= v && v < end) visit(v, own);
    }
    if (std::ssize(face) < subsets.order()) subsets.for_each_extension(face, begin, end, visit);
  }

 private:
  /// Fills the remaining axes from the face, using each of the `missing` vertices in `unused`.
  template <class Visit>
  void spell(int axes, Index offset, std::uint64_t unused, int missing, const Visit& visit) const {
    for (std::size_t i = 0; i < face.size(); ++i) {
      const int still_missing = missing - static_cast<int>(unused >> i & 1U);
      if (still_missing >= axes) continue;
      const Index row = (offset + face[i]) * subsets.p();
      if (axes > 1) {
        spell(axes - 1, row, unused & ~(std::uint64_t{1} << i), still_missing, visit);
      } else {
        poller.count(end - begin);
        visit(row);
      }
    }
  }
};

template <class Visit>
void for_each_row_group(const Subsets& subsets, int d, Monitor& monitor, const Visit& visit) {
  Poller poller(monitor);
  for (int begin = 0; begin < subsets.p(); begin += kTileWidth) {
    const int end = std::min(begin + kTileWidth, subsets.p());
    for (int size = 1; size <= std::min(subsets.order(), d - 1); ++size) {
      for_each_subset(subsets.p(), size,
                      [&](SetView face) { visit(RowGroup{subsets, poller, face, d, begin, end}); });
    }
  }
}

}  // namespace

double Weights::total(SetView support) const {
  double sum = 0;
  subsets.for_each_within(support, [&](Index index, int) { sum += values[index]; });
  return sum;
}

Range range_of(std::span<const double> values, Monitor& monitor) {
  // Many running extremes, so that no comparison waits for the one before.
  constexpr Index kWays = 32;
  std::array<double, kWays> lowest;
  lowest.fill(values[0]);
  std::array<double, kWays> highest = lowest;
  const auto include = [&](Index first, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const double value = values[first + i];
      lowest[i] = lowest[i] < value ? lowest[i] : value;
      highest[i] = highest[i] > value ? highest[i] : value;
    }
  };
  for_each_stretch(std::ssize(values), monitor, [&](Index begin, Index end) {
    for (; begin + kWays <= end; begin += kWays) include(begin, kWays);
    include(begin, end - begin);
  });
  return {*std::min_element(lowest.begin(), lowest.end()),
          *std::max_element(highest.begin(), highest.end())};
}

Weights reduce(std::span<const double> tensor, int p, int k, int d, Monitor& monitor) {
  Weights weights(p, k, d);
  weights.height = std::pow(k, -0.5 * d);
  std::vector<double> sums(p);
  for_each_row_group(weights.subsets, d, monitor, [&](const RowGroup& group) {
    const double* sum = nullptr;  // a lone row is read where it lies
    group.for_each_row([&](Index offset) {
      const double* row = &tensor[offset];
      if (sum != nullptr) {
#pragma omp simd
        for (int v = group.begin; v < group.end; ++v) sums[v] = sum[v] + row[v];
      }
      sum = sum == nullptr ? row : sums.data();
    });
    group.for_each_column([sum, to = weights.values.data()](int v, Index i) { to[i] += sum[v]; });
  });
  return weights;
}

void expand(std::span<const double> table, int p, int k, int d, std::span<double> tensor,
            Monitor& monitor) {
  const Subsets subsets(p, std::min(k, d));
  const double height = std::pow(k, -0.5 * d);
  for_each_row_group(subsets, d, monitor, [&](const RowGroup& group) {
    const double* first = nullptr;
    group.for_each_row([&](Index offset) {
      double* row = &tensor[offset];
      if (first != nullptr) {
        std::copy(first + group.begin, first + group.end, row + group.begin);
      } else {
        group.for_each_column([=](int v, Index i) { row[v] = height * table[i]; });
        first = row;
      }
    });
  });
}

std::vector<double> entry_shares(int k, int d) {
  std::vector<double> shares(std::min(k, d) + 1, 0.0);
  shares[0] = 1;
  // A word covers a t-set if, less its last letter, it covers that set or all of it but the letter.
  for (int length = 1; length <= d; ++length) {
    for (int t = std::min(k, d); t >= 1; --t) shares[t] = (shares[t] + shares[t - 1]) * t / k;
    shares[0] = 0;
  }
  return shares;
}

}  // namespace pmle::tensor
