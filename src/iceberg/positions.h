#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace reble {

// The deleted rows of one data file. Safe to read from many threads once it is filled.
class Positions {
 public:
  Positions();
  Positions(Positions&&) noexcept;
  Positions& operator=(Positions&&) noexcept;
  ~Positions();

  // One deletion-vector-v1 blob of a Puffin file. Throws Error when it is damaged.
  static Positions from_deletion_vector(std::string_view blob);

  [[nodiscard]] std::string to_deletion_vector() const;

  void add(int64_t position);
  [[nodiscard]] Positions without(const Positions& others) const;
  // These two need one at least.
  [[nodiscard]] int64_t first() const;
  [[nodiscard]] int64_t last() const;
  [[nodiscard]] int64_t count() const;
  // Sets `kept[i]` to whether `rows[i]` is not deleted. Fastest when the rows ascend.
  void mark_kept(std::span<const int64_t> rows, std::span<bool> kept) const;

 private:
  struct Bitmap;
  std::unique_ptr<Bitmap> bitmap_;
};

}  // namespace reble
