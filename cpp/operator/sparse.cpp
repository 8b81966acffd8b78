#include "operator/sparse.hpp"

#include <cmath>

#include "common/parallel.hpp"

namespace pmle {

SparseOperator::SparseOperator(const Couplings& couplings, const std::string& name)
    : Operator(couplings, name),
      starts_(couplings.matrix.starts),
      columns_(couplings.matrix.columns) {
  if (couplings.matrix.implicit_zeros()) low_rank_ = couplings.null;
  if (!read_narrow()) read_wide();
  normalise();
}

template <class Use>
void SparseOperator::with_codes(const Use& use) const {
  if (!wide_.empty()) {
    use([codes = wide_.data()](std::int64_t place) { return codes[place]; });
  } else if (!narrow_.empty()) {
    use([codes = narrow_.data()](std::int64_t place) { return codes[place]; });
  } else {
    use([](std::int64_t) { return 1.0F; });
  }
}

double SparseOperator::entry(std::int64_t place) const {
  return unit_ * (!wide_.empty() ? wide_[place] : narrow_.empty() ? 1 : narrow_[place]);
}

/// False unless the stored entries are the caller's own, and floats of moderate size hold them.
bool SparseOperator::read_narrow() {
  constexpr int kBuffer = 1024;
  const MatrixView& matrix = couplings_.matrix;
  if (matrix.absent_is_missing && !couplings_.null.empty()) return false;
  double buffer[kBuffer];
  for (std::int64_t first = 0; first < matrix.stored(); first += kBuffer) {
    const int count = static_cast<int>(std::min<std::int64_t>(kBuffer, matrix.stored() - first));
    matrix.read(0, first, count, buffer);
    int exact = 0, ones = 0;
#pragma omp simd reduction(+ : exact, ones)
    for (int k = 0; k < count; ++k) {
      const double size = std::abs(buffer[k]);
      exact +=
          static_cast<int>(static_cast<float>(clip(size, 0x1p-24, 0x1p24)) == size || size == 0);
      ones += static_cast<int>(buffer[k] == 1);
    }
    if (exact < count) {
      narrow_ = {};
      return false;
    }
    if (ones < count && narrow_.empty()) {
      narrow_ = large_vector<float>(matrix.stored());
      std::fill_n(narrow_.begin(), first, 1);
    }
    if (!narrow_.empty()) std::copy_n(buffer, count, narrow_.begin() + first);
  }
  unit_ = couplings_.scale;
  return true;
}

void SparseOperator::read_wide() {
  const MatrixView& matrix = couplings_.matrix;
  wide_ = large_vector<double>(matrix.stored());
  for (int i = 0; i < n_; ++i) {
    matrix.read(i, 0, matrix.length(i), wide_.data() + starts_[i], couplings_.scale);
    for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
      double& value = wide_[place];
      if (std::isnan(value) && couplings_.missing) {
        value = low_rank_.at(i, columns_[place]);
      } else if (matrix.absent_is_missing) {
        value -= couplings_.null.at(i, columns_[place]);
      }
      if (!std::isfinite(value)) refuse_entry(i, columns_[place]);
    }
  }
}

void SparseOperator::normalise() {
  constexpr int kSampledRows = 4096;
  const std::vector<double> totals = low_rank_.totals(std::vector(n_, 1.0));
  std::vector<double> peaks, means, norms;
  // A sample may meet only empty rows, and then all are read.
  for (const int stride : {n_ / kSampledRows + 1, 1}) {
    if (!peaks.empty()) break;
    for (int i = 0; i < n_; i += stride) {
      double peak = 0, norm = 0, mean = (low_rank_.at(i, i) - low_rank_.field(i, totals)) / n_;
      for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
        peak = std::max(peak, std::abs(entry(place)));
        mean += entry(place) / n_;
      }
      means.push_back(mean);
      if (peak == 0) continue;
      for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
        norm += (entry(place) / peak) * (entry(place) / peak);
      }
      peaks.push_back(peak);
      norms.push_back(peak * std::sqrt(norm));
    }
  }
  // A mean is taken out once its eigenvalue stands well outside the bulk, which ends near twice
  // the norm of a row. The search then treats it through the sum of x.
  constexpr double kOutsideBulk = 4;
  const double mean = quantile(means, 0.5);
  if (norms.empty()) {
    centre_ = -low_rank_.offset;
  } else if (std::abs(mean) * n_ > kOutsideBulk * quantile(norms, 0.5)) {
    centre_ = static_cast<float>(mean / peaks[0]) * peaks[0];
  }
  low_rank_.offset += centre_;
  for (int i = 0; norms.empty() && i < n_; ++i) {
    double size = 0;
    for (int k = 0; k < low_rank_.rank(); ++k) {
      size += std::abs(low_rank_.weights[k]) * low_rank_.vector(k)[i] * low_rank_.vector(k)[i];
    }
    if (size > 0) peaks.push_back(size);
  }

  set_exponent(peaks);
  const double per_unit = std::ldexp(1.0, -exponent_);
  low_rank_ = low_rank_.scaled(per_unit);
  if (wide_.empty()) unit_ *= per_unit;
  for (double& value : wide_) value *= per_unit;
}

double SparseOperator::at(int i, int j) const {
  if (i == j) return 0;
  const int place = couplings_.matrix.find(i, j);
  return (place < 0 ? 0 : entry(starts_[i] + place)) - low_rank_.at(i, j);
}

// The stored diagonal is that of the low-rank term, so that the two cancel.

std::vector<double> SparseOperator::stored_times(std::span<const double> x, int threads,
                                                 Monitor& monitor) const {
  constexpr int kRowsPerTask = 1 << 14;
  std::vector<double> product = large_vector<double>(n_);
  // The entries of x are read at random, so they are held as narrow as they can be.
  const bool single =
      std::ranges::all_of(x, [](double entry) { return static_cast<float>(entry) == entry; });
  const auto narrow = single ? Aligned<float>(x.begin(), x.end()) : Aligned<float>();
  const auto wide = single ? Aligned<double>() : Aligned<double>(x.begin(), x.end());
  parallel_for(n_ / kRowsPerTask + 1, threads, monitor, [&](std::int64_t task, int) {
    const int first = static_cast<int>(task) * kRowsPerTask;
    const std::int64_t last_place = starts_[n_] - 1;
    const auto multiply = [&](const auto code, const auto* factors) {
      for (int i = first; i < std::min(n_, first + kRowsPerTask); ++i) {
        double sum = 0;
        for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
          __builtin_prefetch(&factors[columns_[std::min(place + 96, last_place)]]);
          sum += static_cast<double>(code(place)) * factors[columns_[place]];
        }
        product[i] = unit_ * sum + low_rank_.at(i, i) * x[i];
      }
    };
    with_codes([&](const auto code) {
      single ? multiply(code, narrow.data()) : multiply(code, wide.data());
    });
  });
  return product;
}

void SparseOperator::add_row(int i, double amount, double* field) const {
  with_codes([&, step = amount * unit_](const auto code) {
    for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place)
      field[columns_[place]] += step * code(place);
  });
  field[i] += amount * low_rank_.at(i, i);
}

void SparseOperator::prepare_search(int threads, Monitor& monitor) {
  require_symmetric(threads, monitor);
  row_norms_.resize(n_);
  partners_.resize(n_);
  double highest = 0;
  for (int i = 0; i < n_; ++i) {
    if (i % (1 << 16) == 0) monitor.poll();
    double energy = 0, peak = 0;
    partners_[i] = i;
    for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
      const double size = std::min(std::abs(entry(place)), 1e15);
      energy += size * size;
      if (size > peak) partners_[i] = columns_[place];
      peak = std::max(peak, size);
    }
    row_norms_[i] = static_cast<float>(std::sqrt(energy));
    highest = std::max(highest, peak);
  }
  // Repeated edges make small whole multiples, which are not a wide range.
  if (highest <= kWidePeak * (wide_.empty() ? 8 : 1)) partners_ = {};
  mirrored_ = wide_.empty();
  for (int k = 0; k < low_rank_.rank(); ++k) {
    const std::span<const double> u(low_rank_.vector(k), n_);
    const double largest = 1.001 * std::abs(low_rank_.weights[k]) * peak(u);
    unlisted_bounds_.resize(n_);
    for (int i = 0; i < n_; ++i) unlisted_bounds_[i] += to_float(largest * std::abs(u[i]));
  }
}

// Rows are short and of every length, so a loop over each would mispredict its end, and wait for
// memory one row at a time. Instead whole vectors of them are copied end to end into a buffer.
void SparseOperator::add_rows(std::span<const Change> changes, float, float* field) const {
  constexpr int kVector = 16, kBuffer = 1024, kTargetsAhead = 48;
  constexpr std::size_t kRowsAhead = 12;
  alignas(kLine) std::int32_t targets[kBuffer + kVector];
  alignas(kLine) float steps[kBuffer + kVector];
  int filled = 0;
  const auto flush = [&] {
    for (int k = 0; k < filled; ++k) {
      __builtin_prefetch(field + targets[std::min(k + kTargetsAhead, filled - 1)]);
      field[targets[k]] += steps[k];
    }
    filled = 0;
  };
  const auto site = [&](std::size_t k) { return changes[std::min(k, changes.size() - 1)].site; };
  const auto unit = static_cast<float>(unit_);
  const std::int64_t stored = starts_[n_];
  with_codes([&](const auto code) {
    const auto copy = [&](std::int64_t place, auto count, float step) {
#pragma omp simd
      for (int j = 0; j < static_cast<int>(count); ++j) {
        targets[filled + j] = columns_[place + j];
        const auto value = code(place + j);
        steps[filled + j] =
            step * (std::is_same_v<decltype(value), const float> ? value : to_float(value));
      }
    };
    for (std::size_t k = 0; k < changes.size(); ++k) {
      __builtin_prefetch(starts_ + site(k + 2 * kRowsAhead));
      const std::int64_t coming = starts_[site(k + kRowsAhead)];
      for (const int part : {0, kVector - 1}) {
        __builtin_prefetch(columns_ + std::min(coming + part, stored));
        if (!narrow_.empty()) __builtin_prefetch(narrow_.data() + std::min(coming + part, stored));
      }
      const auto [i, amount] = changes[k];
      for (std::int64_t place = starts_[i], end = starts_[i + 1]; place < end; place += kVector) {
        const int count = static_cast<int>(std::min<std::int64_t>(kVector, end - place));
        place + kVector <= stored
            ? copy(place, std::integral_constant<int, kVector>(), amount * unit)
            : copy(place, count, amount * unit);
        filled += count;
        if (filled >= kBuffer) flush();
      }
      field[i] += amount * static_cast<float>(low_rank_.at(i, i));
    }
  });
  flush();
}

}  // namespace pmle
