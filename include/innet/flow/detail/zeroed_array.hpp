#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

namespace innet::detail {

/// A large array of plain data that begins as zeros. The system gives it memory only where it is
/// touched, so a small capture does not pay for a large table.
template <class Element>
class ZeroedArray {
 public:
  explicit ZeroedArray(std::size_t size) : elements_(nullptr, Unmap{size * sizeof(Element)}) {
    void* const memory = mmap(nullptr, size * sizeof(Element), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(memory, size * sizeof(Element), MADV_HUGEPAGE);  // Otherwise most reads miss the TLB.
#endif
    elements_.reset(static_cast<Element*>(memory));
  }

  void clear() { std::memset(elements_.get(), 0, elements_.get_deleter().bytes); }

  Element& operator[](std::size_t index) const { return elements_.get()[index]; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(Element* elements) const { munmap(elements, bytes); }
  };

  std::unique_ptr<Element, Unmap> elements_;
};

}  // namespace innet::detail
