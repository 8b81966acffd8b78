#include "operator/table_view.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pmle {

std::span<double> TableView::read(int line, std::vector<double>& buffer) const {
  const int source = kept[0].empty() ? line : kept[0][line];
  if (matrix.sparse()) {
    matrix.read(source, 0, matrix.length(source), buffer.data());
    return {buffer.data(), static_cast<std::size_t>(matrix.length(source))};
  }
  matrix.read(source, 0, extent[1], buffer.data());
  if (symmetric) buffer[source] = std::numeric_limits<double>::quiet_NaN();
  for (std::size_t j = 0; j < kept[1].size(); ++j) buffer[j] = buffer[kept[1][j]];
  return {buffer.data(), static_cast<std::size_t>(count(1))};
}

namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

Margin empty_margin(int size) {
  return {std::vector<double>(size), std::vector<double>(size), std::vector(size, kUnbounded),
          std::vector(size, -kUnbounded)};
}

/// Adds a line to both margins. A comparison with NaN is false, which leaves it out.
template <class Place>
void add_line(std::span<const double> entries, int line, Place place, Sides<Margin>& margins,
              TableSummary& summary) {
  double* __restrict counts = margins[1].counts.data();
  double* __restrict sums = margins[1].sums.data();
  double* __restrict lows = margins[1].least.data();
  double* __restrict highs = margins[1].most.data();
  double count = 0, sum = 0, least = kUnbounded, most = -kUnbounded, zeros = 0, fractions = 0;
#pragma omp simd reduction(+ : count, sum, zeros, fractions) reduction(min : least) \
    reduction(max : most)
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const double entry = entries[k];
    const double seen = std::isnan(entry) ? 0 : 1, value = std::isnan(entry) ? 0 : entry;
    const double low = std::isnan(entry) ? kUnbounded : entry;
    const double high = std::isnan(entry) ? -kUnbounded : entry;
    const std::size_t j = place(k);
    counts[j] += seen;
    sums[j] += value;
    lows[j] = low < lows[j] ? low : lows[j];
    highs[j] = high > highs[j] ? high : highs[j];
    count += seen;
    sum += value;
    least = low < least ? low : least;
    most = high > most ? high : most;
    zeros += entry == 0 ? 1 : 0;
    fractions += (value + 0x1.8p52) - 0x1.8p52 == value ? 0 : 1;
  }
  margins[0].counts[line] = count;
  margins[0].sums[line] = sum;
  margins[0].least[line] = least;
  margins[0].most[line] = most;
  summary.zeros += static_cast<std::int64_t>(zeros);
  summary.whole = summary.whole && fractions == 0;
}

void add_implicit_zeros(const TableView& table, Sides<Margin>& margins, TableSummary& summary) {
  Sides<std::vector<int>> absent = {std::vector(table.extent[0], table.extent[1]),
                                    std::vector(table.extent[1], table.extent[0])};
  for (int line = 0; line < table.extent[0]; ++line) {
    absent[0][line] -= table.matrix.length(line);
    summary.zeros += absent[0][line];
    for (int k = 0; k < table.matrix.length(line); ++k) --absent[1][table.places(line)[k]];
  }
  for (int axis = 0; axis < 2; ++axis) {
    Margin& margin = margins[axis];
    for (int i = 0; i < table.extent[axis]; ++i) {
      if (absent[axis][i] == 0) continue;
      margin.counts[i] += absent[axis][i];
      margin.least[i] = std::min(margin.least[i], 0.0);
      margin.most[i] = std::max(margin.most[i], 0.0);
    }
  }
}

}  // namespace

TableSummary summarize(const TableView& table, Monitor& monitor) {
  TableSummary summary;
  Sides<Margin> margins = {empty_margin(table.count(0)), empty_margin(table.count(1))};
  std::vector<double> buffer(table.extent[1]);
  for (int line = 0; line < table.count(0); ++line) {
    if (line % 64 == 0) monitor.poll();
    const std::span<const double> entries = table.read(line, buffer);
    const std::int32_t* places = table.matrix.sparse() ? table.places(line) : nullptr;
    if (places != nullptr) {
      add_line(entries, line, [places](std::size_t k) { return places[k]; }, margins, summary);
    } else {
      add_line(entries, line, [](std::size_t k) { return k; }, margins, summary);
    }
    if (margins[0].least[line] == -kUnbounded || margins[0].most[line] == kUnbounded) {
      const auto found = std::ranges::find_if(entries, [](double x) { return std::isinf(x); });
      const auto k = static_cast<int>(found - entries.begin());
      const Sides<int> where = {line, places != nullptr ? places[k] : k};
      summary.infinite = {where[table.axis(0)], where[table.axis(1)]};
    }
  }
  if (table.matrix.implicit_zeros()) add_implicit_zeros(table, margins, summary);
  summary.margins = {std::move(margins[table.axis(0)]), std::move(margins[table.axis(1)])};
  return summary;
}

}  // namespace pmle
