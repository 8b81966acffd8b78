#include "search/couplings.hpp"

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "common/parallel.hpp"
#include "search/numeric.hpp"

namespace pmle::search {
namespace {

constexpr int kSampledRows = 32;
constexpr int kLeastSampledSize = 16;  // below it, one outlier can reach half of the rows

template <class T>
void convert(const char* source, std::ptrdiff_t stride, int count, double scale, double shift,
             double* __restrict out) {
  if (stride == sizeof(T)) {
    const T* entries = reinterpret_cast<const T*>(source);
#pragma omp simd
    for (int j = 0; j < count; ++j) out[j] = scale * static_cast<double>(entries[j]) - shift;
    return;
  }
  for (int j = 0; j < count; ++j) {
    out[j] = scale * static_cast<double>(*reinterpret_cast<const T*>(source + j * stride)) - shift;
  }
}

// In the order of Element.
constexpr std::array kConverters = {
    convert<std::uint8_t>, convert<std::uint16_t>, convert<std::uint32_t>, convert<std::uint64_t>,
    convert<std::int8_t>,  convert<std::int16_t>,  convert<std::int32_t>,  convert<std::int64_t>,
    convert<float>,        convert<double>};

}  // namespace

Couplings::Couplings(const MatrixView& matrix, std::string name, const Reading& reading)
    : matrix_(matrix),
      transposed_(std::abs(matrix.row_stride) < std::abs(matrix.column_stride)),
      name_(std::move(name)),
      scale_(reading.scale),
      fill_(reading.fill),
      null_vectors_(reading.null_vectors),
      null_weights_(reading.null_weights.begin(), reading.null_weights.end()) {
  if (transposed_) std::swap(matrix_.row_stride, matrix_.column_stride);
  in_place_ = matrix_.element == Element::f64 && matrix_.column_stride == sizeof(double) &&
              null_weights_.empty() && !fill_;
  if (size() > 1) normalise(reading.usual);
}

double Couplings::centre() const { return std::ldexp(centre_, exponent_); }

void Couplings::read(int i, int first, int count, double* out) const {
  kConverters[static_cast<int>(matrix_.element)](address(i, first), matrix_.column_stride, count,
                                                 scale_, centre_, out);
  for (std::size_t k = 0; k < null_weights_.size(); ++k) {
    const double* vector = null_vectors_.data() + k * size();
    const double weight = null_weights_[k] * vector[i];
#pragma omp simd
    for (int j = 0; j < count; ++j) out[j] -= weight * vector[first + j];
  }
  if (fill_) {
    const double filled = *fill_ - centre_;
#pragma omp simd
    for (int j = 0; j < count; ++j) out[j] = std::isnan(out[j]) ? filled : out[j];
  }
  if (i >= first && i < first + count) out[i - first] = 0;
}

double Couplings::at(int i, int j) const {
  double entry = 0;
  read(i, j, 1, &entry);
  return entry;
}

double Couplings::raw(int i, int j) const {
  double entry = 0;
  kConverters[static_cast<int>(matrix_.element)](address(i, j), 0, 1, 1, 0, &entry);
  return entry;
}

std::vector<Couplings::RowSummary> Couplings::summarise(int rows) const {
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

void Couplings::normalise(double usual) {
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
  centre_ = centre;
  if (peaks.empty()) return;

  constexpr int kCentreBits = 14;
  constexpr int kLeastExponent = -1000;  // keeps the scale finite when the entries are subnormal
  exponent_ = std::clamp(std::ilogb(quantile(peaks, 0.5)), kLeastExponent, -kLeastExponent);
  sampled_peak_ = std::ldexp(std::ranges::max(peaks), -exponent_);
  centre_ = std::ldexp(std::round(std::ldexp(centre, kCentreBits - exponent_)), -kCentreBits);
  scale_ = std::ldexp(scale_, -exponent_);
  if (fill_) fill_ = std::ldexp(*fill_, -exponent_);
  for (double& weight : null_weights_) weight = std::ldexp(weight, -exponent_);
}

std::string Couplings::describe(int i, int j) const {
  std::ostringstream text;
  text.precision(12);
  text << "entry [" << (transposed_ ? j : i) << ", " << (transposed_ ? i : j) << "] is "
       << raw(i, j);
  return text.str();
}

void Couplings::require_finite(int row) const {
  visit_row(row, [&](const Piece piece) {
    const int first = piece.first;
    for (int j = 0; j < piece.count; ++j) {
      if (std::isfinite(piece[j])) continue;
      const char* fault = std::isfinite(raw(row, first + j))
                              ? " spans more than float64 can hold once scaled: "
                              : " must be finite off the diagonal, but ";
      throw std::invalid_argument(name_ + fault + describe(row, first + j));
    }
  });
}

void Couplings::require_symmetric(std::span<const float> row_norms, int threads,
                                  Monitor& monitor) const {
  constexpr int kTile = 64;
  constexpr double kRoundOff = 1e-5;  // what a few operations in float32 can leave
  const double resolution = matrix_.element == Element::f32 ? 1e-6 : 1e-14;
  const double root = std::sqrt(size());
  const int tiles = (size() + kTile - 1) / kTile;
  std::vector<std::optional<std::pair<int, int>>> faults(tiles);
  parallel_for(tiles, threads, monitor, [&](std::int64_t tile, int) {
    const int top = static_cast<int>(tile) * kTile;
    const int height = std::min(kTile, size() - top);
    double mirror[kTile][kTile];
    double entries[kTile];
    for (int left = top; left < size(); left += kTile) {
      const int width = std::min(kTile, size() - left);
      for (int j = 0; j < width; ++j) read(left + j, top, height, mirror[j]);
      for (int i = 0; i < height; ++i) {
        read(top + i, left, width, entries);
        for (int j = 0; j < width; ++j) {
          const double typical = std::max(row_norms[top + i], row_norms[left + j]) / root;
          const double allowed =
              kRoundOff * (std::abs(entries[j]) + typical) + resolution * std::abs(centre_);
          if (std::abs(entries[j] - mirror[j][i]) <= allowed) continue;
          faults[tile] = {top + i, left + j};
          return;
        }
      }
    }
  });
  for (const auto& fault : faults) {
    if (!fault) continue;
    const auto [i, j] = *fault;
    throw std::invalid_argument(name_ + " must be symmetric, but " + describe(i, j) + " and " +
                                describe(j, i) +
                                "; average it with its transpose, or mirror a single triangle");
  }
}

}  // namespace pmle::search
