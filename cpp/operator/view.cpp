#include "operator/view.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace pmle {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

template <class T>
void convert(const char* source, std::ptrdiff_t stride, int count, double scale, double shift,
             double* __restrict out) {
  if (stride == sizeof(T)) {
    const T* entries = reinterpret_cast<const T*>(source);
    // Callers work on a piece and then read the next, so that one is fetched meanwhile.
    constexpr int kPerLine = 64 / sizeof(T);
    const auto next = reinterpret_cast<std::uintptr_t>(entries + count);
    int j = 0;
    for (; j + kPerLine <= count; j += kPerLine) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside the matrix
      __builtin_prefetch(reinterpret_cast<const void*>(next + j * sizeof(T)), 0, 2);
#pragma omp simd
      for (int k = j; k < j + kPerLine; ++k)
        out[k] = scale * static_cast<double>(entries[k]) - shift;
    }
    for (; j < count; ++j) out[j] = scale * static_cast<double>(entries[j]) - shift;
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

int MatrixView::find(int i, int j) const {
  if (!sparse()) return j;
  const std::int32_t *begin = columns + starts[i], *end = columns + starts[i + 1];
  const std::int32_t* place = std::lower_bound(begin, end, j);
  return place != end && *place == j ? static_cast<int>(place - begin) : -1;
}

void MatrixView::read(int i, std::int64_t first, int count, double* out, double scale,
                      double shift) const {
  const auto converter = kConverters[static_cast<int>(element)];
  if (plain()) {
    converter(address(i, first), column_stride, count, scale, shift, out);
    return;
  }
  constexpr int kBuffer = 512;
  double other[kBuffer];
  for (int done = 0; done < count; done += kBuffer) {
    const int size = std::min(kBuffer, count - done);
    double* __restrict part = out + done;
    converter(address(i, first + done), column_stride, size, 1, 0, part);
    if (baseline != nullptr) {
      baseline->read(i, first + done, size, other);
      for (int j = 0; j < size; ++j) part[j] -= other[j];
    }
    if (mask != nullptr) {
      mask->read(i, first + done, size, other);
      for (int j = 0; j < size; ++j) part[j] = other[j] != 0 ? kMissing : part[j];
    }
    for (int j = 0; j < size; ++j)
      part[j] = scale * (squared ? part[j] * part[j] : part[j]) - shift;
  }
}

double MatrixView::at(int i, int j) const {
  const int place = find(i, j);
  double entry = absent_is_missing ? kMissing : 0;
  if (place >= 0) read(i, place, 1, &entry);
  return entry;
}

MatrixView MatrixView::with_values(const void* values, Element type) const {
  const std::ptrdiff_t size = type == Element::f32 ? sizeof(float) : sizeof(double);
  return {values, n, n * size, size, type, false, starts, columns};
}

}  // namespace pmle
