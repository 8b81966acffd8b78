#include "operator/symmetry.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "common/parallel.hpp"
#include "operator/numeric.hpp"

namespace pmle {
namespace {

class RoundOff {
 public:
  explicit RoundOff(const MatrixView& matrix) {
    if (matrix.element < Element::f32) return;
    share_ = 2e-5;
    precision_ = 8 * (matrix.element == Element::f32 ? std::numeric_limits<float>::epsilon()
                                                     : std::numeric_limits<double>::epsilon());
    constexpr int kSampledRows = 32;
    std::vector<double> centres, scales, row;
    for (int i = 0; i < matrix.n; i += matrix.n / kSampledRows + 1) {
      row.resize(matrix.length(i));
      matrix.read(i, 0, matrix.length(i), row.data());
      if (!matrix.sparse()) row[i] = std::numeric_limits<double>::quiet_NaN();
      if (matrix.implicit_zeros() && matrix.length(i) < matrix.n - 1) row.push_back(0);
      std::erase_if(row, [](double entry) { return !std::isfinite(entry); });
      if (row.empty()) continue;
      const auto [least, most] = std::ranges::minmax(row);
      centres.push_back(most / 2 + least / 2);
      if (most > least) scales.push_back(most / 2 - least / 2);
    }
    if (!centres.empty()) centre_ = quantile(centres, 0.5);
    if (!scales.empty()) scale_ = quantile(scales, 0.5);
  }

  [[nodiscard]] bool explains(double entry, double mirror) const {
    const double size = std::abs(entry);
    const double own = std::min(size, 100 * (scale_ + std::abs(entry - centre_)));
    return std::abs(entry - mirror) <=
           (share_ + precision_) * scale_ + share_ * own + precision_ * size;
  }

 private:
  double share_ = 0, precision_ = 0, centre_ = 0, scale_ = 0;
};

/// Records the entry at (i, j), with i < j, and its mirror image.
void record(int i, int j, double entry, double mirror, const RoundOff& round_off,
            Inspection& found) {
  if (std::isnan(entry) && std::isnan(mirror)) {
    ++found.missing;
    return;
  }
  ++found.observed;
  found.zeros += entry == 0 ? 1 : 0;
  found.least = std::min(found.least, entry);
  found.upper |= std::abs(entry) > 0;
  found.lower |= std::abs(mirror) > 0;
  found.peak = std::max(found.peak, std::abs(entry));
  if (std::isinf(entry) || std::isinf(mirror)) {
    if (!found.infinite) found.infinite = std::isinf(entry) ? std::pair(i, j) : std::pair(j, i);
  } else if (entry != mirror && !found.asymmetric && !round_off.explains(entry, mirror)) {
    found.asymmetric = {i, j};
  }
}

constexpr int kTile = 64;

void inspect_band(const MatrixView& matrix, int top, const RoundOff& round_off, Inspection& found) {
  const int height = std::min(kTile, matrix.n - top);
  alignas(kLine) double mirror[kTile][kTile], entries[kTile];
  for (int left = top; left < matrix.n; left += kTile) {
    const int width = std::min(kTile, matrix.n - left);
    for (int j = 0; j < width; ++j) {
      matrix.read(left + j, top, height, entries);
      for (int i = 0; i < height; ++i) mirror[i][j] = entries[i];
    }
    for (int i = 0; i < height; ++i) {
      matrix.read(top + i, left, width, entries);
      const int first = left == top ? i + 1 : 0;
      // Most runs equal their mirror images exactly, which a vector loop can tell.
      std::int64_t equal = 0, missing = 0, zeros = 0;
      double peak = 0, least = 0;
#pragma omp simd reduction(+ : equal, missing, zeros) reduction(min : least) reduction(max : peak)
      for (int j = first; j < width; ++j) {
        const double size = std::abs(entries[j]);
        equal += static_cast<std::int64_t>(entries[j] == mirror[i][j]);
        missing += static_cast<std::int64_t>(std::isnan(entries[j]) && std::isnan(mirror[i][j]));
        zeros += static_cast<std::int64_t>(entries[j] == 0);
        least = entries[j] < least ? entries[j] : least;
        peak = size > peak ? size : peak;
      }
      if (equal + missing == width - first && std::isfinite(peak)) {
        found.observed += equal;
        found.missing += missing;
        found.zeros += zeros;
        found.least = std::min(found.least, least);
        found.peak = std::max(found.peak, peak);
        if (peak > 0) found.upper = found.lower = true;
        continue;
      }
      for (int j = first; j < width; ++j) {
        record(top + i, left + j, entries[j], mirror[i][j], round_off, found);
      }
    }
  }
}

/// Returns how many entries below the diagonal these rows store, less those that they mirror.
/// With `lower`, it records instead the entries below the diagonal that have no mirror image.
std::int64_t inspect_rows(const MatrixView& matrix, int top, int bottom, bool lower, bool mirrored,
                          const RoundOff& round_off, Inspection& found) {
  const double absent = matrix.absent_is_missing ? std::numeric_limits<double>::quiet_NaN() : 0;
  const std::int64_t last = matrix.stored() - 1;
  std::int64_t unmatched = 0;
  std::vector<double> row;
  for (int i = top; i < bottom; ++i) {
    row.resize(matrix.length(i));
    matrix.read(i, 0, matrix.length(i), row.data());
    for (int k = 0; k < std::ssize(row); ++k) {
      const std::int64_t place = matrix.starts[i] + k;
      if (mirrored) {
        if (matrix.columns[place] > i)
          record(i, matrix.columns[place], row[k], row[k], round_off, found);
        continue;
      }
      __builtin_prefetch(matrix.starts + matrix.columns[std::min(place + 48, last)]);
      if (const int ahead = matrix.columns[std::min(place + 24, last)]; ahead > i) {
        __builtin_prefetch(matrix.columns + matrix.starts[ahead]);
        __builtin_prefetch(matrix.address(ahead, 0));
      }
      const int j = matrix.columns[place];
      unmatched += static_cast<int>(j < i);
      if ((j < i) != lower) continue;
      const int opposite = matrix.find(j, i);
      if (lower) {
        if (opposite < 0) record(j, i, absent, row[k], round_off, found);
        continue;
      }
      double mirror = absent;
      if (opposite >= 0) matrix.read(j, opposite, 1, &mirror);
      unmatched -= static_cast<int>(opposite >= 0);
      record(i, j, row[k], mirror, round_off, found);
    }
  }
  return unmatched;
}

}  // namespace

Inspection inspect(const MatrixView& matrix, int threads, Monitor& monitor, bool mirrored) {
  constexpr std::int64_t kWorthThreads = 1 << 18;
  const RoundOff round_off(matrix);
  const int height = matrix.sparse() ? 1 << 12 : kTile;
  std::vector<Inspection> parts((matrix.n + height - 1) / height);
  std::atomic<std::int64_t> unmatched = 0;
  for (const bool lower : {false, true}) {
    if (lower && unmatched == 0) break;
    parallel_for(std::ssize(parts), matrix.stored() > kWorthThreads ? threads : 1, monitor,
                 [&](std::int64_t part, int) {
                   const int top = static_cast<int>(part) * height;
                   Inspection found = parts[part];  // a copy shares no cache line
                   if (matrix.sparse()) {
                     const int bottom = std::min(matrix.n, top + height);
                     unmatched +=
                         inspect_rows(matrix, top, bottom, lower, mirrored, round_off, found);
                   } else {
                     inspect_band(matrix, top, round_off, found);
                   }
                   parts[part] = found;
                   monitor.set_progress(static_cast<double>(part) / parts.size());
                 });
  }
  Inspection all;
  for (const Inspection& part : parts) {
    if (!all.infinite) all.infinite = part.infinite;
    if (!all.asymmetric) all.asymmetric = part.asymmetric;
    all.observed += part.observed;
    all.missing += part.missing;
    all.zeros += part.zeros;
    all.least = std::min(all.least, part.least);
    all.peak = std::max(all.peak, part.peak);
    all.upper |= part.upper;
    all.lower |= part.lower;
  }
  return all;
}

}  // namespace pmle
