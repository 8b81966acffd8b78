#include "operator/dense.hpp"

#include <cmath>

#include "operator/kernels.hpp"

namespace pmle {
namespace {

constexpr int kSampledRows = 32;
constexpr int kLeastSampledSize = 16;  // below it, one outlier can reach half of the rows

}  // namespace

DenseOperator::DenseOperator(const Couplings& couplings, const std::string& name)
    : Operator(couplings, name), scale_(couplings.scale), null_(couplings.null) {
  const MatrixView& matrix = couplings.matrix;
  null_.offset = 0;
  // The offset leaves every pair through the centre, so a missing pair is filled with it.
  if (couplings.missing) fill_ = couplings.null.offset;
  contiguous_ = matrix.plain() && matrix.column_stride == (matrix.element == Element::f32 ? 4 : 8);
  in_place_ = contiguous_ && matrix.element == Element::f64 && null_.empty() && !fill_;
  if (matrix.baseline != nullptr && matrix.mask == nullptr && !matrix.squared && !fill_ &&
      null_.empty()) {
    MatrixView alone = matrix;
    alone.baseline = nullptr;
    minuend_ = make_operator({alone, scale_, {.offset = couplings.null.offset}}, name);
    subtrahend_ = make_operator({*matrix.baseline, scale_}, name);
  }
  if (size() > 1) normalise();
  centre_ = std::ldexp(shift_, exponent_) - couplings.null.offset;
}

void DenseOperator::read(int i, int first, int count, double* out, bool with_null) const {
  couplings_.matrix.read(i, first, count, out, scale_, shift_);
  for (int k = 0; with_null && k < null_.rank(); ++k) {
    const double* vector = null_.vector(k);
    const double weight = null_.weights[k] * vector[i];
#pragma omp simd
    for (int j = 0; j < count; ++j) out[j] -= weight * vector[first + j];
  }
  if (fill_) {
    const double filled = *fill_ - shift_;
#pragma omp simd
    for (int j = 0; j < count; ++j) out[j] = std::isnan(out[j]) ? filled : out[j];
  }
  if (i >= first && i < first + count) out[i - first] = 0;
}

double DenseOperator::at(int i, int j) const {
  double entry = 0;
  read(i, j, 1, &entry);
  return entry;
}

void DenseOperator::add_row(int i, double amount, double* field) const {
  visit_row(i, [&](const Piece piece) {
    double* __restrict sums = field + piece.first;
#pragma omp simd
    for (int j = 0; j < piece.count; ++j) sums[j] += amount * piece[j];
  });
}

std::vector<DenseOperator::RowSummary> DenseOperator::summarise(int rows) const {
  std::vector<RowSummary> summaries;
  std::vector<double> entries(size());
  for (std::int64_t sample = 0; sample < rows; ++sample) {
    const int i = static_cast<int>((2 * sample + 1) * size() / (2 * rows));
    read(i, 0, size(), entries.data());
    entries[i] = entries.back();  // the diagonal drops out
    const int count = size() - 1;
    const double share = 1.0 / count;
    double least = entries[0], greatest = entries[0], mean = 0;
#pragma omp simd reduction(min : least) reduction(max : greatest) reduction(+ : mean)
    for (int j = 0; j < count; ++j) {
      least = entries[j] < least ? entries[j] : least;
      greatest = entries[j] > greatest ? entries[j] : greatest;
      mean += entries[j] * share;
    }
    if (!std::isfinite(mean)) require_finite(i);
    summaries.push_back({least, least == greatest ? least : mean, greatest});
  }
  return summaries;
}

void DenseOperator::normalise() {
  const double usual = couplings_.null.offset;
  std::vector<RowSummary> rows = summarise(std::min(size(), kSampledRows));
  const auto flat = [&](const RowSummary& row) {
    return row.least == rows[0].least && row.greatest == rows[0].least;
  };
  if (std::ranges::all_of(rows, flat)) rows = summarise(size());
  const auto column = [&](const auto& entry) {
    std::vector<double> entries(rows.size());
    std::ranges::transform(rows, entries.begin(), entry);
    return entries;
  };

  // The mean is taken out only if the rows agree on it. Otherwise it would swamp small rows.
  double centre = quantile(column([](const RowSummary& row) { return row.mean; }), 0.5);
  const double scatter =
      quantile(column([&](const RowSummary& row) { return std::abs(row.mean - centre); }), 0.5);
  const auto could_be = [&](double mean) {
    return std::abs(centre - mean) * std::sqrt(rows.size()) < 5 * scatter;
  };
  // What the centre leaves of the offset acts through the mean of x, which runs follow with a lag.
  if (size() < kLeastSampledSize || could_be(usual)) {
    centre = usual;
  } else if (could_be(0)) {
    centre = 0;
  }

  std::vector<double> peaks = column(
      [&](const RowSummary& row) { return std::max(row.greatest - centre, centre - row.least); });
  std::erase(peaks, 0.0);
  shift_ = centre;
  set_exponent(peaks);
  if (zero_) return;

  constexpr int kCentreBits = 14;
  sampled_peak_ = std::ldexp(std::ranges::max(peaks), -exponent_);
  shift_ = std::ldexp(std::round(std::ldexp(centre, kCentreBits - exponent_)), -kCentreBits);
  scale_ = std::ldexp(scale_, -exponent_);
  if (fill_) fill_ = std::ldexp(*fill_, -exponent_);
  null_ = null_.scaled(std::ldexp(1.0, -exponent_));
}

void DenseOperator::require_finite(int row) const {
  visit_row(row, [&](const Piece piece) {
    for (int j = 0; j < piece.count; ++j) {
      if (!std::isfinite(piece[j])) refuse_entry(row, piece.first + j);
    }
  });
}

void DenseOperator::prepare_search(int threads, Monitor& monitor) {
  const auto reports =
      compact_.compress(*this, sampled_peak_ > kWidePeak, sampled_peak_, threads, monitor);
  std::uint32_t hash = 0;
  bool overflows = false;
  for (int i = 0; i < n_; ++i) {
    if (!std::isfinite(reports[i].error)) {
      require_finite(i);
      overflows = true;  // which hides the entry from the hash
    }
    row_norms_.push_back(compact_.step() * std::sqrt(reports[i].energy));
    if (compact_.wide()) partners_.push_back(reports[i].partner);
    // A byte may have been clipped, and a bfloat16 may hide a slightly larger entry.
    unlisted_bounds_.push_back(static_cast<float>(
        compact_.wide() ? 1.01 * std::min(std::abs(at(i, reports[i].partner)), 1e30)
                        : compact_.step() * (kByteLimit + std::sqrt(reports[i].error))));
    hash ^= reports[i].hash;
  }
  // Equal triangles cancel in the hash, which spares most matrices a second pass.
  mirrored_ = hash == 0 && !overflows;
  if (!mirrored_) require_symmetric(threads, monitor);
}

}  // namespace pmle
