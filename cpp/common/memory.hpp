#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace pmle {

constexpr std::size_t kHugePage = std::size_t{1} << 21;

/// Asks for huge pages, which make random access to fresh, large memory several times faster.
inline void advise_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % kHugePage;
  if (bytes < skipped + kHugePage) return;
  madvise(static_cast<std::byte*>(start) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
#endif
}

/// `count` zeros, on huge pages if they are many.
template <class T>
std::vector<T> large_vector(std::size_t count) {
  std::vector<T> vector;
  vector.reserve(count);
  advise_huge_pages(vector.data(), count * sizeof(T));
  vector.resize(count);
  return vector;
}

/// Uninitialised bytes that start on a cache line, and on huge pages if they are many.
inline std::shared_ptr<std::byte[]> large_buffer(std::size_t bytes) {
  const std::size_t alignment = 4 * bytes > kHugePage ? kHugePage : 64;
  const std::size_t rounded = (bytes + alignment - 1) / alignment * alignment;
  // Unlike an aligned allocation, a plain one reuses its pages from one call to the next.
  std::shared_ptr<std::byte[]> whole =
      std::make_unique_for_overwrite<std::byte[]>(rounded + alignment);
  std::byte* start = whole.get() + -reinterpret_cast<std::uintptr_t>(whole.get()) % alignment;
  advise_huge_pages(start, rounded);
  return {whole, start};
}

}  // namespace pmle
