#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace pmle {

/// Uninitialised bytes that start on a cache line, and on huge pages if they are many.
inline std::shared_ptr<std::byte[]> large_buffer(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{1} << 21;
  const std::size_t alignment = 4 * bytes > kHugePage ? kHugePage : 64;
  const std::size_t rounded = (bytes + alignment - 1) / alignment * alignment;
  // Unlike an aligned allocation, a plain one reuses its pages from one call to the next.
  const std::shared_ptr<std::byte[]> whole =
      std::make_unique_for_overwrite<std::byte[]>(rounded + alignment);
  std::byte* start = whole.get() + -reinterpret_cast<std::uintptr_t>(whole.get()) % alignment;
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(start, rounded, MADV_HUGEPAGE);
#endif
  return {whole, start};
}

}  // namespace pmle
