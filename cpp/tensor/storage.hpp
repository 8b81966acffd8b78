#pragma once
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace pmle::tensor {

/// A fixed number of plain values that start as zeros, for tables that may fill gigabytes.
///
/// Unlike a vector's, its pages are first touched by the pass that fills them, which can be
/// interrupted. They are huge where the system allows: faults on small ones cost more than the
/// pass.
template <class T>
class Storage {
 public:
  Storage() = default;
  explicit Storage(std::size_t size)
      : memory_(std::calloc(size * sizeof(T) + kAlignment, 1)), size_(size) {
    if (!memory_) throw std::bad_alloc();
    data_ = reinterpret_cast<T*>(aligned(kAlignment));
#ifdef MADV_HUGEPAGE
    constexpr std::size_t kHugePage = std::size_t{1} << 21U;
    const std::size_t pages = size * sizeof(T) / kHugePage;
    if (pages > 1) madvise(aligned(kHugePage), (pages - 1) * kHugePage, MADV_HUGEPAGE);
#endif
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }

 private:
  /// Eigen rounds a misaligned head differently, so results would depend on the address.
  static constexpr std::size_t kAlignment = 64;
  static_assert(alignof(T) <= kAlignment);

  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  [[nodiscard]] char* aligned(std::size_t alignment) const {
    return static_cast<char*>(memory_.get()) +
           -reinterpret_cast<std::uintptr_t>(memory_.get()) % alignment;
  }

  std::unique_ptr<void, Free> memory_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace pmle::tensor
