#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "operator/view.hpp"

namespace pmle {

/// One thing for each side of a table: its rows, and then its columns.
template <class T>
using Sides = std::array<T, 2>;

/// The caller's table, read in place. A NaN is a missing entry.
///
/// A line is a row of `matrix`. Lines are the table's columns where that order reads faster, so
/// `extent` and `kept` go by line and by place within a line.
struct TableView {
  MatrixView matrix;
  Sides<int> extent = {};
  bool transposed = false;  // whether the lines are the table's columns
  bool symmetric = false;   // if so, the diagonal of a dense table counts as missing
  /// The lines and the places of a dense table that take part. Empty stands for all.
  Sides<std::span<const std::int32_t>> kept = {};

  /// How many lines (axis 0) or places (axis 1) take part.
  [[nodiscard]] int count(int axis) const {
    return kept[axis].empty() ? extent[axis] : static_cast<int>(kept[axis].size());
  }
  /// The axis along which a side of the table runs, and the other way round.
  [[nodiscard]] int axis(int side) const { return transposed ? 1 - side : side; }
  /// The stored entries of a line, written to the start of `buffer`, which holds extent[1].
  std::span<double> read(int line, std::vector<double>& buffer) const;
  /// The places of a sparse line's entries.
  [[nodiscard]] const std::int32_t* places(int line) const {
    return matrix.columns + matrix.starts[line];
  }
};

/// Of each row or each column, over its observed entries.
struct Margin {
  std::vector<double> counts, sums, least, most;
};

struct TableSummary {
  Sides<Margin> margins;
  std::int64_t zeros = 0;
  bool whole = true;                   // whether all observed entries are whole numbers
  std::optional<Sides<int>> infinite;  // the row and column of one such entry
};

TableSummary summarize(const TableView& table, Monitor& monitor);

}  // namespace pmle
