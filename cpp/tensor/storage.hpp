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
  explicit Storage(std::size_t size) : size_(size) {
    const std::size_t bytes = size * sizeof(T);
    const std::size_t alignment = bytes < kHugePage ? kAlignment : kHugePage;
    const std::size_t whole = (bytes + alignment - 1) / alignment * alignment;
    memory_.reset(std::calloc(whole + alignment, 1));
    if (!memory_) throw std::bad_alloc();
    const std::size_t gap = -reinterpret_cast<std::uintptr_t>(memory_.get()) % alignment;
    data_ = reinterpret_cast<T*>(static_cast<char*>(memory_.get()) + gap);
#ifdef MADV_HUGEPAGE
    if (alignment == kHugePage) madvise(data_, whole, MADV_HUGEPAGE);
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
  static constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  static_assert(alignof(T) <= kAlignment);

  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  std::unique_ptr<void, Free> memory_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace pmle::tensor
