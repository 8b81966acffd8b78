#include "operator/sparse.hpp"

#include <cmath>

#include "common/parallel.hpp"

namespace pmle {

SparseOperator::SparseOperator(const Couplings& couplings, const std::string& name)
    : Operator(couplings, name),
      starts_(couplings.matrix.starts),
      columns_(couplings.matrix.columns) {
  if (couplings.matrix.implicit_zeros()) low_rank_ = couplings.null;
  read_entries();
  normalise();
}

void SparseOperator::read_entries() {
  const MatrixView& matrix = couplings_.matrix;
  std::vector<double> row;
  for (int i = 0; i < n_; ++i) {
    const int length = matrix.length(i);
    if (length > std::ssize(row)) row.resize(length);
    matrix.read(i, 0, length, row.data(), couplings_.scale);
    for (int k = 0; k < length; ++k) {
      const std::int64_t place = starts_[i] + k;
      double value = row[k];
      if (std::isnan(value) && couplings_.missing) {
        value = low_rank_.at(i, columns_[place]);
      } else if (matrix.absent_is_missing) {
        value -= couplings_.null.at(i, columns_[place]);
      }
      if (!std::isfinite(value)) refuse_entry(i, columns_[place]);
      if (place == 0) common_entry_ = value;
      if (entries_.empty() && value != common_entry_)
        entries_.assign(matrix.stored(), common_entry_);
      if (!entries_.empty()) entries_[place] = value;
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
  common_entry_ *= per_unit;
  for (double& value : entries_) value *= per_unit;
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
  std::vector<double> product(n_);
  parallel_for(n_ / kRowsPerTask + 1, threads, monitor, [&](std::int64_t task, int) {
    const int first = static_cast<int>(task) * kRowsPerTask;
    const std::int64_t last_place = starts_[n_] - 1;
    for (int i = first; i < std::min(n_, first + kRowsPerTask); ++i) {
      double sum = 0;
      for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
        __builtin_prefetch(&x[columns_[std::min(place + 64, last_place)]]);
        sum += entry(place) * x[columns_[place]];
      }
      product[i] = sum + low_rank_.at(i, i) * x[i];
    }
  });
  return product;
}

template <class T>
void SparseOperator::scatter(int i, T amount, T* field) const {
  const std::int64_t begin = starts_[i], end = starts_[i + 1];
  if (entries_.empty()) {
    const T step = amount * static_cast<T>(common_entry_);
    for (std::int64_t place = begin; place < end; ++place) field[columns_[place]] += step;
  } else {
    for (std::int64_t place = begin; place < end; ++place) {
      const double value = entries_[place];
      field[columns_[place]] += amount * (std::is_same_v<T, float> ? to_float(value) : value);
    }
  }
  field[i] += amount * static_cast<T>(low_rank_.at(i, i));
}

void SparseOperator::add_row(int i, double amount, double* field) const {
  scatter(i, amount, field);
}

void SparseOperator::prepare_search(int threads, Monitor& monitor) {
  require_symmetric(threads, monitor);
  row_norms_.resize(n_);
  const bool wide = std::ranges::any_of(entries_, [](double v) { return std::abs(v) > kWidePeak; });
  if (wide) partners_.resize(n_);
  for (int i = 0; i < n_; ++i) {
    if (i % (1 << 16) == 0) monitor.poll();
    double energy = 0, peak = 0;
    if (wide) partners_[i] = i;
    for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
      const double size = std::abs(to_float(entry(place)));
      energy += size * size;
      if (wide && size > peak) {
        peak = size;
        partners_[i] = columns_[place];
      }
    }
    row_norms_[i] = static_cast<float>(std::sqrt(energy));
  }
  mirrored_ = entries_.empty();
}

void SparseOperator::add_rows(std::span<const Change> changes, float, float* field) const {
  // Each row starts a new stream of memory, so rows are fetched well before their turn.
  constexpr std::size_t kAhead = 8;
  const auto site = [&](std::size_t k) { return changes[std::min(k, changes.size() - 1)].site; };
  for (std::size_t k = 0; k < changes.size(); ++k) {
    __builtin_prefetch(starts_ + site(k + 2 * kAhead));
    __builtin_prefetch(columns_ + starts_[site(k + kAhead)]);
    scatter(changes[k].site, changes[k].amount, field);
  }
}

void SparseOperator::add_part(Change change, int first, int count, float* __restrict part) const {
  const auto [i, amount] = change;
  for (std::int64_t place = starts_[i]; place < starts_[i + 1]; ++place) {
    const auto j = static_cast<unsigned>(columns_[place] - first);
    if (j < static_cast<unsigned>(count)) part[j] += amount * to_float(entry(place));
  }
  if (low_rank_.empty()) return;
  const int sites = std::min(count, n_ - first);
  const float shift = to_float(amount * low_rank_.offset);
#pragma omp simd
  for (int j = 0; j < sites; ++j) part[j] -= shift;
  for (int k = 0; k < low_rank_.rank(); ++k) {
    const double* u = low_rank_.vector(k);
    const double weight = amount * low_rank_.weights[k] * u[i];
#pragma omp simd
    for (int j = 0; j < sites; ++j) part[j] -= static_cast<float>(weight * u[first + j]);
  }
  if (i >= first && i < first + count) part[i - first] += to_float(amount * low_rank_.at(i, i));
}

}  // namespace pmle
